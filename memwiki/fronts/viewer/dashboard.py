"""The dashboard's figures: the quick ones from the index, and the slow checks."""

from collections import Counter
from functools import partial

from starlette.requests import Request

from memwiki.errors import quiet
from memwiki.fronts.viewer.charts import chart, dollars
from memwiki.fronts.viewer.checks import Job
from memwiki.fronts.viewer.site import Site, knowledge_first
from memwiki.fronts.viewer.views import View
from memwiki.index import browsing, statements
from memwiki.lint.findings import LEVELS
from memwiki.lint.run import lint
from memwiki.llm.meter import spending_by_day
from memwiki.recall.context import DEFAULT_TOKENS, brief
from memwiki.recall.memory import with_memory
from memwiki.setup.status import status
from memwiki.store.files import State
from memwiki.store.layers import stack_around
from memwiki.store.workspace import Workspace, is_page
from memwiki.sync.run import unshared

_FINDINGS, _UNSYNCED_PAGES = 50, 200
_ingested_by_day = partial(browsing.observations_by_day, state="ingested")


def view(site: Site, _: Request) -> View:
    spent = spending_by_day(State(site.workspace.local / "usage.json", quiet))
    ingested, number = site.kept(_ingested_by_day), "{:,.0f}".format
    values = {
        "ingested": sum(ingested.values()),
        "claims": site.kept(statements.count_claims),
        "budget": DEFAULT_TOKENS,
        "ingests": chart(ingested, number),
        "tokens": chart({day: tokens for day, (tokens, _) in spent.items()}, number),
        "cost": chart({day: cost for day, (_, cost) in spent.items()}, dollars),
    }
    return View("dashboard", values)


def _lint(workspace: Workspace) -> object:
    result = lint(workspace, quiet)
    findings = sorted(result.findings, key=lambda finding: LEVELS.index(finding.level))
    return {
        "counts": result.counts,
        "rules": Counter((finding.rule, finding.level) for finding in findings).items(),
        "shown": findings[:_FINDINGS],
    }


def _brief(workspace: Workspace) -> object:
    return with_memory(stack_around(workspace), quiet, lambda m: brief(m, quiet)).as_json()


def _unsynced(workspace: Workspace) -> object:
    """Find what the team does not have, as of the last fetch. It asks no remote."""
    if not (repository := workspace.wiki_repository()):
        return "This wiki is not in git, so nothing of it is shared."
    uncommitted, own_branch = repository.uncommitted(), None
    if workspace.on_own_branch:
        own_branch = unshared(workspace)
        files, has_remote = set(own_branch.files), bool(own_branch.remote)
    else:
        pushed = repository.git("merge-base", "HEAD", "@{upstream}").text
        files = {*uncommitted, *(repository.paths_in(pushed, "HEAD") if pushed else ())}
        has_remote = bool(pushed)
    pages = knowledge_first(filter(is_page, files))
    return {
        "own_branch": own_branch,
        "has_remote": has_remote,
        "files": len(files),
        "pages": len(pages),
        "shown": [(path, path in uncommitted) for path in pages[:_UNSYNCED_PAGES]],
    }


SLOW_JOBS: dict[str, Job] = {
    "status": partial(status, notify=quiet),
    "lint": _lint,
    "brief": _brief,
    "unsynced": _unsynced,
}
