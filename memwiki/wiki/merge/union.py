"""Two versions of a page with no known ancestor: ours gains what only theirs has."""

from collections.abc import Container

from memwiki.text.encoding import legible
from memwiki.text.lines import split_lines
from memwiki.wiki.body import SUPERSEDED, Block, paragraphs
from memwiki.wiki.claim_edits import cite_also, is_lead, makes_way, set_lead
from memwiki.wiki.claims import MARKER, Claim, without_markers
from memwiki.wiki.heads import MACHINE_KEYS, note_persons_text
from memwiki.wiki.markup import BULLET
from memwiki.wiki.page import Page


def unite(ours: Page, theirs: Page, known: Container[str]) -> None:
    """`known` has the ids of all claims in our wiki. Doing it twice adds nothing."""
    _unite_heads(ours, theirs)
    present, previous = _comparable(ours.render()), ""
    for run in paragraphs(theirs.blocks, lambda b: b.is_filled or b.held, _stays_together):
        first, source = run[0], "".join(block.source for block in run)
        if claim := first.machine_claim:
            _take_claim(ours, claim, first, previous, known)
            previous = claim.id
        elif _comparable(source) not in present:
            for block in run:
                # A person's rewording takes the place of the machine's words.
                if block.claim and (old := ours.find(block.claim.id)) and old.machine_claim:
                    ours.remove(old)
            text = MARKER.sub(lambda m: "" if ours.find(m[1]) else m[0], source)
            ours.add_text(_fitted(ours, text), first.section)
    for block in theirs.blocks:
        if block.kind == "heading" and block.section and _is_bare(theirs, block):
            ours.heading(block.section)
    note_persons_text(ours)


def _take_claim(ours: Page, claim: Claim, at: Block, after: str, known: Container[str]) -> None:
    if block := ours.find(claim.id):
        if makes_way(ours, block, claim):
            ours.add(claim, (SUPERSEDED,))
        else:
            cite_also(ours, block, claim.citations)
    elif claim.id in known:
        return  # it has moved to another page
    elif at.section or not is_lead(claim):
        ours.add(claim, at.section, after)
    else:
        set_lead(ours, claim)


def _unite_heads(ours: Page, theirs: Page) -> None:
    if not ours.head.raw:
        ours.head = theirs.head
    for key, value in theirs.head.values.items():
        mine, entry = ours.head.values.get(key), theirs.head.entry(key)
        if not value or mine == value:
            continue
        if not mine:
            ours.head = ours.head.with_entry(key, _fitted(ours, entry))
        elif isinstance(value, list) and key != "sources":
            ours.head = ours.head.with_items(key, theirs.head.items(key))
        elif key in MACHINE_KEYS:
            ours.head = ours.head.with_pairs(key, theirs.head.pairs(key))
        else:
            note = f"The imported page had:\n\n```yaml\n{entry.rstrip()}\n```\n"
            if _comparable(note) not in _comparable(ours.render()):
                ours.add_text(_fitted(ours, note), ("Imported",))


def _fitted(page: Page, text: str) -> str:
    return "".join(line.rstrip("\r\n") + page.newline for line in split_lines(legible(text)))


def _comparable(text: str) -> str:
    """Lines are kept whole, so that `in` finds no mere part of one."""
    lines = (line.strip() for line in split_lines(without_markers(legible(text))))
    return "".join(["\n", *(f"{line}\n" for line in lines if line)])


def _is_bare(page: Page, heading: Block) -> bool:
    depth = len(heading.section)
    inside = (b for b in page.blocks if b.section[:depth] == heading.section)
    return all(not block.is_filled for block in inside)


def _stays_together(first: Block, block: Block) -> bool:
    """A person's paragraphs, list items, code and human blocks each stay whole."""
    is_item = block.kind != "code" and not block.source[0].isspace() and BULLET.match(block.source)
    return not ((is_item and not block.held) or block.machine_claim or first.machine_claim)
