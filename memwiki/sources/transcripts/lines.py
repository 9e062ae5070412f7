"""JSON Lines of any size, which an agent may be writing at this moment."""

import heapq
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import suppress
from importlib import import_module
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import IO, Any, NamedTuple

from msgspec.json import decode
from msgspec.structs import replace

from memwiki import limits
from memwiki.errors import MemwikiError, cause_of
from memwiki.sources.events import PROMPT, Event, subagents_share
from memwiki.text.dates import parse_moment
from memwiki.text.encoding import open_text
from memwiki.text.prose import counted
from memwiki.wiki.sessions import SKILL

Record = dict[str, Any]
REST_WAS_READ = "The rest was read."
"""Such a problem leaves nothing waiting."""
_BASE64 = re.compile(rb"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{4000,}+")
_FILLED = re.compile(r"[^\s\ufeff\0]")
_RECORD = re.compile(r'\{"(?:timestamp|parentUuid)":')
_NAME = re.compile(r".*\.jsonl(?:\.(?:gz|zst|xz))?|(?:session|rollout)[-_].*\.json")
ZSTD_MODULE = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_PACKERS = {".gz": "gzip", ".xz": "lzma", ".zst": ZSTD_MODULE}
_FIXED_OPENING = re.compile(r"(?s:---\n.*?\n---\n)?+\s*+([^$!@]{20,})")
_DECODER, _MOST_ON_A_LINE = json.JSONDecoder(), 20


class Session(NamedTuple):
    agent: str
    """This is a key of `AGENTS`."""
    id: str
    folder: str
    """It is empty where the transcript does not say where the agent worked."""
    events: Iterator[Event]
    is_helper: bool = False
    """It is a subagent's, or that of a program which judges another session."""
    unread: str = ""
    """Where memwiki cannot read the session, this names its format."""
    remote: str = ""
    """The agent may have noted the URL of `origin`, with any credentials in it."""
    deletes_undone_turns: bool = False


class Remarks(NamedTuple):
    problems: list[str]
    left_out: list[str]


class Transcripts(NamedTuple):
    """An agent's module defines `TRANSCRIPTS`, with a reader for JSON Lines or for SQLite."""

    files: Callable[[], list[Path]]
    session_in: Callable[[Path, Record, Remarks | None], Session | None] | None = None
    """It is shown a file's first records in turn, until one opens a session of this agent's."""
    is_own_database: Callable[[Set[str]], bool] | None = None
    """It is given the names of the tables."""
    sessions_in_database: Callable[[Path], Iterator[Session]] | None = None


def problem_of(error: OSError | MemwikiError) -> str:
    return f"{cause_of(error)}." if isinstance(error, OSError) else str(error)


def moved_folder(variable: str, usual: str) -> Path:
    """Give the folder that the variable names, or else `usual` under the home folder."""
    return Path(os.environ.get(variable) or Path.home() / usual).expanduser().absolute()


def transcripts_under(folder: Path) -> list[Path]:
    """List what only looks like one too, so that an unknown format is named."""
    found = [folder / "state.db", *folder.glob("opencode*.db")]
    for place, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != "subagents"]
        found += [Path(place, name) for name in files if _NAME.fullmatch(name)]
    there = {path for path in found if path.is_file()}
    # While a file is being packed, both forms are there.
    return sorted(path for path in there if path == unpacked(path) or unpacked(path) not in there)


def unpacked(path: Path) -> Path:
    """Give the name that the file had before it was compressed."""
    return path.with_suffix("") if path.suffix in _PACKERS else path


