"""Plain keyword search over windows of what was said. Its index is a cache beside the files."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from memwiki.conversations.erasing import INDEX_FILES
from memwiki.conversations.store import Store
from memwiki.errors import MemwikiError, quiet
from memwiki.index import schema
from memwiki.index.search import any_of
from memwiki.index.terms import TOKENIZER, indexed
from memwiki.store.files import unchecked_setting
from memwiki.store.privacy_rules import privacy_rules
from memwiki.store.workspace import Workspace
from memwiki.wiki.names import TEAM_FILE

Result = TypeVar("Result")
_TABLES = f"""PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; PRAGMA cache_spill = OFF;
    CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, stamp TEXT) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS withheld (turn TEXT, name TEXT);
    CREATE TABLE IF NOT EXISTS windows (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT,
        project TEXT, turn TEXT, number INTEGER, speaker TEXT, date TEXT, text TEXT);
    CREATE INDEX IF NOT EXISTS windows_by_name ON windows (name);
    CREATE INDEX IF NOT EXISTS windows_by_turn ON windows (turn);
    CREATE VIRTUAL TABLE IF NOT EXISTS window_text
        USING fts5(text, content='', tokenize="{TOKENIZER}");"""
_MATCHING = "SELECT rowid FROM window_text WHERE window_text MATCH"
_RANKED = f"""WITH scored AS (
        SELECT rowid, -bm25(window_text) AS score FROM window_text WHERE window_text MATCH :terms
        AND (:rare = '' OR +rowid IN ({_MATCHING} :rare))
        AND +rowid NOT IN (SELECT id FROM windows WHERE turn IN (SELECT turn FROM withheld))
        {{}} LIMIT -1)
    SELECT name, number, speaker, date, text, score FROM scored
    CROSS JOIN windows ON id = scored.rowid
    WHERE score >= (SELECT min(score) FROM (SELECT score FROM scored ORDER BY 1 DESC LIMIT :limit))
    ORDER BY score DESC, date DESC LIMIT :limit"""
_OF_PROJECTS = """AND (SELECT project FROM windows WHERE id = window_text.rowid)
    IN (SELECT value FROM json_each(:projects))"""
_MOST_RANKED, _MOST_COUNTED = 8000, 4000


class Window(NamedTuple):
    conversation: str
    turn: int
    """Counted from 1."""
    speaker: str
    date: str
    text: str


class WindowMatches(NamedTuple):
    windows: list[tuple[Window, float]]
    """The best first."""
    counts: dict[str, int]
    """How many windows have each term."""
    total: int


def matching_windows(
    workspace: Workspace, store: Store, terms: Sequence[str], projects: Sequence[str], limit: int
) -> WindowMatches:
    """With no `projects`, those of all."""
    count = f"SELECT count(*) FROM ({_MATCHING} ? LIMIT {_MOST_RANKED})"

    def look(db: sqlite3.Connection) -> WindowMatches:
        counts = {term: db.execute(count, (term,)).fetchone()[0] for term in terms}
        rare = [] if projects else _rarest(counts, limit)
        asked = {"terms": any_of(terms), "rare": any_of(rare) if rare else "", "limit": limit}
        query = _RANKED.format(_OF_PROJECTS if projects else "")
        rows = db.execute(query, asked | {"projects": json.dumps(projects)}).fetchall()
        (total,) = db.execute("SELECT count(*) FROM windows").fetchone()
        counts = {term: min(n, _MOST_COUNTED) for term, n in counts.items()}
        return WindowMatches([(Window(*row[:-1]), row[-1]) for row in rows], counts, total)

    return _ask(workspace, store, look)


def _rarest(counts: dict[str, int], limit: int) -> list[str]:
    """Where very many windows match, only those with one of these terms are ranked."""
    rare, windows = list[str](), 0
    for term in sorted(counts, key=counts.__getitem__):
        if windows + counts[term] >= _MOST_RANKED:
            return rare if windows >= 10 * limit else []
        rare.append(term)
        windows += counts[term]
    return []


def withheld_turns(workspace: Workspace, store: Store) -> set[str]:
    """A fork's copy of such a turn may lack the subagent that read the excluded file."""
    return _ask(
        workspace, store, lambda db: {key for (key,) in db.execute("SELECT turn FROM withheld")}
    )


