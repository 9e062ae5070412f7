"""Claims on one page that say the same become one, with the evidence of all."""

from collections import defaultdict
from collections.abc import Sequence

from memwiki.consolidate.tidying import Tidying, standing_claims
from memwiki.index import lookup, statements
from memwiki.text.likeness import exact_words
from memwiki.text.prose import shorten
from memwiki.wiki.body import STEPS, is_under
from memwiki.wiki.claim_edits import cite_also
from memwiki.wiki.claims import plain
from memwiki.wiki.page import Page


def merge_plain_duplicates(tidying: Tidying) -> None:
    """Without a model: the same words in the same order, give or take articles."""
    for row in lookup.knowledge_pages(tidying.index):
        groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for chunk in statements.current_on(tidying.index, row.id):
            if not chunk.is_human and chunk.meaning not in ("lead", "steps"):
                groups[exact_words(chunk.text)].append(chunk.claim)
        for claims in groups.values():
            if len(set(claims)) > 1:
                merge_claims(tidying, tidying.page(row.path), claims)


def merge_claims(tidying: Tidying, page: Page, ids: Sequence[str]) -> None:
    """The first stays."""
    standing = {c.id: (b, c) for b, c in standing_claims(page) if not is_under(b.section, STEPS)}
    found = [standing[claim_id] for claim_id in dict.fromkeys(ids) if claim_id in standing]
    for block, claim in found[1:]:
        first, kept = found[0][0], found[0][0].claim or claim
        cite_also(page, first, claim.citations)
        page.remove_with_headings(block)
        for key in tidying.keys([claim.id]):
            tidying.revise(key).confirmed.append(kept.id)
        tidying.done.append(f"{page.path}: merged a repeat of “{shorten(plain(kept.text), 70)}”")
