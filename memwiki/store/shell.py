"""Command lines as this system's shells read them, and memwiki started in the background."""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

IS_WINDOWS = sys.platform == "win32"
# -P keeps a folder named memwiki in the repository off the import path.
THIS_PROGRAM = (sys.executable, "-P", "-m", "memwiki")


def split_command(line: str) -> list[str]:
    """On Windows a backslash belongs to a path. Raises ValueError for a quote left open."""
    if not IS_WINDOWS:
        return shlex.split(line)
    return [word.strip('"') for word in shlex.split(line, posix=False)]


def join_command(words: Iterable[str]) -> str:
    """On Windows the line may go to cmd, Git Bash or PowerShell, which all read double quotes."""
    if not IS_WINDOWS:
        return shlex.join(words)
    line = " ".join(word if re.fullmatch(r"[\w:./-]+", word) else f'"{word}"' for word in words)
    # To PowerShell a line that opens with a quote is a string, so the quote goes after the drive.
    return re.sub(r'^"(\w:|[\w/])', r'\1"', line)


def detach(arguments: Sequence[str], folder: Path) -> "subprocess.Popen[bytes]":
    # On Windows, with no console at all, each git that it starts would open a window.
    flags = ("CREATE_NO_WINDOW", "CREATE_NEW_PROCESS_GROUP")
    # A caller that waits for the end of our output would wait for an inherited pipe too.
    return subprocess.Popen(
        [*THIS_PROGRAM, *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=sum(getattr(subprocess, flag, 0) for flag in flags),
    )
