"""The wiki as the viewer holds it between requests: an index, and the links between pages."""

import asyncio
import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, cast
from urllib.parse import quote

from memwiki.drift.verdicts import READ_SECONDS, ChunkVerdicts, Verdicts
from memwiki.errors import Notify, quiet
from memwiki.index import browsing, lookup
from memwiki.index.database import Index, with_index
from memwiki.index.outlines import outlines_of
from memwiki.index.schema import PageRow
from memwiki.store.workspace import Workspace
from memwiki.wiki.links import Link, Targets
from memwiki.wiki.names import FOLDERS, stem_of

Result = TypeVar("Result")
_INSTANT_SECONDS = 0.015
_PATIENCE = 20
"""What took a time to find out is trusted for this many times as long."""
_NEIGHBOURS = 200


def page_url(path: str, view: str = "wiki") -> str:
    name = path if path.lower().endswith(".md.md") else path.removesuffix(".md")
    return f"/{view}/{quote(name, errors='replace')}"


def page_path(name: str) -> str:
    return name if name.lower().endswith(".md") else f"{name}.md"


def knowledge_first(paths: Iterable[str]) -> list[str]:
    return sorted(paths, key=lambda path: (path.startswith("sessions/"), path))


class Site:
    """Use it from one thread only, as SQLite demands."""

    def __init__(self, workspace: Workspace, notify: Notify) -> None:
        self.workspace = workspace
        self.index = with_index(workspace, notify, Index.copy)
        self._hashes: dict[str, str] = {}
        self._links: dict[str, Sequence[Link]] = {}
        self._kept: dict[Callable[[Index], Any], Any] = {}
        self._files: set[str] = set()
        self._behind: asyncio.Task[None] | None = None
        self._link(*self._look())

    def kept(self, question: Callable[[Index], Result]) -> Result:
        """The answer to a question about the whole wiki, asked again only after a change."""
        if question not in self._kept:
            self._kept[question] = question(self.index)
        return cast(Result, self._kept[question])

    def verdicts(self, seconds: float | None = READ_SECONDS) -> ChunkVerdicts:
        """They are cached as `context` caches them, though this index is only a copy."""
        known, code = ChunkVerdicts(self.index, seconds), self.workspace.code
        known.verdicts = code and Verdicts(self.workspace, code, seconds, may_write=True)
        return known

    def neighbours(self, paths: Iterable[str]) -> list[PageRow]:
        """The first of a page's links or backlinks."""
        return lookup.pages_at(self.index, knowledge_first(paths)[:_NEIGHBOURS])

    def page_meant(self, name: str) -> PageRow | None:
        """By a title, or by a path from before `mv`, which keeps the file's name as an alias."""
        return (
            lookup.page_named(self.index, name)
            or lookup.page_named(self.index, stem_of(name))
            or browsing.session_once_called(self.index, stem_of(name))
        )

    async def catch_up(self, *, may_lag: bool = False) -> None:
        """With `may_lag`, a large wiki is looked over after the answer, and not before it."""
        is_slow = self._cost > _INSTANT_SECONDS
        if is_slow and time.monotonic() < self._looked + self._cost * (_PATIENCE if may_lag else 3):
            return
        if not (is_slow and may_lag):
            self._take(*self._look())
        elif not self._behind or self._behind.done():
            self._behind = asyncio.create_task(self._take_later())

    async def _take_later(self) -> None:
        await asyncio.sleep(0.1)
        self._take(*await asyncio.to_thread(self._look))

    def _look(self) -> tuple[dict[str, os.stat_result], float]:
        start = time.thread_time()
        return self.index.look(), time.thread_time() - start

    def _take(self, files: dict[str, os.stat_result], cost: float) -> None:
        self._looked, self._cost = time.monotonic(), cost
        if self.index.refresh(files):
            self._link(files, cost)

    def _link(self, files: dict[str, os.stat_result], cost: float) -> None:
        self._looked, self._cost = time.monotonic(), cost
        hashes, old = lookup.content_hashes(self.index), self._hashes
        self._kept.clear()
        if old and files.keys() == self._files and hashes == old:
            return
        changed = [path for path, content in hashes.items() if old.get(path) != content]
        read = outlines_of(self.workspace, files, quiet, wanted=changed, may_write=True)
        self._links = {p: read[p].links if p in read else self._links[p] for p in hashes}
        self._hashes = hashes
        self._files = set(files)
        self.targets = Targets(path for path in files if not path.startswith("."))

        called: dict[str, list[str]] = defaultdict(list)
        for path, name in lookup.titles_and_aliases(self.index):
            called[path].append(name)
        for path, known in called.items():
            self.targets.add_names(path, known)
        self.outgoing: dict[str, list[str]] = {}
        self.incoming: dict[str, list[str]] = defaultdict(list)
        for path, links in self._links.items():
            found = (t for link in links for t in self.targets.resolve(path, link)[:1])
            self.outgoing[path] = [t for t in dict.fromkeys(found) if t != path and t in hashes]
            for target in self.outgoing[path]:
                self.incoming[target].append(path)
        self.folder_sizes = _folder_sizes(hashes)
        top = [f for f in (*FOLDERS.values(), *self.folder_sizes) if "/" not in f]
        self.folders = {f: self.folder_sizes[f] for f in top if f in self.folder_sizes}


def _folder_sizes(paths: Iterable[str]) -> dict[str, int]:
    """Every folder at any depth, by name, with the pages under it."""
    sizes: Counter[str] = Counter()
    for folder, size in Counter(path.rpartition("/")[0] for path in paths).items():
        while folder:
            sizes[folder] += size
            folder = folder.rpartition("/")[0]
    return dict(sorted(sizes.items()))
