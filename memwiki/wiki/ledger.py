"""The ledger's lines: which observations are done, and which claims rest on them."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memwiki.text.dates import LAST_MOMENT
from memwiki.text.encoding import decode
from memwiki.text.lines import split_lines
from memwiki.wiki.names import LEDGER

BASELINE, LISTED = f"{LEDGER}/baseline.jsonl", f"{LEDGER}/listed.jsonl"
FIRST_PASS = f"{LEDGER}/first-pass."
VERSION = 1
_LISTS = (
    "files",
    "added",
    "confirmed",
    "removed",
    "retired",
    "forgotten",
    "rules",
    "commits",
    "repeated",
)
FORGOTTEN, WITHDRAWN = "forgotten", "withdrawn"


@dataclass
class Entry:
    key: str
    state: str = "ingested"
    at: int = 0
    rev: int = 0
    """Counts up with each later line for the same key, since the lines' order means nothing."""
    editor: str = ""
    source: str = ""
    """Empty for claude-mem."""
    files: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    confirmed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    """Claims that no longer rest on this observation."""
    retired: list[str] = field(default_factory=list)
    superseded: dict[str, str] = field(default_factory=dict)
    """From the claim that was struck through to the one that stands."""
    disputed: dict[str, str] = field(default_factory=dict)
    """From a claim that a person holds to the one added against it."""
    forgotten: list[str] = field(default_factory=list)
    """The ids of claims, and the hashes of titles, that `forget` removed."""
    reading: int = 0
    """Of a turn: how it was read. The first release wrote none."""
    quoted: dict[str, str] = field(default_factory=dict)
    """From a claim to the ids of the passages that it rests on, with spaces between."""
    rules: list[str] = field(default_factory=list)
    """Those of its claims that are rules, so that one which a person deleted is known for it."""
    dismissed: dict[str, str] = field(default_factory=dict)
    """From a claim to the state of the code in which a person found it still true."""
    commits: list[str] = field(default_factory=list)
    """Of a turn: the keys that its commits have in the git history."""
    unlisted: bool = False
    """It was ingested off the default branch, where the shared lists are left alone."""
    judged: bool = False
    """Of a turn: its page got only what a model judged. Earlier releases copied more."""
    prompt: str = ""
    """Of a saying: the key of the event that began its turn."""

    repeated: list[str] = field(default_factory=list)
    """The ids of rules that a person had written by hand, and that were said again."""
    written: dict[str, str] = field(default_factory=dict)
    """From a rule to the handle of the instruction file's line that has it."""
    by: str = ""
    """Where it has a rule: a hash of the git identity of whoever said that."""
    filed: int = 0
    """Where it has a rule: when that was filed."""

    def line(self) -> str:
        return _line({name: value for name, value in vars(self).items() if value})


def baseline_line(epoch_ms: int) -> str:
    """Everything up to this moment was ingested before the wiki had a ledger."""
    return _line({"before": epoch_ms})


def listed_line(keys: Iterable[str]) -> str:
    """The shared lists have caught up with these."""
    return _line({"listed": sorted(keys)})


def listed_in(data: bytes | None) -> set[str]:
    return {key for record in _records(data or b"") for key in _texts(record.get("listed"))}


def first_pass_line(keys: Iterable[str], reader: str) -> str:
    """The first pass has read these sayings. Only those that gave a rule have an entry."""
    return _line({"read": sorted(keys), "by": reader})


def read_in_first_pass(data: bytes, reader: str = "") -> set[str]:
    records = (record for record in _records(data) if reader in ("", record.get("by")))
    return {key for record in records for key in _texts(record.get("read"))}


def _line(fields: dict[str, Any]) -> str:
    return json.dumps({"v": VERSION, **fields}, ensure_ascii=False, separators=(",", ":"))


class Missing(NamedTuple):
    """What the pages lack of one observation."""

    entry: bool
    """Its section on its session's page."""
    claims: list[str]
    """Empty where any of them stands."""


class Ledger(NamedTuple):
    entries: list[Entry]
    before: int
    is_newer: bool


def read_ledger(data: bytes) -> Ledger:
    entries, before, is_newer = [], 0, False
    for record in _records(data):
        is_newer |= _integer(record.get("v")) > VERSION
        before = max(before, _integer(record.get("before")))
        if isinstance(key := record.get("key"), str) and key.isascii():
            entry = Entry(
                key, str(record.get("state", "ingested")), rev=_integer(record.get("rev"))
            )
            entry.reading = _integer(record.get("reading"))
            entry.unlisted = record.get("unlisted") is True
            entry.judged = record.get("judged") is True
            entry.at = min(_integer(record.get("at")), LAST_MOMENT)
            entry.filed = _integer(record.get("filed"))
            for name in ("editor", "source", "prompt", "by"):
                setattr(entry, name, "".join(_texts([record.get(name)])))
            for name in _LISTS:
                setattr(entry, name, _texts(record.get(name)))
            for name in ("superseded", "disputed", "quoted", "dismissed", "written"):
                pairs = found.items() if isinstance(found := record.get(name), dict) else ()
                setattr(entry, name, dict(pair for pair in pairs if _texts(list(pair))[1:]))
            entries.append(entry)
    # No later line lifts it, such as that of a teammate who took the observation again meanwhile.
    forgotten = {entry.key for entry in entries if entry.state == FORGOTTEN}
    for entry in entries:
        entry.state = FORGOTTEN if entry.key in forgotten else entry.state
    return Ledger(entries, before, is_newer)


def entries_since(before: bytes | None, after: bytes | None) -> list[Entry]:
    """The lines that a later version of a file has added."""
    known = set(decode(before or b"")[0].splitlines())
    new = (line for line in decode(after or b"")[0].splitlines() if line not in known)
    return read_ledger("\n".join(new).encode(errors="replace")).entries


def without_entries(data: bytes, entries: Collection[Entry]) -> bytes:
    """Only for lines that were never committed."""
    lines = data.splitlines(keepends=True)
    return b"".join(n for n in lines if not any(e in entries for e in read_ledger(n).entries))


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Of one observation's lines, the one that gives its state comes last."""
    return sorted(entries, key=lambda entry: (entry.rev, entry.state == "ingested"))


def rests_in(entries: Iterable[Entry]) -> dict[tuple[str, str], int]:
    """Each claim with an observation that it rests on, and that observation's time."""
    rests: dict[tuple[str, str], int] = {}
    for entry in in_order(entries):
        for claim in entry.removed:
            rests.pop((claim, entry.key), None)
        rests |= {(claim, entry.key): entry.at for claim in (*entry.added, *entry.confirmed)}
    return rests


def dismissals_in(entries: Iterable[Entry]) -> set[tuple[str, str]]:
    """Each claim and state. A later line for the same observation may take one back."""
    ordered = in_order(entry for entry in entries if entry.dismissed)
    latest = {(e.key, claim): state for e in ordered for claim, state in e.dismissed.items()}
    return {(claim, state) for (_, claim), state in latest.items() if state}


def _records(data: bytes) -> Iterator[dict[str, Any]]:
    for line in split_lines(decode(data)[0]):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            continue  # a conflict marker or a blank line must not hide the lines around it
        if isinstance(record, dict):
            yield record


def _integer(value: object) -> int:
    return value if isinstance(value, int) and 0 <= value < 2**62 else 0


def _texts(value: object) -> list[str]:
    items = value if isinstance(value, list) else []
    return [item for item in items if isinstance(item, str) and item.isprintable()]
