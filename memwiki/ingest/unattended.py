"""Where a run that nobody watches may write, and what it must then leave waiting.

A commit on a branch that someone works on gets amended into, holds git's lock, takes other
worktrees' sessions with it, and is stranded when it comes after the push.
"""

import os
from collections.abc import Callable
from fnmatch import fnmatchcase

from memwiki.config import Settings
from memwiki.git.wiki_repository import WikiRepository
from memwiki.ingest.options import Options
from memwiki.sources.observation import Observation, Turn, by_session
from memwiki.sources.paths import spelled_alike
from memwiki.store.sessions import has_ended
from memwiki.store.workspace import Workspace
from memwiki.text.dates import now_ms

_KILLED_AFTER_MS = 30 * 60_000
"""A session with no end that has been silent for so long is taken."""


def _is_among_the_code(workspace: Workspace, repository: WikiRepository) -> bool:
    return not workspace.is_global and not workspace.on_own_branch and bool(repository.prefix)


def may_write(
    workspace: Workspace, repository: WikiRepository | None, settings: Settings, options: Options
) -> bool:
    if not options.unattended or not repository or not _is_among_the_code(workspace, repository):
        return True
    if settings.ingest_branches:
        return any(fnmatchcase(repository.branch(), name) for name in settings.ingest_branches)
    return not options.by_hook


def belongs_here(
    workspace: Workspace, repository: WikiRepository | None, settings: Settings, options: Options
) -> Callable[[Observation], bool]:
    """Another worktree's turn goes only to the default branch: if that is allowed by name, or once
    the worktree is gone."""
    if not options.unattended or not repository or not _is_among_the_code(workspace, repository):
        return lambda _: True
    here = spelled_alike(str(workspace.top))
    is_default = repository.is_on_default_branch()

    def belongs(one: Observation) -> bool:
        if not isinstance(one, Turn) or one.worktree in ("", here):
            return True
        return is_default and (bool(settings.ingest_branches) or not os.path.isdir(one.worktree))

    return belongs


def without_running_sessions(new: list[Observation]) -> list[Observation]:
    """Half a turn may hold a guess that it will drop, or go on to read an excluded file."""
    lasts = (session[-1] for session in by_session(new))
    recent = (o for o in lasts if isinstance(o, Turn) and abs(now_ms() - o.at) < _KILLED_AFTER_MS)
    running = {one.session for one in recent if not has_ended(one.session)}
    return [one for one in new if one.session not in running]
