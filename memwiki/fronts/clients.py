"""Which agent called a hook, and which exported rules that agent loads by itself."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from memwiki.text.encoding import text_in

_LOADS = {
    "claude-code": ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"),
    "codex": ("AGENTS.override.md", "AGENTS.md"),
    "gemini": ("GEMINI.md",),
    "opencode": ("AGENTS.md", "CLAUDE.md"),
}
"""The first of these that is there."""
_LOADED_BYTES = 32 * 1024
"""Codex reads no further."""


def client_of(given: dict[str, Any]) -> str:
    """Empty where nothing tells. Their hook entries are alike, and their transcripts are not."""
    name = Path(str(given.get("transcript_path") or "")).name
    by_name = {"": "", "rollout": "codex", "session": "gemini"}
    return str(given.get("client") or by_name.get(name.partition("-")[0], "claude-code"))


def rules_loaded_by(client: str, root: Path) -> frozenset[str]:
    if client not in _LOADS:
        return rules_loaded_by("claude-code", root) & rules_loaded_by("codex", root)
    files = [root / name for name in _LOADS[client] if (root / name).is_file()][:1]
    text = "".join(map(start_of, files))
    if client in ("claude-code", "gemini"):
        imports = re.findall(r"(?<!\S)@(\S+\.md)\b", re.sub(r"(?s)```.*?```", "", text))[:10]
        text = "\n".join([text, *(start_of(files[0].parent / name) for name in imports)])
    if "memwiki:rules" not in text:
        return frozenset()
    from memwiki.wiki.rules_block import rules_told_by

    return rules_told_by(text)


def start_of(file: Path) -> str:
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as opened:
                return text_in(opened.read(_LOADED_BYTES))
    return ""
