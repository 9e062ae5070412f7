import shutil
from pathlib import Path
from typing import Any

from memwiki.setup.agents import edits
from memwiki.sources.transcripts.gemini import home

_HOOKS = {"SessionStart": "session-start", "BeforeAgent": "prompt", "SessionEnd": "session-end"}


def _files(root: Path | None) -> dict[Path, edits.Editor]:
    return {(root / ".gemini" if root else home()) / "settings.json": edits.in_json(_settings)}


def _settings(settings: dict[str, Any], wanted: bool) -> None:
    edits.hooks(_HOOKS, settings, wanted, per_second=1000)
    edits.mcp_entry("mcpServers", settings, wanted)


def _is_present(root: Path) -> bool:
    return bool(shutil.which("gemini")) or home().is_dir() or (root / ".gemini").is_dir()


SETUP = edits.AgentSetup(_files, (".gemini",), "In Gemini CLI, trust the folder.", _is_present)
