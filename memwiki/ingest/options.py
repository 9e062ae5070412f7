"""What one run of the pipeline is asked to do."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from memwiki.sources.source import Source


@dataclass(frozen=True, kw_only=True)
class Options:
    source: Path | Source | None = None
    """What to read in place of the worker."""
    handed: Path | None = None
    """The transcript that a hook was given. It is read if its agent is among the sources."""
    project: str | None = None
    all_projects: bool = False
    since: int | None = None
    limit: int | None = None
    provider: str | None = None
    model: str | None = None
    commit: bool = True
    redo: bool = False
    """Also take what was undone and, with a model, what the offline editor filed."""
    review: Callable[[str, str], bool] | None = None
    """Given a page's path and diff, says whether to accept it."""
    is_asked: bool = False
    """The editor is whoever gets the printed prompt, and no provider."""
    reply: str | None = None
    only: frozenset[str] = frozenset()
    """The keys of the batch that the reply is about."""
    unattended: bool = False
    """Nobody is watching: keep out of the user's way, and leave what was set aside alone."""
    quiet_ms: int = 0
    """Spend no tokens on a session until it has been silent for this long."""
