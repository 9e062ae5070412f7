"""The dashboard's figures. The slow ones are found in a thread, and shown when they are there."""

import asyncio
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from memwiki.errors import MemwikiError, quiet
from memwiki.fronts.viewer.figures import chart
from memwiki.fronts.viewer.history import ingests_by_day
from memwiki.fronts.viewer.site import Site
from memwiki.index import evidence, lookup, statements
from memwiki.lint.run import lint
from memwiki.llm.meter import spending_by_day
from memwiki.recall.context import DEFAULT_TOKENS, brief
from memwiki.recall.memory import with_memory
from memwiki.setup.status import status
from memwiki.store.files import State
from memwiki.store.layers import stack_around
from memwiki.store.workspace import Workspace

_WAIT_SECONDS = 3
_FINDINGS = 50


class Dashboard:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._jobs: dict[str, asyncio.Task[object]] = {}

    async def values(self) -> dict[str, Any]:
        """A job's value is None while it runs, and its error's text if it failed."""
        workspace, index = self._site.workspace, self._site.index
        jobs: dict[str, Callable[[Workspace], object]] = {
            "status": partial(status, notify=quiet),
            "lint": _lint,
            "brief": _brief,
            "charts": _charts,
        }
        # Finished jobs are kept while any runs, so that a reload starts none of them again.
        self._jobs = self._jobs or {
            name: asyncio.create_task(asyncio.to_thread(_or_cause, job, workspace))
            for name, job in jobs.items()
        }
        running = self._jobs
        _, waiting = await asyncio.wait(running.values(), timeout=_WAIT_SECONDS)
        self._jobs = running if waiting else {}

        return {name: job.result() if job.done() else None for name, job in running.items()} | {
            "is_waiting": bool(waiting),
            "budget": DEFAULT_TOKENS,
            "claims": statements.count_claims(index),
            "observations": len(evidence.keys_in(index)),
            "pages": lookup.count_pages(index),
            "unreadable": lookup.unwritable_pages(index),
        }


def _or_cause(job: Callable[[Workspace], object], workspace: Workspace) -> object:
    try:
        return job(workspace)
    except (MemwikiError, OSError) as error:
        return str(error)


def _lint(workspace: Workspace) -> object:
    findings = sorted(lint(workspace, quiet).findings, key=lambda finding: not finding.is_error)
    return {
        "errors": sum(finding.is_error for finding in findings),
        "total": len(findings),
        "rules": Counter((f.rule, f.is_error) for f in findings).items(),
        "shown": findings[:_FINDINGS],
    }


def _brief(workspace: Workspace) -> object:
    return with_memory(stack_around(workspace), quiet, lambda m: brief(m, quiet)).as_json()


def _charts(workspace: Workspace) -> object:
    spent = spending_by_day(State(workspace.local / "usage.json", quiet))
    ingests = ingests_by_day(workspace.wiki)
    month_ago = str(datetime.now(UTC).date() - timedelta(29))
    days = 7 if min([month_ago, *spent, *ingests]) < month_ago else 1
    return {
        "ingests": chart(ingests, "{:,.0f}".format, days),
        "tokens": chart(
            {day: tokens for day, (tokens, _) in spent.items()}, "{:,.0f}".format, days
        ),
        "cost": chart({day: cost for day, (_, cost) in spent.items()}, "${:,.3f}".format, days),
    }
