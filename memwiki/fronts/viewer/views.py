"""What each address shows. A view gives a template's name and its values."""

from collections.abc import Sequence
from typing import Any

from memwiki.conversations.store import name_in
from memwiki.errors import MemwikiError
from memwiki.fronts.viewer import history
from memwiki.fronts.viewer.article import article
from memwiki.fronts.viewer.drift import doubts
from memwiki.fronts.viewer.figures import graph
from memwiki.fronts.viewer.rules import quotes_of
from memwiki.fronts.viewer.search import results
from memwiki.fronts.viewer.site import Site, knowledge_first
from memwiki.fronts.viewer.timeline import all_events, by_week
from memwiki.index import browsing, evidence, lookup, statements
from memwiki.recall.said import read_conversation
from memwiki.recall.why import reasons
from memwiki.rules.listing import all_rules
from memwiki.wiki import catalog
from memwiki.wiki.page import Page

View = tuple[str, dict[str, Any]]
_LISTED, _ON_THE_OVERVIEW = 100, 6


def overview(site: Site) -> View:
    index = site.index
    groups = {name: lookup.latest_in_folder(index, name, _ON_THE_OVERVIEW) for name in site.folders}
    groups[""] = lookup.top_level_pages(index, 30)
    home = lookup.project_page(index, site.workspace.project)
    return "overview", {"home": home, "groups": {name: g for name, g in groups.items() if g}}


def folder(site: Site, name: str, start: int) -> View | None:
    if name not in site.folder_sizes:
        return None
    pages = browsing.directly_in(site.index, name, _LISTED + 1, start)
    inner = {f: size for f, size in site.folder_sizes.items() if f.rpartition("/")[0] == name}
    values = {"name": name, "subfolders": {} if start else inner, "pages": pages[:_LISTED]}
    return "folder", values | _pager(pages, start)


def page(site: Site, path: str) -> View | None:
    row = lookup.page_at(site.index, path)
    data = site.workspace.read(path) if row or path in (catalog.INDEX, catalog.LOG) else None
    if data is None:
        return None
    shown = Page.from_bytes(path, data)
    incoming, outgoing = (
        site.neighbours(links.get(path, [])) for links in (site.incoming, site.outgoing)
    )
    return "page", {
        "path": path,
        "row": row,
        "title": row.title if row else site.index.redactor.for_reading(shown.title),
        "head": shown.head,
        "article": article(site, shown),
        "backlinks": incoming,
        "graph": graph(incoming, outgoing),
    }


def page_history(site: Site, path: str) -> View | None:
    if not (row := lookup.page_at(site.index, path)):
        return None
    found = history.revisions(site.workspace.wiki, path, site.index.redactor)
    values = {"path": path, "row": row, "title": row.title, "most": history.MOST_COMMITS}
    return "history", {**values, "revisions": found}


def backlinks(site: Site, path: str, start: int) -> View | None:
    if not (row := lookup.page_at(site.index, path)):
        return None
    paths = knowledge_first(site.incoming.get(path, []))[start:]
    values = {"path": path, "row": row, "title": row.title}
    return "backlinks", {
        **values,
        "pages": site.neighbours(paths[:_LISTED]),
        **_pager(paths, start),
    }


def claim_evidence(site: Site, claim: str) -> View | None:
    index = site.index
    row = lookup.page_of_claim(index, claim)
    if not row or not (found := reasons(index, row, claim)):
        return None
    sources = []
    for source in found[0].evidence:
        session = lookup.page_at(index, source.session)
        facts = statements.facts_of(index, session.id, source.observation) if session else []
        sources.append((source, session, facts))
    in_doubt = [
        c for r in found if r.drifted or r.changed for c in statements.of_claim(index, claim)
    ]
    return "evidence", {
        "row": row,
        "reason": found[0],
        "sources": sources[::-1],
        "files": evidence.files_of(index, claim),
        "doubts": doubts(index, site.verdicts(None), in_doubt),
    }


def rules(site: Site, start: int) -> View:
    found = all_rules(site.index)[start : start + _LISTED + 1]
    shown = [(rule, quotes_of(site.index, rule)) for rule in found[:_LISTED]]
    return "rules", {"rules": shown, **_pager(found, start)}


def timeline(site: Site, start: int, day: str, only_decisions: bool) -> View:
    """With a day, it starts there; or at the first day of all, if that is later."""
    events = [event for event in site.kept(all_events) if event.is_decision or not only_decisions]
    if day and events:
        since = max(day, min((event.day for event in events if event.day), default=""))
        start = sum(event.day > since for event in events)
    return "timeline", {
        "weeks": by_week(site, events[start : start + _LISTED]),
        "day": day,
        "only_decisions": only_decisions,
        **_pager(events[start:], start),
    }


def search(site: Site, text: str, limit: int) -> View:
    """More results make the list longer, since a deeper search may rank them otherwise."""
    found = results(site.index, text, limit + 1)
    return "search", {"text": text, "results": found[:limit], "has_more": len(found) > limit}


def conversation(site: Site, name: str, opening: str) -> View | None:
    """It opens at the passage that has the words `opening`, or the most of them."""
    try:
        whole = read_conversation(site.index, [], name_in(f"conversations/{name}"))
    except MemwikiError:
        return None

    def nearness(passage: tuple[str, str, str]) -> tuple[bool, int]:
        words = passage[2].split()
        return opening in " ".join(words), len({*opening.split()} & {*words})

    passages = ((minute, *passage) for minute, passages in whole.turns for passage in passages)
    found = max(passages, key=nearness, default=None) if opening else None
    return "conversation", {"conversation": whole, "found": found}


def _pager(rest: Sequence[object], start: int) -> dict[str, Any]:
    """`rest` is what there is from `start` on, or at least one more than is listed."""
    return {
        "before": max(0, start - _LISTED) if start else None,
        "after": start + _LISTED if rest[_LISTED:] else None,
    }
