"""Turn a wiki's files into rows. Imported only when a file has changed, since it needs YAML."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

from memwiki.index import schema
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.index.terms import indexed
from memwiki.privacy.redactor import without_private_spans
from memwiki.text.dates import day_of, parse_moment
from memwiki.text.words import fold
from memwiki.wiki.body import Section
from memwiki.wiki.chunks import Chunk, chunks_of
from memwiki.wiki.claims import plain
from memwiki.wiki.imports import is_only_imports
from memwiki.wiki.ledger import Entry, dismissals_in, in_order, read_ledger, rests_in
from memwiki.wiki.names import DATE_KEYS, NOTES, OVERVIEW, stem_of
from memwiki.wiki.page import Page
from memwiki.wiki.sessions import SUMMARY_LABELS, entry_date, speaker_and_words

_MEANINGS = ("rules", "dropped rules", "open", "gotchas", "steps", "decision")
_STATUS_HEADINGS = ("Goals", "Files changed", "Git", "Tests", "Errors")
_STATUS_LINES = tuple(f"{SUMMARY_LABELS[n]}: " for n in ("investigated", "completed", "next_steps"))
_OF_A_LEDGER = (
    "entries",
    "evidence",
    "touched",
    "successions",
    "dismissals",
    "unlisted",
    "commits",
    "sayings",
    "rule_sayings",
    "disputes",
    "guessed",
    "copied",
)
Safe = Callable[[str], str]
"""Takes out of a text what no read may show."""
_DATED = re.compile(r"\d{4}-\d\d-\d\d")


def forget_files(db: sqlite3.Connection, paths: Iterable[str]) -> None:
    """In the order of their rows: the text index starts a new piece whenever an id goes down."""
    found = {p: db.execute("SELECT id FROM pages WHERE path = ?", (p,)).fetchone() for p in paths}
    for path in sorted(found, key=lambda path: found[path] or ()):
        forget_file(db, path)


def forget_file(db: sqlite3.Connection, path: str) -> None:
    if not db.execute("DELETE FROM files WHERE path = ?", (path,)).rowcount:
        return
    for table in _OF_A_LEDGER:
        db.execute(f"DELETE FROM {table} WHERE file = ?", (path,))
    found = db.execute("SELECT * FROM pages WHERE path = ?", (path,)).fetchone()
    if not found:
        return
    page = PageRow(*found)
    rows = db.execute("SELECT * FROM chunks WHERE page = ? ORDER BY id", (page.id,))
    # A contentless FTS table forgets a row only when it is given the row's text again.
    _write_text(db, page, [ChunkRow(*row) for row in rows], delete=True)
    db.execute("DELETE FROM chunks WHERE page = ?", (page.id,))
    db.execute("DELETE FROM names WHERE page = ?", (page.id,))
    db.execute("DELETE FROM signposts WHERE page = ?", (page.id,))
    db.execute("DELETE FROM pages WHERE id = ?", (page.id,))


def record_ledger(db: sqlite3.Connection, path: str, data: bytes) -> tuple[str, int]:
    """Gives why the file cannot be written, if so, and the baseline that it sets."""
    ledger = read_ledger(data)
    latest: dict[str, Entry] = {}
    rests = rests_in(ledger.entries)
    quoted: dict[tuple[str, str], str] = {}
    readings: dict[str, list[int]] = defaultdict(list)
    copied: dict[str, str] = {}
    guessed: set[tuple[str, str]] = set()
    for entry in in_order(ledger.entries):
        editor = entry.editor or latest.get(entry.key, entry).editor
        latest[entry.key] = replace(entry, editor=editor)
        if entry.judged:
            copied.pop(entry.key, None)
        elif entry.source not in ("", "git"):
            copied[entry.key] = editor
        given = {(claim, entry.key) for claim in (*entry.added, *entry.confirmed)}
        (guessed.update if copied.get(entry.key) == "offline" else guessed.difference_update)(given)
        readings[entry.key] += [entry.reading or 1] if entry.source else []
        quoted |= {(claim, entry.key): passages for claim, passages in entry.quoted.items()}
    rules = {claim for entry in ledger.entries for claim in entry.rules}
    read = {key: (found[-1], min(found)) if found else (0, 0) for key, found in readings.items()}
    rows = [(e.key, path, e.at, e.state, e.editor, e.rev, *read[e.key]) for e in latest.values()]
    db.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
    db.executemany(
        "INSERT INTO evidence VALUES (?, ?, ?, ?, ?, ?)",
        [(*pair, path, at, quoted.get(pair, ""), pair[0] in rules) for pair, at in rests.items()],
    )
    touched = {(file, entry.key, path) for entry in ledger.entries for file in entry.files}
    db.executemany("INSERT INTO touched VALUES (?, ?, ?)", sorted(touched))
    successions = {(*pair, path) for entry in ledger.entries for pair in entry.superseded.items()}
    db.executemany("INSERT INTO successions VALUES (?, ?, ?)", successions)
    unlisted = {(entry.key, path) for entry in ledger.entries if entry.unlisted}
    db.executemany("INSERT INTO unlisted VALUES (?, ?)", unlisted)
    commits = {(key, path) for entry in ledger.entries for key in entry.commits}
    db.executemany("INSERT INTO commits VALUES (?, ?)", commits)
    db.executemany(
        "INSERT INTO guessed VALUES (?, ?, ?)", [(*p, path) for p in guessed & rests.keys()]
    )
    db.executemany(
        "INSERT INTO copied VALUES (?, ?, ?)", [(*pair, path) for pair in copied.items()]
    )
    sayings = {(entry.key, entry.prompt, path) for entry in ledger.entries if entry.prompt}
    db.executemany("INSERT INTO sayings VALUES (?, ?, ?)", sayings)
    said = {
        (rule, e.key, path, e.by, e.filed, e.written.get(rule, ""), rule in e.repeated)
        for e in ledger.entries
        for rule in (*e.rules, *e.repeated)
    }
    db.executemany("INSERT INTO rule_sayings VALUES (?, ?, ?, ?, ?, ?, ?)", said)
    disputes = {(*pair, path) for entry in ledger.entries for pair in entry.disputed.items()}
    db.executemany("INSERT INTO disputes VALUES (?, ?, ?)", disputes)
    dismissals = [(*pair, path) for pair in dismissals_in(ledger.entries)]
    db.executemany("INSERT INTO dismissals VALUES (?, ?, ?)", dismissals)
    return "it was written by a newer memwiki; upgrade" if ledger.is_newer else "", ledger.before


def record_page(
    db: sqlite3.Connection, path: str, data: bytes, aliases: Sequence[str], safe: Safe
) -> str:
    """Gives why the page cannot be written, if so."""
    page = Page.from_bytes(path, data)
    chunks = list(_safe_chunks(page))
    if page.head.problem:  # its words must still be found
        chunks.append(Chunk((), safe(plain(page.head.raw).strip("- "))[:2000]))
    aliases = [*page.aliases, *aliases]
    row = _page_row(page, chunks, aliases, safe)
    inserted = db.execute(f"INSERT INTO pages VALUES (NULL{', ?' * (len(row) - 1)})", row[1:])
    row = row._replace(id=inserted.lastrowid or 0)
    db.executemany(
        "INSERT INTO names VALUES (?, ?, ?)",
        [(*name, row.id) for name in _names(page, aliases, safe)],
    )
    links = {(claim.id, row.id) for _, claim in page.claims() if claim.link}
    db.executemany("INSERT INTO signposts VALUES (?, ?)", links)
    first = schema.FIRST_ON_SESSIONS * (row.type == "session")
    within = "SELECT max(id) FROM chunks WHERE id BETWEEN ? AND ?"
    (last,) = db.execute(within, (first, first + schema.FIRST_ON_SESSIONS - 1)).fetchone()
    numbered, is_legacy = enumerate(chunks, (last or first) + 1), page.is_legacy
    rows = [_chunk_row(number, row, chunk, is_legacy) for number, chunk in numbered]
    rows = list(_with_entries(rows)) if page.type == "session" else rows
    # Only now, since a team's pattern may match the date by which an entry is known.
    headings = {heading: safe(heading) for heading in {r.heading for r in rows}}
    rows = [r._replace(heading=headings[r.heading], text=safe(r.text)) for r in rows]
    db.executemany("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    _write_text(db, row, rows, delete=False)
    return row.problem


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


def _chunk_row(number: int, page: PageRow, chunk: Chunk, on_legacy: bool) -> ChunkRow:
    # The overview only repeats other pages, as a session page does.
    repeats = page.type == "session" or (page.path == OVERVIEW and not chunk.is_human)
    standing = schema.EVIDENCE if repeats else schema.CURRENT
    meaning = next((h for h in map(str.casefold, chunk.section[:1]) if h in _MEANINGS), "")
    if chunk.is_superseded or page.status == "superseded" or meaning == "dropped rules":
        standing = schema.SUPERSEDED
    meaning = meaning or "steps" * (chunk.is_numbered and page.type != "session")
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
        id=number,
        page=page.id,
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


def _write_text(
    db: sqlite3.Connection, page: PageRow, chunks: list[ChunkRow], delete: bool
) -> None:
    command = "delete" if delete else None
    title = indexed(page.title)
    rows, body = [], []
    for heading, group in groupby(chunks, key=lambda chunk: chunk.heading):
        heading = indexed(heading)
        texts = [(chunk.id, indexed(chunk.text)) for chunk in group]
        # A session's title says little about each fact on its page.
        rows += [
            (command, n, "" if page.type == "session" else title, heading, t) for n, t in texts
        ]
        body += [heading, *(text for _, text in texts)]
    db.executemany(
        "INSERT INTO chunk_text (chunk_text, rowid, title, heading, text) VALUES (?, ?, ?, ?, ?)",
        rows,
    )
    if not page.redirect or chunks[1:]:
        db.execute(
            "INSERT INTO page_text (page_text, rowid, title, names, lead, body)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (command, page.id, title, indexed(page.names), indexed(page.lead), "\n".join(body)),
        )
