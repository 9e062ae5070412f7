"""Find the commit that `undo` takes back, through amends, rebases and squashes."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from memwiki.errors import MemwikiError
from memwiki.git.own_commits import FOLD, OwnChange, changes_named_in, own_change
from memwiki.git.run import PLAIN_LOG
from memwiki.git.wiki_repository import WikiRepository
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import text_in
from memwiki.wiki.catalog import LOG, undone_in
from memwiki.wiki.ledger import Entry, entries_since, in_order, read_ledger
from memwiki.wiki.names import LEDGER

_NEVER_UNDONE = {"undo", "record", "mend"}


class LastChange(NamedTuple):
    commit: str
    original: str
    """This is the commit as it was first made, if this clone knows of an amend."""
    change: OwnChange
    entries: list[Entry]


class _Logged(NamedTuple):
    commit: str
    seconds: int
    author: str
    action: str
    """Only the reflog has one."""
    message: str


def last_change(workspace: Workspace, repository: WikiRepository) -> LastChange:
    """Find this person's own last change. No other is ever taken back."""
    history = _log(repository, "--no-merges", "--date-order", "-n500", "--", ".")
    reflog = _log(repository, "--walk-reflogs", "-n2000", "HEAD")
    reflog_of_branches = _log(repository, "--walk-reflogs", "-n2000", "--branches")
    made_here = {e.commit: (e, c) for e in (*reflog, *reflog_of_branches) if (c := _made_here(e))}
    names = {change.name for _, change in made_here.values()}
    ident = repository.git(*repository.identity, "var", "GIT_AUTHOR_IDENT").text
    undone = undone_in(text_in(workspace.read(LOG)))  # also by an undo that was committed by hand
    changes = {c.commit: own_change(c.commit, c.message) for c in history}
    present = {change.name for change in changes.values() if change} | {c[:7] for c in changes}
    away = [entry.seconds for entry, change in made_here.values() if change.name not in present]
    folds = [c.seconds for c in history if (made := changes[c.commit]) and FOLD in made.verbs]
    away = [seconds for seconds in away if seconds > max(folds, default=0)]
    for logged in history:
        original = _before_amending(logged.commit, reflog)
        known = made_here.get(original)
        change = changes[logged.commit] or (known and known[1])
        original = original if known else logged.commit
        entries = list(_entries_in(repository, original))
        stands = any(_stands(workspace, *pair) for pair in entries)
        if not change:
            named = changes_named_in(logged.message)
            may_hold_it = stands or (away and logged.seconds >= max(away))
            if named & names - undone or (may_hold_it and not named - names):
                raise _squashed(logged.commit, workspace.git)
            continue
        undone |= change.undoes
        # The first release's commits have no name that outlasts a rebase.
        is_by_name = names and change.name != logged.commit[:7]
        is_mine = change.name in names if is_by_name else f"<{logged.author}>" in ident
        is_over = {change.name, logged.commit[:7]} & undone or (change.observations and not stands)
        if is_mine and not is_over and not change.undoes and change.verbs - _NEVER_UNDONE:
            return LastChange(logged.commit, original, change, [entry for _, entry in entries])
    raise MemwikiError("There is no change of memwiki's, made by you, to undo on this branch.")


def _squashed(commit: str, git: str) -> MemwikiError:
    return MemwikiError(
        f"Your last change may be part of {commit[:7]}, a squash merge or a commit by hand, "
        "which undo does not take apart.\n"
        f"Delete the claims, or use `memwiki forget` or `{git} revert`."
    )


def _log(repository: WikiRepository, *arguments: str) -> list[_Logged]:
    found = repository.git(*PLAIN_LOG, "-z", "--format=%H%n%ct%n%ae%n%gs%n%B", *arguments)
    rows = (field.split("\n", 4) for field in found.fields)
    return [_Logged(commit, int(seconds), *rest) for commit, seconds, *rest in rows]


def _made_here(entry: _Logged) -> OwnChange | None:
    """The reflog still knows a commit whose message a hook has replaced."""
    if changes_named_in(entry.action):
        subject, trailer = entry.message.partition("\n")[0], ": ".join(entry.action.split(": ")[:2])
        return own_change(entry.commit, f"{subject}\n\n{trailer}")
    is_commit = entry.action.startswith(("commit:", "commit (initial):"))
    return own_change(entry.commit, entry.message) if is_commit else None


def _before_amending(commit: str, reflog: list[_Logged]) -> str:
    for later, earlier in pairwise(reflog):
        if later.commit == commit and later.action.startswith("commit (amend)"):
            commit = earlier.commit
    return commit


def _entries_in(repository: WikiRepository, commit: str) -> Iterator[tuple[str, Entry]]:
    for path in repository.paths_in(commit):
        if path.startswith(LEDGER):
            versions = (repository.file_at(at, path) for at in (f"{commit}^", commit))
            yield from ((path, entry) for entry in entries_since(*versions))


def _stands(workspace: Workspace, ledger: str, entry: Entry) -> bool:
    """Say whether this line is an ingest that has been neither undone nor reverted."""
    if not entry.editor:
        return False
    lines = [e for e in read_ledger(workspace.read(ledger) or b"").entries if e.key == entry.key]
    later = [line for line in in_order(lines) if line.rev > entry.rev]
    return bool(lines) and (not later or later[0].state != "undone")
