"""Narrow an index to one project. Temporary views hide the rest from every later question."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from memwiki.index import lookup
from memwiki.index.database import Index
from memwiki.index.schema import PageRow
from memwiki.store.project_names import ProjectNames
from memwiki.text.words import fold
from memwiki.wiki.projects import common_name

_LEDGERS = (
    "SELECT '.ledger/' || substr(path, 10, length(path) - 12) || '.jsonl' FROM pages WHERE {}"
)


def without_other_projects(index: Index, names: Sequence[str], pages: str = "0") -> None:
    """What rests on other projects' sessions alone goes. What has no project stays.

    Pages that meet the condition `pages` stay too, even if nothing on them does.
    """
    foreign = f"type = 'session' AND project NOT IN ('', {_quoted(index, names)})"
    if index.db.execute(f"SELECT 1 FROM pages WHERE {foreign}").fetchone():
        theirs = f"""SELECT claim FROM evidence GROUP BY claim
            HAVING min(file IN ({_LEDGERS.format(foreign)}))"""
        _show_only(
            index,
            f"""SELECT id, page FROM chunks WHERE claim NOT IN ({theirs})
            AND page NOT IN (SELECT id FROM pages WHERE {foreign})
            UNION ALL SELECT -id, id FROM pages WHERE {pages}""",
        )


@contextmanager
def apart_from_namesakes(index: Index, project: str) -> Iterator[None]:
    """While a batch is edited for the global wiki. Nothing can be put in the index meanwhile.

    A namesake's claims would pass for the project's own, so it gets pages of its own.
    """
    known = lookup.projects(index) if index.workspace.is_global else []
    others = [name for name in known if fold(common_name(name)) == fold(common_name(project))]
    names = ProjectNames().with_former(project) if others else []
    if not (others := [name for name in others if name not in names]):
        yield
        return
    # A page with only links or a title has no evidence to tell whose it is.
    bare = f"id NOT IN (SELECT page FROM chunks) AND title NOT IN ({_quoted(index, others)})"
    without_other_projects(index, names, f"title = {_quoted(index, [project])} OR {bare}")
    try:
        yield
    finally:
        index.is_narrowed = False
        index.db.executescript(
            """DROP VIEW IF EXISTS temp.chunks; DROP VIEW IF EXISTS temp.pages;
            DROP VIEW IF EXISTS temp.names; DROP TABLE IF EXISTS temp.shown;"""
        )


def only_personal_and(index: Index, projects: Sequence[str]) -> None:
    """What a person wrote stays, and what rests on these projects' sessions. All else goes."""
    names = _quoted(index, projects)
    own = f"type = 'session' AND project IN ({names})"
    _show_only(
        index,
        f"""SELECT chunks.id, page FROM chunks CROSS JOIN pages ON pages.id = page
            WHERE chunks.is_human AND claim = '' AND NOT is_legacy
            AND type != 'session' AND project IN ('', {names})
        UNION SELECT chunks.id, page FROM chunks CROSS JOIN pages ON pages.id = page
            WHERE chunks.is_human AND claim != '' AND NOT is_legacy AND type != 'session'
            AND (title IN ({names}) OR kind != 'repo' AND claim NOT IN (SELECT claim FROM evidence))
        UNION SELECT id, page FROM evidence CROSS JOIN chunks ON chunks.claim = evidence.claim
            WHERE chunks.claim != '' AND file IN ({_LEDGERS.format(own)})
        UNION SELECT id, page FROM chunks WHERE page IN (SELECT id FROM pages WHERE {own})""",
    )


def is_partly_hidden(index: Index, page: PageRow) -> bool:
    count = "SELECT count(*) FROM {} WHERE page = :page"
    query = f"SELECT ({count.format('chunks')}) < ({count.format('main.chunks')})"
    return index.is_narrowed and bool(index.db.execute(query, {"page": page.id}).fetchone()[0])


def _quoted(index: Index, names: Sequence[str]) -> str:
    return ", ".join(index.db.execute("SELECT quote(?)", (name,)).fetchone()[0] for name in names)


def _show_only(index: Index, chunks: str) -> None:
    index.is_narrowed = True
    hidden_lead = """EXISTS (SELECT 1 FROM main.chunks AS c WHERE c.page = pages.id
        AND c.meaning = 'lead' AND c.id NOT IN (SELECT id FROM shown))"""
    columns = ", ".join(
        f"CASE WHEN {hidden_lead} THEN '' ELSE lead END AS lead" if name == "lead" else name
        for name in PageRow._fields
    )
    index.db.executescript(
        f"""PRAGMA temp_store = MEMORY;
        CREATE TEMP TABLE shown (id INTEGER PRIMARY KEY, page INTEGER);
        INSERT INTO shown {chunks};
        CREATE INDEX temp.shown_by_page ON shown (page);
        CREATE TEMP VIEW chunks AS SELECT * FROM main.chunks WHERE id IN (SELECT id FROM shown);
        CREATE TEMP VIEW pages AS SELECT {columns} FROM main.pages
            WHERE id IN (SELECT page FROM shown);
        CREATE TEMP VIEW names AS SELECT * FROM main.names
            WHERE page IN (SELECT page FROM shown);"""
    )
