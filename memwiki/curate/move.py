"""Rename a page, or fold it into another, with every link to it."""

import posixpath
import re
from typing import NamedTuple

from rapidfuzz import process

from memwiki.errors import MemwikiError, Notify
from memwiki.publish.changeset import Changeset, by_path
from memwiki.publish.relink import Splice, linkers, mend_links, move_pages, repointed, spliced
from memwiki.publish.run import publish
from memwiki.publish.wiki_map import WikiMap
from memwiki.publish.writer import Writer, writing
from memwiki.store.workspace import Workspace, is_page
from memwiki.text.words import fold
from memwiki.wiki.body import heading_text
from memwiki.wiki.inert import inert
from memwiki.wiki.links import path_key
from memwiki.wiki.merge.fold_in import fold_in, make_redirect
from memwiki.wiki.names import TYPES, bare_name, is_slug, slugify, stem_of, type_of_folder
from memwiki.wiki.page import Page


class Moved(NamedTuple):
    old: str
    new: str
    relinked: list[str]
    writer: Writer


def move(
    workspace: Workspace, old_name: str, new_name: str, notify: Notify, *, merge: bool
) -> Moved:
    with writing(workspace, "mv", notify) as writer:
        wiki = WikiMap(changeset := Changeset(workspace), notify)
        old = wiki.writable(_find(wiki, old_name))
        for source in linkers(wiki).get(old, ()):
            wiki.writable(source)
        new = _merge(wiki, old, new_name) if merge else _rename(wiki, old, new_name)
        changed = (change.path for change in by_path(changeset.changes()))
        relinked = [path for path in changed if is_page(path) and path not in (old, new)]
        changeset.describe(f"merge {old} into {new}" if merge else f"rename {old} to {new}")
        publish(writer, changeset, commit="whole")
    return Moved(old, new, relinked, writer)


def _find(wiki: WikiMap, name: str) -> str:
    found = wiki.pages_called(name)
    if len(found) > 1:
        raise MemwikiError(f"“{name}” may mean {' or '.join(found)}. Give the path.")
    if not found:
        close = process.extractOne(name, [o.path for o in wiki.pages()], score_cutoff=70)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise MemwikiError(f"No page is called “{name}”.{hint}")
    return found[0]


def _rename(wiki: WikiMap, old: str, name: str) -> str:
    page = wiki.page(old)
    path, title = _destination(page, name)
    holders = [p for p in wiki.files if path_key(p) == path_key(path)]
    holders += wiki.targets.by_name(title) if fold(title) != fold(page.title) else []
    if taken := [p for p in holders if p != old]:
        raise MemwikiError(
            f"{taken[0]} already has that name. To fold this page into it, add --merge."
        )
    if (path, title) == (old, page.title):
        raise MemwikiError(f"{old} already has that name.")
    wiki.workspace.file(path)
    old_names = {
        fold(n): n
        for n in (stem_of(old), page.title)
        if fold(n) not in (fold(title), fold(stem_of(path)))
    }
    heading = page.title_block
    if heading and title != page.title and fold(heading_text(heading.source)) == fold(page.title):
        heading.source = f"# {inert(title)}{page.newline}"
    head = page.editable_head
    for key, value in {"type": type_of_folder(path), "title": title, "slug": stem_of(path)}.items():
        if value and head.text(key) != value:
            head = head.with_value(key, value)
    page.head = head.with_items("aliases", list(old_names.values()))
    move_pages(wiki, {old: path}, {old: page.to_bytes()})
    return path


def _destination(page: Page, name: str) -> tuple[str, str]:
    """Make the new path and title of a title, a slug, a path or a folder."""
    name = bare_name(name.strip().replace("\\", "/"))
    folder, last = posixpath.dirname(page.path), name
    if ".." in name.split("/") or name.startswith("/") or not name:
        raise MemwikiError(f"“{name}” is not a name inside the wiki.")
    if name.partition("/")[0] in TYPES and "/" in name:
        *folders, last = name.split("/")
        folder, last = "/".join(folders), last or stem_of(page.path)
    path = posixpath.join(folder, f"{slugify(last)}.md")
    if (page.type == "session") != (type_of_folder(path) == "session"):
        raise MemwikiError("Session pages are evidence: no page moves into or out of sessions/.")
    if not is_slug(last):
        return path, last
    # A title that only spelled out the slug follows it.
    if fold(page.title) != fold(stem_of(page.path)) or fold(last) == fold(page.title):
        return path, page.title
    return path, last if is_slug(page.title) else last.replace("-", " ").capitalize()


def _merge(wiki: WikiMap, old: str, name: str) -> str:
    new = wiki.writable(_find(wiki, name))
    source, target = wiki.page(old), wiki.page(new)
    if new == old or target.redirect:
        raise MemwikiError(
            f"Cannot merge {old} into {'itself' if new == old else f'the redirect {new}'}."
        )
    if "session" in (source.type, target.type):
        raise MemwikiError("Session pages are evidence, and are not merged.")
    if not source.is_closed:
        raise MemwikiError(
            f"{old} has a human block, fence or comment that is not closed. Mend that first."
        )
    notes = [set(re.findall(r"(?m)^\[\^[^\]]+\]:", page.render())) for page in (source, target)]
    if clash := notes[0] & notes[1]:
        raise MemwikiError(f"Both pages define the footnote {min(clash)[:-1]}. Relabel one first.")
    before = wiki.targets
    # Relative links must lead to the same files from their new page.
    text = source.render()
    splices: list[Splice] = []
    for link in wiki.outlines[old].links:
        if link.target and not link.is_wikilink and not link.target.startswith("/"):
            splices += repointed(text, new, link, link.path_from(old), before)
    fold_in(Page.from_bytes(old, spliced(source, splices)), target)
    make_redirect(source, target)
    wiki.put(new, target.to_bytes())
    wiki.put(old, source.to_bytes())
    mend_links(wiki, before, {old: new}, merged=True)
    return new
