"""Verdicts for a wiki's claims. Each is kept until the code that it depends on changes.

A verdict depends on the files that it looked at, and on later commits that have one of its names.
"""

import json
import os
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from memwiki import limits
from memwiki.drift.mentions import Mentions
from memwiki.drift.verdict import DRIFTED, HOLDS, UNCHECKED, Statement, Verdict, statement_of
from memwiki.errors import MemwikiError
from memwiki.git.code_repository import CodeRepository
from memwiki.git.folders import git_dir
from memwiki.index import evidence, lookup, schema
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.index.side_cache import SideCache
from memwiki.index.statements import current_on
from memwiki.store.files import read_limited
from memwiki.store.privacy_rules import privacy_rules, quick_redactor
from memwiki.store.workspace import Workspace
from memwiki.text.prose import shorten
from memwiki.wiki.sessions import SPEAKERS

if TYPE_CHECKING:
    from memwiki.drift.versions import CodeSearch, Versions
    from memwiki.git.code_history import CodeHistory

READ_SECONDS = 3.0
"""A read waits so long for verdicts. A hook does not wait at all."""
_LONGEST_PATCH = limits.MIB
_STAGED = ".git/index"
"""A verdict also depends on this where git has a file that the disk lacks."""


class _CachedVerdict(NamedTuple):
    verdict: Verdict
    head: str
    moved: int
    """HEAD last moved then, which a hook can learn without git."""
    checksums: dict[str, int]


