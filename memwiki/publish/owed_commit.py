"""What memwiki has written and not yet committed. Ledger lines never go without their claims."""

import hashlib
from collections.abc import Collection, Sequence

from memwiki.errors import Notify, quiet
from memwiki.git.own_commits import message_for
from memwiki.git.wiki_repository import UNTRACKED, GitRefusedError, WikiRepository
from memwiki.store.files import State, scaffold
from memwiki.store.journal import Change, write_change
from memwiki.store.workspace import Workspace, is_page
from memwiki.text.prose import counted
from memwiki.wiki.ledger import Entry, entries_since, without_entries
from memwiki.wiki.names import LEDGER, TEAM_FILE

_FILE = "uncommitted.json"


def discarded_keys(workspace: Workspace) -> list[str]:
    """Git took pages of these observations away before they were committed."""
    return State(workspace.cache / _FILE, quiet).texts("discarded")


def _hash(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()[:16]


class OwedCommit:
    """It is kept on disk, so that a commit that has to wait can be made up by a later run."""

    def __init__(self, workspace: Workspace, repository: WikiRepository, notify: Notify) -> None:
        self._workspace, self._repository, self._notify = workspace, repository, notify
        self.left: set[str] = set()
        """These files also hold a person's uncommitted edits."""
        self._told_of_ignored = False
        self.read()

    def read(self) -> None:
        self._state = State(self._workspace.cache / _FILE, self._notify)
        self._is_stashed = False

    @property
    def messages(self) -> list[str]:
        return self._state.texts("messages")

    @property
    def _files(self) -> dict[str, str]:
        """These hold nothing of a person's. Each has its hashes before and after."""
        return self._state.mapping("files")

    @property
    def _written(self) -> dict[str, str]:
        """Give every file that was written, with the hash that it had in HEAD."""
        before = {path: hashes.split(" ")[0] for path, hashes in self._files.items()}
        return before | self._state.mapping("committed")

    def note(self, changes: Sequence[Change], message: str, whole: bool) -> None:
        """Call this before the write. With `whole`, all files are committed or none."""
        repository, owed = self._repository, self._files
        existing = (change for change in changes if change.base is not None)
        others = [path for path, base, _ in existing if not _is_own(path, base, owed)]
        status = repository.status(others) if others else {}
        theirs = {path for path in others if status.get(path, "!!") != "!!"}
        committed = {c.path: _hash(c.base) for c in changes}
        committed |= {path: _hash(repository.file_at("HEAD", path)) for path in theirs}
        if theirs and whole:
            theirs = {change.path for change in changes}
        self.left |= theirs
        # Both hashes are noted ahead of the write, so a crash at any point leaves the right one.
        own = {c.path: f"{_hash(c.base)} {_hash(c.new)}" for c in changes if c.path not in theirs}
        messages = list(dict.fromkeys([*self.messages, *([message] if message and own else [])]))
        lines = self._state.number("lines") + sum(map(_ledger_lines_added, changes))
        keys = [e.key for c in changes if c.is_ledger for e in entries_since(c.base, c.new)]
        self._state.save(
            keys=[*self._state.texts("keys"), *keys],
            files=owed | own,
            committed=committed | self._written,
            messages=messages,
            lines=lines,
        )

    def _tell_of_ignored(self, paths: set[str]) -> None:
        if paths and not self._told_of_ignored:
            rule = "".join(self._repository.ignoring([min(paths)]).values())
            self._notify(f"Git ignores {min(paths)} in the wiki ({rule}), so it is not committed.")
            self._told_of_ignored = True

    def own_changes(self) -> dict[str, str]:
        """Give git's status of each file that is memwiki's to commit."""
        owed = self._files
        status = self._repository.status(sorted({*owed, *scaffold(), TEAM_FILE}))
        changed = {path: code for path, code in status.items() if code != "!!"}
        self._tell_of_ignored(status.keys() - changed.keys())
        own = {
            path: code
            for path, code in changed.items()
            if (path == TEAM_FILE and code in UNTRACKED)
            or _is_own(path, self._workspace.read(path), owed)
        }
        self.left |= changed.keys() & owed.keys() - own.keys()
        return own if own.keys() & owed.keys() else {}

    def commit(self, status: dict[str, str], prefix: str, hooks: bool) -> str:
        """Commit the files that `own_changes` gave, and give the commit's hash."""
        message = message_for(self.messages, prefix, self._state.number("lines"))
        try:
            return self._repository.commit(
                status, self._with_only_new_claims(status), message, hooks
            )
        except GitRefusedError:
            # A hook that formats files fails once and leaves them changed; they are still ours.
            hashes = {path: _hash(self._workspace.read(path)) for path in status}
            self._state.save(files=self._files | hashes)
            raise

    def settle(self) -> None:
        if not self._is_stashed:
            self._state.save(files={}, committed={}, messages=[], lines=0, keys=[])

    def _with_only_new_claims(self, own: Collection[str]) -> dict[str, bytes]:
        """For each page that a person is editing too, add the new claims to its committed text."""
        shared = [path for path in self._written if is_page(path) and path not in own]
        status = self._repository.status(shared) if shared else {}
        shared = [path for path, code in status.items() if code == " M"]
        claims, versions = self._claims_in(own) if shared else set(), {}
        for path in shared:
            old, now = self._repository.file_at("HEAD", path), self._workspace.read(path)
            if old and now and (new := _with_claims(path, old, now, claims)) != old:
                versions[path] = new
        return versions

    def _new_entries(self, path: str) -> list[Entry]:
        return entries_since(self._repository.file_at("HEAD", path), self._workspace.read(path))

    def _claims_in(self, paths: Collection[str]) -> set[str]:
        entries = (e for path in paths if path.startswith(LEDGER) for e in self._new_entries(path))
        return {claim for e in entries for claim in (*e.added, *e.retired, *e.superseded)}

    def mend_after_stash_or_reset(self, may_restore: bool) -> None:
        """`git stash` and `git reset` take changes to pages away, and spare a new ledger.

        What a stash has is written again. What is gone for good is pending again.
        """
        if not (written := self._written):
            return
        status, owed = self._repository.status(list(written)), self._files
        now = {p: _hash(self._workspace.read(p, any_size=True)) for p in written if p not in status}
        gone = {path for path in now if now[path] != owed.get(path, "?").split(" ")[-1]}
        stashes = self._repository.stashes_with(gone) if gone else {}
        is_ledger_left = any(path.startswith(LEDGER) for path in status)
        # `git stash -u` takes all of it, and `pop` would refuse to bring back a file that exists.
        self._is_stashed = bool(stashes) and not is_ledger_left and not all(map(now.get, gone))
        if self._is_stashed or not gone or (stashes and not may_restore):
            return
        claims = self._claims_in(status)
        restored = {path for path, stash in stashes.items() if self._restore(path, stash, claims)}
        if restored:
            self._notify("A stash has claims whose commit is owed. They are written again.")
        if any(now[path] == written[path] for path in gone - restored):
            self._take_back([path for path in status if path.startswith(LEDGER)])
            # A person may have committed the ledger meanwhile, and that is never rewritten.
            discarded = {*discarded_keys(self._workspace), *self._state.texts("keys")}
            self._state.save(discarded=sorted(discarded))

    def _restore(self, path: str, stash: str, claims: set[str]) -> bool:
        old, stashed = (self._repository.file_at(at, path) for at in (f"{stash}^", stash))
        now = self._workspace.read(path)
        if self._files.get(path, "?").split(" ")[-1] == _hash(stashed):
            write_change(self._workspace, Change(path, old, stashed))
        elif is_page(path) and now and stashed:  # a person's edits stay in the stash
            restored = _with_claims(path, now, stashed, claims)
            write_change(self._workspace, Change(path, now, restored))
        if (new := self._workspace.read(path)) != now:
            self._state.save(files=self._files | {path: _hash(new)})
        return new != now

    def _take_back(self, ledgers: list[str]) -> None:
        workspace = self._workspace
        pages = b"".join(workspace.read(path) or b"" for path in filter(is_page, self._written))
        for path in ledgers:
            entries = (entry for entry in self._new_entries(path) if entry.editor)
            if lost := [e for e in entries if any(c.encode() not in pages for c in e.added)]:
                data = workspace.read(path) or b""
                write_change(workspace, Change(path, data, without_entries(data, lost) or None))
                self._notify(
                    f"The claims of {counted(len(lost), 'observation')} were discarded before "
                    "their commit, so that is pending again."
                )


def _ledger_lines_added(change: Change) -> int:
    before, after = ((data or b"").count(b"\n") for data in (change.base, change.new))
    return max(after - before, 0) if change.is_ledger else 0


def _is_own(path: str, data: bytes | None, owed: dict[str, str]) -> bool:
    if path.startswith(LEDGER):
        return data is not None
    if path in scaffold() and data == scaffold()[path]:
        return True
    return path in owed and _hash(data) in owed[path].split(" ")


def _with_claims(path: str, data: bytes, source: bytes, claims: set[str]) -> bytes:
    from memwiki.wiki.claim_edits import copy_claims  # these load YAML, and a poll does without
    from memwiki.wiki.page import Page

    page = Page.from_bytes(path, data)
    if not page.why_read_only():
        copy_claims(page, Page.from_bytes(path, source), claims)
    return page.to_bytes()
