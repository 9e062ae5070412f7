"""Where each layer of memory lives: session, agent, project and user, the strongest first."""

import os
import re
import time
from pathlib import Path
from typing import NamedTuple

from memwiki.errors import MemwikiError, UsageError
from memwiki.git.folders import git_top, has_own_branch
from memwiki.store.files import make_private
from memwiki.store.workspace import (
    CACHES_OF_PAGES,
    Workspace,
    find_workspace,
    global_workspace,
    served_person,
    user_folder,
    workspace_at,
)
from memwiki.wiki.names import TEAM_FILE

SCOPES = ("session", "agent", "project", "user")
_SESSION_SECONDS = 24 * 3600


class Layer(NamedTuple):
    scope: str
    workspace: Workspace
    place: str = ""
    """This is the way to a wiki further up in a monorepo, such as `../..`."""

    @property
    def label(self) -> str:
        return f"{self.scope} {self.place}".strip()


class Stack(NamedTuple):
    """These layers are read together."""

    layers: list[Layer]
    home: Layer
    """The brief is about this one: the nearest project wiki, else the user's."""
    here: Workspace | None
    """The reader's project may have no wiki. With no project, the user layer is read whole."""

    @property
    def guest(self) -> Workspace | None:
        """Give the reader's project, where the user's wiki stands in for one of its own."""
        return self.here if self.home.scope == "user" else None


def stack_around(
    workspace: Workspace, agent: str | None = None, start: Path | None = None
) -> Stack:
    """`start` is where the reader is, if the global wiki only stands in for a missing one."""
    named = [_agent_layer(name)] if (name := agent_named(agent)) else []
    user = Layer("user", global_workspace())
    if workspace.is_global:
        here = workspace_at(git_top(start) or start) if start else None
        return Stack([*filter(_is_readable, named), user], user, here)
    projects = _project_layers(workspace)
    # People whom one proxy serves may share a worktree, and this layer is one person's.
    session = [] if served_person.get() else [_session_layer(projects)]
    session = [one for one in session if _is_readable(one) and not _is_behind_a_symlink(one)]
    above = [
        *(one for one in session if _drop_expired(one.workspace)),
        *filter(_is_readable, named),
    ]
    return Stack([*above, *projects, *filter(_is_readable, [user])], projects[0], workspace)


def layer_named(start: Path, scope: str | None, agent: str | None = None) -> Layer:
    """Without a scope, give the agent's layer if an agent is named, else the project's."""
    scope = (scope or ("agent" if agent else "project")).strip().lower()
    if scope in ("user", "global"):
        return Layer("user", global_workspace())
    if scope == "agent":
        if not (name := agent_named(agent)):
            raise UsageError("--scope agent: name the agent with --agent ID or MEMWIKI_AGENT.")
        return _agent_layer(name)
    if scope not in SCOPES:
        raise UsageError(f"--scope: `{scope}` is not one of {', '.join(SCOPES)}.")
    workspace = find_workspace(start)
    if scope == "project":
        return Layer("user" if workspace.is_global else "project", workspace)
    layer = _session_layer(_project_layers(workspace))
    if _is_behind_a_symlink(layer):
        raise MemwikiError(f"{layer.workspace.wiki} is behind a symlink; it is not followed.")
    if _is_readable(layer):
        _drop_expired(layer.workspace)
    return layer


def make_layer(layer: Layer) -> None:
    """A personal layer needs no `install`, so call this before a write."""
    if layer.scope == "session":
        make_private(layer.workspace.local)
        ignore = layer.workspace.local / ".gitignore"
        if not os.path.lexists(ignore):
            ignore.write_text("*\n", encoding="utf-8")
    elif layer.workspace.is_global:
        make_private(user_folder())
    layer.workspace.wiki.mkdir(mode=0o700, parents=True, exist_ok=True)


def agent_named(given: str | None) -> str:
    name = (given or os.environ.get("MEMWIKI_AGENT", "")).strip()
    if name and not re.fullmatch(r"\w(?:[\w.@-]{0,62}\w)?", name):
        raise UsageError(f"`{name[:80]}` is no agent id. Use letters, digits, `-`, `_` and `.`.")
    return name


def personal_layers(workspace: Workspace) -> list[Layer]:
    """Give all that a session in this project may have been told from outside the repository."""
    agents = sorted(path.name for path in (user_folder() / "agents").glob("[!.]*"))
    layers = [*stack_around(workspace).layers, *filter(_is_readable, map(_agent_layer, agents))]
    return [layer for layer in dict.fromkeys(layers) if layer.scope != "project"]


def _project_layers(nearest: Workspace) -> list[Layer]:
    top = git_top(nearest.root)
    above = [folder for folder in nearest.root.parents if top and folder.is_relative_to(top)]
    return [Layer("project", nearest)] + [
        Layer("project", workspace_at(folder), "/".join([".."] * steps))
        for steps, folder in enumerate(above, 1)
        if has_own_branch(folder)
        or ((folder / "wiki" / TEAM_FILE).is_file() and folder / "wiki" != nearest.wiki)
    ]


def _agent_layer(name: str) -> Layer:
    folder = (user_folder() / "agents" / name).resolve()
    return Layer("agent", Workspace(folder, folder, folder / ".local", folder / ".local", True))


def _session_layer(projects: list[Layer]) -> Layer:
    """All wikis of one worktree share it."""
    outermost = projects[-1].workspace
    inner = outermost.worktree_cache.relative_to(outermost.local)
    folder = outermost.local.resolve() / inner / "session"
    return Layer("session", Workspace(folder, folder / "wiki", folder, folder, True))


def _is_behind_a_symlink(layer: Layer) -> bool:
    return layer.workspace.wiki.resolve() != layer.workspace.wiki


def _is_readable(layer: Layer) -> bool:
    return layer.workspace.wiki.is_dir() and os.access(layer.workspace.wiki, os.R_OK | os.X_OK)


def _drop_expired(workspace: Workspace) -> bool:
    """Delete a session's pages that are a day old, and say if that worked and left any."""
    files = workspace.walk()
    old = [path for path, info in files.items() if time.time() - info.st_mtime > _SESSION_SECONDS]
    try:
        for path in old:
            (workspace.wiki / path).unlink(missing_ok=True)
        for pattern in CACHES_OF_PAGES if old else ():
            for cached in workspace.cache.glob(pattern):
                cached.unlink(missing_ok=True)
    except OSError:
        return False
    return len(files) > len(old)
