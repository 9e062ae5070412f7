"""Markdown files become pages, with their links kept. A file that was seen before is updated."""

import hashlib
import os
import posixpath
import re
import time
from pathlib import Path

from memwiki import limits
from memwiki.errors import Notify
from memwiki.privacy.redactor import Redactor
from memwiki.publish.changeset import Changeset
from memwiki.publish.relink import Splice, repointed, spliced
from memwiki.publish.wiki_map import WikiMap
from memwiki.text.dates import timestamp
from memwiki.text.encoding import legible
from memwiki.text.words import fold
from memwiki.transfer.markdown_files import (
    MarkdownFile,
    MarkdownFolder,
    as_page,
    decision_status,
    source_key,
)
from memwiki.transfer.receipts import RECEIPTS, Receipt, read_receipts, receipt_for, update
from memwiki.wiki import catalog
from memwiki.wiki.claims import Claim, claim_id
from memwiki.wiki.heads import required_keys
from memwiki.wiki.inert import inert
from memwiki.wiki.links import Link, Targets, find_links, href, wikilink
from memwiki.wiki.names import FOLDERS, OVERVIEW, slugify, stem_of, type_of_folder
from memwiki.wiki.page import Page

CONTENTS = "imported.md"
_AGENT_FILE = re.compile(r"(?:CLAUDE|AGENTS|GEMINI)(?:\.local)?\.md")
_ATTACHMENT = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|pdf)$", re.IGNORECASE)


def _name_of(page: Page) -> str:
    """Claude Code's memory files have theirs under `name`."""
    return " ".join((page.head.text("title") or page.head.text("name")).split()) or page.title


