"""The code's commits since a moment, on all branches, and its files then and now."""

import os
import re
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from memwiki import limits
from memwiki.errors import MemwikiError
from memwiki.git.code_repository import CodeRepository
from memwiki.git.folders import OWN_BRANCH, has_own_branch
from memwiki.git.run import Blobs, literal, run_git
from memwiki.wiki.names import TEAM_FILE

# Whatever the user's settings are, and with no download into a partial clone.
_PLAIN = ("-c", "protocol.allow=never", "-c", "log.showRoot=false", "-c", "core.quotePath=false")
_LOG = ("log", "--no-renames", "--no-show-signature", "--no-color", "--no-relative")
_PATCH = ("-p", "-U0", "--no-textconv", "--no-ext-diff", "--no-prefix")
_GREP = ("grep", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules")
_STAGED = ("diff-index", "--cached", "HEAD")
_PATTERN_CHARS = 20_000
"""Windows takes no longer command line."""


class NoAnswerError(MemwikiError):
    """Git is missing or failed, or the time is up. That proves nothing about the code."""


class CodeCommit(NamedTuple):
    id: str
    parents: list[str]
    written: int
    """A rebase keeps this, the author's time in seconds."""
    landed: int
    changes: dict[str, str]
    """This has each path's status letter. A merge has none, and nor has the first commit."""


class CodeHistory:
    """Each question goes to git once, and only when it is first asked."""

    def __init__(
        self, code: CodeRepository, since: int, deadline: float | None = None, ref: str = ""
    ) -> None:
        """`since` is in seconds, and `deadline` on the monotonic clock.

        With `ref`, that commit is today's code, and the working tree counts for nothing.
        """
        self.code, self._deadline, self.ref = code, deadline, ref
        self._code_only = ("--", ".", *code.wiki_exclusion())
        self._since = f"--max-age={max(since, 1)}"
        self._blobs = Blobs(code.top, *_PLAIN)
        self._failed: dict[object, str] = {}
        self._renames: dict[str, dict[str, str]] = {}

    def close(self) -> None:
        self._blobs.close()

    def time_left(self) -> float | None:
        left = None if self._deadline is None else self._deadline - time.monotonic()
        if left is not None and left <= 0:
            raise NoAnswerError("git did not answer in time")
        return left

    def _git(self, *arguments: str, stdin: str = "") -> str:
        """Exit code 1 is an answer: nothing was found."""
        if (arguments, stdin) not in self._failed:
            given, seconds = os.fsencode(stdin), self.time_left()
            done = run_git(self.code.top, *_PLAIN, *arguments, stdin=given, seconds=seconds)
            if done.code in (0, 1):
                return os.fsdecode(done.out)
            self._failed[arguments, stdin] = done.cause
        raise NoAnswerError(self._failed[arguments, stdin])

    @cached_property
    def head(self) -> str:
        """It is empty before the first commit."""
        return self._git("rev-parse", "--quiet", "--verify", self.ref or "HEAD").strip()

    @cached_property
    def is_shallow(self) -> bool:
        return self._git("rev-parse", "--is-shallow-repository").strip() == "true"

    @cached_property
    def commits(self) -> dict[str, CodeCommit]:
        """Parents come before children. The reflog still has a branch that was deleted."""
        options = ("--format=%x01%H %at %ct %P", "--name-status", "-z", "--date-order", self._since)
        among = ("--sparse", "--full-history", *self._code_only)
        refs = ("--branches", "--remotes", "--reflog", "HEAD", "--not", *self._wiki_branches())
        listed = self._git(*_LOG, *options, *refs, *among)
        commits: list[CodeCommit] = []
        fields = iter(listed.split("\0"))
        for field in filter(None, fields):
            if field[0] == "\x01":
                name, written, landed, *parents = field[1:].split()
                commits.append(CodeCommit(name, parents, int(written), int(landed), {}))
            else:
                commits[-1].changes[next(fields)] = field.strip()
        return {commit.id: commit for commit in reversed(commits)}

    def _wiki_branches(self) -> list[str]:
        """Fetched from the code's remote, a wiki's own branch is no branch of the code."""
        if not has_own_branch(self.code.top):
            return []
        names = f"refs/remotes/*/{OWN_BRANCH}"
        refs = self._git("for-each-ref", "--format=%(refname)", "--no-merged=HEAD", names).split()
        return [ref for ref in refs if self._blobs.read(f"{ref}:{TEAM_FILE}", limits.MIB)]

    @cached_property
    def order(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.commits)}

    @cached_property
    def _times(self) -> list[int]:
        return sorted(commit.written for commit in self.commits.values() if commit.changes)

    def next_written(self, seconds: int) -> int:
        """Tell when the first commit from this moment on was written."""
        place = bisect_left(self._times, seconds)
        return self._times[place] if place < len(self._times) else seconds

    def ancestors(self, commit: str) -> set[str]:
        """A commit is among its own."""
        found, waiting = set(), [commit]
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += self.commits[name].parents if name in self.commits else []
        return found

    @cached_property
    def on_this_branch(self) -> set[str]:
        return self.ancestors(self.head)

    def checked_out_at(self, seconds: int) -> str:
        """Give this branch's commit at a moment, or its first if it had none yet."""
        name = self.head
        while (commit := self.commits.get(name)) and commit.landed > seconds and commit.parents:
            name = commit.parents[0]
        return name

    @cached_property
    def touching(self) -> dict[str, list[CodeCommit]]:
        found: dict[str, list[CodeCommit]] = defaultdict(list)
        for commit in self.commits.values():
            for path in commit.changes:
                found[path].append(commit)
        return dict(found)

    def read(self, commit: str, path: str) -> bytes | None:
        self.time_left()
        data = self._blobs.read(f"{commit}:{path}", limits.PAGE_BYTES)
        if data is None and self._blobs.lacks(commit, path):
            raise NoAnswerError(f"git cannot read {path} in {commit[:7]}, as in a partial clone")
        return data

    @cached_property
    def present(self) -> dict[str, str]:
        """Give git's tag for each file. Until it is staged, a move looks like a deletion."""
        if self.ref:
            paths = self._git("ls-tree", "-rz", "--name-only", self.head).split("\0")
            return {p: "H" for p in paths if p and not p.startswith(self.code.wiki_prefix)}
        options = ("-z", "-t", "--cached", "--others", "--exclude-standard")
        entries = self._git("ls-files", *options, *self._code_only).split("\0")
        return {entry[2:]: entry[0] for entry in entries if entry}

    @cached_property
    def untracked(self) -> list[str]:
        return [path for path, tag in self.present.items() if tag == "?"]

    def ignored(self, paths: Collection[str]) -> set[str]:
        asked = "".join(f"./{path}\0" for path in paths)
        done = run_git(self.code.top, "check-ignore", "-z", "--stdin", stdin=os.fsencode(asked))
        # It fails on a path in a submodule or behind a symlink, of which nothing can be said.
        return {path[2:] for path in done.fields} if done.code in (0, 1) else set(paths)

    def renames(self, commit: str = "") -> dict[str, str]:
        """Give those of one commit, or else the staged ones. A deleted file has no new name."""
        if self.ref and not commit:
            return {}
        if commit not in self._renames:
            between = ("diff-tree", "-r", f"{commit}^", commit) if commit else _STAGED
            listed = self._git(*between, "--name-status", "-z", "-M", "--diff-filter=DR", "--")
            fields, found = iter(listed.split("\0")), self._renames.setdefault(commit, {})
            for status in filter(None, fields):
                old = next(fields)
                found[old] = next(fields) if status[0] == "R" else ""
        return self._renames[commit]

    def files_with(self, words: Collection[str]) -> dict[str, set[str]]:
        """Find where each stands today, perhaps inside a longer word."""
        matches: dict[str, set[str]] = defaultdict(set)
        places = [self.head if self.ref else "--untracked"]
        if "S" in self.present.values():  # a sparse checkout has files in the index alone
            places.append("--cached")
        for where in places if words else ():
            asked = (*_GREP, "-aozE", "-f", "-", where, *self._code_only)
            listed = self._git(*asked, stdin=_any_of(words))
            for path, _, match in (line.partition("\0") for line in listed.split("\n")):
                matches[match].add(path.removeprefix(f"{where}:"))
        # Of two words that start alike, git reports the longer.
        return {w: {p for m, paths in matches.items() if w in m for p in paths} for w in words}

    def removals(
        self, words: Collection[str], paths: Collection[str] = ()
    ) -> Iterator[tuple[str, str, str]]:
        """Give the commit, path and removed lines of each change that may have taken a word out.

        The latest first. What is not committed has no commit. With `paths`, only in those.
        """
        ordered = sorted(words)
        step = _PATTERN_CHARS // (2 * max(map(len, ordered), default=1) + 1)
        among = ("--", *map(literal, paths)) if paths else self._code_only
        log = (*_LOG, "--format=%x01%H", "--date-order", "--full-history", self._since)
        for start in range(0, len(ordered), step):
            pattern = _any_of(ordered[start : start + step])
            options = (*_PATCH, f"-G{pattern}", "--diff-filter=MD", self.head, *among)
            uncommitted = "" if self.ref else self._git("diff-index", *options)
            for record in f"\n{uncommitted}\n{self._git(*log, *options)}".split("\n\x01"):
                commit, _, patch = record.partition("\n")
                for file in f"\n{patch}".split("\ndiff --git ")[1:]:
                    path, *lines = re.findall(r"(?m)^-(.*)", file) or [""]
                    yield commit, path.removeprefix("-- ").rstrip("\t"), "\n".join(lines)

    def changes_since(self, commit: str) -> str:
        return self._git("diff-tree", "-r", *_PATCH, commit, "HEAD", *self._code_only)

    def merge_base(self, ref: str) -> str:
        commit = f"{ref}^{{commit}}"
        if not self._git("rev-parse", "--quiet", "--verify", "--end-of-options", commit):
            raise MemwikiError(f"Git knows no commit `{ref}`. Fetch it first.")
        if base := self._git("merge-base", "--end-of-options", ref, "HEAD").strip():
            return base
        advice = " Run `git fetch --unshallow` first." if self.is_shallow else ""
        raise MemwikiError(f"`{ref}` and HEAD have no commit in common here.{advice}")

    def commits_since(self, base: str) -> set[str]:
        return set(self._git("rev-list", f"{base}..HEAD", "--").split())

    def branch_with(self, commit: str) -> str:
        options = ("--count=1", "--format=%(refname:short)", "--contains", commit)
        return self._git("for-each-ref", *options, "refs/heads", "refs/remotes").strip()


def _any_of(words: Collection[str]) -> str:
    """Make one extended pattern, since git takes minutes over as many fixed strings."""
    return "|".join(re.sub(r"[][.*+?^$(){}|\\]", r"\\\g<0>", word) for word in words)