def records(
    path: Path, remarks: Remarks | None = None, most_lines: int | None = None
) -> Iterator[Record]:
    """A half-written last line is left for the next run."""
    damaged, huge = [], []
    is_packed = path.suffix in _PACKERS
    lines = _packed_lines(path) if is_packed else _plain_lines(path)
    for number, line in enumerate(islice(lines, most_lines), 1):
        try:
            found, is_whole = [decode(line)], True
        except (ValueError, RecursionError):
            found, is_whole = _values(line.decode(errors="replace"))
            if not line:
                huge.append(number)
        for value in found:
            if isinstance(value, dict):
                yield value
        if not is_whole and (is_packed or line.endswith(b"\n")):
            damaged.append(number)
    if damaged and remarks:
        more = f", nor are {len(damaged) - 1} more lines" if damaged[1:] else ""
        remarks.problems.append(f"{path}:{damaged[0]}: not valid JSON{more}. {REST_WAS_READ}")
    if huge and remarks:
        remarks.left_out.append(
            f"Left out {counted(len(huge), 'line')} of {path}, from line {huge[0]} on, with over "
            f"{limits.TURN_LINE_BYTES // limits.MIB} MiB of text. Shorten a line to have it read."
        )


def _packed_lines(path: Path) -> Iterator[bytes]:
    packer = import_module(_PACKERS[path.suffix])
    with path.open("rb") as file:
        try:
            yield from _lines(packer.open(file, "rb"))
        except Exception as error:  # each library has its own
            raise OSError(0, "the archive is damaged", str(path)) from error


def _plain_lines(path: Path) -> Iterator[bytes]:
    with open_text(path, "replace", newline="\n") as text, path.open("rb", 2**16) as file:
        yield from _lines(file if text.encoding.startswith("utf-8") else text)


def _lines(file: IO[bytes] | IO[str]) -> Iterator[bytes]:
    """In UTF-8. A long line comes without its images, and empty if it is still too long."""
    line, limit, was_long = b"", limits.TURN_LINE_BYTES, False
    while read := file.readline(limit):
        piece = read.encode() if isinstance(read, str) else read
        goes_on = len(read) == limit and not piece.endswith(b"\n")
        if was_long := was_long or goes_on:
            line += _BASE64.sub(b"", piece) if len(line) <= limit else b""
        if not goes_on:
            yield piece if not was_long else line if len(line) <= limit else b""
            line, was_long = b"", False


def _values(line: str) -> tuple[list[object], bool]:
    """Two writers may have put two records on one line, or one after the stump of another."""
    values, position, is_whole = [], 0, True
    for _ in range(_MOST_ON_A_LINE):
        if not (start := _FILLED.search(line, position)):
            break
        try:
            value, position = _DECODER.raw_decode(line, start.start())
            values.append(value)
        except (ValueError, RecursionError):
            following = _RECORD.search(line, start.end())
            position, is_whole = following.start() if following else len(line), False
    return values, is_whole


def moment_of(record: Record, otherwise: int) -> int:
    return max(0, parse_moment(str(record.get("timestamp"))) or otherwise)


def is_a_watchers(prompt: str) -> bool:
    """claude-mem's observer and memwiki's own editor may leave transcripts of their own."""
    is_an_editors = "\n# The wiki now\n" in prompt and "\n# Observations\n" in prompt
    return is_an_editors or bool(re.search(r"(?m)^\s*<observed_from_primary_session>", prompt))


def with_templates(events: Iterable[Event], folders: Iterable[Path]) -> Iterator[Event]:
    """A custom command is stored as a prompt. Only its template, in one of the folders, tells."""
    openings: list[str] = []
    for path in (path for folder in folders for path in folder.rglob("*.md") if path.is_file()):
        with suppress(OSError), open_text(path, "replace") as file:
            fixed = _FIXED_OPENING.match(file.read(4096))
            if fixed:
                openings.append(fixed[1].strip())
    for event in events:
        is_expanded = event.kind == PROMPT and event.text.startswith(tuple(openings))
        yield replace(event, speaker=event.speaker or SKILL) if is_expanded else event


def with_subagents(own: Iterable[Event], others: Iterable[Event]) -> Iterator[Event]:
    """A subagent's tool calls go into the turn during which it made them."""
    kept = {(event.kind, event.id): event for event in subagents_share(others)}.values()
    return heapq.merge(own, sorted(kept, key=attrgetter("at")), key=attrgetter("at"))
