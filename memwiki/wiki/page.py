"""A page: its head, its body and the few edits that the machine may make to them."""

import re
from collections.abc import Iterator

from memwiki.text.encoding import BROKEN_UTF16, NOT_TEXT, Encoding, decode, legible
from memwiki.text.lines import count_newlines, ended, newline_of
from memwiki.wiki.body import (
    DROPPED_RULES,
    GOTCHAS,
    OPEN,
    RULES,
    STEPS,
    SUPERSEDED,
    Block,
    Section,
    continues_paragraph,
    heading_level,
    heading_text,
    is_under,
    item_end,
    scan,
)
from memwiki.wiki.chunks import Chunk
from memwiki.wiki.claims import Claim, plain
from memwiki.wiki.frontmatter import Head, new_head, split_head
from memwiki.wiki.imports import Import, imports_in
from memwiki.wiki.names import FOLDERS, stem_of, type_of_folder
from memwiki.wiki.sessions import without_time

FORMAT_VERSION = 1
PAGES = "Pages"
"""The heading on the project's page that links to the other pages."""

_LAST_HEADINGS = [name.casefold() for name in (GOTCHAS, OPEN, PAGES, DROPPED_RULES, SUPERSEDED)]
_CONFLICT = re.compile(r"(?<![^\r\n])(?:<{7}|>{7})(?: |\r|\n|\Z)")


