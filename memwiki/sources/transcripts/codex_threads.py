"""How Codex's rollouts belong together: subagents, forks, and turns that were taken back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memwiki.sources.events import ASIDE, PROMPT, RECALLED, Event
from memwiki.sources.fields import as_object, text_of
from memwiki.sources.observation import NO_TURN, REWOUND
from memwiki.sources.spoken import NOBODY, spoken
from memwiki.sources.transcripts import codex
from memwiki.sources.transcripts.lines import (
    Record,
    Remarks,
    Session,
    is_a_watchers,
    records,
    unpacked,
    with_subagents,
    with_templates,
)
from memwiki.wiki.sessions import PROGRAM

_ID_CHARS, _DEEPEST, _NEAR = 36, 5, 3


class _Head(NamedTuple):
    path: Path
    id: str
    parent_thread: str
    copied_from: str
    """The file opens with a copy of this thread's history."""
    base: Record
    """It names the file that this one goes on from, and at which record."""
    is_helper: bool
    is_driven: bool


def _head_of(path: Path, meta: Record) -> _Head:
    source, origin = meta.get("source"), meta.get("thread_source") or "user"
    spawn = as_object(as_object(as_object(source).get("subagent")).get("thread_spawn"))
    base = as_object(meta.get("history_base"))
    is_helper = bool(as_object(source).keys() - {"custom"}) or origin == "subagent"
    return _Head(
        path=path,
        id=str(meta.get("id") or unpacked(path).stem),
        parent_thread=str(meta.get("parent_thread_id") or spawn.get("parent_thread_id") or ""),
        copied_from="" if base else str(meta.get("forked_from_id") or ""),
        base=base,
        is_helper=is_helper or "guardian" in str(origin),
        is_driven=source in ("exec", "mcp") or origin != "user",
    )


def _thread_of(path: Path) -> str:
    return unpacked(path).stem.partition("_")[0][-_ID_CHARS:]


def _meta_in(record: Record) -> Record:
    return as_object(record.get("payload")) if record.get("type") == "session_meta" else {}


