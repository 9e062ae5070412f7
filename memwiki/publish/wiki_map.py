"""Every file of a wiki, read once and cut down to its names, links and claims."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from memwiki.errors import MemwikiError, Notify, cause_of
from memwiki.publish.changeset import Changeset
from memwiki.store.workspace import is_page
from memwiki.text.encoding import decode
from memwiki.text.lines import count_newlines
from memwiki.wiki import catalog
from memwiki.wiki.body import Section
from memwiki.wiki.imports import Import
from memwiki.wiki.links import Link, Targets, find_links
from memwiki.wiki.names import OVERVIEW, stem_of
from memwiki.wiki.page import Page


class CurrentClaim(NamedTuple):
    id: str
    line: int
    text: str
    section: Section


class Outline(NamedTuple):
    path: str

    links: Sequence[Link] = ()
    type: str = ""
    title: str = ""
    names: Sequence[str] = ()
    """Aliases and the slug."""
    id: str = ""
    redirect: str = ""
    read_only: str = ""
    id_line: int = 1
    title_line: int = 1
    claims: Sequence[CurrentClaim] = ()
    """The current ones of a knowledge page."""
    imports: Sequence[Import] = ()
    is_pinned: bool = False
    ids: Sequence[str] = ()
    """Of all its claims."""
    sealed: Mapping[str, int] = {}
    """The line of each that is the machine's."""
    is_unreadable: bool = False


class WikiMap:
    """For edits that reach across pages. They go into the changeset, and the map follows them."""

    def __init__(
        self,
        changeset: Changeset,
        notify: Notify,
        inspect: Callable[[Page, str], None] = lambda *_: None,
    ) -> None:
        """`inspect` is shown each page and its text, whenever it is parsed."""
        self.changeset, self.workspace, self._inspect = changeset, changeset.workspace, inspect
        self._aliases = self.workspace.aliases(notify)
        self.files = set(self.workspace.walk())
        self.outlines = {
            p: self._outline(p) for p in sorted(self.files) if p.lower().endswith(".md")
        }

    def pages(self) -> Iterator[Outline]:
        return (outline for outline in self.outlines.values() if is_page(outline.path))

    def knowledge(self) -> Iterator[Outline]:
        return (o for o in self.pages() if o.title and o.type != "session" and not o.redirect)

    def pages_called(self, name: str) -> list[str]:
        """By file, or else by title or alias."""
        file = name.removeprefix(".memwiki/")
        found = self.targets.by_file("", file) or self.targets.by_name(name)
        return [path for path in found if is_page(path)]

    def unwritable(self, path: str, problem: str) -> MemwikiError:
        file = self.workspace.wiki / path
        return MemwikiError(f"{file} would have to change, but {problem}.\nMend that first.")

    def read(self, path: str) -> bytes | None:
        is_first = not self.changeset.has_read(path)
        data = self.changeset.read(path)
        if is_first and path in self.outlines:  # it may have been saved since its outline was made
            self.outlines[path] = self._outline(path)
        return data

    def page(self, path: str) -> Page:
        """A copy, which counts once it is `put` back."""
        return Page.from_bytes(path, self.read(path) or b"")

    def unchanged(self, outline: Outline) -> Page | None:
        """The page, unless it was saved meanwhile and the outline's offsets no longer hold."""
        page = self.page(outline.path)
        return page if self.outlines[outline.path] == outline else None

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
            is_held = self.changeset.has_read(path)
            data = self.changeset.read(path) if is_held else self.workspace.read(path, walked=True)
        except (MemwikiError, OSError) as error:
            cause = cause_of(error)
            return Outline(path, read_only=cause, is_unreadable=True)
        text, encoding = decode(data or b"")
        page = Page(path, text, encoding)
        head = page.head
        self._inspect(page, text)
        first_line = count_newlines(head.raw) + 1
        is_over = head.word("status") in ("archived", "superseded")
        claims = () if page.type == "session" or path == OVERVIEW or is_over else page.claims()
        return Outline(
            path,
            list(find_links(head.raw, text[len(head.raw) :])),
            page.type,
            page.title,
            [*page.aliases, *head.items("slug")],
            head.text("id"),
            page.redirect,
            page.why_read_only(),
            head.line_of("id"),
            head.line_of("title"),
            [
                CurrentClaim(c.id, first_line + b.line, c.text, b.section)
                for b, c in claims
                if not b.is_superseded
            ],
            page.imports(),
            page.is_pinned,
            [claim.id for _, claim in page.claims()],
            {c.id: first_line + b.line for b, c in page.claims() if b.machine_claim},
        )

    def checked_links(self, outline: Outline) -> Sequence[Link]:
        """The log is history and the index's list is generated: a dead link there is no fault."""
        if outline.path == catalog.LOG:
            return ()
        if outline.path != catalog.INDEX or not outline.links:
            return outline.links
        start, end = catalog.region_of(self.page(outline.path).render()) or (0, 0)
        return [link for link in outline.links if not start <= link.span[0] < end]
