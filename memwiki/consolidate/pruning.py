"""Take out what says nothing more: repeats, faded pages, and evidence that nothing rests on."""

import re
from collections import defaultdict
from collections.abc import Sequence, Set

from memwiki.consolidate.released import released_passages
from memwiki.consolidate.tidying import Tidying, standing_claims
from memwiki.errors import MemwikiError
from memwiki.index import evidence, lookup, statements
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.index.use import Use
from memwiki.sources.observation import TRANSCRIPT
from memwiki.text.dates import DAY_MS, day_of, now_ms
from memwiki.text.encoding import decode
from memwiki.text.likeness import Wording, exact_words
from memwiki.text.prose import counted, shorten
from memwiki.wiki import catalog
from memwiki.wiki.body import RULES, STEPS, is_under
from memwiki.wiki.claim_edits import cite_also
from memwiki.wiki.claims import plain
from memwiki.wiki.forgotten import blank_heading, heading_words, retitle, title_mark
from memwiki.wiki.ledger import Entry, read_ledger
from memwiki.wiki.names import ledger_path, stem_of
from memwiki.wiki.page import Page
from memwiki.wiki.sessions import (
    LOGGED_SESSION,
    SPEAKERS,
    entry_date,
    is_plain,
    unnamed_session,
    without_time,
)

_FADED = 0.3
_BEHIND_MS = 90 * DAY_MS


def archive_faded(tidying: Tidying) -> None:
    """A project at rest has not faded: a page must also have fallen behind the others."""
    use, behind = Use(tidying.index.workspace), evidence.newest_evidence(tidying.index) - _BEHIND_MS
    for row in lookup.knowledge_pages(tidying.index):
        lasts = row.type == "decision" or row.kind == "repo" or row.is_human or row.pinned
        if (
            not lasts
            and row.status != "archived"
            and row.updated < behind
            and use.confidence(row) < _FADED
            and not _still_warns(tidying, row)
        ):
            page = tidying.page(row.path)
            page.head = page.head.with_value("status", "archived")
            tidying.done.append(f"{row.path}: archived, with no new evidence or use for long")


def _still_warns(tidying: Tidying, page: PageRow) -> bool:
    """A rule or a trap matters most once everyone has forgotten it."""
    chunks = statements.current_on(tidying.index, page.id)
    return any(c.meaning in ("rules", "gotchas") and not tidying.has_drifted(c) for c in chunks)


def drop_old_facts(tidying: Tidying, days: int) -> None:
    """The observation's first line stays, and so does its key: it is not ingested again."""
    for row in lookup.sessions_before(tidying.index, now_ms() - days * DAY_MS):
        ledger = _ledger_of(tidying, row.path)
        is_conversation = not days and any(entry.source == TRANSCRIPT for entry in ledger)
        facts = _uncited(tidying, row, with_the_rest=not days, is_conversation=is_conversation)
        if is_conversation:
            is_own = tidying.page(row.path).head.word("authored_by") == "memwiki"
            _without_raw_titles(tidying, row, set(), with_title=is_own)
        _drop(tidying, row, facts)


def thin_released(tidying: Tidying, path: str, spared: Set[str]) -> None:
    """Drop what an earlier release wrote of one session. `spared` has ids and titles' marks."""
    ledger, page = _ledger_of(tidying, path), tidying.page(path)
    if not (row := lookup.page_at(tidying.index, path)):
        _relabel_log(tidying, path, spared, unnamed_session(stem_of(path)[:10]))
        return
    facts = released_passages(page, ledger) - spared
    if facts and (problem := row.problem or page.why_read_only()):
        raise MemwikiError(
            f"{tidying.index.workspace.wiki / path} holds what was said, and cannot be thinned: "
            f"{problem}.\nMend what `memwiki lint` finds there, and sync again."
        )
    facts &= _uncited(tidying, row, with_the_rest=True, is_conversation=True)
    is_raw = _has_released_title(tidying, page, ledger) and title_mark(page.title) not in spared
    _without_raw_titles(tidying, row, spared, with_title=is_raw)
    _drop(tidying, row, facts)


def _has_released_title(tidying: Tidying, page: Page, ledger: Sequence[Entry]) -> bool:
    """A title does not count if a person gave it, or a model that read the session since."""
    first = next((claim.id for _, claim in page.claims() if entry_date(claim.text)), "")
    if is_plain(page.title) or any(e.judged and e.key[:12] == first for e in ledger):
        return False
    if page.title_block and title_mark(heading_words(page.title_block)) != title_mark(page.title):
        return False
    links = LOGGED_SESSION.finditer(decode(tidying.changeset.read(catalog.LOG) or b"")[0])
    if not (logged := [link for link in links if link[2] == page.path]):
        return page.head.word("authored_by") == "memwiki"
    marks = {title_mark(link[1]) for link in logged}
    return not is_plain(logged[0][1]) and title_mark(shorten(page.title, 100)) in marks


def _ledger_of(tidying: Tidying, session: str) -> list[Entry]:
    return read_ledger(tidying.changeset.read(ledger_path(session)) or b"").entries


