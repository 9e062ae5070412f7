"""A page cut into the pieces that search finds and context prints."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memwiki.text.prose import sentences
from memwiki.wiki.body import Block, Section, paragraphs, without_bullet
from memwiki.wiki.claims import claim_id, plain, seal, sealed_form
from memwiki.wiki.markup import BULLET

IN_A_FILE = "@"
"""Opens the handle of a line in an instruction file."""
_LONGEST = 600
_RULE = re.compile(r"[\s|:=*_-]*|(?:```|~~~)\S*")


class Chunk(NamedTuple):
    section: Section
    text: str
    claim: str = ""
    date: str = ""
    is_human: bool = True
    is_superseded: bool = False
    is_lead: bool = False
    is_paragraph: bool = False
    line: int = 0
    """Counted from 0 at the start of the body."""
    is_held: bool = False
    is_numbered: bool = False


def handle_of(path: str, text: str) -> str:
    """Stands for a person's text, which has no id, for as long as its words stay the same."""
    return f"{path}#{seal(text)}"


def page_of_handle(handle: str) -> str:
    return handle.rpartition("#")[0]


def rule_id(path: str, text: str) -> str:
    """Of a person's text, in the form of a claim's id."""
    return claim_id(path, sealed_form(text))


def runs_with(blocks: list[Block]) -> Iterator[tuple[list[Block], str]]:
    """The blocks of each paragraph, list item, table row, code block or claim, and its words."""
    for run in paragraphs(blocks, lambda block: block.is_filled, _goes_on):
        claim = run[0].claim
        yield run, plain(claim.unstruck().text if claim else _joined(run))


def chunks_of(blocks: list[Block]) -> Iterator[Chunk]:
    has_lead = False
    for (first, *_), text in runs_with(blocks):
        claim = first.claim
        if claim and claim.link:
            continue
        is_paragraph = first.kind != "code" and not BULLET.match(first.source)
        is_lead = not has_lead and not first.section and is_paragraph and text[:1] not in "|!"
        has_lead |= is_lead
        struck = first.is_superseded or (text.startswith("~~") and text.endswith("~~"))
        facts = (claim.id, claim.date) if claim else ("", "")
        for number, piece in enumerate(_pieces(text)):
            yield Chunk(
                first.section,
                piece,
                *facts,
                first.is_human,
                struck,
                is_lead and not number,
                is_paragraph,
                first.line,
                first.held,
                not is_paragraph and first.kind != "code" and first.source[0].isdigit(),
            )


def _goes_on(first: Block, block: Block) -> bool:
    starts = block.kind == "text" and (BULLET.match(block.source) or block.source[0] == "|")
    return not starts and block.kind == first.kind != "claim"


def _joined(run: list[Block]) -> str:
    lines = [block.source.strip().lstrip("> ") for block in run]
    text = " ".join(line for line in lines if not _RULE.fullmatch(line))
    return without_bullet(text) if run[0].kind == "text" else text


def _pieces(text: str) -> Iterator[str]:
    if len(text) <= _LONGEST:
        yield from filter(None, [text])
        return
    piece = ""
    for sentence in sentences(text):
        if piece and len(piece) + len(sentence) > _LONGEST:
            yield piece
            piece = ""
        piece = f"{piece} {sentence}".lstrip()
        start = 0
        while len(piece) - start > 2 * _LONGEST:  # no sentence is this long: cut at a word
            cut = piece.rfind(" ", start + 1, start + _LONGEST) + 1 or start + _LONGEST
            yield piece[start:cut].strip()
            start = cut
        piece = piece[start:]
    yield piece
