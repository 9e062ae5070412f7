"""Thin session pages: by `retentionDays`, and of what earlier releases copied unjudged."""

import re
from collections.abc import Sequence, Set

from memwiki.consolidate.tidying import Tidying
from memwiki.errors import MemwikiError
from memwiki.index import evidence, lookup, statements
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.sources.observation import PROXY, TRANSCRIPT
from memwiki.text.dates import DAY_MS, day_of, now_ms
from memwiki.text.encoding import decode
from memwiki.text.likeness import Wording
from memwiki.text.prose import counted, shorten
from memwiki.wiki import catalog
from memwiki.wiki.claims import claim_id
from memwiki.wiki.forgotten import blank_heading, heading_words, retitle, title_mark
from memwiki.wiki.ledger import Entry, read_ledger
from memwiki.wiki.names import ledger_path, stem_of
from memwiki.wiki.page import Page
from memwiki.wiki.passages import passages_of
from memwiki.wiki.sessions import (
    LOGGED_SESSION,
    SPEAKERS,
    entry_date,
    is_plain,
    unnamed_session,
    without_time,
)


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
    spared = spared | {title_mark(shorten(page.title, 100))}
    if _relabel_log(tidying, page.path, spared, title) or raw or is_retitled:
        tidying.done.append(f"{page.path}: dropped titles that were made of what was said")


def _relabel_log(tidying: Tidying, session: str, spared: Set[str], title: str) -> bool:
    def relabelled(found: re.Match[str]) -> str:
        stays = found[2] != session or is_plain(found[1]) or title_mark(found[1]) in spared
        return found[0] if stays else f"[{title}]({session})"

    log, encoding = decode(tidying.changeset.read(catalog.LOG) or b"")
    if (new := LOGGED_SESSION.sub(relabelled, log)) != log:
        tidying.changeset.put(catalog.LOG, encoding.encode(new))
    return new != log


def released_turns(ledger: Sequence[Entry]) -> set[str]:
    """Give by the ids of their entries on the page."""
    return {e.key[:12] for e in ledger if e.source in (TRANSCRIPT, PROXY) and not e.judged}


def released_passages(page: Page, ledger: Sequence[Entry]) -> set[str]:
    """Give the ids of those turns' passages, cited or not, and of their summary."""
    if not (turns := released_turns(ledger)):
        return set()
    others = {entry.key for entry in ledger if entry.judged or entry.key[:12] not in turns}
    found = set()
    for passage in passages_of(page):
        if not (claim := passage.blocks[0].machine_claim) or passage.id == passage.entry:
            continue
        # A line of a summary has its id from the observation that it came with.
        line = f"{passage.blocks[0].section}{claim.text}"
        if all(claim_id(key, line) != claim.id for key in others) and (
            not passage.entry or passage.entry in turns
        ):
            found.add(claim.id)
    return found
