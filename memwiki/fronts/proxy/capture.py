"""What of an exchange may be written to the spool."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from memwiki.errors import quiet
from memwiki.fronts.proxy.conversations import Conversation
from memwiki.fronts.proxy.history import Message
from memwiki.ingest.ownership import echoes_of_personal_notes
from memwiki.privacy.redactor import Redactor
from memwiki.privacy.secrets import REDACTED
from memwiki.sources.commands import needed_of
from memwiki.sources.conversation import paths_named_by
from memwiki.sources.events import (
    CALL,
    EDIT,
    PROMPT,
    READ,
    REPLY,
    RESULT,
    SHELL,
    Event,
    message_events,
    went_well,
)
from memwiki.sources.paths import Place
from memwiki.sources.redaction import any_excluded
from memwiki.store.settings import load_configuration
from memwiki.store.workspace import Workspace


def safe_events(
    workspace: Workspace,
    conversation: Conversation,
    earlier: Sequence[Message],
    new: Sequence[Event],
    keys: Sequence[str],
) -> Iterator[Event]:
    """The rules are read afresh, so that a new one holds from the next turn."""
    redactor = load_configuration(workspace, quiet, None).redactor
    echoes = echoes_of_personal_notes(workspace)
    before, project = _turn_so_far(earlier), workspace.project
    calls = {event.id: event for event in (*before, *new) if event.kind == CALL}
    for place, event in enumerate((*before, *new)):
        # Ingest would withhold such a turn, but cannot tell once the path has been redacted.
        if event.kind == PROMPT and place >= len(before):
            conversation.is_withheld = False
        conversation.is_withheld |= _is_excluded(event, calls.get(event.id), redactor, project)
        if conversation.is_withheld or place < len(before):
            continue
        kept = _of_result(event, calls.get(event.id)) if event.kind == RESULT else event
        text = kept.text
        if event.tool in (READ, EDIT) and not workspace.is_global:
            text = "\n".join(path for path in text.splitlines() if _is_inside(path, workspace))
        for key in keys:
            text = text.replace(key, REDACTED)
        yield kept._replace(
            text=echoes.cut(redactor.from_a_source(text, project)), folder="", named=()
        )


def _of_result(result: Event, call: Event | None) -> Event:
    """How the call ended, and of a command's output the few lines that a page is made from."""
    if call and call.tool == SHELL:
        return result._replace(text=needed_of(call.text, result.text, result.failed))
    return result._replace(text="", failed=not went_well(call, result) if call else result.failed)


def _is_inside(path: str, workspace: Workspace) -> bool:
    """Once redacted, a path in a namesake of the project would pass for one of its own."""
    root = workspace.root.resolve()
    return Path(os.path.realpath(root / os.path.expanduser(path))).is_relative_to(root)


def _turn_so_far(messages: Sequence[Message]) -> list[Event]:
    events: list[Event] = []
    for message in reversed(messages):
        found = [event for event in message_events(message, 0) if event.kind != REPLY]
        events[:0] = found
        if any(event.kind == PROMPT for event in found):
            break
    return events


def _is_excluded(event: Event, call: Event | None, redactor: Redactor, project: str) -> bool:
    if any_excluded(paths_named_by(event, Place("", project), call), redactor, project):
        return True
    return event.kind in (PROMPT, CALL) and redactor.names_excluded(event.text, project)
