"""Three-way merge of two sequences, in which only changes to the same item conflict."""

from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Generic, NamedTuple, TypeVar

Item = TypeVar("Item", bound=Hashable)


class Conflict(NamedTuple, Generic[Item]):
    base: list[Item]
    first: list[Item]
    second: list[Item]


class _Change(NamedTuple, Generic[Item]):
    start: int
    end: int
    items: list[Item]
    side: int


def merge_sequences(
    base: Sequence[Item], first: Sequence[Item], second: Sequence[Item]
) -> list[Item | Conflict[Item]]:
    """Insertions at one place are both kept, the first side's first."""
    changes = sorted(
        _changes(base, first, 0) + _changes(base, second, 1), key=lambda c: (c.start, c.end, c.side)
    )
    merged: list[Item | Conflict[Item]] = []
    position = 0
    for group in _overlapping(changes):
        start, end = group[0].start, max(change.end for change in group)
        merged += base[position:start]
        position = end
        one, other = (_applied(base, start, end, group, side) for side in (0, 1))
        if len({change.side for change in group}) == 1:
            merged += other if group[0].side else one
        elif one == other:
            merged += one
        elif start == end:
            merged += _both_insertions(one, other)
        elif _clash(group):
            merged.append(Conflict(list(base[start:end]), one, other))
        else:
            merged += [item for change in group for item in change.items]
    return [*merged, *base[position:]]


def origins(base: Sequence[Item], side: Sequence[Item]) -> list[int | None]:
    """Give each item of a side its place in the base, or None where it is new."""
    places: list[int | None] = [None] * len(side)
    for old, new, size in SequenceMatcher(None, base, side).get_matching_blocks():
        places[new : new + size] = range(old, old + size)
    return places


def shared_start(one: Sequence[Item], other: Sequence[Item]) -> list[Item]:
    pairs = zip(one, other, strict=False)
    return [item for item, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]


def _changes(base: Sequence[Item], side: Sequence[Item], number: int) -> list[_Change[Item]]:
    # Most of a page is untouched, and difflib is quadratic on what it is given.
    head = len(shared_start(base, side))
    tail = len(shared_start(base[head:][::-1], side[head:][::-1]))
    old, new = base[head : len(base) - tail], side[head : len(side) - tail]
    changes = []
    for tag, i, i_end, j, j_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "replace" and i_end - i == j_end - j:
            changes += [
                _Change(head + i + n, head + i + n + 1, [item], number)
                for n, item in enumerate(new[j:j_end])
                if item != old[i + n]
            ]
        elif tag != "equal":
            changes.append(_Change(head + i, head + i_end, list(new[j:j_end]), number))
    return changes


def _overlapping(changes: list[_Change[Item]]) -> list[list[_Change[Item]]]:
    groups: list[list[_Change[Item]]] = []
    end = -1
    for change in changes:
        same_gap = groups and change.start == change.end == groups[-1][0].start == end
        if change.start < end or same_gap:
            groups[-1].append(change)
        else:
            groups.append([change])
        end = max(end, change.end)
    return groups


def _applied(
    base: Sequence[Item], start: int, end: int, group: list[_Change[Item]], side: int
) -> list[Item]:
    items: list[Item] = []
    for change in group:
        if change.side == side:
            items += [*base[start : change.start], *change.items]
            start = change.end
    return [*items, *base[start:end]]


def _clash(group: list[_Change[Item]]) -> bool:
    """Say whether a line that one side rewrote was also rewritten or deleted by the other."""
    return any(
        one.side != other.side and max(one.start, other.start) < min(one.end, other.end)
        for one in group
        if one.items
        for other in group
    )


def _both_insertions(one: list[Item], other: list[Item]) -> list[Item]:
    """Where one has all of the other, it stands for both."""
    part, whole = sorted((one, other), key=len)
    starts = range(len(whole) - len(part) + 1)
    return whole if any(whole[n : n + len(part)] == part for n in starts) else one + other
