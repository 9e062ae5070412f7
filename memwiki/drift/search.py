"""What the statements of one batch ask of the whole repository, so that git is asked once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from memwiki.drift.mentions import Mentions, Name
from memwiki.drift.source_file import CODE, RECORD, SourceFile, rank_of, whole_words
from memwiki.drift.verdict import Statement
from memwiki.drift.versions import Versions
from memwiki.git.code_history import NoAnswerError

_FILES_READ = 30


class Removal(NamedTuple):
    commit: str
    path: str


class CodeSearch:
    def __init__(self, versions: Versions, statements: Iterable[Statement]) -> None:
        self.versions = versions
        self.mentions = {statement: Mentions(statement.text) for statement in statements}

    @cached_property
    def _places(self) -> dict[Name, list[str]]:
        today = self.versions.today
        names = {
            name
            for statement, mentions in self.mentions.items()
            for name in mentions.names
            if statement.files or name.is_distinct
            # One line may be all that is left of a name: its definition.
            if count_in_code(name, map(today, statement.files)) <= (1 if name.is_distinct else 0)
        }
        found = self.versions.history.files_with({s for name in names for s in name.spellings})
        return {
            name: sorted({p for s in name.spellings for p in found[s]}, key=code_first)
            for name in names
        }

    def files_naming(self, name: Name) -> list[SourceFile]:
        """Of a name that its statement's files have once at most. Where there are many, some."""
        files = map(self.versions.today, self._places.get(name, [])[:_FILES_READ])
        return [file for file in files if file.rank_of(name) > RECORD]

    def rank_today(self, name: Name) -> int:
        if len(self._places.get(name, [])) > _FILES_READ:
            return CODE
        return max((file.rank_of(name) for file in self.files_naming(name)), default=0)

    @cached_property
    def ignored(self) -> set[str]:
        history = self.versions.history
        files = {path for statement in self.mentions for path in statement.files}
        return history.ignored([path for path in files if path not in history.present])

    def removals(self, name: Name, paths: Sequence[str]) -> list[Removal]:
        """Where a name that no code has today was taken out, the latest first.

        Where git cannot read all of the history, only `paths` are looked at.
        """
        if name not in self._lost:
            return []
        if self._all_removals is not None:
            return self._all_removals[name]
        return self._removals_of([name], paths)[name]

    @cached_property
    def _lost(self) -> set[Name]:
        return {name for name in self._places if self.rank_today(name) < CODE}

    @cached_property
    def _all_removals(self) -> dict[Name, list[Removal]] | None:
        with suppress(NoAnswerError):
            return self._removals_of(self._lost, ())
        return None

    def _removals_of(
        self, names: Iterable[Name], paths: Sequence[str]
    ) -> dict[Name, list[Removal]]:
        found: dict[Name, list[Removal]] = defaultdict(list)
        spellings = [(spelling, name) for name in names for spelling in name.spellings]
        for commit, path, lines in self.versions.history.removals({s for s, _ in spellings}, paths):
            if rank_of(path) > RECORD:
                for name in {n for s, n in spellings if s in lines and list(whole_words(lines, s))}:
                    found[name].append(Removal(commit, path))
        return found


def count_in_code(name: Name, files: Iterable[SourceFile]) -> int:
    return sum(file.rank_at(number) == CODE for file in files for number in file.naming(name))


def code_first(path: str) -> tuple[int, str]:
    return -rank_of(path), path
