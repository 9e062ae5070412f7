"""What a conversation is told at its start."""

from memwiki.recall.context import FRAME, bearing_on, brief, task_notes
from memwiki.recall.memory import Memory, with_memory
from memwiki.store.layers import stack_around
from memwiki.store.workspace import Workspace
from memwiki.text.likeness import as_told

_BRIEF_TOKENS, _TASK_TOKENS = 1500, 500
_OPEN, _CLOSE = "<memwiki-context>", "</memwiki-context>"


def opening_context(workspace: Workspace, task: str) -> str:
    """The project's brief, then what else bears on the prompt."""

    def recall(memory: Memory) -> str:
        told = brief(memory, lambda _: None, _BRIEF_TOKENS).text
        found, known = bearing_on(memory, task, None), as_told(told)
        new = [(layer, chunk) for layer, chunk in found if as_told(chunk.text) not in known]
        notes = task_notes(memory, new, _TASK_TOKENS).text
        return told + notes.removeprefix(FRAME) if told else notes

    text = with_memory(stack_around(workspace), lambda _: None, recall)
    # A page that quotes the closing tag must not end the block.
    return text and f"{_OPEN}\n{text.replace(_CLOSE, '[/memwiki-context]')}\n{_CLOSE}"
