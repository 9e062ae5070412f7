"""Which repository a folder is in, and what git makes of the files there."""

import os
from pathlib import Path

from memwiki.git.run import literal, run_git
from memwiki.text.lines import appended

OWN_BRANCH = "memwiki"


def git_top(start: Path) -> Path | None:
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), None)


def git_dir(top: Path) -> Path:
    if (link := top / ".git").is_dir():
        return link
    return top / os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip()


def _common_dir(top: Path) -> Path | None:
    """Only a linked worktree has one."""
    try:
        own = git_dir(top)
        return (own / (own / "commondir").read_text("utf-8").strip()).resolve()
    except (OSError, ValueError):
        return None


def shared_git_dir(top: Path) -> Path:
    """All worktrees of a repository have this one in common."""
    return _common_dir(top) or git_dir(top)


def is_bare(place: Path) -> bool:
    return not (place / ".git").exists() and (place / "HEAD").is_file()


def linked_worktrees(top: Path) -> list[Path]:
    """Those whose folders are gone count as long as git lists them. `top` may be bare."""
    links = (top if is_bare(top) else shared_git_dir(top)).glob("worktrees/*/gitdir")
    return [
        (link.parent / os.fsdecode(link.read_bytes()).strip()).resolve().parent for link in links
    ]


def main_worktree(top: Path) -> Path:
    """A folder that is no linked worktree is its own."""
    if not (common := _common_dir(top)):
        return top
    return common.parent if common.name.startswith(".") else common


def own_git_dir(top: Path) -> Path:
    """A wiki on its own branch keeps its commits here, so that they outlive its folder."""
    return shared_git_dir(top) / OWN_BRANCH


def has_own_branch(folder: Path) -> bool:
    """Only a repository's top can have a wiki on its own branch. No clone brings that."""
    try:
        return (own_git_dir(folder) / "HEAD").is_file()
    except (OSError, ValueError):
        return False


def is_tracked(path: Path) -> bool:
    """A file in a tracked symlink or submodule counts too, and so does any letter case."""
    if not git_top(path.parent):
        return False
    above = path.parent.parent
    inner = f"{path.parent.name}/{path.name}".lower()
    found = run_git(above, "ls-files", "-z", "--", f":(icase,literal){path.parent.name}")
    if {inner, path.parent.name.lower()} & {name.lower() for name in found.fields}:
        return True
    return bool(run_git(path.parent, "ls-files", "-z", "--", f":(icase,literal){path.name}").out)


def ignored_files(folder: Path) -> set[str]:
    found = run_git(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
    return set(found.fields)


def is_submodule(folder: Path) -> bool:
    listed = run_git(folder.parent, "ls-files", "--stage", "-z", "--", literal(folder.name)).fields
    return any(f.startswith("160000") and f.endswith(f"\t{folder.name}") for f in listed)


def add_local_excludes(file: Path, patterns: list[str]) -> None:
    """`file` is git's `info/exclude`, which no commit carries."""
    old = file.read_bytes() if file.exists() else b""
    if added := appended(old, patterns)[len(old) :]:
        file.parent.mkdir(exist_ok=True)
        with file.open("ab") as opened:
            opened.write(added)
