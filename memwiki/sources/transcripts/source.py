"""The sessions in a file, whichever agent wrote it."""

from collections.abc import Callable, Iterator
from contextlib import closing
from importlib import import_module
from pathlib import Path

from memwiki import limits
from memwiki.agents import AGENTS, module_of
from memwiki.sources.database import errors_named, is_database, open_read_only, tables_in
from memwiki.sources.transcripts.codex_threads import Threads
from memwiki.sources.transcripts.lines import Remarks, Session, Transcripts, records

TRANSCRIPTS: dict[str, Transcripts] = {
    agent: import_module(module_of(agent, "sources.transcripts")).TRANSCRIPTS for agent in AGENTS
}
_OPENING_LINES = 500
_BEFORE_A_PROMPT = {"sessionId", "leafUuid", "snapshot"}
"""Claude Code writes records with these keys to a session in which nothing was said."""


def sessions_in(
    path: Path, remarks: Remarks | None = None, threads: Threads | None = None
) -> Iterator[Session]:
    """A file that is no transcript has none. Events are read only as they are asked for."""
    if is_database(path):
        yield from reader(path) if (reader := _database_reader(path)) else ()
        return
    readers = [agent.session_in for agent in TRANSCRIPTS.values() if agent.session_in]
    readers.append((threads or Threads([path])).session_in)
    for record in records(path, most_lines=_OPENING_LINES):
        for session_in in readers:
            if session := session_in(path, record, remarks):
                yield session
                return


def _database_reader(path: Path) -> Callable[[Path], Iterator[Session]] | None:
    with errors_named(path), closing(open_read_only(path)) as db:
        tables = tables_in(db)
    for agent in TRANSCRIPTS.values():
        if agent.is_own_database and agent.is_own_database(tables):
            return agent.sessions_in_database
    return None


def is_transcript(path: Path) -> bool:
    return bool(_database_reader(path)) if is_database(path) else any(sessions_in(path))


def is_blank(path: Path) -> bool:
    """Nothing has been said in it yet."""
    if first := next(records(path), None):
        return "type" in first and bool(first.keys() & _BEFORE_A_PROMPT)
    with path.open("rb") as file:
        return path.suffix == ".jsonl" and b"\n" not in file.read(limits.MIB).strip()
