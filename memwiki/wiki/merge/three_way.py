"""Three-way merge of a page: frontmatter by key, claims by id, all other text by line.

Claims that a side's machine added are lifted out, the rest is merged by line, and the lifted
claims are added again as an ingest would add them. So two ingests never conflict.
"""

from collections import Counter
from collections.abc import Iterator, Set
from itertools import groupby, pairwise
from typing import NamedTuple

from memwiki.text.encoding import decode
from memwiki.text.lines import ended, split_lines
from memwiki.wiki.body import OPEN, Block, Section
from memwiki.wiki.catalog import Listing, read_listing, region_of, with_listing
from memwiki.wiki.claim_edits import makes_way, move_in
from memwiki.wiki.claims import Claim
from memwiki.wiki.forgotten import KEY, without_forgotten
from memwiki.wiki.heads import BY_MACHINE, note_persons_text
from memwiki.wiki.merge.frontmatter import merge_heads
from memwiki.wiki.merge.lines import Conflict, merge_sequences, origins, shared_start
from memwiki.wiki.page import Page

CONFLICT_EXIT = 3
"""The merge driver exits with this when it ran and left conflict markers."""

_CLAIM = "\0claim:"
Place = tuple[Section, str, str]
"""This is a paragraph's section, the claim that it stands right under, and its words."""
_DISTINCT_WORDS = 6
"""Two people do not write so many alike by chance, so these are one paragraph in any section."""


class Merged(NamedTuple):
    data: bytes
    conflicted: bool


class _Added(NamedTuple):
    claim: Claim
    section: Section
    after: str


def merge_page(
    path: str, base: bytes, ours: bytes, theirs: bytes, *, prefer_ours: bool = False
) -> Merged:
    """It does not matter which side is ours, unless `prefer_ours` settles the conflicts."""
    if theirs in (base, ours):
        return Merged(ours, False)
    if ours == base:
        return Merged(theirs, False)
    old, first, second = (Page.from_bytes(path, data) for data in (base, ours, theirs))
    swapped = not prefer_ours and _order(second) < _order(first)
    if swapped:
        first, second = second, first
    if any(page.head.problem or page.is_newer for page in (old, first, second)):
        return Merged(ours, False) if prefer_ours else merge_text(base, ours, theirs)
    if marks := {*first.head.items(KEY), *second.head.items(KEY)}:
        old, first, second = (without_forgotten(page, marks) for page in (old, first, second))
    merge = _Merge(old, first, second, prefer_ours, swapped)
    return Merged(merge.result(), merge.conflicted)


def less_removed(path: str, data: bytes, base: bytes, other: bytes, removed: Set[str]) -> bytes:
    """Take out of one side of a merge the claims and lines that the other has had and `removed`.

    After a squash merge both sides have had text that their base lacks.
    """
    page, kept = Page.from_bytes(path, data), decode(base)[0] + decode(other)[0]
    if not (gone := {item for item in removed if item not in kept}) or page.why_read_only():
        return data
    for block in [b for b in page.blocks if b.kind == "text" and b.source.strip() in gone]:
        if any(map(str.isalnum, block.source)) and "<!--" not in block.source:
            page.remove_with_headings(block)
    return without_forgotten(page, gone).to_bytes()


def merge_text(base: bytes, ours: bytes, theirs: bytes) -> Merged:
    """Merge by line alone, for a file whose structure cannot be read."""
    text, encoding = decode(ours)
    lines = [split_lines(side) for side in (decode(base)[0], text, decode(theirs)[0])]
    parts = merge_sequences(*lines)
    merged = "".join(
        _marked("".join(p.first), "".join(p.second), "\n") if isinstance(p, Conflict) else p
        for p in parts
    )
    return Merged(encoding.encode(merged), any(isinstance(part, Conflict) for part in parts))


def _order(page: Page) -> tuple[str, str, str]:
    return page.head.text("id"), page.head.text("updated_at"), page.render()


def _marked(ours: str, theirs: str, newline: str) -> str:
    lines = ["<<<<<<< ours", ours, "=======", theirs, ">>>>>>> theirs"]
    return "".join(ended(line, newline) for line in lines)