def index_ahead(workspace: Workspace, store: Store) -> None:
    """So that no search has to wait. One that finds the index wanting mends it."""
    with suppress(OSError, sqlite3.Error, MemwikiError):
        _answer(_index_file(workspace, store), workspace, store, id)


def _ask(
    workspace: Workspace, store: Store, look: Callable[[sqlite3.Connection], Result]
) -> Result:
    try:
        return _answer(_index_file(workspace, store), workspace, store, look)
    except (OSError, sqlite3.OperationalError):
        pass  # it is read-only, or another process is filling it
    except sqlite3.DatabaseError:
        with suppress(OSError):
            _index_file(workspace, store).unlink()
    return _answer(":memory:", workspace, store, look)


def _answer(
    target: Path | str,
    workspace: Workspace,
    store: Store,
    look: Callable[[sqlite3.Connection], Result],
) -> Result:
    with closing(sqlite3.connect(target, timeout=1)) as db:
        db.executescript(_TABLES)
        _refresh(db, workspace, store)
        return look(db)


def _index_file(workspace: Workspace, store: Store) -> Path:
    """New rules of privacy start a new file, and the old one, which has the text, goes."""
    allowed = unchecked_setting(workspace.wiki / TEAM_FILE, "allowPersonalData")
    code = schema.VERSION ^ schema.code_checksum("conversations")
    tag = zlib.crc32(ascii([privacy_rules(workspace), allowed, code]).encode())
    file = store.folder / f"search-{tag:08x}.sqlite"
    if not file.exists():
        for old in store.folder.glob(INDEX_FILES):
            old.unlink(missing_ok=True)
        file.touch(0o600)
    return file


def _refresh(db: sqlite3.Connection, workspace: Workspace, store: Store) -> None:
    stamps = store.stamps()
    if dict(db.execute("SELECT * FROM files")) == stamps:
        return
    with db:
        db.execute("BEGIN IMMEDIATE")
        known = dict(db.execute("SELECT * FROM files"))
        for name in (name for name in known if known[name] != stamps.get(name)):
            _write_text(db, name, "delete")
            for table in ("files", "windows", "withheld"):
                db.execute(f"DELETE FROM {table} WHERE name = ?", (name,))
        new = {name: stamp for name, stamp in stamps.items() if known.get(name) != stamp}
        for name in _add_windows(db, workspace, store, list(new)):
            _write_text(db, name, None)
        db.executemany("INSERT INTO files VALUES (?, ?)", new.items())
        if known.keys() - stamps.keys():  # only this drops the words of deleted rows
            db.execute("INSERT INTO window_text (window_text) VALUES ('optimize')")


def _add_windows(
    db: sqlite3.Connection, workspace: Workspace, store: Store, names: Sequence[str]
) -> Iterator[str]:
    from memwiki.conversations.turns import turns_of  # these are slow to import
    from memwiki.conversations.windows import windows_of
    from memwiki.store.settings import load_configuration

    redactor = load_configuration(workspace, quiet).redactor
    for conversation in filter(None, map(store.read, names)):
        name = conversation.name
        for number, turn in enumerate(turns_of(conversation, redactor), 1):
            if turn.is_withheld:
                db.execute("INSERT INTO withheld VALUES (?, ?)", (turn.key, name))
            db.executemany(
                "INSERT INTO windows VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                [
                    (name, turn.project, turn.key, number, who, turn.date, t)
                    for who, t in windows_of(turn)
                ],
            )
        yield name


def _write_text(db: sqlite3.Connection, name: str, command: str | None) -> None:
    """A contentless table forgets a row only when it is given the row's text again."""
    rows = db.execute("SELECT id, text FROM windows WHERE name = ?", (name,)).fetchall()
    db.executemany(
        "INSERT INTO window_text (window_text, rowid, text) VALUES (?, ?, ?)",
        [(command, number, indexed(text)) for number, text in rows],
    )
