"""A page as the pieces that can be forgotten one by one: claims, and a person's lines."""

from collections.abc import Iterator
from dataclasses import dataclass

from memwiki.text.likeness import Wording
from memwiki.wiki.body import HUMAN_MARK, Block, continues_paragraph, paragraphs, without_bullet
from memwiki.wiki.claims import digest, plain
from memwiki.wiki.markup import BULLET
from memwiki.wiki.names import OVERVIEW
from memwiki.wiki.page import Page
from memwiki.wiki.sessions import entry_date, speaker_and_words


@dataclass(eq=False)
class PagePassage:
    id: str
    page: Page
    blocks: list[Block]
    wording: Wording
    entry: str = ""
    """On a session page: the start of the key of the observation that this is part of."""

    @property
    def is_human(self) -> bool:
        return self.blocks[0].is_human

    @property
    def is_evidence(self) -> bool:
        return self.page.type == "session" and not self.is_human

    @property
    def is_prose(self) -> bool:
        return not BULLET.match(self.blocks[0].source)

    @property
    def is_digest(self) -> bool:
        return self.page.path == OVERVIEW and not self.is_human

    @property
    def link(self) -> str:
        """The page that a machine's claim leads to, if it does nothing else."""
        claim = self.blocks[0].machine_claim
        return claim.link if claim else ""

    @property
    def says_something(self) -> bool:
        claim = self.blocks[0].machine_claim
        return not claim or not (claim.is_signpost or self.id == self.entry)

    def remove_by_hand(self) -> None:
        """The markers of a human block stay, or the rest of it would lose its protection."""
        for block in self.blocks:
            if found := [mark[0] for mark in HUMAN_MARK.finditer(block.source)]:
                block.source = "".join(found) + self.page.newline
            else:
                self.page.remove_with_headings(block)


def wording_of(markdown: str) -> Wording:
    return Wording(plain(markdown))


def passages_of(page: Page) -> Iterator[PagePassage]:
    entry = ""
    for run in paragraphs(page.blocks, _has_words, _goes_on):
        first = run[0]
        if first.kind == "heading":
            entry = ""
        elif claim := first.claim:
            entry = claim.id if page.type == "session" and entry_date(claim.text) else entry
            yield PagePassage(
                claim.id, page, run, wording_of(speaker_and_words(claim.text)[1]), entry
            )
        else:
            wording = wording_of(without_bullet("".join(block.source for block in run).lstrip()))
            yield PagePassage(digest(page.path, wording.text)[:12], page, run, wording)


def _has_words(block: Block) -> bool:
    """Comments and fences have none, and so stay."""
    return bool(plain(block.source)) and not block.source.lstrip().startswith(("```", "~~~"))


def _goes_on(first: Block, block: Block) -> bool:
    is_text = first.kind == block.kind == "text"
    return is_text and continues_paragraph(block) and block.source[0] != "|"
