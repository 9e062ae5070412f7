"""Ranked keyword searches of the index."""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import NewType

from memwiki.index import schema
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow
from memwiki.index.terms import TOKENIZER, indexed
from memwiki.wiki.names import OVERVIEW
from memwiki.wiki.sessions import SPEAKERS

Among = NewType("Among", str)
"""The chunks that a search is kept to."""
ALL = Among("1")
CURRENT_CLAIMS = Among(
    f"chunk_text.rowid < {schema.FIRST_ON_SESSIONS} AND standing = {schema.CURRENT}"
)
ANSWERS = Among(
    f"""standing != {schema.SUPERSEDED} AND meaning NOT IN ('import', 'status', 'entry')
    AND NOT (standing = {schema.EVIDENCE} AND meaning IN ('lead', 'open') AND NOT chunks.is_human)
    AND page NOT IN (
        SELECT id FROM pages WHERE status = 'archived'
        UNION SELECT id FROM pages WHERE path = '{OVERVIEW}' AND NOT is_human)"""
)
CLAIMED = Among(f"{ANSWERS} AND meaning NOT IN {SPEAKERS}")


def of_type(page_type: str, among: Among = ALL) -> Among:
    typed = f"page IN (SELECT id FROM pages WHERE type = '{page_type}') AND {among}"
    return Among(typed) if page_type else among


def on_pages(pages: Iterable[int], among: Among = ALL) -> Among:
    """The + has FTS filter its matches, not seek each row."""
    ids = ",".join(map(str, pages))
    return Among(f"+chunk_text.rowid IN (SELECT id FROM chunks WHERE page IN ({ids})) AND {among}")


def any_of(terms: Sequence[str]) -> str:
    return f"({' OR '.join(terms)})"


def matching_chunks(
    index: Index, terms: Sequence[str], limit: int, among: Among = ALL
) -> list[tuple[ChunkRow, float]]:
    """Best first, with BM25 scores."""
    if not terms:
        return []
    rows = index.db.execute(
        f"""SELECT chunks.*, -bm25(chunk_text, 0.6, 0.6, 1.0) AS score
        FROM chunk_text CROSS JOIN chunks ON chunks.id = chunk_text.rowid
        WHERE chunk_text MATCH ? AND {among} ORDER BY score DESC, chunks.id LIMIT ?""",
        (any_of(terms), limit),
    )
    return [(ChunkRow(*row[:-1]), row[-1]) for row in rows]


def matching_pages(
    index: Index, terms: Sequence[str], limit: int, page_type: str = ""
) -> list[tuple[int, float]]:
    """Page ids with their scores, best first."""
    if not terms:
        return []
    of_type = "AND +rowid IN (SELECT id FROM pages WHERE type = :type)" if page_type else ""
    if index.is_narrowed and not page_type:
        of_type = "AND +rowid IN (SELECT id FROM pages)"
    # The lead has no weight, since it is in the body too.
    rows = index.db.execute(
        f"""SELECT rowid, -bm25(page_text, 2.0, 2.0, 0.0, 1.0) AS score FROM page_text
        WHERE page_text MATCH :match {of_type} ORDER BY score DESC, rowid LIMIT {limit}""",
        {"match": any_of(terms), "type": page_type},
    )
    return list(rows)


def count_chunks(index: Index, expression: str, at_most: int, below: int = 2**62) -> int:
    """`below` is a chunk's id."""
    matches = "SELECT 1 FROM chunk_text WHERE chunk_text MATCH ? AND rowid < ? LIMIT ?"
    found = index.db.execute(f"SELECT count(*) FROM ({matches})", (expression, below, at_most))
    return int(found.fetchone()[0])


def occurs(index: Index, term: str) -> bool:
    found = index.db.execute("SELECT 1 FROM page_text WHERE page_text MATCH ? LIMIT 1", (term,))
    return found.fetchone() is not None


def terms_in(texts: Sequence[str], terms: Sequence[str]) -> list[set[str]]:
    """Which terms each text holds, stemmed and folded just as the index does it."""
    found: list[set[str]] = [set() for _ in texts]
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f'CREATE VIRTUAL TABLE t USING fts5(text, tokenize="{TOKENIZER}")')
        db.executemany("INSERT INTO t (rowid, text) VALUES (?, ?)", enumerate(map(indexed, texts)))
        for term in terms:
            for (number,) in db.execute("SELECT rowid FROM t WHERE t MATCH ?", (term,)):
                found[number].add(term)
    return found
