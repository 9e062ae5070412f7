"""What a wiki's history says, for people to read. It may be cut short, so nothing rests on it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memwiki.git.run import PLAIN_LOG, ask_git, literal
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
    asked = ("--follow", f"-n{most}", "--format=%x00%h%n%as%n%an%n%s")
    if (log := ask_git(wiki, *PLAIN_LOG, *asked, *_WHOLE_PATCH, "--", literal(path))) is None:
        return None
    unsaved = ask_git(wiki, "diff-index", *_WHOLE_PATCH, "HEAD", "--", literal(path))
    found = [PageCommit("", "", "", "Not committed yet", unsaved)] if unsaved else []
    parts = ([*legible(part).split("\n", 4), "", "", "", ""] for part in log.split("\0")[1:])
    return found + [PageCommit(*fields[:5]) for fields in parts]


def added_lines(wiki: Path, path: str) -> Iterator[tuple[str, list[str]]]:
    """Each commit of a file, the oldest first, with the lines that it added."""
    log = ask_git(wiki, *PLAIN_LOG, "--reverse", "-p", "-U0", "--format=%x00%h", "--", path) or ""
    for commit, *diff in (part.split("\n") for part in log.split("\0")[1:]):
        yield commit, [line[1:] for line in diff if line.startswith("+")]


def first_authors(wiki: Path, folder: str) -> dict[str, str]:
    """Who committed each file in a folder first."""
    asked = ("--reverse", "--no-renames", "--diff-filter=A", "--name-only", "--relative")
    log = ask_git(wiki, *PLAIN_LOG, *asked, "--format=%x00%p%n%aN", "--", literal(folder)) or ""
    # A shallow clone's first commit seems to add all that came before it.
    is_shallow = ask_git(wiki, "rev-parse", "--is-shallow-repository") != "false\n"
    authors: dict[str, str] = {}
    for parents, author, *paths in (legible(part).split("\n") for part in log.split("\0")[1:]):
        for path in filter(None, paths if parents or not is_shallow else ()):
            authors.setdefault(path, author)
    return authors
