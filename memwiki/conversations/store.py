"""One JSON Lines file for each session: a head, then its redacted events."""

import json
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memwiki.errors import MemwikiError
from memwiki.git.folders import git_top, shared_git_dir
from memwiki.store.files import make_private, read_limited, replace_file
from memwiki.store.workspace import Workspace, entries_of, served_person

if TYPE_CHECKING:
    from memwiki.conversations.events import StoredEvent

_VERSION = 1
OUTSIDE_GIT = "conversations"
"""The folder's name where it is under `.memwiki/`."""


class Conversation(NamedTuple):
    session: str
    project: str
    rules: str
    """The fingerprint of the rules that redacted it; empty where its events differ in that."""
    events: list["StoredEvent"]
    worktree: str = ""
    """The top of the one that it ran in, where that is known."""

    @property
    def name(self) -> str:
        return name_of(self.session)


class Erased(NamedTuple):
    """The keys of events that a transcript must not bring back."""

    with_their_turns: set[str]
    in_part: set[str]

    def proxied_times(self, name: str) -> list[int]:
        """Of its erased prompts that the proxy saw, since a transcript has other keys."""
        found = (key.partition("@") for key in self.with_their_turns)
        return sorted(int(at) for whose, _, at in found if whose == name and at.isdigit())


def name_of(session: str) -> str:
    """It starts as the name of the session's page ends."""
    from memwiki.wiki.claims import digest  # slow to import, and no search needs it

    return digest(session)[:12]


def slug_of(name: str, date: str) -> str:
    return f"conversations/{date}-{name}"


def name_in(slug: str) -> str:
    """Of the conversation that a slug leads to, if any."""
    found = re.fullmatch(
        r"conversations/(?:[\d-]{11})?([0-9a-f]{12})(?:\.md)?(?:#\d+)?", slug.strip()
    )
    return found[1] if found else ""


def turn_in(slug: str) -> int:
    """The one at which a hit's slug points, counted from 1."""
    found = re.search(r"#(\d{1,9})\s*\Z", slug)
    return int(found[1]) if found else 1


def by_prompt(events: Iterable["StoredEvent"]) -> list[list["StoredEvent"]]:
    """Each prompt with all that follows it. The ledger may divide that into several turns."""
    groups: list[list[StoredEvent]] = []
    for event in events:
        if event.kind == "prompt" or not groups:
            groups.append([])
        groups[-1].append(event)
    return groups


def folder_of(workspace: Workspace) -> Path:
    """In git's own folder, which worktrees share and `git clean` leaves alone."""
    top = None if workspace.is_global else git_top(workspace.root)
    if not top:
        return workspace.cache / OUTSIDE_GIT
    package = os.fsencode(workspace.root.relative_to(top))
    suffix = "" if workspace.root == top else f"-{zlib.crc32(package):08x}"
    return shared_git_dir(top) / f"memwiki-conversations{suffix}"


def store_of(workspace: Workspace) -> "Store":
    """Each user of a team's proxy has their own, which no search reads."""
    person = served_person.get()
    whole = Store(folder_of(workspace))
    return whole.of_person(person.name) if person else whole


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def of_person(self, name: str) -> "Store":
        return Store(self.folder / f"of-{name}")

    def with_everyones(self) -> list["Store"]:
        return [self, *map(Store, sorted(self.folder.glob("of-*")))]

    def file(self, name: str) -> Path:
        return self.folder / f"{name}.jsonl"

    def files(self) -> dict[str, os.stat_result]:
        """By conversation. A file's time is when any of it was last captured."""
        found = {}
        with suppress(FileNotFoundError, NotADirectoryError), entries_of(self.folder) as entries:
            for entry in entries:
                try:
                    if entry.name.endswith(".jsonl"):
                        found[entry.name[:-6]] = entry.stat()
                except FileNotFoundError:
                    continue
        return found

    def stamps(self) -> dict[str, str]:
        """Each changes whenever its conversation does."""
        return {name: f"{s.st_ctime_ns}-{s.st_size}" for name, s in self.files().items()}

    def read(self, name: str) -> Conversation | None:
        from memwiki.conversations.events import event_in

        heads, events = [], []
        for line in (read_limited(self.file(name), sys.maxsize) or b"").split(b"\n"):
            with suppress(ValueError):  # a crash cut it short
                if line.startswith(b'{"key"'):
                    events.append(event_in(line))
                elif line.startswith(b"{") and "session" in (head := json.loads(line)):
                    heads.append(head)
        if not heads:
            return None
        if any(head.get("v") != _VERSION for head in heads):
            raise MemwikiError(f"{self.file(name)} was written by a newer memwiki. Upgrade.")
        rules = heads[0]["rules"] if all(h["rules"] == heads[0]["rules"] for h in heads) else ""
        session, project = heads[0]["session"], heads[0]["project"]
        return Conversation(session, project, rules, events, heads[0].get("worktree", ""))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held for every change, which takes a moment."""
        from filelock import FileLock

        if self.folder.name.startswith("of-"):
            make_private(self.folder.parent)
        make_private(self.folder)
        with FileLock(self.folder / "lock", mode=0o600):
            yield

    def write(self, conversation: Conversation, *, has_grown: bool) -> None:
        """Only what `has_grown` is kept the longer for it."""
        file, data = self.file(conversation.name), _encoded(conversation)
        before = file.stat() if file.exists() and not has_grown else None
        if before and file.read_bytes() == data:
            return
        replace_file(file, data, mode=0o600)
        if before:
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    def append(self, conversation: Conversation) -> None:
        _append(self.file(conversation.name), _encoded(conversation))

    def erased(self) -> Erased:
        file = self.folder / "erased"
        keys = file.read_text("ascii", "replace").split() if file.exists() else []
        return Erased({k for k in keys if k[0] != "~"}, {k[1:] for k in keys if k[0] == "~"})

    def note_erased(self, with_their_turns: Iterable[str], in_part: Iterable[str] = ()) -> None:
        keys = [*with_their_turns, *(f"~{key}" for key in in_part)]
        _append(self.folder / "erased", "".join(f"\n{key}" for key in keys).encode())


def _encoded(conversation: Conversation) -> bytes:
    """Each line starts with its break, so one that a crash cut short spoils no other."""
    from memwiki.conversations.events import line_of

    session, project, rules, events, worktree = conversation
    head = {"v": _VERSION, "session": session, "project": project, "rules": rules}
    head |= {"worktree": worktree} if worktree else {}
    lines = [json.dumps(head, separators=(",", ":")).encode(), *map(line_of, events)]
    return b"\n" + b"\n".join(lines)


def _append(file: Path, data: bytes) -> None:
    with open(file, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as opened:
        opened.write(data)
