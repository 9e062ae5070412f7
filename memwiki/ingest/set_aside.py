"""Observations that failed on their own. Unattended runs retry them after growing pauses."""

from collections.abc import Sequence

from memwiki.sources.observation import Observation
from memwiki.store.files import State
from memwiki.text.dates import DAY_MS, now_ms

_FIRST_PAUSE_MS, _GROWTH, _LONGEST_PAUSE_MS = 300_000, 4, 7 * DAY_MS


class SetAside:
    def __init__(self, state: State) -> None:
        self.reasons = state.mapping("set_aside")
        self._tries = {k: int(n) for k, n in state.mapping("tries").items() if n.isdecimal()}
        self._due = {k: int(at) for k, at in state.mapping("due").items() if at.isdecimal()}
        self._in_doubt, self._failed = set(state.texts("in_doubt")), set[str]()

    def queued(self, ready: Sequence[Observation], is_unattended: bool) -> list[Observation]:
        """They go last, so that they cannot hold up the rest or use up --limit."""
        new = [one for one in ready if one.key not in self.reasons]

        def is_due(key: str) -> bool:
            has_rested = not 0 < self._due.get(key, 0) - now_ms() <= _LONGEST_PAUSE_MS
            return not is_unattended or has_rested or (bool(new) and key in self._in_doubt)

        return [*new, *(one for one in ready if one.key in self.reasons and is_due(one.key))]

    def add(self, key: str, reason: str) -> None:
        self.reasons[key], self._tries[key] = reason, self._tries.get(key, 0) + 1
        pause = _FIRST_PAUSE_MS * _GROWTH ** min(self._tries[key] - 1, 10)
        self._due[key] = now_ms() + min(pause, _LONGEST_PAUSE_MS)
        self._failed.add(key)

    def fields(self, has_any_worked: bool) -> dict[str, object]:
        """One is in doubt until it has failed again while the model worked for others."""
        doubtful = {key for key in self._failed if self._tries[key] == 1}
        doubtful |= self._in_doubt - self._failed if has_any_worked else self._in_doubt
        return {
            "set_aside": self.reasons,
            "tries": {key: n for key, n in self._tries.items() if key in self.reasons},
            "due": {key: at for key, at in self._due.items() if key in self.reasons},
            "in_doubt": sorted(doubtful & self.reasons.keys()),
        }
