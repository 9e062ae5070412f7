"""The right to write to a wiki, and the commits of memwiki's own files that follow from it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property

from memwiki.errors import Notify
from memwiki.git.own_commits import USUAL_PREFIX
from memwiki.git.remote import FETCHED, is_a_wiki
from memwiki.git.run import check_git_version
from memwiki.git.wiki_repository import GitRefusedError, HookRefusedError, WikiRepository
from memwiki.publish.owed_commit import OwedCommit
from memwiki.store import journal
from memwiki.store.files import TEMPORARY_FILES
from memwiki.store.journal import Change, LockedError, writer_lock
from memwiki.store.settings import Configuration, load_configuration
from memwiki.store.workspace import Workspace, check_not_moved, check_place

_WAIT_WITH_AN_ANSWER = 600.0
"""A model's answer is paid for, and is not given up lightly."""


class Writer:
    def __init__(
        self,
        workspace: Workspace,
        command: str,
        notify: Notify,
        configuration: Configuration | None,
    ) -> None:
        self.workspace, self.notify, self._configuration = workspace, notify, configuration
        self.repository = workspace.wiki_repository()
        self.has_lock = False
        self.others_wrote = False
        """They did so while the lock was let go. Whoever has caught up with that resets it."""
        self.commits: list[str] = []
        self.deferred = ""
        """This says why the last commit was not made."""
        self._command, self._lock, self._turn = command, ExitStack(), ""
        self._owed: OwedCommit | None = None

    def start(self, is_urgent: bool) -> None:
        if is_urgent:
            with suppress(LockedError):
                self._take_lock(wait=1)
        else:
            self._take_lock(wait=None)
        self._first_branch = self.branch()
        if self.repository and self.has_lock:
            self._owed = OwedCommit(self.workspace, self.repository, self.notify)
            self.repository.exclude([TEMPORARY_FILES])  # a kill may leave one

    def _take_lock(self, wait: float | None) -> None:
        lock = writer_lock(self.workspace, self._command, self.notify, wait)
        before, turn = self._lock.enter_context(lock)
        self.others_wrote |= bool(self._turn) and before != self._turn
        self.has_lock, self._turn = True, turn
        uncommitted = self.repository.status if self.repository else list
        journal.recover(self.workspace, self.branch(), uncommitted, self.notify)

    def let_go(self) -> None:
        self.has_lock = False
        self._lock.close()

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        """Let go while a model thinks or a server answers. Anything may have changed afterwards."""
        self.let_go()
        try:
            yield
        finally:
            self._take_lock(_WAIT_WITH_AN_ANSWER)
            if self._owed and self.others_wrote:
                self._owed.read()

    @cached_property
    def configuration(self) -> Configuration:
        return self._configuration or load_configuration(self.workspace, self.notify)

    @property
    def commit_prefix(self) -> str:
        prefixes = self.configuration.settings.commit_prefix, self.configuration.team.commit_prefix
        return next((prefix for prefix in prefixes if prefix is not None), USUAL_PREFIX)

    @property
    def left(self) -> set[str]:
        """These files also hold a person's uncommitted edits, and are theirs to commit."""
        is_for_sync = self.workspace.on_own_branch
        return self._owed.left if self._owed and not is_for_sync else set()

    @property
    def keeps_lists(self) -> bool:
        return keeps_lists(self.workspace, self.repository)

    def branch(self) -> str:
        return self.repository.branch() if self.repository else ""

    def why_wait(self, unattended: bool) -> str:
        """Say why this is no moment for a long job to write, if it is none."""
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
        if not repository.branch():
            return "HEAD is detached"
        # `git commit` holds no lock while its editor is open; staged changes are the only sign.
        return "changes are staged" if repository.has_staged_changes() else ""

    def owe_commit(self, changes: Sequence[Change], message: str, whole: bool) -> None:
        if self._owed:
            commits = self.configuration.settings.auto_commit
            self._owed.note(changes, message if commits else "", whole)

    def has_uncommitted_changes(self) -> bool:
        return bool(self._owed and self._owed.own_changes())

    def mend_after_stash_or_reset(self) -> None:
        """Mend what git did to memwiki's uncommitted files since they were written."""
        if self._owed and self.repository and not self.repository.unfinished():
            self._owed.mend_after_stash_or_reset(self.configuration.settings.auto_commit)

    def _tell_if_not_installed(self, repository: WikiRepository) -> None:
        if not repository.merge_driver():
            self.notify("Run `memwiki install` in this clone, or merges will conflict.")
        elif repository.prefix == "wiki/" and is_a_wiki(repository.wiki, FETCHED):
            self.notify("The team's wiki is on its own branch now. `memwiki install` joins it.")

    def commit(self) -> None:
        """Make the commit that is owed, or say in `deferred` why not now."""
        repository, owed, settings = self.repository, self._owed, self.configuration.settings
        if not (repository and owed and owed.messages and settings.auto_commit and self.has_lock):
            return
        self.deferred = ""
        try:
            if status := owed.own_changes():
                if not self.commits:
                    self._tell_if_not_installed(repository)
                self.deferred = _why_defer(repository, list(status), settings.commit_hooks)
            if status and not self.deferred:
                self.commits.append(owed.commit(status, self.commit_prefix, settings.commit_hooks))
        except GitRefusedError as error:
            self.deferred = why_refused(error)
        if not self.deferred:
            owed.settle()


def why_refused(error: GitRefusedError) -> str:
    if not isinstance(error, HookRefusedError):
        return f"git refused it: {error}"
    return (
        f"git refused it, and said:\n{error}\n"
        "`commitPrefix` sets how the subject starts, and `commitHooks: false` skips hooks"
    )


def keeps_lists(workspace: Workspace, repository: WikiRepository | None) -> bool:
    """Say whether a write changes the index page, the log and the project's list of pages."""
    if not repository or workspace.on_own_branch or workspace.is_global:
        return True
    return repository.is_on_default_branch()


def _why_defer(repository: WikiRepository, paths: list[str], hooks: bool) -> str:
    if doing := repository.unfinished():
        return f"{doing} is in progress"
    if not repository.branch():
        return "HEAD is detached"
    if hooks and repository.has_hook("pre-commit") and (other := repository.changed_besides(paths)):
        # The pre-commit framework would take those changes off the disk while it runs.
        return (
            f"{other[0]} has uncommitted changes, which a pre-commit hook could disturb "
            "(`commitHooks: false` skips hooks)"
        )
    return ""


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
    check_git_version()
    check_place(workspace)
    check_not_moved(workspace)
    writer = Writer(workspace, command, notify, configuration)
    try:
        writer.start(is_urgent)
        writer.mend_after_stash_or_reset()
        yield writer
    finally:
        writer.let_go()