class Verdicts:
    """Each file counts as it stands when it is first looked at, so make one for each answer."""

    def __init__(
        self, workspace: Workspace, code: CodeRepository, seconds: float | None, may_write: bool
    ) -> None:
        """`seconds` is how long git may take in all. With 0, it is never started."""
        self._workspace, self._code = workspace, code
        version = schema.VERSION ^ schema.code_checksum("drift")
        self._cache = SideCache(workspace.worktree_cache, "verdicts", str(version))
        self._deadline = None if seconds is None else time.monotonic() + seconds
        self._may_wait, self._may_write = seconds != 0, may_write
        self._on_disk, self._checksum = cache(self._read), cache(self._checksum_of)
        self._patch = cache(self._changes_since)
        self._redactor = cache(lambda: quick_redactor(workspace))
        self._checked: dict[Statement, Verdict] = {}
        self._versions: tuple[int, Versions] | None = None
        """The number is the moment from which they know the history."""
        self.failure = ""
        """This says why some statements are unchecked."""

    def _read(self, path: str) -> bytes | None:
        """A symlink is not followed, since it may lead out of the repository."""
        with suppress(MemwikiError, OSError, ValueError):
            if os.path.realpath(file := self._code.top / path) == str(file):
                return read_limited(file, limits.PAGE_BYTES)
        return None

    def _checksum_of(self, path: str) -> int:
        if path == _STAGED:
            return self._changed_at("index")
        return -1 if (data := self._on_disk(path)) is None else zlib.crc32(data)

    def _changed_at(self, name: str) -> int:
        with suppress(OSError):
            return (git_dir(self._code.top) / name).stat().st_mtime_ns
        return 0

    @cached_property
    def _moved(self) -> int:
        return self._changed_at("logs/HEAD")

    @cached_property
    def _rules(self) -> list[list[str]]:
        return privacy_rules(self._workspace)

    def _key(self, statement: Statement) -> str:
        data = ascii((statement, self._rules)).encode()
        return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"

    def kept(self, statements: Sequence[Statement]) -> dict[Statement, tuple[Verdict, bool]]:
        """Give each one's last verdict, if it has any, and whether that still stands."""
        found = {s: (self._checked[s], True) for s in statements if s in self._checked}
        keys = {self._key(s): s for s in statements if s not in found}
        moved_on: dict[str, _CachedVerdict] = {}
        for key, data in self._cache.get(list(keys)).items():
            try:
                verdict, *basis = json.loads(data)
            except ValueError:
                continue
            kept, statement = _CachedVerdict(Verdict(*verdict), *basis), keys[key]
            stands = all(self._checksum(path) == sum for path, sum in kept.checksums.items())
            if not self._may_wait:
                stands &= not kept.verdict.level or kept.moved == self._moved
            elif kept.verdict.is_uncommitted:  # any file may have been edited since
                stands = False
            elif stands and (kept.head, kept.moved) != (self._head, self._moved):
                patch = self._patch(kept.head)
                words = [*Mentions(statement.text).spellings, *kept.checksums] if patch else []
                stands = patch is not None and not any(word in patch for word in words)
                if stands:
                    moved_on[key] = kept._replace(head=self._head, moved=self._moved)
            found[statement] = kept.verdict, stands
        self._keep(moved_on)
        return found

    def _keep(self, kept: dict[str, _CachedVerdict]) -> None:
        if kept and self._may_write:
            self._cache.put({key: json.dumps(one).encode() for key, one in kept.items()})

    @cached_property
    def history(self) -> "CodeHistory":
        from memwiki.git.code_history import CodeHistory

        return CodeHistory(self._code, 0, self._deadline)

    @cached_property
    def _head(self) -> str:
        """A clone that is deepened knows more, at the same commit."""
        with suppress(MemwikiError):
            return self.history.head + (" shallow" if self.history.is_shallow else "")
        return ""

    def _changes_since(self, commit: str) -> str | None:
        """Give none where it would be quicker to check anew."""
        with suppress(MemwikiError):
            patch = self.history.changes_since(commit)
            return patch if len(patch) < _LONGEST_PATCH else None
        return None

    @contextmanager
    def code_for(self, statements: Sequence[Statement], ref: str = "") -> Iterator["CodeSearch"]:
        from memwiki.drift.anchors import WORK_SECONDS
        from memwiki.drift.versions import CodeSearch, Versions
        from memwiki.git.code_history import CodeHistory

        since = min(statement.at for statement in statements) // 1000 - WORK_SECONDS
        if not self._versions or since < self._versions[0]:
            history = CodeHistory(self._code, since, self._deadline, ref)
            self._versions = since, Versions(history, self._redactor(), self._on_disk)
        with closing(self._versions[1].history):
            yield CodeSearch(self._versions[1], statements)

    def _redacted(self, verdict: Verdict) -> Verdict:
        return verdict._replace(cause=verdict.cause and self._redactor().text(verdict.cause))

    def since_commit(self, base: str, statements: Sequence[Statement]) -> dict[Statement, Verdict]:
        """Tell what has become of each since one commit, whatever its evidence's time."""
        from memwiki.drift.check import ClaimCheck
        from memwiki.git.code_history import NoAnswerError

        with self.code_for(statements) as code:
            found = {}
            for statement in statements:
                with suppress(NoAnswerError):
                    found[statement] = self._redacted(ClaimCheck(code, statement, base).verdict())
            return found

    def fresh(self, statements: Sequence[Statement]) -> dict[Statement, Verdict]:
        """Check them now. Those for which git gave no answer are left out."""
        if not statements or not self._may_wait:
            return {}
        from memwiki.drift.check import ClaimCheck

        found: dict[Statement, _CachedVerdict] = {}
        with self.code_for(statements) as code:
            for statement in statements:
                try:
                    verdict, sums = HOLDS, {}
                    if self.history.head:
                        verdict = self._redacted((check := ClaimCheck(code, statement)).verdict())
                        sums = {path: self._checksum(path) for path in check.watched}
                    if any(sums[p] < 0 and p in code.versions.history.present for p in sums):
                        sums[_STAGED] = self._checksum(_STAGED)
                    found[statement] = _CachedVerdict(verdict, self._head, self._moved, sums)
                except (MemwikiError, OSError) as error:
                    self.failure = str(error)
                    if self._deadline and time.monotonic() > self._deadline:
                        break
        self._keep({self._key(statement): kept for statement, kept in found.items()})
        self._checked |= {statement: kept.verdict for statement, kept in found.items()}
        return {statement: self._checked[statement] for statement in found}


