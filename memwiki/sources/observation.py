"""The kinds of observation. An editor takes none of the raw kinds, which are not redacted."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar, NamedTuple

from memwiki.text.dates import day_of
from memwiki.text.prose import commit_subject, shorten
from memwiki.wiki.claims import digest
from memwiki.wiki.sessions import COMMIT, DISCUSSION

SUMMARY, AGENT_NOTE = "summary", "agent-note"
TRANSCRIPT, PROXY, GIT_HISTORY = "transcript", "proxy", "git"
"""The ledger's names for sources. claude-mem has none."""
PARSER_VERSION = 2
"""Counts up when turns are read so differently that `--redo` should take them again."""
REWOUND, NO_TURN = "rewound", "no turn"


class Passage(NamedTuple):
    speaker: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Observed:
    """What all kinds have."""

    key: str
    """From the raw content alone, so it is the same on every machine and in every database."""
    at: int
    session_ids: tuple[str, ...]
    """The lasting id first, claude-mem's memory session id last."""
    project: str = ""
    merged_into: str = ""
    files_read: tuple[str, ...] = ()
    files_modified: tuple[str, ...] = ()
    withdrawal_reason: str = ""
    """Why one that was ingested is not to stand: `REWOUND` or `NO_TURN`."""
    is_lost: bool = False
    """The ledger has it, and it was git, not a person, that took its claims off the pages."""

    @property
    def session(self) -> str:
        return self.session_ids[0]

    @property
    def home_project(self) -> str:
        """The project without the worktree, which claude-mem appends after a slash."""
        return self.merged_into or self.project.partition("/")[0]

    @property
    def date(self) -> str:
        return day_of(self.at)

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.files_modified, *self.files_read]))


@dataclass(frozen=True, kw_only=True)
class _Distilled(Observed):
    source: ClassVar[str] = ""
    type: str
    title: str
    source_id: int | None = None
    subtitle: str = ""
    narrative: str = ""
    facts: tuple[str, ...] = ()
    concepts: tuple[str, ...] = ()
    discovery_tokens: int = 0
    """What claude-mem spent on making it."""

    @property
    def texts(self) -> tuple[str, ...]:
        return (self.title, self.subtitle, self.narrative, *self.facts, *self.files, *self.concepts)


@dataclass(frozen=True, kw_only=True)
class RawRow(_Distilled):
    """A row as claude-mem has it."""


@dataclass(frozen=True, kw_only=True)
class Row(_Distilled):
    """Facts that are distilled already: claude-mem's, or those of a note or a recheck."""

    is_recall: bool = False
    """It only repeats what memory already held."""


@dataclass(frozen=True, kw_only=True)
class _Committed(Observed):
    source: ClassVar[str] = GIT_HISTORY
    message: str

    @property
    def texts(self) -> tuple[str, ...]:
        return (self.message, *self.files)


@dataclass(frozen=True, kw_only=True)
class RawCommit(_Committed):
    """A commit as git has it, with all of its files."""


@dataclass(frozen=True, kw_only=True)
class Commit(_Committed):
    """A commit whose message explains something."""

    @property
    def type(self) -> str:
        return "bugfix" if self.message.lower().startswith("fix") else "change"

    @property
    def title(self) -> str:
        return shorten(commit_subject(self.message), 90)

    @property
    def passages(self) -> tuple[Passage, ...]:
        return (Passage(COMMIT, self.message),)


@dataclass(frozen=True, kw_only=True)
class Turn(Observed):
    """A part of a conversation, from a prompt to the last word before the next."""

    source: str
    prompt_key: str = ""
    """Of its first event. Unlike `key`, it stays the same while the turn goes on."""
    worktree: str = ""
    """The top of the one that it ran in, where that is known."""
    passages: tuple[Passage, ...] = ()
    """What was said and done, in order."""
    tasks: tuple[str, ...] | None = None
    """What was left on the agent's list, if the turn changed that."""
    commits: tuple[str, ...] = ()
    """The keys that its commits have in the git history."""
    is_withheld: bool = False
    """It touched an excluded path, and so has no words."""

    @property
    def type(self) -> str:
        has_committed = any(passage.speaker == COMMIT for passage in self.passages)
        return "change" if self.files_modified or has_committed else "discussion"

    @property
    def title(self) -> str:
        """It goes on a page unjudged, so it has nothing but the names of files."""
        names = list(dict.fromkeys(path.rpartition("/")[2] for path in self.files_modified))
        more = f" and {len(names) - 2} more" if names[2:] else ""
        return f"Changes to {', '.join(names[:2])}{more}" if names else DISCUSSION

    @property
    def texts(self) -> tuple[str, ...]:
        return (*self.files, *(self.tasks or ()), *(passage.text for passage in self.passages))

    @property
    def saying_key(self) -> str:
        return digest("saying", self.prompt_key)[:16]

    def saying(self, passages: Iterable[Passage] = ()) -> "Saying":
        return Saying(
            key=self.saying_key,
            prompt_key=self.prompt_key,
            at=self.at,
            session_ids=self.session_ids,
            project=self.project,
            source=self.source,
            withdrawal_reason=self.withdrawal_reason,
            passages=tuple(passages),
        )


@dataclass(frozen=True, kw_only=True)
class Saying(Turn):
    """What the person typed in a turn, as evidence of rules alone.

    Any line in the ledger marks its key as done, so this has a key of its own.
    """


Observation = Row | Commit | Turn
FromASource = RawRow | RawCommit | Turn
"""A turn was redacted when it was captured."""


def size_of(observation: Observation | FromASource) -> int:
    return sum(map(len, observation.texts))


def is_recall(observation: Observation) -> bool:
    return isinstance(observation, Row) and observation.is_recall


def by_session(observations: Iterable[Observation]) -> list[list[Observation]]:
    """Those of one session must already stand together."""
    return [list(session) for _, session in groupby(observations, key=lambda o: o.session)]
