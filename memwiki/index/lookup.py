"""Questions to the index about pages."""

import re
from collections.abc import Sequence

from memwiki.index import schema
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.text.words import fold
from memwiki.wiki.names import FOLDERS, NOTES, OVERVIEW, PINNED
from memwiki.wiki.sessions import LATER_PARTS

_STANDING = "redirect = '' AND status NOT IN ('archived', 'superseded')"
_LISTED = "redirect = '' AND status != 'archived'"
_NAMES = "JOIN names ON names.page = pages.id"


def pages_where(index: Index, clause: str, *values: object) -> list[PageRow]:
    return [
        PageRow(*row) for row in index.db.execute(f"SELECT pages.* FROM pages {clause}", values)
    ]


def _first(index: Index, clause: str, *values: object) -> PageRow | None:
    return next(iter(pages_where(index, f"{clause} LIMIT 1", *values)), None)


def page_at(index: Index, path: str) -> PageRow | None:
    return _first(index, "WHERE path = ?", path)


def pages_by_id(index: Index, ids: Sequence[int]) -> dict[int, PageRow]:
    return {p.id: p for p in pages_where(index, f"WHERE id IN ({','.join(map(str, set(ids)))})")}


def page_named(index: Index, name: str, identifiers: Sequence[str] = ()) -> PageRow | None:
    """A knowledge page by identifier, then by path, title, slug or alias. Never a near match."""
    clause = f"{_NAMES} WHERE name = ? AND rank <= ? ORDER BY rank, path"
    found = [
        p for i in identifiers for p in pages_where(index, clause, fold(i), schema.BY_IDENTIFIER)
    ]
    found += pages_where(
        index, "WHERE path = ? AND type != 'session'", f"{name.removesuffix('.md')}.md"
    )
    found += pages_where(index, clause, fold(name), schema.BY_ALIAS)
    page = found[0] if found else None
    for _ in range(5):
        if page and page.redirect:
            page = page_at(index, f"{page.redirect}.md") or page
    return page


def all_names(index: Index) -> list[str]:
    """Every knowledge page's titles, aliases and identifiers, folded."""
    return [
        n for (n,) in index.db.execute(f"SELECT name FROM names WHERE rank <= {schema.BY_ALIAS}")
    ]


def session_pages(index: Index, session_ids: Sequence[str]) -> list[PageRow]:
    clause = f"{_NAMES} WHERE name = ? AND rank = ?"
    return [
        p for name in session_ids for p in pages_where(index, clause, name, schema.BY_SESSION_ID)
    ]


def session_page(index: Index, session_ids: Sequence[str]) -> PageRow | None:
    """The page of a session; of a very long one, its latest."""
    found = session_pages(index, session_ids)
    return max(found, key=lambda page: (len(page.path), page.path), default=None)


def page_of_claim(index: Index, claim: str) -> PageRow | None:
    return _first(
        index, "JOIN chunks ON chunks.page = pages.id WHERE claim = ? AND claim != ''", claim
    )


def page_of(index: Index, chunk: ChunkRow) -> PageRow:
    return pages_where(index, "WHERE id = ?", chunk.page)[0]


def page_saying(index: Index, text: str) -> PageRow | None:
    return _first(index, "JOIN chunks ON page = pages.id WHERE text = ?", text)


def page_called(index: Index, name: str) -> PageRow | None:
    """As `page_named`, but a session's too."""
    clause = "WHERE path IN (?, ?) OR (type = 'session' AND title = ?) ORDER BY updated DESC"
    return page_named(index, name) or _first(
        index, clause, f"{name}.md", f"sessions/{name}.md", name
    )


def project_page(index: Index, project: str) -> PageRow | None:
    clause = "WHERE type = 'entity' AND kind = 'repo' ORDER BY claims DESC, path"
    return page_named(index, project) or _first(index, clause)


def pages_at(index: Index, paths: Sequence[str]) -> list[PageRow]:
    """Knowledge before sessions, by title."""
    clause = f"WHERE path IN ({', '.join('?' * len(paths))}) ORDER BY type = 'session', title"
    return pages_where(index, clause, *paths)


def with_name(index: Index, name: str) -> list[PageRow]:
    return pages_where(index, f"{_NAMES} WHERE name = ? AND redirect = '' ORDER BY rank", name)


def with_name_starting(index: Index, start: str, limit: int) -> list[PageRow]:
    clause = f"""{_NAMES} WHERE name >= ? AND name < ? AND redirect = '' AND type != 'session'
        ORDER BY length(name), path LIMIT ?"""
    return pages_where(index, clause, start, f"{start}\U0010ffff", limit)


def with_any_name(index: Index, *names: str) -> list[PageRow]:
    """Knowledge pages, the surest match first."""
    clause = f"{_NAMES} WHERE name IN ({', '.join('?' * len(names))}) AND rank <= ? ORDER BY rank"
    return pages_where(index, clause, *names, schema.BY_ALIAS)


def titles_and_aliases(index: Index) -> list[tuple[str, str]]:
    """Each with its page's path."""
    query = f"SELECT path, name FROM pages {_NAMES} WHERE rank IN (?, ?)"
    return list(index.db.execute(query, (schema.BY_TITLE, schema.BY_ALIAS)))


def is_empty(index: Index) -> bool:
    return not _first(index, "")


def count_pages(index: Index, page_type: str | None = None) -> int:
    query = "SELECT count(*) FROM pages" + ("" if page_type is None else " WHERE type = :type")
    return int(index.db.execute(query, {"type": page_type}).fetchone()[0])


