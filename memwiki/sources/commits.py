"""The code's default branch as a source: the commit messages that explain something."""

import re
import textwrap
from collections.abc import Callable, Iterator, Set
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from memwiki.errors import MemwikiError
from memwiki.git.own_commits import changes_named_in, own_change
from memwiki.git.remote import commit_at
from memwiki.git.run import PLAIN_LOG, run_git
from memwiki.sources.observation import REWOUND, RawCommit
from memwiki.sources.source import NONE_TAKEN, Selection, Source, Taken
from memwiki.store.workspace import Workspace
from memwiki.text.dates import day_of
from memwiki.text.words import GIVES_A_CAUSE, fold
from memwiki.wiki.claims import digest
from memwiki.wiki.names import WIKI_FOLDERS

LATEST = 3000
_FEWEST_WORDS = 8
_TRAILER = re.compile(
    r"(?im)\n *(?:[a-z]+(?:-[a-z]+)+:(?: .*>|(?: \S+){1,4})|Memwiki-Change: .*"
    r"|(?:fixes|closes|resolves|refs?|related):? \S*[#/]\d+.*|🤖.*|-{5,}"
    r"|\(cherry picked from commit \w+\)|This reverts commit \w+\.)$"
)
_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{40,})")
_BEFORE_A_SUBJECT = re.compile(r"\n\n+(?=[^\s*+-].{0,98}[^.:!?\n](?:\n\n|\Z))")
_SQUASHED_BY_GIT = re.compile(r"(?m)^commit \w{40,}\n(?:\w+: .*\n)+")
_SQUASHED_BY_A_FORGE = re.compile(r"\n\n\* (?=.*(?:\n\n|\Z))")


def commit_key(message: str) -> str:
    """Of the words below the subject, which a rebase, a pick and a squash all keep."""
    body = _TRAILER.sub("", message).strip().partition("\n")[2]
    return digest("commit", *re.findall(r"\w+", fold(body)))[:16]


def messages_in(message: str) -> list[str]:
    """A squash merge lists those of its commits."""
    parts = _SQUASHED_BY_GIT.split(message)
    if not parts[1:] and re.search(r"\(#\d+\)$", message.partition("\n")[0]):
        parts = _SQUASHED_BY_A_FORGE.split(message.strip())
    return [textwrap.dedent(part).strip() for part in parts]


def _squashed_in_a_rebase(message: str, is_taken: Callable[[str], bool]) -> list[str]:
    """Git joins such messages with no mark, so they are told apart only where one is known."""
    parts = [""]
    for part in _BEFORE_A_SUBJECT.split(message):
        # A trailer that stands alone looks like a subject.
        if _TRAILER.sub("", f"\n{part}").strip():
            parts.append(part)
        else:
            parts[-1] += f"\n\n{part}"
    known = [p for p in parts if changes_named_in(p) or is_taken(commit_key(p))]
    return parts[1:] if known and not is_taken(commit_key(message)) else [message]


