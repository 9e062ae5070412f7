"""Choose the claims that a model should recheck, and the code that it is shown for each.

A claim is suspected if it is in doubt, or if one of its names is on a changed line. That is wide
on purpose, and marks nothing.
"""

import math
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Indel

from memwiki.drift.anchors import CodeLine
from memwiki.drift.changes import when
from memwiki.drift.check import ClaimCheck
from memwiki.drift.source_file import CHANGELOG, SourceFile
from memwiki.drift.versions import Versions
from memwiki.privacy.redactor import private_lines
from memwiki.wiki.claims import digest

_OWN_WORK_SECONDS = 3600
"""A commit so soon after the evidence is the work that the claim tells of."""
_COMMON_NAME_LINES = 8
"""A name that a file has more often is on some line of any change to it."""
_CONTEXT_ROWS, _LONGEST_LINE = 5, 300
_ROWS_OF_DIFF, _MOST_PLACES, _WEIGHT_OF_A_NAME = 60, 3, 3.0
_LEAST_SHARE, _LONG_FILE = 0.4, 4000


class VersionPair(NamedTuple):
    """This is one of a claim's files, as the claim knew it and today."""

    old: SourceFile
    new: SourceFile

    def changed(self, numbers_in: Callable[[SourceFile], list[int]]) -> Iterator[CodeLine]:
        """Choose lines from each version, and give those that the other version lacks."""
        for file, other in (self[::-1], self):
            lines = (CodeLine(file, number) for number in numbers_in(file))
            yield from (line for line in lines if line.text and line.text not in other.line_set)


class Suspicion:
    def __init__(self, check: ClaimCheck, versions: Versions, is_open: bool) -> None:
        self.check, self._versions, self._is_open = check, versions, is_open
        self.verdict = check.verdict()

    def __bool__(self) -> bool:
        """Another branch's claim may hold there, and that branch's code is never shown."""
        if self.verdict.is_elsewhere or self._base not in self._versions.history.on_this_branch:
            return False
        return bool(self.verdict.level or self.lines)

    @cached_property
    def _base(self) -> str:
        versions, base = self._versions, self.check.anchors.commit
        if base not in versions.history.on_this_branch:  # it may have come here in a squash
            change = versions.history.commits.get(self.verdict.commit)
            return change.parents[0] if change and change.parents else base
        if self._is_open or self.verdict.level:
            return base
        end = self.check.seconds + _OWN_WORK_SECONDS
        later = (c for path in self.check.paths for c in versions.changes_to(path, base))
        own_work = [commit.id for commit in later if commit.written < end]
        return max(own_work, key=versions.history.order.__getitem__, default=base)

    @cached_property
    def pairs(self) -> list[VersionPair]:
        versions = self._versions
        then = {versions.path_today(file.path): file.path for file in self.check.anchors.files}

        def as_it_was(path: str) -> SourceFile:
            file = versions.at(self._base, path)
            before_its_move = versions.at(self._base, then.get(path, path))
            return before_its_move if before_its_move.exists and not file.exists else file

        pairs = (VersionPair(as_it_was(path), versions.today(path)) for path in self.check.paths)
        return [p for p in pairs if p.old.text != p.new.text and p.new.rank > CHANGELOG]

    def may_show_old(self, pair: VersionPair) -> bool:
        """Old lines may since have been marked private, or moved to an excluded file."""
        versions, paths = self._versions, {file.path for file in pair}
        commits = (commit for path in paths for commit in versions.changes_to(path, self._base))
        beside = {path for commit in commits for path in commit.changes}
        return not private_lines(pair.new.text) and not any(map(versions.is_private, beside))

    @cached_property
    def lines(self) -> list[CodeLine]:
        """Give the changed lines of its own files that bear on it, today's first."""
        own = set(map(self._versions.path_today, self.check.statement.files))
        pairs = (pair for pair in self.pairs if pair.new.path in own or not own)
        return [line for pair in pairs for line in pair.changed(self._bearing_on_it)]

    def _bearing_on_it(self, file: SourceFile) -> list[int]:
        if self._is_open:
            return list(range(len(file.lines)))
        places = map(file.lines_with_name, self.check.mentions.names)
        return sorted({n for found in places if len(found) <= _COMMON_NAME_LINES for n in found})

    @property
    def state(self) -> str:
        """It stays the same until those lines change again."""
        return digest(self.verdict.state, *sorted({line.text for line in self.lines}))[:8]

    @property
    def cause(self) -> str:
        if self.verdict.cause:
            return self.verdict.cause
        file = (line := self.lines[0]).file
        versions, is_new = self._versions, file is self._versions.today(file.path)
        commits = versions.changes_to(file.path, self._base)
        made = (
            c.id for c in commits if (line.text in versions.at(c.id, file.path).line_set) == is_new
        )
        commit = commits[-1].id if self._is_open and commits else next(made, versions.history.head)
        what = "it is an open item, and its file" if self._is_open else "a line that bears on it in"
        return f"{what} `{file.path}` changed {when(commit)}"


