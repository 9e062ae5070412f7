"""The right to write to a wiki, and the commits of memwiki's own files that follow from it."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from memwiki.errors import Notify
from memwiki.git.wiki_repository import GitRefusedError, WikiRepository
from memwiki.store import journal
from memwiki.store.files import State, scaffold
from memwiki.store.journal import Change, LockedError, writer_lock
from memwiki.store.settings import Configuration, load_configuration
from memwiki.store.workspace import TEAM_FILE, Workspace
from memwiki.text.encoding import decode
from memwiki.wiki import catalog, ledger
from memwiki.wiki.names import LEDGER

_UNTRACKED = ("??", " A")


def _hash(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()[:16]


class Writer:
    """Remembers which uncommitted files are its own, so that a commit can be made up later."""

    def __init__(
        self, workspace: Workspace, notify: Notify, configuration: Configuration | None
    ) -> None:
        self.workspace, self.notify, self._configuration = workspace, notify, configuration
        self.repository = workspace.wiki_repository()
        self.has_lock = False
        self.commits: list[str] = []
        self.deferred = ""
        """Why the last commit was not made."""
        self.left: set[str] = set()
        """Files that also hold a person's uncommitted edits."""
        self.ignored: set[str] = set()
        self._owed = State(workspace.cache / "uncommitted.json", notify)
        self._first_branch = self.branch()

    @cached_property
    def configuration(self) -> Configuration:
        return self._configuration or load_configuration(self.workspace, self.notify)

    def branch(self) -> str:
        return self.repository.branch() if self.repository else ""

    def why_wait(self, unattended: bool) -> str:
        """Why this is no moment for a long job to write, if it is none."""
        repository = self.repository
        if not repository:
            return ""
        if self.branch() != self._first_branch:
            return "the branch changed"
        if doing := repository.unfinished():
            # Aborting it would take the claims away and leave the ledger that says they are there.
            return f"{doing} is in progress"
        if not unattended:
            return ""
        branch, allowed = repository.branch(), self.configuration.settings.ingest_branches
        if not branch:
            return "HEAD is detached"
        if allowed and not any(fnmatchcase(branch, pattern) for pattern in allowed):
            return f"the branch {branch} is not in `ingestBranches`"
        # `git commit` holds no lock while its editor is open; staged changes are the only sign.
        return "changes are staged" if repository.has_staged_changes() else ""

    def commit(self) -> None:
        """Make the commit that is owed, or say in `deferred` why not now."""
        messages, settings = self._owed.texts("messages"), self.configuration.settings
        if not self.repository or not messages or not settings.auto_commit:
            return
        self.deferred = ""
        try:
            status = self._own_changes(self.repository)
            if status:
                if not self.commits and not self.repository.merge_driver():
                    self.notify("Run `memwiki install` in this clone, or merges will conflict.")
                self._commit(self.repository, status, messages, settings.commit_hooks)
        except GitRefusedError as error:
            self.deferred = f"git refused it: {error}"
        if not self.deferred:
            self._owed.save(files={}, messages=[])

    def has_uncommitted_changes(self) -> bool:
        return bool(self.repository and self._own_changes(self.repository))

    def owe_commit(self, changes: Sequence[Change], message: str, whole: bool) -> None:
        """Before the changes are written. With `whole`, all files are committed or none."""
        if not self.repository:
            return
        message = message if self.configuration.settings.auto_commit else ""
        status = self.repository.status([change.path for change in changes])
        self.ignored |= {path for path, code in status.items() if code == "!!"}
        owed = self._owed.mapping("files")
        dirty = [c for c in changes if status.get(c.path, "!!") != "!!" and c.base is not None]
        theirs = {c.path for c in dirty if not _is_own(c.path, c.base, owed)}
        if theirs and whole:
            theirs = {change.path for change in changes}
        self.left |= theirs
        # Both hashes are noted ahead of the write, so a crash at any point leaves the right one.
        own = {c.path: f"{_hash(c.base)} {_hash(c.new)}" for c in changes if c.path not in theirs}
        messages = [*self._owed.texts("messages"), *([message] if message and own else [])]
        self._owed.save(files=owed | own, messages=list(dict.fromkeys(messages)))

    def _own_changes(self, repository: WikiRepository) -> dict[str, str]:
        owed = self._owed.mapping("files")
        status = repository.status(sorted({*owed, *scaffold(), TEAM_FILE}))
        changed = {path: code for path, code in status.items() if code != "!!"}
        own = {
            path: code
            for path, code in changed.items()
            if (path == TEAM_FILE and code in _UNTRACKED)
            or _is_own(path, self.workspace.read(path), owed)
        }
        self.left |= changed.keys() & owed.keys() - own.keys()
        return own if own.keys() & owed.keys() else {}

    def _commit(
        self, repository: WikiRepository, status: dict[str, str], messages: list[str], hooks: bool
    ) -> None:
        paths = sorted(status)
        if doing := repository.unfinished():
            self.deferred = f"{doing} is in progress"
        elif not repository.branch():
            self.deferred = "HEAD is detached"
        elif (
            hooks
            and repository.has_pre_commit_hook()
            and (other := repository.changed_besides(paths))
        ):
            # The pre-commit framework would take those changes off the disk while it runs.
            self.deferred = (
                f"{other[0]} has uncommitted changes, which a pre-commit hook could disturb "
                "(`commitHooks: false` skips hooks)"
            )
        if self.deferred:
            return
        if len(messages) > 1:
            subjects = [f"- {message.splitlines()[0]}" for message in messages[:50]]
            messages = [f"memwiki: {len(messages)} updates", "", *subjects]
        new = [path for path in paths if status[path] in _UNTRACKED]
        try:
            self.commits.append(repository.commit(paths, new, "\n".join(messages), hooks))
        except GitRefusedError:
            # A hook that formats files fails once and leaves them changed; they are still ours.
            self._owed.save(files={path: _hash(self.workspace.read(path)) for path in paths})
            raise

    def notice_reset(self) -> None:
        """After `git reset --hard` took uncommitted claims away, their observations are pending.

        A reset spares untracked files, such as a new session's ledger, but not its line in the log.
        """
        owed = self._owed.mapping("files")
        if not self.repository or catalog.LOG not in owed:
            return
        log = decode(self.workspace.read(catalog.LOG) or b"")[0]
        unlogged = [
            p
            for p in owed
            if p.startswith(LEDGER) and p != ledger.BASELINE and Path(p).stem not in log
        ]
        status = self.repository.status([catalog.LOG, *unlogged]) if unlogged else {}
        if not status or catalog.LOG in status or self.repository.is_stashed(catalog.LOG):
            return
        for path in (path for path, code in status.items() if code in _UNTRACKED):
            self.notify(f"The claims of {Path(path).stem} were reset away; it is pending again.")
            self.workspace.file(path).unlink()


def _is_own(path: str, data: bytes | None, owed: dict[str, str]) -> bool:
    if path.startswith(LEDGER):
        return data is not None
    if path in scaffold() and data == scaffold()[path]:
        return True
    return path in owed and _hash(data) in owed[path].split(" ")


@contextmanager
def writing(
    workspace: Workspace,
    command: str,
    notify: Notify,
    configuration: Configuration | None = None,
    *,
    is_urgent: bool = False,
) -> Iterator[Writer]:
    """What `is_urgent` goes on without the lock, if another holds it for over a second."""
    with ExitStack() as held:
        is_locked = False
        with suppress(*[LockedError] * is_urgent):
            held.enter_context(writer_lock(workspace, command, notify, 1 if is_urgent else None))
            is_locked = True
        writer = Writer(workspace, notify, configuration)
        if is_locked:
            writer.has_lock = True
            journal.recover(workspace, writer.branch(), notify)
        yield writer
