"""Conversations that passed through the proxy, redacted, waiting on disk to be ingested.

A conversation is appended to `ID.open`. That is renamed to `ID.TIME.ready` before it is read, so
what is ingested never changes, and what is said meanwhile starts another file.
"""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memwiki.errors import MemwikiError
from memwiki.limits import MIB
from memwiki.sources.events import Event
from memwiki.sources.observation import Observation
from memwiki.sources.turns import observations_of
from memwiki.store.workspace import Workspace, served_person

IDLE_SECONDS = 30 * 60
CAP_BYTES = 10 * MIB
_PARTIAL = b'\n{"partial": true}\n'
_PARTIAL_FACT = "Partial: the conversation passed 10 MB, and the rest was not captured."


class Spool:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._folder = workspace, workspace.cache / "spool"
        if person := served_person.get():
            self._folder = workspace.cache / f"spool-{person.name}"
        if self._folder.is_symlink():
            raise MemwikiError(f"{self._folder} is a symlink; it is not followed.")

    def add(self, conversation: str, events: Iterable[Event]) -> None:
        lines = [f"\n{json.dumps(_fields(event))}".encode() for event in events]
        if not lines or self.is_partial(conversation):
            return
        self._workspace.make_local()
        self._folder.mkdir(mode=0o700, exist_ok=True)
        # Each line starts with its break, so one that a crash cut short spoils no other.
        with self._open(conversation).open("ab") as file:
            for line in lines:
                if file.tell() + len(line) + len(_PARTIAL) > CAP_BYTES:
                    file.write(_PARTIAL)
                    break
                file.write(line)

    def keep_open(self, conversation: str) -> None:
        """A conversation that goes on is not idle, even if nothing more of it is kept."""
        if self._open(conversation).exists():
            self._open(conversation).touch()

    def size(self, conversation: str) -> int:
        with suppress(FileNotFoundError):
            return self._open(conversation).stat().st_size
        return 0

    def is_partial(self, conversation: str) -> bool:
        with suppress(FileNotFoundError), self._open(conversation).open("rb") as file:
            file.seek(max(0, self.size(conversation) - len(_PARTIAL)))
            return file.read() == _PARTIAL
        return False

    def close(self, conversation: str) -> None:
        with suppress(FileNotFoundError):
            ready = self._folder / f"{conversation}.{time.time_ns()}.ready"
            self._open(conversation).rename(ready)

    def ready(self) -> list[Path]:
        return sorted(self._folder.glob("*.ready"))

    def take_due(self) -> list[Path]:
        """What is idle, and what was last tried that long ago."""
        for file in filter(_is_idle, self._folder.glob("*.open")):
            self.close(file.stem)
        due = list(filter(_is_idle, self.ready()))
        for file in due:
            file.touch()
        return due

    def _open(self, conversation: str) -> Path:
        return self._folder / f"{conversation}.open"


def _fields(event: Event) -> dict[str, object]:
    defaults = Event._field_defaults
    return {k: v for k, v in event._asdict().items() if k not in defaults or v != defaults[k]}


def _is_idle(file: Path) -> bool:
    with suppress(FileNotFoundError):  # another proxy of this project took it
        return time.time() - file.stat().st_mtime >= IDLE_SECONDS
    return False


def spooled_turns(file: Path, project: str) -> list[Observation]:
    data, session = file.read_bytes(), file.name.partition(".")[0]
    turns = list(observations_of(_events(data), session, project))
    if turns and data.endswith(_PARTIAL):
        turns[-1] = replace(turns[-1], facts=(_PARTIAL_FACT,))
    return turns


def _events(data: bytes) -> Iterator[Event]:
    for line in data.splitlines():
        with suppress(ValueError, TypeError):
            yield Event(**json.loads(line))
