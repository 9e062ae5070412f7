"""JSON Lines of any size, which an agent may be writing at this moment."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from memwiki import limits
from memwiki.sources.events import Event
from memwiki.text.dates import parse_moment
from memwiki.text.encoding import open_text

Record = dict[str, Any]


class Session(NamedTuple):
    id: str
    folder: str
    """Where the agent worked; empty if that is not known."""
    events: Iterator[Event]


def records(path: Path, problems: list[str] | None = None) -> Iterator[Record]:
    """A half-written last line is left for the next run. A huge line is an image or an output."""
    with open_text(path, "replace", newline="\n") as file:
        damaged, is_rest = [], False
        for number, line in enumerate(iter(lambda: file.readline(limits.TURN_LINE_CHARS), ""), 1):
            skips, is_rest = is_rest, not line.endswith("\n")
            try:
                record = None if skips or line.isspace() else json.loads(line.lstrip("\ufeff"))
            except (ValueError, RecursionError):
                damaged += [] if is_rest else [number]
                continue
            if isinstance(record, dict):
                yield record
    if damaged and problems is not None:
        more = f", nor are {len(damaged) - 1} more lines" * bool(damaged[1:])
        problems.append(f"{path}:{damaged[0]}: not valid JSON{more}. The rest was read.")


def moment_of(record: Record, otherwise: int) -> int:
    return max(0, parse_moment(str(record.get("timestamp"))) or otherwise)
