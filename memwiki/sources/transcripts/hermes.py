"""Hermes Agent's `state.db`, opened read-only."""

import json
import sqlite3
from collections.abc import Iterator, Set
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import astuple, replace

from memwiki.sources.database import errors_named, open_read_only
from memwiki.sources.events import PROMPT, Event, message_events
from memwiki.sources.transcripts.lines import (
    Record,
    Session,
    Transcripts,
    moved_folder,
    transcripts_under,
)
from memwiki.text.dates import LAST_MOMENT
from memwiki.wiki.sessions import PROGRAM

_STRUCTURED = "\0json:"


def _files() -> list[Path]:
    """List the logs of older releases too, so that they are named as unreadable."""
    home = moved_folder("HERMES_HOME", ".hermes")
    return [
        path
        for profile in (home, *home.glob("profiles/*"))
        for path in (*profile.glob("state.db"), *transcripts_under(profile / "sessions"))
    ]


def _is_own(tables: Set[str]) -> bool:
    return {"sessions", "messages"} <= tables and "observations" not in tables


def _sessions(path: Path) -> Iterator[Session]:
    with errors_named(path, KeyError), closing(open_read_only(path)) as db:
        for row in map(dict, db.execute("SELECT * FROM sessions")):
            if row.get("source") not in ("subagent", "tool"):
                folder = str(row.get("cwd") or row.get("git_repo_root") or "")
                events = _events(db, path, row)
                yield Session("hermes", str(row["id"]), folder, events, deletes_undone_turns=True)


def _events(db: sqlite3.Connection, path: Path, session: Record) -> Iterator[Event]:
    sender = PROGRAM if session.get("source") in ("cron", "webhook") else ""
    seen: set[int] = set()
    with errors_named(path):
        rows = db.execute(
            "SELECT * FROM messages WHERE session_id = ? ORDER BY id", (session["id"],)
        )
        for row in map(dict, rows):
            # A row that is neither active nor compacted was taken back by the user. Compaction
            # writes the latest rows a second time.
            if not (row.get("active", 1) or row.get("compacted")):
                continue
            seconds = row.get("timestamp")
            at = round(seconds * 1000) if isinstance(seconds, int | float) else 0
            if str(row.get("content")).startswith(_STRUCTURED):
                row["content"] = _parsed(row["content"].removeprefix(_STRUCTURED))
            row["tool_calls"] = _parsed(row.get("tool_calls"))
            for event in message_events(row, min(max(at, 0), LAST_MOMENT)):
                if hash(astuple(event)) not in seen:
                    seen.add(hash(astuple(event)))
                    is_sent = event.kind == PROMPT and not event.speaker
                    yield replace(event, speaker=sender) if is_sent else event


def _parsed(text: Any) -> Any:
    with suppress(ValueError, TypeError, RecursionError):
        return json.loads(text)
    return None


TRANSCRIPTS = Transcripts(_files, is_own_database=_is_own, sessions_in_database=_sessions)
