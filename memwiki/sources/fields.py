"""The fields of a record or a message, which may hold anything."""

import json
from contextlib import suppress
from typing import Any


def as_object(value: object) -> dict[str, Any]:
    if isinstance(value, str) and value.lstrip()[:1] == "{":
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return value if isinstance(value, dict) else {}


def objects_in(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_of(content: object) -> str:
    if isinstance(content, str):
        return content
    texts = []
    for block in content if isinstance(content, list) else ():
        is_text = isinstance(block, dict) and isinstance(block.get("text"), str)
        if is_text and str(block.get("type")).endswith("text"):
            texts.append(block["text"])
    return "\n\n".join(texts)
