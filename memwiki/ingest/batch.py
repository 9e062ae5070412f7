"""One batch: from an editor's operations to the files that must change."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import replace
from itertools import groupby, islice
from typing import NamedTuple

from memwiki import limits
from memwiki.config import Team
from memwiki.editors.checks import Check
from memwiki.editors.editor import Add, Describe, Edit, Operation
from memwiki.errors import MemwikiError
from memwiki.git.wiki_history import own_mark
from memwiki.index import evidence
from memwiki.index.database import Index
from memwiki.index.views import apart_from_namesakes
from memwiki.ingest.apply import apply_operations, removed_claims, unused_sayings
from memwiki.ingest.batch_pages import BatchPages
from memwiki.ingest.rules import not_yet_counted
from memwiki.llm.provider import TooLargeError
from memwiki.publish.changeset import Changeset, Read, diff_of
from memwiki.sources.observation import Observation, by_session
from memwiki.store.journal import Change
from memwiki.text.dates import now_ms
from memwiki.text.prose import counted
from memwiki.wiki import catalog
from memwiki.wiki.names import ledger_path, stem_of
from memwiki.wiki.page import Page
from memwiki.wiki.projects import common_name, spelt_alike


class Outcome(NamedTuple):
    changeset: Changeset
    pages: list[Change]
    refusals: list[str]
    blocked: dict[str, str]
    """Observations left out, by key, with the reason."""
    removed: Sequence[str] = ()
    """Claims that a redo took out."""

    def raise_if_blocked(self) -> None:
        for reason in self.blocked.values():
            raise MemwikiError(f"{self.changeset.workspace.wiki}: {reason}.\nMend that first.")


def batches(
    observations: list[Observation], fitting: Callable[[Iterable[Observation]], int]
) -> Iterator[list[Observation]]:
    """Each is of one project, and ends with a session where that wastes little room."""
    for _, group in groupby(observations, lambda one: one.home_project):
        left = deque(group)
        while left:
            size = fitting(left)
            if size < len(left):
                whole = [one.session for one in islice(left, size + 1)].index(left[size].session)
                size = whole if whole * 2 >= size else size
            yield [left.popleft() for _ in range(size)]


def edit_batch(
    index: Index,
    edit: Edit,
    batch: Sequence[Observation],
    keeps_lists: bool,
    team: Team,
    review: Callable[[str, str], bool] | None = None,
    read: Read | None = None,
) -> Outcome:
    """Pages are read only now, so what a person saved during the model call is in them."""
    project = batch[0].home_project
    uncounted = not_yet_counted(index, edit.operations, batch)
    edit = edit._replace(operations=[_under_its_name(op, project) for op in uncounted])

    def applied(rejected: Set[str] = frozenset()) -> BatchPages:
        made = BatchPages(Changeset(index.workspace, read), index, batch, edit, rejected)
        made.refusals += edit.dropped
        check = Check(made.observations, edit, made.refusals.append)
        operations = edit.operations if edit.is_verbatim else check.passed(edit.operations)
        with apart_from_namesakes(index, project):
            apply_operations(made, operations, keeps_lists, cited_only=team.retention_days == 0)
        return made

    filled, blocked = applied(), dict[str, str]()
    refusals = filled.refusals
    # What has claims with nowhere to go stays pending, and the rest goes in without it.
    while left_out := filled.blocked.keys() | unused_sayings(filled):
        blocked |= filled.blocked
        batch = [observation for observation in batch if observation.key not in left_out]
        cut = (
            replace(op, evidence=tuple(k for k in op.evidence if k not in left_out))
            for op in edit.operations
        )
        edit = edit._replace(operations=[op for op in cut if op.evidence])
        filled = applied()
    if not batch:
        return Outcome(Changeset(index.workspace), [], refusals, blocked)
    removed = removed_claims(filled)
    # Session pages are the evidence, and there is nothing in them to decide.
    shown = [
        c for c in filled.changeset.changes() if not (c.is_ledger or c.path.startswith("sessions/"))
    ]
    if turned_down := [c for c in shown if review and not review(c.path, diff_of([c], ""))]:
        # An observation whose new claims were rejected keeps the ones that it had.
        rejected = {change.path for change in turned_down}
        versions = (Page.from_bytes(path, new or b"") for path, _, new in turned_down)
        lost = {claim.id for page in versions for _, claim in page.claims()}
        rejected |= {key for key, e in filled.entries.items() if lost.intersection(e.added)}
        filled = applied(rejected)
        removed = removed_claims(filled)
    changeset = filled.changeset
    refusals += [refusal for refusal in filled.refusals if refusal not in refusals]
    pages = [change for change in changeset.changes() if not change.is_ledger]
    if large := [page.path for page in pages if len(page.new or b"") > limits.PAGE_BYTES]:
        raise TooLargeError(f"it would make {large[0]} larger than a page may be")
    if with_rules := [e for e in filled.entries.values() if e.rules or e.repeated]:
        by, now = own_mark(index.workspace.wiki), now_ms()
        for entry in with_rules:
            entry.by, entry.filed = by, now
    for key, entry in filled.entries.items():
        session_page = filled.session_pages[filled.observations[key].session]
        earlier = evidence.record_of(index, key) if entry.rev else None
        changeset.record(earlier.file if earlier else ledger_path(session_page.path), entry)
    changeset.log = _log_lines(filled, edit.editor)
    changeset.message = _message(filled, pages, edit.editor)
    return Outcome(changeset, pages, refusals, blocked, removed)


def _under_its_name(operation: Operation, project: str) -> Operation:
    """A model may leave out the tag that tells the project from its namesakes."""
    if isinstance(operation, Add | Describe) and spelt_alike(operation.page) == common_name(
        project
    ):
        return replace(operation, page=project)
    return operation


def _log_lines(filled: BatchPages, editor: str) -> list[str]:
    lines = []
    for observations in by_session(filled.observations.values()):
        page = filled.session_pages[observations[0].session]
        entries = [filled.entries[observation.key] for observation in observations]
        counts = len(entries), len({claim for entry in entries for claim in entry.added})
        rev = max(entry.rev for entry in entries)
        by = f"{editor}, revision {rev}" if rev else editor
        lines.append(catalog.session_line(observations[-1].at, page.path, page.title, counts, by))
    return lines


def _message(filled: BatchPages, pages: list[Change], editor: str) -> str:
    sessions = counted(len(filled.session_pages), "session")
    lines = [
        f"ingest {counted(len(filled.observations), 'observation')} from {sessions}",
        "",
    ]
    knowledge = [page for page in pages if not page.path.startswith("sessions/")]
    for label, is_new in (("Created", True), ("Updated", False)):
        if names := [stem_of(page.path) for page in knowledge if (page.base is None) == is_new]:
            lines.append(f"{label}: {', '.join(names[:30])}{', …' if names[30:] else ''}")
    return "\n".join([*lines, f"Editor: {editor}"])
