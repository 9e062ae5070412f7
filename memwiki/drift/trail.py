"""Follow the lines that a claim is anchored to, from their commit to today."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from memwiki.drift.anchors import Anchors, Line
from memwiki.drift.source_file import SourceFile
from memwiki.drift.versions import Versions


class Change(NamedTuple):
    """One thing of a claim's that the code no longer has."""

    is_sure: bool
    cause: str
    line: Line
    """Where it stood."""
    now: Line | None = None
    subject: str = ""
    """The claim's own word for it."""
    commit: str = ""
    is_elsewhere: bool = False


def when(commit: str, word: str = "in") -> str:
    return f"{word} {commit[:7]}" if commit else "in a change that is not committed"


class Trail:
    def __init__(
        self, versions: Versions, anchors: Anchors, watched: set[str], seconds: int
    ) -> None:
        """`watched` gains the files on which the verdict depends. `seconds` dates the evidence."""
        self.versions, self.anchors = versions, anchors
        self.watched, self.seconds = watched, seconds

    def near(self, line: Line) -> Iterator[SourceFile]:
        """The files in which a line may stand today."""
        files = self.versions.neighbours(line.file.path, self.anchors.commit)
        return (file for file in files if not file.is_private)

    def then(self, file: SourceFile) -> SourceFile:
        """One of today's files, as the anchors' commit has it."""
        return self.versions.at(self.anchors.commit, file.path)

    def place_of(self, line: Line) -> Line:
        """Where a line stood, in today's file: after the nearest one above it that is left."""
        file = self.versions.today(self.versions.followed(line.file.path))
        for number in range(line.number, max(-1, line.number - 200), -1):
            if (text := line.file.lines[number]) and file.lines.count(text) == 1:
                at = file.lines.index(text)
                between = line.file.lines[number : line.number]
                at += len(list(takewhile(lambda text: text in file.line_set, between)))
                return Line(file, max(0, min(at, len(file.lines) - 2)))
        return Line(file, 0)

    def elsewhere(self, subject: str, line: Line) -> Change | None:
        """For what the anchors' commit has, and this branch never had."""
        history, commit = self.versions.history, self.anchors.commit
        if commit in history.on_this_branch or history.is_shallow:
            return None
        where = history.branch_with(commit) or f"commit {commit[:7]}"
        cause = f"this branch never had `{subject}`; {where} has"
        return Change(True, cause, line, subject=subject, is_elsewhere=True)

    def lives_on(self, line: Line) -> bool:
        terms = self.anchors.terms_on(line)
        for file in self.near(line):
            is_own = file.path == self.versions.followed(line.file.path)
            may_be_reworded = (is_own or len(terms) > 2) and file.rank >= line.file.rank
            if line.text in file.line_set or (may_be_reworded and file.wording_all(terms)):
                self.watched.add(file.path)
                return True
        return False

    def since(self, line: Line) -> tuple[str, str]:
        """The commit in which a line left its file, and words that say when that was."""
        versions, path = self.versions, line.file.path
        for name in dict.fromkeys([versions.followed(path), path]):
            if line.text in versions.committed(name).line_set:
                return "", when("")
            for commit in versions.changes_to(name, self.anchors.commit)[::-1]:
                if line.text in versions.at(commit.parents[0], name).line_set:
                    return commit.id, when(commit.id)
        return "", "on the way to this branch"