class DiffRow(NamedTuple):
    sign: str
    line: CodeLine

    @property
    def text(self) -> str:
        return self.line.file.safe_lines[self.line.number][:_LONGEST_LINE]


class Hunk(NamedTuple):
    path: str
    rows: list[DiffRow]

    @property
    def today(self) -> list[DiffRow]:
        return [row for row in self.rows if row.sign != "-"]

    def __str__(self) -> str:
        place = f", from line {self.today[0].line.number + 1}" if self.today else ""
        return "\n".join([f"## {self.path}{place}", *(row.sign + row.text for row in self.rows)])


def why_withheld(check: ClaimCheck, versions: Versions) -> str:
    """A model that saw only part of the code would retire what is true."""
    if any(map(versions.is_private, check.watched)):
        return "it rests on a path in `excludePaths`"
    if any(map(versions.is_uncommitted, check.watched)):
        return "its code has changes that are not committed"
    files = [versions.today(path) for path in check.paths if path in versions.history.present]
    if any(not file.text and versions.at(check.anchors.commit, file.path).text for file in files):
        return "one of its files is now empty, too large or no text"
    lines = [*_named_today(check), *check.today.best_lines[:1]]
    if any(line.number + 1 in private_lines(line.file.text) for line in lines):
        return "its code is marked private"
    return ""


def _named_today(check: ClaimCheck) -> list[CodeLine]:
    return [line for name in check.mentions.names for line in check.today.lines_with_name(name)[:1]]


def excerpt(suspicion: Suspicion) -> list[Hunk]:
    """Show the changed lines with most of its names and words, and where it stands now."""
    check = suspicion.check
    diffs = {pair.new.path: _rows_safe_to_show(pair, suspicion) for pair in suspicion.pairs}
    shown: dict[str, set[int]] = {}

    def show(path: str, at: int) -> None:
        near = range(max(0, at - _CONTEXT_ROWS), min(at + _CONTEXT_ROWS + 1, len(diffs[path])))
        shown.setdefault(path, set()).update(near)

    weighed = sorted(_weighed(suspicion, diffs), key=lambda found: -found[0])
    for weight, path, at in weighed:
        if weight >= _LEAST_SHARE * weighed[0][0] and sum(map(len, shown.values())) < _ROWS_OF_DIFF:
            show(path, at)
    places = [*map(check.place_of, check.changes[:2]), *check.today.best_lines[:2]]
    places += _named_today(check)[:_MOST_PLACES]
    for line in places:
        if not (file := line.file).text or file.is_private:
            continue
        if file.path not in diffs:  # it has not changed
            diffs[file.path] = [DiffRow(" ", CodeLine(file, n)) for n in range(len(file.lines))]
        show(file.path, next((n for n, row in enumerate(diffs[file.path]) if row.line == line), 0))
    hunks: list[Hunk] = []
    for path, numbers in shown.items():
        for at in sorted(numbers):
            if at - 1 not in numbers:
                hunks.append(Hunk(path, []))
            hunks[-1].rows.append(diffs[path][at])
    return hunks


def _rows_safe_to_show(pair: VersionPair, suspicion: Suspicion) -> list[DiffRow]:
    rows = _diff(pair)
    return rows if suspicion.may_show_old(pair) else Hunk(pair.new.path, rows).today


def _weighed(
    suspicion: Suspicion, diffs: dict[str, list[DiffRow]]
) -> Iterator[tuple[float, str, int]]:
    """Weigh each changed row by how rare the claim's names and words on it are."""
    mentions = suspicion.check.mentions
    for pair in suspicion.pairs:
        weights: dict[CodeLine, float] = {}
        for file in pair:
            found = [(_WEIGHT_OF_A_NAME, file.lines_with_name(name)) for name in mentions.names]
            found += [(1.0, sorted(file.lines_with_term(term))) for term in mentions.terms]
            for factor, numbers in found:
                for line in (CodeLine(file, number) for number in numbers):
                    weight = factor * math.log(1 + len(file.lines) / len(numbers))
                    weights[line] = weights.get(line, 0) + weight * line.rank
        for at, (sign, line) in enumerate(diffs[pair.new.path]):
            if sign != " " and line.text:
                yield weights.get(line, 0), pair.new.path, at


@lru_cache(maxsize=64)
def _diff(pair: VersionPair) -> list[DiffRow]:
    """Compare the whole file. A line that was only indented anew has not changed."""
    old, new = (file.lines if file.text else [] for file in pair)
    # difflib's is easier to read, but can take a minute over a long file.
    steps = (
        Indel.opcodes(old, new).as_list()
        if len(old) > _LONG_FILE
        else SequenceMatcher(None, old, new).get_opcodes()
    )
    rows = []
    for kind, start, end, new_start, new_end in steps:
        if kind != "equal":
            rows += [DiffRow("-", CodeLine(pair.old, number)) for number in range(start, end)]
        sign = " " if kind == "equal" else "+"
        rows += [DiffRow(sign, CodeLine(pair.new, number)) for number in range(new_start, new_end)]
    return rows
