"""Transcript files as a source of observations."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from memwiki.errors import MemwikiError, cause_of
from memwiki.git.folders import git_top, main_worktree
from memwiki.sources.database import is_database
from memwiki.sources.observation import Observation
from memwiki.sources.source import Selection, Source
from memwiki.sources.transcripts import claude_code, codex, hermes
from memwiki.sources.transcripts.lines import Session, records
from memwiki.wiki.claims import digest

_OPENING_RECORDS = 200


def sessions_in(path: Path, problems: list[str] | None = None) -> Iterator[Session]:
    """None in a file that is no transcript. Events are read only as they are asked for."""
    if is_database(path):
        yield from hermes.sessions(path) if hermes.is_hermes(path) else ()
        return
    for record in islice(records(path), _OPENING_RECORDS):
        for agent in (claude_code, codex):
            if opening := agent.opening(record):
                # A resumed session opens with the old one's records, but has a file of its own.
                is_named = agent is claude_code and re.fullmatch(r"[0-9a-f-]{36}", path.stem)
                name = path.stem if is_named or not opening[0] else opening[0]
                yield Session(name, opening[1], agent.events(records(path, problems)))
                return


def is_transcript(path: Path) -> bool:
    return hermes.is_hermes(path) if is_database(path) else any(sessions_in(path))


def transcripts_under(folder: Path) -> list[Path]:
    """A subagent's work is in its parent's transcript, as far as it matters."""
    found = [*folder.rglob("*.jsonl"), *folder.glob("state.db")]
    return sorted(path for path in found if path.parent.name != "subagents" and path.is_file())


class Transcripts(Source):
    def __init__(
        self, label: str, files: Sequence[Path], is_here: Callable[[str], bool] = lambda _: True
    ) -> None:
        """`is_here` is given the folder of each session, and says whether to take it."""
        super().__init__(label)
        self.files, self._is_here = files, is_here
        self._read: dict[str, tuple[str, list[str]]] = {}
        """For each file that was read to its end: its cursor so far, and the keys that are new."""

    def read(self, selection: Selection) -> Iterator[Observation]:
        """A file that has not changed, and whose turns are all in the ledger, is not opened."""
        saved = selection.cursors.mapping("transcripts") if selection.cursors else {}
        for path in self.files:
            stamp, before = _stamp(path, selection.rules), len(self.problems)
            old_stamp, *keys = saved.get(str(path), "-").split()
            if old_stamp == stamp and all(map(selection.is_done, keys)):
                self._read[str(path)], self.resumed = (
                    (" ".join([stamp, *keys]), []),
                    self.resumed or bool(keys),
                )
                continue
            keys = []
            try:
                for observation in self._observations(path, selection):
                    keys.append(observation.key)
                    yield observation
            except OSError as error:
                self.problems.append(f"{cause_of(error)}.")
            except MemwikiError as error:
                self.problems.append(str(error))
            if len(self.problems) == before:
                self._read[str(path)] = stamp, keys

    def add_cursor(self, cursors: dict[str, Any], kept: Set[str]) -> None:
        for file, (known, keys) in self._read.items():
            cursors.setdefault("transcripts", {})[file] = " ".join(
                [known, *(key for key in keys if key in kept)]
            )

    def _observations(self, path: Path, selection: Selection) -> Iterator[Observation]:
        from memwiki.sources.turns import observations_of  # slow, and an idle poll reads no file

        for name, folder, events in sessions_in(path, self.problems):
            if self._is_here(folder):
                project = unicodedata.normalize("NFC", _project(folder, selection.projects))
                yield from observations_of(
                    events, name, project, folder=folder, was_taken=selection.was_taken
                )


def _project(folder: str, wanted: Sequence[str]) -> str:
    """As claude-mem names it: the repository, and after a slash the worktree."""
    try:
        top = (
            git_top(Path(folder)) if Path(folder).is_absolute() and Path(folder).is_dir() else None
        )
    except (OSError, ValueError):
        top = None
    if top:
        return "/".join(dict.fromkeys([main_worktree(top).name, top.name]))
    parts = [part for part in re.split(r"[/\\]", folder) if part] or [""]
    return next((part for part in reversed(parts) if part in wanted), parts[-1])


def _stamp(file: Path, rules: str) -> str:
    sizes = []
    for part in (file, Path(f"{file}-wal")):
        with suppress(OSError):
            sizes.append(((info := part.stat()).st_size, info.st_mtime_ns))
    return digest(repr(sizes), rules)[:16]
