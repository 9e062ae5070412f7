"""A scripted model that speaks the agents' protocols: Anthropic's, OpenAI's and Google's."""

import itertools
import json

from tests.scripted import Http, Server

_numbers = itertools.count(1)


def _as_messages(text, tool):
    usage, number = {"input_tokens": 100, "output_tokens": 10}, next(_numbers)
    message = {"id": f"msg_{number}", "role": "assistant", "model": "scripted", "usage": usage}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if tool:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": text}
    return {
        "message_start": {"message": message | {"type": "message", "content": []}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {
            "delta": {"stop_reason": "tool_use" if tool else "end_turn"},
            "usage": usage,
        },
        "message_stop": {},
    }


def _as_responses(text, tool):
    name, usage = f"r{next(_numbers)}", {"input_tokens": 100, "output_tokens": 10}
    item = {"type": "message", "id": f"msg_{name}", "role": "assistant"}
    item["content"] = [{"type": "output_text", "text": text}]
    if tool == "exec":  # takes a script, and not JSON
        item = {"type": "custom_tool_call", "call_id": name, "name": tool, "input": text}
    elif tool:
        space, _, tool = tool.rpartition(".")
        item = {"type": "function_call", "call_id": name, "name": tool, "arguments": text}
        item |= {"namespace": space} if space else {}
    return {
        "response.created": {"response": {"id": name}},
        "response.output_item.done": {"item": item},
        "response.completed": {"response": {"id": name, "usage": usage | {"total_tokens": 110}}},
    }


def _as_candidates(text, tool):
    part = {"functionCall": {"name": tool, "args": json.loads(text)}} if tool else {"text": text}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 50_000, "totalTokenCount": 50_010},
    }


class AgentsModel(Server):
    """`reply(request)` is given a request as JSON text, and gives a text or (tool, input)."""

    def __init__(self):
        super().__init__(self._answer)
        self.reply, self.requests, self.headers = lambda _: "Done.", [], []

    def play(self, *steps):
        """These, in turn, to the requests that offer tools. A call for a title takes no step."""
        queue = list(steps)
        self.requests.clear()
        self.reply = lambda request: queue.pop(0) if queue and has_tools(request) else "Done."

    def _answer(self, path, body, headers):
        if body is None or "count_tokens" in path or "countTokens" in path:
            return Http(200, {"input_tokens": 100, "totalTokens": 100}) if body else Http(404, {})
        self.requests.append(request := json.dumps(body))
        self.headers.append(dict(headers))
        step = self.reply(request)
        usual = "StructuredOutput" * ('"name": "StructuredOutput"' in request)
        tool, given = (usual, step) if isinstance(step, str) else step
        text = given if isinstance(given, str) else json.dumps(given)
        if ":generateContent" in path:
            return Http(200, _as_candidates(text, tool), [("Content-Type", "application/json")])
        if ":streamGenerateContent" in path:
            stream = f"data: {json.dumps(_as_candidates(text, tool))}\n\n"
        else:
            events = (_as_messages if "/messages" in path else _as_responses)(text, tool)
            stream = "".join(
                f"event: {kind}\ndata: {json.dumps({'type': kind, **rest})}\n\n"
                for kind, rest in events.items()
            )
        return Http(200, stream.encode(), [("Content-Type", "text/event-stream")])


def has_tools(request):
    is_for_a_title = '"format": {"type": "json_schema"' in request
    return '"tools": [{' in request and not is_for_a_title
