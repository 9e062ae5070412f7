import os
from pathlib import Path

from memwiki.cli.options import Agent, Folder, Global
from memwiki.cli.output import notify
from memwiki.cli.values import workspace_of
from memwiki.store.layers import Stack, stack_around
from memwiki.store.workspace import workspace_for_agent


def run(agent: Agent = None, folder: Folder = None, use_global: Global = False) -> None:
    """Serve the wiki to an agent over MCP, on stdin and stdout."""
    from memwiki.fronts.mcp_server import build_server  # slow, and --help needs none of it

    start = folder or Path(os.environ.get("CLAUDE_PROJECT_DIR") or ".")

    def locate() -> Stack:
        here = start.expanduser().resolve()
        workspace, project = workspace_for_agent(here)
        if project and not folder and not use_global and workspace.wiki.is_dir():
            return stack_around(workspace, agent, here)
        return stack_around(workspace_of(start, use_global), agent)

    build_server(locate, notify).run()
