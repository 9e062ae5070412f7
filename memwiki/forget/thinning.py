"""Thin, retitle and rename pages, however it was decided what has to go."""

import posixpath
from collections.abc import Callable, Mapping, Set

from memwiki.publish.relink import mend_broken_links, move_pages, unlist
from memwiki.publish.wiki_map import WikiMap
from memwiki.text.encoding import decode
from memwiki.text.lines import split_lines
from memwiki.wiki import forgotten
from memwiki.wiki.claims import digest
from memwiki.wiki.names import FOLDERS, slugify, stem_of
from memwiki.wiki.page import Page
from memwiki.wiki.passages import PagePassage


def as_previewed(passage: PagePassage) -> str:
    return f"(by a person) {passage.wording.text}" if passage.is_human else passage.wording.text


def titles_of(page: Page) -> list[str]:
    headings = (forgotten.heading_words(block) for block in page.blocks if block.kind == "heading")
    return list(dict.fromkeys([page.title, *headings]))


def thinned(page: Page, marks: Set[str]) -> Page:
    """Drop the marked claims and titles. The page lists the marks, so no merge puts them back."""
    page = forgotten.without_forgotten(page, marks)
    if marks and page.head.raw and not page.head.problem:
        page.head = page.head.with_items(forgotten.KEY, sorted(marks))
    return page


def wiki_folder_of(path: str) -> str:
    """Give one of the wiki's own five, or none. Another's name may give the forgotten away."""
    top, _, rest = path.partition("/")
    return top if rest and top in FOLDERS.values() else ""


def neutral_name(page: Page) -> tuple[str, str]:
    """Give a path and title to a page whose own would give the forgotten away."""
    title = f"{page.type.title()} {int(digest(page.path)[:5], 16)}"
    return posixpath.join(wiki_folder_of(page.path), f"{slugify(title)}.md"), title


def take_neutral_name(page: Page, *, with_title: bool) -> str:
    """Give the path that the page is to move to."""
    path, title = neutral_name(page)
    if with_title:
        forgotten.retitle(page, title)
    if page.head.text("slug"):
        page.head = page.head.with_value("slug", stem_of(path))
    return path


def delete_and_move(wiki: WikiMap, deleted: Set[str], moves: Mapping[str, str]) -> None:
    """Do it with the links and listings that lead to those files."""
    for path in deleted:
        wiki.put(path, None)
    unlist(wiki, deleted)
    mend_broken_links(wiki, deleted)
    if moves:
        move_pages(wiki, moves, {old: wiki.read(old) or b"" for old in moves})


def rewrite_lines(wiki: WikiMap, path: str, change: Callable[[str], str]) -> list[str]:
    """Give the lines that changed. One that would become a repeat of another goes."""
    text, encoding = decode(wiki.changeset.read(path) or b"")
    pairs = [(line, change(line)) for line in split_lines(text)]
    old = {line for line, _ in pairs}
    if changed := [line for line, new in pairs if new != line]:
        lines = (new for line, new in pairs if new == line or new not in old)
        wiki.changeset.put(path, encoding.encode("".join(lines)))
    return changed
