"""In a project, Copilot CLI reads Claude Code's hooks, MCP entry and skill. At home it does not."""

import shutil
from functools import partial
from pathlib import Path

from memwiki.setup.agents import edits
from memwiki.sources.transcripts.copilot import home


def _files(root: Path | None) -> dict[Path, edits.Editor]:
    if root:
        return {}
    return {
        home() / "hooks/memwiki.json": edits.in_json(partial(edits.hooks, edits.WITH_SUBAGENTS)),
        home() / "mcp-config.json": edits.in_json(partial(edits.mcp_entry, "mcpServers")),
    }


def _is_present(root: Path) -> bool:
    return bool(shutil.which("copilot")) or home().is_dir()


SETUP = edits.AgentSetup(
    _files, (".copilot", "hooks"), "In Copilot CLI, trust the folder.", _is_present
)
