"""Results that are kept beside the index, by key. When SQLite fails, there simply are none."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from memwiki.errors import quiet
from memwiki.index.database import delete_caches, version_under
from memwiki.store.files import sqlite_uri
from memwiki.store.privacy_rules import privacy_rules
from memwiki.store.workspace import Workspace

_KEYS = "(SELECT value FROM json_each(?))"


class SideCache:
    def __init__(self, folder: Path, name: str, version: str) -> None:
        """A new `version` starts a new file, and the old one goes."""
        self._file, self._all = folder / f"{name}-{version}.sqlite", f"{name}-*"

    @contextmanager
    def _open(self, mode: str, wait: float) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(sqlite_uri(self._file, mode), wait, uri=True)) as db:
            db.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")
            yield db

    def get(self, keys: list[str]) -> dict[str, bytes]:
        with suppress(sqlite3.Error), self._open("ro", 0.05) as db:
            return dict(db.execute(f"SELECT * FROM kept WHERE key IN {_KEYS}", (json.dumps(keys),)))
        return {}

    def drop(self, keys: list[str]) -> None:
        with suppress(sqlite3.Error), self._open("rw", 1) as db, db:
            db.execute(f"DELETE FROM kept WHERE key IN {_KEYS}", (json.dumps(keys),))

    def put(self, kept: Mapping[str, bytes], only: Iterable[str] | None = None) -> None:
        """With `only`, all other keys go."""
        if self._file.is_symlink() or not self._file.parent.is_dir():
            return
        if not self._file.exists():
            delete_caches(self._file.parent, quiet, self._all)
            with suppress(OSError):
                self._file.touch(0o600)
        try:
            with self._open("rwc", 1) as db, db:
                db.execute("CREATE TABLE IF NOT EXISTS kept (key TEXT PRIMARY KEY, value BLOB)")
                if only is not None:
                    db.execute(f"DELETE FROM kept WHERE key NOT IN {_KEYS}", (json.dumps([*only]),))
                db.executemany("REPLACE INTO kept VALUES (?, ?)", kept.items())
        except sqlite3.OperationalError:
            return  # locked, or read-only
        except sqlite3.DatabaseError:
            delete_caches(self._file.parent, quiet, self._all)


def outline_cache(workspace: Workspace) -> SideCache:
    return SideCache(workspace.cache, "outlines", version_under(privacy_rules(workspace)))
