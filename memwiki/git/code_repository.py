"""The repository of the code that a wiki is about. It is only asked, and never for long."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memwiki.git.folders import git_dir
from memwiki.git.run import ask_git, literal, run_git

_LARGE_INDEX_BYTES = 2_000_000
"""About 20,000 files."""
_TRUNKS = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master", "refs/heads/trunk")


class CodeRepository(NamedTuple):
    """Paths are relative to `top`."""

    top: Path
    wiki: Path
    """Where it lies inside, it is no part of the code."""

    @property
    def wiki_prefix(self) -> str:
        inside = self.wiki.is_relative_to(self.top)
        return f"{self.wiki.relative_to(self.top).as_posix()}/" if inside else "wiki/"

    def tracked_files(self) -> list[str]:
        own = self.wiki_prefix
        return [f for f in run_git(self.top, "ls-files", "-z").fields if not f.startswith(own)]

    def changed_files(self, trunk: str, likely: Callable[[], Sequence[str]]) -> list[str]:
        """Since the branch left the trunk, uncommitted changes included, less memwiki's own.

        Where looking at every file would take long, of uncommitted changes only the `likely`.
        """
        since = ("--no-ext-diff", "--no-textconv", "--merge-base", trunk)
        counted, among = "", ["."]
        if self._is_large():
            counted = self._ask(
                "diff-tree",
                "-r",
                "--numstat",
                "-z",
                *since,
                "HEAD",
                "--",
                ".",
                *self.less_the_wiki(),
            )
            among = _inside(likely())
        # Counting lines leaves out a file that was only touched.
        options = ("--numstat", "-z", *since, "--", *among, *self.less_the_wiki())
        counted += self._ask("diff-index", *options) if among else ""
        paths = list(dict.fromkeys(e.split("\t", 2)[-1] for e in counted.split("\0") if e))
        if ".gitignore" in paths:
            patch = self._ask("diff-index", "-p", "-U0", *since, "--", ".gitignore")
            if not re.search(r"(?m)^[-+](?!.*memwiki)\s*\S", patch.partition("\n@@")[2]):
                paths.remove(".gitignore")
        return [path for path in paths if path.isprintable()]

    def _is_large(self) -> bool:
        with suppress(OSError):
            return (git_dir(self.top) / "index").stat().st_size > _LARGE_INDEX_BYTES
        return False

    def has_landed_since(self, trunk: str, seconds: int, paths: Sequence[str]) -> bool:
        """Whether the trunk has a later commit that touches one of these, or with none, any."""
        among = ("--", *(_inside(paths) or ["."]), *self.less_the_wiki())
        return bool(self._ask("rev-list", "-1", f"--max-age={seconds}", trunk, *among))

    def latest_subjects(self) -> list[str]:
        return self._ask("log", "--format=%s", "--max-count=1000").splitlines()

    def trunk(self) -> str:
        present = self._ask("for-each-ref", "--format=%(refname)", *_TRUNKS).split()
        return next((ref for ref in _TRUNKS if ref in present), "HEAD")

    def less_the_wiki(self) -> list[str]:
        return [f":(exclude,literal){self.wiki}"] if self.wiki.is_relative_to(self.top) else []

    def _ask(self, *arguments: str) -> str:
        return ask_git(self.top, *arguments) or ""


def _inside(paths: Sequence[str]) -> list[str]:
    return [literal(path) for path in paths if not re.match(r"[/~]|\.\./|\w:", path)]