def _uncited(
    tidying: Tidying, session: PageRow, *, with_the_rest: bool, is_conversation: bool
) -> set[str]:
    """The rest is the summary at the top, and whatever was said beside the evidence."""
    index = tidying.index
    on_page = statements.on_page(index, session.id)
    chunks = [c for c in on_page if c.entry and c.meaning != "entry" and not c.is_human]
    unused = {e for e in {c.entry for c in chunks} if not evidence.has_standing_claim(index, e)}
    facts = {chunk.claim for chunk in chunks if chunk.entry in unused}
    if with_the_rest:
        quoted = evidence.quoted_in(index, ledger_path(session.path))
        loose = (c for c in on_page if not c.entry or c.meaning in (*SPEAKERS, "status"))
        facts |= {c.claim for c in loose if c.claim not in quoted and not c.is_human}
    return facts | _beside_the_nearest(tidying, chunks) if is_conversation else facts


def _drop(tidying: Tidying, session: PageRow, facts: Set[str]) -> None:
    if facts:
        page = tidying.page(session.path)
        for block, claim in list(page.claims()):
            if claim.id in facts and block.machine_claim:
                page.remove_with_headings(block)
        tidying.done.append(
            f"{session.path}: dropped {counted(len(facts), 'fact')} that no claim rests on"
        )


def _beside_the_nearest(tidying: Tidying, facts: Sequence[ChunkRow]) -> set[str]:
    """The first release did not note which of a turn's lines a claim rests on."""
    index, others = tidying.index, set[str]()
    for entry in {fact.entry for fact in facts if not fact.meaning}:
        lines = {f.claim: Wording(f.text) for f in facts if f.entry == entry and not f.meaning}
        claims = evidence.claims_of(index, evidence.key_starting(index, entry))
        said = (Wording(c.text) for claim in claims for c in statements.of_claim(index, claim))
        nearest = {max(lines, key=lambda line: one.closeness(lines[line])) for one in said}
        others |= lines.keys() - nearest
    return others


def _without_raw_titles(
    tidying: Tidying, session: PageRow, spared: Set[str], *, with_title: bool
) -> None:
    """Earlier releases made titles of what was said, and the first also filed claims under them."""
    index, page = tidying.index, tidying.page(session.path)
    entries = [block.section for block, claim in page.claims() if entry_date(claim.text)]
    headings = {without_time(name) for section in entries for name in section}
    raw = {h for h in headings if not is_plain(h) and title_mark(h) not in spared}
    claims = evidence.latest_claims_of_session(index, session.path, -1) if raw else []
    homes = {row.path for claim in claims if (row := lookup.page_of_claim(index, claim))}
    for one in map(tidying.page, sorted({session.path, *homes})):
        blocks = [b for b in one.blocks if b.kind == "heading" and heading_words(b) in raw]
        for block in (b for b in blocks if b.section and not one.why_read_only()):
            blank_heading(one, block)
    title = unnamed_session(day_of(session.created))
    if is_retitled := with_title and page.title != title:
        retitle(page, title)
    if (
        _relabel_log(tidying, page.path, spared | {title_mark(shorten(page.title, 100))}, title)
        or raw
        or is_retitled
    ):
        tidying.done.append(f"{page.path}: dropped titles that were made of what was said")


def _relabel_log(tidying: Tidying, session: str, spared: Set[str], title: str) -> bool:
    def relabelled(found: re.Match[str]) -> str:
        stays = found[2] != session or is_plain(found[1]) or title_mark(found[1]) in spared
        return found[0] if stays else f"[{title}]({session})"

    log, encoding = decode(tidying.changeset.read(catalog.LOG) or b"")
    if (new := LOGGED_SESSION.sub(relabelled, log)) != log:
        tidying.changeset.put(catalog.LOG, encoding.encode(new))
    return new != log


def merge_plain_duplicates(tidying: Tidying) -> None:
    """Without a model, a duplicate has the same words in the same order, give or take articles."""
    for row in lookup.knowledge_pages(tidying.index):
        groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for chunk in statements.current_on(tidying.index, row.id):
            if not chunk.is_human and chunk.meaning not in ("lead", "steps"):
                groups[exact_words(chunk.text)].append(chunk.claim)
        for claims in groups.values():
            if len(set(claims)) > 1:
                merge_claims(tidying, tidying.page(row.path), claims)


def merge_claims(tidying: Tidying, page: Page, ids: Sequence[str]) -> None:
    """The first stays, with the evidence of all."""
    standing = {c.id: (b, c) for b, c in standing_claims(page) if not is_under(b.section, STEPS)}
    found = [standing[claim_id] for claim_id in dict.fromkeys(ids) if claim_id in standing]
    # A rule's evidence is a person's words alone.
    found = [
        f for f in found if is_under(f[0].section, RULES) == is_under(found[0][0].section, RULES)
    ]
    for block, claim in found[1:]:
        first, kept = found[0][0], found[0][0].claim or claim
        cite_also(page, first, claim.citations)
        page.remove_with_headings(block)
        for key in tidying.keys([claim.id]):
            entry = tidying.revise(key)
            entry.confirmed.append(kept.id)
            if quoted := evidence.quoted_by(tidying.index, claim.id, key):
                entry.quoted[kept.id] = " ".join(quoted)
            if is_under(block.section, RULES):  # or it would pass for one that a person deleted
                entry.removed.append(claim.id)
                entry.rules.append(kept.id)
        tidying.done.append(f"{page.path}: merged a repeat of “{shorten(plain(kept.text), 70)}”")
