"""Join a new reading of a transcript with what is stored of its session."""

import heapq
from collections.abc import Sequence
from operator import attrgetter

from memwiki.conversations.erasing import without_erased
from memwiki.conversations.events import StoredEvent
from memwiki.conversations.store import Conversation, Erased, by_prompt
from memwiki.sources.events import ASIDE, PROMPT

_SAME_MOMENT_MS = 60_000
"""Hooks and retries may hold a prompt up on its way to the proxy."""
_Group = list[StoredEvent]


def merged(
    stored: Conversation | None, fresh: Conversation, erased: Erased, *, drops_undone: bool
) -> Conversation:
    """What the reading lacks stays, since a session may span several files or have lost some.

    An agent that `drops_undone` turns deletes them from its transcript. They go here too once the
    session has gone on, since a reading that only ends earlier may be of an older copy.
    """
    old, known = stored.events if stored else [], set(map(_identity, fresh.events))
    # A queued message is read as an aside only until it is sent or taken back.
    known |= {_identity(event) for event in old if event.is_keyless and event.kind == ASIDE}
    last = max((event.at for event in fresh.events), default=0)
    known |= {_identity(e) for e in old if drops_undone and not e.is_proxied and e.at < last}
    lacking = {
        _identity(group[0]): [event for event in group if _identity(event) not in known]
        for group in by_prompt(old)
    }
    has_old_events = any(lacking.values())
    groups = [
        list(heapq.merge(group, lacking.pop(_identity(group[0]), []), key=attrgetter("at")))
        for group in by_prompt(fresh.events)
    ]
    others = [_in_place_of_its_twin(group, groups) for group in lacking.values() if group]
    for at in erased.proxied_times(fresh.name):
        _in_place_of_its_twin([StoredEvent("", at, PROMPT, is_proxied=True)], groups)
    ordered = heapq.merge(others, groups, key=lambda group: group[0].at)
    events = without_erased([event for group in ordered for event in group], old, erased)
    is_mixed = stored and (has_old_events or erased.in_part) and stored.rules != fresh.rules
    return fresh._replace(events=events, rules="" if is_mixed else fresh.rules)


def _identity(event: StoredEvent) -> tuple[str, bool]:
    """The proxy and the transcript give the same key if they saw it in the same millisecond."""
    return event.key, event.is_proxied


def _in_place_of_its_twin(group: _Group, of_the_transcript: list[_Group]) -> _Group:
    """The proxy saw a turn first, so the ledger may have its keys. The twin leaves the list."""
    prompt = group[0]

    def distance(other: _Group) -> tuple[bool, int]:
        has_its_words = bool(prompt.passages) and _words(other[0]) == _words(prompt)
        return not has_its_words, abs(other[0].at - prompt.at)

    others = [other for other in of_the_transcript if prompt.is_proxied and not other[0].is_proxied]
    twin = min(others, key=distance, default=None)
    if twin is None or distance(twin) > (True, _SAME_MOMENT_MS):
        return group
    of_the_transcript.remove(twin)
    reason = twin[0].withdrawal_reason
    return [event.replaced(withdrawal_reason=reason) for event in group] if reason else group


def is_in_the_transcript(prompt: StoredEvent, stored: Sequence[StoredEvent]) -> bool:
    """A capture may come while the proxy still waits for the answer."""
    near = (e for e in stored if not e.is_proxied and abs(e.at - prompt.at) <= _SAME_MOMENT_MS)
    return any(event.kind == prompt.kind and _words(event) == _words(prompt) for event in near)


def _words(event: StoredEvent) -> Sequence[str]:
    return " ".join(text for _, text in event.passages).split()
