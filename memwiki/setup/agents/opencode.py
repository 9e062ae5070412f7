"""OpenCode has no hooks in its settings. One plugin calls memwiki's, and adds the MCP entry."""

import json
import shutil
from pathlib import Path

from memwiki.setup.agents import edits
from memwiki.sources.transcripts.opencode import settings_folder


def _files(root: Path | None) -> dict[Path, edits.Editor]:
    return {(root / ".opencode" if root else settings_folder()) / "plugins/memwiki.js": _plugin}


def _plugin(text: str, wanted: bool) -> str:
    """One that has lost its first line is a person's."""
    template = Path(__file__).with_suffix(".js").read_text("utf-8")
    if text and not text.startswith(template.partition("\n")[0]):
        return text
    return template.replace('["memwiki"]', json.dumps(edits.program())) if wanted else ""


def _is_present(root: Path) -> bool:
    in_project = (root / name for name in (".opencode", "opencode.json", "opencode.jsonc"))
    places = (settings_folder(), *in_project)
    return bool(shutil.which("opencode")) or any(place.exists() for place in places)


SETUP = edits.AgentSetup(_files, (".opencode", "plugins"), is_present=_is_present)
