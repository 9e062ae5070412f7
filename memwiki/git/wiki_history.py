"""What a wiki's history says, for people to read. It may be cut short, so nothing rests on it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memwiki.git.run import ask_git, literal
from memwiki.text.encoding import legible

_WHOLE_PATCH = ("-p", "-U1000000", "--no-color", "--no-ext-diff", "--no-textconv")


class PageCommit(NamedTuple):
    commit: str
    """Empty for what is not committed yet."""
    date: str
    author: str
    subject: str
    diff: str
    """With both versions whole."""


def page_commits(wiki: Path, path: str, most: int) -> list[PageCommit] | None:
    """The newest first. None where git gave no answer in time."""
    asked = ("--follow", "--no-show-signature", f"-n{most}", "--format=%x00%h%n%as%n%an%n%s")
    if (log := ask_git(wiki, "log", *asked, *_WHOLE_PATCH, "--", literal(path))) is None:
        return None
    unsaved = ask_git(wiki, "diff-index", *_WHOLE_PATCH, "HEAD", "--", literal(path))
    found = [PageCommit("", "", "", "Not committed yet", unsaved)] if unsaved else []
    parts = ([*legible(part).split("\n", 4), "", "", "", ""] for part in log.split("\0")[1:])
    return found + [PageCommit(*fields[:5]) for fields in parts]


def added_lines(wiki: Path, path: str) -> Iterator[tuple[str, list[str]]]:
    """Each commit of a file, the oldest first, with the lines that it added."""
    log = ask_git(wiki, "log", "--reverse", "-p", "-U0", "--format=%x00%h", "--", path) or ""
    for commit, *diff in (part.split("\n") for part in log.split("\0")[1:]):
        yield commit, [line[1:] for line in diff if line.startswith("+")]


def own_messages(wiki: Path) -> Iterator[tuple[int, str]]:
    """The time and message of memwiki's latest commits."""
    asked = ("-n5000", "--no-show-signature", "--grep=^memwiki: ", "--format=%x00%at %B")
    for commit in (ask_git(wiki, "log", *asked) or "").split("\0")[1:]:
        yield int(commit.split()[0]) * 1000, commit
