"""Whether the numbers and literals that a claim gives still stand where they stood."""

import re

from memwiki.drift.anchors import Line, Value, says, values_on
from memwiki.drift.mentions import Name
from memwiki.drift.source_file import CODE, SourceFile
from memwiki.drift.trail import Change, Trail, when

_UNITS = (60, 1000, 1024)
_COMPUTED = re.compile(r"[\d_.]+(?:[xob][\dA-Fa-f]|e\d| ?(?:[*+]|<<) ?\(?\d)")


def value_change(trail: Trail, claimed: str) -> Change | None:
    """Tell whether a number or a literal that the claim gives still stands where it stood.

    A name that has a new value counts, though the old one stands elsewhere, as in a help text.
    """
    found: list[Change | None] = []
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
            found.append(None)
        else:
            found.append(replaced := _replaced(trail, old, new, claimed))
            if replaced and replaced.is_sure and name and old.line.file.rank == CODE:
                return replaced
    return max(filter(None, found), key=lambda change: change.is_sure) if all(found) else None


def _value_today(trail: Trail, old: Value, name: Name | None, claimed: str) -> Value | None:
    """The value itself where it still stands, else the one that took its place."""
    terms, own = trail.anchors.terms_on(old.line), trail.versions.followed(old.line.file.path)
    for file in trail.near(old.line):
        has_it = old.line.text in file.line_set and file.rank >= old.line.file.rank
        if has_it and (file.path == own or old.line.text not in trail.then(file).line_set):
            trail.watched.add(file.path)
            return old
    for file in trail.near(old.line):
        numbers = file.naming(name) if name else file.wording_all(terms)
        lines = (Line(file, n) for n in numbers if file.rank_at(n) >= old.line.file.rank)
        values = [value for line in lines for value in values_on(line)]
        standing = [value for value in values if says(value.written, claimed)]
        is_moved = any(value.line.text not in trail.then(file).line_set for value in standing)
        new = old if is_moved else _successor(trail, old, name, values)
        if new := new or (old if standing else None):
            trail.watched.add(file.path)
            return new
    return None


def _successor(trail: Trail, old: Value, name: Name | None, values: list[Value]) -> Value | None:
    """The one value that now stands where the old one did, on a line that is new."""
    alike = [
        value
        for value in values
        if value.is_number == old.is_number and value.line.text not in old.line.file.line_set
        if value.line.text not in trail.then(value.line.file).line_set
        if _sign(value) == _sign(old)
    ]
    same = [value for value in alike if value.key == old.key]
    if not same and name and name.is_distinct:
        end = re.findall(r"\w+", name.spellings[-1])[-1]
        if end in old.key[-2:]:
            same = [value for value in alike if end in value.key[-2:]]
    return same[0] if len({value.written for value in same}) == 1 else None


def _sign(value: Value) -> str:
    """What sets it, such as `=`, and not what compares with it. A string's inside is left out."""
    before = re.sub(r"[\"'][^\w\s\"':,]*$", "", value.line.text[: value.start])
    return "".join(re.findall(r"[^\w\s\"']+", before)[-1:])


def _replaced(trail: Trail, old: Value, new: Value, claimed: str) -> Change | None:
    commit = _commit_that_replaced(trail, old, new)
    is_secret = old.line.is_secret or new.line.is_secret
    quoted = claimed if is_secret else old.line.text[:80]
    if commit is None and (change := trail.elsewhere(quoted, old.line)):
        return change._replace(now=new.line, subject=claimed)
    mentions = trail.anchors.mentions
    said = [*mentions.numbers, *(name.text for name in mentions.names), *mentions.booleans]
    is_said = any(says(new.written, other) for other in said)  # a list, or the claim knew
    if is_said and not old.is_number:
        return None
    is_committed = new.line.text in trail.versions.committed(new.line.file.path).line_set
    since = when(commit or "", "since") if commit or not is_committed else "on this branch"
    name = trail.anchors.name_before(old)
    if is_secret:
        cause = f"a value that may be secret changed {since.replace('since', 'in')}"
    elif name:
        cause = f"`{name.text}` was {old.written} and is {new.written} {since}"
    else:
        cause = f"`{old.in_context}` is `{new.in_context}` {since}"
    is_sure = not (is_said or _may_be_equal(old, new))
    return Change(is_sure, cause, old.line, new.line, claimed, commit or "")


def _commit_that_replaced(trail: Trail, old: Value, new: Value) -> str | None:
    """Empty where that is not committed, and None where this branch never had the old line."""
    versions, history = trail.versions, trail.versions.history

    def has_new(file: SourceFile) -> bool:
        word = "".join(new.key[-1:])
        lines = (Line(file, n) for n, text in enumerate(file.lines) if word in text)
        return any(
            (v.key, v.written) == (new.key, new.written) for line in lines for v in values_on(line)
        )

    start = history.checked_out_at(trail.seconds)
    paths = dict.fromkeys([old.line.file.path, new.line.file.path])
    changes = [(c.id, path) for path in paths for c in versions.changes_to(path, start)]
    changes.sort(key=lambda change: history.order[change[0]])
    found = ""
    for commit, path in reversed([*((start, path) for path in paths), *changes]):
        if old.line.text in (file := versions.at(commit, path)).line_set:
            return found
        found = commit if has_new(file) else found
    return None


def _may_be_equal(old: Value, new: Value) -> bool:
    """It may only be written another way: in parts, as a sum, with other zeros or another unit."""
    if not old.is_number:
        return False
    is_same_sum = old.line.text.replace(old.written, new.written, 1) == new.line.text
    is_computed = any(_COMPUTED.match(value.line.text, value.start) for value in (old, new))
    if says(old.written, new.written) or (is_computed and not is_same_sum):
        return True
    if max(old.written.count("."), new.written.count(".")) > 1:
        return False
    low, high = sorted([float(old.written), float(new.written)])
    return any(low * unit**power == high for unit in _UNITS for power in (0, 1, 2))
