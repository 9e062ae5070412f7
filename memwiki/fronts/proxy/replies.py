"""Read the server's answer, in each protocol's shape, streamed or not."""

import json
from collections.abc import Iterator
from contextlib import suppress

from memwiki.fronts.proxy import responses
from memwiki.fronts.proxy.history import Message


def read_reply(body: bytes) -> Message:
    """Give the assistant's message, as far as it came."""
    if body.lstrip().startswith(b"{"):
        if responses.is_a_response(whole := json.loads(body)):
            return responses.reply_in([whole])
        message = whole["choices"][0]["message"] if whole.get("choices") else whole
        return {"role": "assistant", **{k: message.get(k) for k in ("content", "tool_calls")}}
    events = list(_events(body))
    if any(map(responses.is_a_response, events)):
        return responses.reply_in(events)
    is_openai = any("choices" in event for event in events)
    return {"role": "assistant", **(_join_chunks if is_openai else _join_blocks)(events)}


def _events(body: bytes) -> Iterator[Message]:
    for line in body.splitlines():
        with suppress(ValueError):  # [DONE], or a line that was cut off
            if line.startswith(b"data:") and isinstance(event := json.loads(line[5:]), dict):
                yield event


def _join_chunks(events: list[Message]) -> Message:
    choices = (choice for event in events for choice in event.get("choices") or ())
    deltas = [choice.get("delta") or {} for choice in choices if not choice.get("index")]
    calls: dict[object, Message] = {}
    for piece in (piece for delta in deltas for piece in delta.get("tool_calls") or ()):
        empty = {"id": piece.get("id"), "type": "function", "function": {}}
        function = calls.setdefault(piece.get("index", piece.get("id")), empty)["function"]
        for field in ("name", "arguments"):
            more = (piece.get("function") or {}).get(field) or ""
            function[field] = function.get(field, "") + more
    texts = (delta.get("content") for delta in deltas)
    text = "".join(text for text in texts if isinstance(text, str))
    return {"content": text, "tool_calls": list(calls.values())}


def _join_blocks(events: list[Message]) -> Message:
    blocks = {e.get("index"): e["content_block"] for e in events if "content_block" in e}
    pieces: dict[object, list[str]] = {index: [] for index in blocks}
    for event in events:
        if event.get("type") == "content_block_delta" and event.get("index") in blocks:
            delta = event["delta"]
            pieces[event.get("index")].append(delta.get("text") or delta.get("partial_json") or "")
    for index, block in blocks.items():
        if block.get("type") == "text":
            block["text"] = block.get("text", "") + "".join(pieces[index])
        elif block.get("type") == "tool_use":
            with suppress(ValueError):
                block["input"] = json.loads("".join(pieces[index]))
    return {"content": list(blocks.values())}
