"""Put a project's wiki on its own branch: a new one, the team's, or the one in `wiki/`."""

import os
import re
import shutil
from pathlib import Path

from memwiki.errors import MemwikiError, Notify, UsageError, quiet
from memwiki.git import own_branch
from memwiki.git.folders import OWN_BRANCH, git_top, is_submodule, is_tracked, own_git_dir
from memwiki.git.remote import (
    FETCHED,
    SHARED,
    Remote,
    RemoteError,
    absolute,
    commit_at,
    remote_with_a_wiki,
)
from memwiki.git.run import run_git
from memwiki.git.wiki_repository import WikiRepository
from memwiki.publish.writer import Writer, writing
from memwiki.store.settings import load_configuration
from memwiki.store.workspace import Workspace, user_folder, workspace_at
from memwiki.sync.hand_edits import commit_hand_edits, unfit_to_share
from memwiki.sync.run import THEIRS
from memwiki.sync.take_in import ClashError, take_in
from memwiki.text.prose import counted
from memwiki.wiki.names import TEAM_FILE


def place_wiki(
    workspace: Workspace, is_asked: bool, url: str | None, notify: Notify, *, for_hooks: bool
) -> Workspace:
    """The wiki goes on its own branch if that is asked for, if the team's wiki is there, or if
    hooks are to write a new one."""
    if url is not None and not is_asked:
        raise UsageError("--remote goes with --own-branch.")
    if url is not None and not re.match(r"[^-\s]", url):
        raise UsageError("--remote needs the URL or the path of a git repository.")
    root, name = workspace.root, ""
    if workspace.is_global or workspace.local == user_folder() or git_top(root) != root:
        if is_asked:
            raise MemwikiError("--own-branch is for the wiki at the top of a project's repository.")
        return workspace
    if workspace.wiki == root:  # the branch itself is checked out, as in CI
        return workspace
    if not workspace.on_own_branch:
        name = "" if url else _teams_remote(workspace, is_asked, notify)
        if not name and not is_asked:
            is_new = for_hooks and _has_no_wiki(workspace)
            return _new_on_its_own_branch(workspace, notify) if is_new else workspace
    # Unasked, only once: the team may have purged something from the history since.
    is_due = is_asked or not workspace.on_own_branch
    old = _wiki_to_move(root, is_asked, notify) if is_due else None
    return _set_up(workspace, old, url and absolute(url, Path.cwd()), name, notify)


def _new_on_its_own_branch(workspace: Workspace, notify: Notify) -> Workspace:
    try:
        return _set_up(workspace, None, None, "", notify)
    except MemwikiError as error:
        notify(f"{error}\nSo the wiki goes in {workspace.wiki}.")
        return workspace


def _has_no_wiki(workspace: Workspace) -> bool:
    """The default branch counts too. A folder of that name with no markdown in it may be code."""
    code, wiki = workspace.code, workspace.wiki
    is_there = (
        any(path.lower().endswith(".md") for path in workspace.walk())
        or (wiki / TEAM_FILE).exists()
    )
    on_the_trunk = (
        code and not run_git(code.top, "cat-file", "-e", f"{code.trunk()}:wiki/{TEAM_FILE}").code
    )
    return not (is_there or on_the_trunk or is_submodule(wiki))


def _teams_remote(workspace: Workspace, is_asked: bool, notify: Notify) -> str:
    try:
        return remote_with_a_wiki(workspace.root)
    except RemoteError as error:
        if not is_asked and not (workspace.wiki / TEAM_FILE).exists():
            notify(f"Cannot tell whether the remote has a wiki on its own branch: {error}")
        return ""


def _wiki_to_move(root: Path, is_asked: bool, notify: Notify) -> Workspace | None:
    """One that was never committed may be personal, and is not shared unasked."""
    if not (root / "wiki" / TEAM_FILE).is_file():
        return None
    old = workspace_at(root, root / "wiki")
    if not is_asked and not is_tracked(old.file(TEAM_FILE)):
        notify(f"{old.wiki} is not read any more. `memwiki install --own-branch` moves it over.")
        return None
    with writing(old, "install", notify) as writer:  # which finishes a write that was cut short
        repository = writer.repository
        if repository and (doing := repository.unfinished()):
            raise MemwikiError(f"The wiki cannot be moved now: {doing} is in progress.")
        is_committed = repository and not repository.ignoring([TEAM_FILE])
        paths = repository.uncommitted() if repository and is_committed else old.walk()
        if unfit := unfit_to_share(old.wiki, paths, repository, writer.configuration):
            places = "".join(f"\n  {f.as_line(str(old.wiki / f.page))}" for f in unfit)
            raise MemwikiError(f"The wiki was not moved. Mend this first:{places}")
    return old


