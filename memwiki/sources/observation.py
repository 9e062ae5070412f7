"""The one shape that every source's rows are turned into."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from memwiki.text.dates import day_of

SUMMARY, AGENT_NOTE = "summary", "agent-note"
GOALS, DECISIONS, GIT, TESTS, ERRORS = "Goals", "Decisions", "Git", "Tests", "Errors"
"""Headings of a session's page."""
TRANSCRIPT = "transcript"
DISCUSSION = "Discussion"
"""The title of a turn that changed nothing."""
READING = 2
"""Counts up when turns are read so differently that `--redo` should take them again."""
REWOUND, NO_TURN = "rewound", "no turn"


class Passage(NamedTuple):
    speaker: str
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    key: str
    """From the raw content alone, so it is the same on every machine and in every database."""
    at: int
    type: str
    title: str
    session_ids: tuple[str, ...]
    """The lasting id first, claude-mem's memory session id last."""
    project: str = ""
    merged_into: str = ""
    source_id: int | None = None
    subtitle: str = ""
    narrative: str = ""
    facts: tuple[str, ...] = ()
    concepts: tuple[str, ...] = ()
    files_read: tuple[str, ...] = ()
    files_modified: tuple[str, ...] = ()
    paths_named: tuple[str, ...] = ()
    """Whatever in a turn's tool calls may be a path. Checked against exclusions, never shown."""
    discovery_tokens: int = 0
    """What claude-mem spent on making it."""
    is_recall: bool = False
    """It only repeats what memory already held."""
    passages: tuple[Passage, ...] = ()
    """Of a turn in a conversation: what was said and done, in order."""
    digest: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Of a turn: lines for the top of the session's page, under their headings."""
    folder: str = ""
    """Where a turn's agent worked."""
    void: str = ""
    """Why a turn that was ingested once is not to stand: `REWOUND` or `NO_TURN`."""
    is_lost: bool = False
    """The ledger has it, and it was git, not a person, that took its claims off the pages."""
    is_commit: bool = False
    """It is from the git history, and is read as a turn that did nothing but commit."""
    commits: tuple[str, ...] = ()
    """Of a turn: the keys that its commits have in the git history."""

    @property
    def source(self) -> str:
        """Empty for claude-mem."""
        return "git" if self.is_commit else TRANSCRIPT if self.digest else ""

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

    @property
    def texts(self) -> tuple[str, ...]:
        lists = (self.facts, self.files, self.concepts, *(lines for _, lines in self.digest))
        said = (*(t for texts in lists for t in texts), *(p.text for p in self.passages))
        return (self.title, self.subtitle, self.narrative, *said)

    @property
    def size(self) -> int:
        return sum(map(len, self.texts))


def by_session(observations: Iterable[Observation]) -> list[list[Observation]]:
    """Those of one session must already stand together."""
    return [list(session) for _, session in groupby(observations, key=lambda o: o.session)]
