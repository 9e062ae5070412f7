"""What both sides of a merge have, in slightly different places, comes out of it twice.

A branch that goes on after its squash merge has the same new text as main, and no base has it.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

from memwiki.wiki.body import Block, Section
from memwiki.wiki.page import Page

Place = tuple[Section, str, str]
"""A paragraph's section, the claim that it stands right under, and its words."""
_DISTINCT_WORDS = 6
"""Two people do not write so many alike by chance, so these are one paragraph in any section."""


def _paragraphs(page: Page) -> Iterator[tuple[Place, list[Block]]]:
    above = ""
    for kind, run in groupby(page.blocks, lambda block: block.kind):
        blocks = list(run)
        words = "\n".join(block.source.rstrip() for block in blocks)
        if kind == "text" and any(map(str.isalnum, words)) and "<!--" not in words:
            is_distinct = len(words.split()) >= _DISTINCT_WORDS
            yield (() if is_distinct else blocks[0].section, above, words), blocks
        above = blocks[-1].claim.id if blocks[-1].claim else ""


def places_in(page: Page) -> Counter[Place]:
    headings = ((block.section, "", "") for block in page.blocks if block.kind == "heading")
    return Counter([*headings, *(place for place, _ in _paragraphs(page))])


def drop_doubles(page: Page, first: Counter[Place], second: Counter[Place]) -> None:
    """Paragraphs, and empty headings, that each side has once and the page has twice."""
    surplus = {
        p for p, count in places_in(page).items() if count == 2 and first[p] == second[p] == 1
    }
    for place, blocks in reversed(list(_paragraphs(page))):
        if place in surplus:
            surplus.remove(place)
            for block in blocks:
                page.remove(block)
    filled = [block for block in page.blocks if block.kind != "blank"]
    for block, after in pairwise([*filled, Block("heading", "")]):
        is_empty = after.kind == "heading" and len(after.section) <= len(block.section)
        place = block.section, "", ""
        if block.kind == "heading" and is_empty and place in surplus and block.section:
            surplus.remove(place)
            page.remove(block)
