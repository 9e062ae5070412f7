"""The one way out of a conversation: as turns, under today's rules of privacy."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse

from memwiki.conversations.events import StoredEvent
from memwiki.conversations.store import Conversation, by_prompt
from memwiki.privacy.redactor import Redactor
from memwiki.sources.events import MEMORY, RESULT
from memwiki.sources.observation import NO_TURN, PROXY, REWOUND, TRANSCRIPT, Passage, Saying, Turn
from memwiki.sources.redaction import any_excluded, redacted_paths
from memwiki.sources.source import NONE_TAKEN, Taken
from memwiki.wiki.sessions import COMMIT, PERSON, PROGRAM, TOOL

SLASH_COMMAND, WIKI_EDITOR = "command", "wiki"
"""As an event's tool: a person's slash command, and the agent's `ingest --prompt` or `--reply`."""
_MOST_EVENTS = 400
"""An agent may work for hours on one prompt."""
_LONGEST_NOD = 10
_EDITED = "Edited "


def turns_of(
    conversation: Conversation, redactor: Redactor, taken: Taken = NONE_TAKEN
) -> Iterator[Turn]:
    """One that is not to stand is given only if it was ingested, so that it can be withdrawn."""
    turns: list[Turn] = []
    has_new_rules, settled = conversation.rules != redactor.fingerprint, 0
    is_task_withheld: dict[str, bool] = {}  # as the turn that first listed it
    for events in by_prompt(conversation.events):
        named = (path for event in events for path in event.named)
        is_withheld = any(event.is_withheld for event in events) or (
            has_new_rules and any_excluded(named, redactor, conversation.project)
        )
        for task in (task for event in events for task in event.tasks or ()):
            is_task_withheld.setdefault(task, is_withheld)
        for part in _parts(events, taken):
            turn = _turn(conversation, part, is_withheld)
            if turn.tasks:
                turn = replace(turn, tasks=tuple(filterfalse(is_task_withheld.get, turn.tasks)))
            if taken.with_all_before(turn.key):
                del turns[settled:]
            if taken.ever(turn.key) or not turn.withdrawal_reason:
                turns.append(turn)
            if taken.ever(turn.key):
                settled = len(turns)
    return (_redacted_again(turn, redactor) if has_new_rules else turn for turn in turns)


def rewound_sayings(conversation: Conversation) -> Iterator[Saying]:
    """Without their words. A rule may rest on one, in the wiki or in the user layer."""
    for events in by_prompt(conversation.events):
        if events[0].withdrawal_reason == REWOUND and not events[0].is_keyless:
            yield _turn(conversation, events, is_withheld=False).saying()


def _parts(events: Sequence[StoredEvent], taken: Taken) -> Iterator[list[StoredEvent]]:
    """A turn that was ingested half done ends at that event again, and the rest is another."""
    part, last, count = list[StoredEvent](), "", 0
    for event in events:
        if not event.is_keyless:
            if last and (taken.ever(last) or (count >= _MOST_EVENTS and event.kind != RESULT)):
                yield part
                part, count = [], 0
            last, count = event.key, count + 1
        part.append(event)
    if last:
        yield part


def _turn(conversation: Conversation, events: list[StoredEvent], is_withheld: bool) -> Turn:
    keyed = [event for event in events if not event.is_keyless]
    reason = keyed[0].withdrawal_reason
    bare = Turn(
        key=keyed[-1].key,
        prompt_key=keyed[0].key,
        at=keyed[-1].at,
        session_ids=(conversation.session,),
        project=conversation.project,
        worktree=conversation.worktree,
        source=PROXY if keyed[-1].is_proxied else TRANSCRIPT,
        withdrawal_reason=reason,
    )
    if is_withheld:
        return replace(bare, is_withheld=True)
    events = [event for event in events if reason or not event.withdrawal_reason]
    passages, tools = _passages(events), {event.tool for event in events} - {"", SLASH_COMMAND}
    has_worked = any(speaker in (TOOL, COMMIT) for speaker, _ in passages)
    if _says_nothing(events) or (WIKI_EDITOR in tools and not has_worked):
        reason = reason or NO_TURN
    if tools == {MEMORY}:  # the agent can only have repeated it
        passages = [passage for passage in passages if passage.speaker in (PERSON, PROGRAM)]
    return replace(
        bare,
        withdrawal_reason=reason,
        files_read=tuple(dict.fromkeys(path for event in events for path in event.read)),
        files_modified=tuple(dict.fromkeys(path for event in events for path in event.edited)),
        passages=tuple(passages),
        tasks=next((tuple(e.tasks) for e in reversed(events) if e.tasks is not None), None),
        commits=tuple(key for event in events for key in event.commits),
    )


def _passages(events: Iterable[StoredEvent]) -> list[Passage]:
    """Edits in a row share a line, and each file is named once."""
    passages, edited = list[Passage](), set[str]()
    for event in events:
        for passage in (Passage(*pair) for pair in event.passages):
            if passage not in passages[-1:]:
                passages.append(passage)
        for name in (name for name in event.edited if name not in edited):
            edited.add(name)
            if passages and passages[-1].speaker == TOOL and passages[-1].text.startswith(_EDITED):
                passages[-1] = Passage(TOOL, f"{passages[-1].text}, {name}")
            else:
                passages.append(Passage(TOOL, _EDITED + name))
    return passages


def _says_nothing(events: Sequence[StoredEvent]) -> bool:
    """It has lone words such as "y" or "Done.", or a command that the client itself carried out."""
    said = (text for event in events if event.tool != SLASH_COMMAND for _, text in event.passages)
    only_nods = all(" " not in text and len(text.encode()) <= _LONGEST_NOD for text in said)
    return only_nods and not any(event.edited for event in events)


def _redacted_again(turn: Turn, redactor: Redactor) -> Turn:
    def clean(text: str) -> str:
        return redactor.observed(text, turn.project)

    return replace(
        turn,
        files_read=redacted_paths(turn.files_read, redactor, turn.project),
        files_modified=redacted_paths(turn.files_modified, redactor, turn.project),
        passages=tuple(Passage(speaker, clean(text)) for speaker, text in turn.passages),
        tasks=turn.tasks and tuple(map(clean, turn.tasks)),
    )
