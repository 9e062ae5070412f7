"""The code as a check sees it: each file then and today, where it moved, and what has a name."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from memwiki.drift.mentions import Mentions, Name
from memwiki.drift.source_file import CHANGELOG, CODE, SourceFile, rank_of_path, whole_words
from memwiki.drift.verdict import Statement
from memwiki.git.code_history import CodeCommit, CodeHistory, NoAnswerError
from memwiki.privacy.redactor import Redactor

_MOST_NEIGHBOURS, _OLD_VERSIONS_HELD = 200, 500
_FILES_READ = 30


class Versions:
    def __init__(
        self,
        history: CodeHistory,
        redactor: Redactor,
        on_disk: Callable[[str], bytes | None],
    ) -> None:
        self._on_disk = on_disk
        self.history, self._redactor = history, redactor
        self.is_private = redactor.excludes
        self.is_ignored = cache(lambda path: bool(history.ignored([path])))
        self.today, self.path_today = cache(self._today), cache(self._path_today)
        self.at = lru_cache(_OLD_VERSIONS_HELD)(self._at)
        self.paths_ending_in = cache(self._paths_ending_in)
        self.ancestors = lru_cache(64)(history.ancestors)
        self._parsed = lru_cache(_OLD_VERSIONS_HELD)(self._parse)

    def _parse(self, path: str, data: bytes | None) -> SourceFile:
        return SourceFile(path, data, self._redactor)

    def _at(self, commit: str, path: str) -> SourceFile:
        return self._parsed(path, self.history.read(commit, path))

    def _today(self, path: str) -> SourceFile:
        """A file that a sparse checkout leaves out is still part of the code."""
        self.history.time_left()
        if path not in self.history.present:
            return self._parsed(path, None)
        data = None if self.history.ref else self._on_disk(path)
        return self.committed(path) if data is None else self._parsed(path, data)

    def successor_of(self, path: str) -> SourceFile:
        """Give today's version of a file, wherever it has moved."""
        return self.today(self.path_today(path))

    def committed(self, path: str) -> SourceFile:
        return self.at(self.history.head, path)

    def is_uncommitted(self, path: str) -> bool:
        return self.today(path).text.split() != self.committed(path).text.split()

    def changes_to(self, path: str, after: str = "") -> list[CodeCommit]:
        """Give this branch's commits, the oldest first, less those that `after` has."""
        here, known = self.history.on_this_branch, self.ancestors(after)
        touching = self.history.touching.get(path, ())
        return [commit for commit in touching if commit.id in here and commit.id not in known]

    def deletion_of(self, path: str) -> str | None:
        """Give the commit in which this branch lost a file. It is empty if that is only staged."""
        if path in self.history.present:
            return None
        if path in self.history.renames():
            return ""
        return next((c.id for c in self.changes_to(path)[::-1] if c.changes[path] == "D"), None)

    def _path_today(self, path: str) -> str:
        """A file that was deleted keeps its last name."""
        for _ in range(20):
            commit = self.deletion_of(path)
            moved = commit is not None and (self.history.renames(commit).get(path))
            if not moved:
                break
            path = moved
        return path

    @cached_property
    def _by_last_part(self) -> dict[str, set[str]]:
        """List every file and folder that is or was there. A folder's path ends in a slash."""
        found: dict[str, set[str]] = defaultdict(set)
        for path in {*self.history.present, *self.history.touching, *self.history.renames()}:
            folder, _, name = path.rpartition("/")
            found[name].add(path)
            while folder:
                above, _, name = folder.rpartition("/")
                if f"{folder}/" in found[name]:
                    break
                found[name].add(f"{folder}/")
                folder = above
        return found

    def _paths_ending_in(self, name: str) -> list[str]:
        """Give the paths that end so. A whole path stands for itself alone."""
        bare = name.removeprefix("./").rstrip("/")
        known = self._by_last_part.get(bare.rpartition("/")[2], ())
        found = sorted(path for path in known if f"/{path}".rstrip("/").endswith(f"/{bare}"))
        return [path for path in found if "/" in bare and path.rstrip("/") == bare] or found

    @cached_property
    def _folders(self) -> set[str]:
        folders: set[str] = set()
        for path in self.history.present:
            while (path := path.rpartition("/")[0]) and f"{path}/" not in folders:
                folders.add(f"{path}/")
        return folders

    def exists(self, path: str) -> bool:
        """A file that git now ignores exists too."""
        if path in self.history.present or (path.endswith("/") and path in self._folders):
            return True
        is_on_disk = not path.endswith("/") and os.path.lexists(self.history.code.top / path)
        return is_on_disk and (not self.history.ref or self.is_ignored(path))

    def was_ever_here(self, path: str) -> bool:
        if path.startswith(self.history.code.wiki_prefix) or self.exists(path):
            return True
        return bool(self.changes_to(path)) or path in self.history.renames()

    def files_once_in(self, folder: str) -> list[str]:
        known = {*self.history.touching, *self.history.renames()}
        return sorted(path for path in known if path.startswith(folder))

    def neighbours(self, path: str, after: str) -> Iterator[SourceFile]:
        """A file's lines may be in it today, or in one that was changed with it."""
        own = self.path_today(path)
        yield self.today(own)
        commits = [c for name in {path, own} for c in self.changes_to(name, after)]
        changed = [pair for commit in commits for pair in commit.changes.items()]
        changed += [(new, "A") for new in self.history.untracked]
        kind = os.path.splitext(own)[1]
        others = [p for p, _ in sorted(changed, key=lambda c: c[1] != "A") if p.endswith(kind)]
        for other in list(dict.fromkeys(others))[:_MOST_NEIGHBOURS]:
            if (file := self.successor_of(other)).text and file.path != own:
                yield file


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
        """Only a name that its statement's files have once at most is looked for."""
        files = map(self.versions.today, self._places.get(name, [])[:_FILES_READ])
        return [file for file in files if file.rank_of_name(name) > CHANGELOG]

    def rank_today(self, name: Name) -> int:
        if len(self._places.get(name, [])) > _FILES_READ:
            return CODE
        return max((file.rank_of_name(name) for file in self.files_naming(name)), default=0)

    @cached_property
    def ignored(self) -> set[str]:
        history = self.versions.history
        files = {path for statement in self.mentions for path in statement.files}
        return history.ignored([path for path in files if path not in history.present])

    def removals(self, name: Name, paths: Sequence[str]) -> list[Removal]:
        """Tell where a name that no code has today was taken out, the latest first.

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
            if rank_of_path(path) > CHANGELOG:
                for name in {n for s, n in spellings if s in lines and list(whole_words(lines, s))}:
                    found[name].append(Removal(commit, path))
        return found


def count_in_code(name: Name, files: Iterable[SourceFile]) -> int:
    return sum(file.rank_at(n) == CODE for file in files for n in file.lines_with_name(name))


def code_first(path: str) -> tuple[int, str]:
    return -rank_of_path(path), path
