"""What is checked against the code, and what comes of it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

DRIFTED, CHANGED, UNCHECKED = "drifted", "changed", "unchecked"
_CHANGED_SINCE = " (code changed since)"
_MARKS = {"": "", UNCHECKED: " (unchecked)", DRIFTED: _CHANGED_SINCE, CHANGED: _CHANGED_SINCE}
_ELSEWHERE = " (not in this branch's code)"
_REASONS = ("reasons", "context", "decision", "consequences")
_MOST_FILES = 30


class Statement(NamedTuple):
    """A statement is a claim, or a passage of a session."""

    text: str
    files: tuple[str, ...]
    at: int
    """Its newest evidence was observed then."""
    is_reason: bool = False
    """It tells why, which stays true when the lines around it change."""
    is_rule: bool = False


def statement_of(text: str, heading: str, files: Iterable[str], at: int) -> Statement:
    """`files` are those of its evidence, the newest first. A rule is about none of them."""
    heading = heading.partition(" › ")[0].casefold()
    inside = (f for f in files if not re.match(r"[/~:]|\w:", f) and ".." not in f.split("/"))
    if heading == "rules":
        return Statement(text, (), at, is_reason=True, is_rule=True)
    return Statement(text, tuple(dict.fromkeys(inside))[:_MOST_FILES], at, heading in _REASONS)


class Verdict(NamedTuple):
    level: str = ""
    """It is empty where nothing speaks against the statement."""
    cause: str = ""
    """It may quote the code, and so is never sent to a model unasked."""
    path: str = ""
    line: int = 1
    """The path and the line are in today's code."""
    state: str = ""
    """This hashes the code at issue, so that a dismissal lasts until that changes."""
    is_elsewhere: bool = False
    """The code did not change: this branch never had it."""
    commit: str = ""
    """It made the change, where that is known."""
    is_uncommitted: bool = False

    @property
    def mark(self) -> str:
        """This follows the statement where it is told."""
        return _ELSEWHERE if self.is_elsewhere else _MARKS[self.level]


HOLDS = Verdict()


def unmarked(text: str) -> str:
    for mark in (*_MARKS.values(), _ELSEWHERE):
        text = text.removesuffix(mark)
    return text
