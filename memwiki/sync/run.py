"""One sync. The write lock is let go while the network is used."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from memwiki.errors import MemwikiError, Notify, quiet
from memwiki.git.folders import OWN_BRANCH
from memwiki.git.merge import merge_commits
from memwiki.git.own_branch import own_repository
from memwiki.git.remote import FETCHED, SHARED, Remote, RemoteError, commit_at
from memwiki.git.wiki_repository import WikiRepository
from memwiki.lint.findings import Finding
from memwiki.publish.writer import Writer, writing
from memwiki.store import notices
from memwiki.store.files import State
from memwiki.store.journal import writer_lock
from memwiki.store.settings import load_configuration, load_team
from memwiki.store.workspace import Workspace, is_page
from memwiki.sync.hand_edits import commit_hand_edits
from memwiki.sync.outgoing import Outgoing
from memwiki.sync.take_in import take_in
from memwiki.text.dates import now_ms, timestamp
from memwiki.text.prose import counted

_TRIES = 8
_KEPT = "Nothing is lost. Run `memwiki sync` again later."
THEIRS = f"origin/{OWN_BRANCH}"


@dataclass
class Synced:
    remote: str = ""
    received: int = 0
    sent: int = 0
    held_back: list[Finding] = field(default_factory=list)

    def __str__(self) -> str:
        if not self.received and not self.sent:
            return f"In step with {self.remote}."
        received, sent = (counted(count, "commit") for count in (self.received, self.sent))
        return f"Synced with {self.remote}: received {received}, sent {sent}."


def last_sync(workspace: Workspace) -> State:
    return State(workspace.local / "sync.json", quiet)


def nobody_agreed(notice: str) -> bool:
    raise MemwikiError(
        f"Nothing was pushed. {notice}\n"
        "`memwiki sync --thin` leaves them out, and `memwiki sync --no-thin` pushes them."
    )


def sync(
    workspace: Workspace,
    notify: Notify,
    agree: Callable[[str], bool],
    thin: Callable[[str], bool] = nobody_agreed,
    *,
    unattended: bool = False,
) -> Synced:
    """`agree` is told what a first push makes visible, and may decline it.

    `thin` is told of an earlier release's passages, and says whether to leave them out.
    """
    if workspace.wiki == workspace.root:
        raise MemwikiError("This is a checkout of the wiki alone, which `git push` shares.")
    if not workspace.on_own_branch:
        raise MemwikiError(
            f"{workspace.wiki} is not on a branch of its own, so `git push` shares it.\n"
            "`memwiki install --own-branch` moves a project's wiki to one."
        )
    with writer_lock(workspace, "sync", notify, name="syncing"):
        try:
            _fetch_mended_settings(workspace, unattended)
            synced = _Sync(workspace, notify, unattended).run(agree, thin)
        except MemwikiError as error:
            last_sync(workspace).save(failure=str(error))
            raise
        last_sync(workspace).save(failure="", at=timestamp(now_ms()))
        notices.note_run(workspace, notices.SYNC, "")
    return synced


def _fetch_mended_settings(workspace: Workspace, unattended: bool) -> None:
    """Team settings that cannot be read stop every command, and their mend must still get here."""
    with suppress(MemwikiError):
        load_team(workspace, quiet)
        return
    repository = own_repository(workspace.root, workspace.wiki)
    with suppress(MemwikiError), writer_lock(workspace, "sync", quiet):
        remote = Remote(workspace.wiki, workspace.root, may_ask=not unattended)
        _check_not_rewritten(repository, remote, theirs := remote.fetch())
        if theirs and (merged := merge_commits(repository, repository.head(), theirs, "sync")[0]):
            repository.advance_to(merged)


class _Sync:
    def __init__(self, workspace: Workspace, notify: Notify, unattended: bool) -> None:
        self._workspace, self._notify, self._unattended = workspace, notify, unattended
        self._configuration = load_configuration(workspace, notify)
        self._repository = own_repository(workspace.root, workspace.wiki)
        self._remote = Remote(workspace.wiki, workspace.root, may_ask=not unattended)
        self._remote.follow_the_code()
        self._done = Synced(str(self._remote))
        self._thins: bool | None = None

    def run(self, agree: Callable[[str], bool], thin: Callable[[str], bool]) -> Synced:
        with self._lock_and_commit():
            if not self._remote.url:
                raise MemwikiError(
                    "The wiki is committed, but there is no remote to share it through.\n"
                    "Give the code an `origin`, or run `memwiki install --own-branch --remote URL`."
                )
        is_agreed, refusal, before = self._remote.was_pushed_to, "", None
        for attempt in range(_TRIES):
            theirs = self._fetch()
            if refusal and theirs == before and attempt > 1:  # nobody was quicker
                break
            ours, before = self._merge(theirs), theirs
            if not self._repository.count(ours, theirs):
                return self._done
            ours = self._commit_to_push(theirs, thin)
            if not is_agreed and not (is_agreed := agree(self._first_push_notice(ours, theirs))):
                raise MemwikiError("Nothing was pushed.")
            if not (refusal := self._remote.push(ours)):
                self._remote.note_pushed()
                self._repository.write("update-ref", SHARED, ours)
                self._done.sent = self._repository.count(ours, theirs)
                return self._done
            time.sleep(random.uniform(0, 0.2 * attempt))  # so that two who race fall out of step
        raise RemoteError(f"{self._remote} refused the push, and said:\n{refusal}\n{_KEPT}")

    @contextmanager
    def _lock_and_commit(self) -> Iterator[Writer]:
        repository = self._repository
        with writing(self._workspace, "sync", self._notify, self._configuration) as writer:
            doing = repository.unfinished()
            is_settled_by_hand = doing == "a merge" and not self._unattended
            if (waiting := writer.why_wait(self._unattended)) and not is_settled_by_hand:
                raise MemwikiError(f"Cannot sync {repository.wiki} now: {waiting}.")
            if repository.branch() != OWN_BRANCH:
                raise MemwikiError(
                    f"The wiki has left its branch. Run `git -C {repository.wiki} switch "
                    f"{OWN_BRANCH}`."
                )
            writer.commit()
            self._done.held_back = commit_hand_edits(writer, repository)
            yield writer

    def _fetch(self) -> str:
        try:
            theirs = self._remote.fetch()
        except RemoteError as error:
            raise RemoteError(f"{error}\n{_KEPT}") from None
        _check_not_rewritten(self._repository, self._remote, theirs)
        return theirs

    def _merge(self, theirs: str) -> str:
        repository = self._repository
        if theirs and (count := repository.count(theirs, repository.head())):
            with self._lock_and_commit() as writer:  # a person may have saved meanwhile
                base = repository.git("merge-base", "HEAD", theirs).text
                changed = repository.paths_since(base, theirs)
                if held := [f for f in self._done.held_back if f.page in changed]:
                    line = held[0].as_line(str(repository.wiki / held[0].page))
                    raise MemwikiError(f"Others changed this page too, so mend it first:\n{line}")
                take_in(writer, repository, theirs, THEIRS)
            self._done.received += count
        if theirs:
            repository.write("update-ref", SHARED, theirs)
        return repository.head()

    def _commit_to_push(self, theirs: str, thin: Callable[[str], bool]) -> str:
        """Give the commit to push. No lock is held while a person is asked."""
        with (
            self._lock_and_commit() as writer,
            closing(Outgoing(writer, self._repository, theirs)) as outgoing,
        ):
            outgoing.leave_out_forgotten()
            if self._thins:
                outgoing.leave_out_released()
            if self._thins is not None or not (place := outgoing.released_text()):
                return outgoing.without_secrets()
        self._thins = thin(
            "An earlier memwiki copied passages from conversations that no claim rests on. "
            f"This wiki has some that {self._remote} lacks, in {place}."
        )
        return self._commit_to_push(theirs, thin)

    def _first_push_notice(self, ours: str, theirs: str) -> str:
        changed = self._repository.paths_since(theirs, ours)
        pages = [path for path in changed if is_page(path)]
        sessions = sum(path.startswith("sessions/") for path in pages)
        return (
            f"This first push sends {counted(len(pages), 'page')}, with every earlier version, to "
            f"the branch {OWN_BRANCH} of {self._remote}. "
            f"That includes {counted(sessions, 'session page')}, with what people and agents said. "
            "Everyone who can read that repository can then read them: if it is public, anyone. "
            "`memwiki install --own-branch --remote URL` keeps the wiki elsewhere."
        )


def _check_not_rewritten(repository: WikiRepository, remote: Remote, theirs: str) -> None:
    """Someone may have purged a secret, which a merge and a push would put back."""
    shared, git = commit_at(repository.wiki, SHARED), f"git -C {repository.wiki}"
    # A `git pull` by hand has taken in more, of which the reflog knows.
    pulled = repository.git("merge-base", "--fork-point", FETCHED, "HEAD").text
    if pulled and shared and repository.is_ancestor(shared, pulled):
        shared = pulled
    if not shared or not repository.is_ancestor(shared, "HEAD"):
        return
    if not theirs:
        raise MemwikiError(
            f"The branch {OWN_BRANCH} is gone from {remote}, so nothing was pushed.\n"
            f"If it should be there, `{git} push origin {OWN_BRANCH}` puts it back."
        )
    if not repository.is_ancestor(shared, theirs):
        raise MemwikiError(
            f"The history of the branch {OWN_BRANCH} on {remote} was rewritten, and a merge "
            "would bring back what was taken out.\n"
            f"`{git} rebase --onto {THEIRS} {shared[:12]}` puts your new commits on top of it."
        )


class Unshared(NamedTuple):
    """This is what the team does not have yet, as far as is known without asking the remote."""

    remote: str
    commits: int
    files: list[str]
    """The commits change these, or they have uncommitted edits."""
    last_sync: str
    failure: str


def unshared(workspace: Workspace) -> Unshared:
    repository, state = own_repository(workspace.root, workspace.wiki), last_sync(workspace)
    remote = Remote(workspace.wiki, workspace.root, may_ask=False)
    shared = commit_at(workspace.wiki, SHARED)
    files = sorted({*repository.paths_since(shared, "HEAD"), *repository.uncommitted()})
    commits = repository.count("HEAD", shared)
    return Unshared(str(remote), commits, files, state.text("at"), state.text("failure"))
