from typing import Annotated

from typer import Option

from memwiki.cli.options import Folder, Global
from memwiki.cli.output import notify, say
from memwiki.cli.values import start_folder
from memwiki.git.folders import OWN_BRANCH
from memwiki.setup.agents import set_hooks
from memwiki.setup.install import install, workspace_for_install
from memwiki.setup.own_branch import left_behind, place_wiki
from memwiki.setup.surroundings import warnings_about
from memwiki.sources.opening import has_worker_file
from memwiki.sources.transcripts.places import transcripts_hint
from memwiki.text.prose import counted


def run(
    hooks: Annotated[
        bool, Option("--hooks", help="Also add hooks and an MCP entry for Claude Code and Codex.")
    ] = False,
    own_branch: Annotated[
        bool,
        Option("--own-branch", help="Keep the wiki on the branch `memwiki`, or move it there."),
    ] = False,
    remote: Annotated[
        str | None,
        Option("--remote", metavar="URL", help="With --own-branch: share it there, not on origin."),
    ] = None,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Set up a wiki in this repository. Safe to repeat."""
    workspace = workspace_for_install(start_folder(folder), use_global, folder is not None)
    workspace = place_wiki(workspace, own_branch, remote, notify)
    installed = install(workspace, notify)
    say(f"{'Set up' if installed.created else 'Already set up:'} {workspace.wiki}")
    say(f"Your settings are in {workspace.local / 'config.json'}")
    if installed.page:
        say(f"Started the project's page, {installed.page}, from its README or manifest.")
    if installed.notes and not use_global:
        say(
            f"The folder already held {counted(installed.notes, 'page')}. They stay as they are, "
            "and agents will be told what they say."
        )
    for warning in warnings_about(workspace):
        notify(warning)
    if not installed.in_git and not use_global:
        say("This is not a git repository, so pages will be written but not committed.")
    if workspace.on_own_branch:
        say(f"It is on the branch {OWN_BRANCH}. Nothing is pushed until you run `memwiki sync`.")
    if old := left_behind(workspace):
        say(f"{old} is no longer used. Once the team has synced, remove it: git rm -r wiki")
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
