"""OpenCode's `opencode.db`, opened read-only. It holds the sessions of all projects."""

import os
import sqlite3
from collections.abc import Iterator, Set
from contextlib import closing
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from memwiki.sources.database import errors_named, open_read_only, tables_in
from memwiki.sources.events import (
    PROMPT,
    RECALLED,
    REPLY,
    Event,
    call_event,
    recalled_event,
    result_event,
    said_event,
)
from memwiki.sources.fields import as_object
from memwiki.sources.observation import REWOUND
from memwiki.sources.transcripts.lines import (
    Record,
    Session,
    Transcripts,
    moved_folder,
    with_subagents,
    with_templates,
)
from memwiki.text.dates import LAST_MOMENT
from memwiki.wiki.sessions import PROGRAM

_PARTS = """SELECT message.id, message.data, part.data FROM message
    JOIN part ON part.message_id = message.id WHERE message.session_id = ?
    ORDER BY message.time_created, message.id, part.id"""
_DESCENDANTS = """WITH RECURSIVE under(id) AS (SELECT id FROM session WHERE parent_id = ?
    UNION SELECT session.id FROM session JOIN under ON parent_id = under.id) SELECT id FROM under"""
_SAID_IN_NEW_TABLES = """SELECT session_id, max(time_created) FROM session_message
    WHERE type IN ('user', 'assistant') GROUP BY session_id"""
_LAST_IN_OLD_TABLES = "SELECT session_id, max(time_created) FROM message GROUP BY session_id"


def settings_folder() -> Path:
    return moved_folder("XDG_CONFIG_HOME", ".config") / "opencode"


def _files() -> list[Path]:
    """Each release channel has a database. The files of older releases are given to be named."""
    folder = moved_folder("XDG_DATA_HOME", ".local/share") / "opencode"
    stores = ("opencode*.db", "storage/session/*/*.json", "project/*/storage/session/info/*.json")
    moved = os.environ.get("OPENCODE_DB")
    found = [folder / moved] if moved else [path for store in stores for path in folder.glob(store)]
    return [path for path in found if path.is_file()]


def _is_own(tables: Set[str]) -> bool:
    return {"session", "message", "part"} <= tables or {"session_v2", "session_message"} <= tables


def _sessions(path: Path) -> Iterator[Session]:
    with errors_named(path, KeyError), closing(open_read_only(path)) as db:
        tables = tables_in(db)
        rows = {
            table: list(map(dict, db.execute(f"SELECT * FROM {table}"))) if table in tables else []
            for table in ("session", "session_v2")
        }
        for row in (row for row in rows["session"] if not row["parent_id"]):
            events = _events(db, path, row)
            yield Session(
                "opencode", row["id"], row["directory"], events, deletes_undone_turns=True
            )
        unread = _only_in_new_tables(db, tables)
        for name, row in {row["id"]: row for row in rows["session"] + rows["session_v2"]}.items():
            if name in unread and not row.get("parent_id"):
                folder = row.get("directory") or ""
                yield Session("opencode", name, folder, iter(()), unread="OpenCode 2's tables")


def _only_in_new_tables(db: sqlite3.Connection, tables: Set[str]) -> set[str]:
    """Find the sessions that began there, or went on there after they were copied over."""
    said = db.execute(_SAID_IN_NEW_TABLES).fetchall() if "session_message" in tables else []
    copied = dict(db.execute(_LAST_IN_OLD_TABLES)) if said and "message" in tables else {}
    return {name for name, last in said if name not in copied or last > copied[name]}


def _events(db: sqlite3.Connection, path: Path, session: Record) -> Iterator[Event]:
    # `opencode run` has nobody to ask, and forbids the tool for that.
    speaker = PROGRAM if '"question"' in str(session.get("permission")) else ""
    undone = as_object(session.get("revert")).get("messageID")
    settings = settings_folder(), Path(session["directory"], ".opencode")
    commands = [folder for place in settings for folder in place.glob("command*")]
    with errors_named(path):
        helpers = [name for (name,) in db.execute(_DESCENDANTS, (session["id"],))]
        others = (event for name in helpers for event in _of_session(db, name, PROGRAM, None))
        said = with_templates(_of_session(db, session["id"], speaker, undone), commands)
        yield from with_subagents(said, others)


def _of_session(db: sqlite3.Connection, name: str, speaker: str, undone: object) -> Iterator[Event]:
    """`undone` is the first message that /undo took back."""
    reason = ""
    for (message_id, data), rows in groupby(db.execute(_PARTS, (name,)), lambda row: row[:2]):
        message, parts = as_object(data), [as_object(row[2]) for row in rows]
        at, reason = _time(message, "created"), REWOUND if message_id == undone else reason
        if message.get("role") == "user":
            found = _of_the_user(at, parts, speaker)
        else:  # less the summary of a compaction
            found = _of_the_agent(at, [] if message.get("summary") else parts)
        yield from (replace(event, withdrawal_reason=reason) for event in found)


def _time(value: Record, name: str) -> int:
    moment = as_object(value.get("time")).get(name)
    return min(max(moment, 0), LAST_MOMENT) if isinstance(moment, int) else 0


def _of_the_user(at: int, parts: list[Record], speaker: str) -> Iterator[Event]:
    texts = [part for part in parts if part.get("type") == "text" and not part.get("ignored")]
    for added in (part for part in texts if part.get("synthetic")):
        yield recalled_event(at, added.get("text"))
    attached = (as_object(p.get("source")).get("path") or p.get("filename") for p in parts)
    if named := tuple(map(str, filter(None, attached))):
        yield Event(RECALLED, at, tool=PROMPT, named=named)
    typed = "\n\n".join(str(part.get("text")) for part in texts if not part.get("synthetic"))
    if speaker and typed[:1] == typed[-1:] == '"':  # `opencode run` quotes its arguments
        typed = typed[1:-1].replace('\\"', '"')
    for event in said_event(PROMPT, at, typed):
        yield replace(event, speaker=event.speaker or speaker)


def _of_the_agent(at: int, parts: list[Record]) -> Iterator[Event]:
    for part in parts:
        state, call = as_object(part.get("state")), part.get("callID")
        is_being_written = _time(part, "start") and not _time(part, "end")
        if part.get("type") == "text" and not is_being_written and not part.get("synthetic"):
            yield from said_event(REPLY, at, str(part.get("text")))
        elif part.get("type") == "tool" and state.get("status") != "pending":
            yield call_event(at, call, part.get("tool"), state.get("input"))
            if state.get("status") == "error":
                yield result_event(at, call, state.get("error"), True)
            elif state.get("status") == "completed":
                code = as_object(state.get("metadata")).get("exit", 0)
                yield result_event(at, call, state.get("output"), code != 0)


TRANSCRIPTS = Transcripts(_files, is_own_database=_is_own, sessions_in_database=_sessions)
