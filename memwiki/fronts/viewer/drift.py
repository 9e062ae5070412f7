"""Claims that the code no longer bears out, each with the lines that changed."""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from memwiki.drift.check import ClaimCheck
from memwiki.drift.source_file import SourceFile
from memwiki.drift.verdict import DRIFTED, Verdict
from memwiki.drift.verdicts import ChunkVerdicts
from memwiki.drift.versions import Versions
from memwiki.errors import quiet
from memwiki.fronts.viewer.history import Lines
from memwiki.index import lookup, statements
from memwiki.index.database import Index, with_index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.privacy.secrets import REDACTED
from memwiki.store.workspace import Workspace

_WITH_DIFFS, _PLACES, _AROUND, _LONGEST_LINE = 30, 3, 3, 1000
_WORD = re.compile(r"\w+")


class Diff(NamedTuple):
    old_path: str
    path: str
    lines: Lines


class DoubtedClaim(NamedTuple):
    page: PageRow
    claim: ChunkRow
    verdict: Verdict
    diffs: list[Diff] | None
    """It is None where they were not looked for."""


def all_doubts(workspace: Workspace) -> object:
    """This runs as a slow check, in a thread, so it opens an index of its own."""

    def look(index: Index) -> object:
        known = ChunkVerdicts(index, None)
        found = doubts(index, known, statements.current_claims(index))
        return {"doubts": found, "failure": known.verdicts.failure if known.verdicts else ""}

    return with_index(workspace, quiet, look)


def doubts(index: Index, known: ChunkVerdicts, claims: Sequence[ChunkRow]) -> list[DoubtedClaim]:
    """The drifted come before the changed. Only the first get diffs, which are slow to make."""
    known.check(claims)
    doubtful = {claim.claim: claim for claim in claims if known.of(claim).cause}
    ordered = sorted(doubtful.values(), key=lambda claim: known.of(claim).level != DRIFTED)
    asked = {c: statement for c in ordered[:_WITH_DIFFS] if (statement := known.statement(c))}
    diffs = {}
    if asked and known.verdicts:
        with known.verdicts.code_for([*asked.values()]) as code:
            diffs = {c: _diffs(ClaimCheck(code, s), code.versions) for c, s in asked.items()}
    return [DoubtedClaim(lookup.page_of(index, c), c, known.of(c), diffs.get(c)) for c in ordered]


def _diffs(check: ClaimCheck, versions: Versions) -> list[Diff]:
    """Compare the code as the claim knew it with today's, around the lines that it rested on."""
    places: dict[tuple[SourceFile, SourceFile], tuple[set[int], set[int]]] = {}
    for change in check.changes[:_PLACES]:
        old, new = change.line, check.place_of(change)
        successor = versions.successor_of(old.file.path)
        places.setdefault((old.file, successor), (set(), set()))[0].add(old.number)
        has_moved = new.file.path != successor.path
        before = versions.at(check.anchors.commit, new.file.path) if has_moved else old.file
        places.setdefault((before, new.file), (set(), set()))[1].add(new.number)
    found = (
        Diff(old.path, new.path, _changes_near(old, new, *numbers))
        for (old, new), numbers in places.items()
        if not (old.is_private or new.is_private)
    )
    return [diff for diff in found if diff.lines]


def _changes_near(old: SourceFile, new: SourceFile, in_old: set[int], in_new: set[int]) -> Lines:
    """Give nothing where no line has changed there."""
    rows = list(_compared(old, new))
    places = [n for n, (_, was, now) in enumerate(rows) if was in in_old or now in in_new]
    near = {n for at in places for n in range(max(0, at - _AROUND), at + _AROUND + 1)}
    is_hidden = _hidden_in(new)
    lines: Lines = []
    for n in sorted(n for n in near if n < len(rows)):
        kind, was, now = rows[n]
        if kind != "removed":
            text = new.safe_lines[now]
        else:
            text = REDACTED if is_hidden(old.lines[was]) else old.safe_lines[was]
        if lines and n - 1 not in near:
            lines.append(("gap", "⋯"))
        lines.append((kind, text[:_LONGEST_LINE]))
    return lines if any(kind in ("added", "removed") for kind, _ in lines) else []


def _hidden_in(today: SourceFile) -> Callable[[str], bool]:
    """What was marked private since must not show as part of a line that was taken out."""
    pairs = zip(today.lines, today.safe_lines, strict=True)
    lines = {line for line, safe in pairs if safe == REDACTED}
    words = set(_WORD.findall(" ".join(lines))) - set(_WORD.findall(" ".join(today.safe_lines)))
    return lambda line: line in lines or not words.isdisjoint(_WORD.findall(line))


def _compared(old: SourceFile, new: SourceFile) -> Iterator[tuple[str, int, int]]:
    """Give each line's kind, and its numbers before and after, or -1 where it is not there."""
    before, after = (file.lines if file.lines[-1] else file.lines[:-1] for file in (old, new))
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if tag == "equal":
            yield from (("", n, n - start + new_start) for n in range(start, end))
        else:
            yield from (("removed", n, -1) for n in range(start, end))
            yield from (("added", -1, n) for n in range(new_start, new_end))
