"""An event as it is stored: one line of a conversation's file. A search does without this."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, json
from msgspec.structs import replace


class StoredEvent(Struct, omit_defaults=True, gc=False):
    key: str
    """Of the event before redaction, so it cannot be worked out again."""
    at: int
    kind: str
    """`prompt` only where a turn starts."""
    passages: Sequence[Sequence[str]] = ()
    """Each a speaker and their words."""
    edited: Sequence[str] = ()
    read: Sequence[str] = ()
    named: Sequence[str] = ()
    """Whatever may be a path, for a later `excludePaths`. It is never shown."""
    tool: str = ""
    commits: Sequence[str] = ()
    tasks: Sequence[str] | None = None
    """An empty list says that all are done."""
    withdrawal_reason: str = ""
    is_keyless: bool = False
    is_withheld: bool = False
    is_proxied: bool = False

    def replaced(self, **changes: Any) -> "StoredEvent":
        return replace(self, **changes)

    def without_words(self) -> "StoredEvent":
        return self.replaced(passages=(), edited=(), read=(), tasks=None)


event_in = json.Decoder(StoredEvent).decode
line_of = json.Encoder().encode
