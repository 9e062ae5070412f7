"""What earlier releases copied from a conversation to its page, where nobody judged it."""

from collections.abc import Sequence

from memwiki.sources.observation import PROXY, TRANSCRIPT
from memwiki.wiki.claims import claim_id
from memwiki.wiki.ledger import Entry
from memwiki.wiki.page import Page
from memwiki.wiki.passages import passages_of


def released_turns(ledger: Sequence[Entry]) -> set[str]:
    """Give by the ids of their entries on the page."""
    return {e.key[:12] for e in ledger if e.source in (TRANSCRIPT, PROXY) and not e.judged}


def released_passages(page: Page, ledger: Sequence[Entry]) -> set[str]:
    """Give the ids of those turns' passages, cited or not, and of their summary."""
    if not (turns := released_turns(ledger)):
        return set()
    others = {entry.key for entry in ledger if entry.judged or entry.key[:12] not in turns}
    found = set()
    for passage in passages_of(page):
        if not (claim := passage.blocks[0].machine_claim) or passage.id == passage.entry:
            continue
        # A line of a summary has its id from the observation that it came with.
        line = f"{passage.blocks[0].section}{claim.text}"
        if all(claim_id(key, line) != claim.id for key in others) and (
            not passage.entry or passage.entry in turns
        ):
            found.add(claim.id)
    return found
