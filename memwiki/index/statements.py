"""Questions to the index about chunks: claims, facts and people's lines."""

import re
from collections.abc import Iterable, Sequence

from memwiki.index.database import Index
from memwiki.index.schema import CURRENT, EVIDENCE, FIRST_ON_SESSIONS, SUPERSEDED, ChunkRow
from memwiki.index.search import ALL, CLAIMED, CURRENT_CLAIMS, Among, matching_chunks

_WITH_PAGES = "CROSS JOIN pages ON pages.id = page"
_BY_HAND = "chunks.is_human AND claim = '' AND NOT is_legacy"
_SESSIONS = "(SELECT count(DISTINCT file) FROM evidence WHERE evidence.claim = chunks.claim)"
_NEWEST = "ORDER BY date DESC, chunks.id DESC LIMIT ?"


def _chunks(index: Index, clause: str, *values: object) -> list[ChunkRow]:
    return [
        ChunkRow(*row) for row in index.db.execute(f"SELECT chunks.* FROM chunks {clause}", values)
    ]


def _listed(ids: Iterable[int]) -> str:
    return ",".join(map(str, ids))


def count(index: Index) -> int:
    """With those that a view hides."""
    return int(index.db.execute("SELECT count(*) FROM main.chunks").fetchone()[0])


def count_claims(index: Index) -> int:
    query = f"SELECT count(*) FROM chunks WHERE claim != '' AND standing = {CURRENT}"
    return int(index.db.execute(query).fetchone()[0])


def some(index: Index, limit: int) -> list[ChunkRow]:
    return _chunks(index, "LIMIT ?", limit)


def by_id(index: Index, ids: Iterable[int]) -> dict[int, ChunkRow]:
    return {chunk.id: chunk for chunk in _chunks(index, f"WHERE id IN ({_listed(ids)})")}


def ids_before(index: Index, ids: Iterable[int]) -> dict[int, int]:
    """Of the chunk that stands before each."""
    before = "SELECT max(id) FROM main.chunks WHERE id < own.id"
    query = f"SELECT id, ({before}) FROM main.chunks AS own WHERE id IN ({_listed(ids)})"
    return dict(index.db.execute(query))


def of_claim(index: Index, claim: str) -> list[ChunkRow]:
    """A long claim is several."""
    return _chunks(index, "WHERE claim = ? AND claim != ''", claim)


def on_page(index: Index, page: int, limit: int = -1, among: Among = ALL) -> list[ChunkRow]:
    return _chunks(index, f"WHERE page = ? AND {among} ORDER BY id LIMIT ?", page, limit)


def current_on(index: Index, page: int, limit: int = -1) -> list[ChunkRow]:
    return _chunks(
        index, f"WHERE page = ? AND standing = {CURRENT} ORDER BY id LIMIT ?", page, limit
    )


def with_meaning_on(index: Index, page: int, meaning: str) -> list[ChunkRow]:
    return _chunks(index, "WHERE page = ? AND meaning = ? ORDER BY id", page, meaning)


def steps_with(index: Index, step: ChunkRow) -> list[ChunkRow]:
    where = f"page = ? AND heading = ? AND meaning = 'steps' AND standing = {CURRENT}"
    return _chunks(index, f"WHERE {where} ORDER BY id", step.page, step.heading)


def newest_on(index: Index, page: int, first: str, limit: int) -> list[ChunkRow]:
    """The current ones; before all others, those that have the meaning `first`."""
    clause = f"WHERE page = ? AND standing = {CURRENT} ORDER BY meaning != ?, date DESC, id LIMIT ?"
    return _chunks(index, clause, page, first, limit)


def facts_of(index: Index, page: int, key: str) -> list[ChunkRow]:
    clause = f"WHERE page = ? AND entry = ? AND meaning != 'entry' AND standing != {SUPERSEDED}"
    return _chunks(index, clause, page, key[:12])


def strongest_with_meaning(index: Index, meaning: str, limit: int) -> list[ChunkRow]:
    """Of the newest, a person's text goes first, and then what came up in the most sessions."""
    newest = f"""SELECT chunks.id FROM chunks {_WITH_PAGES} WHERE meaning = ? AND meaning != ''
        AND standing = {CURRENT} AND redirect = '' AND status NOT IN ('archived', 'superseded')
        {_NEWEST}"""
    order = f"is_human AND NOT is_legacy DESC, max(1, {_SESSIONS}) DESC, date DESC, id"
    return _chunks(index, f"WHERE id IN ({newest}) ORDER BY {order}", meaning, limit)


def newest_under(index: Index, heading: str, limit: int) -> list[ChunkRow]:
    clause = f"""{_WITH_PAGES} WHERE chunks.id < ? AND heading = ? AND standing = {CURRENT}
        AND redirect = '' AND status NOT IN ('archived', 'superseded') {_NEWEST}"""
    return _chunks(index, clause, FIRST_ON_SESSIONS, heading, limit)


def rules(index: Index, limit: int = 300) -> list[ChunkRow]:
    """Those that hold, the strongest first: a person's own text, then by sessions and date."""
    clause = f"""{_WITH_PAGES} WHERE meaning = 'rules' AND meaning != '' AND standing = {CURRENT}
        AND redirect = '' ORDER BY chunks.is_human DESC, {_SESSIONS} DESC, date DESC, chunks.id
        LIMIT ?"""
    return _chunks(index, clause, limit)


def dropped_rules(index: Index) -> list[ChunkRow]:
    return _chunks(index, "WHERE meaning = 'dropped rules' AND meaning != '' ORDER BY id")


