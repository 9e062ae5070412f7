"""The wiki as the viewer holds it between requests: an index, and the links between pages."""

import asyncio
import os
import time
from collections import Counter, defaultdict
from contextlib import suppress
from urllib.parse import quote

from memwiki.errors import MemwikiError, Notify
from memwiki.index import lookup
from memwiki.index.database import Index, with_index
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import decode
from memwiki.wiki.frontmatter import split_head
from memwiki.wiki.links import Link, Targets, find_links
from memwiki.wiki.names import FOLDERS

_INSTANT_SECONDS = 0.015
_PATIENCE = 20
"""What took a time to find out is trusted for this many times as long."""


def page_url(path: str, view: str = "wiki") -> str:
    name = path if path.lower().endswith(".md.md") else path.removesuffix(".md")
    return f"/{view}/{quote(name, errors='replace')}"


def page_path(name: str) -> str:
    return name if name.lower().endswith(".md") else f"{name}.md"


class Site:
    """Use it from one thread only, as SQLite demands."""

    def __init__(self, workspace: Workspace, notify: Notify) -> None:
        self.workspace = workspace
        self.index = with_index(workspace, notify, Index.copy)
        self._written: dict[str, tuple[str, list[Link]]] = {}
        self._files: set[str] = set()
        self._behind: asyncio.Task[None] | None = None
        self._link(*self._look())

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
        hashes, old = lookup.content_hashes(self.index), self._written
        if old and files.keys() == self._files and all(old[p][0] == h for p, h in hashes.items()):
            return
        self._files = set(files)
        self._written = {
            path: old[path]
            if path in old and old[path][0] == content
            else (content, self._read(path))
            for path, content in hashes.items()
        }
        self.targets = Targets(path for path in files if not path.startswith("."))

        called: dict[str, list[str]] = defaultdict(list)
        for path, name in lookup.titles_and_aliases(self.index):
            called[path].append(name)
        for path, known in called.items():
            self.targets.add_names(path, known)
        self.outgoing: dict[str, list[str]] = {}
        self.incoming: dict[str, list[str]] = defaultdict(list)
        for path, (_, links) in self._written.items():
            found = (t for link in links for t in self.targets.resolve(path, link)[:1])
            self.outgoing[path] = [t for t in dict.fromkeys(found) if t != path and t in hashes]
            for target in self.outgoing[path]:
                self.incoming[target].append(path)
        counts = Counter(path.partition("/")[0] for path in hashes if "/" in path)
        usual = [folder for folder in FOLDERS.values() if folder in counts]
        self.folders = {folder: counts[folder] for folder in [*usual, *sorted(counts)]}

    def _read(self, path: str) -> list[Link]:
        with suppress(MemwikiError, OSError):
            head, body = split_head(decode(self.workspace.read(path) or b"")[0])
            return list(find_links(head.raw, body))
        return []
