"""Apply an editor's operations to one batch's pages."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from memwiki.editors.checks import RefusedError, refusal
from memwiki.editors.editor import Add, Confirm, Describe, Operation, Retire, Summarize, Supersede
from memwiki.index import evidence, rule_records, statements
from memwiki.index.schema import EVIDENCE
from memwiki.ingest.batch_pages import BatchPages, UnwritableError
from memwiki.ingest.describing import describe, link_new_pages
from memwiki.ingest.filing import add, add_written_rule, confirm, retire, supersede
from memwiki.ingest.sessions import (
    add_entries,
    only_cited,
    open_session,
    summarize_session,
)
from memwiki.ingest.withdraw import in_a_report
from memwiki.sources.observation import Observation, Row, Turn, by_session
from memwiki.wiki import heads
from memwiki.wiki.body import (
    OPEN,
)
from memwiki.wiki.claims import sealed_form
from memwiki.wiki.sessions import unnamed_session


def apply_operations(
    batch: BatchPages, operations: Sequence[Operation], keeps_lists: bool, cited_only: bool
) -> None:
    """With `cited_only`, a session's page keeps nothing but what claims rest on."""
    _record_sessions(batch, [op for op in operations if isinstance(op, Summarize)], cited_only)
    thinned = batch.withdraw()
    # Pages come first, so that any claim or lead may link to any of them.
    described = [
        op for op in operations if isinstance(op, Describe) and _try(batch, op, early=True)
    ]
    for operation in [*described, *(op for op in operations if not isinstance(op, Describe))]:
        _try(batch, operation)
    if keeps_lists:
        link_new_pages(batch)
    for entry in batch.entries.values():
        entry.unlisted = not keeps_lists
    _quote_for_claims_that_stayed(batch)
    for observations in by_session(batch.observations.values()):
        if cited_only:
            observations = [only_cited(o, batch.claimed[o.key]) for o in observations]
        page = batch.session_pages[observations[0].session]
        add_entries(page, observations, batch.quotes)
    for path, observations in batch.touched.items():
        if (now := batch.changeset.page(path)) and now.to_bytes() != batch.changeset.base(path):
            numbers = (o.source_id for o in observations if isinstance(o, Row))
            source_ids = [str(n) for n in numbers if n is not None]
            heads.touch(now, max(o.at for o in observations), source_ids)
    for page in thinned:
        heads.archive_if_empty(page)


def removed_claims(batch: BatchPages) -> list[str]:
    """What was taken out to be redone, and has not come back in the same words."""
    gone = (
        (block, claim)
        for page, block in batch.taken_out
        if (claim := block.claim) and sealed_form(claim.text) not in batch.current_claims(page)
    )
    return [in_a_report(block, claim) for block, claim in gone]


def unused_sayings(batch: BatchPages) -> set[str]:
    """They get no entry, unless they have one that must be renewed."""
    entries = (entry for entry in batch.entries.values() if entry.prompt and not entry.rev)
    return {e.key for e in entries if not (e.rules or e.confirmed or e.retired or e.repeated)}


def _try(batch: BatchPages, operation: Operation, early: bool = False) -> bool:
    cited = [batch.observations[key] for key in operation.evidence]
    try:
        match operation:
            case Describe() if early:
                batch.page(operation, cited)
            case Describe():
                describe(batch, operation, cited)
            case Supersede():
                supersede(batch, operation, cited)
            case Add() if operation.line:
                add_written_rule(batch, operation, cited)
            case Add():
                add(batch, operation, cited)
            case Confirm() if held := rule_records.held_as(batch.index, operation.claim):
                said = batch.rules.said_in(cited, held.text, operation.quote)
                batch.note_repeat(held.text, said)
            case Confirm():
                confirm(batch, *batch.find(operation.claim), cited, operation.quote)
            case Retire():
                retire(batch, operation, cited)
    except UnwritableError as error:
        if isinstance(operation, Add):
            batch.blocked |= dict.fromkeys(operation.evidence, str(error))
        return False
    except RefusedError as error:
        batch.refusals.append(refusal(error, operation))
        return False
    return True


def _record_sessions(batch: BatchPages, summaries: list[Summarize], cited_only: bool) -> None:
    sessions: dict[str, list[Observation]] = defaultdict(list)
    for observation in batch.observations.values():
        sessions[observation.session].append(observation)
    by_session = {batch.observations[op.evidence[0]].session: op for op in summaries}
    for session, observations in sessions.items():
        summary = by_session.get(session)
        title = summary.title if summary else ""
        title = unnamed_session(observations[0].date) if cited_only else title
        page = open_session(batch.changeset, batch.index, observations, title)
        if summary and not cited_only:
            if isinstance(observations[0], Turn):
                summary = replace(summary, sections={OPEN: summary.sections.get(OPEN, ())})
            for task in summarize_session(page, summary, observations[-1]):
                batch.note(observations[-1:], "added", task)
        batch.session_pages[session] = page
        batch.touched[page.path] += observations


def _quote_for_claims_that_stayed(batch: BatchPages) -> None:
    """A turn that is taken again gets a new entry, which must still bear its old claims out."""
    for key, entry in batch.entries.items():
        known = evidence.claims_of(batch.index, key) if entry.rev and key in batch.quotes else []
        for claim in (c for c in known if c not in entry.removed and c not in entry.quoted):
            chunks = statements.of_claim(batch.index, claim)
            said = " ".join(chunk.text for chunk in chunks if chunk.standing != EVIDENCE)
            before = evidence.quoted_by(batch.index, claim, key)[:1]
            quote = "".join(c.text for one in before for c in statements.of_claim(batch.index, one))
            batch.quote(claim, said, [batch.observations[key]], quote.strip("… "))
