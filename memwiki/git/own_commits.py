"""The message of a commit that memwiki makes, and how such a commit is known again.

Hooks and `commitPrefix` change the subject, and a rebase changes the hash. So a trailer names the
change and says what it did: `Memwiki-Change: 3f2a9c1 lines:3 ingest:3 rename`.
"""

import os
import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from memwiki.text.prose import shorten

USUAL_PREFIX = "memwiki:"
FOLD = "fold"
"""This is the verb of a commit that `sync` made of several."""
_TRAILER = re.compile(r"(?m)^Memwiki-Change: (\w{7})(.*)")
_VERBS = (
    r"(?:ingest|rename|merge|remember|import|undo|forget|consolidate|withdraw|record|dismiss"
    r"|decide|recheck|mend|\d+ updates)\b"
)
_WITHOUT_TRAILER = re.compile(rf"(?<!\S){USUAL_PREFIX} ({_VERBS}.*)")
"""The first release wrote only such a subject."""
_INGESTED = re.compile(r"ingest ([\d,]+) obs")
_WIDTH, _MOST_LINES = 100, 100
"""commitlint's conventional rules allow no longer line."""


class OwnChange(NamedTuple):
    name: str
    """These seven hex digits are the trailer's, or else the commit's."""
    subject: str
    verbs: frozenset[str] = frozenset()
    observations: int = 0
    undoes: frozenset[str] = frozenset()
    is_one_write: bool = False
    lines: int | None = None
    """At most so many observations' ledger lines are its own, if that is known."""


def message_for(writes: Sequence[str], prefix: str, ledger_lines: int) -> str:
    """Each write's description is a subject, and perhaps a body."""
    writes = [write.removeprefix(f"{USUAL_PREFIX} ") for write in writes]
    subjects = [write.partition("\n")[0] for write in writes]
    subject, *body = writes[0].split("\n")
    if len(writes) > 1:
        subject, body = f"{len(writes)} updates", ["", *(f"- {line}" for line in subjects[:50])]
    lines = [part for line in body for part in textwrap.wrap(line, _WIDTH) or [""]][:_MOST_LINES]
    notes = " ".join(_joined_notes(writes)) if len(writes) > 1 else _note(writes[0])
    name = os.urandom(4).hex()[:7]
    trailer = textwrap.shorten(f"Memwiki-Change: {name} lines:{ledger_lines} {notes}", _WIDTH)
    return "\n".join([shorten(f"{prefix} {subject}".strip(), _WIDTH), *lines, "", trailer])


def _note(write: str) -> str:
    verb = "".join(re.findall(r"^\w+", write))
    undone = re.search(r"(?m)^Undoes: (\w{7})", write)
    detail = undone[1] if undone else _ingested(write)
    return f"{verb}:{detail}" if detail else verb


def _joined_notes(writes: Sequence[str]) -> list[str]:
    others = dict.fromkeys(_note(write) for write in writes if not _ingested(write))
    ingested = [f"ingest:{count}"] if (count := sum(map(_ingested, writes))) else []
    return [f"writes:{len(writes)}", *ingested, *others]


def _ingested(subject: str) -> int:
    return int(found[1].replace(",", "")) if (found := _INGESTED.match(subject)) else 0


def trailer_of(message: str) -> str:
    """A message with no trailer gets git's own word for the reflog."""
    return found[0] if (found := _TRAILER.search(message)) else "commit"


def changes_named_in(message: str) -> set[str]:
    """A squash merge may list the messages of many commits, and indent them."""
    return {name for name, _ in _TRAILER.findall(re.sub(r"(?m)^[ \t]+", "", message))}


def own_change(commit: str, message: str) -> OwnChange | None:
    """A person's commit has none, and nor has a squash of several."""
    first, trailers = message.partition("\n")[0], _TRAILER.findall(message)
    if len(trailers) > 1:
        return None
    if trailers:
        name, notes = trailers[0][0], [note.partition(":") for note in trailers[0][1].split()]
        subject = "".join(re.findall(rf"(?<!\S){_VERBS}.*", first)) or first
    elif found := _WITHOUT_TRAILER.search(first):
        name, subject = commit[:7], found[1]
        listed = _WITHOUT_TRAILER.findall(message)[1:]
        written = _joined_notes(listed) if listed else [_note(message[found.start(1) :])]
        notes = [note.partition(":") for note in written]
    else:
        return None
    numbers = {word: int(number) for word, _, number in notes if number.isdecimal()}
    is_one_write, count = "writes" not in numbers, numbers.get("ingest", 0)
    return OwnChange(
        name,
        subject,
        frozenset(word for word, _, _ in notes) - {"lines", "writes"},
        count,
        frozenset(other for word, _, other in notes if word == "undo"),
        is_one_write,
        numbers.get("lines", count if is_one_write and count else None),
    )
