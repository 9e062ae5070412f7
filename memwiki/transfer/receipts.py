"""What each imported file said, as hashes, so that a later import can tell who changed what."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from memwiki.text.encoding import decode, legible
from memwiki.text.lines import split_lines
from memwiki.wiki.claims import digest
from memwiki.wiki.ledger import VERSION
from memwiki.wiki.merge.lines import Conflict, merge_sequences
from memwiki.wiki.names import LEDGER
from memwiki.wiki.page import Page

RECEIPTS = f"{LEDGER}/imports.jsonl"
_WIKIS_OWN = ("id", "type", "slug", "created_at", "updated_at", "authored_by", "schema_version")


class Receipt(NamedTuple):
    source: str
    """This is a hash of where the file is."""
    rev: int
    content: str
    """This is a hash of its name and bytes."""
    page: str
    """This is the page's id, which outlasts a rename."""
    head: dict[str, str]
    body: str

    def line(self) -> str:
        return json.dumps({"v": VERSION, **self._asdict()}, separators=(",", ":"))


def read_receipts(data: bytes) -> dict[str, Receipt]:
    """Keep the latest for each source."""
    found = []
    for line in split_lines(decode(data)[0]):
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            row = json.loads(line)
            source, content, page, body = (
                str(row[k]) for k in ("source", "content", "page", "body")
            )
            found.append(Receipt(source, int(row["rev"]), content, page, dict(row["head"]), body))
    return {receipt.source: receipt for receipt in sorted(found, key=lambda r: r[:4])}


def receipt_for(source: str, content: str, page: Page, earlier: Receipt | None) -> Receipt:
    rev = earlier.rev + 1 if earlier else 0
    body = " ".join(map(_mark, _body(page)))
    return Receipt(source, rev, content, page.head.text("id"), _head_marks(page), body)


def update(ours: Page, theirs: Page, base: Receipt) -> tuple[Page, bool]:
    """Merge in the source's changes, and say whether both changed one place. Both then stay."""
    mine, new, head = _head_marks(ours), _head_marks(theirs), ours.head
    displaced = []
    for key in dict.fromkeys([*new, *base.head]):
        if new.get(key) in (base.head.get(key), mine.get(key)):
            continue
        entry = theirs.head.entry(key)
        if mine.get(key) == base.head.get(key):
            head = head.with_entry(key, entry.replace("\n", ours.newline))
        elif entry:
            displaced += ["", "The imported file has:", "", "```yaml", *entry.splitlines(), "```"]
    sides = _body(ours), _body(theirs)
    text = {_mark(line): line for side in reversed(sides) for line in side}
    one, other = ([_mark(line) for line in side] for side in sides)
    marks: list[str] = []
    parts = merge_sequences(base.body.split(), one, other)
    for part in parts:
        if isinstance(part, Conflict):
            added = [mark for mark in part.second if mark not in (*part.base, *part.first)]
            dropped = {*part.base} - {*part.second, _mark("")}
            marks += [*(mark for mark in part.first if mark not in dropped), *added]
        else:
            marks.append(part)
    body = "".join(line + ours.newline for line in (*(text[m] for m in marks), *displaced))
    clashed = bool(displaced) or any(isinstance(part, Conflict) for part in parts)
    return Page(ours.path, head.raw + body, ours.encoding), clashed


def _body(page: Page) -> list[str]:
    return [line.rstrip("\r\n") for block in page.blocks for line in split_lines(block.source)]


def _head_marks(page: Page) -> dict[str, str]:
    keys: Iterable[str] = (key for key in page.head.values if key not in _WIKIS_OWN)
    return {key: _mark(repr(page.head.values[key])) for key in keys}


def _mark(line: str) -> str:
    return digest(legible(line).rstrip())[:8]
