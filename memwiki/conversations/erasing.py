"""Take what was forgotten, switched off or has expired out of the conversations, for good."""

import time
from collections.abc import Callable, Iterator, Sequence, Set
from typing import NamedTuple

from memwiki.conversations.store import Conversation, Erased, Store, StoredEvent, by_prompt
from memwiki.conversations.switches import Switches
from memwiki.text.prose import without_sentences

INDEX_FILES = "search-*"


class Erasure(NamedTuple):
    """What is to go."""

    names: Set[str] = frozenset()
    """Whole conversations."""
    keys: Set[str] = frozenset()
    """Turns, by the key of any of their events."""
    gives_away: Callable[[str], bool] | None = None
    """Sentences and names of files, wherever they are."""


def touched_by(store: Store, erasure: Erasure) -> list[str]:
    """The names of the conversations that it would change."""
    return [conversation.name for conversation, _ in _changed(store, erasure)]


def erase(store: Store, erasure: Erasure) -> None:
    """A text index keeps the words of deleted rows, so it goes, and is built anew."""
    if store.folder.is_dir() and _erase(store, erasure):
        for file in store.folder.glob(INDEX_FILES):
            file.unlink(missing_ok=True)


def erase_overdue(store: Store, forgotten: Set[str], switches: Switches) -> None:
    """`forgotten` has the ledger's keys, which is all that arrives of a teammate's `forget`."""
    names = {name for name in switches.never_captured() if store.file(name).exists()}
    keys = forgotten - store.erased().with_their_turns if forgotten else forgotten
    if names or keys:
        erase(store, Erasure(names, keys))


def expire(store: Store, days: int) -> None:
    oldest = time.time() - days * 86_400
    if names := {name for name, info in store.files().items() if info.st_mtime < oldest}:
        _erase(store, Erasure(names))


def without_erased(
    events: Sequence[StoredEvent], stored: Sequence[StoredEvent], erased: Erased
) -> list[StoredEvent]:
    """An event that was erased in part keeps the words that it has in the store, if any."""
    old = {event.key: event for event in stored if event.key in erased.in_part}
    return [
        old.get(event.key, event.without_words()._replace(named=()))._replace(
            withdrawal_reason=event.withdrawal_reason
        )
        if event.key in erased.in_part
        else event
        for event in _without_turns(events, erased.with_their_turns)
    ]


def _erase(store: Store, erasure: Erasure) -> bool:
    """Says whether anything went. Keys are noted first, so that a crash brings nothing back."""
    has_changed = False
    with store.locked():
        for conversation, kept in _changed(store, erasure):
            has_changed, left = True, {event.key: event for event in kept}
            firsts = (events[0] for events in by_prompt(conversation.events))
            store.note_erased(
                (event.key for event in firsts if event.key not in left),
                (event.key for event in conversation.events if left.get(event.key, event) != event),
            )
            if kept:
                store.write(conversation._replace(events=kept), has_grown=False)
            else:
                store.file(conversation.name).unlink()
        store.note_erased(erasure.keys)
    return has_changed


def _changed(store: Store, erasure: Erasure) -> Iterator[tuple[Conversation, list[StoredEvent]]]:
    """Each with the events that it keeps."""
    names, keys, gives_away = erasure
    for name in sorted(store.files()):
        conversation = store.read(name) if name in names or keys or gives_away else None
        if conversation:
            kept = [] if name in names else list(_without_turns(conversation.events, keys))
            kept = [_cleared(event, gives_away) for event in kept] if gives_away else kept
            if kept != conversation.events:
                yield conversation, kept


def _without_turns(events: Sequence[StoredEvent], keys: Set[str]) -> Iterator[StoredEvent]:
    for group in by_prompt(events):
        if not any(event.key in keys for event in group):
            yield from group
        elif group[0].is_proxied:  # its time tells which turn of the transcript is the same
            yield group[0].without_words()._replace(named=())


def _cleared(event: StoredEvent, gives_away: Callable[[str], bool]) -> StoredEvent:
    lists = {name: getattr(event, name) or () for name in ("edited", "read", "named", "tasks")}
    said = [text for _, text in event.passages]
    if not any(map(gives_away, [*said, *(text for texts in lists.values() for text in texts)])):
        return event
    kept = {name: [t for t in texts if not gives_away(t)] for name, texts in lists.items() if texts}
    passages = ([who, without_sentences(text, gives_away)] for who, text in event.passages)
    return event._replace(passages=[pair for pair in passages if pair[1].strip()], **kept)  # type: ignore[arg-type]
