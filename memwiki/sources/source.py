"""What an ingest asks of a source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence, Set
from typing import Any, NamedTuple

from memwiki.sources.observation import FromASource
from memwiki.store.files import State


class Taken(NamedTuple):
    """What the ledger says of a key."""

    ever: Callable[[str], bool]
    """An earlier run ingested it, even if it is now to be taken again."""
    with_all_before: Callable[[str], bool]
    """It stands for the turns before it too, back to the last that the ledger has."""


NONE_TAKEN = Taken(lambda _: False, lambda _: False)


class Selection(NamedTuple):
    """What one run is looking for."""

    taken: Taken
    is_done: Callable[[str], bool]
    cursors: State | None
    """What the last run saved. With none, everything is read."""
    rules: str
    """A cursor holds only while these stay the same."""
    leaves_turns: bool = False
    """No model will read them, so it is enough to know the keys of those that wait."""


class Source(ABC):
    def __init__(self, label: str) -> None:
        self.label = label
        self.problems: list[str] = []
        """Rows that could not be read, each named with its place. The rest are still taken."""
        self.resumed = False
        """It has something of the project that it did not give, as an earlier run had seen it."""
        self.unopened: list[list[str]] = []
        """For each conversation that it did not give again, the keys that still wait."""

    @abstractmethod
    def read(self, selection: Selection) -> Iterator[FromASource]: ...

    def add_cursor(self, cursors: dict[str, Any], kept: Set[str]) -> None:  # noqa: B027
        """Say what the next run may skip, as long as the ledger has those of its keys in `kept`."""


class Given(Source):
    """Observations that are at hand."""

    def __init__(self, label: str, observations: Sequence[FromASource]) -> None:
        super().__init__(label)
        self._observations = observations

    def read(self, selection: Selection) -> Iterator[FromASource]:
        return iter(self._observations)
