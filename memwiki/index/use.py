"""How much a page counts in ranking: its confidence, raised by use and worn down by neglect.

Use is counted in `.memwiki/`, so reading never changes what git sees.
"""

import math
from collections.abc import Iterable
from contextlib import suppress

from memwiki.errors import MemwikiError, quiet
from memwiki.index.schema import PageRow
from memwiki.store.files import State
from memwiki.store.workspace import Workspace
from memwiki.text.dates import DAY_MS, now_ms

_HALF_LIFE_MS = 180 * DAY_MS
_USUAL_CONFIDENCE = 0.75


class Use:
    def __init__(self, workspace: Workspace) -> None:
        self._state = State(workspace.local / "use.json", quiet)
        self._now = now_ms()

    def note(self, paths: Iterable[str]) -> None:
        counts = {f"count {path}": self._state.number(f"count {path}") + 1 for path in set(paths)}
        times = {name.replace("count", "last", 1): self._now for name in counts}
        with suppress(MemwikiError, OSError):  # a read must work in a read-only checkout
            self._state.save(**counts, **times)

    def confidence(self, page: PageRow) -> float:
        """It halves in 180 days without new evidence or use. A person's or a pinned page holds."""
        confidence = min(
            max(_USUAL_CONFIDENCE if page.confidence is None else page.confidence, 0), 1
        )
        confidence += 0.1 * math.log2(1 + min(self._state.number(f"count {page.path}"), 15))
        last = max(page.updated, self._state.number(f"last {page.path}"))
        if page.is_human or page.pinned or not last:
            return confidence
        days = max(0, self._now - last) // DAY_MS
        return float(confidence * 0.5 ** (days * DAY_MS / _HALF_LIFE_MS))
