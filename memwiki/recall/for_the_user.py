"""What a brief has to tell the user: what has stopped, what waits, and the way on."""

from memwiki.index import evidence
from memwiki.index.database import Index
from memwiki.store import notices
from memwiki.store.workspace import Workspace, misspelt_privacy_setting
from memwiki.text.prose import counted


def for_the_user(index: Index) -> str:
    """One line, or none."""
    workspace = index.workspace
    stopped = misspelt_privacy_setting(workspace) or notices.what_stopped(workspace)
    told = [notices.waiting(workspace), " ".join(stopped.split()), sessions_waiting(index)]
    return f"For the user: {' '.join(filter(None, told))}" if any(told) else ""


def sessions_waiting(index: Index) -> str:
    """An ingest or a pull may have taken some since a run last counted them."""
    workspace = index.workspace
    keys, needs_a_model = notices.left_waiting(workspace)
    if not (count := sum(not evidence.record_of(index, key) for key in keys)):
        return ""
    model = " Conversations also need a model: `memwiki install --provider NAME`."
    return (
        f"{counted(count, 'session')} {'waits' if count == 1 else 'wait'}, since memwiki keeps off "
        f"your branches. {ways_to_ingest(workspace)}{model if needs_a_model else ''}"
    )


def ways_to_ingest(workspace: Workspace) -> str:
    is_a_packages = workspace.root != workspace.top
    unattended = "set `ingestBranches`" if is_a_packages else "run `memwiki install --own-branch`"
    return f"Run `memwiki ingest`, or {unattended} to have that done by itself."
