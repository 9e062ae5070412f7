"""The memory that the proxy adds to the start of a conversation."""

from collections.abc import Iterator

from memwiki.errors import quiet
from memwiki.recall.context import FRAME, brief
from memwiki.recall.memory import Memory, with_memory
from memwiki.recall.task import clearly_about
from memwiki.recall.task_notes import task_notes
from memwiki.store.layers import stack_around
from memwiki.store.workspace import Workspace
from memwiki.text.likeness import as_told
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
