"""What a capture leaves for an ingest: this machine's conversations, as a source of turns."""

from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path
from typing import Any

from memwiki.conversations.store import Conversation, Store
from memwiki.conversations.switches import Switches
from memwiki.errors import MemwikiError
from memwiki.privacy.redactor import Redactor
from memwiki.sources.observation import Turn
from memwiki.sources.source import Selection, Source


@dataclass
class Captured:
    switches: Switches
    labels: list[str] = field(default_factory=list)
    """Of the transcripts that were looked at."""
    only: set[str] | None = None
    """The names of the conversations that the run is about, unless that is all of them."""
    unsaved: dict[str, Conversation] = field(default_factory=dict)
    """By name, those that are newer than their files, as in a dry run."""
    ends: dict[str, int] = field(default_factory=dict)
    """By name, when a hook was handed the transcript, which may have given another id or none."""
    has_sessions: bool = False
    """The project has some, even if nothing of them is kept."""
    other_projects: Counter[str] = field(default_factory=Counter)
    """How many sessions of each were left out."""
    other_wikis: set[Path] = field(default_factory=set)
    """The folders of this repository's other wikis, in which new sessions have worked."""
    problems: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


class Conversations(Source):
    def __init__(self, store: Store, captured: Captured, redactor: Redactor) -> None:
        super().__init__(" and ".join(captured.labels) or "this machine's conversations")
        self._store, self._unsaved, self._redactor = store, captured.unsaved, redactor
        stamps = store.stamps() | dict.fromkeys(captured.unsaved, "")
        names = stamps.keys() if captured.only is None else stamps.keys() & captured.only
        off = captured.switches.never_captured()
        self.stamps = {name: stamps[name] for name in names if name not in off}
        self.resumed = captured.has_sessions
        self._read: dict[str, tuple[str, list[str]]] = {}
        """For each conversation, its cursor so far and the keys that are new."""

    def read(self, selection: Selection) -> Iterator[Turn]:
        """One that has not changed, and has no turn to take now, is not opened."""
        saved = selection.cursors.mapping("conversations") if selection.cursors else {}
        unread = []
        for name, file_stamp in sorted(self.stamps.items()):
            stamp = f"{file_stamp}-{selection.rules}"
            old_stamp, *keys = saved.get(name, "").split() or [""]
            waiting = list(filterfalse(selection.is_done, keys))
            if old_stamp == stamp and (selection.leaves_turns or not waiting):
                self._read[name], self.resumed = (saved[name], []), True
                self.unopened += [waiting] if waiting else []
                continue
            try:
                conversation = self._unsaved.get(name) or self._store.read(name)
            except MemwikiError as error:
                self.problems.append(str(error))
                continue
            if conversation and conversation.events:
                unread.append((conversation, stamp))
        # A fork has a copy of the turns before it, which belong to the one that ended first.
        for conversation, stamp in sorted(unread, key=lambda pair: pair[0].events[-1].at):
            # An idle poll does without.
            from memwiki.conversations.turns import rewound_sayings, turns_of

            turns = list(turns_of(conversation, self._redactor, selection.taken))
            self._read[conversation.name] = stamp, [turn.key for turn in turns]
            yield from (*turns, *rewound_sayings(conversation))

    def add_cursor(self, cursors: dict[str, Any], kept: Set[str]) -> None:
        cursors["conversations"] = {
            name: " ".join([known, *(key for key in keys if key in kept)])
            for name, (known, keys) in self._read.items()
            if name not in self._unsaved
        }
