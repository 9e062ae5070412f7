"""The repository that holds a wiki. The user's index, hooks and config stay as they were."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from memwiki.errors import MemwikiError
from memwiki.git.folders import ignored_files
from memwiki.git.run import GitResult, literal, run_git

_UNFINISHED = {
    "MERGE_HEAD": "a merge",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "BISECT_LOG": "a bisect",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}
# Windows allows a command line of 32,767 characters.
_MOST_PATHS_AS_ARGUMENTS, _LONGEST_MESSAGE = 100, 16_000


class GitRefusedError(MemwikiError):
    pass


def _path_list(paths: Sequence[str]) -> bytes:
    return b"".join(os.fsencode(literal(path)) + b"\0" for path in paths)


class WikiRepository:
    """Paths are relative to the wiki."""

    def __init__(self, wiki: Path, top: Path, git_dir: Path, hook: Path, prefix: str) -> None:
        self.wiki, self.top, self._git_dir, self._hook = wiki, top, git_dir, hook
        self._prefix = prefix

    @classmethod
    def around(cls, wiki: Path) -> "WikiRepository | None":
        asked = ("--show-toplevel", "--absolute-git-dir", "--git-path", "hooks/pre-commit")
        found = run_git(wiki, "rev-parse", *asked, "--show-prefix")
        if found.code and "dubious ownership" in found.err:
            raise MemwikiError(f"git will not use {wiki}: another user owns it. See `git status`.")
        if found.code:
            return None
        top, git_dir, hook, prefix = os.fsdecode(found.out).split("\n")[:4]
        return cls(wiki, Path(top), Path(git_dir), wiki / hook, prefix)

    def _git(self, *arguments: str, stdin: bytes = b"") -> GitResult:
        return run_git(self.wiki, *arguments, stdin=stdin)

    def branch(self) -> str:
        """Empty on a detached HEAD."""
        # An ingest asks several times a batch. With reftables, the file holds a placeholder.
        head = os.fsdecode((self._git_dir / "HEAD").read_bytes()).strip().removeprefix("ref: ")
        if not head.startswith("refs/heads/") or head.endswith("/.invalid"):
            head = self._git("symbolic-ref", "--quiet", "HEAD").text
        return head.removeprefix("refs/heads/")

    def unfinished(self) -> str:
        """The merge, rebase or the like that the user is in the middle of."""
        return next((what for n, what in _UNFINISHED.items() if (self._git_dir / n).exists()), "")

    def has_staged_changes(self) -> bool:
        return bool(self._git("diff", "--cached", "--name-only", "-z").out)

    def own_commits(self) -> list[tuple[str, str]]:
        """The id and message of memwiki's latest commits on this branch, the newest first."""
        log = self._git(
            "log", "-z", "--no-merges", "-n500", "--grep=^memwiki: ", "--format=%H %B", "--", "."
        )
        commits = (field.partition(" ") for field in log.fields)
        return [(commit, text) for commit, _, text in commits if text.startswith("memwiki: ")]

    def before_amending(self, commit: str) -> str:
        """memwiki's commit as it was first made, if this clone's reflog knows of an amend."""
        log = self._git("log", "--walk-reflogs", "-z", "-n2000", "--format=%H %gs", "HEAD")
        entries = [field.split(" ", 1) for field in log.fields]
        first = commit
        for (later, action), (earlier, _) in pairwise(entries):
            if later == first and action.startswith("commit (amend)"):
                first = earlier
        subject = self._git("log", "-1", "--format=%s", first).text
        return first if subject.startswith("memwiki: ") else commit

    def paths_in(self, commit: str) -> list[str]:
        options = ("-r", "-z", "--root", "--no-commit-id", "--name-only", "--relative")
        return self._git("diff-tree", *options, commit).fields

    def file_at(self, revision: str, path: str) -> bytes | None:
        """As a checkout would write it, line endings and all."""
        found = self._git("cat-file", "--filters", f"{revision}:./{path}")
        return None if found.code else found.out

    def is_stashed(self, path: str) -> bool:
        stashes = self._git("stash", "list", "--format=%H").text.split()
        return any(self._git("diff-tree", "-r", f"{s}^", s, "--", path).out for s in stashes)

    def has_pre_commit_hook(self) -> bool:
        return self._hook.is_file() and os.access(self._hook, os.X_OK)

    def status(self, paths: Sequence[str]) -> dict[str, str]:
        """Git's two-letter status of those paths that differ from HEAD; `!!` where ignored."""
        few = len(paths) <= _MOST_PATHS_AS_ARGUMENTS
        specs = [literal(path) for path in paths] if few else ["."]
        changed = self._status("--untracked-files=all", "--ignored=traditional", "--", *specs)
        return {p: changed[self._prefix + p] for p in paths if self._prefix + p in changed}

    def changed_besides(self, paths: Sequence[str]) -> list[str]:
        """Other tracked files that differ from HEAD, relative to the repository."""
        own = {self._prefix + path for path in paths}
        return sorted(self._status("--untracked-files=no").keys() - own)

    def _status(self, *arguments: str) -> dict[str, str]:
        found = self._git("status", "--porcelain", "-z", "--no-renames", *arguments)
        if found.code:
            raise GitRefusedError(f"git status failed in {self.top}: {found.cause}")
        return {field[3:]: field[:2] for field in found.fields}

    def commit(self, paths: Sequence[str], new: Sequence[str], message: str, hooks: bool) -> str:
        """Commit these paths alone. `new` are those of them that git does not track yet."""
        listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
        options = ["-c", "core.safecrlf=false", *self._identity]
        options += [] if hooks else ["-c", f"core.hooksPath={os.devnull}"]
        try:
            if new:
                self._write(*options, "add", "--intent-to-add", *listed, stdin=_path_list(new))
            command = ("commit", "--quiet", "--only", "--message", message[:_LONGEST_MESSAGE])
            self._write(*options, *command, *listed, stdin=_path_list(paths))
        except BaseException:
            # Left in the index, the new paths would break the user's next `git stash`.
            added = [path for path, code in self.status(new).items() if code == " A"] if new else []
            if added:
                with suppress(GitRefusedError):
                    names = b"".join(os.fsencode(path) + b"\0" for path in added)
                    self._write("update-index", "--force-remove", "-z", "--stdin", stdin=names)
            raise
        return self._git("rev-parse", "--short", "HEAD").text

    def _write(self, *arguments: str, stdin: bytes) -> None:
        for pause in (0.1, 0.3, 0.6, 0):  # editors hold the index lock for a moment, all day
            result = self._git(*arguments, stdin=stdin)
            if not result.code:
                return
            if "index.lock" not in result.err:
                raise GitRefusedError(result.cause)
            time.sleep(pause)
        raise GitRefusedError(
            f"{self._git_dir / 'index.lock'} exists; if no git is running, delete it"
        )

    @cached_property
    def _identity(self) -> list[str]:
        if not any(self._git("var", f"GIT_{who}_IDENT").code for who in ("AUTHOR", "COMMITTER")):
            return []
        return ["-c", "user.name=memwiki", "-c", "user.email=memwiki@localhost"]

    def files_on_other_branches(self, folder: str) -> Iterable[tuple[str, bytes]]:
        """Each version of a folder's files that only another local branch has, with the branch."""
        branches = self._git("for-each-ref", "--format=%(refname)", "refs/heads").text.split()
        if not (others := [ref for ref in branches if ref != f"refs/heads/{self.branch()}"]):
            return ()
        from memwiki.git.objects import new_versions

        return list(new_versions(self.top, self._prefix + folder, others))

    @cached_property
    def ignored(self) -> set[str]:
        return ignored_files(self.wiki)

    def merge_driver(self) -> str:
        return self._git("config", "merge.memwiki.driver").text

    def set_merge_driver(self, command: str) -> None:
        if self.merge_driver() != command:
            result = self._git("config", "--local", "merge.memwiki.driver", command)
            if result.code:
                raise MemwikiError(f"Cannot register the merge driver: {result.cause}")
