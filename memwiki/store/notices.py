"""What an unattended run has to tell the user. It waits for the next brief."""

from contextlib import suppress

from memwiki import limits
from memwiki.git.folders import is_tracked
from memwiki.store.files import read_limited, replace_file
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import text_in

_FILE = "notice.txt"


def leave(workspace: Workspace, notice: str) -> None:
    replace_file(workspace.local / _FILE, f"{waiting(workspace)} {notice}".strip().encode())


def waiting(workspace: Workspace) -> str:
    """One that came with a clone, or leads to another file, is not memwiki's word."""
    file = workspace.local / _FILE
    if not file.is_file() or file.is_symlink() or is_tracked(file):
        return ""
    return text_in(read_limited(file, limits.SETTINGS_BYTES))


def drop_if_told(workspace: Workspace, told: str) -> None:
    if (notice := waiting(workspace)) and notice in told:
        with suppress(OSError):
            (workspace.local / _FILE).unlink()
