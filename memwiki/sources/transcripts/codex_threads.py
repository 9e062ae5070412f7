"""How Codex's rollouts belong together: subagents, forks, and turns that were taken back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memwiki.sources.events import ASIDE, NOBODY, PROMPT, RECALLED, Event, as_object
from memwiki.sources.observation import NO_TURN, REWOUND
from memwiki.sources.transcripts import codex
from memwiki.sources.transcripts.lines import (
    Record,
    Remarks,
    Session,
    is_a_watchers,
    records,
    with_subagents,
)
from memwiki.wiki.sessions import PROGRAM

_ID_CHARS, _DEEPEST = 36, 5


class _Head(NamedTuple):
    path: Path
    id: str
    parent: str
    """Of a subagent."""
    copied_from: str
    """The thread whose history the file opens with."""
    base: Record
    """The file that it goes on from, and at which record."""
    is_helper: bool
    is_driven: bool


def _head_of(path: Path, meta: Record) -> _Head:
    source, origin = meta.get("source"), meta.get("thread_source") or "user"
    spawn = as_object(as_object(as_object(source).get("subagent")).get("thread_spawn"))
    base = as_object(meta.get("history_base"))
    is_helper = bool(as_object(source).keys() - {"custom"}) or origin == "subagent"
    return _Head(
        path=path,
        id=str(meta.get("id") or path.stem),
        parent=str(meta.get("parent_thread_id") or spawn.get("parent_thread_id") or ""),
        copied_from="" if base else str(meta.get("forked_from_id") or ""),
        base=base,
        is_helper=is_helper or "guardian" in str(origin),
        is_driven=source in ("exec", "mcp") or origin != "user",
    )


def _meta_in(record: Record) -> Record:
    return as_object(record.get("payload")) if record.get("type") == "session_meta" else {}


class Threads:
    """The rollouts that are read together. Their heads are read only once one is needed."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._files = files

    def session_in(self, path: Path, record: Record, remarks: Remarks | None) -> Session | None:
        if not (meta := _meta_in(record)):
            return None
        head = _head_of(path, meta)
        return Session(
            "codex",
            head.id,
            str(meta.get("cwd") or ""),
            self._events(head, remarks),
            head.is_helper,
        )

    def continuations(self, path: Path) -> list[Path]:
        """Told by their names alone. A new one takes back some of this file's turns."""
        return self._continuations.get(path.stem.partition("_")[0][-_ID_CHARS:], [])

    @cached_property
    def _continuations(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in (path for path in self._files if "_" in path.stem):
            found[path.stem.partition("_")[0][-_ID_CHARS:]].append(path)
        return found

    @cached_property
    def _heads(self) -> list[_Head]:
        files = self._files if self._files[1:] else sorted(self._files[0].parent.glob("*.jsonl"))
        heads = []
        for path in files:
            with suppress(OSError):
                heads += [_head_of(path, m) for r in islice(records(path), 1) if (m := _meta_in(r))]
        return heads

    def _events(self, head: _Head, remarks: Remarks | None) -> Iterator[Event]:
        own = self._own(head, remarks)
        others = (
            event
            for child in self._descendants(head)
            for event in self._own(child._replace(is_helper=False), None)
            if not event.void
        )
        yield from own if head.is_helper else with_subagents(own, others)

    def _descendants(self, head: _Head, depth: int = 0) -> Iterator[_Head]:
        for child in (
            other for other in self._heads if other.parent == head.id and depth < _DEEPEST
        ):
            yield child
            yield from self._descendants(child, depth + 1)

    def _own(self, head: _Head, remarks: Remarks | None) -> Iterator[Event]:
        rewound, watches = _rolled_back(head.path)
        copied, end, rollout = self._copied(head), self._end_of(head), codex.Rollout()
        for number, record in enumerate(records(head.path, remarks)):
            ordinal = record.get("ordinal")
            is_reverted = end is not None and isinstance(ordinal, int) and ordinal >= end
            for event in rollout.events(record):
                if event.kind != RECALLED and _likeness(event) not in copied:
                    copied = set()
                void = REWOUND if is_reverted or number in rewound else ""
                void = NO_TURN if copied or head.is_helper or watches else void
                is_driven = head.is_driven and event.kind in (PROMPT, ASIDE) and not event.speaker
                yield event._replace(void=void, speaker=PROGRAM if is_driven else event.speaker)

    def _copied(self, head: _Head) -> set[int]:
        """A fork's copy of the history has new times, so it is known by its content."""
        originals = (other.path for other in self._heads if other.id == head.copied_from)
        return {_likeness(event) for path in originals for event in codex.events(records(path))}

    def _end_of(self, head: _Head) -> int | None:
        """To revert a thread, Codex starts a file that goes on from a record of an earlier one."""
        files = [other for other in self._heads if other.id == head.id]
        if not any("_" in other.path.stem for other in files) or not files[1:]:
            return None
        by_name = {other.path.stem[-_ID_CHARS:]: other for other in files}
        current: _Head | None = max(files, key=lambda other: other.path.name)
        end = None
        while current and current.path != head.path:
            end = current.base.get("end_ordinal_exclusive")
            current = by_name.pop(str(current.base.get("thread_id")), None)
        return (end if isinstance(end, int) else None) if current else 0


def _likeness(event: Event) -> int:
    return hash((event.kind, event.id or event.text))


def _rolled_back(path: Path) -> tuple[set[int], bool]:
    """The records of turns that were rolled back, and whether a watcher wrote the first prompt."""
    starts: list[int] = []
    gone, first, rollout = set[int](), "", codex.Rollout()
    for number, record in enumerate(records(path)):
        item = as_object(record.get("payload"))
        count = item.get("num_turns") if item.get("type") == "thread_rolled_back" else 0
        if isinstance(count, int) and count > 0 and starts:
            gone.update(range(starts[-count:][0], number))
            del starts[-count:]
        elif item.get("type") in ("message", "user_message", "agent_message"):
            for event in rollout.events(record):
                if event.kind == PROMPT and event.speaker != NOBODY:
                    starts.append(number)
                    first = first or event.text
    return gone, is_a_watchers(first)
