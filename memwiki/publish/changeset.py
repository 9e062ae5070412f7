"""Edits to one wiki, held in memory. A dry run is a changeset that is never published."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import unified_diff
from itertools import count

from memwiki.errors import MemwikiError
from memwiki.index import evidence, lookup
from memwiki.index.database import Index
from memwiki.store.journal import Change
from memwiki.store.workspace import Workspace
from memwiki.text.dates import now_ms
from memwiki.text.encoding import text_in
from memwiki.text.lines import appended, split_lines
from memwiki.text.words import fold
from memwiki.wiki import catalog, heads
from memwiki.wiki.ledger import Entry
from memwiki.wiki.links import path_key
from memwiki.wiki.names import FOLDERS, slugify
from memwiki.wiki.page import Page

Read = Callable[[str], bytes | None]


class Changeset:
    """Each file is read once, when it is first needed. Those bytes are the base of its change."""

    def __init__(self, workspace: Workspace, read: Read | None = None) -> None:
        """`read` stands in for the files on disk, such as another changeset's."""
        self.workspace, self._read = workspace, read or workspace.read
        self.message = ""
        """With no commit message, the files go into the next commit that memwiki makes."""
        self.log: list[str] = []
        """With no lines for log.md, it and index.md are left as they are."""
        self.withdraws = False
        """It takes claims away, so the ledger is written before the pages and not after."""
        self._bases: dict[str, bytes | None] = {}
        self._edited: dict[str, bytes | None] = {}
        self._pages: dict[str, Page] = {}
        self._entries: dict[str, tuple[str, Entry]] = {}
        self._names: dict[str, str] = {}

    def describe(self, summary: str) -> None:
        """The summary goes into the log and the commit, so it must hold nothing private."""
        self.message = summary
        # A personal layer that `install` never set up is only its pages.
        if not self.workspace.is_global or self.read(catalog.INDEX) is not None:
            self.log = [catalog.log_line(now_ms(), summary)]

    def base(self, path: str) -> bytes | None:
        if path not in self._bases:
            self._bases[path] = self._read(path)
        return self._bases[path]

    def has_read(self, path: str) -> bool:
        return path in self._bases

    def read(self, path: str) -> bytes | None:
        """Give the file as the changeset leaves it so far."""
        if path in self._pages:
            return self._pages[path].to_bytes()
        return self._edited[path] if path in self._edited else self.base(path)

    def put(self, path: str, data: bytes | None) -> None:
        """None deletes the file. One that was never read counts as new."""
        self._bases.setdefault(path, None)
        self._pages.pop(path, None)
        self._edited[path] = data

    def append(self, path: str, lines: Iterable[str]) -> None:
        self.put(path, appended(self.read(path) or b"", list(lines)))

    def page(self, path: str) -> Page | None:
        """Whatever is done to the page is part of the changeset."""
        if path not in self._pages and (data := self.read(path)) is not None:
            self._pages[path] = Page.from_bytes(path, data)
        return self._pages.get(path)

    def writable_page(self, path: str) -> Page:
        if (page := self.page(path)) and not page.why_read_only():
            return page
        problem = page.why_read_only() if page else "it is gone"
        raise MemwikiError(f"{self.workspace.wiki / path} cannot be written ({problem}).")

    def create(self, path: str, keys: Mapping[str, object], own: Mapping[str, object]) -> Page:
        self._bases.setdefault(path, None)
        self._pages[path] = heads.new_page(path, keys, own)
        if keys["type"] != "session":
            self.also_name(path, [str(keys["title"])])
        return self._pages[path]

    def free_path(self, page_type: str, title: str) -> str:
        stem = f"{FOLDERS[page_type]}/{slugify(title)}"
        paths = (f"{stem}-{number}.md" if number > 1 else f"{stem}.md" for number in count(1))
        return next(path for path in paths if self.read(path) is None)

    def resolve(self, index: Index, name: str, identifiers: Sequence[str] = ()) -> str | None:
        """Give the path of the knowledge page that a name stands for, also of one made here."""
        for known in map(fold, (*identifiers, name)):
            if known in self._names:
                return self._names[known]
        found = lookup.page_named(index, name, identifiers)
        return found.path if found else None

    def also_name(self, path: str, names: Iterable[str]) -> None:
        self._names |= {fold(name): path for name in names}

    def record(self, ledger: str, entry: Entry) -> None:
        """Add a line to the ledger. It may still be filled in."""
        self._entries[entry.key] = ledger, entry

    def revise(self, index: Index, key: str) -> Entry:
        """Add a later line for an observation that the ledger has."""
        if key not in self._entries:
            if not (known := evidence.record_of(index, key)):
                return Entry(key)
            self.record(known.file, Entry(key, known.state, known.at, rev=known.rev + 1))
        return self._entries[key][1]

    def settle(self) -> list[Change]:
        """Turn the open pages and ledger lines into bytes, and give the changes that those make."""
        before = {path: self._edited.get(path, self._bases[path]) for path in self._pages}
        pages, self._pages = self._pages, {}
        for path in sorted(pages, key=lambda path: (pages[path].type != "session", path)):
            if (data := pages[path].to_bytes()) != before[path]:
                self._edited[path] = data
        lines: dict[str, list[str]] = defaultdict(list)
        for ledger, entry in self._entries.values():
            lines[ledger].append(entry.line())
        self._entries = {}
        for ledger, added in lines.items():
            before[ledger] = self.read(ledger)
            self.append(ledger, added)
        settled = (Change(p, before[p], new) for p, new in self._edited.items() if p in before)
        return [change for change in settled if change.new != change.base]

    def changes(self) -> list[Change]:
        """They come in the order in which they were made. An open page must be opened anew."""
        self.settle()
        edited = (Change(path, self._bases[path], new) for path, new in self._edited.items())
        return [change for change in edited if change.new != change.base]


def by_path(changes: Sequence[Change]) -> list[Change]:
    """Put the ledger first, then what is written, then what is deleted.

    But a file whose successor differs only in letter case goes first: on macOS and Windows the
    two are one file.
    """
    made = {path_key(change.path) for change in changes if change.base is None}

    def place(change: Change) -> tuple[int, str]:
        if change.is_ledger:
            return 0, ""
        if change.new is not None:
            return 2, change.path
        return (1 if path_key(change.path) in made else 3), change.path

    return sorted(changes, key=place)


def diff_of(changes: Iterable[Change], prefix: str) -> str:
    return "".join(_file_diff(prefix + path, base, new) for path, base, new in changes)


def _file_diff(path: str, old: bytes | None, new: bytes | None) -> str:
    before, after = [split_lines(text_in(data)) for data in (old, new)]
    source = "/dev/null" if old is None else f"a/{path}"
    target = "/dev/null" if new is None else f"b/{path}"
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in unified_diff(before, after, source, target)
    )
