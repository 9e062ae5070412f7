import re
from functools import partial
from pathlib import Path

import tomlkit

from memwiki.setup.agents import edits
from memwiki.sources.transcripts.codex import home
from memwiki.text.lines import newline_of


def _files(root: Path | None) -> dict[Path, edits.Editor]:
    folder = root / ".codex" if root else home()
    return {
        folder / "hooks.json": edits.in_json(partial(edits.hooks, edits.HOOKS)),
        folder / "config.toml": _mcp_table,
        (root or Path.home()) / ".agents" / edits.SKILL: edits.skill,
    }


def _mcp_table(text: str, wanted: bool) -> str:
    document = tomlkit.parse(text)
    table = document.get("mcp_servers", {}).get("memwiki")
    edits.mcp_entry("mcp_servers", document, wanted)
    if (new := document.as_string()) == text:
        return text
    # To tomlkit, a person's comment above the next table is the end of ours, and goes with it.
    if not wanted and (comments := re.search(r"(?ms)^[ \t]*#.*", old := table.as_string())):
        new = text.replace(f"[mcp_servers.memwiki]{newline_of(text)}{old}", comments[0])
    return re.sub(r"\r?\n", newline_of(text), new)


SETUP = edits.AgentSetup(_files, (".codex", ".agents"), "In Codex, trust the hooks with /hooks.")
