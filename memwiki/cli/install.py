from typing import Annotated

from typer import Option

from memwiki.cli.options import Folder, Global
from memwiki.cli.output import notify, say
from memwiki.cli.values import start_folder
from memwiki.config import combine
from memwiki.errors import MemwikiError
from memwiki.git.folders import OWN_BRANCH
from memwiki.recall.for_the_user import ways_to_ingest
from memwiki.setup.first_use import save_editor, save_sources, what_next
from memwiki.setup.hooks import agents_here, set_hooks
from memwiki.setup.install import install, workspace_for_install
from memwiki.setup.own_branch import left_behind, place_wiki
from memwiki.setup.surroundings import warnings_about
from memwiki.text.prose import counted


def run(
    hooks: Annotated[
        bool,
        Option("--hooks", help="Also add hooks, an MCP entry and a skill for your agents."),
    ] = False,
    own_branch: Annotated[
        bool,
        Option("--own-branch", help="Keep the wiki on the branch `memwiki`, or move it there."),
    ] = False,
    remote: Annotated[
        str | None,
        Option("--remote", metavar="URL", help="With --own-branch: share it there, not on origin."),
    ] = None,
    provider: Annotated[
        str | None, Option("--provider", metavar="P", help="Save this provider as the editor.")
    ] = None,
    model: Annotated[str | None, Option("--model", metavar="M", help="Save this model.")] = None,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Set up a wiki in this repository. Safe to repeat."""
    combine([], provider, environment={})  # a wrong name stops it before anything is written
    workspace = workspace_for_install(start_folder(folder), use_global, folder is not None)
    workspace = place_wiki(workspace, own_branch, remote, notify, for_hooks=hooks)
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
        say(f"The pages are in that folder, on the branch {OWN_BRANCH}.")
        say("Nothing is shared until you run `memwiki sync`.")
    if old := left_behind(workspace):
        say(f"{old} is no longer used. Once the team has synced, remove it: git rm -r wiki")
    if hooks:
        changed = set_hooks(workspace, notify, wanted=True)
        say("\n".join(f"Added memwiki to {path}" for path in changed) or "The hooks are in place.")
        if changed and not use_global:
            say("Commit those files to give the team the same, if `memwiki` is on everyone's PATH.")
        if installed.in_git and not workspace.on_own_branch and not use_global:
            say("The hooks only capture, so that your branches stay as they are.")
            say(ways_to_ingest(workspace))
        say(" ".join(filter(None, (agent.next_step for agent in agents_here(workspace)))))
    try:
        if provider is not None or model is not None:
            say(save_editor(workspace, provider, model))
        is_new = workspace.local / "config.json" in installed.created
        for line in (*save_sources(workspace, is_new, hooks), *what_next(workspace)):
            say(line)
    except MemwikiError as error:
        if provider is not None or model is not None:
            raise
        notify(str(error))
