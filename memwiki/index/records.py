"""Write a file's rows into the index. Of a page that was there, only what has changed."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

from memwiki.index import schema
from memwiki.index.page_rows import PageRows
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.index.terms import indexed
from memwiki.wiki.ledger import Entry, dismissals_in, in_order, read_ledger, rests_in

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


_indexed = lru_cache(maxsize=4096)(indexed)
_GAP = 256
"""Ids give the order of a page's chunks, and leave this much room for new ones between them."""


def id_of(db: sqlite3.Connection, path: str) -> int:
    found = db.execute("SELECT id FROM pages WHERE path = ?", (path,)).fetchone()
    return int(found[0]) if found else 0


def forget_file(db: sqlite3.Connection, path: str) -> None:
    db.execute("DELETE FROM files WHERE path = ?", (path,))
    _forget_ledger(db, path)
    if page := _page_at(db, path):
        _forget_chunks(db, page, chunks := _chunks_of(db, page))
        _forget_page(db, page, chunks)


def _forget_ledger(db: sqlite3.Connection, path: str) -> None:
    for table in _OF_A_LEDGER:
        db.execute(f"DELETE FROM {table} WHERE file = ?", (path,))


def record_ledger(db: sqlite3.Connection, path: str, data: bytes) -> tuple[str, int]:
    """Gives why the file cannot be written, if so, and the baseline that it sets."""
    _forget_ledger(db, path)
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


def record_page(db: sqlite3.Connection, rows: PageRows, problem: str) -> str:
    """Gives why the page cannot be written, if so."""
    page = rows.page._replace(problem=problem or rows.page.problem)
    before, reusable = list[ChunkRow](), list[ChunkRow]()
    if old := _page_at(db, page.path):
        _forget_page(db, old, before := _chunks_of(db, old))
        if (old.title, old.type) == (page.title, page.type):  # each chunk is indexed with these
            reusable = before
    values = (old.id if old else None, *page[1:])
    inserted = db.execute(f"INSERT INTO pages VALUES (?{', ?' * (len(page) - 1)})", values)
    page = page._replace(id=inserted.lastrowid or 0)
    ids = (reusable and _ids_in_place(db, reusable, rows)) or _new_ids(db, page, len(rows.chunks))
    new = chunks = [
        ChunkRow(n, page.id, *fields) for n, fields in zip(ids, rows.chunks, strict=True)
    ]
    if old:
        kept = set(reusable).intersection(chunks)
        _forget_chunks(db, old, [chunk for chunk in before if chunk not in kept])
        new = [chunk for chunk in chunks if chunk not in kept]
    db.executemany("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", new)
    db.executemany("INSERT INTO names VALUES (?, ?, ?)", [(*name, page.id) for name in rows.names])
    db.executemany("INSERT INTO signposts VALUES (?, ?)", [(c, page.id) for c in rows.signposts])
    _write_chunks(db, page, new, None)
    _write_page(db, page, chunks, None)
    return page.problem


def _page_at(db: sqlite3.Connection, path: str) -> PageRow | None:
    found = db.execute("SELECT * FROM pages WHERE path = ?", (path,)).fetchone()
    return PageRow(*found) if found else None


def _chunks_of(db: sqlite3.Connection, page: PageRow) -> list[ChunkRow]:
    rows = db.execute("SELECT * FROM chunks WHERE page = ? ORDER BY id", (page.id,))
    return [ChunkRow(*row) for row in rows]


def _new_ids(db: sqlite3.Connection, page: PageRow, count: int) -> Sequence[int]:
    first = schema.FIRST_ON_SESSIONS if page.type == "session" else 0
    within = "SELECT max(id) FROM chunks WHERE id BETWEEN ? AND ?"
    (last,) = db.execute(within, (first, first + schema.FIRST_ON_SESSIONS - 1)).fetchone()
    return range((last or first) + _GAP, (last or first) + _GAP * (count + 1), _GAP)


def _ids_in_place(db: sqlite3.Connection, before: list[ChunkRow], rows: PageRows) -> list[int]:
    """Each chunk keeps its id where the order allows. Empty where the room has run out."""
    known, ids = {chunk[2:]: chunk.id for chunk in reversed(before)}, [before[0].id - 1]
    for fields in rows.chunks:
        ids.append(max(known.get(fields, 0), ids[-1] + 1))
    beyond = "SELECT 1 FROM chunks WHERE id > ? AND id <= ?"
    return [] if db.execute(beyond, (before[-1].id, ids[-1])).fetchone() else ids[1:]


def _forget_chunks(db: sqlite3.Connection, page: PageRow, chunks: list[ChunkRow]) -> None:
    # A contentless FTS table forgets a row only when it is given the row's text again.
    _write_chunks(db, page, chunks, "delete")
    db.executemany("DELETE FROM chunks WHERE id = ?", [(chunk.id,) for chunk in chunks])


def _forget_page(db: sqlite3.Connection, page: PageRow, chunks: list[ChunkRow]) -> None:
    _write_page(db, page, chunks, "delete")
    db.execute("DELETE FROM names WHERE page = ?", (page.id,))
    db.execute("DELETE FROM signposts WHERE page = ?", (page.id,))
    db.execute("DELETE FROM pages WHERE id = ?", (page.id,))


def _write_chunks(
    db: sqlite3.Connection, page: PageRow, chunks: list[ChunkRow], command: str | None
) -> None:
    # A session's title says little about each fact on its page.
    title = "" if page.type == "session" else _indexed(page.title)
    db.executemany(
        "INSERT INTO chunk_text (chunk_text, rowid, title, heading, text) VALUES (?, ?, ?, ?, ?)",
        [(command, c.id, title, _indexed(c.heading), _indexed(c.text)) for c in chunks],
    )


def _write_page(
    db: sqlite3.Connection, page: PageRow, chunks: list[ChunkRow], command: str | None
) -> None:
    body = []
    for heading, group in groupby(chunks, key=lambda chunk: chunk.heading):
        body += [heading, *(chunk.text for chunk in group)]
    if not page.redirect or chunks[1:]:
        texts = map(_indexed, (page.title, page.names, page.lead))
        db.execute(
            "INSERT INTO page_text (page_text, rowid, title, names, lead, body)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (command, page.id, *texts, "\n".join(map(_indexed, body))),
        )
