"""Change several files as one: a journal first, then an atomic replace of each."""

import base64
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memwiki.errors import MemwikiError, Notify
from memwiki.store.files import replace_file, temporary_for
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import decode
from memwiki.text.lines import appended
from memwiki.wiki import catalog
from memwiki.wiki.names import LEDGER, only_grows


class Change(NamedTuple):
    path: str
    base: bytes | None
    """The file as it was read; None where there was none."""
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
    files = [
        [c.path, *(d if d is None else base64.b64encode(d).decode() for d in c[1:])]
        for c in changes
    ]
    replace_file(_journal(workspace), json.dumps({"branch": branch, "files": files}).encode())
    _roll_forward(workspace, changes)


def recover(workspace: Workspace, branch: str, notify: Notify) -> None:
    """Finish a write that was cut short, or undo it if the user has since left its branch."""
    path = _journal(workspace)
    if not path.exists():
        return
    try:
        journal = json.loads(path.read_bytes())
        same_branch = journal["branch"] == branch
        changes = [
            Change(
                name, *(None if text is None else base64.b64decode(text) for text in (base, new))
            )
            for name, base, new in journal["files"]
        ]
        for change in changes:
            temporary_for(workspace.file(change.path)).unlink(missing_ok=True)
    except (ValueError, LookupError, TypeError, AttributeError, MemwikiError):
        # The ledger is written last, so whatever the journal held is still pending.
        notify(f"{path} is damaged and was dropped.")
        path.unlink()
        return
    if same_branch:
        notify("Finishing a write that was interrupted.")
        _roll_forward(workspace, changes)
    else:
        notify("Undoing a write that was interrupted on another branch.")
        written = [c for c in reversed(changes) if workspace.read(c.path, any_size=True) == c.new]
        _roll_forward(workspace, [Change(c.path, c.new, c.base) for c in written])


def _roll_forward(workspace: Workspace, changes: Sequence[Change]) -> None:
    for change in changes:
        write_change(workspace, change)
    _journal(workspace).unlink()


def write_change(workspace: Workspace, change: Change) -> None:
    """One file, which needs neither journal nor lock. What was saved meanwhile is merged in."""
    while not _write(workspace, change):
        pass


def _write(workspace: Workspace, change: Change) -> bool:
    """False when the file was saved again while its replacement was being prepared."""
    target, current = workspace.file(change.path), workspace.read(change.path, any_size=True)
    data = change.new if current == change.base else _reconciled(change, current)
    if data == current:
        return True
    if data is not None:
        return replace_file(
            target, data, lambda: workspace.read(change.path, any_size=True) == current
        )
    with suppress(FileNotFoundError):
        target.unlink()
    return True


def _reconciled(change: Change, current: bytes | None) -> bytes | None:
    """The file is no longer as it was read. A person's edit or deletion wins."""
    from memwiki.wiki.merge.three_way import (
        merge_index,
        merge_page,  # these load YAML, and are seldom needed
    )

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
