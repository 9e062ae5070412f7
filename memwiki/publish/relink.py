"""Keep every link leading where it led, when pages move or go."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence

from memwiki.publish.wiki_map import WikiMap
from memwiki.text.lines import count_newlines
from memwiki.wiki.links import Link, Targets, href, should_resolve
from memwiki.wiki.names import stem_of
from memwiki.wiki.page import Page

Splice = tuple[int, int, str]


def spliced(page: Page, splices: Sequence[Splice]) -> bytes:
    text, parts, position = page.render(), [], 0
    for start, end, new in sorted(splices):
        parts += [text[position:start], new]
        position = end
    return page.encoding.encode("".join([*parts, text[position:]]))


def repointed(text: str, source: str, link: Link, target: str, targets: Targets) -> list[Splice]:
    """Make the link lead to `target`, and go on showing the words that it showed."""
    if not link.is_wikilink:
        return [(*link.target_span, href(source, target))]
    name = target.removesuffix(".md")
    is_bare = "/" not in link.target
    if is_bare and targets.namesakes(link._replace(target=stem_of(target))) == [target]:
        name = stem_of(target)
    splices = [(*link.target_span, name)]
    written = text[link.span[0] : link.span[1]]
    if is_bare and "|" not in written and not written.startswith("!"):
        line_start = max(text.rfind(mark, 0, link.span[0]) for mark in "\r\n") + 1
        line = text[line_start : link.span[1] + 2000].partition("\n")[0]
        bar = "\\|" if "|" in re.sub(r"\[\[.*?\]\]|`.*?`", "", line) else "|"  # in a table
        shown = text[link.target_span[0] : link.span[1] - 2]
        splices.append((link.span[1] - 2, link.span[1] - 2, bar + shown))
    return splices


def linkers(wiki: WikiMap) -> dict[str, set[str]]:
    """Give the pages that link to each file."""
    found: dict[str, set[str]] = {}
    for outline in wiki.outlines.values():
        for link in outline.links:
            for target in wiki.targets.resolve(outline.path, link):
                found.setdefault(target, set()).add(outline.path)
    return found


def move_pages(wiki: WikiMap, moves: Mapping[str, str], edited: Mapping[str, bytes]) -> None:
    """Rename pages and mend the links. `edited` has the moved pages' new content, by old path."""
    before = wiki.targets
    for old, new in moves.items():
        wiki.put(old, None)
        wiki.put(new, edited[old])
    mend_links(wiki, before, moves)


def mend_links(
    wiki: WikiMap, before: Targets, moves: Mapping[str, str], *, merged: bool = False
) -> None:
    """With `merged`, the pages that moved still exist, and keep their own links as they are."""
    after = wiki.targets
    origins = {} if merged else {new: old for old, new in moves.items()}
    for outline in list(wiki.outlines.values()):
        origin = origins.get(outline.path, outline.path)
        stale = [
            (link, t)
            for link in outline.links
            if (t := _new_target(link, origin, outline.path, before, after, moves))
        ]
        if stale and not outline.read_only and (page := wiki.page_if_unchanged(outline)):
            text = page.render()
            splices = [s for link, t in stale for s in repointed(text, page.path, link, t, after)]
            wiki.put(outline.path, spliced(page, splices))


def _new_target(
    link: Link, origin: str, source: str, before: Targets, after: Targets, moves: Mapping[str, str]
) -> str:
    """Say where the link must now be pointed, or nothing if it can stay as it is."""
    found = before.resolve(origin, link) if link.target else []
    if not found:  # a link to the project's code must follow the page to its new depth
        outside = link.path_from(origin)
        deeper = origin.count("/") != source.count("/")
        return outside if deeper and not link.is_wikilink and outside.startswith("../") else ""
    wanted = [moves.get(path, path) for path in found]
    now = after.resolve(source, link)
    if len(found) > 1:
        return "" if now else wanted[0]
    if not link.is_wikilink:
        moved = wanted != found or posixpath.dirname(origin) != posixpath.dirname(source)
        return wanted[0] if moved or now != wanted else ""
    # Obsidian follows file names only, so a link that named the file must go on naming it.
    by_file = before.by_file(origin, link.target)
    return "" if (after.by_file(source, link.target) if by_file else now) == wanted else wanted[0]


def is_linked_by_hand(wiki: WikiMap, path: str) -> bool:
    for outline in wiki.outlines.values():
        links = wiki.checked_links(outline) if outline.path != path else ()
        lines = {link.line for link in links if path in wiki.targets.resolve(outline.path, link)}
        if lines and not lines <= set(_machine_lines(wiki.page(outline.path))):
            return True
    return False


def mend_broken_links(wiki: WikiMap, only_to: Collection[str] | None = None) -> None:
    """With `only_to`, only machine text is touched, and only its links to those deleted pages."""
    targets = wiki.targets
    for outline in [outline for outline in wiki.outlines.values() if not outline.read_only]:
        broken = [
            link
            for link in wiki.checked_links(outline)
            if not targets.resolve(outline.path, link)
            and should_resolve(outline.path, link)
            and not link.is_citation
        ]
        page = wiki.page_if_unchanged(outline) if broken else None
        if not page:
            continue
        text, machine_lines = page.render(), _machine_lines(page)
        splices: list[Splice] = []
        for link in broken:
            if only_to is not None and f"{link.target}.md" not in only_to:
                continue
            found = _moved_to(link, wiki) if only_to is None else []
            if len(found) == 1 and found[0] != outline.path and not re.search(r"[][|#^]", found[0]):
                splices += repointed(text, outline.path, link, found[0], targets)
            elif link.line in machine_lines and (link.is_wikilink or link.label):
                splices.append((*link.span, link.label or link.target))
        if splices:
            wiki.put(outline.path, spliced(page, splices))


def unlist(wiki: WikiMap, deleted: Collection[str]) -> None:
    """Take out the machine's lines that only link to these pages."""
    for outline in list(wiki.knowledge()) if deleted else ():
        if not outline.read_only and any(f"{link.target}.md" in deleted for link in outline.links):
            page = wiki.page(outline.path)
            for block, claim in list(page.claims()):
                if block.machine_claim and claim.link in deleted:
                    page.remove_with_headings(block)
            wiki.put(outline.path, page.to_bytes())


def _moved_to(link: Link, wiki: WikiMap) -> list[str]:
    """Look for the same name in another folder. A near name, `sync` to `async`, is another."""
    targets, path = wiki.targets, posixpath.normpath(link.target)
    if not link.is_wikilink and not path.startswith(".") and (wiki.workspace.root / path).exists():
        return []  # it means that file of the project, from the wrong place
    name = posixpath.basename(link.target.replace("\\", "/"))
    return (targets.by_file("", name) or knowledge_pages_called(wiki, name)) if name else []


def knowledge_pages_called(wiki: WikiMap, name: str) -> list[str]:
    """Find it by title or alias. A session that has the title is not that page."""
    return [path for path in wiki.targets.by_name(name) if not path.startswith("sessions/")]


def _machine_lines(page: Page) -> set[int]:
    blocks = [block for block in page.blocks if block.machine_claim]
    return {
        page.line_of(b) + n for b in blocks for n in range(count_newlines(b.source.rstrip()) + 1)
    }
