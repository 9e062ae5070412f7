"""Observations in a file: a claude-mem export, a JSON array or JSON Lines."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from memwiki import limits
from memwiki.errors import MemwikiError
from memwiki.sources.observation import RawRow
from memwiki.sources.rows import BadRowError, parse_row, session_ids
from memwiki.sources.source import Selection, Source
from memwiki.store.files import parse_json
from memwiki.text.encoding import NOT_TEXT, STRAY_BYTE, open_text

_CONTAINERS = ("observations", "items", "summaries", "sessions")
_MOST_PROBLEMS = 1000
_ROW_BY_ROW = "Use JSON Lines or the database, which are read row by row."


class Dump(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self.path = path

    def read(self, selection: Selection) -> Iterator[RawRow]:
        found = False
        with open_text(self.path, "surrogateescape") as file:
            for place, value in self._values(file):
                for observation in self._observations(place, value):
                    found = True
                    yield observation
                if len(self.problems) > _MOST_PROBLEMS and not found:
                    break
        if self.problems and not found:
            raise MemwikiError(
                f"{self.problems[0]}\n"
                "--from takes a claude-mem database or export, JSON, JSON Lines, or transcripts."
            )

    def _values(self, file: TextIO) -> Iterator[tuple[str, Any]]:
        if not self._has_a_value_a_line(file):
            yield self.label, self._document(file)
            return
        for number, line in self._lines(file):
            if STRAY_BYTE.search(line):
                self.problems.append(f"{self.path}:{number}: {NOT_TEXT}.")
                continue
            try:
                yield f"{self.path}:{number}", parse_json(line.rstrip(","))
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "it is nested too deeply")
                self.problems.append(f"{self.path}:{number}: not valid JSON: {cause}.")

    def _lines(self, file: TextIO) -> Iterator[tuple[int, str]]:
        file.seek(0)
        for number, line in enumerate(iter(lambda: file.readline(limits.DUMP_LINE_CHARS), ""), 1):
            if len(line) == limits.DUMP_LINE_CHARS:
                self.problems.append(f"{self.path}:{number}: the line is over the limit of 16 MiB.")
                _skip_to_next_line(file, line)
                continue
            line = line.strip("\ufeff \t\r\n")  # files that were joined may each have a mark
            if line and not line.startswith(("#", "//")):
                yield number, line

    def _has_a_value_a_line(self, file: TextIO) -> bool:
        start = file.read(limits.MIB).lstrip()
        lines = [line.strip() for line in start.split("\n", 20)[:20]]
        if start.startswith("["):
            return len(lines) > 1 and lines[0].endswith("]") and lines[1].startswith("[")
        if not lines[1:]:  # the first line goes on
            _skip_to_next_line(file, start)
            return file.read(100).lstrip().startswith("{")
        # One broken line at the top must not make the rest look like one document.
        whole = [n for n, line in enumerate(lines) if line.startswith("{") and line.endswith("}")]
        return bool(whole) and lines[0][-1:] not in ("{", "[")

    def _document(self, file: TextIO) -> Any:
        if self.path.stat().st_size > limits.JSON_DUMP_BYTES:
            raise MemwikiError(
                f"{self.path} is over the limit of {limits.JSON_DUMP_BYTES // limits.MIB} MiB for "
                f"one JSON document.\n{_ROW_BY_ROW}"
            )
        file.seek(0)
        try:
            if STRAY_BYTE.search(text := file.read()):
                raise MemwikiError(f"{self.path}: {NOT_TEXT}.")
            return _parse_documents(text)
        except MemoryError:
            raise MemwikiError(f"{self.path} does not fit in memory.\n{_ROW_BY_ROW}") from None
        except json.JSONDecodeError as error:
            self.problems.append(f"{self.path}:{error.lineno}: not valid JSON: {error.msg}.")
        except (ValueError, RecursionError):
            self.problems.append(f"{self.path}: the JSON is nested too deeply.")
        return []

    def _observations(self, place: str, value: Any) -> Iterator[RawRow]:
        rows, sessions = value if isinstance(value, list) else [value], {}
        if isinstance(value, dict) and any(isinstance(value.get(n), list) for n in _CONTAINERS):
            sessions = session_ids(value.get("sessions"))
            lists = {n: value[n] for n in _CONTAINERS if isinstance(value.get(n), list)}
            # In a search result `sessions` holds summaries; in an export, sessions.
            lists["sessions"] = [
                row
                for row in lists.get("sessions", [])
                if isinstance(row, dict) and "request" in row
            ]
            rows = [row for listed in lists.values() for row in listed]
        for number, row in enumerate(rows, 1):
            try:
                yield parse_row(row, sessions)
            except (BadRowError, RecursionError) as error:
                item = "" if row is value else f", item {number}"
                self.problems.append(f"{place}{item}: {error}.")


def _skip_to_next_line(file: TextIO, last_read: str) -> None:
    while last_read and not last_read.endswith("\n"):
        last_read = file.readline(limits.MIB)


def _parse_documents(text: str) -> Any:
    """One JSON value, or several after one another, as `jq` prints JSON Lines."""
    try:
        return parse_json(text) if text.strip() else []
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
    values, position, decoder = [], 0, json.JSONDecoder(strict=False)
    while (position := json.decoder.WHITESPACE.match(text, position).end()) < len(text):  # type: ignore[attr-defined]
        value, position = decoder.raw_decode(text, position)
        values.append(value)
    return values
