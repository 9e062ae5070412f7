"""Today's lines for a claim that is in doubt, fit to be shown to a model."""

from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from memwiki.code.anchors import Line
from memwiki.code.drift import Check
from memwiki.code.source_file import SourceFile
from memwiki.code.versions import Versions
from memwiki.privacy.redactor import Redactor
from memwiki.privacy.secrets import REDACTED

_AROUND, _MOST_PLACES, _LONGEST_LINE = 3, 6, 400


class Hunk(NamedTuple):
    path: str
    first: int
    """Its line number."""
    lines: list[str]


def why_withheld(check: Check, versions: Versions) -> str:
    """A model that saw only part of the code would retire what is true."""
    files = [versions.today(path) for path in sorted(check.watched)]
    if any(file.is_private for file in files):
        return "it rests on a path in `excludePaths`"
    if any(file.text != versions.at("HEAD", file.path).text for file in files):
        return "its code has changes that are not committed"
    return ""


def excerpt(check: Check, redactor: Redactor) -> list[Hunk]:
    """Around what changed, and around the lines that have the claim's names and words."""
    today = check.today
    named = (line for name in check.mentions.names for line in today.lines_naming(name)[:1])
    places = [*map(check.place_of, check.changes[:3]), *today.wording[:3], *named]
    shown: dict[SourceFile, set[int]] = defaultdict(set)
    for file, number in [p for p in dict.fromkeys(places) if _is_shown(p)][:_MOST_PLACES]:
        shown[file].update(range(max(0, number - _AROUND), number + _AROUND + 1))
    hunks = []
    for file, numbers in shown.items():
        lines = _safe_lines(file, redactor)
        kept = [number for number in sorted(numbers) if number < len(lines)]
        for _, pairs in groupby(enumerate(kept), lambda pair: pair[1] - pair[0]):
            run = [number for _, number in pairs]
            hunks.append(Hunk(file.path, run[0] + 1, [lines[number] for number in run]))
    return hunks


def _is_shown(line: Line) -> bool:
    return bool(line.file.text) and not line.file.is_private


def _safe_lines(file: SourceFile, redactor: Redactor) -> list[str]:
    """The file is redacted whole, since a key or a private span runs over many lines."""
    untouched = {line.strip() for line in redactor.text(file.text).split("\n")} | {""}
    return [
        line.rstrip()[:_LONGEST_LINE] if line.strip() in untouched else REDACTED
        for line in file.text.rstrip().split("\n")
    ]
