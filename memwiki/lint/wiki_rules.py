"""Rules that look across pages."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from memwiki.edit.wiki_map import Outline, WikiMap
from memwiki.lint.findings import Finding
from memwiki.store.pinned_imports import Importer
from memwiki.store.workspace import is_page
from memwiki.text.likeness import similar_titles
from memwiki.text.prose import shorten
from memwiki.text.words import fold
from memwiki.wiki.links import should_resolve
from memwiki.wiki.names import NOTES, stem_of


def link_findings(wiki: WikiMap, projects: Collection[str]) -> Iterator[Finding]:
    linked: set[str] = set()
    for outline in wiki.outlines.values():
        saves_orphans = is_page(outline.path) and outline.type != "session" and not outline.redirect
        for link in wiki.checked_links(outline):
            found = wiki.targets.resolve(outline.path, link)
            if saves_orphans:
                linked.update(path for path in found if path != outline.path)
            found = wiki.targets.namesakes(link) or found
            if len(found) == 1:
                continue
            shown = shorten(f"[[{link.target}]]" if link.is_wikilink else link.target, 120)
            if found:
                detail = f"{shown} may mean {' or '.join(found[:4])}"
                yield Finding(outline.path, link.line, "ambiguous_link", detail)
            elif link.is_citation:
                yield Finding(outline.path, link.line, "dead_citation", f"{shown} does not exist")
            elif should_resolve(outline.path, link):
                yield Finding(
                    outline.path, link.line, "broken_link", f"{shown} leads to no page or file"
                )
    homes = {fold(project) for project in (*projects, NOTES)}
    for outline in wiki.knowledge():
        # The project's own page is where reading starts, as do notes and files at the wiki's top.
        is_start = "/" not in outline.path or fold(outline.title) in homes or outline.is_pinned
        if outline.path not in linked and not is_start:
            yield Finding(outline.path, 1, "orphan", "no other page links here")


def name_findings(wiki: WikiMap) -> Iterator[Finding]:
    first_with_id: dict[str, str] = {}
    for outline in wiki.pages():
        first = (
            first_with_id.setdefault(outline.id.upper(), outline.path)
            if outline.id
            else outline.path
        )
        if first != outline.path:
            yield Finding(outline.path, outline.id_line, "duplicate_id", f"{first} has the same id")
    first_with_name: dict[str, Outline] = {}
    by_type: dict[str, list[Outline]] = defaultdict(list)
    for outline in wiki.knowledge():
        by_type[outline.type or outline.path.rpartition("/")[0]].append(outline)
        names = dict.fromkeys(map(fold, [outline.title, stem_of(outline.path), *outline.names]))
        others = [
            (name, first_with_name.setdefault(name, outline)) for name in names if outline.type
        ]
        if clash := next(((n, other) for n, other in others if other.type != outline.type), None):
            detail = f"“{clash[0]}” also names the {clash[1].type} {clash[1].path}"
            yield Finding(outline.path, outline.title_line, "duplicate_name", detail)
    for outlines in by_type.values():
        for pair in similar_titles({outline.path: outline.title for outline in outlines}):
            outline, other = (wiki.outlines[path] for path in pair)
            detail = f"“{outline.title}” is like “{other.title}” in {other.path}"
            yield Finding(outline.path, outline.title_line, "fuzzy_duplicate", detail)


def import_findings(wiki: WikiMap) -> Iterator[Finding]:
    workspace = wiki.workspace
    for outline in wiki.pages():
        if not outline.imports:
            continue
        # A personal page is read in many projects, and its `@project/…` need not be in each.
        wanted = [
            i for i in outline.imports if not (workspace.is_global and "project/" in i.target)
        ]
        importer = Importer(None if workspace.is_global else workspace, every_condition=True)
        for found in importer.follow(
            workspace.wiki / outline.path, wanted, trusted=workspace.is_global
        ):
            if found.problem:
                yield Finding(outline.path, found.line, "broken_import", found.problem)
