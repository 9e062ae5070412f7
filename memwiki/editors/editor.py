"""What an editor is and may ask for. Text here is plain; code checks it and makes it markdown."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from memwiki.sources.observation import Observation


@dataclass(frozen=True, kw_only=True)
class Operation:
    evidence: tuple[str, ...]
    """Keys of observations in the batch."""
    quote: str = ""
    """Words of a turn that it rests on."""


@dataclass(frozen=True, kw_only=True)
class Describe(Operation):
    """Create a page, or say more about what it is."""

    page: str
    type: str = "entity"
    lead: str = ""
    kind: str = "unknown"
    status: str = ""
    aliases: tuple[str, ...] = ()
    identifiers: Mapping[str, str] = field(default_factory=dict)
    prerequisites: tuple[str, ...] = ()
    replaces: str = ""
    """For a decision: the one on the same question. The older of the two is superseded."""


@dataclass(frozen=True, kw_only=True)
class Add(Operation):
    page: str
    section: tuple[str, ...]
    text: str
    after: str = ""
    earlier: tuple[str, ...] = ()
    """For a reworded rule: the ids of passages on session pages in which it was said before."""
    line: str = ""
    """For a rule: the handle of the instruction file's line that has it already."""


@dataclass(frozen=True, kw_only=True)
class Confirm(Operation):
    claim: str


@dataclass(frozen=True, kw_only=True)
class Supersede(Add):
    """Add a claim in place of another. Across pages, only if they have one subject."""

    claim: str


@dataclass(frozen=True, kw_only=True)
class Retire(Operation):
    """A claim has ended with no successor."""

    claim: str
    is_personal: bool = False
    """It has ended for this person alone."""


@dataclass(frozen=True, kw_only=True)
class Summarize(Operation):
    """Sum up the session that the evidence belongs to."""

    title: str = ""
    outcome: str = ""
    sections: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


class Edit(NamedTuple):
    operations: list[Operation]
    editor: str
    shown: Mapping[str, str] = {}
    """The text of the claims that the editor saw, by id. It may name no others."""
    titles: Sequence[str] = ()
    """Pages that the editor saw; their names need no further evidence."""
    pages: Mapping[str, str] = {}
    """The title of each shown claim's page."""
    so_far: Mapping[str, str] = {}
    """By session, the summary that the editor saw of its earlier part. A new one may keep that."""
    personal: Set[str] = frozenset()
    """Those of the shown claims that are in the user layer."""
    kept_out: Sequence[str] = ()
    """The rules that a person dropped, in either layer."""
    is_verbatim: bool = False
    """The text is copied from the evidence, so there is nothing to check it against."""
    dropped: Sequence[str] = ()
    """What of a model's reply could not be read, each with the reason."""


class Editor(Protocol):
    def fitting(self, observations: Iterable[Observation]) -> int:
        """How many of these, from the first, make one batch. At least one."""

    def edit(self, batch: Sequence[Observation]) -> Edit: ...
