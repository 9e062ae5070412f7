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
    goes_on: bool = False
    """It is part of the item before it."""


def handle_of(path: str, text: str) -> str:
    """Stands for a person's text, which has no id, for as long as its words stay the same."""
    return f"{path}#{seal(text)}"


def page_of_handle(handle: str) -> str:
    return handle.rpartition("#")[0]


def rule_id(text: str, *, is_global: bool) -> str:
    """Of a person's text, in the form of a claim's id. It stays when the page is renamed."""
    return claim_id("user" if is_global else "", sealed_form(text))


def items_of(blocks: list[Block]) -> list[tuple[str, list[Block]]]:
    """The words of each item's first chunk, and its blocks with all that hangs on it."""
    spans: list[tuple[str, Block, Block]] = []
    for before, run, text in _runs(blocks):
        opening = (
            spans.pop()[:2] if _hangs_on(before, run[0]) else (next(_pieces(text), ""), run[0])
        )
        spans.append((*opening, run[-1]))
    return [(text, blocks[blocks.index(a) : blocks.index(b) + 1]) for text, a, b in spans]


def _runs(blocks: list[Block]) -> Iterator[tuple[Block | None, list[Block], str]]:
    """Each paragraph, list item, table row, code block or claim, after the block before it."""
    before = None
    for run in paragraphs(blocks, lambda block: block.is_filled, _goes_on):
        claim = run[0].claim
        yield before, run, plain(claim.unstruck().text if claim else _joined(run))
        before = run[-1]


def _hangs_on(before: Block | None, block: Block) -> bool:
    """What is nested under a text, its code, or a table's next row."""
    if not before or before.section != block.section or block.claim:
        return False
    return (
        block.kind == "code"
        or block.source[0] in " \t"
        or block.source[0] == before.source[0] == "|"
    )


def chunks_of(blocks: list[Block]) -> Iterator[Chunk]:
    has_lead = False
    for before, (first, *_), text in _runs(blocks):
        claim = first.claim
        if claim and claim.is_signpost:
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
                bool(number) or _hangs_on(before, first),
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
