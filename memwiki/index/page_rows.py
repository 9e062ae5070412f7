"""A page as the rows that the index keeps of it. This touches no database."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from memwiki.index import schema
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.privacy.redactor import Redactor, without_private_spans
from memwiki.text.dates import day_of, parse_moment
from memwiki.text.words import fold
from memwiki.wiki.body import Section
from memwiki.wiki.chunks import Chunk, chunks_of
from memwiki.wiki.claims import plain
from memwiki.wiki.imports import is_only_imports
from memwiki.wiki.names import DATE_KEYS, NOTES, OVERVIEW, stem_of
from memwiki.wiki.page import Page
from memwiki.wiki.sessions import SUMMARY_LABELS, entry_date, speaker_and_words

_MEANINGS = ("rules", "dropped rules", "open", "gotchas", "steps", "decision")
_STATUS_HEADINGS = ("Goals", "Files changed", "Git", "Tests", "Errors")
_STATUS_LINES = tuple(f"{SUMMARY_LABELS[n]}: " for n in ("investigated", "completed", "next_steps"))
Safe = Callable[[str], str]
"""Takes out of a text what no read may show."""
_DATED = re.compile(r"\d{4}-\d\d-\d\d")


class PageRows(NamedTuple):
    """No row has its id yet."""

    page: PageRow
    names: set[tuple[str, int]]
    signposts: set[str]
    chunks: list[tuple[Any, ...]]
    """The fields of a `ChunkRow` from `claim` on."""


def rows_of_page(redactor: Redactor, file: tuple[str, bytes, list[str]]) -> PageRows:
    """Takes a page's path, its bytes, and the aliases that it has on this machine."""
    (path, data, aliases), safe = file, redactor.for_reading
    page = Page.from_bytes(path, data)
    chunks = list(_safe_chunks(page))
    if page.head.problem:  # its words must still be found
        chunks.append(Chunk((), safe(plain(page.head.raw).strip("- "))[:2000]))
    aliases, is_legacy = [*page.aliases, *aliases], page.is_legacy
    row = _page_row(page, chunks, aliases, safe)
    rows = [_chunk_row(row, chunk, is_legacy) for chunk in chunks]
    rows = list(_with_entries(rows)) if row.type == "session" else rows
    # Only now, since a team's pattern may match the date by which an entry is known.
    headings = {heading: safe(heading) for heading in {r.heading for r in rows}}
    fields = [(r.claim, headings[r.heading], r.meaning, safe(r.text), *r[6:]) for r in rows]
    signposts = {claim.id for _, claim in page.claims() if claim.is_signpost}
    return PageRows(row, _names(page, aliases, safe), signposts, fields)


def _safe_chunks(page: Page) -> Iterator[Chunk]:
    """A person's private span may run over several chunks."""
    depth = 0
    for chunk in chunks_of(page.blocks):
        if chunk.is_human:
            text, depth = without_private_spans(chunk.text, depth)
            chunk = chunk._replace(text=text)
        elif depth:
            continue
        yield from [chunk] if chunk.text else []


@lru_cache(maxsize=256)
def _day(moment: int) -> str:
    return day_of(moment) if moment else ""


@lru_cache(maxsize=256)
def _heading(section: Section) -> str:
    return plain(" › ".join(section))


def _first_moment(texts: Iterable[str]) -> int:
    return max(0, next(filter(None, map(parse_moment, filter(None, texts))), 0))


