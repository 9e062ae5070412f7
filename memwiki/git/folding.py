"""Replace commits that were never pushed by one, so that what they once held is not sent."""

import os
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from memwiki.git.own_commits import FOLD, own_change
from memwiki.git.run import PLAIN_LOG, literal
from memwiki.git.wiki_repository import WikiRepository
from memwiki.text.prose import counted

_REPLACES = "Memwiki-Replaces:"
_DIGITS, _MOST_TREES = 10, 2000
"""The message is an argument, and Windows allows a command line of 32,767 characters."""
_AUTHOR = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")


class UnpushedCommit(NamedTuple):
    name: str
    tree: str
    parents: list[str]
    author: dict[str, str]
    """These are git's environment variables for the author."""
    message: str


class Unpushed:
    """These are the commits of HEAD that `theirs`, which may be none, lacks, children first."""

    def __init__(self, repository: WikiRepository, theirs: str, prefix: str) -> None:
        self._repository, self._theirs, self._prefix = repository, theirs, prefix
        self.head = repository.head()
        self.range = f"{theirs}..{self.head}" if theirs else self.head
        self.commits = list(_log(repository, self.range))
        self._names = {commit.name for commit in self.commits}

    def parents_of(self, commit: UnpushedCommit) -> list[str]:
        """Only those that are not pushed either count."""
        return [parent for parent in commit.parents if parent in self._names]

    def to_fold(self, is_last: Callable[[UnpushedCommit], bool]) -> list[UnpushedCommit]:
        """Give the newest commit that `is_last`, and all before it. Only a straight line stays."""
        last = next((n for n, commit in enumerate(self.commits) if is_last(commit)), None)
        if last is None:
            return []
        forks = (n for n, commit in enumerate(self.commits) if len(self.parents_of(commit)) > 1)
        return self.commits[min(last, next(forks, last)) :]

    def fold(self, commits: Sequence[UnpushedCommit]) -> None:
        """Later commits are made again on top. HEAD keeps its tree, so no file changes."""
        tip = self._one_commit(commits, commits[0].tree)
        for commit in reversed(self.commits[: -len(commits)]):
            parents = [tip if parent in self._names else parent for parent in commit.parents]
            message = commit.message.rstrip()
            tip = self._repository.commit_tree(commit.tree, parents, message, commit.author)
        self._repository.write("update-ref", "-m", FOLD, "HEAD", tip, self.head)

    def folded_without(self, paths: Sequence[str]) -> str:
        """Make one commit of them all, on no branch, with these files as the remote has them."""
        repository = self._repository
        with repository.spare_index() as index:
            repository.write("read-tree", self.head, index=index)
            pushed = self._theirs or repository.write("mktree")
            for path in paths:
                repository.write("reset", "--quiet", pushed, "--", literal(path), index=index)
            return self._one_commit(self.commits, repository.write("write-tree", index=index))

    def _one_commit(self, commits: Sequence[UnpushedCommit], tree: str) -> str:
        asked = ("merge-base", "--all", commits[0].name, self._theirs)
        parents = self._repository.git(*asked).text.split() if self._theirs else []
        trees = [t for c in self.commits for t in (c.tree[:_DIGITS], *_replaced_by(c))]
        listed = textwrap.wrap(" ".join(list(dict.fromkeys(trees))[:_MOST_TREES]), 80)
        # By the name of the last change in it, `undo` knows whose it is.
        changes = (own_change(commit.name, commit.message) for commit in commits)
        name = next((change.name for change in changes if change), os.urandom(4).hex()[:7])
        lines = [
            f"{self._prefix} fold {counted(len(commits), 'commit')} before a push".strip(),
            "",
            *(f"{_REPLACES} {line}" for line in listed),
            f"Memwiki-Change: {name} writes:{len(commits)} {FOLD}",
        ]
        return self._repository.commit_tree(tree, parents, "\n".join(lines))


def _log(repository: WikiRepository, *arguments: str) -> Iterator[UnpushedCommit]:
    layout = ("-z", "--topo-order", "--no-mailmap", "--date=raw")
    fields = "--format=%H %T %P%n%an%n%ae%n@%ad%n%B"
    found = repository.git(*PLAIN_LOG, *layout, fields, *arguments, "--")
    for hashes, *author, message in (field.split("\n", 4) for field in found.fields):
        name, tree, *parents = hashes.split()
        yield UnpushedCommit(name, tree, parents, dict(zip(_AUTHOR, author, strict=True)), message)


def _replaced_by(commit: UnpushedCommit) -> list[str]:
    return " ".join(re.findall(rf"(?m)^{_REPLACES}(.*)", commit.message)).split()


def commits_folded_on(repository: WikiRepository, side: str, other: str) -> list[str]:
    """Give the commits of `other` that a fold on `side` replaced. They count as its ancestors.

    Teammates who each move a wiki bring one history. Without it as the base of their merge, what
    was deleted since would come back.
    """
    folds = _log(repository, f"--grep=^{_REPLACES}", f"{other}..{side}")
    trees = {tree for fold in folds for tree in _replaced_by(fold)}
    others = _log(repository, f"{side}..{other}") if trees else ()
    return [commit.name for commit in others if commit.tree[:_DIGITS] in trees]
