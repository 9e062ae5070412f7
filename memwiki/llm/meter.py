"""Count tokens against the daily cap. The count is on disk, so a restart does not reset it."""

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from memwiki.errors import MemwikiError, Notify
from memwiki.store.files import State

_COST = "microdollars"


class Spending(NamedTuple):
    today: int = 0
    total: int = 0
    cost: float = 0.0
    """It is in dollars, and as complete as the provider's reports."""


def spending(path: Path, notify: Notify) -> Spending:
    state = State(path, notify)
    days = spending_by_day(state).values()
    total, cost = sum(tokens for tokens, _ in days), sum(dollars for _, dollars in days)
    return Spending(state.number(_today()), total, round(cost, 6))


def spending_by_day(state: State) -> dict[str, tuple[int, float]]:
    """Give each day's tokens and dollars."""
    days = (key for key in state if not key.startswith(_COST))
    return {day: (state.number(day), state.number(f"{_COST} {day}") / 1e6) for day in days}


class CapReachedError(MemwikiError):
    pass


class Meter:
    def __init__(self, path: Path, daily_limit: int, notify: Notify) -> None:
        self._state, self._limit = State(path, notify), daily_limit
        self.calls = self.prompt_tokens = self.completion_tokens = 0
        self.cost = 0.0

    def reserve(self, prompt_tokens: int) -> None:
        """Charge before the call, so that one which is killed or reports no usage counts."""
        spent = self._state.number(_today())
        if spent + prompt_tokens > self._limit:
            raise CapReachedError(
                f"The daily token limit is reached: {spent:,} of {self._limit:,} spent today "
                f"(UTC), and the next call needs about {prompt_tokens:,}.\n"
                "The rest stays pending. Run again tomorrow, or raise `dailyTokenLimit`."
            )
        self.calls += 1
        self.adjust(prompt_tokens, 0)

    def adjust(self, prompt_tokens: int, completion_tokens: int, cost: float = 0.0) -> None:
        self.prompt_tokens += prompt_tokens
        self.completion_tokens += completion_tokens
        self.cost += cost
        day = _today()
        spent = self._state.number(day) + prompt_tokens + completion_tokens
        microdollars = self._state.number(f"{_COST} {day}") + round(cost * 1e6)
        self._state.save(**{day: max(0, spent), f"{_COST} {day}": microdollars})


def _today() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d}"