class Threads:
    """These rollouts are read together. Their heads are read only once one is needed."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._files = files
        self._likenesses: dict[Path, set[int]] = {}
        """These are kept for the files that have forks, so that each is read once."""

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
            remote=str(as_object(meta.get("git")).get("repository_url") or ""),
        )

    def continuations(self, path: Path) -> list[Path]:
        """Find them by their names alone. A new one takes back some of this file's turns."""
        return self._continuations.get(_thread_of(path), [])

    @cached_property
    def _continuations(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in (path for path in self._files if "_" in path.stem):
            found[_thread_of(path)].append(path)
        return found

    @cached_property
    def _heads(self) -> list[_Head]:
        files = self._files if self._files[1:] else sorted(self._files[0].parent.glob("*.jsonl*"))
        heads = []
        for path in files:
            with suppress(OSError):
                heads += [_head_of(path, m) for r in islice(records(path), 1) if (m := _meta_in(r))]
        return heads

    def _events(self, head: _Head, remarks: Remarks | None) -> Iterator[Event]:
        own = with_templates(self._own(head, remarks), [codex.home() / "prompts"])
        others = (
            event
            for child in self._descendants(head)
            for event in self._own(child._replace(is_helper=False), None)
            if not event.withdrawal_reason
        )
        yield from own if head.is_helper else with_subagents(own, others)

    def _descendants(self, head: _Head, depth: int = 0) -> Iterator[_Head]:
        children = (other for other in self._heads if other.parent_thread == head.id)
        for child in children if depth < _DEEPEST else ():
            yield child
            yield from self._descendants(child, depth + 1)

    def _own(self, head: _Head, remarks: Remarks | None) -> Iterator[Event]:
        read, copied, end = self._read(head.path, remarks), self._copied(head), self._end_of(head)
        for ordinal, event in read:
            if copied and event.kind != RECALLED and _likeness(event) not in copied:
                copied = set()
            if end is not None and isinstance(ordinal, int) and ordinal >= end:
                event.withdrawal_reason = event.withdrawal_reason or REWOUND
            if copied or head.is_helper:
                event.withdrawal_reason = NO_TURN
            if head.is_driven and event.kind in (PROMPT, ASIDE) and not event.speaker:
                event.speaker = PROGRAM
            yield event

    def _read(self, path: Path, remarks: Remarks | None) -> list[tuple[object, Event]]:
        read = _with_ordinals(records(path, remarks))
        if path in self._originals:
            self._likenesses[path] = {_likeness(event) for _, event in read}
        return read

    @cached_property
    def _originals(self) -> set[Path]:
        forked = {head.copied_from for head in self._heads}
        return {head.path for head in self._heads if head.id in forked}

    def _copied(self, head: _Head) -> set[int]:
        """A fork's copy of the history has new times, so it is known by its content."""
        originals = [other.path for other in self._heads if other.id == head.copied_from]
        for path in (path for path in originals if path not in self._likenesses):
            self._read(path, None)
        return {likeness for path in originals for likeness in self._likenesses[path]}

    def _end_of(self, head: _Head) -> int | None:
        """To revert a thread, Codex starts a file that goes on from a record of an earlier one."""
        files = [other for other in self._heads if other.id == head.id]
        if not any("_" in other.path.stem for other in files) or not files[1:]:
            return None
        by_name = {unpacked(other.path).stem[-_ID_CHARS:]: other for other in files}
        current: _Head | None = max(files, key=lambda other: other.path.name)
        end = None
        while current and current.path != head.path:
            end = current.base.get("end_ordinal_exclusive")
            current = by_name.pop(str(current.base.get("thread_id")), None)
        return (end if isinstance(end, int) else None) if current else 0


def _likeness(event: Event) -> int:
    return hash((event.kind, event.id or event.text))


def _with_ordinals(found: Iterable[Record]) -> list[tuple[object, Event]]:
    """Give a rollout's events, marked where they were rolled back, not typed, or a watcher's."""
    prompts, typed, rollbacks = dict[int, str](), dict[int, str](), dict[int, int]()
    rollout, read = codex.Rollout(), list[tuple[int, object, Event]]()
    for number, record in enumerate(found):
        item = as_object(record.get("payload"))
        kind, count, done = item.get("type"), item.get("num_turns"), as_object(item.get("item"))
        if kind == "thread_rolled_back" and isinstance(count, int) and count > 0:
            rollbacks[number] = count
        for event in rollout.events(record):
            read.append((number, record.get("ordinal"), event))
            if event.kind == PROMPT and event.speaker != NOBODY:
                prompts[number] = event.text
        if kind == "user_message" or done.get("type") == "UserMessage":
            typed[number] = spoken(text_of(item.get("message") or done.get("content")))
    untyped, gone = _without_a_twin(prompts, typed), set[int]()
    for number, count in rollbacks.items():
        starts = [n for n in prompts if n < number and n not in gone and n not in untyped]
        gone.update(range(starts[-count:][0], number) if starts else ())
    watches = is_a_watchers(next(iter(prompts.values()), ""))
    for number, _, event in read:
        event.withdrawal_reason = NO_TURN if watches else REWOUND if number in gone else ""
        event.speaker = event.speaker or (NOBODY if number in untyped else "")
    return [(ordinal, event) for _, ordinal, event in read]


def _without_a_twin(prompts: dict[int, str], typed: dict[int, str]) -> set[int]:
    """What is typed is also written for the screen, close by and less its images."""
    shown = set(typed.values())
    return {
        number
        for number, text in prompts.items()
        if typed and number not in typed and text not in shown
        if not any(typed[n] in text for n in range(number - _NEAR, number + _NEAR) if n in typed)
    }
