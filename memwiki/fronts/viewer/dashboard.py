"""The dashboard's figures: the quick ones from the index, and the slow checks."""

from collections import Counter
from functools import partial
from typing import Any

from memwiki.errors import quiet
from memwiki.fronts.viewer.checks import SlowCheck
from memwiki.fronts.viewer.figures import chart, dollars
from memwiki.fronts.viewer.site import Site
from memwiki.index import browsing, lookup, statements
from memwiki.index.database import Index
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


def slow_checks(workspace: Workspace) -> dict[str, SlowCheck]:
    return {
        "status": SlowCheck(partial(status, notify=quiet), workspace),
        "lint": SlowCheck(_lint, workspace),
        "brief": SlowCheck(_brief, workspace),
        "unsynced": SlowCheck(_unsynced, workspace),
    }


def quick_figures(site: Site) -> dict[str, Any]:
    spent = spending_by_day(State(site.workspace.local / "usage.json", quiet))
    counts, number = site.kept(_counts), "{:,.0f}".format
    return counts | {
        "budget": DEFAULT_TOKENS,
        "ingests": chart(counts["ingested"], number),
        "tokens": chart({day: tokens for day, (tokens, _) in spent.items()}, number),
        "cost": chart({day: cost for day, (_, cost) in spent.items()}, dollars),
    }


def _counts(index: Index) -> dict[str, Any]:
    return {
        "ingested": browsing.observations_by_day(index, "ingested"),
        "undone": browsing.observations_by_day(index, "undone"),
        "claims": statements.count_claims(index),
        "pages": lookup.count_pages(index),
        "unreadable": lookup.unwritable_pages(index),
    }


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


def _unsynced(workspace: Workspace) -> object:
    """What the team does not have, as of the last fetch. It asks no remote."""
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
    pages = sorted(filter(is_page, files), key=lambda path: (path.startswith("sessions/"), path))
    return {
        "own_branch": own_branch,
        "has_remote": has_remote,
        "files": len(files),
        "pages": len(pages),
        "shown": [(path, path in uncommitted) for path in pages[:_UNSYNCED_PAGES]],
    }
