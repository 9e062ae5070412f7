"""JSON Lines of any size, which an agent may be writing at this moment."""

import heapq
import json
import os
import re
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from memwiki import limits
from memwiki.sources.events import Event, subagents_share
from memwiki.text.dates import parse_moment
from memwiki.text.encoding import open_text
from memwiki.text.prose import counted

Record = dict[str, Any]
UNSEEN = "memwiki: unseen"
"""Marks a record on a line that the first release could not read."""

_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{4000,}+")
_FILLED = re.compile(r"[^\s\ufeff\0]")
_RECORD = re.compile(r'\{"(?:timestamp|parentUuid)":')
_NAME = re.compile(r".*\.jsonl(?:\.(?:gz|zst|xz))?|(?:session|rollout)-.*\.json")
_DECODER, _MOST_ON_A_LINE = json.JSONDecoder(), 20


class Session(NamedTuple):
    agent: str
    """Its name in `sources`."""
    id: str
    folder: str
    """Where the agent worked; empty if that is not known."""
    events: Iterator[Event]
    is_helper: bool = False
    """A subagent's, or that of a program which judges another session."""


class Remarks(NamedTuple):
    problems: list[str]
    left_out: list[str]


def moved_folder(variable: str, usual: str) -> Path:
    """`usual` is under the home folder."""
    return Path(os.environ.get(variable) or Path.home() / usual).expanduser().absolute()


def transcripts_under(folder: Path) -> list[Path]:
    """With what looks like one, so that an unknown format is named; less subagents' files."""
    found = [folder / "state.db", folder / "opencode.db"]
    for place, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != "subagents"]
        found += [Path(place, name) for name in files if _NAME.fullmatch(name)]
    return sorted(path for path in found if path.is_file())


def records(path: Path, remarks: Remarks | None = None) -> Iterator[Record]:
    """A half-written last line is left for the next run."""
    damaged, huge = [], []
    with open_text(path, "replace", newline="\n") as file:
        for number, (line, was_long) in enumerate(_lines(file), 1):
            found, is_whole = _values(line)
            is_unseen = was_long or not is_whole or len(found) > 1
            for record in (value for value in found if isinstance(value, dict)):
                yield record | {UNSEEN: True} if is_unseen else record
            huge += [number] * (was_long and not line)
            damaged += [number] * (not is_whole and line.endswith("\n"))
    if damaged and remarks:
        more = f", nor are {len(damaged) - 1} more lines" * bool(damaged[1:])
        remarks.problems.append(f"{path}:{damaged[0]}: not valid JSON{more}. The rest was read.")
    if huge and remarks:
        remarks.left_out.append(
            f"Left out {counted(len(huge), 'line')} of {path}, from line {huge[0]} on, with over "
            f"{limits.TURN_LINE_CHARS // limits.MIB} MiB of text. Shorten a line to have it read."
        )


def _lines(file: TextIO) -> Iterator[tuple[str, bool]]:
    """A long line comes without its images, and empty if it is still too long."""
    while line := file.readline(limits.TURN_LINE_CHARS):
        was_long = len(line) == limits.TURN_LINE_CHARS and not line.endswith("\n")
        piece, line = line, _BASE64.sub("", line) if was_long else line
        while was_long and piece and not piece.endswith("\n"):
            piece = file.readline(limits.TURN_LINE_CHARS)
            line += _BASE64.sub("", piece) if len(line) <= limits.TURN_LINE_CHARS else ""
        yield line if len(line) <= limits.TURN_LINE_CHARS else "", was_long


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


def with_subagents(own: Iterable[Event], others: Iterable[Event]) -> Iterator[Event]:
    """A subagent's tool calls go into the turn during which it made them."""
    kept = {(event.kind, event.id): event for event in subagents_share(others)}.values()
    return heapq.merge(own, sorted(kept, key=attrgetter("at")), key=attrgetter("at"))
