"""What the statements of one batch ask of the whole repository, so that git is asked once."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from memwiki.code.mentions import Mentions, Name
from memwiki.code.source_file import CODE, RECORD, SourceFile, rank_of, whole_words
from memwiki.code.verdict import Statement
from memwiki.code.versions import Versions

_FILES_READ = 30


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
            if not any(today(path).rank_of(name) == CODE for path in statement.files)
        }
        found = self.versions.history.files_with({s for name in names for s in name.spellings})
        return {
            name: sorted({p for s in name.spellings for p in found[s]}, key=code_first)
            for name in names
        }

    def files_naming(self, name: Name) -> list[SourceFile]:
        """Of a name that is not in its statement's files. Where there are many, some."""
        files = map(self.versions.today, self._places.get(name, [])[:_FILES_READ])
        return [file for file in files if file.rank_of(name) > RECORD]

    def rank_today(self, name: Name) -> int:
        if self._places.get(name, [])[_FILES_READ:]:
            return CODE
        return max((file.rank_of(name) for file in self.files_naming(name)), default=0)

    @cached_property
    def ignored(self) -> set[str]:
        history = self.versions.history
        files = {path for statement in self.mentions for path in statement.files}
        return history.ignored([path for path in files if path not in history.present])

    @cached_property
    def removals(self) -> dict[Name, list[tuple[str, str]]]:
        """For each name that no code has today, the commits and files that lost it, last first."""
        names = [name for name in self._places if self.rank_today(name) < CODE]
        found: dict[Name, list[tuple[str, str]]] = defaultdict(list)
        spellings = [(spelling, name) for name in names for spelling in name.spellings]
        for commit, path, lines in self.versions.history.removals({s for s, _ in spellings}):
            for name in {
                n for s, n in spellings if s in lines and any(True for _ in whole_words(lines, s))
            }:
                found[name] += [(commit, path)] * (rank_of(path) > RECORD)
        return found


def code_first(path: str) -> tuple[int, str]:
    return -rank_of(path), path
