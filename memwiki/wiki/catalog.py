"""The generated region of index.md: one sorted line a page, with no counts or dates."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from memwiki.text.dates import minute_of
from memwiki.text.encoding import decode
from memwiki.text.lines import appended, ended, newline_of
from memwiki.text.prose import counted, shorten
from memwiki.wiki.inert import inert
from memwiki.wiki.links import href
from memwiki.wiki.names import FOLDERS, type_of_folder

INDEX, LOG = "index.md", "log.md"
PAGES_LISTED = 100
"""Per folder."""
PROJECT_PAGE_STARTED = "start the project's page"
"""Its line in the log."""

_START, _END = "<!-- memwiki:index:start -->", "<!-- memwiki:index:end -->"
_REGION = re.compile(f"{_START}(?:(?!{_START}).)*?{_END}", re.DOTALL)
_ENTRY = re.compile(r"[-*] \[(?:[^\]\\]|\\.)*\]\(([^()\s]+)\).*")
_MORE = re.compile(r"More pages are in \[(\w+)/\]")
_GENERATED = re.compile(
    r"[-*] (?:\d{4}-\d\d-\d\d \d\d:\d\d )?\[.*\]\(\w+/[^()\s]+\)|## \w+\s*$|More pages are in "
)


class Listing(NamedTuple):
    lines: dict[str, str]
    """By the link's destination."""
    cut: frozenset[str] = frozenset()
    """Folders that hold more pages than are listed."""


@lru_cache(maxsize=2048)  # each batch lists the same pages again
def entry(path: str, title: str, lead: str) -> tuple[str, str]:
    target = href(INDEX, path)
    label = re.sub(r"(?<!\\)[\[\]]", r"\\\g<0>", inert(shorten(title, 100)).replace("`", ""))
    summary = f": {inert(shorten(lead, 120))}" if lead else ""
    return target, f"- [{label}]({target}){summary}"


def is_generated(line: str) -> bool:
    """Whether a line of the index or the log has the form that memwiki writes."""
    return bool(_GENERATED.match(line))


def log_line(at: int, text: str) -> str:
    return f"- {minute_of(at)} {inert(text, code_spans=True)}"


def session_line(at: int, path: str, title: str, counts: tuple[int, int], editor: str) -> str:
    """For the log. The counts are of observations and of new claims."""
    link = entry(path, title, "")[1].removeprefix("- ")
    amounts = ", ".join(map(counted, counts, ("observation", "new claim")))
    return f"- {minute_of(at)} {link}: {amounts} ({inert(editor)})"


def undone_in(log: str) -> set[str]:
    """The names of the changes that `undo` has taken back."""
    return set(re.findall(r"(?m)^[-*] [\d-]+ [\d:]+ undo (\w{7}):", log))


def with_log_lines(log: bytes, lines: list[str]) -> bytes:
    text, encoding = decode(log)
    last = text.splitlines()[-1] if text else ""
    if last.strip() and not last.startswith(("- ", "* ")):  # a list needs a blank line above it
        text += newline_of(text) * (1 if text.endswith(("\n", "\r")) else 2)
    return appended(encoding.encode(text), lines)


def region_of(text: str) -> tuple[int, int] | None:
    found = _REGION.search(text)
    return found.span() if found else None


def read_listing(text: str) -> tuple[Listing, list[str]]:
    """The region's entries, and any lines that a person wrote inside it."""
    span = region_of(text)
    region = text[span[0] + len(_START) : span[1] - len(_END)] if span else ""
    lines, strays = {}, []
    generated = {f"## {folder.title()}" for folder in FOLDERS.values()}
    for line in region.splitlines():
        found = _ENTRY.fullmatch(line)
        if found and type_of_folder(found[1]):
            lines[found[1]] = line
        elif line.strip() and line not in generated and not _MORE.match(line):
            strays.append(line)
    return Listing(lines, frozenset(_MORE.findall(region))), strays


def with_listing(text: str, listing: Listing) -> str:
    """Replace the region, or add one. A person's lines inside it move to just below it."""
    newline = newline_of(text)
    lines = [_START, ""]
    types = {target: type_of_folder(target) for target in listing.lines}
    for page_type, folder in FOLDERS.items():
        targets = [target for target in types if types[target] == page_type]
        if targets:
            targets.sort(reverse=page_type == "session")
            lines += [f"## {folder.title()}", "", *(listing.lines[t] for t in targets), ""]
        if folder in listing.cut:
            lines += [f"More pages are in [{folder}/]({folder}/).", ""]
    strays = read_listing(text)[1]
    region = newline.join([*lines, _END, *([""] if strays else []), *strays])
    if span := region_of(text):
        return text[: span[0]] + region + text[span[1] :]
    return ended(text, newline) + (newline if text else "") + region + newline


def without_entries(text: str, targets: Iterable[str]) -> str:
    listing, gone = read_listing(text)[0], set(targets)
    kept = {target: line for target, line in listing.lines.items() if target not in gone}
    return with_listing(text, listing._replace(lines=kept))
