"""Open the index and bring it up to date with the files. It is a cache: any fault rebuilds it."""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from memwiki.errors import MemwikiError, Notify, cause_of, quiet
from memwiki.index import schema
from memwiki.store.files import sqlite_uri
from memwiki.store.privacy_rules import privacy_rules, quick_redactor
from memwiki.store.workspace import CACHES_OF_PAGES, Workspace, is_page
from memwiki.wiki.names import LEDGER, stem_of

if TYPE_CHECKING:
    from memwiki.privacy.redactor import Redactor

Result = TypeVar("Result")
Step = Callable[["Index"], Result]

# A file changed this recently could change again without its timestamp moving.
_SETTLE_NS = 2_000_000_000
UNSETTLED = "?"
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_FAILURES = (sqlite3.DatabaseError, UnicodeDecodeError)


class _File(NamedTuple):
    path: str
    data: bytes | None
    stamp: str
    problem: str = ""


class Index:
    def __init__(self, workspace: Workspace, notify: Notify, write: bool, wait: float) -> None:
        self.workspace, self._notify, self.may_write, self._wait = workspace, notify, write, wait
        self._rules = privacy_rules(workspace)
        self.db = _connect(":memory:")
        self.is_narrowed = self._is_open = False
        self._aliases = workspace.aliases(notify)

    @property
    def _file(self) -> Path:
        return self.workspace.cache / f"index-{version_under(self._rules)}.sqlite"

    @cached_property
    def redactor(self) -> "Redactor":
        """For whatever is shown of a page."""
        return quick_redactor(self.workspace)

    def attempt(self, step: Step[Result]) -> Result:
        """Run a step, and once more on an index built anew if SQLite fails.

        So the step must write no file and call no model, and must hold no row from before it.
        """
        try:
            return step(self)
        except _FAILURES as error:
            self._open(on_disk=self._discard(error))
        return step(self)

    def _open(self, on_disk: bool = True) -> None:
        self.db.close()
        self.is_narrowed = False
        self.db = self._connect_to_file(self.may_write) if on_disk else _connect(":memory:")
        self.refresh()

    def _connect_to_file(self, write: bool) -> sqlite3.Connection:
        file = self._file
        if file.is_symlink() or (not write and not file.exists()):
            return _connect(":memory:")
        if not write:
            return _copy_in_memory(_connect(sqlite_uri(file, "ro"), self._wait))
        try:
            self.workspace.make_local()
        except OSError:
            return self._connect_to_file(False)
        if not file.exists():  # another version's would keep text that has since gone
            delete_caches(file.parent, quiet, *CACHES_OF_PAGES, but=version_under(self._rules))
            with suppress(OSError):
                file.touch(0o600)
        return _connect(sqlite_uri(file, "rwc"), self._wait)

    def _discard(self, error: Exception) -> bool:
        """Whether the file was damaged and is gone. If not, it is locked or cannot be written."""
        self.db.close()
        if isinstance(error, sqlite3.Error) and not _is_damage(error):
            return False
        self._notify(f"{self._file} is damaged and will be rebuilt.")
        if self.may_write:
            delete_caches(self.workspace.cache, quiet, *CACHES_OF_PAGES)
        return self.may_write and not self._file.exists()

    def look(self) -> dict[str, os.stat_result]:
        return self.workspace.walk() | self.workspace.walk(LEDGER)

    def refresh(self, files: dict[str, os.stat_result] | None = None) -> bool:
        """Notice added, changed and deleted files. With none, this is one stat a file.

        `files` is what `look` gave. Says whether anything may have changed.
        """
        if self._is_open and (rules := privacy_rules(self.workspace)) != self._rules:
            self._rules = rules
            vars(self).pop("redactor", None)
            self._open()
            return True
        files, self._is_open = self.look() if files is None else files, True
        digest = _digest(files, self._aliases)
        if self._is_current(digest):
            return False
        stamps = {path: stamp for path, stamp in stamps_of(files).items() if _is_indexed(path)}
        with self._writing():
            rows = self.db.execute("SELECT path, stamp, hash, aliases FROM files")
            known = {row[0]: row[1:] for row in rows}
            changed = [_File(path, None, "") for path in known.keys() - stamps.keys()]
            for path, stamp in stamps.items():
                old_stamp, old_hash, aliases = known.get(path, ("", "", ""))
                if aliases != (repr(self._aliases_of(path)) if self._aliases else "[]"):
                    changed += self._reread(path, stamp, "")
                elif stamp != old_stamp or stamp == UNSETTLED:
                    changed += self._reread(path, stamp, old_hash)
            self._store(changed)
            settled = UNSETTLED not in stamps.values()
            self.db.execute("REPLACE INTO meta VALUES ('files', ?)", (digest if settled else "",))
        return True

    def copy(self) -> "Index":
        """One in memory, to keep: it holds no lock that another process could wait for."""
        copy = Index(self.workspace, self._notify, False, 0)
        self.db.backup(copy.db)
        copy._is_open = True
        return copy

    def put(self, changes: Iterable[tuple[str, bytes | None, bytes | None]]) -> None:
        """Take in a changeset's changes, which need not be on disk."""
        kept = {path: data for path, _, data in changes if is_page(path) or path.startswith(LEDGER)}
        self.db.execute("PRAGMA cache_size = -16000")  # KiB: a backfill comes back to the same rows
        with self._writing():
            self._store([_File(path, data, UNSETTLED) for path, data in kept.items()])
            self.db.execute("DELETE FROM meta WHERE key = 'files'")

    def _is_current(self, digest: str) -> bool:
        if self.db.execute("PRAGMA user_version").fetchone()[0] != schema.VERSION:
            return False
        found = self.db.execute("SELECT value FROM meta WHERE key = 'files'").fetchone()
        return bool(found and found[0] == digest)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self._begin()
        except sqlite3.OperationalError as error:
            if _is_damage(error):
                raise
            self.db = _copy_in_memory(self.db)  # read-only, or another process is writing
            self._begin()
        try:
            yield
            self.db.execute("COMMIT")
        finally:
            if self.db.in_transaction:
                self.db.execute("ROLLBACK")

    def _begin(self) -> None:
        self.db.execute("BEGIN IMMEDIATE")
        try:
            if not self.db.execute("PRAGMA user_version").fetchone()[0]:
                for table in schema.TABLES:
                    self.db.execute(table)
            self.db.execute(f"PRAGMA user_version = {schema.VERSION}")
        except sqlite3.Error:
            self.db.rollback()
            raise

    def _aliases_of(self, path: str) -> list[str]:
        return self._aliases.get(path[:-3], []) + self._aliases.get(stem_of(path), [])

    def _reread(self, path: str, stamp: str, old_hash: str) -> list[_File]:
        """Gives the file if it has changed."""
        try:
            data = self.workspace.read(path, walked=True)
        except (MemwikiError, OSError) as error:
            self._notify(f"Left out of the index: {cause_of(error)}")
            return [_File(path, b"", stamp, "it cannot be read")]
        if data is None or not old_hash or _hash(data) != old_hash:
            return [_File(path, data, stamp)]
        self.db.execute("UPDATE files SET stamp = ? WHERE path = ?", (stamp, path))
        return []

    def _store(self, files: list[_File]) -> None:
        if not files:
            return
        from memwiki.cores import spread_pages
        from memwiki.index import records
        from memwiki.index.page_rows import rows_of_page
        from memwiki.index.side_cache import outline_cache

        if self.may_write:  # what a page has lost must go from there too
            outline_cache(self.workspace).drop([file.path for file in files])
        # The text index starts a new piece whenever an id goes down.
        ids = {file.path: records.id_of(self.db, file.path) for file in files}
        files.sort(key=lambda f: (f.path.startswith("sessions/"), ids[f.path] or 2**62))
        pages = [
            (path, data, self._aliases_of(path))
            for path, data, *_ in files
            if data is not None and not path.startswith(LEDGER)
        ]
        rows = spread_pages(partial(rows_of_page, self.redactor), pages, self._notify)
        for path, data, stamp, problem in files:
            before = 0
            if data is None:
                records.forget_file(self.db, path)
                continue
            if path.startswith(LEDGER):
                found, before = records.record_ledger(self.db, path, data)
            else:
                found = records.record_page(self.db, next(rows), problem)
            self.db.execute(
                "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)",
                (path, stamp, _hash(data), repr(self._aliases_of(path)), problem or found, before),
            )


