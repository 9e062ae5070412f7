"""The runs that hooks start. One works at a time, and takes all that arrives meanwhile."""

import os
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memwiki.errors import MemwikiError
from memwiki.git.folders import git_top, is_bare, linked_worktrees
from memwiki.store.shell import detach
from memwiki.store.workspace import Workspace, find_workspace

if TYPE_CHECKING:
    from memwiki.ingest.options import Options

_QUEUE = "queue"
_PATIENCE_SECONDS = 3600
"""A run waits so long for an ingest that a person or the daemon has started."""


def hand_over(workspace: Workspace) -> None:
    """It returns at once, and the run does not stand in a worktree that may be removed."""
    request_a_run(workspace)
    detach(["hook", "ingest", str(workspace.root)], workspace.local)


def request_a_run(workspace: Workspace) -> None:
    workspace.make_local()
    (queue := workspace.local / _QUEUE).mkdir(exist_ok=True)
    root = os.fsencode(workspace.root)
    (written := queue / f"{os.getpid()}.new").write_bytes(root)
    written.replace(queue / f"{zlib.crc32(root):08x}")


def drain(local: Path, root: Path) -> None:
    """`root` is where the hook was, and `local` its wiki's `.memwiki/`."""
    from memwiki.capture.run import capture
    from memwiki.ingest.options import Options

    options, others = Options(unattended=True, by_hook=True), list[Workspace]()
    with suppress(MemwikiError, OSError):  # the run below meets the same, and tells of it
        # At once, however slow the model is.
        captured = capture(_lasting_workspace(local, root), options)
        others = [find_workspace(folder) for folder in sorted(captured.other_wikis)]
        for workspace in others:
            request_a_run(workspace)
            capture(workspace, options)
    for folder in (local, *(workspace.local for workspace in others)):
        _work_off(folder, options)


def _work_off(local: Path, options: "Options") -> None:
    from filelock import FileLock, Timeout

    # Whoever holds the lock looks at the queue again after letting it go.
    with suppress(Timeout):
        while _requests(local):
            with FileLock(local / "queue-lock", timeout=0):
                for request in _requests(local):
                    asked = Path(os.fsdecode(request.read_bytes()))
                    request.unlink()
                    _run(local, asked, options)


def _run(local: Path, asked: Path, options: "Options") -> None:
    from memwiki.fronts.daemon import Watch, open_log

    deadline, log, watch = time.monotonic() + _PATIENCE_SECONDS, open_log(local), None
    try:
        while not watch or (watch.was_held_up and time.monotonic() < deadline):
            watch = Watch(_lasting_workspace(local, asked).root, options, log)
            watch.poll(0)
    except MemwikiError as error:
        log.info("%s", error)


def _requests(local: Path) -> list[Path]:
    return sorted(file for file in (local / _QUEUE).glob("*") if not file.suffix)


def _lasting_workspace(local: Path, root: Path) -> Workspace:
    """Prefer the main worktree's where that has the same wiki, or where the hook's own is gone."""
    main, found = local.parent, list[Workspace]()
    top = git_top(main) or next(filter(is_bare, (main, *main.parents)), None)
    others = [tree / main.relative_to(top) for tree in linked_worktrees(top)] if top else []
    for folder in (root, main, *others):
        with suppress(MemwikiError, OSError):
            if (workspace := find_workspace(folder)).local.resolve() == local:
                found.append(workspace)
    if not found:
        raise MemwikiError(f"No worktree has the wiki of {local} any more.")
    return next((one for one in found if one.root == main and one.wiki == found[0].wiki), found[0])
