"""Verdicts on claims, kept beside the index. When SQLite fails, there simply are none."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any

from memwiki.errors import quiet
from memwiki.index import schema
from memwiki.index.database import delete_caches
from memwiki.store.workspace import Workspace

FILES = "verdicts-*"


class VerdictCache:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        version = schema.VERSION ^ schema.code_checksum("drift")
        self._file = workspace.worktree_cache / f"verdicts-{version}.sqlite"

    @contextmanager
    def _open(self, mode: str, wait: float) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(f"{self._file.as_uri()}?mode={mode}", wait, uri=True)) as db:
            yield db

    def get(self, keys: list[str]) -> dict[str, Any]:
        query = "SELECT key, kept FROM verdicts WHERE key IN (SELECT value FROM json_each(?))"
        with suppress(sqlite3.Error, ValueError), self._open("ro", 0.05) as db:
            return {key: json.loads(kept) for key, kept in db.execute(query, (json.dumps(keys),))}
        return {}

    def put(self, kept: Mapping[str, object]) -> None:
        if self._file.is_symlink() or not self._workspace.worktree_cache.is_dir():
            return
        if not self._file.exists():
            delete_caches(self._workspace, quiet, FILES)
            with suppress(OSError):
                self._file.touch(0o600)
        try:
            with self._open("rwc", 1) as db, db:
                db.execute("PRAGMA synchronous = OFF")
                db.execute("CREATE TABLE IF NOT EXISTS verdicts (key TEXT PRIMARY KEY, kept TEXT)")
                rows = [(key, json.dumps(value)) for key, value in kept.items()]
                db.executemany("REPLACE INTO verdicts VALUES (?, ?)", rows)
        except sqlite3.OperationalError:
            return  # locked, or read-only
        except sqlite3.DatabaseError:
            delete_caches(self._workspace, quiet, FILES)
