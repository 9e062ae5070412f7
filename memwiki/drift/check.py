"""Claims against today's code, without a model. A false alarm is worse than a miss.

So something counts as gone only where git shows that it was there.
"""

from functools import cached_property
from itertools import chain

from memwiki.drift.anchors import WORK_SECONDS, Anchors, CodeLine, find_anchors
from memwiki.drift.changes import CodeChange, Trail, value_change, when, wording_change
from memwiki.drift.mentions import Name
from memwiki.drift.source_file import CODE, PROSE, TEST, SourceFile, rank_of_path
from memwiki.drift.verdict import CHANGED, DRIFTED, HOLDS, Statement, Verdict
from memwiki.drift.versions import CodeSearch, code_first, count_in_code
from memwiki.wiki.claims import digest

_FEW_FILES = 3
_SAME_SITTING = 6 * 3600


class ClaimCheck:
    """Check one statement. With `base`, it is anchored there and not at its evidence's time."""

    def __init__(self, code: CodeSearch, statement: Statement, base: str = "") -> None:
        self._code, self._versions, self._history = code, code.versions, code.versions.history
        self.statement, self.mentions = statement, code.mentions[statement]
        self.seconds = statement.at // 1000
        paths = self._paths_to_check()
        if base:
            paths = list(dict.fromkeys([*paths, *map(self._versions.path_today, paths)]))
            self.anchors = Anchors(base, (self._versions.at(base, p) for p in paths), self.mentions)
        else:
            self.anchors = find_anchors(self._versions, paths, self.seconds, self.mentions)
        self.paths = list(dict.fromkeys(map(self._versions.path_today, paths)))
        self.watched = {*paths, *self.paths}
        """The verdict depends on these files. The set is whole once there is a verdict."""
        self._trail = Trail(self._versions, self.anchors, self.watched, self.seconds)

    @cached_property
    def today(self) -> Anchors:
        """Find what stands in the claim's place now."""
        moved = (change.now.file.path for change in self.changes if change.now)
        paths = dict.fromkeys([*self.paths, *moved, *sorted(self.watched)])
        return Anchors("", map(self._versions.today, paths), self.mentions)

    def place_of(self, change: CodeChange) -> CodeLine:
        return change.now or self._trail.place_of(change.line)

    def verdict(self) -> Verdict:
        if not self.changes:
            return HOLDS
        first = self.changes[0]
        causes = dict.fromkeys(c.cause for c in self.changes if c.is_sure == first.is_sure)
        lines = [*(change.now for change in self.changes if change.now), *self.today.best_lines]
        state = digest(*(c.subject for c in self.changes), *sorted({line.text for line in lines}))
        place = self.place_of(first)
        is_edited = not first.commit and any(map(self._versions.is_uncommitted, self.watched))
        return Verdict(
            level=DRIFTED if first.is_sure and not self.statement.is_rule else CHANGED,
            cause="; ".join(list(causes)[:3]),
            path=place.file.path,
            line=place.number + 1,
            state=state[:8],
            is_elsewhere=first.is_elsewhere,
            commit=first.commit,
            is_uncommitted=is_edited,
        )

    def _paths_to_check(self) -> list[str]:
        """Give the evidence's files, and those that the statement's names lead to."""
        paths = list(self.statement.files)
        for name in self.mentions.names:
            if name.is_distinct:
                paths += self._files_with_path(name) or self._files_with_name(name)
        return list(dict.fromkeys(paths))

    def _files_with_path(self, name: Name) -> list[str]:
        """A name may be the path of one file, or of files or a folder that have gone."""
        versions = self._versions
        paths = versions.paths_ending_in(name.text)
        if all(map(versions.exists, paths)):
            return paths if len(paths) == 1 and not paths[0].endswith("/") else []
        files = (versions.files_once_in(path) if path.endswith("/") else [path] for path in paths)
        return list(chain(*files))[:_FEW_FILES]

    def _files_with_name(self, name: Name) -> list[str]:
        """Find the code that has or had a name which is no path, unless the evidence's has it."""
        versions, own = self._versions, self.statement.files
        ranks = (versions.today(path).rank_of_name(name) for path in own)
        if versions.paths_ending_in(name.text) or CODE in ranks:
            return []
        today = [file.path for file in self._code.files_naming(name) if file.rank == CODE]
        lost = sorted({removal.path for removal in self._code.removals(name, own)}, key=code_first)
        return (today if len(today) <= _FEW_FILES else []) + lost[:_FEW_FILES]

    @cached_property
    def changes(self) -> list[CodeChange]:
        """The sure ones come first."""
        names, values = self.mentions.names, self.anchors.values
        found = [self._path_change(name) or self._name_change(name) for name in names]
        found += (value_change(self._trail, value) for value in values)
        # Where its values stand, a claim holds, whatever became of other lines with its words.
        values_stand = values and not any(found)
        is_sure = any(change and change.is_sure for change in found)
        if not (values_stand or is_sure or self.statement.is_reason or self.mentions.gives_a_cause):
            found.insert(0, wording_change(self._trail, self.statement.files))
        kept = (self._allowing_for_the_claims_own_work(change) for change in found if change)
        changes = sorted(filter(None, kept), key=lambda change: not change.is_sure)
        if changes and changes[0].is_sure:
            return changes
        return [*self._unknown_file_changes(), *changes]

    def _unknown_file_changes(self) -> list[CodeChange]:
        """Work that was given up may leave no trace in git but its evidence."""
        versions, history, files = self._versions, self._history, self.statement.files
        if not files or self.statement.is_reason or any(map(versions.was_ever_here, files)):
            return []
        names = [name for name in self.mentions.names if name.is_distinct]
        if any(self._code.rank_today(name) or self._is_a_path_today(name) for name in names):
            return []
        is_known = any(path in history.touching for path in files)
        if not (names or is_known) or history.is_shallow or self._code.ignored.issuperset(files):
            return []
        line = CodeLine(versions.today(files[0]), 0)
        return [CodeChange(False, f"this branch never had `{files[0]}`", line, is_elsewhere=True)]

    def _allowing_for_the_claims_own_work(self, change: CodeChange) -> CodeChange | None:
        """A claim may tell of the very work that made the change, or ask for it."""
        commit = self._history.commits.get(change.commit)
        if commit and 0 < self.seconds - commit.written < _SAME_SITTING:
            # Or it was a teammate's, which the claim could not know of.
            return None if self.mentions.tells_of_absence else change._replace(is_sure=False)
        end = self._history.next_written(self.seconds) + WORK_SECONDS
        changes = self._versions.changes_to(change.line.file.path, self.anchors.commit)
        first = min((c.written for c in changes if c.written >= self.seconds), default=None)
        is_next = first is None or (commit and commit.written < min(first + _SAME_SITTING, end))
        if self.mentions.expects_absence_of(change.subject):
            return None if is_next else change._replace(is_sure=False)
        is_doubtful = is_next and self.mentions.tells_of_absence and not change.now
        return change._replace(is_sure=False) if is_doubtful else change

    def _is_a_path_today(self, name: Name) -> bool:
        versions = self._versions
        return name.is_distinct and any(map(versions.exists, versions.paths_ending_in(name.text)))

    def _path_change(self, name: Name) -> CodeChange | None:
        if not name.is_distinct or self._is_a_path_today(name):
            return None
        versions, paths = self._versions, self._versions.paths_ending_in(name.text)
        folders = tuple(path for path in paths if path.endswith("/"))
        had = [f for f in self.anchors.files if f.path in paths or f.path.startswith(folders)]
        if not had:
            return None
        file, commit = had[0], versions.deletion_of(had[0].path)
        if commit is None:
            return self._trail.only_on_another_branch(name.text, CodeLine(file, 0))
        if file.path not in paths:  # a folder goes with its last file
            lost = (versions.deletion_of(f) for p in paths for f in versions.files_once_in(p))
            order = self._history.order
            commit = max((c for c in lost if c is not None), key=lambda c: order.get(c, len(order)))
            cause = f"`{name.text}` is gone {when(commit, 'since')}"
        elif versions.exists(now := versions.path_today(file.path)):
            cause = f"`{name.text}` moved {when(commit)}, and is now `{now}`"
        else:
            cause = f"`{name.text}` was deleted {when(commit)}"
        # The code may still make or read a file of that name.
        is_sure = file.path == name.text or self._code.rank_today(name) < CODE
        own = (f for f in self.anchors.files if f.path in self.statement.files and f.rank == CODE)
        is_in_comments = max((f.rank_of_name(name) for f in own), default=0) == PROSE
        is_sure &= file.path in self.statement.files or not is_in_comments
        is_sure = is_sure and not versions.is_ignored(file.path)
        return CodeChange(is_sure, cause, CodeLine(file, 0), None, name.text, commit)

    def _name_change(self, name: Name) -> CodeChange | None:
        versions, lines = self._versions, self.anchors.lines_with_name(name)
        if not lines or self._is_a_path_today(name):
            return None
        line, was = lines[0], lines[0].rank
        own = [versions.successor_of(file.path) for file in self.anchors.files]
        if any(file.rank_of_name(name) >= was for file in own):
            return self._last_use_change(name, lines, own)
        self.watched.update(file.path for file in self._code.files_naming(name)[:1])
        left = max(self._code.rank_today(name), *(file.rank_of_name(name) for file in own))
        if left >= was:
            return None
        if not (removals := self._code.removals(name, [line.file.path])):
            return self._trail.only_on_another_branch(name.text, line)
        commit = next((r for r in removals if rank_of_path(r.path) >= was), removals[0]).commit
        is_sure = self._was_about_the_name(name, was, left)
        if name.is_flag and left:  # it may be made from a field's name
            field = Name(name.text.removeprefix("--"), is_distinct=False)
            is_sure &= not any(file.rank_of_name(field) == CODE for file in own)
        # In a submodule, or ignored, a file is still there and out of git's sight.
        is_sure &= line.file.path in self._history.present or not versions.exists(line.file.path)
        cause = f"`{name.text}` left the code {when(commit)}"
        return CodeChange(is_sure, cause, line, None, name.text, commit)

    def _last_use_change(
        self, name: Name, lines: list[CodeLine], own: list[SourceFile]
    ) -> CodeChange | None:
        """Notice a name of which only the definition is left."""
        had = [line for line in lines if line.rank == CODE]
        if not name.is_distinct or len(had) < 2 or count_in_code(name, own) != 1:
            return None
        files = {*own, *self._code.files_naming(name)}
        lost = [line for line in had if not any(line.text in file.line_set for file in files)]
        if not lost or count_in_code(name, files) != 1:
            return None
        commit, since = self._trail.when_removed(lost[-1])
        cause = f"the last use of `{name.text}` went {since}"
        return CodeChange(False, cause, lost[-1], commit=commit)

    def _was_about_the_name(self, name: Name, was: int, left: int) -> bool:
        """A document counts as the code where the claim came from it.

        Code that the claim did not come from may have had the name by chance, and so speaks
        against it only if no document has it either.
        """
        own = (file for file in self.anchors.files if file.path in self.statement.files)
        if not (sources := [file for file in own if file.lines_with_name(name)]):
            return was > PROSE and left in (0, TEST)
        if any(file.rank != PROSE for file in sources):
            return was > PROSE
        today = (self._versions.successor_of(file.path) for file in sources)
        return not any(file.lines_with_name(name) for file in today)