def version_under(rules: list[list[str]]) -> str:
    """A new rule of privacy starts a new file, and the old one, which has the text, goes."""
    patterns, _, bans = rules
    tag = f"-{zlib.crc32(ascii([patterns, bans]).encode()):08x}" if patterns or bans else ""
    return f"{schema.VERSION}{tag}"


def _digest(files: dict[str, os.stat_result], aliases: object) -> str:
    """Changes whenever a file does: any write moves the file's ctime, and so the sum, forward."""
    names = zlib.crc32(os.fsencode("\0".join([*files, repr(aliases)])))
    fields = ("st_ctime_ns", "st_mtime_ns", "st_size")
    return repr([names, *(sum(map(attrgetter(field), files.values())) for field in fields)])


def _is_indexed(path: str) -> bool:
    return path.endswith(".jsonl") if path[0] == "." else is_page(path)


def stamps_of(files: Mapping[str, os.stat_result]) -> dict[str, str]:
    now = time.time_ns()
    return {
        path: UNSETTLED
        if min(abs(now - info.st_ctime_ns), abs(now - info.st_mtime_ns)) < _SETTLE_NS
        else f"{info.st_ctime_ns} {info.st_mtime_ns} {info.st_size}"
        for path, info in files.items()
        if path.isprintable()
    }