def _page_row(page: Page, chunks: list[Chunk], aliases: list[str], safe: Safe) -> PageRow:
    head = page.head
    lead = next((chunk.text for chunk in chunks if chunk.is_lead), "")
    lead = safe(lead or head.text("summary") or head.text("description"))
    named_date = _DATED.match(stem_of(page.path))
    updated = _first_moment(map(head.text, DATE_KEYS["updated_at"]))
    written = [*map(head.text, DATE_KEYS["created_at"]), named_date[0] if named_date else ""]
    created = _first_moment(written) or updated
    names = [*aliases, *head.items("tags"), *head.pairs("identifiers").values()]
    names += [head.text("summary"), head.text("description")]
    if fold(stem_of(page.path)) != fold(page.title) and page.type != "session":
        names.append(stem_of(page.path))
    return PageRow(
        id=0,
        path=page.path,
        type=page.type,
        title=safe(page.title),
        lead=lead,
        kind=safe(head.word("kind")),
        status=safe(head.word("status")),
        confidence=head.number("confidence"),
        created=created,
        updated=updated or created,
        project=without_private_spans(head.text("project"))[0],
        claims=sum(not chunk.is_superseded for chunk in chunks),
        problem=page.why_read_only(),
        redirect=page.redirect,
        names=safe(", ".join(filter(None, names))),
        pinned=page.is_pinned,
        imports=json.dumps(wanted) if (wanted := page.imports()) else "",
        is_human=any(chunk.is_human for chunk in chunks) or head.word("authored_by") != "memwiki",
    )


def _names(page: Page, aliases: list[str], safe: Safe) -> set[tuple[str, int]]:
    head = page.head
    if page.type == "session":
        return {(session_id, schema.BY_SESSION_ID) for session_id in page.session_ids}
    ranked = (
        (schema.BY_IDENTIFIER, head.pairs("identifiers").values()),
        (schema.BY_TITLE, [page.title, stem_of(page.path)]),
        (schema.BY_ALIAS, aliases),
    )
    return {(fold(safe(name)), rank) for rank, names in ranked for name in names if name}


def _chunk_row(page: PageRow, chunk: Chunk, on_legacy: bool) -> ChunkRow:
    # The overview only repeats other pages, as a session page does.
    repeats = page.type == "session" or (page.path == OVERVIEW and not chunk.is_human)
    standing = schema.EVIDENCE if repeats else schema.CURRENT
    meaning = next((h for h in map(str.casefold, chunk.section[:1]) if h in _MEANINGS), "")
    if chunk.is_superseded or page.status == "superseded" or meaning == "dropped rules":
        standing = schema.SUPERSEDED
    if not meaning and chunk.is_numbered and page.type != "session":
        meaning = "steps"
    if page.type == "session" and chunk.is_paragraph and not chunk.is_human:
        meaning = "account"
    if chunk.text.startswith(("[ ] ", "[x] ", "[X] ")):  # a person's task list
        meaning = "open" if chunk.text[1] == " " else ""
    is_legacy = on_legacy and chunk.is_human and not chunk.is_held
    if chunk.is_human and NOTES in (page.title, *chunk.section[:1]) and not (meaning or is_legacy):
        meaning = "note"
    if chunk.is_lead:
        meaning = "lead"
    if page.imports and chunk.is_human and is_only_imports(chunk.text):
        meaning = "import"
    return ChunkRow(
        id=0,
        page=0,
        claim=chunk.claim,
        heading=_heading(chunk.section),
        meaning=meaning,
        text=chunk.text,
        standing=standing,
        date=chunk.date or _day(page.updated),
        is_human=chunk.is_human,
        entry="",
        is_legacy=is_legacy,
        goes_on=chunk.goes_on,
    )


def _with_entries(rows: list[ChunkRow]) -> Iterator[ChunkRow]:
    """Tie each fact on a session page to its observation, and date it by that."""
    last = None
    for _, section in groupby(rows, key=lambda row: row.heading):
        first: ChunkRow | None = None
        for row in section:
            if row.claim and entry_date(row.text):
                first = row = row._replace(meaning="entry")
            elif first and (said := speaker_and_words(row.text))[0]:
                row = row._replace(meaning=said[0], text=said[1])
            elif last and row.claim and row.claim == last.claim:  # a long passage is several chunks
                row = row._replace(meaning=last.meaning)
            elif not row.is_human and (
                row.text.startswith(_STATUS_LINES) if first else row.heading in _STATUS_HEADINGS
            ):
                row = row._replace(meaning="status")
            last = row
            yield row._replace(entry=first.claim, date=entry_date(first.text)) if first else row
