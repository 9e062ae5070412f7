from typer import Exit, confirm

from memwiki.cli.options import Folder
from memwiki.cli.output import notify, say
from memwiki.cli.values import workspace_of
from memwiki.git.run import at_a_terminal
from memwiki.sync.run import sync


def run(folder: Folder = None) -> None:
    """Share a wiki on its own branch: commit edits, fetch, merge and push. Never forces."""
    workspace = workspace_of(folder, False)
    synced = sync(workspace, notify, _agree)
    say(str(synced))
    for finding in synced.held_back:
        notify(f"Not shared: {finding.as_line(str(workspace.wiki / finding.page))}")
    raise Exit(int(bool(synced.held_back)))


def _agree(notice: str) -> bool:
    notify(notice)
    return not at_a_terminal() or confirm("Push?", err=True)
