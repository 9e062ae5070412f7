"""What every writer may do to a page's claims, beside `Page.add` and `Page.remove`.

Each function but `hand_over` leaves a person's text alone.
"""

from collections.abc import Container, Iterable

from memwiki.text.grounding import Evidence
from memwiki.text.likeness import Wording
from memwiki.wiki.body import SUPERSEDED, Block, Section
from memwiki.wiki.claims import MARKER, Citation, Claim, plain, sealed_form
from memwiki.wiki.links import wikilink
from memwiki.wiki.page import PAGES, Page

_PAGES_LINKED = 200
_SUCCEEDED = "Superseded by [["


def strike(page: Page, block: Block, claim: Claim) -> None:
    page.remove(block)
    page.add(claim.struck_through(), (SUPERSEDED,))


def hand_over(page: Page, block: Block, claim: Claim) -> None:
    """Write it with a seal that fits no words, which makes it a person's, as an edit would."""
    page.rewrite(block, claim)
    block.source, block.sealed = MARKER.sub(r"<!--mw:\1:000000-->", block.source), False


def cite_also(page: Page, block: Block, citations: Iterable[Citation]) -> None:
    if (claim := block.machine_claim) and (more := claim.citing(citations)) != claim:
        page.rewrite(block, more)


def makes_way(page: Page, standing: Block, arriving: Claim) -> bool:
    """Remove a claim whose other version arrives struck through. Says whether it did."""
    is_outdated = arriving.struck and (own := standing.machine_claim) is not None and not own.struck
    if is_outdated:
        page.remove(standing)
    return is_outdated


def move_in(page: Page, claim: Claim, section: Section, after: str = "") -> None:
    """Take a claim from another page or version. Where it is said already, only its citations."""
    words = sealed_form(claim.text).rstrip(".")  # as a lead, a fact gains a full stop
    for block, twin in page.claims():
        if block.machine_claim and sealed_form(twin.text).rstrip(".") == words:
            cite_also(page, block, claim.citations)
            return
    page.add(claim, section, after)


def copy_claims(page: Page, source: Page, ids: Container[str]) -> None:
    """Take those of another version's machine claims that this one lacks, or has unstruck."""
    for block, claim in source.claims():
        standing = page.find(claim.id)
        is_wanted = claim.id in ids and block.machine_claim
        if is_wanted and (not standing or makes_way(page, standing, claim)):
            page.add(claim, block.section)


def list_page(project: Page, link: Claim) -> bool:
    """Under `Pages`, unless it is there or the list is full. Says whether it was added."""
    listed = [block.claim for block in project.blocks if block.section == (PAGES,)]
    is_there = any(claim and claim.link == link.link for claim in listed) and link.link
    if is_new := not (is_there or project.find(link.id) or len(listed) >= _PAGES_LINKED):
        project.add(link, (PAGES,))
    return is_new


def set_lead(page: Page, lead: Claim) -> bool:
    """Not over a person's opening, nor over a lead with newer evidence. Says whether it was set."""
    old = [claim for _, claim in machine_leads(page)]
    outranked = any(
        c.date > lead.date or sealed_form(c.text) == sealed_form(lead.text) for c in old
    )
    written = any(block.is_human and plain(block.source) for block in opening(page))
    if outranked or (written and not old):
        return False
    replace_lead(page, lead)
    return True


def replace_lead(page: Page, lead: Claim) -> None:
    if old := machine_leads(page):
        page.rewrite(old[0][0], lead)
    else:
        page.add(lead, ())
    for block, _ in old[1:]:
        page.remove(block)


def drop_outdated_lead(page: Page, struck: Claim, fresh: Container[str]) -> None:
    """A lead goes with the last claim that had one of its numbers, or whose point it repeats."""
    standing = [c.text for b, c in page.claims() if b.section and not b.is_superseded]
    point = Wording(plain(struck.text)).terms - Wording(page.title).terms
    for block, lead in machine_leads(page):
        lacking = Evidence([page.title, *standing]).unsupported(lead.text)
        if lacking and lead.id not in fresh and not Evidence([struck.text]).unsupported(lacking):
            repeated = point & Wording(plain(lead.text)).terms
            if lacking.isdecimal() or len(repeated) * 2 > len(point):
                page.remove(block)


def opening(page: Page) -> list[Block]:
    return [b for b in page.blocks if not b.section and b.kind in ("text", "claim")]


def machine_leads(page: Page) -> list[tuple[Block, Claim]]:
    claims = ((block, block.machine_claim) for block in opening(page))
    return [(b, c) for b, c in claims if c and is_lead(c)]


def is_lead(claim: Claim) -> bool:
    """Of a claim above the first heading."""
    return not claim.bullet and not claim.text.startswith(_SUCCEEDED)


def mark_superseded(old: Page, new: Page) -> str:
    """Gives the sentence that says so on the old page."""
    link = wikilink(new.path, new.title)
    old.head = old.head.with_value("status", "superseded").with_items("superseded_by", [link])
    return f"{_SUCCEEDED}{new.path.removesuffix('.md')}|{new.title}]]."


def reinstate(page: Page) -> None:
    """The project has gone back to a decision that it had left."""
    page.head = page.head.with_value("status", "accepted").with_entry("superseded_by", "")
    for block, claim in list(page.claims()):
        if block.machine_claim and claim.text.startswith(_SUCCEEDED):
            page.remove(block)