class ChunkVerdicts:
    """Give the verdicts on what an index holds, less those that a person has dismissed."""

    def __init__(self, index: Index, seconds: float | None = READ_SECONDS) -> None:
        code, self._index = index.workspace.code, index
        self.verdicts = code and Verdicts(index.workspace, code, seconds, index.may_write)
        self._known: dict[ChunkRow, Verdict] = {}
        self.wanted: dict[ChunkRow, Statement] = {}
        """These were asked about, and have no verdict that stands."""

    def statement(self, chunk: ChunkRow) -> Statement | None:
        """Records, what was only said, and text with no dated evidence have none."""
        if (
            not chunk.claim
            or chunk.standing == schema.SUPERSEDED
            or chunk.meaning in ("import", "status", "entry", *SPEAKERS)
        ):
            return None
        files, at = evidence.files_and_time_of(self._index, chunk.claim, chunk.entry)
        if not at and (chunk.standing, chunk.meaning) == (schema.EVIDENCE, "lead"):
            page = lookup.page_of(self._index, chunk)  # a session's outcome
            files, at = evidence.files_of_session(self._index, page.path), page.updated
        return statement_of(chunk.text, chunk.heading, files, at) if at else None

    def of(self, chunk: ChunkRow) -> Verdict:
        """It checks nothing. What it does not know it notes as wanted."""
        self._look_up([chunk])
        return self._known[chunk]

    def _look_up(self, chunks: Iterable[ChunkRow]) -> None:
        new = [chunk for chunk in chunks if chunk not in self._known]
        self._known |= dict.fromkeys(new, HOLDS)
        if not self.verdicts:
            return
        statements = {chunk: found for chunk in new if (found := self.statement(chunk))}
        kept = self.verdicts.kept([*statements.values()]) if statements else {}
        for chunk, statement in statements.items():
            verdict, stands = kept.get(statement, (HOLDS, False))
            self._note(chunk, verdict)
            if not stands:
                self.wanted[chunk] = statement
                # What had drifted stays out until it is known to hold again.
                if not self._known[chunk].level and _may_drift(statement):
                    self._known[chunk] = Verdict(UNCHECKED)

    def _note(self, chunk: ChunkRow, verdict: Verdict) -> None:
        if verdict.level and evidence.is_dismissed(self._index, chunk.claim, verdict.state):
            verdict = HOLDS
        self._known[chunk] = verdict

    def check(self, chunks: Iterable[ChunkRow] = ()) -> bool:
        """Check these and all that is wanted, together, and say whether anything was checked."""
        self._look_up(chunks)
        found = self.verdicts.fresh([*dict.fromkeys(self.wanted.values())]) if self.verdicts else {}
        for chunk in [chunk for chunk, statement in self.wanted.items() if statement in found]:
            self._note(chunk, found[self.wanted.pop(chunk)])
        return bool(found)

    def has_drifted(self, chunk: ChunkRow) -> bool:
        """What a person reworded is theirs to judge. It is told with a mark, and lint warns."""
        return self.of(chunk).level == DRIFTED and not chunk.is_human

    def warnings_for(self, page: PageRow) -> list[str]:
        """Warn whoever is handed a whole page, with its drifted claims in it."""
        chunks = [c for c in current_on(self._index, page.id) if c.claim]
        self.check(chunks)
        drifted = (chunk for chunk in chunks if self.of(chunk).level == DRIFTED)
        return [
            f"{page.path}: the code no longer bears out “{shorten(c.text, 80)}”" for c in drifted
        ]


def _may_drift(statement: Statement) -> bool:
    return not statement.is_rule and bool(statement.files or Mentions(statement.text).names)