def _hash(data: bytes) -> str:
    import hashlib  # it loads OpenSSL, which a read of an unchanged wiki can do without

    return hashlib.sha256(data).hexdigest()


def _is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in _DAMAGED


def _connect(target: str, wait: float = 0) -> sqlite3.Connection:
    db = sqlite3.connect(target, timeout=wait, isolation_level=None, uri=True)
    db.execute("PRAGMA synchronous = OFF")
    # Spilling would lock readers out for the whole of a long rebuild.
    db.execute("PRAGMA cache_spill = OFF")
    db.execute("PRAGMA secure_delete = FAST")
    return db


def _copy_in_memory(db: sqlite3.Connection) -> sqlite3.Connection:
    copy = _connect(":memory:")
    with closing(db):
        db.execute("BEGIN")
        # Reading first takes the lock or fails; a backup alone would wait for ever.
        if db.execute("PRAGMA user_version").fetchone()[0] == schema.VERSION:
            db.backup(copy)
    return copy


@contextmanager
def open_index(
    workspace: Workspace, notify: Notify, *, write: bool = True, wait: float = 1
) -> Iterator[Index]:
    """An up-to-date index. Without `write`, the one on disk is left alone.

    After `wait` seconds for another writer, the work is done on a copy in memory. A failure
    outside `Index.attempt` ends the work, since repeating it could write or pay twice.
    """
    index = Index(workspace, notify, write, wait)
    try:
        try:
            index._open()
        except _FAILURES as error:
            index._open(on_disk=index._discard(error))
        yield index
    except sqlite3.DatabaseError as error:
        index._discard(error)
        raise MemwikiError(f"The index failed: {error}.\nNothing is lost. Run it again.") from None
    finally:
        index.db.close()


def with_index(workspace: Workspace, notify: Notify, use: Step[Result], **options: Any) -> Result:
    """For work that only reads, and so may be done twice. The options are `open_index`'s."""
    with open_index(workspace, notify, **options) as index:
        return index.attempt(use)


def delete_caches(folder: Path, notify: Notify, *patterns: str, but: str = "") -> None:
    """SQLite keeps deleted text in free pages, so the files go, `but` for one version's."""
    for file in (file for pattern in patterns for file in folder.glob(pattern)):
        try:
            if not file.name.endswith(f"-{but}.sqlite"):
                file.unlink(missing_ok=True)
        except OSError as error:  # Windows deletes no file that another process has open
            notify(f"{cause_of(error)}. Delete it, since it may still hold the text.")
