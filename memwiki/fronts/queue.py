"""The runs that hooks start. One works at a time, and takes all that arrives meanwhile."""

import os
import time
import zlib
from contextlib import suppress
from pathlib import Path

from memwiki.errors import MemwikiError
from memwiki.git.folders import git_top, linked_worktrees
from memwiki.store.shell import detach
from memwiki.store.workspace import Workspace, find_workspace

_QUEUE = "queue"
_PATIENCE_SECONDS = 3600
"""For an ingest that a person or the daemon has started."""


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
    from filelock import FileLock, Timeout

    from memwiki.capture.run import capture
    from memwiki.fronts.daemon import Watch, open_log
    from memwiki.ingest.options import Options

    options = Options(unattended=True, by_hook=True)
    with suppress(MemwikiError, OSError):  # the run below meets the same, and tells of it
        capture(_lasting_workspace(local, root), options)  # at once, however slow the model is
    # Whoever holds the lock looks at the queue again after letting it go.
    while _requests(local):
        try:
            with FileLock(local / "queue-lock", timeout=0):
                for request in _requests(local):
                    asked = Path(os.fsdecode(request.read_bytes()))
                    request.unlink()
                    deadline, watch = time.monotonic() + _PATIENCE_SECONDS, None
                    while not watch or (watch.was_held_up and time.monotonic() < deadline):
                        workspace = _lasting_workspace(local, asked)
                        watch = Watch(workspace.root, options, open_log(local))
                        watch.poll(0)
        except Timeout:
            return


def _requests(local: Path) -> list[Path]:
    return sorted(file for file in (local / _QUEUE).glob("*") if not file.suffix)


def _lasting_workspace(local: Path, root: Path) -> Workspace:
    """The main worktree's where that has the same wiki, or where the hook's own is gone."""
    main, found = local.parent, list[Workspace]()
    top = git_top(main)
    others = [tree / main.relative_to(top) for tree in linked_worktrees(top)] if top else []
    for folder in (root, main, *others):
        with suppress(MemwikiError, OSError):
            if (workspace := find_workspace(folder)).local.resolve() == local:
                found.append(workspace)
    if not found:
        raise MemwikiError(f"No worktree has the wiki of {local} any more.")
    return next((one for one in found if one.root == main and one.wiki == found[0].wiki), found[0])
