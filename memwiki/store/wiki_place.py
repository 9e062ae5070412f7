"""A folder named wiki may be something else, which memwiki must not write into."""

from memwiki.errors import MemwikiError
from memwiki.git.folders import is_submodule
from memwiki.git.run import PLAIN_LOG, run_git
from memwiki.store.workspace import Workspace
from memwiki.wiki.names import TEAM_FILE

_OF_A_PACKAGE = ("__init__.py", "package.json", "pyproject.toml", "Cargo.toml", "go.mod", "mod.rs")
_ELSEWHERE = "`memwiki install --own-branch` keeps a wiki out of its way."


def check_place(workspace: Workspace) -> None:
    wiki = workspace.wiki
    if wiki.exists() and not wiki.is_dir():
        raise MemwikiError(f"{wiki} is a file. Move it, so that the wiki can go there.")
    if workspace.on_own_branch and not (wiki / ".git").exists():
        raise MemwikiError(f"{wiki} has lost its `.git`. `memwiki install` mends that.")
    if workspace.is_global or workspace.on_own_branch or (wiki / TEAM_FILE).exists():
        return
    if not (wiki / ".git").exists() and is_submodule(wiki):
        raise MemwikiError(
            f"{wiki} is a submodule that has not been fetched, so nothing was written.\n"
            f"If it is the wiki, run `git submodule update --init` first. If not, {_ELSEWHERE}"
        )
    if (found := _sign_of_code(workspace)) and not (wiki / "log.md").exists():
        raise MemwikiError(f"{wiki} holds code ({found}), so nothing was written.\n{_ELSEWHERE}")


def check_not_moved(workspace: Workspace) -> None:
    """A pull has taken the wiki away. Its empty folders stay, and all would be ingested again."""
    wiki = workspace.wiki
    if workspace.is_global or (wiki / TEAM_FILE).exists() or (wiki / "log.md").exists():
        return
    asked = ("-n1", "--format=%h", "--diff-filter=D", "--", TEAM_FILE)
    if wiki.is_dir() and (commit := run_git(wiki, *PLAIN_LOG, *asked).text):
        raise MemwikiError(
            f"Commit {commit} removed {wiki}, so nothing was written.\n"
            "`memwiki install` joins the team's wiki if that has moved, or else starts a new one."
        )


def _sign_of_code(workspace: Workspace) -> str:
    files = workspace.walk()
    if named := [name for name in _OF_A_PACKAGE if name in files]:
        return named[0]
    return "" if any(path.lower().endswith(".md") for path in files) else min(files, default="")
