"""What tells one repository from another, whatever their folders are called."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memwiki.git.folders import git_top, is_bare, main_worktree, shared_git_dir
from memwiki.git.run import run_git

_REMOTE = r'(?im)^\s*\[remote "([^"]*)"\](?:[^\[]*?\n)?[ \t]*url[ \t]*=[ \t]*(?:"(.*?)"|([^#;\n]*))'
_ON_A_HOST = r"\w[\w+]*://(?:.*@)?([^/]+?)(?::\d*)?/([^?]*)|(?:[^/]*@)?([^/\\:]{2,}):(?!//)(.*)"
_MOST_LOCAL_CLONES = 5


class Identity(NamedTuple):
    place: str
    """It is the main worktree, a bare repository, or a folder outside git."""
    origin: str = ""
    stamp: str = ""
    """A renamed folder keeps its git config's stamp, and a new clone in its place does not."""

    def is_same_repository(self, other: "Identity") -> bool:
        """Only the origin counts: two clients' repositories may share a template and its remote."""
        if self.stamp and self.stamp == other.stamp:
            return True
        is_cloned = bool(self.origin or other.origin)
        return is_cloned and (self.origin or self.place) == (other.origin or other.place)


def repository_around(folder: Path) -> Path | None:
    """Give its main worktree."""
    try:
        top = git_top(folder.resolve())
    except (OSError, ValueError):
        return None
    return main_worktree(top) if top else None


def identity_of(place: Path) -> Identity:
    """No process is started."""
    with suppress(OSError, ValueError):
        info = _config(place).stat()
        origin = address_of(_remote_url(place), place)
        return Identity(str(place), origin, f"{info.st_ino}-{info.st_mtime_ns}")
    return Identity(str(place))


def clone_stamp(folder: Path) -> str:
    """It is the same for all of one clone's folders, also after a move, and empty outside git."""
    with suppress(OSError, ValueError):
        place = folder if is_bare(folder) else folder.is_dir() and repository_around(folder)
        if place:
            git = _config(place).parent
            made = (git / "description").stat().st_mtime_ns if (git / "description").exists() else 0
            return f"{git.stat().st_ino}-{made}"  # a new clone may get the inode of a deleted one
    return ""


def first_commits(place: Path, seconds: float | None) -> list[str]:
    options = "--max-parents=0", "--first-parent", "--branches"
    return run_git(place, "rev-list", *options, seconds=seconds).text.split()


def address_of(url: str, start: Path) -> str:
    """Give host and path with no credentials, so that the spellings of one remote compare equal.

    A remote on this machine that is a clone itself stands for its own origin.
    """
    if not url:
        return ""
    for _ in range(_MOST_LOCAL_CLONES):
        if found := re.match(_ON_A_HOST, url):
            host, path = found[1] or found[3], found[2] or found[4] or ""
            address = f"{host.removeprefix('ssh.')}/{path.strip('/')}"
            return address.casefold().removesuffix(".git")
        with suppress(OSError, ValueError):
            start = (start / os.path.expanduser(url.removeprefix("file://"))).resolve()
            start = main_worktree(start.parent if start.name == ".git" else start)
        if not (url := _remote_url(start)):
            break
    return str(start)


def _config(place: Path) -> Path:
    return (place if is_bare(place) else shared_git_dir(place)) / "config"


def _remote_url(place: Path) -> str:
    """Take that of `origin`, or else of the only remote."""
    with suppress(OSError, ValueError):
        config = os.fsdecode(_config(place).read_bytes())
        urls = {name: quoted or bare.strip() for name, quoted, bare in re.findall(_REMOTE, config)}
        return str(next(iter(urls.values())) if len(urls) == 1 else urls.get("origin", ""))
    return ""
