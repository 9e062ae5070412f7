"""A long page is split by subject."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection

from memwiki.consolidate.tidying import Tidying, standing_claims
from memwiki.editors.subjects import FULL_PAGE, narrow_subject
from memwiki.index import evidence, lookup
from memwiki.text.prose import counted
from memwiki.wiki import heads
from memwiki.wiki.body import RULES, Block, is_under
from memwiki.wiki.claim_edits import move_in
from memwiki.wiki.claims import Claim, cite
from memwiki.wiki.page import Page

FEWEST_MOVED = 5


def split_by_file(tidying: Tidying) -> None:
    """Without a model, a claim's subject is the file that its evidence names first."""
    for row in lookup.knowledge_pages(tidying.index):
        if row.claims <= FULL_PAGE or row.type not in ("entity", "topic"):
            continue
        groups: dict[str, list[str]] = defaultdict(list)
        for _, claim in _movable(tidying.page(row.path)):
            names = Counter(map(narrow_subject, evidence.files_of(tidying.index, claim.id)))
            groups[next((name for name, _ in names.most_common() if name), "")].append(claim.id)
        for name, claims in groups.items():
            if name:
                split_off(tidying, row.path, name, claims)


def split_off(tidying: Tidying, path: str, title: str, claims: Collection[str]) -> None:
    """Claims keep their ids, headings and evidence. Rules and a person's text stay."""
    page, changeset = tidying.page(path), tidying.changeset
    moving = [(block, claim) for block, claim in _movable(page) if claim.id in claims]
    known = changeset.resolve(tidying.index, title)
    if len(moving) < FEWEST_MOVED or known == path or re.search(r"(?i)\bpart \d+$", title):
        return
    ids = [claim.id for _, claim in moving]
    at = max(evidence.evidence_time(tidying.index, claim) or 0 for claim in ids)
    if known:
        target = tidying.page(known)
        if target.why_read_only() or len(standing_claims(target)) >= FULL_PAGE:
            return
    else:
        new = changeset.free_path(page.type, title)
        target = changeset.create(
            new, heads.required_keys(page.type, new, title, at), heads.own_keys(page.type)
        )
        tidying.link_from_project(target, ids)
    for block, claim in moving:
        move_in(target, _cited_from(target, page, claim), block.section)
        page.remove_with_headings(block)
    heads.touch(target, at, [])
    tidying.done.append(f"{path}: moved {counted(len(moving), 'claim')} to {target.path}")


def _movable(page: Page) -> list[tuple[Block, Claim]]:
    return [(b, claim) for b, claim in standing_claims(page) if not is_under(b.section, RULES)]


def _cited_from(target: Page, source: Page, claim: Claim) -> Claim:
    folder = posixpath.dirname(source.path)
    cited = ((posixpath.normpath(f"{folder}/{c.target}"), c.date) for c in claim.citations)
    return claim._replace(citations=tuple(cite(target.path, *citation) for citation in cited))
