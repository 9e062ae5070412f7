"""Answers in each protocol's shape, streamed or not: to read, and to write."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from starlette.responses import JSONResponse, Response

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


def local_reply(text: str, request: Message, protocol: str) -> Response:
    """`protocol` is the last word of the route."""
    shapes = {"messages": _as_message, "responses": responses.as_response}
    whole, events = shapes.get(protocol, _as_completion)(text, request)
    if not request.get("stream"):
        return JSONResponse(whole)
    lines = [
        (f"event: {event['type']}\n" if protocol in shapes else "")
        + f"data: {json.dumps(event)}\n\n"
        for event in events
    ]
    end = "" if protocol in shapes else "data: [DONE]\n\n"
    return Response("".join([*lines, end]), media_type="text/event-stream")


def _as_completion(text: str, request: Message) -> tuple[Message, list[Message]]:
    head = {
        "id": f"chatcmpl-{secrets.token_hex(12)}",
        "created": int(time.time()),
        "model": request.get("model", ""),
    }
    message = {"role": "assistant", "content": text}
    usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
    chunks: list[Message] = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
    ]
    if (request.get("stream_options") or {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    whole = {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
    return whole, [{**head, "object": "chat.completion.chunk", **chunk} for chunk in chunks]


def _as_message(text: str, request: Message) -> tuple[Message, list[Message]]:
    usage = {"input_tokens": 0, "output_tokens": 0}
    end: dict[str, Any] = {"stop_reason": "end_turn", "stop_sequence": None}
    head = {
        "id": f"msg_{secrets.token_hex(12)}",
        "type": "message",
        "role": "assistant",
        "model": request.get("model", ""),
        "usage": usage,
    }
    return {**head, **end, "content": [{"type": "text", "text": text}]}, [
        {"type": "message_start", "message": {**head, **dict.fromkeys(end), "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": usage},
        {"type": "message_stop"},
    ]


def refusal(text: str, status: int) -> Response:
    """The clients of all protocols read this shape."""
    kind = "authentication_error" if status == 401 else "api_error"
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JSONResponse(
        {"type": "error", "error": {"type": kind, "message": text}}, status, headers
    )
