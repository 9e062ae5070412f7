"""Fold one page into another, and leave a redirect in its place."""

from itertools import groupby

from memwiki.text.dates import parse_moment
from memwiki.text.words import fold
from memwiki.wiki.body import Block, heading_text
from memwiki.wiki.claim_edits import makes_way, move_in
from memwiki.wiki.claims import Claim, claim_id
from memwiki.wiki.heads import MACHINE_KEYS, with_sources
from memwiki.wiki.links import wikilink
from memwiki.wiki.names import stem_of
from memwiki.wiki.page import Page


def _notice_id(page: Page) -> str:
    return claim_id(page.path, "redirect")


def fold_in(source: Page, target: Page) -> None:
    """Claims keep their ids and a person's text its bytes, each under the heading it had."""
    title = source.title_block
    is_plain_title = title and fold(heading_text(title.source)) == fold(source.title)
    blocks = [b for b in source.blocks if not (b is title and is_plain_title)]
    blocks = [b for b in blocks if not b.claim or b.claim.id != _notice_id(source) or not b.sealed]
    for (section, kind), run in groupby(blocks, key=lambda b: (b.section, _kind(b))):
        if kind == "heading":
            target.heading(section)
        elif kind == "claim":
            for claim in filter(None, (block.claim for block in run)):
                # A teammate may have superseded it on the old page after it had moved.
                if not (standing := target.find(claim.id)) or makes_way(target, standing, claim):
                    move_in(target, claim, section)
        elif (text := "".join(block.source for block in run).strip("\r\n")).strip():
            target.add_text(text, section)
    _fold_head(source, target)


def _kind(block: Block) -> str:
    if block.machine_claim:
        return "claim"
    return "heading" if block.kind == "heading" and block.section else "text"


def _fold_head(source: Page, target: Page) -> None:
    old, head = source.head, target.editable_head
    own = {fold(name) for name in (target.title, stem_of(target.path), *head.items("aliases"))}
    names = {fold(n): n for n in (stem_of(source.path), source.title, *old.items("aliases"))}
    head = head.with_items("aliases", [name for key, name in names.items() if key not in own])
    for key in ("tags", "related", "prerequisites"):
        head = head.with_items(key, old.items(key))
    head = head.with_pairs("identifiers", old.pairs("identifiers"))
    head = with_sources(head, old.items("sources"))
    for key in old.values:
        if key not in MACHINE_KEYS and key not in head.values and key != "redirect":
            head = head.with_entry(key, old.entry(key))
    if (parse_moment(old.text("updated_at")) or 0) > (parse_moment(head.text("updated_at")) or 0):
        head = head.with_entry("updated_at", old.entry("updated_at"))
    if head.word("authored_by") and head.word("authored_by") != old.word("authored_by"):
        head = head.with_value("authored_by", "mixed")
    target.head = head


def make_redirect(source: Page, target: Page) -> None:
    """The file stays, with its frontmatter, so that a teammate's pending edit can land."""
    head = source.editable_head
    link = wikilink(target.path, target.title)
    notice = Claim(_notice_id(source), f"Merged into {link}.", bullet="").render()
    title = source.title_block
    kept = source.blocks[: source.blocks.index(title) + 1] if title else []
    kept = [block for block in kept if block is title or block.kind == "blank"][-2:]
    source.head = head.with_value("redirect", f"[[{target.path.removesuffix('.md')}]]")
    source.blocks = [*kept, Block("text", f"{source.newline}{notice}{source.newline}")]
