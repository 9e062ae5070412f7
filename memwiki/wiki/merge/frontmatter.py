"""Three-way merge of frontmatter, key by key."""

from typing import NamedTuple

from memwiki.text.dates import parse_moment
from memwiki.wiki.frontmatter import Head
from memwiki.wiki.heads import BY_MACHINE, LIST_KEYS, MACHINE_KEYS, with_sources

_STATUS_ORDER = ("", "unknown", "proposed", "active", "accepted", "archived", "superseded")


class MergedHead(NamedTuple):
    head: Head
    conflicts: list[str]
    """Both sides set these keys differently. The head has the first side's value."""


def merge_heads(base: Head, first: Head, second: Head) -> MergedHead:
    if first.raw == base.raw or not first.raw:
        return MergedHead(second, [])
    if second.raw in (base.raw, first.raw, ""):
        return MergedHead(first, [])
    # The result is an edit of one side, so that side should be the one whose comments changed.
    swap = _comments(first) == _comments(base) != _comments(second)
    head, other = (second, first) if swap else (first, second)
    conflicts = []
    for key in dict.fromkeys([*other.values, *base.values]):
        was, kept, offered = (side.entry(key) for side in (base, head, other))
        if offered in (was, kept):
            continue
        if kept == was or _same(key, base, head):
            head = head.with_entry(key, offered)
        elif _same(key, base, other) or _same(key, head, other):
            continue
        elif (reconciled := _reconcile(key, base, head, other)) is not None:
            head = reconciled
        else:
            head = head.with_entry(key, first.entry(key))
            # With no base two ingests may have made the page, and neither's title is a person's.
            by_machines = all(side.word("authored_by") in BY_MACHINE for side in (first, second))
            if base.raw or key not in MACHINE_KEYS or not by_machines:
                conflicts.append(key)
    for comment in _comments(other):
        if comment not in _comments(base) and comment not in head.raw:
            head = head.with_entry("", comment)
    return MergedHead(head, conflicts)


def _comments(head: Head) -> list[str]:
    return [line for line in head.raw.splitlines(keepends=True) if line.startswith("#")]


def _same(key: str, one: Head, other: Head) -> bool:
    """Quoting and layout do not count, since a formatter changes them."""
    read = [(h.items(key), h.pairs(key), h.entry(key).partition(" #")[2]) for h in (one, other)]
    return key in MACHINE_KEYS and key in one.values and key in other.values and read[0] == read[1]


def _reconcile(key: str, base: Head, head: Head, other: Head) -> Head | None:
    """Settle a key that both sides changed, where its meaning says how."""
    sides = (head, other)
    if key in ("updated_at", "created_at"):
        pick = max if key == "updated_at" else min
        winner = pick(sides, key=lambda side: parse_moment(side.text(key)) or 0)
    elif key in ("confidence", "schema_version"):
        winner = max(sides, key=lambda side: side.number(key) or 0)
    elif key == "id":
        winner = min(sides, key=lambda side: side.text(key) or "~")
    elif key == "status" and all(side.word(key) in _STATUS_ORDER for side in sides):
        winner = max(sides, key=lambda side: _STATUS_ORDER.index(side.word(key)))
    elif key == "kind" and any(side.word(key) in ("", "unknown") for side in sides):
        winner = other if head.word(key) in ("", "unknown") else head
    elif key == "authored_by":
        return head.with_value(key, "mixed")
    elif key == "identifiers":
        mine, offered = head.pairs(key), other.pairs(key)
        agree = all(mine.get(name, value) == value for name, value in offered.items())
        return head.with_pairs(key, offered) if agree else None
    elif key == "sources":
        return with_sources(head, other.items(key))
    elif key in LIST_KEYS:
        gone = set(base.items(key)) - set(other.items(key))
        if gone & set(head.items(key)):
            head = head.with_value(key, [item for item in head.items(key) if item not in gone])
        return head.with_items(key, [i for i in other.items(key) if i not in base.items(key)])
    else:
        return None
    return head.with_entry(key, winner.entry(key))
