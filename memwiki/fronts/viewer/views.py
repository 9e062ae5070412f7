"""What each address shows. A view gives a template's name and its values."""

from collections.abc import Iterable
from typing import Any

from memwiki.errors import quiet
from memwiki.fronts.viewer import history
from memwiki.fronts.viewer.article import article
from memwiki.fronts.viewer.figures import graph
from memwiki.fronts.viewer.site import Site
from memwiki.index import evidence, lookup, schema, statements
from memwiki.index.schema import PageRow
from memwiki.recall.query import find
from memwiki.recall.why import reasons
from memwiki.text.words import fold
from memwiki.wiki import catalog
from memwiki.wiki.page import Page

View = tuple[str, dict[str, Any]]
_LISTED, _ON_THE_OVERVIEW, _NEIGHBOURS = 100, 6, 200


def overview(site: Site) -> View:
    index = site.index
    groups = {name: lookup.latest_in_folder(index, name, _ON_THE_OVERVIEW) for name in site.folders}
    groups[""] = lookup.top_level_pages(index, 30)
    home = lookup.project_page(index, site.workspace.project)
    return "overview", {"home": home, "groups": {name: g for name, g in groups.items() if g}}


def folder(site: Site, name: str, start: int) -> View | None:
    pages = lookup.in_folder(site.index, name, _LISTED + 1, start)
    return ("folder", {"name": name, **_paged(pages, start)}) if pages else None


def page(site: Site, path: str) -> View | None:
    row = lookup.page_at(site.index, path)
    data = site.workspace.read(path) if row or path in (catalog.INDEX, catalog.LOG) else None
    if data is None:
        return None
    shown = Page.from_bytes(path, data)
    incoming, outgoing = (
        _rows(site, links.get(path, [])) for links in (site.incoming, site.outgoing)
    )
    return "page", {
        "path": path,
        "row": row,
        "title": row.title if row else site.index.redactor.for_reading(shown.title),
        "head": shown.head,
        "article": article(site, shown),
        "backlinks": incoming,
        "backlink_count": len(site.incoming.get(path, [])),
        "graph": graph(incoming, outgoing),
    }


def page_history(site: Site, path: str) -> View | None:
    if not (row := lookup.page_at(site.index, path)):
        return None
    found = history.revisions(site.workspace.wiki, path, site.index.redactor)
    values = {"path": path, "row": row, "title": row.title, "most": history.MOST_COMMITS}
    return "history", {**values, "revisions": found}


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
    files = evidence.files_of(index, claim)
    return "evidence", {"row": row, "reason": found[0], "sources": sources[::-1], "files": files}


def timeline(site: Site, start: int) -> View:
    values = _paged(lookup.timeline(site.index, _LISTED + 1, start), start)
    cited = {p.path: _rows(site, site.incoming.get(p.path, [])[:12]) for p in values["pages"]}
    return "timeline", {**values, "cited": cited}


def search(site: Site, text: str, limit: int) -> View:
    """By keyword alone, since an embeddings endpoint would be an outside request."""
    start = fold(text)
    begun = lookup.with_name_starting(site.index, start, 4) if start else []
    hits = find(site.index, text, quiet, "", limit, by_meaning=False) if start else []
    results = {page: (page.lead, False) for page in begun}
    for hit in hits:
        said = hit.chunks[0].text if hit.chunks else hit.page.lead
        results[hit.page] = said, hit.standing == schema.SUPERSEDED
    return "search", {"text": text, "results": list(results.items())[:limit]}


def _paged(pages: list[PageRow], start: int) -> dict[str, Any]:
    return {
        "pages": pages[:_LISTED],
        "before": max(0, start - _LISTED) if start else None,
        "after": start + _LISTED if pages[_LISTED:] else None,
    }


def _rows(site: Site, paths: Iterable[str]) -> list[PageRow]:
    """Knowledge before sessions."""
    some = sorted(paths, key=lambda path: path.startswith("sessions/"))[:_NEIGHBOURS]
    return lookup.pages_at(site.index, some)
