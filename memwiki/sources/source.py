"""What the pipeline asks of a source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence, Set
from typing import Any, NamedTuple

from memwiki.sources.observation import Observation
from memwiki.store.files import State


class Taken(NamedTuple):
    """Whether an earlier run ingested a key, even if it is now to be taken again."""

    ever: Callable[[str], bool]
    by_first_release: Callable[[str], bool]


NONE_TAKEN = Taken(lambda _: False, lambda _: False)


class Selection(NamedTuple):
    """What one run is looking for."""

    projects: Sequence[str]
    """The names to look for in a folder that is not on this machine."""
    taken: Taken
    is_done: Callable[[str], bool]
    cursors: State | None
    """What the last run saved. With none, everything is read."""
    rules: str
    """A cursor holds only while these stay the same."""
    is_unattended: bool
    """Nobody reads what is left out, so no cursor may pass it."""


class Source(ABC):
    def __init__(self, label: str) -> None:
        self.label = label
        self.problems: list[str] = []
        """Rows that could not be read, each named with its place. The rest are still taken."""
        self.left_out: list[str] = []
        """What was not read, though nothing is wrong with it, and how to have it read."""
        self.passed_over: list[tuple[str, str]] = []
        """The project and id of each session that was not read, as it is another project's."""
        self.resumed = False
        """It has something of the project that it did not give, as an earlier run had seen it."""

    @abstractmethod
    def read(self, selection: Selection) -> Iterator[Observation]: ...

    def add_cursor(self, cursors: dict[str, Any], kept: Set[str]) -> None:  # noqa: B027
        """Say what the next run may skip, as long as the ledger has those of its keys in `kept`."""


class Given(Source):
    """Observations that are at hand."""

    def __init__(self, label: str, observations: Sequence[Observation]) -> None:
        super().__init__(label)
        self._observations = observations

    def read(self, selection: Selection) -> Iterator[Observation]:
        return iter(self._observations)
