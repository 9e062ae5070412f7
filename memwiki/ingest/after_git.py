"""What rebases, merges and reverts have done to the wiki, and what an ingest does about it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from memwiki.errors import MemwikiError, quiet
from memwiki.git.wiki_repository import WikiRepository
from memwiki.index import evidence, lookup
from memwiki.index.database import Index
from memwiki.publish.changeset import Changeset
from memwiki.publish.forgotten_here import lost_forgotten_lines
from memwiki.publish.owed_commit import discarded_keys
from memwiki.publish.writer import Writer
from memwiki.sources.observation import Observation, by_session
from memwiki.store.files import State
from memwiki.text.dates import DAY_MS, now_ms
from memwiki.text.prose import counted
from memwiki.wiki.ledger import Entry
from memwiki.wiki.names import ledger_path
from memwiki.wiki.sessions import session_path


def _checked(index: Index) -> State:
    return State(index.workspace.cache / "history.json", quiet)


def mend_if_moved(writer: Writer, index: Index) -> None:
    """History is read only once HEAD has moved, or a branch has taken a forget with it."""
    if lines := lost_forgotten_lines(writer):
        from memwiki.publish.returned import forget_again

        forget_again(writer, index, lines)
    state, head = _checked(index), writer.repository and writer.repository.head()
    if head and state.text("head") != head:
        from memwiki.publish.returned import remove_returned  # loads YAML; a poll does without

        _mend_doubled_keys(writer, index)
        remove_returned(writer, index)
        state.save(head=head)


def _mend_doubled_keys(writer: Writer, index: Index) -> None:
    """Those that "accept both" left, where all are the machine's."""
    from memwiki.publish.run import publish
    from memwiki.wiki.heads import MACHINE_KEYS
    from memwiki.wiki.merge.conflict_markers import doubled_keys, without_doubles
    from memwiki.wiki.page import Page

    changeset = Changeset(writer.workspace)
    for row in index.attempt(lookup.unwritable_pages):
        with suppress(MemwikiError):  # it is too large to read
            page = Page.from_bytes(row.path, changeset.read(row.path) or b"")
            if doubled_keys(page) <= MACHINE_KEYS and (data := without_doubles(page)):
                changeset.put(row.path, data)
    if changes := changeset.changes():
        changeset.describe(f"mend: keys that a merge doubled on {counted(len(changes), 'page')}")
        publish(writer, changeset, index)


def lost_keys(index: Index, repository: WikiRepository | None, redo: bool) -> set[str]:
    """Those to take again though the ledger has them. `--redo` also takes the doubtful."""
    state, missing = _checked(index), evidence.missing_from_pages(index)
    unsettled = missing.keys() - ([] if redo else state.texts("deleted"))
    if not repository or not unsettled:
        return set()
    from memwiki.git.claim_history import reverted_since
    from memwiki.publish.missing_claims import missing_claims

    found = missing_claims(
        repository, {key: missing[key] for key in unsettled}, discarded_keys(index.workspace)
    )
    if index.may_write and found.deleted:
        state.save(deleted=sorted(missing.keys() & {*state.texts("deleted"), *found.deleted}))
    if not redo:
        return found.lost_by_git
    reverted = reverted_since(repository.wiki, 0)
    return found.lost_by_git | found.cause_unknown | {k for k in missing if k[:12] in reverted}


def reverted_keys(
    index: Index, repository: WikiRepository | None, waiting: Sequence[Observation]
) -> set[str]:
    """Of those that the ledger lacks. They wait for `--redo`, as after `undo`."""
    if not repository or not waiting:
        return set()
    from memwiki.git.claim_history import reverted_since

    earliest = min(now_ms(), *(observation.at for observation in waiting)) - DAY_MS
    reverted = reverted_since(repository.wiki, earliest // 1000)
    keys = (o.key for o in waiting if o.key[:12] in reverted)
    return {key for key in keys if not lookup.page_of_claim(index, key[:12])}


def record_reverted(writer: Writer, index: Index, reverted: Sequence[Observation]) -> None:
    """In the ledger, since a squash merge takes the revert out of the history."""
    from memwiki.publish.run import publish

    changeset = Changeset(writer.workspace)
    for session in by_session(reverted):
        page = index.attempt(partial(lookup.session_page, session_ids=session[0].session_ids))
        ledger = ledger_path(
            page.path if page else session_path(session[0].date, session[0].session)
        )
        for observation in session:
            changeset.record(ledger, Entry(observation.key, "undone", observation.at))
    changeset.message = f"record that git reverted {counted(len(reverted), 'observation')}"
    index.attempt(lambda _: index.put(changeset.changes()))
    publish(writer, changeset)
