"""Questions for showing a wiki to a person: its folders, its timeline and its counts."""

from memwiki.index.database import Index
from memwiki.index.lookup import pages_where
from memwiki.index.schema import EVIDENCE, PageRow
from memwiki.wiki.body import SUPERSEDED

_DAY = "date({} / 1000, 'unixepoch')"
_FIRST_EVIDENCE = _DAY.format("(SELECT min(at) FROM evidence WHERE evidence.claim = chunks.claim)")
_CREATED = f"CASE WHEN created THEN {_DAY.format('created')} ELSE '' END"
_CLAIMED = f"max({_CREATED}, coalesce({_FIRST_EVIDENCE}, ''))"
_ENTRY = "meaning = 'entry' AND meaning != ''"


def directly_in(index: Index, folder: str, limit: int, start: int) -> list[PageRow]:
    """A folder's pages, without those of its subfolders."""
    order = "created DESC" if folder == "sessions" else "title COLLATE NOCASE"
    clause = f"""WHERE path > ?1 || '/' AND path < ?1 || '0' AND redirect = ''
        AND NOT instr(substr(path, length(?1) + 2), '/')
        ORDER BY {order}, path LIMIT ?2 OFFSET ?3"""
    return pages_where(index, clause, folder, limit, start)


def session_once_called(index: Index, name: str) -> PageRow | None:
    """By an alias, which the table of names does not hold for sessions."""
    clause = "WHERE type = 'session' AND instr(', ' || names || ', ', ?) LIMIT 1"
    return next(iter(pages_where(index, clause, f", {name}, ")), None)


def observations_by_day(index: Index, state: str) -> dict[str, int]:
    """Those that are in this state now, each once, by the UTC day on which it was made."""
    latest = "SELECT state, at, max(rev) FROM entries GROUP BY key"
    query = (
        f"SELECT {_DAY.format('at')} AS day, count(*) FROM ({latest}) WHERE state = ? GROUP BY day"
    )
    return dict(index.db.execute(query, (state,)))


def texts_matching(index: Index, expression: str, limit: int) -> list[str]:
    """Chunks with their headings, knowledge before sessions. Unranked, which is quick."""
    matches = "SELECT rowid FROM chunk_text WHERE chunk_text MATCH ? ORDER BY rowid LIMIT ?"
    query = f"""SELECT title || ' ' || heading || ' ' || text FROM chunks
        CROSS JOIN pages ON pages.id = page WHERE chunks.id IN ({matches})"""
    return [text for (text,) in index.db.execute(query, (expression, limit))]


def session_days(index: Index) -> list[tuple[str, int, str]]:
    """List each day on which a session has an entry, with the page's id and path, oldest first.

    A page with no entries has the day on which it was created, if it tells that.
    """
    query = f"""SELECT date, page, path, min(text) AS time FROM chunks
            CROSS JOIN pages ON pages.id = page WHERE {_ENTRY} GROUP BY date, page
        UNION ALL SELECT {_CREATED}, id, path, '' FROM pages
            WHERE type = 'session' AND redirect = ''
            AND id NOT IN (SELECT page FROM chunks WHERE {_ENTRY})
        ORDER BY time, path"""
    return [(day, page, path) for day, page, path, _ in index.db.execute(query)]


def entries_on(index: Index, page: int, day: str) -> list[tuple[str, str]]:
    """The id and the heading of each of a session's entries on one day."""
    query = """SELECT claim, heading FROM chunks
        WHERE page = ? AND +meaning = 'entry' AND date = ? ORDER BY id"""
    return list(index.db.execute(query, (page, day)))


def pages_fed(index: Index, ledger: str, day: str, limit: int) -> list[PageRow]:
    """Those with a claim that rests on what one session did that day."""
    fed = f"""SELECT page FROM evidence CROSS JOIN chunks ON chunks.claim = evidence.claim
        WHERE file = ? AND {_DAY.format("at")} = ? AND chunks.claim != ''
        AND standing != {EVIDENCE}"""
    clause = f"WHERE id IN ({fed}) AND type != 'session' ORDER BY title LIMIT ?"
    return pages_where(index, clause, ledger, day, limit)


def decision_days(index: Index) -> list[tuple[str, int, str]]:
    """List each day on which a decision was made or got a claim, with the page's id and path."""
    decisions = "type = 'decision' AND redirect = ''"
    query = f"""SELECT {_CREATED}, id, path FROM pages WHERE {decisions}
        UNION SELECT {_CLAIMED}, page, path FROM pages CROSS JOIN chunks ON page = pages.id
        WHERE {decisions} ORDER BY path DESC"""
    return list(index.db.execute(query))


def decided_on(index: Index, page: int, day: str) -> list[tuple[str, bool]]:
    """List what a decision's page gained that day, the gist first, and whether it is struck."""
    query = f"""SELECT text, heading = ? AS is_struck FROM pages
        CROSS JOIN chunks ON page = pages.id WHERE pages.id = ? AND {_CLAIMED} = ?
        ORDER BY meaning != 'lead', meaning != 'decision', NOT is_struck, chunks.id"""
    return list(index.db.execute(query, (SUPERSEDED, page, day)))
