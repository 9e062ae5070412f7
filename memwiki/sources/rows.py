"""claude-mem's rows, from any version and any container, as observations."""

import hashlib
import json
import math
import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from memwiki.sources.observation import SUMMARY, RawRow
from memwiki.text.dates import LAST_MOMENT, day_of, parse_moment
from memwiki.text.encoding import legible
from memwiki.text.words import name_parts
from memwiki.wiki.sessions import SUMMARY_LABELS

Row = Mapping[str, Any]
_CONTENT = ("title", "subtitle", "narrative", "text", "facts")


class BadRowError(ValueError):
    pass


@lru_cache(maxsize=512)
def _column(name: str) -> str:
    return "_".join(name_parts(name)).lower()


def parse_row(raw: object, sessions: Mapping[str, str]) -> RawRow:
    """`sessions` maps a memory session id to its content session id, which does not change."""
    if not isinstance(raw, Mapping):
        raise BadRowError("it is not a JSON object")
    row = {_column(name): value for name, value in raw.items()}
    is_summary = "type" not in row and any(name in row for name in ("request", *SUMMARY_LABELS))
    if not is_summary and not any(name in row for name in _CONTENT):
        raise BadRowError("it has no title, narrative, text or facts")
    at = _moment(row)
    memory_id = _text(row, "memory_session_id").strip() or _text(row, "sdk_session_id").strip()
    lasting = (
        sessions.get(memory_id) or _text(row, "content_session_id") or _text(row, "session_id")
    )
    ids = tuple(dict.fromkeys(filter(None, [lasting.strip(), memory_id])))
    number = _text(row, "id").strip()
    spent = _text(row, "discovery_tokens").strip()
    shared: dict[str, Any] = {
        "discovery_tokens": int(spent) if spent.isdecimal() and len(spent) < 12 else 0,
        "at": at,
        "session_ids": ids or (f"unknown-{day_of(at)}",),
        "project": unicodedata.normalize("NFC", _text(row, "project").strip()),
        "merged_into": _text(row, "merged_into_project").strip(),
        "files_read": _list(row.get("files_read"), paths=True),
        "files_modified": _list(row.get("files_modified") or row.get("files_edited"), paths=True),
    }
    if is_summary:
        parts = {name: _text(row, name) for name in ("request", *SUMMARY_LABELS)}
        # The worker's list route leaves `notes` out, so it is no part of the key.
        key = _key(at, SUMMARY, *(text for name, text in parts.items() if name != "notes"))
        facts = tuple(
            f"{label}: {parts[n]}" for n, label in SUMMARY_LABELS.items() if parts[n].strip()
        )
        return RawRow(key=key, type=SUMMARY, title=parts["request"], facts=facts, **shared)
    kind, title, narrative, text = (_text(row, n) for n in ("type", "title", "narrative", "text"))
    facts = _list(row.get("facts"))
    return RawRow(
        key=_key(at, kind, title, narrative, text, *(() if title or narrative or text else facts)),
        type=kind.strip().lower() or "note",
        title=title,
        source_id=int(number) if number.isdecimal() and len(number) < 19 else None,
        subtitle=_text(row, "subtitle"),
        narrative="\n".join(dict.fromkeys(filter(None, [narrative, text]))),
        facts=facts,
        concepts=_list(row.get("concepts")),
        **shared,
    )


def session_ids(rows: object) -> dict[str, str]:
    """Memory session id to content session id, from session rows."""
    found = [row for row in (rows if isinstance(rows, list) else []) if isinstance(row, Mapping)]
    return {_text(row, "memory_session_id"): _text(row, "content_session_id") for row in found}


def _key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, separators=(",", ":")).encode()).hexdigest()[:16]


def _text(row: Row, name: str) -> str:
    return _as_text(row.get(name))


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if value is None or isinstance(value, str):
        return legible(value or "")
    return json.dumps(value, ensure_ascii=False, default=str)


def _list(value: object, *, paths: bool = False) -> tuple[str, ...]:
    """A JSON array, a string that holds one, or plain text."""
    if isinstance(value, str | bytes):
        text = _as_text(value)
        try:
            value = json.loads(text, strict=False)
        except (ValueError, RecursionError):
            value = re.split(r"[,;\n]", text) if paths else text
    items = (_as_text(item).strip() for item in (value if isinstance(value, list) else [value]))
    return tuple(item for item in items if item)


def _moment(row: Row) -> int:
    try:
        number = float(re.sub(r"[,_\s]", "", _text(row, "created_at_epoch")))
    except ValueError:
        number = math.nan
    # Below 10^11, milliseconds would mean a date before 1973: the number is in seconds.
    number *= 1000 if number < 1e11 else 1
    moment = round(number) if 0 <= number < LAST_MOMENT else parse_moment(_text(row, "created_at"))
    if moment is None:
        moment = parse_moment(_text(row, "created_at_epoch"))
    if moment is None or not 0 <= moment < LAST_MOMENT:
        raise BadRowError("it has no usable `created_at_epoch` or `created_at`")
    return moment
