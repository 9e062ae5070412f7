"""Take out of knowledge pages what says nothing more: repeats, and pages that have faded."""

from collections import defaultdict
from collections.abc import Sequence

from memwiki.consolidate.tidying import Tidying, standing_claims
from memwiki.index import evidence, lookup, statements
from memwiki.index.schema import PageRow
from memwiki.index.use import Use
from memwiki.text.dates import DAY_MS
from memwiki.text.likeness import exact_words
from memwiki.text.prose import shorten
from memwiki.wiki.body import RULES, STEPS, is_under
from memwiki.wiki.claim_edits import cite_also
from memwiki.wiki.claims import plain
from memwiki.wiki.page import Page

_FADED = 0.3
_BEHIND_MS = 90 * DAY_MS


def merge_plain_duplicates(tidying: Tidying) -> None:
    """Without a model, a duplicate has the same words in the same order, give or take articles."""
    for row in lookup.knowledge_pages(tidying.index):
        groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for chunk in statements.current_on(tidying.index, row.id):
            if not chunk.is_human and chunk.meaning not in ("lead", "steps"):
                groups[exact_words(chunk.text)].append(chunk.claim)
        for claims in groups.values():
            if len(set(claims)) > 1:
                merge_claims(tidying, tidying.page(row.path), claims)


def merge_claims(tidying: Tidying, page: Page, ids: Sequence[str]) -> None:
    """The first stays, with the evidence of all."""
    standing = {c.id: (b, c) for b, c in standing_claims(page) if not is_under(b.section, STEPS)}
    found = [standing[claim_id] for claim_id in dict.fromkeys(ids) if claim_id in standing]
    # A rule's evidence is a person's words alone.
    is_rule = bool(found) and is_under(found[0][0].section, RULES)
    found = [(block, claim) for block, claim in found if is_under(block.section, RULES) == is_rule]
    for block, claim in found[1:]:
        first, kept = found[0][0], found[0][0].claim or claim
        cite_also(page, first, claim.citations)
        page.remove_with_headings(block)
        for key in tidying.keys([claim.id]):
            entry = tidying.revise(key)
            entry.confirmed.append(kept.id)
            if quoted := evidence.quoted_by(tidying.index, claim.id, key):
                entry.quoted[kept.id] = " ".join(quoted)
            if is_under(block.section, RULES):  # or it would pass for one that a person deleted
                entry.removed.append(claim.id)
                entry.rules.append(kept.id)
        tidying.done.append(f"{page.path}: merged a repeat of “{shorten(plain(kept.text), 70)}”")


def archive_faded(tidying: Tidying) -> None:
    """A project at rest has not faded: a page must also have fallen behind the others."""
    use, behind = Use(tidying.index.workspace), evidence.newest_evidence(tidying.index) - _BEHIND_MS
    for row in lookup.knowledge_pages(tidying.index):
        lasts = row.type == "decision" or row.kind == "repo" or row.is_human or row.pinned
        if (
            not lasts
            and row.status != "archived"
            and row.updated < behind
            and use.confidence(row) < _FADED
            and not _still_warns(tidying, row)
        ):
            page = tidying.page(row.path)
            page.head = page.head.with_value("status", "archived")
            tidying.done.append(f"{row.path}: archived, with no new evidence or use for long")


def _still_warns(tidying: Tidying, page: PageRow) -> bool:
    """A rule or a trap matters most once everyone has forgotten it."""
    chunks = statements.current_on(tidying.index, page.id)
    return any(c.meaning in ("rules", "gotchas") and not tidying.has_drifted(c) for c in chunks)
