"""OpenAI's Responses API: its items as the messages that the rest of the proxy reads, and back."""

import re
import secrets

from memwiki.fronts.proxy.history import ITEMS, Message
from memwiki.sources.fields import as_object, objects_in, text_of

OWN_ID = "resp_memwiki_"
"""It opens the id of an answer that the server never saw."""
_ONLY_COMMAND = re.compile(r"""tools\.exec_command\(\{\s*"?cmd"?\s*:\s*("(?:[^"\\\n]|\\.)*")""")
_ONLY_PATCH = re.compile(r'tools\.apply_patch\(\s*("(?:[^"\\\n]|\\.)*")')


def as_messages(items: str | list[Message]) -> list[Message]:
    """What the model gave in a row is one message."""
    messages: list[Message] = []
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        message = _as_message(item)
        if message["role"] == "assistant" and messages and messages[-1]["role"] == "assistant":
            for name in ("content", ITEMS):
                messages[-1][name] += message[name]
        else:
            messages.append(message)
    return messages


def as_items(messages: list[Message]) -> list[Message]:
    return [
        item
        for message in messages
        for item in message.get(ITEMS) or [_retyped(message, "text", "input_text")]
    ]


def _retyped(message: Message, old: str, new: str) -> Message:
    if not isinstance(content := message.get("content"), list):
        return message
    blocks = [{**b, "type": new} if as_object(b).get("type") == old else b for b in content]
    return {**message, "content": blocks}


def _as_message(item: Message) -> Message:
    kind, role, call = str(item.get("type", "message")), item.get("role"), item.get("call_id")
    if kind == "message" and role == "user":
        return _retyped(item, "input_text", "text")
    role = "assistant" if role == "assistant" or kind == "reasoning" else "system"
    blocks: list[Message] = []
    if kind == "message":
        blocks = [{"type": "text", "text": text_of(item.get("content"))}]
    elif kind.endswith("_call"):
        role, blocks = "assistant", [{"type": "tool_use", "id": call, **_call(item)}]
    elif kind.endswith("_output"):
        role, blocks = "user", [{"type": "tool_result", "tool_use_id": call, **_result(item)}]
    return {"role": role, "content": blocks, ITEMS: [item]}


def _call(item: Message) -> Message:
    """Codex runs its tools from a script. One that does a single thing is read as that."""
    given = item.get("arguments") or item.get("input") or item.get("action")
    name = item.get("name") or str(item.get("type")).removesuffix("_call")
    if name == "exec" and isinstance(given, str) and given.count("tools.") == 1:
        for tool, key, pattern in (
            ("shell", "cmd", _ONLY_COMMAND),
            ("patch", "patch", _ONLY_PATCH),
        ):
            if (found := pattern.search(given)) and (words := as_object(f'{{"{key}":{found[1]}}}')):
                folder = "".join(re.findall(r'"?workdir"?\s*:\s*"([^"]*)"', given)[:1])
                return {"name": tool, "input": words | {"workdir": folder}}
    return {"name": name, "input": given}


def _result(item: Message) -> Message:
    output = item.get("output")
    printed = [as_object(block.get("text")) for block in objects_in(output)]
    if not (ran := [value for value in printed if "output" in value]):
        return {"content": output}
    codes = [value.get("exit_code") for value in ran]
    failed = None if None in codes else any(codes)
    return {"content": "\n".join(str(value["output"]) for value in ran), "is_error": failed}


def is_a_response(whole: Message) -> bool:
    return isinstance(whole.get("output"), list) or str(whole.get("type")).startswith("response.")


def reply_in(events: list[Message]) -> Message:
    """Read a stream's events, or one whole response. The message gets the response's id."""
    done = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
    whole = [e.get("response", e) for e in events if "response" in e or "id" in e]
    items = done or objects_in(whole[-1].get("output") if whole else None)
    blocks = [b for m in as_messages(items) if m["role"] == "assistant" for b in m["content"]]
    if not blocks:  # it was cut off
        deltas = (e.get("delta") for e in events if e.get("type") == "response.output_text.delta")
        blocks = [{"type": "text", "text": "".join(map(str, deltas))}]
    return {"role": "assistant", "content": blocks, "id": whole[-1].get("id") if whole else None}


def own_id(request: Message) -> str:
    """A client that goes on from this answer must name one that the server knows."""
    return str(request.get("previous_response_id") or f"{OWN_ID}{secrets.token_hex(12)}")
