"""What an unattended run has to tell the user. It waits for the next brief."""

import os
import zlib
from contextlib import suppress

from memwiki import limits
from memwiki.errors import quiet
from memwiki.git.folders import is_tracked
from memwiki.store.files import State, read_limited, replace_file
from memwiki.store.workspace import Workspace, user_folder
from memwiki.text.encoding import text_in
from memwiki.text.prose import shorten

_FILE = "notice.txt"
UPDATE, SYNC = "update the wiki", "sync the wiki"
_BY_HAND = "See `memwiki status`, mend that, and run `memwiki ingest`."


def leave(workspace: Workspace, notice: str) -> None:
    if (line := " ".join(notice.split())) not in (old := _lines(workspace)):
        replace_file(workspace.local / _FILE, "\n".join([*old, line]).encode())


def waiting(workspace: Workspace) -> str:
    return " ".join(_lines(workspace))


def _lines(workspace: Workspace) -> list[str]:
    """One that came with a clone, or leads to another file, is not memwiki's word."""
    file = workspace.local / _FILE
    if not file.is_file() or file.is_symlink() or is_tracked(file):
        return []
    return text_in(read_limited(file, limits.SETTINGS_BYTES)).splitlines()


def drop_if_told(workspace: Workspace, told: str) -> None:
    if (notice := waiting(workspace)) and notice in told:
        with suppress(OSError):
            (workspace.local / _FILE).unlink()


def _lasting_state(workspace: Workspace, kind: str = "") -> State:
    """This holds until it is mended. It is kept at home, where no clone can put words in it."""
    name = f"{kind}{zlib.crc32(os.fsencode(workspace.local)):08x}.json"
    return State(user_folder() / "unattended" / name, quiet)


def note_run(workspace: Workspace, job: str, cause: str) -> None:
    """`cause` is what stopped the job, with the way on in a second line. None ends the count."""
    state = _lasting_state(workspace)
    if cause or state.number(f"{job} stops"):
        stops = state.number(f"{job} stops") + 1 if cause else 0
        state.save(**{f"{job} stops": stops, f"{job} cause": cause})


def what_stopped(workspace: Workspace) -> str:
    """Once may be chance. The way on is in a second line."""
    state = _lasting_state(workspace)
    for job in (UPDATE, SYNC):
        if (stops := state.number(f"{job} stops")) > 1:
            what, _, way = state.text(f"{job} cause").partition("\n")
            what, way = shorten(what.rstrip("."), 300), shorten(" ".join(way.split()), 300)
            return f"memwiki has failed to {job} {stops} times in a row: {what}.\n{way or _BY_HAND}"
    return ""


def note_left_waiting(workspace: Workspace, kept_off: list[str], for_a_model: list[str]) -> None:
    """Each has the last key of every such session."""
    if (kept_off, for_a_model) != left_waiting(workspace):
        _lasting_state(workspace).save(kept_off=kept_off, for_a_model=for_a_model)


def left_waiting(workspace: Workspace) -> tuple[list[str], list[str]]:
    state = _lasting_state(workspace)
    return state.texts("kept_off"), state.texts("for_a_model")


def rules_announced(workspace: Workspace) -> set[str]:
    return set(_lasting_state(workspace, "rules").texts("announced"))


def note_announced(workspace: Workspace, rules: set[str]) -> None:
    _lasting_state(workspace, "rules").save(announced=sorted(rules))
