"""From an exchange to this machine's conversations."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from memwiki.capture.proxied import ProxiedSession
from memwiki.capture.redaction import Privacy
from memwiki.conversations.store import store_of
from memwiki.conversations.switches import OFF, Switches, switch_in
from memwiki.errors import quiet
from memwiki.fronts.proxy.history import Message
from memwiki.index.personal_notes import echoes_of_personal_notes
from memwiki.privacy.secrets import REDACTED
from memwiki.sources.events import PROMPT, Event, message_events
from memwiki.sources.shell import paths_in
from memwiki.store.settings import load_configuration
from memwiki.store.workspace import Workspace

_MOST_FOLLOWED = 200


class Capture:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.store = workspace, store_of(workspace)
        self._sessions: dict[str, ProxiedSession] = {}
        """The latest comes last."""

    def add(
        self, session: str, earlier: Sequence[Message], new: Sequence[Event], keys: Sequence[str]
    ) -> None:
        """The rules are read afresh, so that a new one holds from the next turn."""
        workspace, switches = self._workspace, Switches()
        redactor = load_configuration(workspace, quiet, None).redactor
        privacy = Privacy(redactor, echoes_of_personal_notes(workspace))
        if not (followed := self._sessions.pop(session, None)):
            # The turn may have begun before the proxy did, and with a private or excluded start.
            followed = ProxiedSession(workspace, session)
            followed.stored(_as_captured(_turn_so_far(earlier), keys), privacy, switches)
        self._sessions = dict([*self._sessions.items(), (session, followed)][-_MOST_FOLLOWED:])
        followed.add(self.store, _as_captured(new, keys), privacy, switches)


def _as_captured(events: Sequence[Event], keys: Sequence[str]) -> Iterator[Event]:
    """Redact the client's keys. Clients put attached files into the prompt, so its paths count."""
    for event in events:
        text = event.text
        for key in keys:
            text = text.replace(key, REDACTED)
        named = paths_in(text) if event.kind == PROMPT else event.named
        public = (path for path in named if not any(key in path for key in keys))
        yield replace(event, text=text, named=tuple(public))


def _turn_so_far(messages: Sequence[Message]) -> list[Event]:
    """A turn that switched memory off gives nothing: the `!/memory-on` since is in no message."""
    events: list[Event] = []
    for message in reversed(messages):
        events[:0] = (found := list(message_events(message, 0)))
        if any(event.kind == PROMPT for event in found):
            break
    return [] if any(e.kind == PROMPT and switch_in(e.text) == OFF for e in events) else events
