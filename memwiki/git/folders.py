"""Which repository a folder is in, and what git makes of the files there."""

import os
from pathlib import Path

from memwiki.git.run import run_git


def git_top(start: Path) -> Path | None:
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), None)


def git_dir(top: Path) -> Path:
    link = top / ".git"
    return (
        link
        if link.is_dir()
        else top / os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip()
    )


def main_worktree(top: Path) -> Path:
    """The main worktree of a linked one; any other top folder is its own."""
    try:
        own = git_dir(top)
        common = (own / (own / "commondir").read_text("utf-8").strip()).resolve()
    except (OSError, ValueError):
        return top
    return common.parent if common.name.startswith(".") else common


def is_tracked(path: Path) -> bool:
    """Also true for a file in a tracked symlink or submodule, and in any letter case."""
    if not any((folder / ".git").exists() for folder in path.parents):
        return False
    above = path.parent.parent
    inner = f"{path.parent.name}/{path.name}".lower()
    found = run_git(above, "ls-files", "-z", "--", f":(icase,literal){path.parent.name}")
    if {inner, path.parent.name.lower()} & {name.lower() for name in found.fields}:
        return True
    return bool(run_git(path.parent, "ls-files", "-z", "--", f":(icase,literal){path.name}").out)


def ignored_files(folder: Path) -> set[str]:
    return set(
        run_git(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard").fields
    )


def init_repository(folder: Path) -> None:
    run_git(folder, "init", "--quiet")
