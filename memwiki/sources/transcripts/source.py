"""The sessions in a file, whichever agent wrote it."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from memwiki import limits
from memwiki.sources.database import errors_named, is_database, open_read_only
from memwiki.sources.transcripts import claude_code, gemini, hermes, opencode
from memwiki.sources.transcripts.codex_threads import Threads
from memwiki.sources.transcripts.lines import Remarks, Session, records

_OPENING_LINES = 500
_BEFORE_A_PROMPT = {"sessionId", "leafUuid", "snapshot"}
"""Keys of what Claude Code writes to a session in which nothing was said."""


def sessions_in(
    path: Path, remarks: Remarks | None = None, threads: Threads | None = None
) -> Iterator[Session]:
    """None in a file that is no transcript. Events are read only as they are asked for."""
    if is_database(path):
        yield from reader(path) if (reader := _database_reader(path)) else ()
        return
    readers = claude_code.session_in, gemini.session_in, (threads or Threads([path])).session_in
    for record in records(path, most_lines=_OPENING_LINES):
        for session_in in readers:
            if session := session_in(path, record, remarks):
                yield session
                return


def _database_reader(path: Path) -> Callable[[Path], Iterator[Session]] | None:
    with errors_named(path), closing(open_read_only(path)) as db:
        tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    return next((agent.sessions for agent in (hermes, opencode) if agent.is_own(tables)), None)


def is_transcript(path: Path) -> bool:
    return bool(_database_reader(path)) if is_database(path) else any(sessions_in(path))


def is_blank(path: Path) -> bool:
    """Nothing has been said in it yet."""
    if first := next(records(path), None):
        return "type" in first and bool(first.keys() & _BEFORE_A_PROMPT)
    with path.open("rb") as file:
        return path.suffix == ".jsonl" and b"\n" not in file.read(limits.MIB).strip()
