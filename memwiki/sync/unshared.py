"""What of a wiki on its own branch the team does not have. It asks no remote."""

from typing import NamedTuple

from memwiki.git.own_branch import own_repository
from memwiki.git.remote import SHARED, Remote, commit_at
from memwiki.store.workspace import Workspace
from memwiki.sync.run import last_sync


class Unshared(NamedTuple):
    remote: str
    commits: int
    files: list[str]
    """Those that the commits change, and those with uncommitted edits."""
    last_sync: str
    failure: str


def unshared(workspace: Workspace) -> Unshared:
    repository, state = own_repository(workspace.root, workspace.wiki), last_sync(workspace)
    remote = Remote(workspace.wiki, workspace.root, may_ask=False)
    shared = commit_at(workspace.wiki, SHARED)
    files = sorted({*repository.paths_since(shared, "HEAD"), *repository.uncommitted()})
    commits = repository.count("HEAD", shared)
    return Unshared(str(remote), commits, files, state.text("at"), state.text("failure"))
