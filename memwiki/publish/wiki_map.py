"""The outlines of all of a wiki's files, as a changeset leaves them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from memwiki.errors import MemwikiError, Notify
from memwiki.index.database import UNSETTLED, stamps_of
from memwiki.index.outlines import (
    WORTH_KEEPING,
    Inspection,
    Outline,
    outline_of,
    outlines_of,
    unreadable,
)
from memwiki.publish.changeset import Changeset
from memwiki.store.workspace import is_page
from memwiki.text.encoding import decode
from memwiki.wiki import catalog
from memwiki.wiki.links import Link, Targets
from memwiki.wiki.names import stem_of
from memwiki.wiki.page import Page


class WikiMap:
    """Edits that reach across pages go into the changeset, and the map follows them."""

    def __init__(
        self,
        changeset: Changeset,
        notify: Notify,
        inspection: Inspection | None = None,
        *,
        may_cache: bool = False,
    ) -> None:
        self.changeset, self.workspace = changeset, changeset.workspace
        self._inspection = inspection
        self._aliases, files = self.workspace.aliases(notify), self.workspace.walk()
        self.files, self._stamps = set(files), stamps_of(files)
        self.outlines = outlines_of(self.workspace, files, notify, inspection, may_write=may_cache)
        self.may_cache = may_cache and len(files) >= WORTH_KEEPING
        self.outlines |= {p: self._outline(p) for p in self.outlines if changeset.has_read(p)}

    def pages(self) -> Iterator[Outline]:
        return (outline for outline in self.outlines.values() if is_page(outline.path))

    def knowledge(self) -> Iterator[Outline]:
        return (o for o in self.pages() if o.title and o.type != "session" and not o.redirect)

    def pages_called(self, name: str) -> list[str]:
        """Look by file, or else by title or alias."""
        file = name.removeprefix(".memwiki/")
        found = self.targets.by_file("", file) or self.targets.by_name(name)
        return [path for path in found if is_page(path)]

    def unwritable(self, path: str, problem: str) -> MemwikiError:
        file = self.workspace.wiki / path
        return MemwikiError(f"{file} would have to change, but {problem}.\nMend that first.")

    def writable(self, path: str) -> str:
        """Give the path back, unless that page cannot be written."""
        if problem := self.outlines[path].read_only:
            raise self.unwritable(path, problem)
        return path

    def read(self, path: str) -> bytes | None:
        is_first = not self.changeset.has_read(path)
        data = self.changeset.read(path)
        if is_first and path in self.outlines and self._may_have_changed(path):
            self.outlines[path] = self._outline(path)
        return data

    def _may_have_changed(self, path: str) -> bool:
        with suppress(OSError):
            now = stamps_of({path: os.stat(f"{self.workspace.wiki}/{path}")}).get(path, UNSETTLED)
            return now == UNSETTLED or now != self._stamps.get(path)
        return True

    def page(self, path: str) -> Page:
        """Give a copy, which counts once it is `put` back."""
        return Page.from_bytes(path, self.read(path) or b"")

    def page_if_unchanged(self, outline: Outline) -> Page | None:
        """Give the page, unless it was saved meanwhile and the outline's offsets no longer hold."""
        page = self.page(outline.path)
        now = replace(self.outlines[outline.path], remarks=outline.remarks)
        return page if now == outline else None

    def put(self, path: str, data: bytes | None) -> None:
        self.changeset.put(path, data)
        vars(self).pop("targets", None)
        if data is None:
            self.files.discard(path)
            self.outlines.pop(path, None)
        else:
            self.files.add(path)
            if path.lower().endswith(".md"):
                self.outlines[path] = self._outline(path)

    @cached_property
    def targets(self) -> Targets:
        targets, aliases = Targets(self.files), self._aliases
        for outline in self.pages():
            if not outline.redirect:
                own = aliases.get(outline.path[:-3], []) + aliases.get(stem_of(outline.path), [])
                targets.add_names(outline.path, [outline.title, *outline.names, *own])
        return targets

    def _outline(self, path: str) -> Outline:
        try:
            text, encoding = decode(self.changeset.read(path) or b"")
        except (MemwikiError, OSError) as error:
            return unreadable(path, error)
        return outline_of(Page(path, text, encoding), text, self._inspection)[0]

    def checked_links(self, outline: Outline) -> Sequence[Link]:
        """The log is history and the index's list is generated: a dead link there is no fault."""
        if outline.path == catalog.LOG:
            return ()
        if outline.path != catalog.INDEX or not outline.links:
            return outline.links
        start, end = catalog.region_of(self.page(outline.path).render()) or (0, 0)
        return [link for link in outline.links if not start <= link.span[0] < end]
