"""Where each session that a hook has seen began. An agent may leave that folder, or remove it."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memwiki.errors import MemwikiError, quiet
from memwiki.git.folders import git_top, is_bare, linked_worktrees, main_worktree
from memwiki.git.identity import clone_stamp, identity_of
from memwiki.store.files import State, make_private
from memwiki.store.workspace import user_folder

_ENDED = "ended"
_KEPT_SECONDS = 30 * 86_400
"""An origin is also kept for as long as its transcript is."""


class Origin(NamedTuple):
    folder: str
    top: str
    """This is the top of its worktree."""
    main: str
    """This is the main worktree, or the bare repository."""
    clone: str
    remote: str
    """With the clone's stamp, this tells when another repository has come to have the folder."""
    transcript: str = ""
    state: str = ""

    def lasting_folder(self) -> str:
        """Give its own, or else the same place in another worktree, or nothing if none is left."""
        main, inner = Path(self.main), Path(self.folder).relative_to(self.top)
        tops = [Path(self.top), main]
        with suppress(OSError, ValueError):
            tops += linked_worktrees(main)
        ours = (top / inner for top in tops if not is_bare(top) and clone_stamp(top) == self.clone)
        return str(next(filter(Path.is_dir, ours), ""))


def _state(session: str) -> State:
    name = re.sub(r"[^\w-]", "_", session)[:100]
    return State(user_folder() / "sessions" / f"{name}.json", quiet)


def _origin_in(state: State) -> Origin | None:
    origin = Origin(*map(state.text, Origin._fields))
    return origin if origin.folder and Path(origin.folder).is_relative_to(origin.top) else None


def origin_of(session: str) -> Origin | None:
    return _origin_in(_state(session)) if session else None


def has_ended(session: str) -> bool:
    return bool(session and end_of(session))


def end_of(session: str) -> int:
    """Give when a hook was told of it, in epoch milliseconds, or 0 if none was."""
    return _end_in(_state(session))


def _end_in(state: State) -> int:
    with suppress(OSError):
        return int(state.path.stat().st_mtime * 1000) if state.text("state") == _ENDED else 0
    return 0


def note_origin(session: str, folder: Path, transcript: str, *, is_its_end: bool) -> None:
    """The first folder stays. A hook goes on where this cannot be noted."""
    if not session and not transcript:
        return
    main = main_worktree(top := git_top(folder) or folder)
    origin = origin_of(session) or Origin(
        str(folder), str(top), str(main), clone_stamp(top), identity_of(main).origin
    )
    ended = _ENDED if is_its_end else ""
    origin = origin._replace(transcript=transcript or origin.transcript, state=ended)
    with suppress(OSError, MemwikiError):
        make_private((state := _state(session or Path(transcript).stem)).path.parent)
        state.save(**origin._asdict())
        state.path.touch()  # its time tells when the session last ended


def handed_transcripts() -> dict[Path, int]:
    """They may lie anywhere. Each comes with its session's end, as `end_of` gives it."""
    states = (State(file, quiet) for file in user_folder().glob("sessions/*.json"))
    ends = ((_origin_in(state), _end_in(state)) for state in states)
    handed = [(end, origin.transcript) for origin, end in ends if origin and origin.transcript]
    return {Path(transcript): end for end, transcript in sorted(handed)}


def drop_old_origins() -> None:
    for file in user_folder().glob("sessions/*.json"):
        with suppress(OSError):
            is_old = time.time() - file.stat().st_mtime > _KEPT_SECONDS
            if is_old and not os.path.isfile(State(file, quiet).text("transcript")):
                file.unlink()
