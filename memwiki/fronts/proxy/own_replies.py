"""What the proxy answers itself, in each protocol's shape: `!/memory-…` and refusals."""

import json
import secrets
import time
from typing import Any

from starlette.responses import JSONResponse, Response

from memwiki.capture.proxied import CAP_BYTES, size_of
from memwiki.fronts.proxy.conversations import ConversationState
from memwiki.fronts.proxy.history import Message
from memwiki.fronts.proxy.recorder import Recorder
from memwiki.text.prose import counted
from memwiki.text.tokens import estimate_tokens


def carry_out(command: str, conversation: ConversationState, recorder: Recorder) -> str:
    """It runs on the recorder's thread, so that all earlier turns are counted."""
    if command == "on":
        return "Memory is on for this conversation."
    if command == "off":
        return "Memory is off for this conversation: from here on nothing is added or captured."
    if command == "requeue":
        recorder.requeue(conversation)
        return "Ingesting this conversation now, with any that failed."
    if command == "status":
        size = size_of(recorder.store, conversation.captured_as)
        partial = ", partial: it reached the cap" if size >= CAP_BYTES else ""
        return (
            f"Memory is {'off' if conversation.is_off else 'on'} for this conversation.\n"
            f"Context: {counted(estimate_tokens(conversation.context or ''), 'token')}.\n"
            f"Captured: {counted(size, 'byte')}{partial}."
        )
    return "memwiki knows !/memory-on, !/memory-off, !/memory-status and !/memory-requeue."


def local_reply(text: str, request: Message, protocol: str) -> Response:
    """`protocol` is the last word of the route."""
    shapes = {"messages": _as_message, "responses": _as_response}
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


def _as_response(text: str, request: Message) -> tuple[Message, list[Message]]:
    """Give a whole answer, and the same as a stream's events. `request` has its `id`."""
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"type": "message", "id": f"msg_{secrets.token_hex(12)}", "role": "assistant"}
    done = item | {"status": "completed", "content": [part]}
    head = {
        "id": request["id"],
        "object": "response",
        "created_at": int(time.time()),
        "model": request.get("model", ""),
    }
    usage = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}
    whole = head | {"status": "completed", "output": [done], "usage": usage}
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    events: dict[str, Message] = {
        "created": {"response": head | {"status": "in_progress", "output": []}},
        "output_item.added": {"output_index": 0, "item": done | {"content": []}},
        "content_part.added": place | {"part": part | {"text": ""}},
        "output_text.delta": place | {"delta": text},
        "output_text.done": place | {"text": text},
        "content_part.done": place | {"part": part},
        "output_item.done": {"output_index": 0, "item": done},
        "completed": {"response": whole},
    }
    numbered = enumerate(events.items())
    return whole, [{"type": f"response.{k}", "sequence_number": n, **e} for n, (k, e) in numbered]


def refusal(text: str, status: int) -> Response:
    """The clients of all protocols read this shape."""
    kind = "authentication_error" if status == 401 else "api_error"
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JSONResponse(
        {"type": "error", "error": {"type": kind, "message": text}}, status, headers
    )
