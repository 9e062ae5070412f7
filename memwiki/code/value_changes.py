"""Whether the numbers and literals that a claim gives still stand where they stood."""

import re

from memwiki.code.anchors import Line, Value, says, values_on
from memwiki.code.mentions import Mentions, Name
from memwiki.code.source_file import CODE, SourceFile
from memwiki.code.trail import Change, Trail, when

_UNITS = (60, 1000, 1024)


def value_change(trail: Trail, mentions: Mentions, seconds: int, claimed: str) -> Change | None:
    """None while the value stands in any of its places. `seconds` is the evidence's time."""
    found = []
    for old in trail.anchors.values[claimed]:
        name = trail.anchors.name_before(old)
        new = _value_today(trail, old, name, claimed)
        if new is None:
            commit, since = trail.since(old.line)
            cause = f"the line with {claimed} changed {since}"
            change = Change(False, cause, old.line, None, claimed, commit)
            # A lone digit may have stood on its line by chance.
            found.append(change if old.is_number and (name or claimed[1:]) else None)
        elif says(new.written, claimed):
            return None
        else:
            found.append(_replaced(trail, mentions, seconds, old, new, claimed))
    return max(filter(None, found), key=lambda change: change.is_sure) if all(found) else None


def _value_today(trail: Trail, old: Value, name: Name | None, claimed: str) -> Value | None:
    """The value itself where it still stands, else the one that took its place."""
    terms = trail.anchors.terms_on(old.line)
    for file in trail.near(old.line):
        is_own = file.path == trail.versions.followed(old.line.file.path)
        key = Name(old.key[-1], False, is_exact=True) if is_own and old.key and not terms else None
        numbers = file.naming(by) if (by := name or key) else file.wording_all(terms)
        lines = (Line(file, n) for n in numbers if file.rank_at(n) >= old.line.file.rank)
        values = [value for line in lines for value in values_on(line)]
        is_there = old.line.text in file.line_set and file.rank >= min(old.line.file.rank, CODE)
        stands = is_there or any(says(value.written, claimed) for value in values)
        if new := old if stands else _successor(old, name, values):
            trail.watched.add(file.path)
            return new
    return None


def _successor(old: Value, name: Name | None, values: list[Value]) -> Value | None:
    """The one value that now stands where the old one did."""
    before = old.line.file.line_set
    alike = [v for v in values if v.is_number == old.is_number and v.line.text not in before]
    same = [value for value in alike if value.key == old.key]
    if not same and name and name.is_distinct:
        end = re.findall(r"\w+", name.spellings[-1])[-1]
        same = [v for v in alike if end in v.key[-2:] and end in old.key[-2:]]
    return same[0] if len({value.written for value in same}) == 1 else None


def _replaced(
    trail: Trail, mentions: Mentions, seconds: int, old: Value, new: Value, claimed: str
) -> Change | None:
    commit = _commit_that_replaced(trail, seconds, old, new)
    if commit is None and (change := trail.elsewhere(old.line.text[:80], old.line)):
        return change._replace(now=new.line, subject=claimed)
    said = [*mentions.numbers, *(name.text for name in mentions.names), *mentions.booleans]
    is_said = any(says(new.written, other) for other in said)  # a list, or the claim knew
    if is_said and not old.is_number:
        return None
    since = "on this branch" if commit is None else when(commit, "since")
    if name := trail.anchors.name_before(old):
        cause = f"`{name.text}` was {old.written} and is {new.written} {since}"
    else:
        cause = f"`{old.in_context}` is `{new.in_context}` {since}"
    is_sure = not is_said and not _differ_by_unit(old.written, new.written)
    return Change(is_sure, cause, old.line, new.line, claimed, commit or "")


def _commit_that_replaced(trail: Trail, seconds: int, old: Value, new: Value) -> str | None:
    """Empty where that is not committed, and None where this branch never had the old line."""
    versions, history = trail.versions, trail.versions.history

    def has_new(file: SourceFile) -> bool:
        word = "".join(new.key[-1:])
        lines = (Line(file, n) for n, text in enumerate(file.lines) if word in text)
        return any(
            (v.key, v.written) == (new.key, new.written) for line in lines for v in values_on(line)
        )

    start = history.checked_out_at(seconds)
    paths = dict.fromkeys([old.line.file.path, new.line.file.path])
    changes = [(c.id, path) for path in paths for c in versions.changes_to(path, start)]
    changes.sort(key=lambda change: history.order[change[0]])
    found = ""
    for commit, path in reversed([*((start, path) for path in paths), *changes]):
        if old.line.text in (file := versions.at(commit, path)).line_set:
            return found
        found = commit if has_new(file) else found
    return None


def _differ_by_unit(old: str, new: str) -> bool:
    if not (old.isdecimal() and new.isdecimal()):
        return False
    low, high = sorted([int(old), int(new)])
    return any(low * unit**power == high for unit in _UNITS for power in (1, 2))
