"""Where each session that a hook has seen began. An agent may leave that folder, or remove it."""

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memwiki.errors import MemwikiError, quiet
from memwiki.git.folders import git_top, main_worktree
from memwiki.store.files import State, make_private
from memwiki.store.workspace import user_folder

_KEPT_SECONDS = 30 * 86_400
"""As long as the agents keep their transcripts."""


class Origin(NamedTuple):
    folder: str
    top: str
    """Of its worktree."""
    lasting_folder: str
    """The same place in the main worktree, which outlives the others."""
    transcript: str


def _state(session: str) -> State:
    name = re.sub(r"[^\w-]", "_", session)[:100]
    return State(user_folder() / "sessions" / f"{name}.json", quiet)


def _origin_in(state: State) -> Origin | None:
    return Origin(*map(state.text, Origin._fields)) if state.text("folder") else None


def origin_of(session: str) -> Origin | None:
    return _origin_in(_state(session)) if session else None


def note_origin(session: str, folder: Path, transcript: str) -> None:
    """The first folder stays. A hook goes on where this cannot be noted."""
    if not session and not transcript:
        return
    top = git_top(folder) or folder
    lasting = main_worktree(top) / folder.relative_to(top)
    origin = origin_of(session) or Origin(str(folder), str(top), str(lasting), "")
    with suppress(OSError, MemwikiError):
        make_private((state := _state(session or Path(transcript).stem)).path.parent)
        state.save(**origin._replace(transcript=transcript or origin.transcript)._asdict())


def handed_transcripts() -> list[Path]:
    """They may lie anywhere."""
    origins = (_origin_in(State(file, quiet)) for file in user_folder().glob("sessions/*.json"))
    return [Path(origin.transcript) for origin in origins if origin and origin.transcript]


def drop_old_origins() -> None:
    for file in user_folder().glob("sessions/*.json"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                file.unlink()
