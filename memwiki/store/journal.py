"""One writer at a time, who changes several files as one: a journal, then each file's replace."""

import base64
import json
import os
import time
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from memwiki.errors import MemwikiError, Notify
from memwiki.store.files import replace_file, temporary_for
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import decode
from memwiki.text.lines import appended
from memwiki.wiki import catalog
from memwiki.wiki.names import LEDGER, only_grows

WAIT_SECONDS = 20.0


class Change(NamedTuple):
    path: str
    base: bytes | None
    """This is the file as it was read, or None where there was none."""
    new: bytes | None
    """None deletes the file."""

    @property
    def is_ledger(self) -> bool:
        return self.path.startswith(LEDGER)


def _journal(workspace: Workspace) -> Path:
    return workspace.cache / "journal.json"


def write_changes(workspace: Workspace, changes: Sequence[Change], branch: str) -> None:
    """Files are written in the order given. The caller holds the lock."""
    for change in changes:
        workspace.file(change.path)
    files = [[path, _packed(base), _packed(new)] for path, base, new in changes]
    replace_file(_journal(workspace), json.dumps({"branch": branch, "files": files}).encode())
    _roll_forward(workspace, changes)


def recover(
    workspace: Workspace,
    branch: str,
    uncommitted: Callable[[list[str]], Container[str]],
    notify: Notify,
) -> None:
    """Finish a write that was cut short, or undo it if the user has since left its branch."""
    path = _journal(workspace)
    if not path.exists():
        return
    try:
        journal = json.loads(text := path.read_bytes())
        same_branch = journal["branch"] == branch
        changes = [Change(name, *map(_unpacked, sides)) for name, *sides in journal["files"]]
        for change in changes:
            temporary_for(workspace.file(change.path)).unlink(missing_ok=True)
    except (ValueError, LookupError, TypeError, AttributeError, MemwikiError):
        # The order of the writes is such that stopping after any of them loses no observation.
        notify(f"{path} is damaged and was dropped.")
        path.unlink()
        return
    done = text.count(b"\n")
    if same_branch and _has_lost_a_page(workspace, changes, done):
        notify("A write was interrupted, and a page of it is gone. What it held is pending again.")
        path.unlink()
    elif same_branch:
        notify("Finishing a write that was interrupted.")
        _roll_forward(workspace, changes, done)
    else:
        notify("Undoing a write that was interrupted on another branch.")
        written = [c for c in reversed(changes) if workspace.read(c.path, any_size=True) == c.new]
        loose = uncommitted([change.path for change in written])
        undoing = [Change(c.path, c.new, c.base) for c in written if c.path in loose]
        _roll_forward(workspace, undoing)


def _has_lost_a_page(workspace: Workspace, changes: Sequence[Change], done: int) -> bool:
    """If an ingest's ledger is not written yet, it would count what is on no page."""
    if not changes or not changes[-1].is_ledger or any(c.is_ledger for c in changes[:done]):
        return False
    return any(c.base and not workspace.file(c.path).exists() for c in changes if not c.is_ledger)


def _roll_forward(workspace: Workspace, changes: Sequence[Change], done: int = 0) -> None:
    """The journal gains a newline for each file. What a person has made of such a file stays."""
    with _journal(workspace).open("ab", buffering=0) as progress:
        for change in changes[:done]:
            if workspace.read(change.path, any_size=True) == change.base:  # git discarded it
                write_change(workspace, change)
        for change in changes[done:]:
            write_change(workspace, change)
            progress.write(b"\n")
    _journal(workspace).unlink()


def write_change(workspace: Workspace, change: Change) -> None:
    """One file needs neither journal nor lock. What was saved meanwhile is merged in."""
    while not _write(workspace, change):
        pass


def _write(workspace: Workspace, change: Change) -> bool:
    """Give false when the file was saved again while its replacement was being prepared."""
    read = partial(workspace.read, change.path, any_size=True)
    target, current = workspace.file(change.path), read()
    data = change.new if current == change.base else _reconciled(change, current)
    if data == current:
        return True
    if data is not None:
        return replace_file(target, data, lambda: read() == current)
    target.unlink(missing_ok=True)
    return True


def _reconciled(change: Change, current: bytes | None) -> bytes | None:
    """The file is no longer as it was read. A person's edit or deletion wins."""
    from memwiki.wiki.merge.three_way import merge_index, merge_page  # YAML is seldom needed

    if change.new is None:
        return current
    base = change.base or b""
    if only_grows(change.path):
        old = set(decode(base)[0].splitlines())
        added = [line for line in decode(change.new)[0].splitlines() if line not in old]
        return appended(current or b"", added)
    if current is None or not change.path.lower().endswith(".md"):
        return current
    if change.path == catalog.INDEX:
        merged = merge_index(base, current, change.new)
        return current if merged.conflicted else merged.data
    return merge_page(change.path, base, current, change.new, prefer_ours=True).data


class LockedError(MemwikiError):
    pass


@contextmanager
def writer_lock(
    workspace: Workspace,
    command: str,
    notify: Notify,
    wait: float | None = None,
    name: str = "lock",
) -> Iterator[tuple[str, str]]:
    """The lock is the operating system's, so it dies with its process.

    Gives what tells its last holder's turn from any other, and the same for this turn.
    """
    from filelock import FileLock, Timeout  # lint, which only reads, does without

    workspace.make_local()
    note, lock = workspace.local / f"{name}-holder", FileLock(workspace.local / name)

    def turn() -> str:
        with suppress(OSError):
            return note.read_text("utf-8", "replace")[:120]
        return ""

    def holder() -> str:
        return turn().partition("\n")[0] or "another memwiki"

    try:
        lock.acquire(timeout=0.2)
    except Timeout:
        notify(f"Waiting for {holder()}, which is writing to this wiki.")
        try:
            lock.acquire(timeout=WAIT_SECONDS if wait is None else wait)
        except Timeout:
            raise LockedError(f"{holder()} holds the lock. Try again when it is done.") from None
    try:
        before, own = turn(), f"`memwiki {command}` (process {os.getpid()})\n{time.time_ns()}"
        replace_file(note, own.encode(), durable=False)
        yield before, own
    finally:
        lock.release()


def editing_lock(
    workspace: Workspace, command: str, notify: Notify
) -> AbstractContextManager[object]:
    """Hold it for a whole job that may call a model, so that no two pay for the same work."""
    return writer_lock(workspace, command, notify, name="editing")


def _packed(data: bytes | None) -> str | None:
    return None if data is None else base64.b64encode(data).decode()


def _unpacked(text: str | None) -> bytes | None:
    return None if text is None else base64.b64decode(text)
