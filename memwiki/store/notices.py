"""What an unattended run has to tell the user. It waits for the next brief."""

from contextlib import suppress

from memwiki import limits
from memwiki.git.folders import is_tracked
from memwiki.store.files import read_limited, replace_file
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import text_in

_FILE = "notice.txt"


def leave(workspace: Workspace, notice: str, in_place_of: str = "") -> None:
    """`in_place_of` is how an earlier notice starts that is out of date. `notice` may be empty."""
    old = _lines(workspace)
    kept = [line for line in old if not (in_place_of and line.startswith(in_place_of))]
    if (new := list(dict.fromkeys(filter(None, [*kept, " ".join(notice.split())])))) != old:
        replace_file(workspace.local / _FILE, "\n".join(new).encode())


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
