"""Resolve git's conflict markers where all that conflicts is machine text."""

import re

from memwiki.text.lines import split_lines
from memwiki.wiki import catalog
from memwiki.wiki.body import OPEN
from memwiki.wiki.claim_edits import cite_also
from memwiki.wiki.frontmatter import Head, split_head
from memwiki.wiki.heads import MACHINE_KEYS
from memwiki.wiki.merge.frontmatter import merge_heads
from memwiki.wiki.merge.three_way import merge_page
from memwiki.wiki.page import Page

_MARK = re.compile(r"(<{7}|\|{7}|={7}|>{7})(?: .*)?\s*$")
_NEXT = {"<": ("common",), "|": ("ours",), "=": ("ours", "base"), ">": ("theirs",)}
_ENTERS = {"<": "ours", "|": "base", "=": "theirs", ">": "common"}


def without_conflict_markers(page: Page) -> bytes | None:
    """Give the page without its markers, or None where a person's words conflict."""
    lines = _sided_lines(page.render())
    if lines is None:
        return None

    def version(*sides: str) -> str:
        return "".join(line for side, line in lines if side in ("common", *sides))

    if page.path in (catalog.INDEX, catalog.LOG):
        contested = [line for side, line in lines if side in ("ours", "theirs") and line.strip()]
        if not all(map(catalog.is_generated, contested)):
            return None
        text = version("ours", "theirs")
        if page.path == catalog.INDEX:
            text = catalog.with_listing(text, catalog.read_listing(text)[0])
        return page.encoding.encode(text)
    ours, theirs = (Page(page.path, version(side)) for side in ("ours", "theirs"))
    if ours.why_read_only() or theirs.why_read_only() or _people_differ(ours, theirs):
        return None
    # The base is what both sides have, so that each side's claims count as added.
    ours, theirs = _without_repeated_claims(ours), _without_repeated_claims(theirs)
    base = Page(page.path, ours.render())
    shared = {(claim.id, claim.struck) for _, claim in theirs.claims()}
    for block, claim in list(base.claims()):
        if block.machine_claim and (claim.id, claim.struck) not in shared:
            base.remove_with_headings(block)
    heads = sorted((ours.head, theirs.head), key=lambda head: head.text("id"))
    base.head = ours.head = theirs.head = merge_heads(Head(), *heads).head
    sides = (page.encoding.encode(side.render()) for side in (base, ours, theirs))
    merged = merge_page(page.path, *sides)
    return None if merged.conflicted else merged.data


def _entries_by_key(page: Page) -> dict[str, list[str]]:
    entries: dict[str, list[str]] = {}
    keys = page.head.raw[slice(*page.head.span)]
    for entry in re.findall(r"[^\r\n]*[\r\n]+(?:[ \t#-][^\r\n]*[\r\n]+)*", keys):
        entries.setdefault(entry.partition(":")[0], []).append(entry)
    return entries


def doubled_keys(page: Page) -> set[str]:
    return {key for key, entries in _entries_by_key(page).items() if entries[1:]}


def without_doubles(page: Page) -> bytes | None:
    """Mend a conflict that was settled with "accept both", unless people's keys clash."""
    head, (start, end) = page.head.raw, page.head.span
    entries = _entries_by_key(page)
    counts = {len(versions) for versions in entries.values()}
    first, second = (
        split_head(head[:start] + "".join(v[side] for v in entries.values()) + head[end:])[0]
        for side in (0, -1)
    )
    if max(counts, default=0) != 2 or first.problem or second.problem:
        return None
    merged = merge_heads(_origin(first, second), first, second)
    if merged.conflicts or page.conflict_lines():
        return None
    page.head = merged.head
    return page.encoding.encode(_without_repeated_claims(Page(page.path, page.render())).render())


def _origin(one: Head, other: Head) -> Head:
    """Where both have one id, the page was made once, and a key that clashes was set by hand."""
    return Head(raw="---") if one.text("id") == other.text("id") else Head()


def _sided_lines(text: str) -> list[tuple[str, str]] | None:
    lines, side = [], "common"
    for line in split_lines(text):
        mark = _MARK.match(line)
        if mark and side in _NEXT[line[0]]:
            side = _ENTERS[line[0]]
        elif mark and line[0] in "<>":
            return None
        else:
            lines.append((side, line))
    return lines if side == "common" else None


def _people_differ(ours: Page, theirs: Page) -> bool:
    def by_people(page: Page) -> list[str]:
        blocks = (b for b in page.blocks if b.is_filled and not b.sealed)
        machine = set(split_lines("".join(page.head.entry(key) for key in MACHINE_KEYS)))
        keys = (line for line in split_lines(page.head.raw) if line not in machine)
        return [*keys, *(block.source.strip() for block in blocks)]

    def headings(page: Page) -> set[tuple[str, ...]]:
        """Give those with no claim under them: the rest came with their claims."""
        filled = {
            b.section[:n] for b in page.blocks if b.sealed for n in range(1, len(b.section) + 1)
        }
        return {b.section for b in page.blocks if b.kind == "heading"} - filled

    both = [{b.section for b in page.blocks} for page in (ours, theirs)]
    origin = _origin(ours.head, theirs.head)
    titles = {page.title_block.source for page in (ours, theirs) if page.title_block}
    if merge_heads(origin, ours.head, theirs.head).conflicts or (origin.raw and len(titles) > 1):
        return True
    bare_heading = (headings(ours) - both[1]) | (headings(theirs) - both[0])
    return by_people(ours) != by_people(theirs) or bool(bare_heading - {(OPEN,)})


def _without_repeated_claims(page: Page) -> Page:
    """Of a claim that stands twice, one copy stays: the struck one, if either is."""
    seen = {claim.id: block for block, claim in sorted(page.claims(), key=lambda c: c[1].struck)}
    for block, claim in list(page.claims()):
        if block.sealed and seen[claim.id].sealed and seen[claim.id] is not block:
            cite_also(page, seen[claim.id], claim.citations)
            page.remove(block)
    return Page(page.path, page.render())
