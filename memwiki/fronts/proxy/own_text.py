"""What the proxy itself says: a conversation's opening context, and answers to `!/memory-…`."""

from collections.abc import Iterator

from memwiki.capture.proxied import CAP_BYTES, size_of
from memwiki.errors import quiet
from memwiki.fronts.proxy.conversations import Conversation
from memwiki.fronts.proxy.recorder import Recorder
from memwiki.recall.context import FRAME, brief
from memwiki.recall.memory import Memory, with_memory
from memwiki.recall.task import clearly_about
from memwiki.recall.task_notes import task_notes
from memwiki.store.layers import stack_around
from memwiki.store.workspace import Workspace
from memwiki.text.likeness import as_told
from memwiki.text.prose import counted
from memwiki.text.tokens import estimate_tokens
from memwiki.wiki.rules_block import rules_told_by

_BRIEF_TOKENS, _TASK_TOKENS = 1500, 500
_OPEN, _CLOSE = "<memwiki-context>", "</memwiki-context>"


def opening_context(workspace: Workspace, task: str, request: object) -> str:
    """Tell the brief, then what else bears on the prompt, less what the request has."""
    sent = "\n".join(_strings_in(request))
    if FRAME in sent:  # from a hook
        return ""

    def recall(memory: Memory) -> str:
        told = brief(memory, quiet, _BRIEF_TOKENS).text
        found, known = clearly_about(memory, task), as_told(told)
        new = [match for match in found if as_told(match.chunk.text) not in known]
        notes = task_notes(memory, new, _TASK_TOKENS).text
        return told + notes.removeprefix(FRAME) if told else notes

    text = with_memory(stack_around(workspace), quiet, recall, known=rules_told_by(sent))
    # A page that quotes the closing tag must not end the block.
    return text and f"{_OPEN}\n{text.replace(_CLOSE, '[/memwiki-context]')}\n{_CLOSE}"


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(inner)


def carry_out(command: str, conversation: Conversation, recorder: Recorder) -> str:
    """It runs on the recorder's thread, so that all earlier turns are counted."""
    if command == "on":
        return "Memory is on for this conversation."
    if command == "off":
        return "Memory is off for this conversation: from here on nothing is added or captured."
    if command == "requeue":
        recorder.requeue(conversation)
        return "Ingesting this conversation now, with any that failed."
    if command == "status":
        size = size_of(recorder.capture.store, conversation.captured_as)
        partial = ", partial: it reached the cap" if size >= CAP_BYTES else ""
        return (
            f"Memory is {'off' if conversation.is_off else 'on'} for this conversation.\n"
            f"Context: {counted(estimate_tokens(conversation.context or ''), 'token')}.\n"
            f"Captured: {counted(size, 'byte')}{partial}."
        )
    return "memwiki knows !/memory-on, !/memory-off, !/memory-status and !/memory-requeue."
