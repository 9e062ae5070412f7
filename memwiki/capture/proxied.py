"""Add what passed through the proxy to a conversation, exchange by exchange."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from memwiki.capture.merging import is_in_the_transcript
from memwiki.capture.redaction import Privacy, SessionCapture
from memwiki.conversations.events import StoredEvent
from memwiki.conversations.store import Conversation, Store, by_prompt, name_of
from memwiki.conversations.switches import Switches
from memwiki.limits import MIB
from memwiki.sources.events import NOTE, PROMPT, Event
from memwiki.sources.observation import NO_TURN
from memwiki.sources.paths import Place, spelled_alike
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
        self._worktree = "" if workspace.is_global else spelled_alike(str(workspace.top))
        place = Place("" if workspace.is_global else str(workspace.top), workspace.folder)
        self._capture = SessionCapture(self._project, place)
        self._skips_turn: bool | None = None

    def stored(self, events: Iterable[Event], privacy: Privacy, switches: Switches) -> Conversation:
        stored = [e.replaced(is_proxied=True) for e in self._capture.stored(events, privacy)]
        while self._capture.switches:
            switches.note(self._session, *self._capture.switches.pop(0))
        rules = privacy.redactor.fingerprint
        return Conversation(self._session, self._project, rules, stored, self._worktree)

    def add(
        self, store: Store, events: Iterable[Event], privacy: Privacy, switches: Switches
    ) -> None:
        conversation = self.stored(events, privacy, switches)
        if not conversation.events or size_of(store, self._session) >= CAP_BYTES:
            return
        with store.locked():
            if kept := list(self._not_skipped(store, conversation)):
                store.append(conversation._replace(events=kept))
            if size_of(store, self._session) >= CAP_BYTES:
                store.append(self.stored([replace(PARTIAL, at=now_ms())], privacy, switches))

    def _not_skipped(self, store: Store, fresh: Conversation) -> Iterator[StoredEvent]:
        for group in by_prompt(fresh.events):
            if group[0].kind == PROMPT or self._skips_turn is None:
                before = store.read(fresh.name)
                self._skips_turn = before is not None and _is_to_skip(group[0], before.events)
            if not self._skips_turn:
                yield from group


def _is_to_skip(first: StoredEvent, before: list[StoredEvent]) -> bool:
    """A turn stays the transcript's if that came first, and stays private through a restart."""
    if first.kind == PROMPT:
        return is_in_the_transcript(first, before)
    return any(
        not event.is_proxied or event.is_withheld or event.withdrawal_reason == NO_TURN
        for turn in by_prompt(before)[-1:]
        for event in turn
    )


def size_of(store: Store, session: str) -> int:
    with suppress(FileNotFoundError, NotADirectoryError):
        return store.file(name_of(as_a_name(session))).stat().st_size
    return 0
