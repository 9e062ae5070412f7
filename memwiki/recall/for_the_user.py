"""What a brief has to tell the user: what has stopped, what waits, and the way on."""

from memwiki.index import evidence
from memwiki.index.database import Index
from memwiki.store import notices
from memwiki.store.privacy_rules import misspelt_privacy_setting
from memwiki.store.workspace import Workspace
from memwiki.text.prose import counted


def for_the_user(index: Index) -> str:
    """One line, or none."""
    told = " ".join(filter(None, [what_is_wrong(index), sessions_waiting(index)]))
    return told and f"For the user: {told}"


def what_is_wrong(index: Index) -> str:
    workspace = index.workspace
    stopped = misspelt_privacy_setting(workspace) or notices.what_stopped(workspace)
    return " ".join(f"{notices.waiting(workspace)} {stopped}".split())


def sessions_waiting(index: Index) -> str:
    """An ingest or a pull may have taken some since a run last counted them."""
    workspace = index.workspace
    kept_off, for_a_model = (
        sum(not evidence.record_of(index, key) for key in keys)
        for keys in notices.left_waiting(workspace)
    )
    choose = "`memwiki install --provider NAME`"
    if kept_off and not workspace.on_own_branch:
        why = f"{_wait(kept_off)}, since memwiki keeps off your branches."
        model = f" Conversations also need a model: {choose}." if for_a_model else ""
        return f"{why} {ways_to_ingest(workspace)}{model}"
    return f"{_wait(for_a_model)} for a model. Choose one with {choose}." if for_a_model else ""


def _wait(sessions: int) -> str:
    return f"{counted(sessions, 'session')} {'waits' if sessions == 1 else 'wait'}"


def ways_to_ingest(workspace: Workspace) -> str:
    is_a_packages = workspace.root != workspace.top
    unattended = "set `ingestBranches`" if is_a_packages else "run `memwiki install --own-branch`"
    return f"Run `memwiki ingest`, or {unattended} to have that done by itself."
