"""What is worth a model's look: a claim in doubt, and one whose names are on changed lines.

It is wide on purpose, and marks nothing.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from memwiki.drift.anchors import Line
from memwiki.drift.check import Check
from memwiki.drift.source_file import RECORD, SourceFile
from memwiki.drift.trail import when
from memwiki.drift.versions import Versions
from memwiki.privacy.redactor import private_lines
from memwiki.wiki.claims import digest

_OWN_WORK_SECONDS = 3600
"""A commit so soon after the evidence is the work that the claim tells of."""
_COMMON_NAME_LINES = 8
"""A name that a file has more often is on some line of any change to it."""


class Pair(NamedTuple):
    """One of a claim's files, as the claim knew it and today."""

    old: SourceFile
    new: SourceFile

    def changed(self, numbers_in: Callable[[SourceFile], list[int]]) -> Iterator[Line]:
        """Of the lines that are chosen from each version, those that the other lacks."""
        for file, other in (self[::-1], self):
            lines = (Line(file, number) for number in numbers_in(file))
            yield from (line for line in lines if line.text and line.text not in other.line_set)


class Suspicion:
    def __init__(self, check: Check, versions: Versions, is_open: bool) -> None:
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
    def pairs(self) -> list[Pair]:
        versions = self._versions
        then = {versions.followed(file.path): file.path for file in self.check.anchors.files}

        def as_it_was(path: str) -> SourceFile:
            file = versions.at(self._base, path)
            before_its_move = versions.at(self._base, then.get(path, path))
            return before_its_move if before_its_move.exists and not file.exists else file

        pairs = (Pair(as_it_was(path), versions.today(path)) for path in self.check.paths)
        return [p for p in pairs if p.old.text != p.new.text and p.new.rank > RECORD]

    def may_show_old(self, pair: Pair) -> bool:
        """Not where its lines may since have been marked private, or moved to an excluded file."""
        versions, paths = self._versions, {file.path for file in pair}
        commits = (commit for path in paths for commit in versions.changes_to(path, self._base))
        beside = {path for commit in commits for path in commit.changes}
        return not private_lines(pair.new.text) and not any(map(versions.is_private, beside))

    @cached_property
    def lines(self) -> list[Line]:
        """The changed lines of its own files that bear on it, today's first."""
        own = set(map(self._versions.followed, self.check.statement.files))
        pairs = (pair for pair in self.pairs if pair.new.path in own or not own)
        return [line for pair in pairs for line in pair.changed(self._bearing_on_it)]

    def _bearing_on_it(self, file: SourceFile) -> list[int]:
        if self._is_open:
            return list(range(len(file.lines)))
        places = map(file.naming, self.check.mentions.names)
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
