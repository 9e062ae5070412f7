from typing import Annotated

from typer import Option

from memwiki.cli.options import Folder, Global
from memwiki.cli.output import notify, say
from memwiki.cli.values import start_folder
from memwiki.setup.agents import set_hooks
from memwiki.setup.install import install, workspace_for_install
from memwiki.sources.opening import has_worker_file
from memwiki.sources.transcripts.places import transcripts_hint


def run(
    hooks: Annotated[
        bool, Option("--hooks", help="Also add hooks and an MCP entry for Claude Code and Codex.")
    ] = False,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Set up a wiki in this repository. Safe to repeat."""
    workspace = workspace_for_install(start_folder(folder), use_global, folder is not None)
    installed = install(workspace, notify)
    say(f"{'Set up' if installed.created else 'Already set up:'} {workspace.wiki}")
    say(f"Your settings are in {workspace.local / 'config.json'}")
    if installed.page:
        say(f"Started the project's page, {installed.page}, from its README or manifest.")
    if not installed.in_git and not use_global:
        say("This is not a git repository, so pages will be written but not committed.")
    if hooks:
        changed = set_hooks(workspace, notify, wanted=True)
        say("\n".join(f"Added memwiki to {path}" for path in changed) or "The hooks are in place.")
        if changed and not use_global:
            say("Commit those files to give the team the same, if `memwiki` is on everyone's PATH.")
        say("Claude Code will ask about the MCP server. In Codex, trust the hooks with /hooks.")
    if not has_worker_file():
        say(transcripts_hint(workspace))
    flag = " --global" if use_global else ""
    say(f"Next: `memwiki ingest{flag} --dry-run` shows what would be taken in, and sends nothing.")
