"""Failures that a user can act on."""

from collections.abc import Callable

Notify = Callable[[str], None]
"""Receives a warning or a line of progress."""
Progress = Callable[[int, int], None]
"""Told how much is done, and of how much."""


def unseen(done: int, total: int) -> None:
    """A `Progress` that nobody watches."""


def quiet(_: str) -> None:
    """A `Notify` that tells nobody."""


class MemwikiError(Exception):
    """The message names the cause, the file or address, and what to do next."""

    exit_code = 1


class UsageError(MemwikiError):
    exit_code = 2


def cause_of(error: Exception) -> str:
    """The system's errors as the file and what is wrong with it."""
    if not isinstance(error, OSError):
        return str(error)
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}" if error.filename else cause
