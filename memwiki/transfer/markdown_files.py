"""Import markdown: each file becomes a page of a person's text, or updates the one it made."""

import hashlib
import os
import posixpath
import re
import time
from collections.abc import Mapping
from pathlib import Path

from memwiki import limits
from memwiki.errors import Notify
from memwiki.privacy.redactor import Redactor
from memwiki.publish.changeset import Changeset
from memwiki.publish.relink import Splice, repointed, spliced
from memwiki.publish.wiki_map import WikiMap
from memwiki.store.workspace import Workspace
from memwiki.text.dates import parse_moment, timestamp
from memwiki.text.encoding import legible
from memwiki.text.words import fold
from memwiki.transfer.markdown_folder import MarkdownFile, MarkdownFolder
from memwiki.transfer.receipts import RECEIPTS, Receipt, read_receipts, receipt_for, update
from memwiki.wiki import catalog
from memwiki.wiki.body import is_under
from memwiki.wiki.claims import Claim, claim_id, digest, plain
from memwiki.wiki.frontmatter import Head, new_head
from memwiki.wiki.heads import required_keys
from memwiki.wiki.inert import inert
from memwiki.wiki.links import Link, Targets, find_links, href, wikilink
from memwiki.wiki.names import (
    DATE_KEYS,
    ENTITY_WORDS,
    FOLDERS,
    OVERVIEW,
    slugify,
    stem_of,
    type_of_folder,
)
from memwiki.wiki.page import FORMAT_VERSION, Page

_STATUSES = {
    **dict.fromkeys(("proposed", "draft"), "proposed"),
    **dict.fromkeys(("accepted", "approved", "adopted"), "accepted"),
    # The format has one status for all that does not hold. The record's own word stays beside it.
    **dict.fromkeys(
        ("superseded", "superceded", "rejected", "deprecated", "withdrawn"), "superseded"
    ),
}
_NAMED = re.compile(r"(?i)[-*_ ]*status[*_]*:(.*)")
_PARTS = ("context", "decision", "considered options")
CONTENTS = "imported.md"
_AGENT_FILE = re.compile(r"(?:CLAUDE|AGENTS|GEMINI)(?:\.local)?\.md")
_ATTACHMENT = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|pdf)$", re.IGNORECASE)


def _source_key(file: Path, workspace: Workspace) -> str:
    """A file of the project has one key in every clone. It is a hash, as a path may be private."""
    top = workspace.top
    inside = not workspace.is_global and file.is_relative_to(top)
    return digest((file.relative_to(top) if inside else file).as_posix())[:16]


def _as_page(source: Page, path: str, keys: Mapping[str, object]) -> Page:
    """`keys` are the required ones. A source's value that cannot stay moves to `source_KEY`."""
    wanted = {**keys, "authored_by": "human", "schema_version": FORMAT_VERSION}
    if wanted["type"] == "decision" and (status := _decision_status(source)):
        wanted["status"] = status
    for key, names in DATE_KEYS.items():
        moments = [at for name in names if (at := parse_moment(source.head.text(name))) and at > 0]
        wanted |= {key: timestamp(moments[0])} if moments else {}
    wanted["created_at"] = min(str(wanted["created_at"]), str(wanted["updated_at"]))
    body = "".join(block.source for block in source.blocks).lstrip("\n")
    head = source.editable_head
    for key, value in wanted.items():
        is_words = key in ("id", "type", "title", "slug", "status")
        if is_words and head.values.get(key) != value:
            head = _set_aside(head, key)
        head = head.with_value(key, value)
    for key in ("redirect", "confidence"):  # these would hide the page, or call it stale
        head = _set_aside(head, key)
    for key, allowed in ENTITY_WORDS.items() if wanted["type"] == "entity" else ():
        if head.items(key) or head.pairs(key):
            head = head if head.word(key) in allowed else _set_aside(head, key)
    if any(head.text(key) != str(value) for key, value in wanted.items()):
        # YAML in a style that cannot be edited by key.
        quoted = f"````yaml\n{source.head.raw[slice(*source.head.span)]}````\n\n"
        head, body = new_head(wanted), quoted + body
    return Page(path, f"{head.raw.lstrip()}\n{body}")


def _set_aside(head: Head, key: str) -> Head:
    if not head.values.get(key):
        return head
    return head.with_entry(key, re.sub(r"\w+", f"source_{key}", head.entry(key), count=1))


def _decision_status(page: Page) -> str:
    """Know a decision record, as adr-tools and MADR write them. Any other page has none."""
    headings = [block.section[-1].casefold() for block in page.blocks if block.section]
    is_filed = re.match(r"(?i)(?:adr[-_]?)?\d{3,4}[-_](?!\d\d-)", page.path.rpartition("/")[2])
    if not is_filed and not any(heading.startswith(_PARTS) for heading in headings):
        return ""
    lines = [b.source for b in page.blocks if b.is_filled and is_under(b.section, "Status")]
    lines += [found[1] for b in page.blocks if not b.section and (found := _NAMED.match(b.source))]
    words = (
        re.findall(r"[a-z]+", plain(line).lower())[:1]
        for line in [page.head.text("status"), *lines]
    )
    said = {_STATUSES.get(word) for first in words for word in first}
    # adr-tools may add "Superseded by" below "Accepted".
    return next((s for s in ("superseded", "accepted", "proposed") if s in said), "")


def _name_of(page: Page) -> str:
    """Claude Code's memory files have theirs under `name`."""
    return " ".join((page.head.text("title") or page.head.text("name")).split()) or page.title


class MarkdownImport:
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
            path, key = self._places[note.page.path], _source_key(note.file, self._workspace)
            title = self._title(note, path)
            keys = required_keys(type_of_folder(path) or "topic", path, title, self._now, key)
            keys |= {"id": self._outlines[path].id} if exists else {}
            page = _as_page(self._relinked(note, path, after), path, keys)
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
        keys = [_source_key(note.file, self._workspace) for note in self._folder.notes]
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
        declared = note.page.type or ("decision" if _decision_status(note.page) else "")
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
        if receipt := self._receipts.get(_source_key(file, self._workspace)):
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