def count_current(index: Index, page_type: str, *, superseded_too: bool = False) -> int:
    query = (
        f"SELECT count(*) FROM pages WHERE type = ? AND {_LISTED if superseded_too else _STANDING}"
    )
    return int(index.db.execute(query, (page_type,)).fetchone()[0])


def projects(index: Index) -> list[str]:
    """Also those that a view hides. A page of no project gives an empty name."""
    return [name for (name,) in index.db.execute("SELECT DISTINCT project FROM main.pages")]


def unwritable_pages(index: Index) -> list[PageRow]:
    return pages_where(index, "WHERE problem != '' ORDER BY path")


def broken_session_pages(index: Index, tag: str) -> list[PageRow]:
    clause = "WHERE type = 'session' AND problem != '' AND path GLOB ?"
    return pages_where(index, clause, f"sessions/*-{tag}*.md")


def pinned_pages(index: Index) -> list[PageRow]:
    return pages_where(index, "WHERE pinned AND redirect = '' ORDER BY path")


def all_pages(index: Index, page_type: str, limit: int) -> list[PageRow]:
    """Knowledge by name, then sessions from the latest back."""
    clause = """WHERE redirect = '' AND ? IN ('', type)
        ORDER BY type = 'session', -created * (type = 'session'), path LIMIT ?"""
    return pages_where(index, clause, page_type, limit)


def knowledge_pages(index: Index) -> list[PageRow]:
    """Those that may be written, less the overview."""
    clause = """WHERE type NOT IN ('', 'session') AND problem = '' AND redirect = '' AND path != ?
        ORDER BY path"""
    return pages_where(index, clause, OVERVIEW)


def made_by_machine_at(index: Index, moment: int) -> list[PageRow]:
    """Knowledge pages are dated by their first evidence."""
    clause = f"WHERE type IN ('entity', 'decision', 'topic', 'skill') AND created = ? AND {_LISTED}"
    return pages_where(index, f"{clause} ORDER BY path", moment)


def largest_pages(index: Index, limit: int) -> list[PageRow]:
    clause = "WHERE type != 'session' AND redirect = '' ORDER BY claims DESC, path LIMIT ?"
    return pages_where(index, clause, limit)


def for_the_index_page(index: Index, page_type: str, limit: int) -> list[PageRow]:
    """The latest sessions, and of another type the pages that say the most."""
    order = "created DESC" if page_type == "session" else "claims DESC"
    clause = f"WHERE type = ? AND path GLOB ? AND {_LISTED} ORDER BY {order}, path LIMIT ?"
    return pages_where(index, clause, page_type, f"{FOLDERS[page_type]}/*", limit)


def latest_pages(
    index: Index, types: Sequence[str], limit: int, *, superseded_too: bool = False
) -> list[PageRow]:
    clause = f"""WHERE type IN ({", ".join("?" * len(types))})
        AND {_LISTED if superseded_too else _STANDING} ORDER BY updated DESC, path LIMIT ?"""
    return pages_where(index, clause, *types, limit)


def fullest_pages(index: Index, limit: int) -> list[PageRow]:
    """Those with the most claims, less sessions and people."""
    clause = f"""WHERE type != 'session' AND kind != 'person' AND {_STANDING}
        ORDER BY claims DESC, path LIMIT ?"""
    return pages_where(index, clause, limit)


def confident_entities(index: Index, since: int, limit: int) -> list[PageRow]:
    clause = f"""WHERE type = 'entity' AND {_STANDING} AND confidence > 0.7 AND updated > ?
        ORDER BY updated DESC, path LIMIT ?"""
    return pages_where(index, clause, since, limit)


def latest_sessions(index: Index, limit: int) -> list[PageRow]:
    clause = """WHERE type = 'session' AND path NOT GLOB ? AND status != 'archived'
        ORDER BY updated DESC, created DESC, path LIMIT ?"""
    return pages_where(index, clause, LATER_PARTS, limit)


def sessions_before(index: Index, moment: int) -> list[PageRow]:
    return pages_where(index, "WHERE type = 'session' AND problem = '' AND updated < ?", moment)


def top_level_pages(index: Index, limit: int) -> list[PageRow]:
    return pages_where(index, "WHERE path NOT GLOB '*/*' ORDER BY path LIMIT ?", limit)


def latest_in_folder(index: Index, folder: str, limit: int) -> list[PageRow]:
    clause = f"WHERE path GLOB ? AND {_LISTED} ORDER BY updated DESC, claims DESC LIMIT ?"
    return pages_where(index, clause, _under(folder), limit)


def _under(name: str) -> str:
    return re.sub(r"[*?\[]", r"[\g<0>]", name) + "/*"


def file_problem(index: Index, path: str) -> str:
    found = index.db.execute("SELECT problem FROM files WHERE path = ?", (path,)).fetchone()
    return str(found[0]) if found else ""


def content_hashes(index: Index) -> dict[str, str]:
    return dict(index.db.execute("SELECT path, hash FROM files WHERE path NOT GLOB '.*'"))


def subject_for(page: PageRow, text: str) -> str:
    """What goes before a claim that is told away from its page, unless its words name that."""
    is_general = page.type == "session" or page.kind == "repo" or page.title in (NOTES, PINNED)
    return "" if is_general or fold(page.title) in fold(text) else f"{page.title}: "
