"""Slow checks run in a thread. A page shows those that are ready, and asks again for the rest."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress

from memwiki.errors import MemwikiError
from memwiki.store.workspace import Workspace

_WAIT_SECONDS = 1


class SlowCheck:
    """One run at a time. No answer is kept, so none can pass for current later."""

    def __init__(self, job: Callable[[Workspace], object], workspace: Workspace) -> None:
        self._job, self._workspace = job, workspace
        self._turn = asyncio.Lock()
        self._latest: asyncio.Task[object] | None = None
        self._has_begun = False

    def run(self, *, may_join: bool) -> asyncio.Task[object]:
        """A run that has begun may miss the last edit, so only its own page may join it."""
        if not self._latest or self._latest.done() or (self._has_begun and not may_join):
            self._latest, self._has_begun = asyncio.create_task(self._run()), False
        return self._latest

    async def _run(self) -> object:
        async with self._turn:
            self._has_begun = True
            try:
                return await asyncio.to_thread(self._job, self._workspace)
            except (MemwikiError, OSError) as error:
                return str(error)


async def answers(checks: Mapping[str, SlowCheck], wait: str | None) -> dict[str, object]:
    """Each is None while it runs, and its error's text if it failed.

    `wait` comes from a page that is already shown. It names the check to wait for, or else all.
    """
    names = [wait] if wait and wait in checks else list(checks)
    runs = {name: checks[name].run(may_join=wait is not None) for name in names}
    with suppress(asyncio.CancelledError):  # the server is stopping
        await asyncio.wait(runs.values(), timeout=_WAIT_SECONDS if wait is None else None)
    done = {name: run.result() for name, run in runs.items() if run.done() and not run.cancelled()}
    return dict.fromkeys(checks) | done
