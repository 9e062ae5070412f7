"""Add what passed through the proxy to a conversation, exchange by exchange."""

from collections.abc import Iterable
from contextlib import suppress

from memwiki.capture.redaction import Privacy, SessionCapture
from memwiki.conversations.store import Conversation, Store, name_of
from memwiki.limits import MIB
from memwiki.sources.events import NOTE, Event
from memwiki.sources.paths import Place
from memwiki.sources.redaction import as_a_name
from memwiki.store.workspace import Workspace
from memwiki.text.dates import now_ms
from memwiki.wiki.sessions import TOOL

CAP_BYTES = 10 * MIB
PARTIAL = Event(
    NOTE,
    0,
    "Partial: the conversation passed 10 MB, and the rest was not captured.",
    speaker=TOOL,
    is_keyless=True,
)


class ProxiedSession:
    def __init__(self, workspace: Workspace, session: str) -> None:
        self._session, self._project = as_a_name(session), workspace.project
        place = Place("" if workspace.is_global else str(workspace.top), self._project)
        self._capture = SessionCapture(self._session, self._project, place)

    def stored(self, events: Iterable[Event], privacy: Privacy) -> Conversation:
        stored = [e._replace(is_proxied=True) for e in self._capture.stored(events, privacy)]
        return Conversation(self._session, self._project, privacy.redactor.fingerprint, stored)

    def add(self, store: Store, events: Iterable[Event], privacy: Privacy) -> None:
        conversation = self.stored(events, privacy)
        if conversation.events and size_of(store, self._session) < CAP_BYTES:
            with store.locked():
                store.append(conversation)
                if size_of(store, self._session) >= CAP_BYTES:
                    store.append(self.stored([PARTIAL._replace(at=now_ms())], privacy))


def size_of(store: Store, session: str) -> int:
    with suppress(FileNotFoundError, NotADirectoryError):
        return store.file(name_of(as_a_name(session))).stat().st_size
    return 0
