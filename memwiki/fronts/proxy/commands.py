"""What a person can ask of the proxy by typing `!/memory-…` as a message."""

from memwiki.fronts.proxy.conversations import Conversation
from memwiki.fronts.proxy.recorder import Recorder
from memwiki.text.prose import counted
from memwiki.text.tokens import estimate_tokens


def carry_out(command: str, conversation: Conversation, recorder: Recorder) -> str:
    """On the recorder's thread, so that all earlier turns are counted."""
    spool = recorder.spool
    if command == "on":
        return "Memory is on for this conversation."
    if command == "off":
        return "Memory is off for this conversation: from here on nothing is added or captured."
    if command == "requeue":
        recorder.requeue(conversation)
        waiting = len(spool.ready())
        return f"Ingesting {counted(waiting, 'conversation')} now." if waiting else "Nothing waits."
    if command == "status":
        partial = ", partial: it reached the cap" * spool.is_partial(conversation.id)
        return (
            f"Memory is {'off' if conversation.is_off else 'on'} for this conversation.\n"
            f"Context: {counted(estimate_tokens(conversation.context or ''), 'token')}.\n"
            f"Captured: {counted(spool.size(conversation.id), 'byte')}{partial}.\n"
            f"Ended but not yet ingested: {counted(len(spool.ready()), 'conversation')}."
        )
    return "memwiki knows !/memory-on, !/memory-off, !/memory-status and !/memory-requeue."
