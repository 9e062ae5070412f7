"""The parts of the diff and of today's code that bear on a claim, fit to be shown to a model."""

import math
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Indel

from memwiki.drift.anchors import Line
from memwiki.drift.check import Check
from memwiki.drift.suspicion import Pair, Suspicion
from memwiki.drift.versions import Versions
from memwiki.privacy.redactor import private_lines

_CONTEXT_ROWS, _LONGEST_LINE = 5, 300
_ROWS_OF_DIFF, _MOST_PLACES, _WEIGHT_OF_A_NAME = 60, 3, 3.0
_LEAST_SHARE, _LONG_FILE = 0.4, 4000


class Row(NamedTuple):
    sign: str
    """As a diff has it."""
    line: Line

    @property
    def text(self) -> str:
        return self.line.file.safe_lines[self.line.number][:_LONGEST_LINE]


class Hunk(NamedTuple):
    path: str
    rows: list[Row]

    @property
    def today(self) -> list[Row]:
        return [row for row in self.rows if row.sign != "-"]

    def __str__(self) -> str:
        place = f", from line {self.today[0].line.number + 1}" if self.today else ""
        return "\n".join([f"## {self.path}{place}", *(row.sign + row.text for row in self.rows)])


def why_withheld(check: Check, versions: Versions) -> str:
    """A model that saw only part of the code would retire what is true."""
    if any(map(versions.is_private, check.watched)):
        return "it rests on a path in `excludePaths`"
    if any(map(versions.is_uncommitted, check.watched)):
        return "its code has changes that are not committed"
    files = [versions.today(path) for path in check.paths if path in versions.history.present]
    if any(not file.text and versions.at(check.anchors.commit, file.path).text for file in files):
        return "one of its files is now empty, too large or no text"
    if any(
        line.number + 1 in private_lines(line.file.text)
        for line in (*_named_today(check), *check.today.wording[:1])
    ):
        return "its code is marked private"
    return ""


def _named_today(check: Check) -> list[Line]:
    """The first line with each of the claim's names."""
    return [line for name in check.mentions.names for line in check.today.lines_naming(name)[:1]]


def excerpt(suspicion: Suspicion) -> list[Hunk]:
    """Around the changed lines with most of its names and words, and around where it stands now."""
    check = suspicion.check
    diffs = {pair.new.path: _fit_to_show(pair, suspicion) for pair in suspicion.pairs}
    shown: dict[str, set[int]] = {}

    def show(path: str, at: int) -> None:
        near = range(max(0, at - _CONTEXT_ROWS), min(at + _CONTEXT_ROWS + 1, len(diffs[path])))
        shown.setdefault(path, set()).update(near)

    weighed = sorted(_weighed(suspicion, diffs), key=lambda found: -found[0])
    for weight, path, at in weighed:
        if weight >= _LEAST_SHARE * weighed[0][0] and sum(map(len, shown.values())) < _ROWS_OF_DIFF:
            show(path, at)
    places = [*map(check.place_of, check.changes[:2]), *check.today.wording[:2]]
    places += _named_today(check)[:_MOST_PLACES]
    for line in places:
        if not (file := line.file).text or file.is_private:
            continue
        if file.path not in diffs:  # it has not changed
            diffs[file.path] = [Row(" ", Line(file, n)) for n in range(len(file.lines))]
        show(file.path, next((n for n, row in enumerate(diffs[file.path]) if row.line == line), 0))
    hunks: list[Hunk] = []
    for path, numbers in shown.items():
        for at in sorted(numbers):
            if at - 1 not in numbers:
                hunks.append(Hunk(path, []))
            hunks[-1].rows.append(diffs[path][at])
    return hunks


def _fit_to_show(pair: Pair, suspicion: Suspicion) -> list[Row]:
    rows = _diff(pair)
    return rows if suspicion.may_show_old(pair) else Hunk(pair.new.path, rows).today


def _weighed(suspicion: Suspicion, diffs: dict[str, list[Row]]) -> Iterator[tuple[float, str, int]]:
    """Each changed row, by how rare the claim's names and words on it are."""
    mentions = suspicion.check.mentions
    for pair in suspicion.pairs:
        weights: dict[Line, float] = {}
        for file in pair:
            found = [(_WEIGHT_OF_A_NAME, file.naming(name)) for name in mentions.names]
            for factor, numbers in (*found, *((1.0, file.wording(t)) for t in mentions.terms)):
                for line in (Line(file, number) for number in numbers):
                    weight = factor * math.log(1 + len(file.lines) / len(numbers))
                    weights[line] = weights.get(line, 0) + weight * line.rank
        for at, (sign, line) in enumerate(diffs[pair.new.path]):
            if sign != " " and line.text:
                yield weights.get(line, 0), pair.new.path, at


@lru_cache(maxsize=64)
def _diff(pair: Pair) -> list[Row]:
    """The whole file. A line that was only indented anew has not changed."""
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
            rows += [Row("-", Line(pair.old, number)) for number in range(start, end)]
        sign = " " if kind == "equal" else "+"
        rows += [Row(sign, Line(pair.new, number)) for number in range(new_start, new_end)]
    return rows
