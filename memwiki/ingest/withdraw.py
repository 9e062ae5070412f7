"""Take out turns that were ingested and no longer stand, such as those that a person rewound."""

from collections.abc import Sequence

from memwiki.index import evidence, lookup
from memwiki.index.database import Index
from memwiki.ingest.sessions import remove_entry, remove_summary
from memwiki.publish.changeset import Changeset
from memwiki.sources.observation import Observation, Row
from memwiki.sources.passages import sentences_of
from memwiki.text.likeness import Wording
from memwiki.text.prose import counted
from memwiki.wiki import heads
from memwiki.wiki.body import RULES, Block, is_under
from memwiki.wiki.claim_edits import machine_leads
from memwiki.wiki.claims import Claim, plain
from memwiki.wiki.forgotten import retitle, session_title
from memwiki.wiki.ledger import WITHDRAWN
from memwiki.wiki.page import Page
from memwiki.wiki.passages import wording_of
from memwiki.wiki.sessions import entry_date


def withdrawal(index: Index, turns: Sequence[Observation]) -> tuple[Changeset, list[str]]:
    """With the claims that go, which have no other evidence. A person's words stay."""
    removed, thinned = [], dict[str, Page]()
    changeset, sole = Changeset(index.workspace), evidence.resting_on(index, {t.key for t in turns})

    def page_with(claim: str) -> Page | None:
        row = lookup.page_of_claim(index, claim)
        return changeset.page(row.path) if row and not row.problem else None

    for turn in turns:
        entry = changeset.revise(index, turn.key)
        entry.state = WITHDRAWN
        for claim in evidence.claims_of(index, turn.key):
            page = page_with(claim)
            block = page.find(claim) if page else None
            if page and (not block or block.machine_claim):
                entry.removed.append(claim)
            if page and block and block.machine_claim and claim in sole:
                _bring_back(index, page, block, claim, sole)
                page.remove_with_headings(block)
                if page.type != "session":
                    removed.append(in_a_report(block, block.machine_claim))
                    thinned[page.path] = page
        if page := page_with(turn.key[:12]):
            _take_off_its_page(page, turn)
    for page in thinned.values():
        if page.type != "decision" or not machine_leads(page):
            heads.archive_if_empty(page)
    changeset.withdraws = True
    changeset.describe(f"withdraw {counted(len(turns), 'turn')} ({turns[0].key[:7]})")
    return changeset, removed


def in_a_report(block: Block, claim: Claim) -> str:
    return f"{'Rule: ' if is_under(block.section, RULES) else ''}{plain(claim.text)}"


def _bring_back(index: Index, page: Page, going: Block, claim: str, gone: set[str]) -> None:
    """What the claim superseded holds again."""
    for old in evidence.replaced_by(index, claim):
        block = page.find(old) if old not in gone and not going.is_superseded else None
        if block and (struck := block.machine_claim) and struck.struck:
            bullet = struck.bullet if going.section else ""  # a lead has none
            page.add(struck.unstruck()._replace(bullet=bullet), going.section, claim)
            page.remove_with_headings(block)


def _take_off_its_page(page: Page, turn: Observation) -> None:
    passages = () if isinstance(turn, Row) else turn.passages
    texts = [turn.title, *(text for _, text in sentences_of(passages))]
    said = [Wording(text) for text in texts]
    whole = Wording(" ".join([*texts, *turn.files_modified]))
    remove_entry(page, turn.key)
    is_empty = not any(entry_date(claim.text) for _, claim in page.claims())

    def goes(text: str) -> bool:
        line = wording_of(text)
        return is_empty or line.terms <= whole.terms or any(map(line.retells, said))

    remove_summary(page, lambda claim: goes(claim.text))
    if page.head.word("authored_by") == "memwiki":
        if goes(page.title):
            retitle(page, session_title(page.path))
        if is_empty:
            page.head = page.head.with_value("status", "archived")
