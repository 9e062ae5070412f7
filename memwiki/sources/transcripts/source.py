"""Transcript files as a source of observations."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from memwiki import limits
from memwiki.errors import MemwikiError, cause_of
from memwiki.sources.database import errors_named, is_database, open_read_only
from memwiki.sources.observation import READING, Observation
from memwiki.sources.paths import project_of
from memwiki.sources.source import Selection, Source
from memwiki.sources.transcripts import claude_code, gemini, hermes, opencode
from memwiki.sources.transcripts.codex_threads import Threads
from memwiki.sources.transcripts.lines import Remarks, Session, records
from memwiki.store.shell import join_command
from memwiki.text.prose import counted
from memwiki.wiki.claims import digest

_OPENING_LINES, _FOLDERS_NAMED = 500, 3
_BEFORE_A_PROMPT = {"sessionId", "leafUuid", "snapshot"}
"""Keys of what Claude Code writes to a session in which nothing was said."""


def sessions_in(
    path: Path, remarks: Remarks | None = None, threads: Threads | None = None
) -> Iterator[Session]:
    """None in a file that is no transcript. Events are read only as they are asked for."""
    if is_database(path):
        yield from reader(path) if (reader := _database_reader(path)) else ()
        return
    readers = claude_code.session_in, gemini.session_in, (threads or Threads([path])).session_in
    for record in records(path, most_lines=_OPENING_LINES):
        for session_in in readers:
            if session := session_in(path, record, remarks):
                yield session
                return


def _database_reader(path: Path) -> Callable[[Path], Iterator[Session]] | None:
    with errors_named(path), closing(open_read_only(path)) as db:
        tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    return next((agent.sessions for agent in (hermes, opencode) if agent.is_own(tables)), None)


def is_transcript(path: Path) -> bool:
    return bool(_database_reader(path)) if is_database(path) else any(sessions_in(path))


class Transcripts(Source):
    def __init__(
        self, label: str, files: Sequence[Path], is_here: Callable[[str], bool] | None = None
    ) -> None:
        """`is_here` is given the folder of each session, and says whether to take it.

        Files that were named by their path have none. What they leave out is told at each run.
        """
        super().__init__(label)
        self.files, self._is_here, self._threads = files, is_here, Threads(files)
        self._cursor = "transcripts" if is_here else "transcripts_by_path"
        self._passes_others = False
        self._read: dict[str, tuple[str, list[str]]] = {}
        """For each file that was read to its end: its cursor so far, and the keys that are new."""
        self._unknown: list[Path] = []
        self._helpers = self._others = 0
        self._gone: dict[str, list[Path]] = defaultdict(list)
        """The files of sessions whose folder is no more, by that folder."""
        self._unread: dict[str, list[Path]] = defaultdict(list)
        """The files of sessions that are known but cannot be taken, by the cause."""

    def read(self, selection: Selection) -> Iterator[Observation]:
        """A file that has not changed, and whose turns are all in the ledger, is not opened."""
        saved = selection.cursors.mapping(self._cursor) if selection.cursors else {}
        self._passes_others = not self._is_here and any(str(path) in saved for path in self.files)
        # A fork has a copy of the turns before it, which belong to the older file.
        for path in sorted(self.files, key=_last_written):
            kin = [path, Path(f"{path}-wal"), *self._threads.continuations(path)]
            stamp, before = _stamp(kin, selection.rules), len(self.problems)
            old_stamp, *keys = saved.get(str(path), "-").split()
            if old_stamp == stamp and all(map(selection.is_done, keys)):
                self._read[str(path)] = " ".join([stamp, *keys]), []
                self.resumed |= bool(keys)
                continue
            keys, left_out = [], self._count_left_out()
            try:
                for observation in self._observations(path, selection):
                    keys.append(observation.key)
                    yield observation
            except OSError as error:
                self.problems.append(f"{cause_of(error)}.")
            except MemwikiError as error:
                self.problems.append(str(error))
            is_untold = selection.is_unattended or not self._is_here
            is_untold &= self._count_left_out() > left_out
            if len(self.problems) == before and not is_untold:
                self._read[str(path)] = stamp, keys
        self.left_out += self._what_was_left_out(selection.projects)

    def add_cursor(self, cursors: dict[str, Any], kept: Set[str]) -> None:
        for file, (known, keys) in self._read.items():
            cursors.setdefault(self._cursor, {})[file] = " ".join(
                [known, *(key for key in keys if key in kept)]
            )

    def _observations(self, path: Path, selection: Selection) -> Iterator[Observation]:
        from memwiki.sources.turns import observations_of  # slow, and an idle poll reads no file

        is_known = False
        for session in sessions_in(path, Remarks(self.problems, self.left_out), self._threads):
            is_known, folder = True, session.folder
            is_here = not self._is_here or self._is_here(folder)
            if session.unread and (is_here or not folder):
                self._unread[f"memwiki cannot read {session.unread} yet"].append(path)
            elif is_here:
                project = project_of(folder, selection.projects)
                self._helpers += session.is_helper
                # A session in which nothing was said is no sign of a wrong source.
                names = {project, project.partition("/")[0]}
                is_wanted = not folder or not names.isdisjoint(selection.projects or names)
                self.resumed |= project.partition("/")[0] in (selection.projects or [project])
                if not is_wanted and not self._is_here:
                    self._others += 1
                    if self._passes_others:
                        self.passed_over += [(project, session.id)] * (not session.is_helper)
                        continue
                yield from observations_of(
                    session.events, session.id, project, folder, selection.taken
                )
            elif folder and not session.is_helper and not os.path.exists(folder):
                self._gone[folder].append(path)
            elif not folder and not session.is_helper:
                self._unread["no folder is noted, so only --from takes them"].append(path)
        if not is_known and not _is_blank(path):
            self._unknown.append(path)

    def _count_left_out(self) -> int:
        gone, helpers = sum(map(len, self._gone.values())), self._helpers * (not self._is_here)
        unread = len(self._unknown) + sum(map(len, self._unread.values()))
        return unread + len(self.left_out) + gone + helpers + self._others

    def _what_was_left_out(self, projects: Sequence[str]) -> Iterator[str]:
        if self._unknown:
            yield (
                f"Left out {counted(len(self._unknown), 'file')} in no format that memwiki knows, "
                f"such as {self._unknown[0]}. It reads the transcripts of Claude Code, Codex, "
                "Gemini CLI, OpenCode and Hermes, but not those of their oldest releases."
            )
        for cause, files in self._unread.items():
            yield f"Left out {counted(len(files), 'session')}, such as in {files[0]}: {cause}."
        if self._helpers:
            yield (
                f"Left out the words of {counted(self._helpers, 'subagent')}. "
                "A subagent's edits and commits count in the session that started it."
            )
        # A folder that bears the project's name comes first.
        gone = sorted(self._gone, key=lambda folder: not any(name in folder for name in projects))
        for folder in gone[:_FOLDERS_NAMED]:
            name, files = project_of(folder, projects), self._gone[folder]
            flags = [
                "--from",
                os.path.commonpath(files),
                *["--project", name] * (name not in projects),
            ]
            yield (
                f"Left out {counted(len(files), 'session')} in {folder}, which is gone. If that "
                f"was this repository, run `{join_command(['memwiki', 'ingest', *flags])}`."
            )
        if more := sum(len(self._gone[folder]) for folder in gone[_FOLDERS_NAMED:]):
            yield f"Left out {counted(more, 'more session')} in other folders that are gone."


def _is_blank(path: Path) -> bool:
    """Nothing has been said in it yet."""
    if first := next(records(path), None):
        return "type" in first and bool(first.keys() & _BEFORE_A_PROMPT)
    with path.open("rb") as file:
        return path.suffix == ".jsonl" and b"\n" not in file.read(limits.MIB).strip()


def _last_written(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0


def _stamp(files: Sequence[Path], rules: str) -> str:
    sizes = []
    for file in files:
        with suppress(OSError):
            sizes.append(((info := file.stat()).st_size, info.st_mtime_ns))
    return digest(repr(sizes), rules, str(READING))[:16]
