"""What the steps of one consolidation share."""

from collections.abc import Sequence
from functools import cached_property

from memwiki.drift.verdicts import ChunkVerdicts
from memwiki.index import evidence, lookup, statements
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow
from memwiki.publish.changeset import Changeset
from memwiki.text.dates import day_of
from memwiki.wiki.body import Block
from memwiki.wiki.claims import Citation, Claim, cite, claim_id, sealed_form
from memwiki.wiki.ledger import Entry
from memwiki.wiki.links import wikilink
from memwiki.wiki.page import PAGES, Page


class Tidying:
    def __init__(self, index: Index) -> None:
        self.index, self.changeset = index, Changeset(index.workspace)
        self.done: list[str] = []

    @cached_property
    def verdicts(self) -> ChunkVerdicts:
        verdicts = ChunkVerdicts(self.index, None)
        verdicts.check(statements.current_claims(self.index))
        return verdicts

    def has_drifted(self, chunk: ChunkRow) -> bool:
        self.verdicts.check([chunk])
        return self.verdicts.has_drifted(chunk)

    def settle(self) -> None:
        """Call this after each step, so that the next finds its changes in the index."""
        self.index.put(self.changeset.settle())

    def revise(self, key: str) -> Entry:
        return self.changeset.revise(self.index, key)

    def page(self, path: str) -> Page:
        return self.changeset.page(path) or Page(path, "")

    def keys(self, claims: Sequence[str]) -> list[str]:
        return list(
            dict.fromkeys(k for claim in claims for k in evidence.keys_of(self.index, claim))
        )

    def derived(
        self, path: str, line: str, sources: Sequence[str], bullet: str = "- "
    ) -> Claim | None:
        """Make a claim that rests on the evidence of others, if they have any."""
        keys, citations = self.keys(sources), set[Citation]()
        for key in keys:
            record = evidence.record_of(self.index, key)
            session = lookup.page_of_claim(self.index, key[:12])
            if record and session:
                citations.add(cite(path, session.path, day_of(record.at)))
        if not citations:
            return None
        return Claim(claim_id(keys[0], path + sealed_form(line)), line, (), bullet).citing(
            citations
        )

    def is_new(self, claim: Claim) -> bool:
        """One that the ledger knows either stands, or was deleted by a person."""
        return not evidence.keys_of(self.index, claim.id)

    def note(self, claim: Claim, sources: Sequence[str]) -> None:
        for key in self.keys(sources)[-5:]:
            self.revise(key).added.append(claim.id)

    def link_from_project(self, page: Page, sources: Sequence[str]) -> None:
        homes = [row for row in lookup.knowledge_pages(self.index) if row.kind == "repo"]
        line = wikilink(page.path, page.title)
        link = self.derived(homes[0].path, line, sources[:1]) if homes else None
        if link and self.is_new(link):
            self.page(homes[0].path).add(link, (PAGES,))
            self.note(link, sources[:1])


def standing_claims(page: Page) -> list[tuple[Block, Claim]]:
    """List the machine's current claims, less the lead and the links to other pages."""
    return [
        (block, claim)
        for block, claim in page.claims()
        if block.machine_claim and not block.is_superseded and block.section not in ((), (PAGES,))
    ]
