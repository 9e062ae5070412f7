"""The repository of the code that a wiki is about. It is only asked, and never for long."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from memwiki.git.run import ask_git, literal, run_git

_TRUNKS = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master", "refs/heads/trunk")


class CodeRepository(NamedTuple):
    """Paths are relative to `top`."""

    top: Path
    wiki: Path
    """Where it lies inside, it is no part of the code."""

    def tracked_files(self) -> list[str]:
        inside = self.wiki.is_relative_to(self.top)
        own = f"{self.wiki.relative_to(self.top).as_posix()}/" if inside else "wiki/"
        return [f for f in run_git(self.top, "ls-files", "-z").fields if not f.startswith(own)]

    def present_files(self) -> list[str]:
        """With those that are neither tracked nor ignored."""
        return self._ask("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")

    def changed_files(self) -> list[str]:
        """Since the branch left the trunk, uncommitted changes included, less memwiki's own."""
        since = ("--no-ext-diff", "--no-textconv", "--merge-base", self._trunk(), "--")
        # Counting lines leaves out a file that was only touched.
        counted = self._ask("diff-index", "--numstat", "-z", *since, ".", *self._less_the_wiki())
        paths = [entry.split("\t", 2)[-1] for entry in counted.split("\0") if entry]
        if ".gitignore" in paths:
            lines = self._ask("diff-index", "-p", "-U0", *since, ".gitignore").partition("\n@@")[2]
            if not re.search(r"(?m)^[-+](?!.*memwiki)\s*\S", lines):
                paths.remove(".gitignore")
        return [path for path in paths if path.isprintable()]

    def has_landed_since(self, seconds: int, paths: Sequence[str]) -> bool:
        """Whether the trunk has a later commit that touches one of these, or with none, any."""
        inside = [literal(path) for path in paths if not re.match(r"[/~]|\.\./|\w:", path)]
        among = ("--", *(inside or ["."]), *self._less_the_wiki())
        return bool(self._ask("rev-list", "-1", f"--max-age={seconds}", self._trunk(), *among))

    def latest_subjects(self) -> list[str]:
        return self._ask("log", "--format=%s", "--max-count=1000").splitlines()

    def _trunk(self) -> str:
        present = self._ask("for-each-ref", "--format=%(refname)", *_TRUNKS).split()
        return next((ref for ref in _TRUNKS if ref in present), "HEAD")

    def worktrees(self) -> set[Path]:
        listed = self._ask("worktree", "list", "--porcelain").splitlines()
        return {self.top, *(Path(line[9:]) for line in listed if line.startswith("worktree "))}

    def moves(self) -> dict[str, str]:
        """Each path's latest fate: its new name, or nothing where it was deleted."""
        options = ("--name-status", "-z", "-M", "--diff-filter=DR")
        # Only what is staged: before that, a move looks like a deletion.
        listed = self._ask("diff-index", "--cached", *options, "HEAD")
        listed += self._ask("log", "--format=", "--max-count=2000", *options)
        fields, moves = iter(listed.split("\0")), dict[str, str]()
        for status in fields:
            if status.strip():
                old = next(fields, "")
                moves.setdefault(old, next(fields, "") if status.strip()[0] == "R" else "")
        return moves

    def removed_lines(self, paths: tuple[str, ...]) -> str:
        """The lines that were ever taken out of these files."""
        options = ("-p", "-U0", "--no-textconv", "--no-ext-diff")
        named = ("--", *map(literal, paths))
        diff = self._ask("diff-index", *options, "HEAD", *named)
        diff += self._ask("log", "--format=", "--max-count=200", *options, *named)
        return "\n".join(line for line in diff.splitlines() if line.startswith("-"))

    def may_have_word(self, word: str) -> bool:
        """Outside prose. No answer in time is no proof that it is gone."""
        paths = (":(exclude)*.md", *self._less_the_wiki())
        return ask_git(self.top, "grep", "--untracked", "-IlwF", "-e", word, "--", *paths) != ""

    def _less_the_wiki(self) -> list[str]:
        return [f":(exclude,literal){self.wiki}"] if self.wiki.is_relative_to(self.top) else []

    def _ask(self, *arguments: str) -> str:
        return ask_git(self.top, *arguments) or ""
