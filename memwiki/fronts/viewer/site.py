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
_TRUSTED, _TRUSTED_IF_IT_MAY_LAG = 3, 20
"""A slow look at the files is trusted for this many times as long as it took."""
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
        self._late_refresh: asyncio.Task[None] | None = None
        self._link(self._timed_look())

    def kept(self, question: Callable[[Index], Result]) -> Result:
        """Answer a question about the whole wiki, and ask it again only after a change."""
        if question not in self._kept:
            self._kept[question] = question(self.index)
        return cast(Result, self._kept[question])

    def verdicts(self, seconds: float | None = READ_SECONDS) -> ChunkVerdicts:
        """They are cached as `context` caches them, though this index is only a copy."""
        known, code = ChunkVerdicts(self.index, seconds), self.workspace.code
        known.verdicts = code and Verdicts(self.workspace, code, seconds, may_write=True)
        return known

    def neighbours(self, paths: Iterable[str]) -> list[PageRow]:
        """Give the first of a page's links or backlinks."""
        return lookup.pages_at(self.index, knowledge_first(paths)[:_NEIGHBOURS])

    def page_meant(self, name: str) -> PageRow | None:
        """Find it by title, or by a path from before `mv`, which keeps the old name as an alias."""
        return (
            lookup.page_named(self.index, name)
            or lookup.page_named(self.index, stem_of(name))
            or browsing.session_once_called(self.index, stem_of(name))
        )

    async def catch_up(self, *, may_lag: bool = False) -> None:
        """With `may_lag`, a large wiki is looked over after the answer, and not before it."""
        is_slow = self._look_seconds > _INSTANT_SECONDS
        trusted = self._look_seconds * (_TRUSTED_IF_IT_MAY_LAG if may_lag else _TRUSTED)
        if is_slow and time.monotonic() < self._looked_at + trusted:
            return
        if not (is_slow and may_lag):
            self._refresh(self._timed_look())
        elif not self._late_refresh or self._late_refresh.done():
            self._late_refresh = asyncio.create_task(self._refresh_later())

    async def _refresh_later(self) -> None:
        await asyncio.sleep(0.1)
        self._refresh(await asyncio.to_thread(self._timed_look))

    def _timed_look(self) -> dict[str, os.stat_result]:
        start = time.thread_time()
        files = self.index.look()
        self._looked_at, self._look_seconds = time.monotonic(), time.thread_time() - start
        return files

    def _refresh(self, files: dict[str, os.stat_result]) -> None:
        if self.index.refresh(files):
            self._link(files)

    def _link(self, files: dict[str, os.stat_result]) -> None:
        hashes, old = lookup.content_hashes(self.index), self._hashes
        self._kept.clear()
        if old and files.keys() == self._files and hashes == old:
            return
        changed = [path for path, content in hashes.items() if old.get(path) != content]
        read = outlines_of(self.workspace, files, quiet, wanted=changed, may_write=True)
        self._links = {p: read[p].links if p in read else self._links[p] for p in hashes}
        self._hashes, self._files = hashes, set(files)
        self.targets = Targets(path for path in files if not path.startswith("."))
        for path, name in lookup.titles_and_aliases(self.index):
            self.targets.add_names(path, [name])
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
    """Count the pages under every folder, at any depth."""
    sizes: Counter[str] = Counter()
    for folder, size in Counter(path.rpartition("/")[0] for path in paths).items():
        while folder:
            sizes[folder] += size
            folder = folder.rpartition("/")[0]
    return dict(sorted(sizes.items()))
