from functools import partial
from typing import Annotated

from typer import Exit, Option, confirm

from memwiki.cli.options import Folder
from memwiki.cli.output import notify, say
from memwiki.cli.values import workspace_of
from memwiki.errors import MemwikiError
from memwiki.git.run import at_a_terminal
from memwiki.sync.run import nobody_agreed, sync


def run(
    thin: Annotated[
        bool | None,
        Option(
            "--thin/--no-thin",
            help="Leave out, or push, conversation that no claim rests on.",
            show_default=False,
        ),
    ] = None,
    folder: Folder = None,
) -> None:
    """Share a wiki on its own branch: commit edits, fetch, merge and push. Never forces."""
    workspace = workspace_of(folder, False)
    synced = sync(workspace, notify, _agree, partial(_thins, thin))
    say(str(synced))
    for finding in synced.held_back:
        notify(f"Not shared: {finding.as_line(str(workspace.wiki / finding.page))}")
    raise Exit(int(bool(synced.held_back)))


def _agree(notice: str) -> bool:
    notify(notice)
    return not at_a_terminal() or confirm("Push?", err=True)


def _thins(given: bool | None, notice: str) -> bool:
    if given is None and not at_a_terminal():
        return nobody_agreed(notice)
    notify(notice)
    if given is not None:
        return given
    if confirm("Thin them, and fold the commits that have them into one?", True, err=True):
        return True
    if confirm("Push them as they are?", err=True):
        return False
    raise MemwikiError("Nothing was pushed.")
