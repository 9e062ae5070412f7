"""Capture the transcripts that have changed since the last run."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from memwiki.capture.keeping import Keeper
from memwiki.capture.ownership import Ownership
from memwiki.conversations.store import Conversation, name_of
from memwiki.errors import MemwikiError, cause_of, quiet
from memwiki.sources.database import is_database
from memwiki.sources.observation import PARSER_VERSION
from memwiki.sources.paths import top_on_disk
from memwiki.sources.redaction import as_a_name
from memwiki.sources.scope import Scope
from memwiki.sources.transcripts.codex_threads import Threads
from memwiki.sources.transcripts.lines import Remarks, Session
from memwiki.sources.transcripts.source import is_blank, sessions_in
from memwiki.store.files import State
from memwiki.store.sessions import origin_of
from memwiki.text.prose import counted
from memwiki.wiki.claims import digest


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

    def take(self, files: Sequence[Path], *, by_path: bool) -> None:
        """What is left out of files that were named `by_path` is told at each run."""
        threads, run = Threads(files), (self._scope, by_path, self._is_unattended)
        # A fork has a copy of the turns before it, which belong to the older file.
        for path in sorted(files, key=_last_written):
            stamp = self._stamp([path, Path(f"{path}-wal"), *threads.continuations(path)])
            # Whose a session is depends on the run. What is stored of it does not.
            of_this_scope = digest(stamp, repr(run), repr(path in self._handed))[:16]
            old_stamp, *names = self._cursors.get(str(path), "").split(" ")
            if old_stamp not in (stamp, of_this_scope) or {*names} - {""} - self._stored:
                left_out, problems = self._count_left_out(), len(self._captured.problems)
                names, is_whole = self._take_file(path, threads, by_path)
                is_untold = by_path and self._count_left_out() > left_out
                if len(self._captured.problems) == problems and not is_untold:
                    self._cursors[str(path)] = " ".join(
                        [stamp if is_whole else of_this_scope, *names]
                    )
            self.names.update(names)
            if len(names) == 1 and self._handed.get(path):
                self._captured.ends[names[0]] = self._handed[path]

    def _take_file(self, path: Path, threads: Threads, by_path: bool) -> tuple[list[str], bool]:
        """Gives the names of its conversations, and whether all of its sessions were taken."""
        captured, taken = self._captured, list[str | None]()
        try:
            for session in sessions_in(
                path, Remarks(captured.problems, captured.left_out), threads
            ):
                taken.append(self._take_session(session, path, by_path))
            if not taken and not is_blank(path):
                self._unknown.append(path)
        except OSError as error:
            captured.problems.append(f"{cause_of(error)}.")
        except MemwikiError as error:
            captured.problems.append(str(error))
        return [name for name in taken if name is not None], None not in taken

    def _take_session(self, session: Session, path: Path, by_path: bool) -> str | None:
        """Gives its conversation's name; empty if nothing is kept, and None if it is another's."""
        keeper, ownership, name = self._keeper, self._ownership, as_a_name(session.id)
        # It stays this wiki's, also once its worktree is gone.
        known = keeper.read(name_of(name)) if name_of(name) in self._stored else None
        project = (
            known.project if known else ownership.project_taken(session, path, by_path=by_path)
        )
        if session.unread and (project or not session.folder):
            self._unread[f"memwiki cannot read {session.unread} yet"].append(path)
        elif not (project or session.folder or session.is_helper):
            self._unread["no folder is noted, so only --from takes them"].append(path)
        if session.unread or not project:
            return None
        self._captured.has_sessions = True
        self._helpers += session.is_helper
        from memwiki.capture.redaction import SessionCapture  # an idle poll does without

        privacy, worktree = (
            keeper.privacy,
            _worktree_of(session) or (known.worktree if known else ""),
        )
        capture = SessionCapture(name, project, ownership.place_of(session, worktree))
        events = list(capture.stored(session.events, privacy))
        title = as_a_name(privacy.redactor.observed(project, ""))
        conversation = Conversation(name, title, privacy.redactor.fingerprint, events, worktree)
        if not known and ownership.is_for_another_package(session, conversation):
            return None
        is_kept = keeper.keep(conversation, drops_undone=is_database(path))
        return conversation.name if is_kept else ""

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
                f"such as {self._unknown[0]}. It reads the transcripts of Claude Code, Codex, "
                "Gemini CLI, OpenCode and Hermes, but not those of their oldest releases."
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


def _last_written(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0
