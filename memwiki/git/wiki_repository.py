"""The repository that holds a wiki. The user's index, hooks and config stay as they were."""

import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from memwiki.errors import MemwikiError
from memwiki.git.code_repository import USUAL_TRUNKS
from memwiki.git.folders import OWN_BRANCH, add_local_excludes, ignored_files
from memwiki.git.own_commits import trailer_of
from memwiki.git.run import NO_ANSWER, GitResult, at_a_terminal, literal, run_git

UNTRACKED = ("??", " A")
_UNFINISHED = {
    "MERGE_HEAD": "a merge",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "BISECT_LOG": "a bisect",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}
_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg")
_LISTED = ("--pathspec-from-file=-", "--pathspec-file-nul")
# Windows allows a command line of 32,767 characters.
_MOST_PATHS_AS_ARGUMENTS = 100
_LATEST_STASHES = 10

SIGNING_SECONDS = 30


class GitRefusedError(MemwikiError):
    pass


class HookRefusedError(GitRefusedError):
    """Its text is the last lines that git and its hooks printed."""


def _path_list(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(literal(path)) + b"\0" for path in paths)


class WikiRepository:
    """Paths are relative to the wiki."""

    def __init__(self, wiki: Path, found: Sequence[str]) -> None:
        self.wiki, self.top, self.git_dir = wiki, Path(found[0]), Path(found[1])
        self._hooks, self._excludes = wiki / found[2], wiki / found[3]
        self.is_shallow, self.prefix = found[4] == "true", found[5]

    @classmethod
    def around(cls, wiki: Path) -> "WikiRepository | None":
        asked = (
            *("--show-toplevel", "--absolute-git-dir", "--git-path", "hooks"),
            *("--git-path", "info/exclude", "--is-shallow-repository", "--show-prefix"),
        )
        found = run_git(wiki, "rev-parse", *asked)
        if found.code and "dubious ownership" in found.err:
            raise MemwikiError(f"git will not use {wiki}: another user owns it. See `git status`.")
        return None if found.code else cls(wiki, os.fsdecode(found.out).split("\n"))

    def git(self, *arguments: str, stdin: bytes = b"") -> GitResult:
        return run_git(self.wiki, *arguments, stdin=stdin)

    def head(self) -> str:
        """It is empty before the first commit."""
        return self.git("rev-parse", "--quiet", "--verify", "HEAD").text

    def is_ancestor(self, commit: str, of: str) -> bool:
        return not self.git("merge-base", "--is-ancestor", commit, of).code

    def branch(self) -> str:
        """It is empty on a detached HEAD."""
        # An ingest asks several times a batch. With reftables, the file holds a placeholder.
        head = os.fsdecode((self.git_dir / "HEAD").read_bytes()).strip().removeprefix("ref: ")
        if not head.startswith("refs/heads/") or head.endswith("/.invalid"):
            head = self.git("symbolic-ref", "--quiet", "HEAD").text
        return head.removeprefix("refs/heads/")

    def is_on_default_branch(self) -> bool:
        """Where git knows of none, any branch is, except in a shallow clone, which lacks some."""
        branch, known = self.branch(), self._default_branches
        if branch == OWN_BRANCH and not self.prefix:
            return True
        return branch in known if known else bool(branch) and not self.is_shallow

    @cached_property
    def _default_branches(self) -> list[str]:
        usual = [f"refs/{at}/{name}" for name in USUAL_TRUNKS for at in ("heads", "remotes/*")]
        asked = ("for-each-ref", "--format=%(refname) %(symref)", "refs/remotes/origin/HEAD")
        refs = [line.split() for line in self.git(*asked, *usual).text.splitlines()]
        named = [ref[1].removeprefix("refs/remotes/origin/") for ref in refs if ref[1:]]
        # A clone of a clone takes whatever branch that was on for the default.
        present = {ref[0].rpartition("/")[2] for ref in refs}
        return [*named, *[name for name in USUAL_TRUNKS if name in present][:1]]

    def unfinished(self) -> str:
        """Name the merge, rebase or the like that the user is in the middle of."""
        return next((what for n, what in _UNFINISHED.items() if (self.git_dir / n).exists()), "")

    def has_staged_changes(self) -> bool:
        return bool(self.git("diff", "--cached", "--name-only", "-z").out)

    def paths_in(self, *commits: str) -> list[str]:
        """Give those that one commit changed, or that differ between two."""
        options = ("-r", "-z", "--root", "--no-commit-id", "--name-only", "--relative")
        return self.git("diff-tree", *options, *commits).fields

    def count(self, commit: str, besides: str) -> int:
        """Count the commits that one has and another, which may be none, lacks."""
        commits = f"{besides}..{commit}" if besides else commit
        return int(self.git("rev-list", "--count", commits, "--").text or 0)

    def paths_since(self, earlier: str, commit: str) -> list[str]:
        """Give those that differ, or all where there is no earlier commit."""
        if earlier:
            return self.paths_in(earlier, commit)
        return self.git("ls-tree", "-r", "-z", "--name-only", commit).fields

    def file_at(self, revision: str, path: str) -> bytes | None:
        """Give it as a checkout would write it, line endings and all."""
        found = self.git("cat-file", "--filters", f"{revision}:./{path}")
        return None if found.code else found.out

    def _stashes(self) -> list[str]:
        return self.git("rev-list", "-g", f"-n{_LATEST_STASHES}", "refs/stash", "--").text.split()

    def stashes_with(self, paths: Collection[str]) -> dict[str, str]:
        """Give the latest stash that changes or adds each of these."""
        return {
            path: stash
            for stash in reversed(self._stashes())
            for path in (*self.paths_in(f"{stash}^", stash), *self.paths_in(f"{stash}^3"))
            if path in paths
        }

    def has_hook(self, *names: str) -> bool:
        files = (self._hooks / name for name in names)
        return any(file.is_file() and os.access(file, os.X_OK) for file in files)

    def status(self, paths: Sequence[str]) -> dict[str, str]:
        """Give git's two-letter status of the paths that differ from HEAD, or `!!` if ignored."""
        few = len(paths) <= _MOST_PATHS_AS_ARGUMENTS
        specs = [literal(path) for path in paths] if few else ["."]
        changed = self._status("--untracked-files=all", "--ignored=traditional", "--", *specs)
        return {p: changed[self.prefix + p] for p in paths if self.prefix + p in changed}

    def uncommitted(self) -> dict[str, str]:
        """Give the status of every file in the wiki that differs from HEAD, and is not ignored."""
        changed = self._status("--untracked-files=all", "--", ".")
        return {path.removeprefix(self.prefix): code for path, code in changed.items()}

    def changed_besides(self, paths: Sequence[str]) -> list[str]:
        """Give other tracked files that differ from HEAD, relative to the repository."""
        own = {self.prefix + path for path in paths}
        return sorted(self._status("--untracked-files=no").keys() - own)

    def _status(self, *arguments: str) -> dict[str, str]:
        found = self.git("status", "--porcelain", "-z", "--no-renames", *arguments)
        if found.code:
            raise GitRefusedError(f"git status failed in {self.top}: {found.cause}")
        return {field[3:]: field[:2] for field in found.fields}

    def commit(
        self, status: Mapping[str, str], versions: Mapping[str, bytes], message: str, hooks: bool
    ) -> str:
        """Commit only the files in `status`, as on disk, and these `versions` of others."""
        paths, new = sorted(status), [path for path in status if status[path] in UNTRACKED]
        options = ["-c", "core.safecrlf=false", *self.identity]
        options += [] if hooks else ["-c", f"core.hooksPath={os.devnull}"]
        command = (*options, "commit", "--quiet", "--message", message)
        try:
            if versions:
                self._commit_versions(command, paths, versions)
            else:
                if new:
                    self.write(*options, "add", "--intent-to-add", *_LISTED, stdin=_path_list(new))
                self.write(*command, "--only", *_LISTED, stdin=_path_list(paths))
        except BaseException:
            # Left in the index, the new paths would break the user's next `git stash`.
            self._unstage([*paths, *versions] if versions else new)
            raise
        if hooks and self.has_hook("pre-commit"):  # what it added went into another index
            self._unstage([*paths, *versions])
        return self.git("rev-parse", "--short", "HEAD").text

    def _commit_versions(
        self, command: Sequence[str], paths: Sequence[str], versions: Mapping[str, bytes]
    ) -> None:
        """Use an index of its own, as `commit --only` does with what is on disk."""
        self.write("-c", "core.safecrlf=false", "add", *_LISTED, stdin=_path_list(paths))
        for path, data in versions.items():
            blob = self.write("hash-object", "-w", "--stdin", f"--path={path}", stdin=data)
            self.write("update-index", "--cacheinfo", f"100644,{blob},{self.prefix}{path}")
        wanted = {self.prefix + path for path in (*paths, *versions)}
        staged = self.git("diff-index", "--cached", "--name-only", "-z", "HEAD").fields
        others = b"".join(os.fsencode(f":(top,literal){p}\0") for p in staged if p not in wanted)
        with self.spare_index() as index:
            index.write_bytes((self.git_dir / "index").read_bytes())
            if others:
                self.write("reset", "--quiet", "HEAD", *_LISTED, stdin=others, index=index)
            self.write(*command, index=index)

    @contextmanager
    def spare_index(self) -> Iterator[Path]:
        """It is empty, and has a name that no git of a killed run is still using."""
        index = self.git_dir / f"memwiki-index-{os.getpid()}"
        index.unlink(missing_ok=True)
        try:
            yield index
        finally:
            index.unlink(missing_ok=True)

    def commit_tree(
        self, tree: str, parents: Sequence[str], message: str, author: Mapping[str, str] = {}
    ) -> str:
        """Make a commit that is on no branch yet."""
        options = [*(["-S"] if self._signs else []), *(f"-p{one}" for one in parents if one)]
        return self.write(
            *self.identity, "commit-tree", *options, "-m", message, tree, given=author
        )

    def advance_to(self, commit: str) -> None:
        """Git changes all files or none, and none that has uncommitted edits."""
        options = ("--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash")
        done = run_git(self.wiki, *self.identity, "merge", *options, commit, may_ask=False)
        if done.code:
            raise GitRefusedError(done.words)

    def _unstage(self, paths: Sequence[str]) -> None:
        with suppress(GitRefusedError):
            if staged := [p for p, code in self.status(paths).items() if code not in (" M", "??")]:
                self.write("reset", "--quiet", *_LISTED, stdin=_path_list(staged))

    def write(
        self,
        *arguments: str,
        stdin: bytes = b"",
        index: Path | None = None,
        given: Mapping[str, str] = {},
    ) -> str:
        """Run a git that must succeed, with `given` in its environment, and give its output."""
        variables = {**given, "GIT_INDEX_FILE": str(index)} if index else dict(given)
        if "--message" in arguments:  # a hook may replace the message, but not the reflog's line
            variables["GIT_REFLOG_ACTION"] = trailer_of(arguments[arguments.index("--message") + 1])
        is_commit = "commit" in arguments or "commit-tree" in arguments
        # Without a terminal, a prompt for the key may never be answered.
        is_unanswered = is_commit and not at_a_terminal() and self._signs
        seconds = SIGNING_SECONDS if is_unanswered else None
        for pause in (0.1, 0.3, 0.6, 0):  # editors hold the index lock for a moment, all day
            result = run_git(
                self.wiki, *arguments, stdin=stdin, variables=variables, seconds=seconds
            )
            if seconds and result is NO_ANSWER:
                raise GitRefusedError(
                    f"the commit was not signed within {seconds} seconds, so unlock your key"
                )
            if not result.code:
                return result.text
            if "index.lock" not in result.err:
                if "commit" in arguments and result.code == 1 and self.has_hook(*_HOOKS):
                    raise HookRefusedError(result.words or "nothing")
                raise GitRefusedError(result.cause)
            time.sleep(pause)
        raise GitRefusedError(
            f"{self.git_dir / 'index.lock'} exists; if no git is running, delete it"
        )

    @cached_property
    def _signs(self) -> bool:
        return self.git("config", "--type=bool", "commit.gpgSign").text == "true"

    @cached_property
    def identity(self) -> list[str]:
        """These options name an author where the user has set none."""
        if not any(self.git("var", f"GIT_{who}_IDENT").code for who in ("AUTHOR", "COMMITTER")):
            return []
        return ["-c", "user.name=memwiki", "-c", "user.email=memwiki@localhost"]

    def files_on_other_branches(self, folder: str) -> Iterable[tuple[str, bytes]]:
        """Give each version of a folder's files that only another local branch or a stash has.

        Each comes with that place, in words.
        """
        refs = self.git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/stash")
        names = [name for name in refs.text.split() if name != f"refs/heads/{self.branch()}"]
        places = {name: f"on branch {name.removeprefix('refs/heads/')}" for name in names}
        stashes = self._stashes() if places.pop("refs/stash", "") else []
        # `pop` refuses to bring back a new page that has been written again.
        stashes = [stash for stash in stashes if self.paths_in(f"{stash}^3")]
        places |= {f"{stash}^3": "in a stash" for stash in stashes}
        if not places:
            return ()
        from memwiki.git.objects import new_versions

        found = new_versions(self.top, self.prefix + folder, places)
        return [(places[ref], data) for ref, data in found] + [
            ("in a stash", self.file_at(stash, path) or b"")
            for stash in stashes
            for path in self.paths_in(f"{stash}^", stash)
            if path.startswith(folder)
        ]

    @cached_property
    def ignored(self) -> set[str]:
        return ignored_files(self.wiki)

    def ignoring(self, paths: Sequence[str]) -> dict[str, str]:
        """Give those that git ignores, each with the rule and where that stands."""
        names = b"".join(os.fsencode(path) + b"\0" for path in paths)
        rules = self.git("check-ignore", "--verbose", "-z", "--stdin", stdin=names).rows(4)
        return {path: f"`{rule}` in {file}:{n}" for file, n, rule, path in rules if rule[0] != "!"}

    def exclude(self, patterns: list[str]) -> None:
        with suppress(OSError):
            add_local_excludes(self._excludes, patterns)

    def merge_driver(self) -> str:
        return self.git("config", "merge.memwiki.driver").text

    def set_merge_driver(self, command: str) -> None:
        if self.merge_driver() != command:
            result = self.git("config", "--local", "merge.memwiki.driver", command)
            if result.code:
                raise MemwikiError(f"Cannot register the merge driver: {result.cause}")
