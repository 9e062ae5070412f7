"""A page's body as blocks, each with its owner. Joined again, the blocks give the same text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from memwiki.text.lines import split_lines
from memwiki.wiki.claims import MARKER, Claim, parse_claim
from memwiki.wiki.markup import BULLET, HEADING, literal_lines, without_code_spans

Section = tuple[str, ...]
"""The headings above a block, outermost first, without the page's title."""

RULES, GOTCHAS, OPEN, STEPS, SUPERSEDED = "Rules", "Gotchas", "Open", "Steps", "Superseded"
PERSONAL_RULES = (RULES, "Personal")
"""One person's habits, which only the user layer has."""
DROPPED_RULES = "Dropped rules"
HUMAN_MARK = re.compile(r"<!--\s*human\s*:\s*(start|end)\s*-->", re.IGNORECASE)
_INTERRUPTS = re.compile(r" {0,3}(?:<!--|```|~~~)")


@dataclass(slots=True, eq=False)
class Block:
    """One line, or all the lines of one claim."""

    kind: Literal["blank", "heading", "text", "code", "claim"]
    source: str
    section: Section = ()
    line: int = 0
    """Counted from 0 at the start of the body, as it was read."""
    claim: Claim | None = None
    sealed: bool = False
    held: bool = False
    """In a human block, repeated, nested or carrying a person's text: not the machine's to move."""

    @property
    def machine_claim(self) -> Claim | None:
        return self.claim if self.sealed and not self.held else None

    @property
    def is_human(self) -> bool:
        return self.is_filled and not self.machine_claim

    @property
    def is_superseded(self) -> bool:
        return bool(self.claim and self.claim.struck) or is_under(self.section, SUPERSEDED)

    @property
    def is_filled(self) -> bool:
        return self.kind not in ("blank", "heading")


class Scan(NamedTuple):
    blocks: list[Block]
    unclosed: Block | None
    """Opens a human block, fence or comment that runs to the end: nothing may go after it."""
    unbalanced: list[tuple[int, str]]
    """The line and the word, start or end, of each human marker with no partner."""


def is_under(section: Section, heading: str) -> bool:
    return bool(section) and section[0].casefold() == heading.casefold()


def heading_level(block: Block) -> int:
    return len(block.source.split()[0])


def heading_text(line: str) -> str:
    text = line.strip().lstrip("#")
    bare = text.rstrip("#")
    return (bare if bare.endswith(" ") else text).strip()


def scan(body: str) -> Scan:
    lines = split_lines(body)
    literals = literal_lines(lines)
    blocks: list[Block] = []
    headings: list[tuple[int, str]] = []
    section: Section = ()
    opened: list[int] = []
    stray_ends: list[int] = []
    run = 0  # where the current paragraph or list item starts in `blocks`
    titled = False
    for number, line in enumerate(lines):
        block = Block("text", line, section, number, held=bool(opened))
        is_code = number in literals.lines
        if "<!--" in line and not is_code and _note_human_marks(line, number, opened, stray_ends):
            block.held = True
        if is_code:
            block.kind = "code"
        elif line.isspace():
            block.kind = "blank"
        elif not block.held and (heading := HEADING.match(line)):
            level = len(heading[1])
            if level > 1 or titled or headings:
                headings = [h for h in headings if 1 < h[0] < level] + [(level, heading_text(line))]
                section = tuple(text for _, text in headings)
            block.kind, block.section, titled = "heading", section, True
        else:
            if BULLET.match(line):
                run = len(blocks)
            if "<!--mw:" in line and MARKER.search(line):
                block = _claim_block([*blocks[run:], block])
                del blocks[run:]
        blocks.append(block)
        if block.kind != "text" or line.startswith("<!--"):
            run = len(blocks)
    _hold_claims(blocks)
    ends = [n for n in (literals.unclosed, opened[0] if opened else None) if n is not None]
    unclosed = next(b for b in reversed(blocks) if b.line <= min(ends)) if ends else None
    unbalanced = sorted([(n, "start") for n in opened] + [(n, "end") for n in stray_ends])
    return Scan(blocks, unclosed, unbalanced)


def _note_human_marks(line: str, number: int, opened: list[int], stray_ends: list[int]) -> bool:
    marks = HUMAN_MARK.findall(without_code_spans(line)) if HUMAN_MARK.search(line) else []
    for mark in marks:
        if mark.lower() == "start":
            opened.append(number)
        elif opened:
            opened.pop()
        else:
            stray_ends.append(number)
    return bool(marks)


@lru_cache(maxsize=4096)  # a page is read again for each batch that adds to it
def _claim_in(source: str) -> tuple[Claim, bool]:
    return parse_claim(source, list(MARKER.finditer(source))[-1])


def _claim_block(lines: list[Block]) -> Block:
    source = "".join(line.source for line in lines)
    claim, sealed = _claim_in(source)
    held = any(line.held for line in lines) or source.startswith(("  ", "\t"))
    return Block("claim", source, lines[0].section, lines[0].line, claim, sealed, held)


def _hold_claims(blocks: list[Block]) -> None:
    claims = [(position, block.claim.id) for position, block in enumerate(blocks) if block.claim]
    ids = Counter([claim for _, claim in claims])
    for position, claim in claims:
        block = blocks[position]
        block.held = block.held or ids[claim] > 1 or item_end(blocks, position) > position + 1


def item_end(blocks: list[Block], position: int) -> int:
    """Where the claim at `position` ends, with whatever continues it or is nested under it."""
    end = position + 1
    claim = blocks[position].claim
    for following in range(end, len(blocks)):
        block = blocks[following]
        if block.kind == "blank":
            continue
        nested = bool(claim and claim.bullet) and block.source.startswith(("  ", "\t"))
        if not nested and (following > end or not continues_paragraph(block)):
            break
        end = following + 1
    return end


def continues_paragraph(block: Block) -> bool:
    """Whether markdown would join this block to a line of text right above it."""
    starts_anew = BULLET.match(block.source) or _INTERRUPTS.match(block.source)
    return block.is_filled and not starts_anew


def paragraphs(
    blocks: Iterable[Block],
    counts: Callable[[Block], bool],
    goes_on: Callable[[Block, Block], bool],
) -> Iterator[list[Block]]:
    """Runs of the blocks that count. `goes_on` is given a run's first block and the next one."""
    run: list[Block] = []
    for block in blocks:
        is_counted = counts(block)
        if run and not (is_counted and goes_on(run[0], block)):
            yield run
            run = []
        if is_counted:
            run.append(block)
    if run:
        yield run


def without_bullet(text: str) -> str:
    bullet = BULLET.match(text)
    return text[bullet.end() :] if bullet else text


def without_human_marks(text: str) -> str:
    return re.sub(rf"{HUMAN_MARK.pattern}\n?", "", text, flags=HUMAN_MARK.flags)
