"""Open the source that a name in `sources`, or `--from`, stands for."""

from pathlib import Path

from memwiki.config import Settings
from memwiki.errors import MemwikiError
from memwiki.sources.database import Database, is_database
from memwiki.sources.discovery import worker_addresses
from memwiki.sources.dump import Dump
from memwiki.sources.source import Source
from memwiki.sources.transcripts.places import AGENTS, Worktrees, transcripts_of
from memwiki.sources.transcripts.source import Transcripts, is_transcript, transcripts_under
from memwiki.store.workspace import Workspace

CLAUDE_MEM = "claude-mem"


def open_named(workspace: Workspace, settings: Settings, name: str, is_own: bool) -> Source:
    """`is_own` keeps an agent's transcripts to this repository's."""
    if name == CLAUDE_MEM:
        from memwiki.sources.worker import Worker  # httpx is slow to import

        return Worker(worker_addresses(settings.claude_mem_url))
    if name in AGENTS:
        return transcripts_of(name, Worktrees(workspace) if is_own else None)
    if not (path := workspace.root / Path(name).expanduser()).exists():
        known = ", ".join([CLAUDE_MEM, *AGENTS])
        raise MemwikiError(f"`sources`: `{name}` is no file or folder, nor one of {known}.")
    return open_file(path)


def open_file(path: Path) -> Source:
    """Its kind is told by its content. A folder stands for the database or transcripts in it."""
    if path.is_dir() and (path / "claude-mem.db").is_file():
        path /= "claude-mem.db"
    if path.is_dir() and (files := transcripts_under(path)):
        return Transcripts(str(path), files)
    if not path.is_file():
        raise MemwikiError(
            f"--from: {path} holds no claude-mem database and no transcripts."
            if path.exists()
            else f"--from: no such file: {path}"
        )
    if is_transcript(path):
        return Transcripts(str(path), [path])
    return Database(path) if is_database(path) else Dump(path)
