"""Merge what is not two versions of one page: lines that only grow, settings, a deleted page."""

import json
from collections.abc import Set
from typing import Any

from memwiki.text.encoding import decode
from memwiki.text.lines import ended, newline_of, split_lines
from memwiki.wiki.forgotten import less_forgotten
from memwiki.wiki.merge.lines import Conflict, merge_sequences
from memwiki.wiki.merge.three_way import Merged, merge_text
from memwiki.wiki.page import Page

_UNSET = object()


def merge_growing(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """Keep both sides' new lines, and none that a side took out. Git's `union` would keep those."""
    text, encoding = decode(ours)
    sides = [
        [ended(line, newline_of(text)) for line in split_lines(decode(data)[0])]
        for data in (base, theirs, ours)
    ]
    lines: list[str] = []
    for part in merge_sequences(*sides):
        if isinstance(part, Conflict):
            lines += [n for n in part.first if n not in part.base or n in part.second]
            lines += [n for n in part.second if n not in part.base and n not in part.first]
        else:
            lines.append(part)
    # Two clones that took the same observation wrote the same line.
    seen: set[str] = set()
    kept = []
    for line in lines:
        if line not in seen or not line.startswith(("{", "- ")):
            kept.append(line)
        seen.add(line)
    return encoding.encode("".join(kept))


def merge_settings(base: bytes, ours: bytes, theirs: bytes) -> Merged:
    """Merge by key, and lists by item. JSON with comments is merged by line, which keeps them."""
    try:
        merged = _merge_values(*(json.loads(side or b"{}") for side in (base, ours, theirs)))
    except (ValueError, RecursionError):
        return merge_text(base, ours, theirs)
    return Merged(f"{json.dumps(merged, indent=2, ensure_ascii=False)}\n".encode(), False)


def _merge_values(base: Any, ours: Any, theirs: Any) -> Any:
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    if isinstance(ours, dict) and isinstance(theirs, dict):
        sides = (base if isinstance(base, dict) else {}, ours, theirs)
        merged = {key: _merge_values(*(s.get(key, _UNSET) for s in sides)) for key in theirs | ours}
        return {key: value for key, value in merged.items() if value is not _UNSET}
    if isinstance(ours, list) and isinstance(theirs, list):
        old = base if isinstance(base, list) else []
        kept = [item for item in theirs if item in ours or item not in old]
        return kept + [item for item in ours if item not in old and item not in theirs]
    raise ValueError("two people set one key")


def left_of_deleted(path: str, base: bytes, changed: bytes, marks: Set[str]) -> bytes | None:
    """Keep what one side added to a page that the other deleted. `marks` are those of `forget`."""
    old, page = Page.from_bytes(path, base), Page.from_bytes(path, changed)
    if page.why_read_only():
        return changed
    lines, claims = {b.source.strip() for b in old.blocks}, {c.id for _, c in old.claims()}
    is_code_changed = any(b.kind == "code" and b.source.strip() not in lines for b in page.blocks)
    for block in [block for block in page.blocks if block.is_filled]:
        is_old_claim = block.sealed and block.claim and block.claim.id in claims
        # Half a fence or half a human block would change what the rest means.
        is_frame = (block.kind == "code" and is_code_changed) or block.source.startswith("<!--")
        if is_old_claim or (block.source.strip() in lines and not is_frame):
            page.remove_with_headings(block)
    is_news = (b.source.strip() not in lines for b in page.blocks if b.kind != "blank")
    return less_forgotten(path, page.to_bytes(), marks) if any(is_news) else None