def notes(index: Index) -> list[ChunkRow]:
    """What people pinned, and what `remember` filed."""
    clause = f"""{_WITH_PAGES} WHERE chunks.id IN (
            SELECT id FROM chunks WHERE meaning = 'note' AND meaning != ''
            UNION SELECT id FROM chunks
            WHERE page IN (SELECT id FROM pages WHERE pinned) AND meaning IN ('', 'lead'))
        AND chunks.is_human AND standing = {CURRENT} AND redirect = '' AND status != 'archived'
        ORDER BY NOT pinned, date DESC, chunks.id"""
    return _chunks(index, clause)


def newest_unpinned(index: Index, kind: str, limit: int) -> list[ChunkRow]:
    """`kind` is `by hand`, `claim` or a meaning."""
    kinds = {"by hand": _BY_HAND, "claim": "claim != ''"}
    where = kinds.get(kind, f"meaning = '{kind}' AND meaning != ''")
    clause = f"""{_WITH_PAGES} WHERE standing = {CURRENT} AND NOT pinned AND redirect = ''
        AND status != 'archived' AND {where} {_NEWEST}"""
    return _chunks(index, clause, limit)


def by_hand(index: Index) -> list[ChunkRow]:
    return _chunks(index, f"WHERE {_BY_HAND}")


def resting_on_files(index: Index, files: Sequence[str], limit: int) -> list[ChunkRow]:
    """Current claims whose evidence touched one of these, gotchas first."""
    clause = f"""WHERE claim != '' AND claim IN (SELECT claim FROM evidence WHERE key IN
        (SELECT key FROM touched WHERE path IN ({", ".join("?" * len(files))})))
        AND standing = {CURRENT} AND meaning NOT IN ('rules', 'lead')
        ORDER BY meaning != 'gotchas', date DESC, id LIMIT ?"""
    return _chunks(index, clause, *files, limit) if files else []


def about_file(index: Index, name: str, limit: int) -> tuple[list[ChunkRow], list[ChunkRow]]:
    """Current claims that have its exact name, and those from work on it and on little else.

    `name` is a path, or the end of one.
    """
    base = name.rpartition("/")[2]

    def is_it(path: str) -> bool:
        return f"/{path}".endswith(f"/{name}") or ("/" in path and name.endswith(f"/{path}"))

    query = "SELECT DISTINCT path FROM touched WHERE path GLOB ?"
    touched = [path for (path,) in index.db.execute(query, (f"*{base}",))]
    paths = list(filter(is_it, touched))
    path = name if paths[1:] else "".join(paths)
    spelt = re.compile(rf"(?a)(?<![\w.-])((?:[\w.-]+/)*{re.escape(base)})(?![\w-]|\.\w)")
    naming = matching_chunks(
        index, [f'"{base}"'], 5 * limit, Among(f"{CURRENT_CLAIMS} AND {CLAIMED}")
    )
    # A bare name stands for the path only where no other file has it.
    own = [base] if len(paths) == 1 == len(touched) else []
    spellings = ((chunk, spelt.findall(chunk.text)) for chunk, _ in naming)
    named = [chunk for chunk, found in spellings if any(is_it(one) or one in own for one in found)]
    focused = """SELECT key FROM touched AS own WHERE path = ?
        AND (SELECT count(*) FROM touched WHERE file = own.file AND key = own.key) <= 2"""
    clause = f"""WHERE claim != '' AND standing = {CURRENT} AND meaning NOT IN ('rules', 'lead')
        AND claim IN (SELECT claim FROM evidence WHERE key IN ({focused})) AND {CLAIMED}
        ORDER BY meaning != 'gotchas', date DESC, id LIMIT ?"""
    return named[:limit], _chunks(index, clause, path, limit)


def open_tasks(index: Index, sessions: int, limit: int) -> list[ChunkRow]:
    """Those on knowledge pages, and on so many of the latest sessions' pages."""
    latest = "SELECT id FROM pages WHERE type = 'session' ORDER BY updated DESC LIMIT ?"
    clause = f"""WHERE meaning = 'open' AND claim != '' AND (standing = {CURRENT}
        OR (standing = {EVIDENCE} AND page IN ({latest}))) ORDER BY date DESC, claim LIMIT ?"""
    return _chunks(index, clause, sessions, limit)


def latest_matching(index: Index, expression: str, limit: int) -> list[ChunkRow]:
    """Unranked, which is quick."""
    matches = "SELECT rowid FROM chunk_text WHERE chunk_text MATCH ? ORDER BY rowid DESC LIMIT ?"
    return _chunks(index, f"WHERE id IN ({matches})", expression, limit)


def with_evidence(index: Index, limit: int) -> list[ChunkRow]:
    """Current claims, then the newest passages that recall may tell."""
    clause = f"""WHERE claim != '' AND (standing = {CURRENT} OR entry != '' AND {CLAIMED})
        ORDER BY standing, date DESC LIMIT ?"""
    return _chunks(index, clause, limit)


def current_claims(index: Index) -> list[ChunkRow]:
    clause = f"""{_WITH_PAGES} WHERE claim != '' AND standing = {CURRENT} AND status != 'archived'
        ORDER BY chunks.id"""
    return _chunks(index, clause)


def git_lines(index: Index) -> list[str]:
    """Of all sessions' pages."""
    query = "SELECT text FROM chunks WHERE id > ? AND heading = 'Git'"
    return [text for (text,) in index.db.execute(query, (FIRST_ON_SESSIONS,))]


def pages_with_machine_claim(index: Index, claim: str) -> list[str]:
    query = f"SELECT path FROM chunks {_WITH_PAGES} WHERE claim = ? AND claim != ''"
    return [path for (path,) in index.db.execute(f"{query} AND NOT chunks.is_human", (claim,))]
