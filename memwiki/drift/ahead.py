"""Check many claims at once, so that reads find their verdicts and need not ask git."""

from collections.abc import Sequence
from contextlib import suppress

from filelock import FileLock, Timeout

from memwiki.drift.verdicts import ChunkVerdicts
from memwiki.errors import quiet
from memwiki.index import statements
from memwiki.index.database import open_index
from memwiki.store.workspace import Workspace

_MOST, _AT_ONCE, _SECONDS = 10_000, 2000, 120


def check_ahead(workspace: Workspace, first: Sequence[str] = ()) -> None:
    """Check the claims with these ids, then others that a hook may tell. One process does so."""
    if not workspace.code or not workspace.worktree_cache.is_dir():
        return
    with (
        suppress(Timeout),
        FileLock(workspace.worktree_cache / "check.lock", 0),
        open_index(workspace, quiet) as index,
    ):
        verdicts = ChunkVerdicts(index, _SECONDS)
        verdicts.check(chunk for claim in first for chunk in statements.of_claim(index, claim))
        chunks = statements.with_evidence(index, _MOST)
        for start in range(0, len(chunks), _AT_ONCE):
            verdicts.check(chunks[start : start + _AT_ONCE])
