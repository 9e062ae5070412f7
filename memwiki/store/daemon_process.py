"""Whether a daemon runs, and how it is asked to stop as Ctrl-C would.

Locks tell the first, so a stale pid file or a reused pid misleads nobody.
"""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

from filelock import FileLock, Timeout

from memwiki.errors import MemwikiError
from memwiki.store.files import replace_file
from memwiki.store.shell import IS_WINDOWS
from memwiki.store.workspace import user_folder

# On Windows a signal to another process kills it outright, so the request is a file.
_REQUEST = "daemon.stop"


def running_pid(folder: Path) -> int | None:
    if not (folder / "daemon.alive").exists():
        return None
    try:
        with FileLock(folder / "daemon.alive", timeout=0.15):  # another look may hold it briefly
            return None
    except Timeout:
        try:
            return int((folder / "daemon.pid").read_bytes())
        except (OSError, ValueError):
            return None


@contextmanager
def sole_daemon(folder: Path) -> Iterator[Callable[[], bool]]:
    """One lock keeps a second daemon out. The other is taken once the pid file is right.

    Gives a test of whether others can still find this daemon. After `git clean -x` they cannot,
    and it must end.
    """

    def is_known() -> bool:
        with suppress(OSError):
            return pid_file.read_bytes() == b"%d\n" % os.getpid()
        return False

    sole, pid_file = FileLock(folder / "daemon.lock"), folder / "daemon.pid"
    try:
        sole.acquire(timeout=0)
    except Timeout:
        raise MemwikiError(
            f"A daemon is already running for {folder} (process {running_pid(folder)}).\n"
            "Stop it with `memwiki daemon stop`."
        ) from None
    try:
        replace_file(pid_file, f"{os.getpid()}\n".encode())
        with FileLock(folder / "daemon.alive"):
            try:
                yield is_known
            finally:
                if is_known():
                    pid_file.unlink()
    finally:
        sole.release()


def shared_daemon_folder() -> Path:
    """One daemon serves all registered projects from here."""
    return user_folder() / "all-projects"


def heed_requests_to_stop(folder: Path) -> None:
    """From now on each kind of request is a KeyboardInterrupt."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    if IS_WINDOWS:
        Thread(target=_await_request, args=[folder / _REQUEST], daemon=True).start()


def _await_request(request: Path) -> None:
    while True:
        time.sleep(0.5)
        with suppress(OSError, ValueError):
            if int(request.read_bytes()) == os.getpid():
                signal.raise_signal(signal.SIGINT)
                return


@contextmanager
def asked_to_stop(folder: Path, pid: int) -> Iterator[None]:
    """The request stands while the caller waits."""
    if IS_WINDOWS:
        replace_file(folder / _REQUEST, b"%d\n" % pid)
    else:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
    try:
        yield
    finally:
        (folder / _REQUEST).unlink(missing_ok=True)
