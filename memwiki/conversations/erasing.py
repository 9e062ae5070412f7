"""Take what was forgotten, switched off or has expired out of the conversations, for good."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import TYPE_CHECKING, NamedTuple

from memwiki.conversations.store import Conversation, Erased, Store, by_prompt
from memwiki.conversations.switches import Switches
from memwiki.text.prose import sentences, without_sentences

if TYPE_CHECKING:
    from memwiki.conversations.events import StoredEvent

INDEX_FILES = "search-*"


class Erasure(NamedTuple):
    """What is to go."""

    names: Set[str] = frozenset()
    """Whole conversations, with the copies of their turns that forks have."""
    keys: Set[str] = frozenset()
    """Turns, by the key of any of their events."""
    gives_away: Callable[[str], bool] | None = None
    """Sentences and names of files, wherever they are."""


def touched_by(store: Store, erasure: Erasure) -> dict[str, list[str]]:
    """The conversations that it would change, by name, each with the sentences that it loses."""
    return {
        conversation.name: [s for s in _sentences(conversation.events) if s not in left]
        for conversation, kept in _changed(store, erasure)
        for left in [set(_sentences(kept))]
    }


def erase(store: Store, erasure: Erasure) -> None:
    """Keys are noted first, so that a crash brings nothing back."""
    if not store.folder.is_dir():
        return
    with store.locked():
        for conversation, kept in _changed(store, erasure):
            left = {event.key: event for event in kept}
            store.note_erased(
                prompt_keys([conversation]) - prompt_keys([conversation._replace(events=kept)]),
                (event.key for event in conversation.events if left.get(event.key, event) != event),
            )
            if kept:
                store.write(conversation._replace(events=kept), has_grown=False)
            else:
                store.file(conversation.name).unlink()
            _drop_index(store)
        store.note_erased(erasure.keys)


def erase_overdue(store: Store, forgotten: Set[str], switches: Switches) -> None:
    """`forgotten` has the ledger's keys, which is all that arrives of a teammate's `forget`."""
    if names := {name for name in switches.never_captured() if store.file(name).exists()}:
        _delete(store, names)
        _drop_index(store)
    if forgotten and (keys := forgotten - store.erased().with_their_turns):
        erase(store, Erasure(keys=keys))


def expire(store: Store, days: int) -> None:
    oldest = time.time() - days * 86_400
    if names := {name for name, info in store.files().items() if info.st_mtime < oldest}:
        _delete(store, names)


def prompt_keys(conversations: Iterable[Conversation | None]) -> set[str]:
    """Where the proxy saw one, also its time, which tells the same turn in a transcript."""
    prompts = [(one, turn[0]) for one in conversations if one for turn in by_prompt(one.events)]
    times = {f"{one.name}@{prompt.at}" for one, prompt in prompts if prompt.is_proxied}
    return {prompt.key for _, prompt in prompts} | times


def without_erased(
    events: Sequence["StoredEvent"], stored: Sequence["StoredEvent"], erased: Erased
) -> list["StoredEvent"]:
    """An event that was erased in part keeps the words that it has in the store, if any."""
    old = {event.key: event for event in stored if event.key in erased.in_part}
    return [
        old.get(event.key, event.without_words().replaced(named=())).replaced(
            withdrawal_reason=event.withdrawal_reason
        )
        if event.key in erased.in_part
        else event
        for event in _without_turns(events, erased.with_their_turns)
    ]


def _delete(store: Store, names: Set[str]) -> None:
    """A turn that another conversation has too, as a fork or its original, stays there."""
    with store.locked():
        held = prompt_keys(map(store.read, store.files().keys() - names))
        store.note_erased(prompt_keys(map(store.read, names)) - held)
        for name in names:
            store.file(name).unlink(missing_ok=True)


def _drop_index(store: Store) -> None:
    """A text index keeps the words of deleted rows, so it is built anew."""
    for file in store.folder.glob(INDEX_FILES):
        file.unlink(missing_ok=True)


def _sentences(events: Sequence["StoredEvent"]) -> Iterator[str]:
    lines = (line for event in events for _, text in event.passages for line in text.splitlines())
    return (sentence for line in lines for sentence in sentences(line))


def _changed(store: Store, erasure: Erasure) -> Iterator[tuple[Conversation, list["StoredEvent"]]]:
    """Each with the events that it keeps."""
    names, keys, gives_away = erasure
    keys = keys | prompt_keys(map(store.read, names))
    for name in sorted(store.files()):
        conversation = store.read(name) if name in names or keys or gives_away else None
        if conversation:
            kept = [] if name in names else list(_without_turns(conversation.events, keys))
            kept = [_cleared(event, gives_away) for event in kept] if gives_away else kept
            if kept != conversation.events:
                yield conversation, kept


def _without_turns(events: Sequence["StoredEvent"], keys: Set[str]) -> Iterator["StoredEvent"]:
    for group in by_prompt(events):
        if not any(event.key in keys for event in group):
            yield from group


def _cleared(event: "StoredEvent", gives_away: Callable[[str], bool]) -> "StoredEvent":
    lists = {name: getattr(event, name) or () for name in ("edited", "read", "named", "tasks")}
    said = [text for _, text in event.passages]
    if not any(map(gives_away, [*said, *(text for texts in lists.values() for text in texts)])):
        return event
    kept = {name: [t for t in texts if not gives_away(t)] for name, texts in lists.items() if texts}
    passages = ([who, without_sentences(text, gives_away)] for who, text in event.passages)
    return event.replaced(passages=[pair for pair in passages if pair[1].strip()], **kept)
