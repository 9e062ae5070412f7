import os
from functools import partial
from pathlib import Path

from memwiki.setup.agents import edits
from memwiki.sources.transcripts.claude_code import home


def _files(root: Path | None) -> dict[Path, edits.Editor]:
    folder = root / ".claude" if root else home()
    beside = folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    servers = root / ".mcp.json" if root else beside / ".claude.json"
    return {
        folder / "settings.json": edits.in_json(partial(edits.hooks, edits.WITH_SUBAGENTS)),
        servers: edits.in_json(partial(edits.mcp_entry, "mcpServers")),
        folder / edits.SKILL: edits.skill,
    }


SETUP = edits.AgentSetup(_files, (".claude",), "Claude Code will ask about the MCP server.")
