"""OpenCode has no hooks in its settings. One plugin calls memwiki's, and adds the MCP entry."""

import json
import shutil
from pathlib import Path

from memwiki.setup.agents import edits
from memwiki.sources.transcripts.lines import moved_folder


def _home() -> Path:
    return moved_folder("XDG_CONFIG_HOME", ".config") / "opencode"


def _files(root: Path | None) -> dict[Path, edits.Editor]:
    return {(root / ".opencode" if root else _home()) / "plugins/memwiki.js": _plugin}


def _plugin(text: str, wanted: bool) -> str:
    """One that has lost its first line is a person's."""
    template = Path(__file__).with_suffix(".js").read_text("utf-8")
    if text and not text.startswith(template.partition("\n")[0]):
        return text
    return template.replace('["memwiki"]', json.dumps(edits.program())) * wanted


def _is_present(root: Path) -> bool:
    in_project = (root / name for name in (".opencode", "opencode.json", "opencode.jsonc"))
    return bool(shutil.which("opencode")) or any(p.exists() for p in (_home(), *in_project))


SETUP = edits.AgentSetup("opencode", _files, is_present=_is_present)