def _set_up(
    before: Workspace, old: Workspace | None, url: str | None, name: str, notify: Notify
) -> Workspace:
    root, wiki = before.root, before.local / "wiki"
    if wiki.is_symlink() or run_git(root, "ls-files", "--", ":(icase).memwiki/wiki").out:
        raise MemwikiError(f"{wiki} is a symlink, or the code tracks it. Remove it first.")
    is_first = not own_git_dir(root).exists() and not wiki.exists()
    before.make_local()
    repository, workspace = own_branch.make_clone(root, wiki.resolve()), workspace_at(root)
    try:
        _fill(workspace, repository, old, url, name, notify)
    except BaseException:
        if is_first and not repository.head():  # an empty clone would hide the wiki in `wiki/`
            shutil.rmtree(repository.git_dir, ignore_errors=True)
            shutil.rmtree(wiki, ignore_errors=True)
        raise
    return workspace


def _fill(
    workspace: Workspace,
    repository: WikiRepository,
    old: Workspace | None,
    url: str | None,
    name: str,
    notify: Notify,
) -> None:
    root = workspace.root
    remote = Remote(workspace.wiki, root, may_ask=True)
    if url:
        remote.point_at(url)
    remote.follow_the_code(name)
    is_new = not repository.head()
    theirs = _fetched(repository, remote, root, name, notify) if is_new and remote.url else ""
    configuration = load_configuration(old or workspace, quiet)
    with writing(workspace, "install", notify, configuration) as writer:
        if theirs:
            take_in(writer, repository, theirs, THEIRS)
            repository.write("update-ref", SHARED, theirs)
        if old and (source := old.wiki_repository()):
            _move(source, writer, repository)
        elif is_new and theirs:
            _move_from_branches(root / "wiki", writer, repository)


def _fetched(
    repository: WikiRepository, remote: Remote, code: Path, name: str, notify: Notify
) -> str:
    """Offline, the code's clone may have the branch from an earlier fetch."""
    try:
        return remote.fetch()
    except RemoteError as error:
        notify(f"{error}\nGoing on without it. `memwiki sync` merges the two later.")
    if name:
        repository.git(
            "fetch", "--no-tags", str(code), f"refs/remotes/{name}/{OWN_BRANCH}:{FETCHED}"
        )
    return commit_at(repository.wiki, FETCHED)


def _move(old: WikiRepository, writer: Writer, new: WikiRepository) -> None:
    """Move the files on disk and those of every local branch, each with its history."""
    if new.head():
        writer.commit()
        commit_hand_edits(writer, new)
    before = new.head()
    _copy_ignored(old, new, writer.notify)
    message = f"{writer.commit_prefix} move the wiki to its own branch".strip()
    committed = own_branch.copy_history(old, "HEAD", new) if old.head() else ""
    _take(writer, new, own_branch.commit_folder(old.wiki, committed, new, message), old.branch())
    _move_from_branches(old.wiki, writer, new)
    if count := new.count("HEAD", before):
        writer.notify(f"Moved the wiki from {old.wiki}, with {counted(count, 'commit')}.")


def _move_from_branches(folder: Path, writer: Writer, new: WikiRepository) -> None:
    """Older branches may have the wiki, though this one has had it removed."""
    if is_gone := not os.path.lexists(folder):
        folder.mkdir()
    try:
        if folder.is_dir() and (old := WikiRepository.around(folder)):
            for ref in own_branch.branches_with_the_wiki(old):
                copy = own_branch.copy_history(old, ref, new)
                _take(writer, new, copy, ref.removeprefix("refs/heads/"))
    finally:
        if is_gone:
            folder.rmdir()


def _take(writer: Writer, new: WikiRepository, commit: str, branch: str) -> None:
    name = f"moved/{branch or 'HEAD'}"
    try:
        take_in(writer, new, commit, name)
        new.git("update-ref", "-d", f"refs/heads/{name}")
    except ClashError as error:
        new.write("update-ref", f"refs/heads/{name}", commit)
        writer.notify(str(error))


def _copy_ignored(old: WikiRepository, new: WikiRepository, notify: Notify) -> None:
    """They stay out of git here too, unless the whole wiki was ignored."""
    if TEAM_FILE in old.ignored or not old.ignored:
        return
    new.exclude(["/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in sorted(old.ignored)])
    missing = [path for path in sorted(old.ignored) if not os.path.lexists(new.wiki / path)]
    for path in missing:
        (new.wiki / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(old.wiki / path, new.wiki / path, follow_symlinks=False)
    if missing:
        notify(
            f"Copied {counted(len(missing), 'file')} that git ignored, such as {missing[0]}. They "
            f"are not shared while {new.git_dir / 'info' / 'exclude'} lists them."
        )


def left_behind(workspace: Workspace) -> Path | None:
    """Give the folder that a wiki was moved from, while it is still there."""
    old = workspace.root / "wiki"
    return old if workspace.on_own_branch and (old / TEAM_FILE).is_file() else None
