"""What a wiki's history says: who wrote what, and when. It may be cut short."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memwiki.git.run import PLAIN_LOG, ask_git, literal
from memwiki.text.encoding import legible
from memwiki.wiki.claims import digest

_WHOLE_PATCH = ("-p", "-U1000000", "--no-color", "--no-ext-diff", "--no-textconv")


class PageCommit(NamedTuple):
    commit: str
    """It is empty for what is not committed yet."""
    date: str
    author: str
    subject: str
    diff: str
    """It has both versions whole."""


def page_commits(wiki: Path, path: str, most: int) -> list[PageCommit] | None:
    """Give the newest first, or None where git gave no answer in time."""
    asked = ("--follow", f"-n{most}", "--format=%x00%h%n%as%n%an%n%s")
    if (log := ask_git(wiki, *PLAIN_LOG, *asked, *_WHOLE_PATCH, "--", literal(path))) is None:
        return None
    unsaved = ask_git(wiki, "diff-index", *_WHOLE_PATCH, "HEAD", "--", literal(path))
    found = [PageCommit("", "", "", "Not committed yet", unsaved)] if unsaved else []
    parts = ([*legible(part).split("\n", 4), "", "", "", ""] for part in log.split("\0")[1:])
    return found + [PageCommit(*fields[:5]) for fields in parts]


def added_lines(wiki: Path, path: str) -> Iterator[tuple[str, list[str]]]:
    """Give each commit of a file, the oldest first, with the lines that it added."""
    log = ask_git(wiki, *PLAIN_LOG, "--reverse", "-p", "-U0", "--format=%x00%h", "--", path) or ""
    for commit, *diff in (part.split("\n") for part in log.split("\0")[1:]):
        yield commit, [line[1:] for line in diff if line.startswith("+")]


class Author(NamedTuple):
    mark: str
    name: str
    address: str
    """The name and the address are hashes of what `.mailmap` makes of them."""
    shown: str = ""

    @classmethod
    def known_only_as(cls, mark: str) -> "Author":
        return cls(mark, mark[:6], mark[6:])


def mark_of(name: str, address: str) -> str:
    return digest(name.casefold())[:6] + digest(address.casefold())[:6]


def own_mark(folder: Path) -> str:
    """It is empty where git does not know who the user is."""
    found = re.match(r"(.*?) <(.*)>", legible(ask_git(folder, "var", "GIT_AUTHOR_IDENT") or ""))
    return mark_of(*found.groups()) if found else ""


def blame(folder: Path, file: str) -> list[tuple[str, int]]:
    """Give each line, and when it was written."""
    told = ask_git(folder, "blame", "-w", "--no-textconv", "--line-porcelain", "--", file) or ""
    found = re.findall(r"(?m)^author-time (\d+)\n(?:[^\t].*\n)*\t(.*)", legible(told))
    return [(text, int(seconds) * 1000) for seconds, text in found]


def first_authors(wiki: Path, folder: str) -> dict[str, tuple[Author, int]]:
    """Tell who committed each file in a folder first, and when."""
    asked = ("--reverse", "--no-renames", "--diff-filter=A", "--name-only", "--relative")
    form = "--format=%x00%p%n%at%n%an%n%ae%n%aN%n%aE"
    log = ask_git(wiki, *PLAIN_LOG, *asked, form, "--", literal(folder)) or ""
    # A shallow clone's first commit seems to add all that came before it.
    is_shallow = ask_git(wiki, "rev-parse", "--is-shallow-repository") != "false\n"
    authors: dict[str, tuple[Author, int]] = {}
    for parents, seconds, *lines in (legible(part).split("\n") for part in log.split("\0")[1:]):
        mapped = Author.known_only_as(mark_of(*lines[2:4]))
        author = mapped._replace(mark=mark_of(*lines[:2]), shown=lines[2])
        for path in filter(None, lines[4:] if parents or not is_shallow else ()):
            authors.setdefault(path, (author, int(seconds or 0) * 1000))
    return authors
