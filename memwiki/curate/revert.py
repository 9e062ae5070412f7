"""Take one commit's changes out of the pages, wherever those stand now."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memwiki.errors import MemwikiError
from memwiki.git.wiki_repository import WikiRepository
from memwiki.publish.wiki_map import WikiMap
from memwiki.store.workspace import is_page
from memwiki.wiki.body import Block
from memwiki.wiki.heads import BY_MACHINE, MACHINE_KEYS
from memwiki.wiki.merge.three_way import merge_page
from memwiki.wiki.page import Page

_LINK = re.compile(r"\[\[.*?\]\]|\]\(.*?\)|\]:.*|(?:href|src)=\S+")
_WRITTEN_KEYS = MACHINE_KEYS | {"tags", "redirect"}


class PageEdit(NamedTuple):
    """A side is None where the page was not there, before or after the commit."""

    before: Page | None
    after: Page | None


def edits_in(repository: WikiRepository, commit: str, *, moves: bool) -> list[PageEdit]:
    """List what memwiki did in a commit, less what can be told to be a person's."""
    old, new = _versions(repository, commit)
    edits = list(_paired(old, new))
    if moves:
        edits = [edit for edit in edits if edit.before and edit.after]
        _drop_new_text(list(old.values()), list(new.values()))
    else:
        edits = [edit for edit in edits if _is_the_machines(edit)]
        for before, after in edits:
            if after:
                _drop_persons_changes(before or Page(after.path, ""), after)
    return edits


def left_by_hand(wiki: WikiMap, repository: WikiRepository, commit: str) -> Iterator[str]:
    """List the pages on which a commit's changes to a person's text still stand."""

    def text(page: Page | None) -> set[str]:
        if page is None:
            return set()
        is_persons = page.head.word("authored_by") not in BY_MACHINE
        blocks = (b for b in page.blocks if b.is_human or (is_persons and b.kind == "heading"))
        return {block.source.strip() for block in blocks}

    for before, after in _paired(*_versions(repository, commit)):
        if after and (data := wiki.read(path := _path_now(wiki, after))) is not None:
            old, new, now = text(before), text(after), text(Page.from_bytes(path, data))
            if (new - old) & now or old - new - now:
                yield path


def revert(wiki: WikiMap, edit: PageEdit) -> None:
    before, after = edit
    if after is None:
        if before and wiki.read(before.path) is None:
            wiki.put(before.path, before.to_bytes())
        return
    path = _path_now(wiki, after)
    if (now := wiki.read(path)) is None:
        return
    made = after.to_bytes()
    if now != made and (problem := Page.from_bytes(path, now).why_read_only()):
        raise wiki.unwritable(path, problem)
    if before is None and now == made:
        wiki.put(path, None)
        return
    if before is None:  # of a page that the commit made, only what a person added is left
        before = Page.from_bytes(after.path, made)
        for block in [block for block in before.blocks if block.machine_claim]:
            before.remove_with_headings(block)
    data = merge_page(path, made, now, before.to_bytes(), prefer_ours=True).data
    if before.path != after.path == path:
        if before.path in wiki.files:
            raise MemwikiError(f"{path} cannot move back to {before.path}. Rename that page first.")
        wiki.put(path, None)
        path = before.path
    wiki.put(path, data)


def drop_second_copies(wiki: WikiMap, edits: list[PageEdit]) -> None:
    """A claim that a person has built on stays where it is, and so does not also move back."""
    paths = {page.path for edit in edits for page in edit if page and page.path in wiki.files}
    pages = [wiki.page(path) for path in sorted(paths)]
    held = {c.id: page for page in pages for b, c in page.claims() if not b.machine_claim}
    for page in pages:
        twins = [
            b for b, c in page.claims() if b.machine_claim and held.get(c.id, page) is not page
        ]
        for block in twins:
            page.remove_with_headings(block)
        if twins:
            wiki.put(page.path, page.to_bytes())


def _versions(repository: WikiRepository, commit: str) -> tuple[dict[str, Page], dict[str, Page]]:
    paths = [path for path in repository.paths_in(commit) if is_page(path) and path[0] != "."]
    old, new = (
        {
            path: Page.from_bytes(path, data)
            for path in paths
            if (data := repository.file_at(revision, path)) is not None
        }
        for revision in (f"{commit}^", commit)
    )
    return old, new


def _paired(old: dict[str, Page], new: dict[str, Page]) -> Iterator[PageEdit]:
    """Pair them by path, or by id where the commit moved a page."""
    gone = [page for path, page in old.items() if path not in new]
    for path, page in new.items():
        moved = [p for p in gone if path not in old and p.head.text("id") == page.head.text("id")]
        gone = [p for p in gone if p not in moved[:1]]
        yield PageEdit(moved[0] if moved else old.get(path), page)
    yield from (PageEdit(page, None) for page in gone)


def _path_now(wiki: WikiMap, page: Page) -> str:
    """A person may have renamed the file since."""
    if page.path in wiki.files or not (page_id := page.head.text("id")):
        return page.path
    return next((outline.path for outline in wiki.pages() if outline.id == page_id), page.path)


def _is_the_machines(edit: PageEdit) -> bool:
    """Only `mv` renames pages, or makes or deletes a person's."""
    before, after = edit
    if before and after:
        return before.path == after.path
    if before and any(block.is_human for block in before.blocks):
        return False
    return any(page.head.word("authored_by") in BY_MACHINE for page in edit if page)


def _drop_persons_changes(before: Page, after: Page) -> None:
    """Left out of both versions, a change is no part of the difference that gets reverted."""
    changed = [(before, _by_hand(before, after)), (after, _by_hand(after, before))]
    for page, blocks in changed:
        for block in blocks:
            page.remove(block)
    for key in {*before.head.values, *after.head.values}:
        is_persons = key not in _WRITTEN_KEYS or (key == "title" and before.head.text(key))
        if is_persons and before.head.entry(key) != after.head.entry(key):
            for page in (before, after):
                if key in page.head.values:
                    page.head = page.head.with_entry(key, "")


def _by_hand(page: Page, other: Page) -> list[Block]:
    """List blocks that the other version lacks, and that the machine would not have written."""
    shared = {block.source.rstrip() for block in other.blocks}
    claims = {(claim.id, claim.struck) for _, claim in other.claims()}

    def is_persons(block: Block) -> bool:
        if block.kind != "heading":
            return block.is_human
        if not block.section:
            return bool(other.title_block)
        depth = len(block.section)
        under = {(c.id, c.struck) for b, c in page.claims() if b.section[:depth] == block.section}
        return not under or bool(under & claims)

    return [b for b in page.blocks if b.source.rstrip() not in shared and is_persons(b)]


def _drop_new_text(old: list[Page], new: list[Page]) -> None:
    """`mv` carries text between pages and mends its links. It writes no new words or keys."""

    def words(block: Block) -> str:
        return _LINK.sub("", block.source).strip()

    known = {words(block) for page in old for block in page.blocks}
    keys = _WRITTEN_KEYS.union(*(page.head.values for page in old))
    for page in (page for page in new if not page.redirect):
        for block in [b for b in page.blocks if b.is_human and words(b) not in known]:
            page.remove(block)
        for key in page.head.values.keys() - keys:
            page.head = page.head.with_entry(key, "")
