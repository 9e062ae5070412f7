"""What each address shows."""

from typing import Any, NamedTuple

from starlette.requests import Request

from memwiki.conversations.store import name_in
from memwiki.errors import MemwikiError
from memwiki.fronts.viewer import history
from memwiki.fronts.viewer.article import article
from memwiki.fronts.viewer.drift import doubts
from memwiki.fronts.viewer.rules import quotes_of
from memwiki.fronts.viewer.search import results
from memwiki.fronts.viewer.site import Site, knowledge_first, page_path
from memwiki.fronts.viewer.timeline import all_events, by_week, start_for
from memwiki.index import browsing, evidence, lookup, statements
from memwiki.recall.said import read_conversation
from memwiki.recall.why import reasons
from memwiki.rules.listing import all_rules
from memwiki.wiki import catalog
from memwiki.wiki.page import Page

_LISTED, _ON_THE_OVERVIEW, _SUGGESTED, _RESULTS = 100, 6, 8, 50


class View(NamedTuple):
    template: str
    values: dict[str, Any]


def overview(site: Site, _: Request) -> View:
    index = site.index
    groups = {name: lookup.latest_in_folder(index, name, _ON_THE_OVERVIEW) for name in site.folders}
    groups[""] = lookup.top_level_pages(index, 30)
    groups = {name: pages for name, pages in groups.items() if pages}
    home = lookup.project_page(index, site.workspace.project)
    return View("overview", {"home": home, "groups": groups})


def page_or_folder(site: Site, request: Request, name: str) -> View | None:
    return _page(site, page_path(name)) or _folder(site, name, _number(request, "start"))


def _folder(site: Site, name: str, start: int) -> View | None:
    if name not in site.folder_sizes:
        return None
    pages = browsing.directly_in(site.index, name, _LISTED + 1, start)
    inner = {f: size for f, size in site.folder_sizes.items() if f.rpartition("/")[0] == name}
    values = {"name": name, "subfolders": {} if start else inner, "pages": pages[:_LISTED]}
    return View("folder", values | _pager(start, len(pages)))


def _page(site: Site, path: str) -> View | None:
    row = lookup.page_at(site.index, path)
    data = site.workspace.read(path) if row or path in (catalog.INDEX, catalog.LOG) else None
    if data is None:
        return None
    page = Page.from_bytes(path, data)
    values = {
        "path": path,
        "row": row,
        "title": row.title if row else site.index.redactor.for_reading(page.title),
        "head": page.head,
        "article": article(site, page),
        "backlinks": site.neighbours(site.incoming.get(path, [])),
        "links": site.neighbours(site.outgoing.get(path, [])),
    }
    return View("page", values)


def page_history(site: Site, _: Request, name: str) -> View | None:
    if not (row := lookup.page_at(site.index, page_path(name))):
        return None
    revisions = history.revisions(site.workspace.wiki, row.path, site.index.redactor)
    return View("history", {"row": row, "revisions": revisions, "most": history.MOST_COMMITS})


def backlinks(site: Site, request: Request, name: str) -> View | None:
    if not (row := lookup.page_at(site.index, page_path(name))):
        return None
    start = _number(request, "start")
    paths = knowledge_first(site.incoming.get(row.path, []))[start:]
    pages = site.neighbours(paths[:_LISTED])
    return View("backlinks", {"row": row, "pages": pages} | _pager(start, len(paths)))


def claim_evidence(site: Site, request: Request) -> View | None:
    index, claim = site.index, request.path_params["id"]
    row = lookup.page_of_claim(index, claim)
    if not row or not (found := reasons(index, row, claim)):
        return None
    sources = []
    for source in reversed(found[0].evidence):
        session = lookup.page_at(index, source.session)
        facts = statements.facts_of(index, session.id, source.observation) if session else []
        sources.append((source, session, facts))
    is_in_doubt = any(reason.drifted or reason.changed for reason in found)
    in_doubt = statements.of_claim(index, claim) if is_in_doubt else []
    values = {
        "row": row,
        "reason": found[0],
        "sources": sources,
        "files": evidence.files_of(index, claim),
        "doubts": doubts(index, site.verdicts(None), in_doubt),
    }
    return View("evidence", values)


def rules(site: Site, request: Request) -> View:
    start = _number(request, "start")
    found = all_rules(site.index, part=slice(start, start + _LISTED + 1))
    shown = [(rule, quotes_of(site.index, rule)) for rule in found[:_LISTED]]
    return View("rules", {"rules": shown} | _pager(start, len(found)))


def timeline(site: Site, request: Request) -> View:
    day = request.query_params.get("date", "")
    only_decisions = request.query_params.get("only") == "decisions"
    events = [event for event in site.kept(all_events) if event.is_decision or not only_decisions]
    start = start_for(events, day, _LISTED) if day else _number(request, "start")
    weeks = by_week(site, events, start, start + _LISTED)
    values = {"weeks": weeks, "day": day, "only_decisions": only_decisions}
    return View("timeline", values | _pager(start, len(events) - start))


def search(site: Site, request: Request) -> View:
    """More results make the list longer, since a deeper search may rank them otherwise."""
    text = request.query_params.get("q", "").replace("\0", "")[:500]
    limit = _SUGGESTED if "part" in request.query_params else _number(request, "limit") or _RESULTS
    found = results(site.index, text, limit + 1)
    return View("search", {"text": text, "results": found[:limit], "has_more": len(found) > limit})


def conversation(site: Site, request: Request) -> View | None:
    """It opens at the passage that has the words of `at`, or the most of them."""
    name, wanted = request.path_params["name"], request.query_params.get("at", "")
    try:
        whole = read_conversation(site.index, [], name_in(f"conversations/{name}"))
    except MemwikiError:
        return None

    def nearness(passage: tuple[str, str, str]) -> tuple[bool, int]:
        words = passage[2].split()
        return wanted in " ".join(words), len({*wanted.split()} & {*words})

    passages = ((minute, *passage) for minute, passages in whole.turns for passage in passages)
    found = max(passages, key=nearness, default=None) if wanted else None
    return View("conversation", {"conversation": whole, "found": found})


def _number(request: Request, name: str) -> int:
    given = request.query_params.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 10 else 0


def _pager(start: int, remaining: int) -> dict[str, Any]:
    return {
        "before": max(0, start - _LISTED) if start else None,
        "after": start + _LISTED if remaining > _LISTED else None,
    }