def explains(message: str) -> bool:
    """It has prose or a cause below its subject. A list of changes is in the diff too."""
    body = message.partition("\n")[2]
    prose = [p for p in re.split(r"\n\s*\n", body) if not re.match(r"\s*(?:[-*+]|\d+\.) ", p)]
    size = sum(len(p.split()) if p.isascii() else len(p) // 3 for p in prose)
    return size >= _FEWEST_WORDS or bool(re.search(GIVES_A_CAUSE, body))


class _Commit(NamedTuple):
    name: str
    at: int
    author: str
    message: str
    files: tuple[str, ...]


def _reverted(commits: list[_Commit]) -> set[str]:
    """A revert may itself be reverted."""
    names: set[str] = set()
    for commit in reversed(commits):
        if commit.name not in names:
            names.update(_REVERTS.findall(commit.message))
    return names


class Commits(Source):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("the git history")
        self._workspace, self._stamp, self._keys = workspace, "", list[str]()

    def read(self, selection: Selection) -> Iterator[RawCommit]:
        if not self._workspace.code:
            raise MemwikiError(f"`sources` has `git`, but {self._workspace.root} is not in git.")
        root = self._workspace.root
        if not self._branch and commit_at(root, "HEAD"):
            raise MemwikiError(
                "No commit was read, since this clone lacks the default branch, or git cannot tell "
                "which that is.\nFetch it, and run `git remote set-head origin --auto`. With no "
                "remote, run `git config init.defaultBranch NAME`."
            )
        asked = (*PLAIN_LOG, "-n1", "--format=%H")
        latest = (run_git(root, *asked, ref, *self._paths()).text for ref in self._branch)
        self._stamp = digest(*latest, selection.rules)[:16]
        stamp, *keys = (selection.cursors.text("git") if selection.cursors else "").split() or [""]
        if stamp == self._stamp and all(map(selection.is_done, keys)):
            self.resumed, self._keys = bool(keys), keys
            return
        for observation in self.observations(selection.taken):
            self._keys.append(observation.key)
            yield observation

    def add_cursor(self, cursors: dict[str, Any], kept: Set[str]) -> None:
        if not self.resumed:
            cursors["git"] = " ".join([self._stamp, *(key for key in self._keys if key in kept)])

    @cached_property
    def _branch(self) -> list[str]:
        """Not what is checked out, which may be a stranger's pull request."""
        return code.default_branch() if (code := self._workspace.code) else []

    def _paths(self) -> list[str]:
        """Of a package's wiki, that package's. Never the wiki itself."""
        return ["--", ".", *(f":(exclude){folder}" for folder in WIKI_FOLDERS)]

    def observations(self, taken: Taken = NONE_TAKEN) -> Iterator[RawCommit]:
        """The oldest first."""
        commits = list(self._log()) if self._branch else []
        reverted, first_with = _reverted(commits), dict[str, tuple[str, tuple[str, ...]]]()
        standing: set[str] = set()
        # Those that stand come first, since a reverted message may have been committed again.
        for commit in sorted(commits, key=lambda commit: commit.name in reverted):
            for message in _explaining(commit, taken):
                key, subject = commit_key(message), message.partition("\n")[0]
                first_subject, first_files = first_with.setdefault(key, (subject, commit.files))
                if subject != first_subject and {*first_files}.isdisjoint(commit.files):
                    key = digest(key, subject)[:16]  # another change, for the same reason
                if commit.name not in reverted:
                    standing.add(key)
                    yield _observation(key, message, commit)
                elif taken.ever(key) and key not in standing:
                    yield replace(_observation(key, message, commit), withdrawal_reason=REWOUND)

    def _log(self) -> Iterator[_Commit]:
        root = self._workspace.root
        layout = ("--format=%x01%H %at %ae%n%B%x02", "--name-only", "-z", "--no-renames")
        asked = [
            "--no-merges",
            "--full-history",
            f"-n{LATEST}",
            "--reverse",
            *layout,
            *self._branch,
        ]
        # Git shows the oldest commit of a shallow clone as adding every file.
        if run_git(root, "rev-parse", "--is-shallow-repository").text.strip() == "true":
            asked.append("--min-parents=1")
        log = run_git(root, *PLAIN_LOG, *asked, *self._paths()).out.decode(errors="replace")
        for name, seconds, author, text, names in re.findall(
            r"(?s)\x01(\w+) (\d+) (.*?)\n(.*?)\x02([^\x01]*)", log
        ):
            files = tuple(filter(None, (path.strip("\n") for path in names.split("\0"))))
            yield _Commit(name, int(seconds) * 1000, author, text, files)


def _explaining(commit: _Commit, taken: Taken) -> Iterator[str]:
    for listed in messages_in(commit.message) if "[bot]" not in commit.author else ():
        for whole in _squashed_in_a_rebase(listed, taken.ever):
            message = _TRAILER.sub("", whole).strip()
            if not own_change(commit.name, whole) and explains(message):
                yield message


def _observation(key: str, message: str, commit: _Commit) -> RawCommit:
    """One person's commits of one day are a session."""
    return RawCommit(
        key=key,
        at=commit.at,
        session_ids=(f"commits-{day_of(commit.at)}-{digest(commit.author.lower())[:6]}",),
        files_modified=commit.files,
        message=message,
    )
