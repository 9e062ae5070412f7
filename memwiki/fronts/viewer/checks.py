"""Slow checks run in a thread. A page shows those that are ready, and asks again for the rest."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress

from memwiki.errors import MemwikiError
from memwiki.store.workspace import Workspace

Job = Callable[[Workspace], object]
_WAIT_SECONDS = 1


class SlowCheck:
    """It makes one run at a time. No answer is kept, so none can pass for current later."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._turn = asyncio.Lock()
        self._latest: asyncio.Task[object] | None = None
        self._has_begun = False

    def run(self, workspace: Workspace, *, may_join: bool) -> asyncio.Task[object]:
        """A run that has begun may miss the last edit, so only its own page may join it."""
        if not self._latest or self._latest.done() or (self._has_begun and not may_join):
            self._latest, self._has_begun = asyncio.create_task(self._run(workspace)), False
        return self._latest

    async def _run(self, workspace: Workspace) -> object:
        async with self._turn:
            self._has_begun = True
            try:
                return await asyncio.to_thread(self._job, workspace)
            except (MemwikiError, OSError) as error:
                return str(error)


async def answers(
    checks: Mapping[str, SlowCheck], workspace: Workspace, wait: str | None
) -> dict[str, object]:
    """An answer is None while it runs, and its error's text if it failed.

    `wait` comes from a page that is already shown. It names the check to wait for, or else all.
    """
    if not checks:
        return {}
    names = [wait] if wait and wait in checks else list(checks)
    runs = {name: checks[name].run(workspace, may_join=wait is not None) for name in names}
    with suppress(asyncio.CancelledError):  # the server is stopping
        await asyncio.wait(runs.values(), timeout=_WAIT_SECONDS if wait is None else None)
    done = {name: run.result() for name, run in runs.items() if run.done() and not run.cancelled()}
    return dict.fromkeys(checks) | done
