"""A page lists what `forget` took from it, so that no merge puts that back.

A mark is a claim's id, or the hash of a heading or title. The marks of what rests on no
observation are in a ledger file of their own, so that no import restores it either.
"""

import json
import re
from collections.abc import Callable, Iterable, Set

from memwiki.text.encoding import decode
from memwiki.text.words import fold
from memwiki.wiki.body import Block, heading_level, heading_text
from memwiki.wiki.claims import digest, plain
from memwiki.wiki.ledger import FORGOTTEN, VERSION, entries_since, read_ledger
from memwiki.wiki.names import session_page_of, stem_of
from memwiki.wiki.page import Page
from memwiki.wiki.passages import PagePassage, passages_of
from memwiki.wiki.sessions import LOGGED_SESSION, without_time

KEY = "forgotten"


def title_mark(title: str) -> str:
    return digest("title", fold(plain(title).replace("`", "")))[:12]


def heading_words(block: Block) -> str:
    """Without the time that starts an observation's heading."""
    return without_time(heading_text(block.source))


def session_title(path: str) -> str:
    return f"Session {stem_of(path)}"


def retitle(page: Page, title: str) -> None:
    if block := page.title_block:
        block.source = f"# {title}{page.newline}"
    if page.head.text("title"):
        page.head = page.head.with_value("title", title)


def blank_heading(page: Page, block: Block) -> None:
    time = heading_text(block.source).removesuffix(heading_words(block))
    block.source = f"{'#' * heading_level(block)} {time}Notes{page.newline}"


def without_forgotten(page: Page, marks: Set[str]) -> Page:
    """Changes `page`, and gives it read anew, since its sections may now have other names."""
    for block, claim in list(page.claims()):
        if claim.id in marks and block.machine_claim:
            page.remove_with_headings(block)
    for block in page.blocks:
        if block.kind == "heading" and block.section and title_mark(heading_words(block)) in marks:
            blank_heading(page, block)
    if page.type == "session" and title_mark(page.title) in marks:
        retitle(page, session_title(page.path))
    return Page(page.path, page.render(), page.encoding)


def marks_in(ledgers: Iterable[bytes]) -> set[str]:
    marks: set[str] = set()
    for data in ledgers:
        marks.update(mark for entry in read_ledger(data).entries for mark in entry.forgotten)
        marks.update(re.findall(r'"mark":\s*"(\w+)"', decode(data)[0]))
    return marks


def has_forgotten_since(before: bytes | None, after: bytes | None) -> bool:
    """Of two versions of one ledger file."""
    is_new = any(entry.state == FORGOTTEN for entry in entries_since(before, after))
    return is_new or bool(marks_in([after or b""]) - marks_in([before or b""]))


def mark_lines(marks: Iterable[str]) -> list[str]:
    return [json.dumps({"v": VERSION, "mark": mark}) for mark in sorted(marks)]


def ban_line(ban: str) -> str:
    return json.dumps({"v": VERSION, "mark": ban[-12:], "ban": ban})


def less_forgotten(path: str, data: bytes, marks: Set[str]) -> bytes | None:
    """A page less what was forgotten. None where nothing of it is left."""
    page = Page.from_bytes(path, data)
    for passage in list(passages_of(page)):
        if passage.is_human and (passage.id in marks or line_mark(passage) in marks):
            passage.remove_by_hand()
    page = without_forgotten(page, marks)
    if page_mark(path) in marks and not any(passages_of(page)):
        return None
    is_emptied = all(not block.is_filled for block in page.blocks)
    return None if (kept := page.to_bytes()) != data and is_emptied else kept


def line_mark(passage: PagePassage) -> str:
    return digest("line", passage.wording.phrase)[:12]


def page_mark(path: str) -> str:
    return digest("page", path)[:12]


def titles_back_in(
    log: str, ledgers: Iterable[str], read: Callable[[str], bytes | None]
) -> dict[str, str]:
    """The log's links that show a forgotten title, each with its mark. A merge can bring one.

    `ledgers` are the files that have a forgotten observation.
    """
    sessions = {session_page_of(path): path for path in ledgers}
    marks = marks_in(read(path) or b"" for path in sessions.values())
    back: dict[str, str] = {}
    for link in LOGGED_SESSION.finditer(log) if marks else ():
        if link[2] in sessions and (mark := title_mark(link[1])) in marks:
            # Another observation, which stays, may have the same title.
            page = Page.from_bytes(link[2], read(link[2]) or b"")
            back |= {link[0]: mark} if mark != title_mark(page.title) else {}
    return back