class NoteImport:
    def __init__(
        self, changeset: Changeset, folder: MarkdownFolder, redactor: Redactor, notify: Notify
    ) -> None:
        workspace = changeset.workspace
        self._workspace, self._folder = workspace, folder
        self._redactor, self._notify = redactor, notify
        self._changeset, self._now = changeset, int(time.time()) * 1000
        wiki = WikiMap(changeset, notify)
        self._files, self._outlines = wiki.files, wiki.outlines
        self._by_id = {outline.id: outline.path for outline in wiki.pages() if outline.id}
        self._receipts = read_receipts(self._changeset.read(RECEIPTS) or b"")
        # The project's name is kept for the page that ingest adds to.
        own = (*self._files, catalog.INDEX, catalog.LOG, OVERVIEW, CONTENTS, workspace.project)
        self._stems = {fold(stem_of(path)) for path in own}
        self._names = {fold(workspace.project): ""} | {
            fold(name): s.path for s in wiki.pages() for name in (s.title, *s.names)
        }
        self._places: dict[str, str] = {}
        """A file's path in the folder leads to its path in the wiki."""
        self._linked: set[str] = set()
        self._before = Targets(folder.files)
        for page in (note.page for note in folder.notes):
            self._before.add_names(page.path, [page.title, *page.head.items("aliases")])

    def run(self) -> list[str]:
        """Give the new pages that were made from a CLAUDE.md or an AGENTS.md."""
        due = self._place_notes()
        after = Targets({*self._files, *self._places.values()})
        lines, made, agent_files = [], [], []
        for note, earlier, exists in due:
            path, key = self._places[note.page.path], source_key(note.file, self._workspace)
            title = self._title(note, path)
            keys = required_keys(type_of_folder(path) or "topic", path, title, self._now, key)
            keys |= {"id": self._outlines[path].id} if exists else {}
            page = as_page(self._relinked(note, path, after), path, keys)
            if earlier and exists:
                if not self._update(page, earlier):
                    continue
            else:
                self._changeset.put(path, page.to_bytes())
                if _AGENT_FILE.fullmatch(note.file.name):
                    agent_files.append(path)
                made.append(page)
            if note.redacted:
                self._notify(f"{note.file}: secrets or private text were redacted.")
            lines.append(receipt_for(key, note.content, page, earlier).line())
        self._list([page for page in made if page.path not in self._linked])
        if lines:
            self._changeset.append(RECEIPTS, lines)
        return agent_files

    def _place_notes(self) -> list[tuple[MarkdownFile, Receipt | None, bool]]:
        """Give the new and changed ones, and whether their page exists."""
        keys = [source_key(note.file, self._workspace) for note in self._folder.notes]
        # A folder that has moved, or a teammate's copy of it, is known by its content.
        here = {self._receipts[key].page for key in keys if key in self._receipts}
        moved: dict[str, list[Receipt]] = {}
        for receipt in self._receipts.values():
            if receipt.page not in here:
                here.add(receipt.page)
                moved.setdefault(receipt.content, []).insert(0, receipt)
        receipts = [
            self._receipts.get(key) or (moved[n.content].pop() if moved.get(n.content) else None)
            for key, n in zip(keys, self._folder.notes, strict=True)
        ]
        # With none of its pages left, the import is wanted anew.
        is_repeat = any(receipt and self._page_of(receipt) for receipt in receipts)
        due: list[tuple[MarkdownFile, Receipt | None, bool]] = []
        for note, earlier in zip(self._folder.notes, receipts, strict=True):
            if earlier and (path := self._page_of(earlier)):
                self._places[note.page.path] = path
                if earlier.content != note.content:
                    due.append((note, earlier, True))
            elif earlier and is_repeat:
                self._notify(f"{note.file}: its page was deleted. Import it alone to get it back.")
            else:
                self._places[note.page.path] = self._free_path(note)
                due.append((note, earlier, False))
        return due

    def _page_of(self, receipt: Receipt) -> str:
        path = self._by_id.get(receipt.page, "")
        merged_into = f"{self._outlines[path].redirect}.md" if path else ""
        return merged_into if merged_into in self._outlines else path

    def _clean(self, name: str) -> str:
        return self._redactor.text(legible(name))

    def _free_path(self, note: MarkdownFile) -> str:
        declared = note.page.type or ("decision" if decision_status(note.page) else "")
        folder = FOLDERS["topic" if declared in ("", "session") else declared]
        name = note.file.name if _AGENT_FILE.fullmatch(note.file.name) else note.file.stem
        stem = slugify(self._clean(name))
        longer = slugify(self._clean(f"{note.file.parent.name} {name}"))
        number = 1
        while fold(stem) in self._stems or fold(stem) in self._names:
            stem, number = f"{longer}-{number}" if number > 1 else longer, number + 1
        return self._names.setdefault(fold(stem), f"{folder}/{stem}.md")

    def _title(self, note: MarkdownFile, path: str) -> str:
        """Choose one that names no other page."""
        plain, parent = self._clean(_name_of(note.page)), self._clean(note.file.parent.name)
        if _AGENT_FILE.fullmatch(note.file.name):
            if path in self._outlines:  # another clone's folder may have another name
                return self._outlines[path].title
            plain = f"{note.file.name} of {parent}"
        title, number = plain or stem_of(path), 1
        while self._names.setdefault(fold(title), path) != path:
            title = f"{plain} ({parent} {number})" if number > 1 else f"{plain} ({parent})"
            number += 1
        return title

    def _relinked(self, note: MarkdownFile, path: str, after: Targets) -> Page:
        text, head = note.page.render(), note.page.head.raw
        splices: list[Splice] = []
        for link in find_links(head, text[len(head) :]):
            if not link.target or not (target := self._target(note, link)):
                continue
            if target != path:
                self._linked.add(target)
            if not link.is_wikilink:
                splices.append((*link.target_span, href(path, target)))
            elif after.by_file(path, link.target) != [target] or after.namesakes(link)[1:]:
                splices += repointed(text, path, link, target, after)
        return Page.from_bytes(note.page.path, spliced(note.page, splices))

    def _target(self, note: MarkdownFile, link: Link) -> str:
        """Say where the link must lead now, from the wiki's top, or nothing to leave it."""
        found = self._before.resolve(note.page.path, link)
        beside = [f for f in found if posixpath.dirname(f) == posixpath.dirname(note.page.path)]
        for name in beside or found:
            if place := self._places.get(name) or self._attach(name):
                return place
        name = f"{link.target}.md" if link.is_wikilink else link.target
        file = Path(os.path.normpath(note.file.parent / name))
        if receipt := self._receipts.get(source_key(file, self._workspace)):
            return self._page_of(receipt)
        top = self._workspace.top
        if self._workspace.is_global or link.is_wikilink or not file.is_relative_to(top):
            return ""
        return Path(os.path.relpath(file, self._workspace.as_if_in_the_code(""))).as_posix()

    def _attach(self, name: str) -> str:
        file = self._folder.root / name
        if not _ATTACHMENT.search(name):
            return ""
        if file.stat().st_size > limits.PAGE_BYTES:
            self._notify(f"Left out: {file} is over {limits.PAGE_BYTES // limits.MIB} MiB.")
            return ""
        data = file.read_bytes()
        stem = f"{slugify(self._clean(file.stem))}-{hashlib.sha256(data).hexdigest()[:6]}"
        path = self._places[name] = f"attachments/{stem}{file.suffix.lower()}"
        self._changeset.put(path, self._changeset.read(path) or data)
        return path

    def _update(self, theirs: Page, earlier: Receipt) -> bool:
        ours = Page.from_bytes(theirs.path, self._changeset.read(theirs.path) or b"")
        if cause := ours.why_read_only():
            self._notify(f"{ours.path} was not updated: {cause}.")
            return False
        page, clashed = update(ours, theirs, earlier)
        if clashed:
            self._notify(f"{ours.path}: the wiki and the file changed one place; both are kept.")
        if page.render() != ours.render():
            page.head = page.head.with_value("updated_at", timestamp(self._now))
            self._changeset.put(page.path, page.to_bytes())
        return True

    def _list(self, pages: list[Page]) -> None:
        """Link what nothing else links to. The links are sealed, so they can go with their page."""
        if not pages or self._changeset.read(catalog.INDEX) is None:
            return
        data = self._changeset.read(CONTENTS) or b"# Imported pages\n"
        contents = Page.from_bytes(CONTENTS, data)
        for page in pages if not contents.why_read_only() else ():
            link = wikilink(page.path, inert(page.title).replace("\\", "").replace("`", ""))
            if not contents.find(claim := claim_id(CONTENTS, page.path)):
                contents.add(Claim(claim, link), ())
        self._changeset.put(CONTENTS, contents.to_bytes())
