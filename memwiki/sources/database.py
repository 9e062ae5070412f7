"""A claude-mem database, opened read-only."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from memwiki.errors import MemwikiError
from memwiki.sources.observation import RawRow
from memwiki.sources.rows import BadRowError, parse_row, session_ids
from memwiki.sources.source import Selection, Source
from memwiki.store.files import sqlite_uri


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def open_read_only(path: Path) -> sqlite3.Connection:
    # Not `immutable`: that would miss the rows that are still in the write-ahead log.
    db = sqlite3.connect(sqlite_uri(path.resolve(), "ro"), uri=True)
    db.row_factory = sqlite3.Row
    db.text_factory = lambda data: data.decode("utf-8", "replace")
    return db


def tables_in(db: sqlite3.Connection) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM sqlite_master")}


@contextmanager
def errors_named(path: Path, *others: type[Exception]) -> Iterator[None]:
    """SQLite's errors, and these others, become one that names the database."""
    kinds: tuple[type[Exception], ...] = (sqlite3.Error, *others)
    try:
        yield
    except kinds as error:
        raise MemwikiError(f"Cannot read the database {path}: {error}.") from None


class Database(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self.path = path

    def read(self, selection: Selection) -> Iterator[RawRow]:
        with errors_named(self.path), closing(open_read_only(self.path)) as db:
            yield from self._observations(db)

    def _observations(self, db: sqlite3.Connection) -> Iterator[RawRow]:
        tables = tables_in(db)
        if "observations" not in tables:
            raise MemwikiError(
                f"{self.path} is not a claude-mem database: it has no observations table."
            )

        def rows(table: str) -> Iterator[dict[str, object]]:
            return map(dict, db.execute(f"SELECT * FROM {table}") if table in tables else [])

        sessions = session_ids(list(rows("sdk_sessions")))
        for table in ("observations", "session_summaries"):
            for row in rows(table):
                try:
                    yield parse_row(row, sessions)
                except BadRowError as error:
                    self.problems.append(f"{self.path}, {table} row {row.get('id')}: {error}.")
