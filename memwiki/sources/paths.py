"""One name for each file of a repository, however a system, shell or worktree spells its path."""

import posixpath
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from memwiki.git.folders import git_top, main_worktree
from memwiki.privacy.redactor import INNER_WORKTREE

# As Windows itself, its long form, a URL, Git Bash, WSL and Cygwin write a drive.
_DRIVE = re.compile(r"(?://[?.]/|/)?([a-z]):(?=/|$)|(?:/mnt|/cygdrive)?/([a-z])(?=/)", re.I)
_ALIAS = re.compile(r"//wsl(?:\$|\.localhost)/[^/]+|/private(?=/(?:tmp|var)/)|/System/Volumes/Data")
_HOME = re.compile(r"(?:[a-z]:)?/(?:home|Users)/[^/]+|/root(?=/|$)")
_AT_HOME = re.compile(r"(?:~|\$HOME|\$\{HOME\})(?=/)")


@lru_cache(maxsize=4096)
def spelled_alike(path: str) -> str:
    path = unquote(path[7:].removeprefix("localhost")) if path.startswith("file://") else path
    path = unicodedata.normalize("NFC", path.replace("\\", "/"))
    if alias := _ALIAS.match(path):
        path = path[alias.end() :]
    if drive := _DRIVE.match(path):
        path = f"{(drive[1] or drive[2]).lower()}:{path[drive.end() :]}"
    return posixpath.normpath(path) if path else ""


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:2] == ":"


@lru_cache(maxsize=4096)
def top_on_disk(folder: str) -> tuple[str, Path] | None:
    """The top of the worktree that a folder of this machine is in, and its main worktree."""
    with suppress(OSError, ValueError):
        if Path(folder).is_absolute() and (top := git_top(Path(folder))):
            return spelled_alike(str(top)), main_worktree(top.resolve())
    return None


def project_of(folder: str, wanted: Sequence[str]) -> str:
    """As claude-mem names it: the repository, and after a slash the worktree."""
    with suppress(OSError, ValueError):
        if Path(folder).is_dir() and (found := top_on_disk(folder)):
            names = dict.fromkeys([found[1].name, Path(found[0]).resolve().name])
            return unicodedata.normalize("NFC", "/".join(names))
    parts = INNER_WORKTREE.split(spelled_alike(folder))[0].split("/")
    return next((part for part in reversed(parts) if part in wanted), parts[-1])


class Owner(NamedTuple):
    """Whose a session is."""

    project: str
    clone: str
    """The name of the folder that it worked in, which need not be the project's."""
    worktree: str


class Place:
    """Where one session worked."""

    def __init__(self, folder: str, project: str) -> None:
        self._folder, self.repository = spelled_alike(folder), project.partition("/")[0]
        name = f"/{project.rpartition('/')[2]}/"
        by_name = "".join(f"{self._folder}/".partition(name)[:2]).rstrip("/")
        found = top_on_disk(folder)
        top, self._main = found[0] if found else by_name, found[1] if found else None
        # A home folder that is kept in git is not the top of a project that has left it.
        self._top = top if name in f"{top}/" or name not in f"{self._folder}/" else by_name
        self._top = INNER_WORKTREE.split(self._top)[0]
        self.spellings = lru_cache(maxsize=20_000)(self._spellings)

    def _spellings(self, path: str, ran_in: str) -> tuple[str, str, str]:
        """As it was written, from where the call ran, and from the repository's top."""
        return path, (whole := self.absolute(path, ran_in)), self._inner(whole)

    def absolute(self, path: str, ran_in: str = "") -> str:
        """As far as the session's folder is known."""
        whole = self._folder
        for part in map(spelled_alike, (ran_in, path)):
            if (short := _AT_HOME.match(part)) and (home := _HOME.match(self._folder)):
                part = home[0] + part[short.end() :]
            whole = part if _is_absolute(part) or not whole else f"{whole.rstrip('/')}/{part}"
        return posixpath.normpath(whole)

    def name_of(self, path: str, ran_in: str = "") -> str:
        """From the repository's top; empty for a file of another."""
        return self.spellings(path, ran_in)[2]

    def _inner(self, whole: str) -> str:
        if not self._folder:
            return whole
        inner = _under(whole, self._top)
        if not inner and self._main:
            real = posixpath.realpath(whole) if "\0" not in whole else whole
            top, main = top_on_disk(posixpath.dirname(real)) or ("", None)
            inner = _under(spelled_alike(real), top) if main == self._main else ""
        return (INNER_WORKTREE.split(inner)[-1] if "worktrees/" in inner else inner).lstrip("/")


@lru_cache(maxsize=4)
def place_at(folder: str, project: str) -> Place:
    """Sessions in one folder name the same paths."""
    return Place(folder, project)


def _under(path: str, top: str) -> str:
    start = path[: len(top) + 1]
    is_inside = start == f"{top}/" or (top[1:2] == ":" and start.lower() == f"{top.lower()}/")
    return path[len(start) :] if is_inside else ""
