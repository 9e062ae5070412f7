"""How each model has done at each task, on this machine."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from memwiki.errors import MemwikiError, quiet
from memwiki.store.files import State
from memwiki.store.workspace import Workspace

_PROVEN = 5
"""So many successes make a record count."""


class ModelRecord(NamedTuple):
    calls: int = 0
    successes: int = 0
    unusable: int = 0
    """These replies were of no use. The other calls that were no success got none."""
    refused: int = 0
    """It counts operations, not calls."""
    milliseconds: int = 0
    microdollars: int = 0

    @property
    def rank(self) -> tuple[float, ...]:
        """Lower is better. Where two fail about as often, the cheaper, and then the quicker."""
        failed = 1 - self.successes / self.calls
        refused = min(self.refused / max(self.successes, 1), 10) / 20
        per_call = (total / self.calls for total in (self.microdollars, self.milliseconds))
        return round(failed + refused, 1), *per_call


class ModelRecords:
    def __init__(self, workspace: Workspace) -> None:
        self._path = workspace.local / "records.json"

    def all(self) -> dict[tuple[str, str], ModelRecord]:
        """The keys are a task and a model."""
        state = State(self._path, quiet)
        names = {tuple(key.split(" ", 2)[1:]) for key in state if key.count(" ") > 1}
        return {
            (task, model): ModelRecord(
                *(state.number(f"{f} {task} {model}") for f in ModelRecord._fields)
            )
            for task, model in sorted(names)
        }

    def add(self, task: str, model: str, more: ModelRecord) -> None:
        state = State(self._path, quiet)
        keys = {f"{field} {task} {model}": n for field, n in more._asdict().items() if n}
        with suppress(MemwikiError, OSError):  # a read must work in a read-only checkout
            state.save(**{key: state.number(key) + n for key, n in keys.items()})

    def best_of(self, task: str, models: Sequence[str]) -> str:
        """Choose the first, unless one with enough successes has done better."""
        records = self.all()
        known = {
            m: record for m in models if (record := records.get((task, m), ModelRecord())).calls
        }
        ranked = [m for m in known if m == models[0] or known[m].successes >= _PROVEN]
        return min(ranked, key=lambda model: known[model].rank, default=models[0])
