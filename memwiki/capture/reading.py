"""Read and redact the sessions of one file. This writes nothing, so any process may do it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memwiki.capture.redaction import Privacy, SessionCapture
from memwiki.conversations.store import Conversation
from memwiki.errors import MemwikiError
from memwiki.privacy.redactor import Echoes, Redactor
from memwiki.sources.paths import Owner, place_at
from memwiki.sources.redaction import as_a_name
from memwiki.sources.transcripts.codex_threads import Threads
from memwiki.sources.transcripts.lines import Remarks, Session, problem_of
from memwiki.sources.transcripts.source import sessions_in


class Reading(NamedTuple):
    conversations: list[tuple[str, Conversation]]
    """Each after its session's id."""
    remarks: Remarks
    switches: list[tuple[str, int, str]]


class Reader:
    def __init__(self, redactor: Redactor, echoes: Echoes, files: Sequence[Path]) -> None:
        self._redactor, self._echoes, self._threads = redactor, echoes, Threads(files)

    @cached_property
    def _privacy(self) -> Privacy:
        return Privacy(self._redactor, self._echoes)

    def __call__(self, wanted: tuple[Path, Mapping[str, Owner]]) -> Reading:
        """Takes a file, and by their ids the sessions to read in it."""
        (path, owners), reading = wanted, Reading([], Remarks([], []), [])
        try:
            for session in sessions_in(path, reading.remarks, self._threads) if owners else ():
                if owner := owners.get(session.id):
                    self._read(session, owner, reading)
        except (OSError, MemwikiError) as error:
            reading.remarks.problems.append(problem_of(error))
        return reading

    def _read(self, session: Session, owner: Owner, reading: Reading) -> None:
        name, redactor = as_a_name(session.id), self._redactor
        capture = SessionCapture(owner.project, place_at(session.folder, owner.clone))
        try:
            events = list(capture.stored(session.events, self._privacy))
        finally:
            reading.switches.extend((name, *switch) for switch in capture.switches)
        title = as_a_name(redactor.observed(owner.project, ""))
        conversation = Conversation(name, title, redactor.fingerprint, events, owner.worktree)
        reading.conversations.append((session.id, conversation))
