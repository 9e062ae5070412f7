"""What one run of the pipeline is asked to do."""

from collections.abc import Callable
from dataclasses import dataclass

from memwiki.conversations.source import Captured
from memwiki.sources.scope import Wanted


@dataclass(frozen=True, kw_only=True)
class Options(Wanted):
    captured: Captured | None = None
    """What `capture` gave. Without it, no conversation is read."""
    since: int | None = None
    limit: int | None = None
    provider: str | None = None
    model: str | None = None
    commit: bool = True
    redo: bool = False
    """Also take what was undone and, with a model, what the offline editor filed."""
    rules_first: bool = False
    """Read only what people typed, and leave the turns pending."""
    review: Callable[[str, str], bool] | None = None
    """Given a page's path and diff, says whether to accept it."""
    is_asked: bool = False
    """The editor is whoever gets the printed prompt, and no provider."""
    reply: str | None = None
    only: frozenset[str] = frozenset()
    """The keys of the batch that the reply is about."""
    by_hook: bool = False
    """An agent started the run, and no person."""
    quiet_ms: int = 0
    """Spend no tokens on a session until it has been silent for this long."""