class _Merge:
    def __init__(self, base: Page, first: Page, second: Page, prefer_first: bool, swapped: bool):
        self.base, self.first, self.second = self.pages = base, first, second
        self.prefer_first, self.swapped = prefer_first, swapped
        # A repeated id is a person's copy, and is merged as plain lines.
        ids = [Counter(claim.id for _, claim in page.claims()) for page in self.pages]
        self.repeated = {claim_id for side in ids for claim_id in side if side[claim_id] > 1}
        self.deleted = ids[0].keys() - (ids[1].keys() & ids[2].keys())
        self.gone_on_both = ids[0].keys() - ids[1].keys() - ids[2].keys()
        self.old = self._claims_by_id(base)
        # A page that `mv --merge` emptied keeps whatever a teammate wrote on it meanwhile.
        self.redirected = bool(first.redirect or second.redirect)
        self.newline = (second if first.newline == base.newline else first).newline
        self.conflicted = False
        self.sources: dict[str, str] = {}
        self.versions: list[dict[str, Block]] = []
        self.in_base: set[str] = set()

    def result(self) -> bytes:
        head, clashes = merge_heads(self.base.head, self.first.head, self.second.head)
        places = places_in(self.first), places_in(self.second)
        self._align_headings()
        # One that both sides added stays on the side where a person wrote under it.
        on_both = {claim for block, claim in self.second.claims() if not block.held}
        lifted = [*self._lift(self.first, on_both), *self._lift(self.second, set())]
        for section in (_sections(self.first) & _sections(self.second)) - _sections(self.base):
            self.second.remove_heading_if_empty(section)
        self.versions = [self._claims_by_id(self.first), self._claims_by_id(self.second)]
        one, other, old = map(self._tokens, (self.first, self.second, self.base))
        # Left out of the base, such a claim is an insertion, which no removal can touch.
        taken_over = self._taken_over()
        old = [token for token in old if _claim_id(token) not in taken_over]
        self.in_base = set(old)
        body = self._assemble(merge_sequences(old or shared_start(one, other), one, other))
        page = Page(self.first.path, ended(head.raw, self.newline) + body, self.first.encoding)
        if not self.conflicted:
            drop_doubles(page, *places)
        for added in lifted:
            self._add_again(page, added)
        note_persons_text(page)
        text = page.render()
        for key in clashes:
            kept, opening = page.head.entry(key), page.head.raw[: page.head.span[0]]
            marked = self._conflict(self.first.head.entry(key), self.second.head.entry(key))
            text = text.replace(kept or opening, marked if kept else opening + marked, 1)
        return page.encoding.encode(text)

    def _claims_by_id(self, page: Page) -> dict[str, Block]:
        return {claim.id: block for block, claim in page.claims() if claim.id not in self.repeated}

    def _align_headings(self) -> None:
        titles = self.first.title_block, self.second.title_block
        by_machines = all(page.head.word("authored_by") in BY_MACHINE for page in self.pages[1:])
        if not self.base.blocks and by_machines and titles[0] and titles[1]:
            titles[1].source = titles[0].source  # both sides made the page
        # An ingest drops an emptied Open heading, under which the other side may have written.
        for side, other in ((self.first, self.second), (self.second, self.first)):
            was, now = (
                {b.source for b in page.blocks if b.is_human and b.section == (OPEN,)}
                for page in (self.base, other)
            )
            if now - was and (OPEN,) in _sections(self.base) and not self.redirected:
                side.heading((OPEN,))

    def _lift(self, side: Page, staying: set[Claim]) -> list[_Added]:
        """Take out the claims that this side added or struck through, with their new headings."""
        lifted: dict[Block, _Added] = {}
        previous: dict[Section, str] = {}
        trailing: dict[Section, list[Block]] = {}
        for block, claim in side.claims():
            old = self.old.get(claim.id)
            is_new = not old or (claim.struck and not (old.claim or claim).struck)
            is_new = is_new and claim not in staying
            if is_new and block.machine_claim and claim.id not in self.repeated:
                lifted[block] = _Added(claim, block.section, previous.get(block.section, ""))
                trailing.setdefault(block.section, []).append(block)
            else:
                trailing.pop(block.section, None)
            previous[block.section] = claim.id
        # Claims at the end of a section go to its end again, behind the other side's.
        for blocks in trailing.values():
            lifted.update({block: lifted[block]._replace(after="") for block in blocks})
        for block in lifted:
            side.remove(block)
        known = _sections(self.base)
        for section in dict.fromkeys(added.section for added in lifted.values()):
            for depth in range(len(section), 0, -1):
                if section[:depth] not in known:
                    side.remove_heading_if_empty(section[:depth])
        return list(lifted.values())

    def _tokens(self, page: Page) -> list[str]:
        """Give lines without their endings, and claims as their ids."""
        tokens = []
        for block in page.blocks:
            if block.claim and block.claim.id not in self.repeated:
                # Once struck through, a claim is not the same line in a new place.
                struck = "~" if block.sealed and block.claim.struck else ""
                tokens.append(f"{_CLAIM}{struck}{block.claim.id}")
                continue
            for line in split_lines(block.source):
                tokens.append(line.rstrip("\r\n"))
                if page.newline == self.newline and tokens[-1]:
                    self.sources.setdefault(tokens[-1], ended(line, self.newline))
        return tokens

    def _taken_over(self) -> set[str]:
        """One side removed these claims while a person on the other changed or built on them."""
        return {
            claim_id
            for side, other in (self.versions, self.versions[::-1])
            for claim_id, block in side.items()
            if claim_id in self.old and claim_id not in other and not block.machine_claim
            if self._is_changed(claim_id, block) or (block.held and not self.old[claim_id].held)
        }

    def _assemble(self, parts: list[str | Conflict[str]]) -> str:
        written: set[str] = set()
        return "".join(
            self._settle(p, written) if isinstance(p, Conflict) else self._text([p], written)
            for p in parts
        )

    def _is_changed(self, claim_id: str, block: Block) -> bool:
        old = self.old.get(claim_id)
        return not old or block.source.strip() != old.source.strip()

    def _settle(self, clash: Conflict[str], written: set[str]) -> str:
        """Overlapping changes conflict only where people on both sides changed one line."""
        base, first, second = ({token for token in side if token.strip()} for side in clash)
        wrote = [{t for t in side - base if not t.startswith(_CLAIM)} for side in (first, second)]
        # Two people may each have rewritten a claim and taken its marker off.
        reworded = self.gone_on_both if all(wrote) else set()
        contested = [t for t in base - first - second if _claim_id(t) in {"", *reworded}]
        # Headings come, go and move with their claims. Only two new names for one are at odds.
        is_renamed = all(lines - self.in_base for lines in wrote)
        contested = [token for token in contested if is_renamed or not token.startswith("#")]
        if contested and wrote[0] != wrote[1] and not self.redirected:
            texts = [self._text(side, set(written)) for side in (clash.first, clash.second)]
            written.update(map(_claim_id, (*clash.first, *clash.second)))
            return self._conflict(*texts)
        lead, rest = (clash.first, clash.second) if wrote[0] else (clash.second, clash.first)
        # By position, not by content: a fence or a blank line may be both old and new.
        in_lead, in_rest = (origins(clash.base, side) for side in (lead, rest))
        still_there = {None, *in_rest}
        tokens = [t for t, old in zip(lead, in_lead, strict=True) if old in still_there or not t]
        added = [t for t, old in zip(rest, in_rest, strict=True) if old is None]
        is_news = wrote[0] != wrote[1] or any(_claim_id(token) for token in added)
        return self._text(tokens + (added if is_news else []), written)

    def _text(self, tokens: list[str], written: set[str]) -> str:
        parts = []
        for token in tokens:
            if not token.startswith(_CLAIM):
                parts.append(self.sources.get(token, token + self.newline))
            elif (claim_id := _claim_id(token)) not in written and not self._is_gone(claim_id):
                written.add(claim_id)
                parts.append(self._claim_text(claim_id))
        return "".join(parts)

    def _is_gone(self, claim_id: str) -> bool:
        """One side deleted it. That the other has it in a new place changes nothing."""
        left = [side[claim_id] for side in self.versions if claim_id in side]
        is_as_it_was = all(b.machine_claim and not self._is_changed(claim_id, b) for b in left)
        return claim_id in self.deleted and is_as_it_was and not self.redirected

    def _claim_text(self, claim_id: str) -> str:
        present = [side[claim_id] for side in self.versions if claim_id in side]
        changed = [block for block in present if self._is_changed(claim_id, block)]
        by_people = [block for block in changed if not block.sealed]
        if len({block.source.strip() for block in by_people}) > 1:
            return self._conflict(by_people[0].source, by_people[1].source)
        claims = [block.claim for block in changed if block.claim]
        if not by_people and len(claims) == 2 and claims[0].citations != claims[1].citations:
            return claims[0].citing(claims[1].citations).render() + self.newline
        return "".join(ended(b.source, self.newline) for b in (by_people or changed or present)[:1])

    def _conflict(self, first: str, second: str) -> str:
        if self.prefer_first:
            return first
        self.conflicted = True
        return _marked(*((second, first) if self.swapped else (first, second)), self.newline)

    def _add_again(self, page: Page, added: _Added) -> None:
        claim = added.claim
        if standing := page.find(claim.id):
            if makes_way(page, standing, claim):
                page.add(*added)
        elif claim.id not in self.deleted or self.redirected:
            add = move_in if claim.sessions and claim.id not in self.old else Page.add
            add(page, *added)


