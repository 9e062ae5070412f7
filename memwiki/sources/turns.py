"""Events as observations: one for each turn, from a prompt to the last word before the next."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from memwiki.sources.conversation import Conversation, Turn
from memwiki.sources.events import NOBODY, PROMPT, RECALLED, RESULT, Event
from memwiki.sources.observation import NO_TURN, Observation
from memwiki.sources.source import NONE_TAKEN, Taken

_MOST_EVENTS = 400
"""An agent may work for hours on one prompt."""


def observations_of(
    events: Iterable[Event], session: str, project: str, folder: str = "", taken: Taken = NONE_TAKEN
) -> Iterator[Observation]:
    """`folder` is where the agent worked.

    A key stands for a turn's last event. Where an earlier run took a turn half done, it ends at
    that event again, and the rest is a new observation.
    """
    conversation = Conversation(session, project, folder)
    for turn in _turns(events, conversation, taken):
        if not turn.void and not turn.is_empty:
            yield conversation.observation(turn)
        elif taken.ever(turn.key):
            yield replace(conversation.observation(turn), void=turn.void or NO_TURN)


def _turns(events: Iterable[Event], conversation: Conversation, taken: Taken) -> Iterator[Turn]:
    """Turns that the first release took as one stay one, or the earlier would be taken twice.

    A turn whose prompt it missed also goes with the next that it took, and so waits for `--redo`.
    """
    held = [Turn()]
    for event in events:
        turn, starts = held[-1], event.kind == PROMPT and event.speaker != NOBODY
        if turn.key and event.kind != RECALLED and not event.is_keyless:
            if (starts and not event.is_unseen and not turn.was_missed) or taken.ever(turn.key):
                yield from _joined(held) if taken.by_first_release(turn.key) else held
                held = [Turn()]
            elif starts or (turn.events >= _MOST_EVENTS and event.kind != RESULT):
                held.append(Turn())
        held[-1].was_missed |= event.is_unseen and not held[-1].key
        conversation.take(event, held[-1])
    if held[-1].key:
        yield from _joined(held) if taken.by_first_release(held[-1].key) else held


def _joined(turns: list[Turn]) -> Iterator[Turn]:
    for later in turns[1:]:
        turns[0].extend(later)
    yield turns[0]
