"""Follow a claim's lines and values from their commit to today, and say what changed."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from memwiki.drift.anchors import Anchors, CodeLine, Value, value_matches, values_on
from memwiki.drift.mentions import Name
from memwiki.drift.source_file import CODE, SourceFile
from memwiki.drift.versions import Versions

_UNITS = (60, 1000, 1024)
_COMPUTED = re.compile(r"[\d_.]+(?:[xob][\dA-Fa-f]|e\d| ?(?:[*+]|<<) ?\(?\d)")


class CodeChange(NamedTuple):
    """The code no longer has one thing that a claim gives."""

    is_sure: bool
    cause: str
    line: CodeLine
    """It stood here."""
    now: CodeLine | None = None
    subject: str = ""
    """The claim calls it this."""
    commit: str = ""
    is_elsewhere: bool = False


def when(commit: str, word: str = "in") -> str:
    return f"{word} {commit[:7]}" if commit else "in a change that is not committed"


class Trail:
    def __init__(
        self, versions: Versions, anchors: Anchors, watched: set[str], seconds: int
    ) -> None:
        """`watched` gains the files on which the verdict depends. `seconds` dates the evidence."""
        self.versions, self.anchors = versions, anchors
        self.watched, self.seconds = watched, seconds

    def files_near(self, line: CodeLine) -> Iterator[SourceFile]:
        """Give the files in which a line may stand today."""
        files = self.versions.neighbours(line.file.path, self.anchors.commit)
        return (file for file in files if not file.is_private)

    def is_new(self, text: str, file: SourceFile) -> bool:
        """Say whether one of today's files lacked this line in the anchors' commit."""
        return text not in self.versions.at(self.anchors.commit, file.path).line_set

    def place_of(self, line: CodeLine) -> CodeLine:
        """Find a line's place in today's file, after the nearest one above it that is left."""
        file = self.versions.successor_of(line.file.path)
        for number in range(line.number, max(-1, line.number - 200), -1):
            if (text := line.file.lines[number]) and file.lines.count(text) == 1:
                at = file.lines.index(text)
                between = line.file.lines[number : line.number]
                at += len(list(takewhile(lambda text: text in file.line_set, between)))
                return CodeLine(file, max(0, min(at, len(file.lines) - 2)))
        return CodeLine(file, 0)

    def only_on_another_branch(self, subject: str, line: CodeLine) -> CodeChange | None:
        """Report what the anchors' commit has, if this branch never had that commit."""
        history, commit = self.versions.history, self.anchors.commit
        if commit in history.on_this_branch or history.is_shallow:
            return None
        where = history.branch_with(commit) or f"commit {commit[:7]}"
        cause = f"this branch never had `{subject}`; {where} has"
        return CodeChange(True, cause, line, subject=subject, is_elsewhere=True)

    def is_still_there(self, line: CodeLine) -> bool:
        terms = self.anchors.terms_on(line)
        for file in self.files_near(line):
            is_own = file.path == self.versions.path_today(line.file.path)
            may_be_reworded = (is_own or len(terms) > 2) and file.rank >= line.file.rank
            if line.text in file.line_set or (may_be_reworded and file.lines_with_terms(terms)):
                self.watched.add(file.path)
                return True
        return False

    def when_removed(self, line: CodeLine) -> tuple[str, str]:
        """Give the commit in which a line left its file, and words that say when that was."""
        versions, path = self.versions, line.file.path
        for name in dict.fromkeys([versions.path_today(path), path]):
            if line.text in versions.committed(name).line_set:
                return "", when("")
            for commit in versions.changes_to(name, self.anchors.commit)[::-1]:
                if line.text in versions.at(commit.parents[0], name).line_set:
                    return commit.id, when(commit.id)
        return "", "on the way to this branch"


def value_change(trail: Trail, claimed: str) -> CodeChange | None:
    """Tell whether a number or a literal that the claim gives still stands where it stood.

    A name that has a new value counts, though the old one stands elsewhere, as in a help text.
    """
    found: list[CodeChange | None] = []
    for old in trail.anchors.values[claimed]:
        name = trail.anchors.name_before(old)
        new = _value_today(trail, old, name, claimed)
        if new is None:
            commit, since = trail.when_removed(old.line)
            cause = f"the line with {claimed} changed {since}"
            change = CodeChange(False, cause, old.line, None, claimed, commit)
            # A lone digit may have stood on its line by chance.
            found.append(change if old.is_number and (name or len(claimed) > 1) else None)
        elif value_matches(new.written, claimed):
            found.append(None)
        else:
            found.append(replaced := _replaced(trail, old, new, claimed))
            if replaced and replaced.is_sure and name and old.line.file.rank == CODE:
                return replaced
    return max(filter(None, found), key=lambda change: change.is_sure) if all(found) else None