def _claim_id(token: str) -> str:
    return token.removeprefix(_CLAIM).lstrip("~") if token.startswith(_CLAIM) else ""


def _sections(page: Page) -> set[Section]:
    return {block.section for block in page.blocks if block.kind == "heading"}


def merge_index(base: bytes, ours: bytes, theirs: bytes) -> Merged:
    """Entries are merged by page, and the text around them by line."""
    sides = [decode(data) for data in (base, ours, theirs)]
    if not any(region_of(text) for text, _ in sides):
        return merge_text(base, ours, theirs)
    old, one, other = (read_listing(text)[0] for text, _ in sides)
    lines = {}
    for target in one.lines.keys() | other.lines.keys():
        versions = {one.lines.get(target, ""), other.lines.get(target, "")}
        if line := max(versions - {old.lines.get(target, "")} or versions):
            lines[target] = line
    bare = (code.encode(with_listing(text, Listing({})) if text else "") for text, code in sides)
    merged = merge_text(*bare)
    text, encoding = decode(merged.data)
    listing = Listing(lines, one.cut | other.cut)
    return Merged(encoding.encode(with_listing(text, listing)), merged.conflicted)


def _paragraphs(page: Page) -> Iterator[tuple[Place, list[Block]]]:
    above = ""
    for kind, run in groupby(page.blocks, lambda block: block.kind):
        blocks = list(run)
        words = "\n".join(block.source.rstrip() for block in blocks)
        if kind == "text" and any(map(str.isalnum, words)) and "<!--" not in words:
            is_distinct = len(words.split()) >= _DISTINCT_WORDS
            yield (() if is_distinct else blocks[0].section, above, words), blocks
        above = blocks[-1].claim.id if blocks[-1].claim else ""


def places_in(page: Page) -> Counter[Place]:
    headings = ((block.section, "", "") for block in page.blocks if block.kind == "heading")
    return Counter([*headings, *(place for place, _ in _paragraphs(page))])


def drop_doubles(page: Page, first: Counter[Place], second: Counter[Place]) -> None:
    """Remove the paragraphs and empty headings that each side has once and the page has twice.

    A branch that goes on after its squash merge has the same new text as main, and no base has it.
    """
    surplus = {
        p for p, count in places_in(page).items() if count == 2 and first[p] == second[p] == 1
    }
    for place, blocks in reversed(list(_paragraphs(page))):
        if place in surplus:
            surplus.remove(place)
            for block in blocks:
                page.remove(block)
    filled = [block for block in page.blocks if block.kind != "blank"]
    for block, after in pairwise([*filled, Block("heading", "")]):
        is_empty = after.kind == "heading" and len(after.section) <= len(block.section)
        place = block.section, "", ""
        if block.kind == "heading" and is_empty and place in surplus and block.section:
            surplus.remove(place)
            page.remove(block)
