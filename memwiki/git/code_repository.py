"""The repository of the code that a wiki is about. It is only asked, and never for long."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memwiki.git.folders import git_dir
from memwiki.git.run import ask_git, literal, run_git

_LARGE_INDEX_BYTES = 2_000_000
"""That is about 20,000 files."""
_BRANCHES = ("refs/heads", "refs/remotes")
USUAL_TRUNKS = ("main", "master", "trunk")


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
        """Give what changed since the branch left the trunk, committed or not, less memwiki's own.

        Where looking at every file would take long, of uncommitted changes only the `likely`.
        """
        since = ("--no-ext-diff", "--no-textconv", "--merge-base", trunk)
        # Counting lines leaves out a file that was only touched.
        options, not_the_wiki = ("--numstat", "-z", *since), self.wiki_exclusion()
        counted, among = "", ["."]
        if self._is_large():
            counted = self._ask("diff-tree", "-r", *options, "HEAD", "--", ".", *not_the_wiki)
            among = _inside(likely())
        if among:
            counted += self._ask("diff-index", *options, "--", *among, *not_the_wiki)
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
        """With `paths`, only a commit that touches one of them counts."""
        among = ("--", *(_inside(paths) or ["."]), *self.wiki_exclusion())
        return bool(self._ask("rev-list", "-1", f"--max-age={seconds}", trunk, *among))

    def branch(self) -> str:
        return self._ask("symbolic-ref", "--quiet", "--short", "HEAD").strip()

    def commits_since(self, trunk: str) -> tuple[int, list[str]]:
        """Count those that the trunk lacks, and give the user's own subjects, latest first."""
        log = ("log", "--no-show-signature", "--no-merges", "-n1000", "--format=<%ae> %s")
        lines = self._ask(*log, f"{trunk}..HEAD", "--", ".", *self.wiki_exclusion()).splitlines()
        user = self._ask("var", "GIT_AUTHOR_IDENT") if lines else ""
        commits = [line.partition(" ") for line in lines]
        return len(commits), [subject for author, _, subject in commits if author in user]

    def latest_subjects(self) -> list[str]:
        return self._ask("log", "--format=%s", "--max-count=1000").splitlines()

    def trunk(self) -> str:
        return next(iter(self.default_branch()), "HEAD")

    def default_branch(self) -> list[str]:
        """Give its refs, the remote's first, or none if this clone lacks it or git cannot tell."""
        listed = self._ask("for-each-ref", "--format=%(refname) %(symref)", *_BRANCHES)
        refs = dict(line.partition(" ")[::2] for line in listed.splitlines())
        # A remote that was only added, perhaps to fetch a pull request, has no HEAD.
        cloned = [ref.removesuffix("HEAD") for ref in refs if ref.endswith("/HEAD") and refs[ref]]
        remote, local = "refs/remotes/origin/", "refs/heads/"
        if len(cloned) == 1 and not any(ref.startswith(remote) for ref in refs):
            remote = cloned[0]

        def names() -> Iterator[str]:
            yield refs.get(f"{remote}HEAD", "").removeprefix(remote)
            for place in (remote, local):
                yield from (name for name in USUAL_TRUNKS if place + name in refs)
            yield self._ask("config", "init.defaultBranch").strip()
            yield self._first_branch()
            own = [ref.removeprefix(local) for ref in refs if ref.startswith(local)]
            # In a clone, as in CI, the only branch may well be a pull request's.
            if len(own) == 1 and not self._ask("remote"):
                yield own[0]

        both = ([ref for ref in (remote + name, local + name) if ref in refs] for name in names())
        return next(filter(None, both), [])

    def _first_branch(self) -> str:
        """The repository began on it, as far as the reflog knows."""
        log = self._ask("log", "--walk-reflogs", "--format=%gD %gs", "--branches")
        began = re.findall(r"(?m)^(?:refs/heads/)?(\S+)@\{.*?\} commit \(initial\):", log)
        return began[0] if len(began) == 1 else ""

    def wiki_exclusion(self) -> list[str]:
        return [f":(exclude,literal){self.wiki}"] if self.wiki.is_relative_to(self.top) else []

    def _ask(self, *arguments: str) -> str:
        return ask_git(self.top, *arguments) or ""


def _inside(paths: Sequence[str]) -> list[str]:
    return [literal(path) for path in paths if not re.match(r"[/~]|\.\./|\w:", path)]