def _value_today(trail: Trail, old: Value, name: Name | None, claimed: str) -> Value | None:
    """Give the value itself where it still stands, else the one that took its place."""
    terms, own = trail.anchors.terms_on(old.line), trail.versions.path_today(old.line.file.path)
    for file in trail.files_near(old.line):
        has_it = old.line.text in file.line_set and file.rank >= old.line.file.rank
        if has_it and (file.path == own or trail.is_new(old.line.text, file)):
            trail.watched.add(file.path)
            return old
    for file in trail.files_near(old.line):
        numbers = file.lines_with_name(name) if name else file.lines_with_terms(terms)
        lines = (CodeLine(file, n) for n in numbers if file.rank_at(n) >= old.line.file.rank)
        values = [value for line in lines for value in values_on(line)]
        standing = [value for value in values if value_matches(value.written, claimed)]
        is_moved = any(trail.is_new(value.line.text, file) for value in standing)
        new = old if is_moved else _successor(trail, old, name, values)
        if new := new or (old if standing else None):
            trail.watched.add(file.path)
            return new
    return None


def _successor(trail: Trail, old: Value, name: Name | None, values: list[Value]) -> Value | None:
    """Give the one value that now stands where the old one did, on a line that is new."""
    alike = [
        value
        for value in values
        if value.is_number == old.is_number and value.line.text not in old.line.file.line_set
        if trail.is_new(value.line.text, value.line.file)
        if _sign(value) == _sign(old)
    ]
    same = [value for value in alike if value.key == old.key]
    if not same and name and name.is_distinct:
        end = re.findall(r"\w+", name.spellings[-1])[-1]
        if end in old.key[-2:]:
            same = [value for value in alike if end in value.key[-2:]]
    return same[0] if len({value.written for value in same}) == 1 else None


def _sign(value: Value) -> str:
    """Give the sign that sets it, such as `=`. A string's inside is left out."""
    before = re.sub(r"[\"'][^\w\s\"':,]*$", "", value.line.text[: value.start])
    return "".join(re.findall(r"[^\w\s\"']+", before)[-1:])


def _replaced(trail: Trail, old: Value, new: Value, claimed: str) -> CodeChange | None:
    commit = _commit_that_replaced(trail, old, new)
    is_secret = old.line.is_secret or new.line.is_secret
    quoted = claimed if is_secret else old.line.text[:80]
    if commit is None and (change := trail.only_on_another_branch(quoted, old.line)):
        return change._replace(now=new.line, subject=claimed)
    mentions = trail.anchors.mentions
    said = [*mentions.numbers, *(name.text for name in mentions.names), *mentions.booleans]
    is_said = any(value_matches(new.written, other) for other in said)  # a list, or the claim knew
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
    return CodeChange(is_sure, cause, old.line, new.line, claimed, commit or "")


def _commit_that_replaced(trail: Trail, old: Value, new: Value) -> str | None:
    """It is empty if that is not committed, and None if this branch never had the old line."""
    versions, history = trail.versions, trail.versions.history

    def has_new(file: SourceFile) -> bool:
        word = "".join(new.key[-1:])
        lines = (CodeLine(file, n) for n, text in enumerate(file.lines) if word in text)
        values = (value for line in lines for value in values_on(line))
        return any((value.key, value.written) == (new.key, new.written) for value in values)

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
    if value_matches(old.written, new.written) or (is_computed and not is_same_sum):
        return True
    if max(old.written.count("."), new.written.count(".")) > 1:
        return False
    low, high = sorted([float(old.written), float(new.written)])
    return any(low * unit**power == high for unit in _UNITS for power in (0, 1, 2))


def wording_change(trail: Trail, sources: Sequence[str]) -> CodeChange | None:
    """Tell what became of the lines with a claim's words. Short of deletion, that is a hint.

    `sources` are the files of the claim's evidence.
    """
    lines, weight = trail.anchors.best_lines, trail.anchors.weight
    lost = [line for line in lines if not trail.is_still_there(line)]
    share = sum(map(weight, lost)) / sum(map(weight, lines)) if lost else 0
    if share < 0.5:
        return None
    commit, since = trail.when_removed(lost[0])
    is_deleted, path = _was_deleted(trail, sources), lost[0].file.path
    cause = f"its code in `{path}` was deleted" if is_deleted else f"its lines in `{path}` changed"
    return CodeChange(is_deleted, f"{cause} {since}", lost[0], commit=commit)


def _was_deleted(trail: Trail, sources: Sequence[str]) -> bool:
    """Code, and no mere comment, had its words. All such files went, and nothing moved."""
    versions, anchors = trail.versions, trail.anchors
    in_code = [line for line in anchors.best_lines if line.rank == CODE]
    files = [file.path for file in anchors.files if file.path in sources]
    return (
        any(len(anchors.terms_on(line)) > 2 for line in in_code)
        and bool(files)
        and all(versions.deletion_of(versions.path_today(path)) is not None for path in files)
        and not any(map(trail.is_still_there, in_code))
    )
