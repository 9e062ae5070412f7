"""Today's lines for a claim that is in doubt, fit to be shown to a model."""

from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from memwiki.drift.anchors import Line
from memwiki.drift.check import Check
from memwiki.drift.source_file import SourceFile
from memwiki.drift.versions import Versions

_AROUND, _MOST_PLACES, _LONGEST_LINE = 3, 6, 400


class Hunk(NamedTuple):
    path: str
    first: int
    """Its line number."""
    lines: list[str]


def why_withheld(check: Check, versions: Versions) -> str:
    """A model that saw only part of the code would retire what is true."""
    if any(versions.today(path).is_private for path in check.watched):
        return "it rests on a path in `excludePaths`"
    if any(map(versions.is_uncommitted, check.watched)):
        return "its code has changes that are not committed"
    return ""


def excerpt(check: Check) -> list[Hunk]:
    """Around what changed, and around the lines that have the claim's names and words."""
    today = check.today
    named = (line for name in check.mentions.names for line in today.lines_naming(name)[:1])
    places = [*map(check.place_of, check.changes[:3]), *today.wording[:3], *named]
    shown: dict[SourceFile, set[int]] = defaultdict(set)
    for file, number in [p for p in dict.fromkeys(places) if _is_shown(p)][:_MOST_PLACES]:
        shown[file].update(range(max(0, number - _AROUND), number + _AROUND + 1))
    hunks = []
    for file, numbers in shown.items():
        lines = [line[:_LONGEST_LINE] for line in file.safe_lines]
        kept = [number for number in sorted(numbers) if number < len(lines)]
        for _, pairs in groupby(enumerate(kept), lambda pair: pair[1] - pair[0]):
            run = [number for _, number in pairs]
            hunks.append(Hunk(file.path, run[0] + 1, [lines[number] for number in run]))
    return hunks


def _is_shown(line: Line) -> bool:
    return bool(line.file.text) and not line.file.is_private
