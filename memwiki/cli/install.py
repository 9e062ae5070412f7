import sys
from typing import Annotated

from typer import Option

from memwiki.cli.options import Folder, Global
from memwiki.cli.output import notify, say
from memwiki.cli.values import start_folder
from memwiki.config import combine
from memwiki.errors import MemwikiError
from memwiki.git.folders import OWN_BRANCH
from memwiki.git.run import at_a_terminal, check_git_version
from memwiki.recall.for_the_user import ways_to_ingest
from memwiki.setup.editor_offer import (
    RECHECK,
    SKILL,
    WHAT_IS_SENT,
    Offer,
    history_costs,
    offers,
    way_to_recheck,
    ways_to_choose,
)
from memwiki.setup.first_use import (
    editor_for_hooks,
    has_a_model,
    has_chosen_an_editor,
    save_auto_recheck,
    save_editor,
    save_sources,
    what_next,
)
from memwiki.setup.hooks import agents_here, set_hooks
from memwiki.setup.install import install, workspace_for_install
from memwiki.setup.own_branch import left_behind, place_wiki
from memwiki.setup.surroundings import warnings_about
from memwiki.store.workspace import Workspace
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
    check_git_version()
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
        say(" ".join(one.next_step for one in agents_here(workspace).values() if one.next_step))
    try:
        if provider is not None or model is not None:
            say(save_editor(workspace, provider, model))
        is_new = workspace.local / "config.json" in installed.created
        say("\n".join(filter(None, save_sources(workspace, is_new, hooks))))
        _settle_the_editor(workspace, hooks)
    except MemwikiError as error:
        if provider is not None or model is not None:
            raise
        notify(str(error))


def _settle_the_editor(workspace: Workspace, hooks: bool) -> None:
    costs = "\n".join(history_costs(workspace, may_capture=hooks))
    say(f"\n{costs}" if costs else "")
    if at_a_terminal() and sys.stdout.isatty() and not has_chosen_an_editor(workspace):
        say(save_editor(workspace, editor := _ask_for_an_editor(), None))
        if editor != "offline" and workspace.code:
            print(f"{RECHECK} Do that? [y/N]: ", end="", flush=True)
            save_auto_recheck(workspace, sys.stdin.readline().strip().lower() in ("y", "yes"))
        say("\n".join(editor_for_hooks(workspace) if hooks else ()))
    else:
        say("\n".join(editor_for_hooks(workspace) if hooks else ()))
        say("" if has_a_model(workspace) else "\n".join(["", *ways_to_choose(workspace)]))
        say(way_to_recheck(workspace))
    say("\n".join(what_next(workspace, bool(costs))))


def _ask_for_an_editor() -> str:
    choices = [*offers(), Offer("offline", SKILL)]
    say(f"\nOnly a model makes rules and pages of conversations. {WHAT_IS_SENT}")
    for number, (provider, about) in enumerate(choices, 1):
        say(f"  {number}. {'skill' if about == SKILL else provider}: {about}")
    named = {"": "offline", "skill": "offline"} | {one.provider: one.provider for one in choices}
    named |= {str(number): one.provider for number, one in enumerate(choices, 1)}
    while True:
        print("Which one? Enter is `offline`, which sends nothing: ", end="", flush=True)
        if (answer := sys.stdin.readline().strip().rstrip(".").lower()) in named:
            return named[answer]
        say(f"Type a number from 1 to {len(choices)}, or only Enter.")
