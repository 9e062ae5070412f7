"""Capture the transcripts that have changed since the last run."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memwiki.agents import AGENTS
from memwiki.capture.keeping import Keeper
from memwiki.capture.ownership import Ownership
from memwiki.conversations.store import name_of
from memwiki.errors import MemwikiError, Progress, quiet
from memwiki.limits import MIB
from memwiki.sources.observation import PARSER_VERSION
from memwiki.sources.paths import Owner, place_at, top_on_disk
from memwiki.sources.redaction import as_a_name
from memwiki.sources.scope import Scope
from memwiki.sources.transcripts.codex_threads import Threads
from memwiki.sources.transcripts.lines import Session, problem_of
from memwiki.sources.transcripts.source import is_blank, sessions_in
from memwiki.store.files import State
from memwiki.store.sessions import origin_of
from memwiki.text.prose import counted
from memwiki.wiki.claims import digest

if TYPE_CHECKING:
    from memwiki.capture.reading import Reading

_WORTH_HELPERS = 20 * MIB


@dataclass
class _Changed:
    """A file that is to be read."""

    path: Path
    stamp: str
    stamp_of_this_scope: str
    """It becomes the stamp where a session was left out, which another run may take."""
    owners: dict[str, Owner] = field(default_factory=dict)
    """Of the sessions to read, by id."""
    new_in: dict[str, str] = field(default_factory=dict)
    """The folders of those that have no conversation yet."""
    names: list[str] = field(default_factory=list)
    is_to_tell_again: bool = False
    drops_undone: bool = False


class TranscriptCapture:
    def __init__(
        self, keeper: Keeper, scope: Scope, is_unattended: bool, handed: Mapping[Path, int]
    ) -> None:
        self._keeper, self._captured, self._scope = keeper, keeper.captured, scope
        self._is_unattended, self._handed = is_unattended, handed
        self._ownership = Ownership(keeper.workspace, scope, keeper.may_write)
        self._state = State(keeper.store.folder / "cursors.json", quiet)
        self._cursors = self._state.mapping("files")
        """For each file that needs no reading: its stamp, and the names of its conversations."""
        self._unknown, self._helpers = list[Path](), 0
        self._unread: dict[str, list[Path]] = defaultdict(list)
        """The files of sessions that are known but cannot be taken, by the cause."""
        self.names: set[str] = set()
        """Of the conversations that the files have. An empty one kept nothing."""

    @cached_property
    def _stored(self) -> set[str]:
        return set(self._keeper.store.files())

    def take(self, files: Sequence[Path], progress: Progress, *, by_path: bool) -> None:
        """What is left out of files that were named `by_path` is told at each run."""
        threads, run = Threads(files), (self._scope, by_path, self._is_unattended)
        changed: list[_Changed] = []
        # A fork has a copy of the turns before it, which belong to the older file.
        for path in sorted(files, key=_last_written):
            stamp = self._stamp([path, Path(f"{path}-wal"), *threads.continuations(path)])
            # Whose a session is depends on the run. What is stored of it does not.
            of_this_scope = digest(stamp, repr(run), repr(path in self._handed))[:16]
            old_stamp, *names = self._cursors.get(str(path), "").split(" ")
            if old_stamp not in (stamp, of_this_scope) or {*names} - {""} - self._stored:
                changed.append(file := _Changed(path, stamp, of_this_scope))
                with self._noting_remarks(file, by_path):
                    self._find_owners(file, threads, by_path)
            else:
                self._note_names(path, names)
        readings = self._readings(changed, files) if changed else ()
        for done, (file, reading) in enumerate(zip(changed, readings, strict=True), 1):
            with self._noting_remarks(file, by_path):
                self._keep(file, reading)
            if not file.is_to_tell_again:
                self._cursors[str(file.path)] = " ".join([file.stamp, *file.names])
            self._note_names(file.path, file.names)
            progress(done, len(changed))

    @contextmanager
    def _noting_remarks(self, file: _Changed, by_path: bool) -> Iterator[None]:
        left_out, problems = self._count_left_out(), len(self._captured.problems)
        try:
            yield
        except (OSError, MemwikiError) as error:
            self._captured.problems.append(problem_of(error))
        file.is_to_tell_again |= len(self._captured.problems) > problems or (
            by_path and self._count_left_out() > left_out
        )

    def _note_names(self, path: Path, names: Sequence[str]) -> None:
        self.names.update(names)
        if len(names) == 1 and self._handed.get(path):
            self._captured.ends[names[0]] = self._handed[path]

    def _find_owners(self, file: _Changed, threads: Threads, by_path: bool) -> None:
        has_sessions = False
        for session in sessions_in(file.path, None, threads):
            has_sessions, file.drops_undone = True, session.deletes_undone_turns
            self._find_owner(session, file, by_path)
        if not has_sessions and not is_blank(file.path):
            self._unknown.append(file.path)

    def _find_owner(self, session: Session, file: _Changed, by_path: bool) -> None:
        keeper, ownership, name = self._keeper, self._ownership, name_of(as_a_name(session.id))
        # It stays this wiki's, also once its worktree is gone.
        known = keeper.read(name) if name in self._stored else None
        project = (
            known.project if known else ownership.project_taken(session, file.path, by_path=by_path)
        )
        if session.unread and (project or not session.folder):
            self._unread[f"memwiki cannot read {session.unread} yet"].append(file.path)
        elif not (project or session.folder or session.is_helper):
            self._unread["no folder is noted, so only --from takes them"].append(file.path)
        if session.unread or not project:
            file.stamp = file.stamp_of_this_scope
            return
        self._captured.has_sessions = True
        self._helpers += session.is_helper
        if session.is_helper and not known and not keeper.ingested:
            file.names.append("")  # its keys would serve only to withdraw what was ingested
            return
        worktree = _worktree_of(session) or (known.worktree if known else "")
        file.owners[session.id] = Owner(project, ownership.clone_of(session, worktree), worktree)
        file.new_in |= {} if known else {session.id: session.folder}

    def _readings(self, changed: Sequence[_Changed], files: Sequence[Path]) -> Iterator["Reading"]:
        from memwiki.capture.reading import Reader  # an idle poll does without

        read = Reader(self._keeper.redactor, self._keeper.echoes, files)
        wanted = [(file.path, file.owners) for file in changed]
        if sum(_size_of(path) for path, owners in wanted if owners) < _WORTH_HELPERS:
            return map(read, wanted)
        from memwiki.cores import spread

        return spread(read, wanted)

    def _keep(self, file: _Changed, reading: "Reading") -> None:
        self._captured.problems += reading.remarks.problems
        self._captured.left_out += reading.remarks.left_out
        for switch in reading.switches:
            self._captured.switches.note(*switch)
        for session, conversation in reading.conversations:
            place = place_at(file.new_in.get(session, ""), file.owners[session].clone)
            if file.new_in.get(session) and self._ownership.is_for_another_package(
                place, conversation
            ):
                file.stamp = file.stamp_of_this_scope
            else:
                is_kept = self._keeper.keep(conversation, drops_undone=file.drops_undone)
                file.names.append(conversation.name if is_kept else "")

    def _stamp(self, files: Sequence[Path]) -> str:
        """Under other rules a file is read again, since they may let more of it through."""
        sizes = []
        for file in files:
            with suppress(OSError):
                sizes.append(((info := file.stat()).st_size, info.st_mtime_ns))
        return digest(repr(sizes), self._keeper.redactor.fingerprint, str(PARSER_VERSION))[:16]

    def _count_left_out(self) -> int:
        unread = len(self._unknown) + sum(map(len, self._unread.values()))
        return unread + len(self._captured.left_out) + self._ownership.count_left_out()

    def finish(self) -> None:
        captured, keeper = self._captured, self._keeper
        captured.has_sessions |= bool(self.names)
        captured.other_wikis = self._ownership.other_wikis
        captured.other_projects = +self._ownership.other_projects
        if self._unknown:
            captured.left_out.append(
                f"Left out {counted(len(self._unknown), 'file')} in no format that memwiki knows, "
                f"such as {self._unknown[0]}. It reads the transcripts of "
                f"{', '.join(AGENTS.values())}, but not those of their oldest releases."
            )
        for cause, files in self._unread.items():
            sessions = counted(len(files), "session")
            captured.left_out.append(f"Left out {sessions}, such as in {files[0]}: {cause}.")
        if self._helpers:
            captured.left_out.append(
                f"Left out the words of {counted(self._helpers, 'subagent')}. "
                "A subagent's edits and commits count in the session that started it."
            )
        captured.left_out += self._ownership.left_out(keeper.redactor)
        if keeper.may_write and self._cursors != self._state.mapping("files"):
            with keeper.store.locked():
                self._state.save(files={f: c for f, c in self._cursors.items() if Path(f).exists()})


def _worktree_of(session: Session) -> str:
    if os.path.isdir(session.folder) and (top := top_on_disk(os.path.realpath(session.folder))):
        return top[0]
    return origin.top if (origin := origin_of(session.id)) else ""


def _size_of(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


def _last_written(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0
