"""What a provider is asked and with which key, what it answers, and whose defect a failure is."""

import os
import re
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

from memwiki.config import PRESETS, PROGRAMS, Settings
from memwiki.errors import MemwikiError
from memwiki.text.tokens import estimate_tokens

CLAUDE_MODEL = "sonnet"
"""It is not in PRESETS, or `install` would save it, and it would outlast a change of `provider`."""
OVERFLOW = re.compile(
    r"context[ _-](?:length|size|window|overflow|limit)|exceed_context|too (?:long|large)"
    r"|too many tokens|maximum context|tokens to keep|exceeds the max",
    re.IGNORECASE,
)
MODERATED = re.compile(r"moderat|flagged|guardrail|content.?(?:filter|policy)", re.IGNORECASE)
_SMALL_WINDOW = 16_384
# Claude's models have 200,000 or more and Codex's 272,000, of which the programs keep a part.
_USUAL_WINDOWS = {
    "ollama": _SMALL_WINDOW,
    "custom": _SMALL_WINDOW,
    "claude": 150_000,
    "codex": 200_000,
}


class Request(NamedTuple):
    system: str
    user: str
    schema: dict[str, Any] | None = None
    reply_tokens: int = 0
    """It is set where the task needs more than `maxTokens`."""


class Reply(NamedTuple):
    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    """Both are None where the provider does not say."""
    cost: float = 0.0
    model: str = ""
    defect: MemwikiError | None = None
    """The call was paid for, but its text is of no use."""
    asks_again: bool = False
    """The provider has changed how it asks, and the same request may now succeed."""
    failure: Exception | None = None
    """No answer came. It is returned and not raised, so that what it cost is counted."""


class Provider(Protocol):
    model: str

    def window(self) -> int: ...
    def complete(self, request: Request) -> Reply: ...
    def close(self) -> None: ...


class ProviderDownError(MemwikiError):
    """No batch would get through. Observations stay pending."""


class BatchError(MemwikiError):
    """This batch failed; a part of it may not."""


class NotJsonError(BatchError):
    def __init__(self, reply: str = "") -> None:
        shown = f", but “{reply}”" if reply else ""
        super().__init__(f"the reply was not the JSON that was asked for{shown}")


class TooLargeError(BatchError):
    """Asking again the same way cannot help."""


class CallError(Exception):
    """A call failed in a way that may pass."""

    def __init__(
        self,
        cause: str,
        *,
        wait: float | None = None,
        busy: bool = False,
        blames_batch: bool = False,
    ) -> None:
        super().__init__(cause)
        self.wait, self.busy = wait, busy
        self.blames_batch = blames_batch
        """The batch may be what makes it fail."""


class RequestChangedError(CallError):
    """The server refused a part of the request, which the provider has now changed."""


def assumed_window(settings: Settings) -> int:
    """Give the window to plan for where the server does not say."""
    usual = _USUAL_WINDOWS.get(settings.provider, 32_768)
    is_openai = urlsplit(settings.base_url).hostname == "api.openai.com"
    if is_openai and settings.provider not in PROGRAMS:
        usual = 128_000
    if settings.provider != "ollama":
        usual = max(usual, 3 * settings.max_tokens)
    return settings.context_window or usual


def narrowed_window(settings: Settings, window: int, refused: Request) -> int:
    """Narrow it after a prompt was too long, or pages would fill the room that a halving frees."""
    smaller = max(_SMALL_WINDOW, estimate_tokens(refused.system + refused.user) * 2 // 3)
    return window if settings.context_window else min(window, smaller)


def reply_budget(settings: Settings, window: int) -> int:
    return min(settings.max_tokens, window // 3)


def dig(value: Any, *path: str | int) -> Any:
    """Follow a path into JSON of any shape. Give None where it leads nowhere."""
    for step in path:
        try:
            value = None if isinstance(value, str) else value[step]
        except (LookupError, TypeError):
            return None
    return value


def positive(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None


def dollars(value: object) -> float:
    return float(value) if isinstance(value, int | float) and 0 < value < 1e6 else 0.0


def authorization(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def api_key(settings: Settings) -> str:
    return os.environ.get(key_variable(settings), "").strip()


def key_variable(settings: Settings) -> str:
    """Name the first that holds a key, or nothing where the provider needs none."""
    host = urlsplit(settings.base_url).hostname
    vendors = [p.api_key_env for p in PRESETS.values() if urlsplit(p.base_url).hostname == host]
    for name in (settings.api_key_env, "MEMWIKI_API_KEY", "LLM_API_KEY", *vendors):
        if name and (key := os.environ.get(name, "").strip()):
            if not (key.isascii() and key.isprintable()):
                raise MemwikiError(
                    f"The key in {name} holds characters that no key has. Set it again."
                )
            return name
    usual = PRESETS[settings.provider].api_key_env
    if not usual or settings.api_key_env == "":
        return ""
    named = settings.api_key_env or (usual if usual in vendors else "MEMWIKI_API_KEY")
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", named):  # it may be the key itself
        named = "the variable that `apiKeyEnv` names"
    raise MemwikiError(
        f"No API key for {settings.provider}.\nSet {named}, or use a local model with "
        "`--provider ollama`, or no model with `--provider offline` (or set `provider`)."
    )
