"""What the pipeline asks of a source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence, Set
from typing import Any, NamedTuple

from memwiki.sources.observation import Observation
from memwiki.store.files import State


class Selection(NamedTuple):
    """What one run is looking for."""

    projects: Sequence[str]
    """The names to look for in a folder that is not on this machine."""
    was_taken: Callable[[str], bool]
    """Whether an earlier run ingested this key, even if it is now to be taken again."""
    is_done: Callable[[str], bool]
    cursors: State | None
    """What the last run saved. With none, everything is read."""
    rules: str
    """A cursor holds only while these stay the same."""


class Source(ABC):
    def __init__(self, label: str) -> None:
        self.label = label
        self.problems: list[str] = []
        """Rows that could not be read, each named with its place. The rest are still taken."""
        self.resumed = False
        """It skipped observations that an earlier run had seen."""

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