class Page:
    def __init__(self, path: str, text: str, encoding: Encoding | None = None) -> None:
        self.path = path
        self.encoding = encoding or Encoding()
        self.newline = newline_of(text)
        self.head, body = split_head(text)
        self.blocks, self._unclosed, self.unbalanced = scan(body)

    @classmethod
    def from_bytes(cls, path: str, data: bytes) -> "Page":
        return cls(path, *decode(data))

    def render(self) -> str:
        body = "".join(block.source for block in self.blocks)
        return (ended(self.head.raw, self.newline) if body else self.head.raw) + body

    def to_bytes(self) -> bytes:
        return self.encoding.encode(self.render())

    @property
    def editable_head(self) -> Head:
        """An empty one, where the page has no frontmatter to put a key into."""
        return self.head if self.head.raw else new_head({}, self.newline)

    @property
    def type(self) -> str:
        declared = self.head.word("type")
        return type_of_folder(self.path) or (declared if declared in FOLDERS else "")

    @property
    def title(self) -> str:
        block = self.title_block
        heading = plain(heading_text(block.source)) if block else ""
        return " ".join(self.head.text("title").split()) or heading or legible(stem_of(self.path))

    @property
    def title_block(self) -> Block | None:
        first = next((block for block in self.blocks if block.kind == "heading"), None)
        return first if first and not first.section else None

    @property
    def redirect(self) -> str:
        """The page that this one was merged into, as a link target."""
        return "".join(self.head.items("redirect")[:1]).strip("[]").partition("|")[0]

    @property
    def is_newer(self) -> bool:
        return (self.head.number("schema_version") or 0) > FORMAT_VERSION

    @property
    def is_pinned(self) -> bool:
        return self.head.word("pinned") in ("true", "yes", "on")

    @property
    def session_ids(self) -> list[str]:
        return [*self.head.items("session_ids"), *self.head.items("memory_session_id")]

    @property
    def aliases(self) -> list[str]:
        return [*self.head.items("aliases"), *self.head.items("alias")]

    @property
    def is_legacy(self) -> bool:
        """The TypeScript tool made it, from observations. Its ids were UUIDs."""
        by_machine = self.head.word("authored_by") != "human" and self.head.items("sources")
        return bool(by_machine) and "-" in self.head.text("id")

    def imports(self) -> list[Import]:
        """Only a person's text on a pinned page imports."""
        if not self.is_pinned:
            return []
        body = "".join(
            "\n" * count_newlines(b.source) if b.sealed or b.kind == "heading" else b.source
            for b in self.blocks
        )
        return list(imports_in(body, count_newlines(self.head.raw) + 1))

    @property
    def is_closed(self) -> bool:
        return not self._unclosed and not self.unbalanced

    def line_of(self, block: Block | Chunk) -> int:
        return count_newlines(self.head.raw) + block.line + 1

    def conflict_lines(self) -> list[int]:
        """Where git's conflict markers stand. One in a code fence is an example."""
        text = self.render()
        if "<<<<<<<" not in text and ">>>>>>>" not in text:
            return []
        code = {self.line_of(block) for block in self.blocks if block.kind == "code"}
        lines, line, position = [], 1, 0
        for marker in _CONFLICT.finditer(text):
            line += count_newlines(text[position : marker.start()])
            position = marker.start()
            lines.append(line)
        return [line for line in lines if line not in code]

    def why_read_only(self) -> str:
        if conflicts := self.conflict_lines():
            return f"line {conflicts[0]}: it has conflict markers"
        if self.blocks and self.blocks[0].source.startswith(BROKEN_UTF16):
            return NOT_TEXT
        if self.head.problem:
            return f"line {self.head.problem.line}: {self.head.problem.cause}"
        return "it was written by a newer memwiki; upgrade" if self.is_newer else ""

    def claims(self) -> Iterator[tuple[Block, Claim]]:
        return ((block, block.claim) for block in self.blocks if block.claim)

    def find(self, claim_id: str) -> Block | None:
        return next((b for b in self.blocks if b.claim and b.claim.id == claim_id), None)

    def add(self, claim: Claim, section: Section, after: str = "") -> Block:
        """Put a claim after the one named, else after the section's last, making its headings."""
        start, end, section = self._span(section)
        anchors = [n for n in range(start, end) if self._is_item(n)] if claim.bullet else []
        named = [n for n in anchors if (c := self.blocks[n].claim) and c.id == after]
        anchor = max(named or anchors, default=None)
        if anchor is not None:
            end = min(item_end(self.blocks, anchor), self._limit())
            claim = claim._replace(bullet=(self.blocks[anchor].claim or claim).bullet)
        elif claim.bullet and is_under(section, STEPS):
            claim = claim._replace(bullet="1. ")
        block = Block("claim", claim.render() + self.newline, section, claim=claim, sealed=True)
        self._insert(end, block, joined=anchor is not None)
        self._renumber(block)
        return block

    def add_text(self, source: str, section: Section) -> None:
        """Put a person's text, as it is, at the end of a section."""
        _, end, section = self._span(section)
        self._insert(end, Block("text", ended(source, self.newline), section), joined=False)

    def add_item(self, source: str, section: Section) -> None:
        """Put a person's list item at the end of a section, in the list that is there."""
        _, end, section = self._span(section)
        in_list = end > 0 and self.blocks[end - 1].source.startswith(("- ", "  "))
        self._insert(end, Block("text", source, section), joined=in_list and source[0] == "-")

    def rewrite(self, block: Block, claim: Claim) -> None:
        block.claim, block.source = claim, claim.render() + self.newline

    def remove(self, block: Block) -> None:
        position = self.blocks.index(block)
        del self.blocks[position]
        if position and self._is_blank(position - 1) and self._is_blank(position):
            # The blank line that set the block apart goes too, unless it ends the frontmatter.
            del self.blocks[position - 1]

    def remove_with_headings(self, block: Block) -> None:
        self.remove(block)
        for depth in range(len(block.section), 0, -1):
            self.remove_heading_if_empty(block.section[:depth])

    def remove_heading_if_empty(self, section: Section) -> None:
        inside = [b for b in self.blocks[: self._limit()] if b.section[: len(section)] == section]
        filled = [block for block in inside if block.kind != "blank"]
        if section and len(filled) == 1 and filled[0].kind == "heading":
            self.remove(filled[0])

    def _limit(self) -> int:
        return self.blocks.index(self._unclosed) if self._unclosed else len(self.blocks)

    def _is_blank(self, position: int) -> bool:
        return position >= len(self.blocks) or self.blocks[position].kind == "blank"

    def _is_item(self, position: int) -> bool:
        block = self.blocks[position]
        if not block.claim or not block.claim.bullet or block.source.startswith((" ", "\t")):
            return False
        # A held claim may stand inside a human block, where nothing must be added.
        nested = self.blocks[position + 1 : item_end(self.blocks, position)] if block.held else []
        return not block.held or (bool(nested) and not any(b.held for b in nested))

    def _span(self, section: Section) -> tuple[int, int, Section]:
        """The blocks right under a heading, which is made if need be, and its real path."""
        start = 0
        if section:
            heading = self.heading(section)
            start, section = self.blocks.index(heading) + 1, heading.section
        end, limit = start, self._limit()
        while end < limit and not (self.blocks[end].kind == "heading" and self.blocks[end].section):
            end += 1
        while end > start and self._is_blank(end - 1):
            end -= 1
        return start, end, section

    def heading(self, section: Section) -> Block:
        """The section's heading, made if the page lacks it."""
        limit = self._limit()
        headings = [b for b in self.blocks[:limit] if b.kind == "heading" and b.section]
        wanted = [name.casefold() for name in section]
        for block in reversed(headings):
            if [name.casefold() for name in block.section] == wanted:
                return block
        if len(section) > 1:
            parent = self.heading(section[:-1])
            section, level = (*parent.section, section[-1]), heading_level(parent) + 1
            position, limit = self.blocks.index(parent) + 1, self._limit()
            while position < limit and self.blocks[position].section[: len(section) - 1] == (
                parent.section
            ):
                position += 1
        else:
            level, rank = 2, self._rank(section[0])
            later = (b for b in headings if len(b.section) == 1 and self._rank(b.section[0]) > rank)
            first = next(later, None)
            position = self.blocks.index(first) if first else limit
        while position and self._is_blank(position - 1):
            position -= 1
        block = Block("heading", f"{'#' * min(level, 6)} {section[-1]}{self.newline}", section)
        self._insert(position, block, joined=False)
        return block

    def _rank(self, heading: str) -> int:
        """New sections go above those of a higher rank."""
        if heading[:1].isdigit() and without_time(heading) != heading and self.type == "session":
            return len(_LAST_HEADINGS) + 1
        folded = heading.casefold()
        if folded == RULES.casefold():
            return -1
        return _LAST_HEADINGS.index(folded) + 1 if folded in _LAST_HEADINGS else 0

    def _insert(self, position: int, block: Block, *, joined: bool) -> None:
        new = [block]
        if position:
            previous = self.blocks[position - 1]
            previous.source = ended(previous.source, self.newline)
            if not joined and previous.kind != "blank":
                new.insert(0, Block("blank", self.newline, previous.section))
        if not self._is_blank(position) and (
            not joined or continues_paragraph(self.blocks[position])
        ):
            new.append(Block("blank", self.newline, block.section))
        self.blocks[position:position] = new

    def _renumber(self, added: Block) -> None:
        if not added.source[0].isdigit():
            return
        steps = [b for b in self.blocks if b.section == added.section and b.source[0].isdigit()]
        for number, block in enumerate(steps, 1):
            if (claim := block.machine_claim) and claim.bullet not in ("", f"{number}. "):
                self.rewrite(block, claim._replace(bullet=f"{number}. "))
