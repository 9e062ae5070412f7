"""The code's git history as a source: the commit messages that explain something."""

import re
import textwrap
from collections.abc import Iterator, Set
from typing import Any

from memwiki.errors import MemwikiError
from memwiki.git.own_commits import own_change
from memwiki.git.run import PLAIN_LOG, run_git
from memwiki.sources.observation import Observation, Passage
from memwiki.sources.source import Selection, Source
from memwiki.store.workspace import Workspace
from memwiki.text.dates import day_of
from memwiki.text.words import GIVES_A_CAUSE, fold
from memwiki.wiki.body import OPEN
from memwiki.wiki.claims import digest
from memwiki.wiki.names import WIKI_FOLDERS
from memwiki.wiki.sessions import COMMIT

GIT_HISTORY = "git"
LATEST = 3000
_FEWEST_WORDS, _MOST_FILES = 8, 50
_TRAILER = re.compile(
    r"(?im)^ *(?:[a-z]+(?:-[a-z]+)+: .*|(?:fixes|closes|resolves|refs?|related):? \S*[#/]\d+.*"
    r"|🤖.*|-{5,}|\(cherry picked from commit \w+\))$"
)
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


def explains(message: str) -> bool:
    """It has prose or a cause below its subject. A list of changes is in the diff too."""
    body = message.partition("\n")[2]
    prose = [p for p in re.split(r"\n\s*\n", body) if not re.match(r"\s*(?:[-*+]|\d+\.) ", p)]
    size = sum(len(p.split()) if p.isascii() else len(p) // 3 for p in prose)
    return size >= _FEWEST_WORDS or bool(re.search(GIVES_A_CAUSE, body))


class Commits(Source):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("the git history")
        self._workspace, self._stamp, self._keys = workspace, "", list[str]()

    def read(self, selection: Selection) -> Iterator[Observation]:
        if not self._workspace.code:
            raise MemwikiError(f"`sources` has `git`, but {self._workspace.root} is not in git.")
        asked = ("-n1", "--format=%H", *self._paths())
        self._stamp = digest(
            run_git(self._workspace.root, *PLAIN_LOG, *asked).text, selection.rules
        )[:16]
        stamp, *keys = (selection.cursors.text("git") if selection.cursors else "").split() or [""]
        if stamp == self._stamp and all(map(selection.is_done, keys)):
            self.resumed, self._keys = bool(keys), keys
            return
        for observation in self.observations():
            self._keys.append(observation.key)
            yield observation

    def add_cursor(self, cursors: dict[str, Any], kept: Set[str]) -> None:
        if not self.resumed:
            cursors["git"] = " ".join([self._stamp, *(key for key in self._keys if key in kept)])

    def _paths(self) -> list[str]:
        """Of a package's wiki, that package's. Never the wiki itself."""
        return ["--", ".", *(f":(exclude){folder}" for folder in WIKI_FOLDERS)]

    def observations(self, most: int = LATEST) -> Iterator[Observation]:
        """The oldest first."""
        layout = ("--format=%x01%at %ae%n%B%x02", "--name-only", "-z", "--no-renames")
        asked = ("--no-merges", "--full-history", f"-n{most}", "--reverse", *layout, *self._paths())
        log = run_git(self._workspace.root, *PLAIN_LOG, *asked).out.decode(errors="replace")
        for seconds, author, text, names in re.findall(
            r"(?s)\x01(\d+) (.*?)\n(.*?)\x02([^\x01]*)", log
        ):
            files = tuple(filter(None, (name.strip("\n") for name in names.split("\0"))))
            for whole in messages_in(text) if "[bot]" not in author else ():
                message = _TRAILER.sub("", whole).strip()
                if not own_change("0" * 7, whole) and explains(message):
                    yield self._observation(message, int(seconds) * 1000, author, files)

    def _observation(
        self, message: str, at: int, author: str, files: tuple[str, ...]
    ) -> Observation:
        """One person's commits of one day are a session."""
        return Observation(
            key=commit_key(message),
            at=at,
            type="bugfix" if message.lower().startswith("fix") else "change",
            title="",
            session_ids=(f"commits-{day_of(at)}-{digest(author.lower())[:6]}",),
            files_modified=files[:_MOST_FILES],
            paths_named=files,
            passages=(Passage(COMMIT, message),),
            digest=((OPEN, ()),),
            is_commit=True,
        )
