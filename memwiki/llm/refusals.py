"""Read a server's error: what it says, whose defect it is, and how long to wait."""

import json
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from memwiki.config import PRESETS, Settings
from memwiki.llm.provider import (
    MODERATED,
    OVERFLOW,
    BatchError,
    CallError,
    ProviderDownError,
    dig,
    positive,
)
from memwiki.privacy.escapes import strip_terminal_escapes
from memwiki.privacy.secrets import redact_secrets
from memwiki.store import http
from memwiki.text.prose import shorten

_NO_SUCH_MODEL = re.compile(
    r"(?i)model.{0,80}(?:not.found|not exist|deprecated|retired|no longer|not a valid)|valid model"
)
_STATED_WINDOW = re.compile(r"(?:\bLimit:?|context length is) (\d{4,7})\b")


class Refusal:
    def __init__(self, answer: http.Fetched, error: Any, where: str, key: str) -> None:
        self._headers, self._error, self._has_key = answer.headers, error, bool(key)
        # Behind a 200, the real status may be inside.
        self.status = (
            (positive(dig(error, "code")) or 500) if answer.status == 200 else answer.status
        )
        self.text, self.reason = json.dumps(error, default=str)[:5000], _reason(error)[:5000]
        detail = safe_to_show(self.reason, key) or "no completion and no reason"
        self.cause = f"{where} answered HTTP {answer.status}: {detail.rstrip('.')}"

    def denial(self) -> Exception | None:
        """No change to the request helps against a lack of credit, moderation or a bad key."""
        if self.status == 402 or "insufficient_quota" in self.text:
            return self._down("Add credit, or choose another model or provider.")
        if self.status in (400, 403) and MODERATED.search(self.text):
            return BatchError(self.cause)
        if self.status in (401, 403):
            advice = "Check the API key" if self._has_key else "Set MEMWIKI_API_KEY"
            return self._down(f"{advice}, or choose another provider.")
        return None

    @property
    def names_the_reply_limit(self) -> bool:
        return self.status in (400, 422) and bool(re.search(r"(?i)max\w*.?tokens", self.text))

    @property
    def is_overflow(self) -> bool:
        if self.status == 429:  # waiting cannot help a request that is over a minute's allowance
            return "too large" in self.reason
        return self.status == 413 or bool(OVERFLOW.search(self.text))

    @property
    def stated_window(self) -> int:
        in_words = dig(_STATED_WINDOW.search(self.reason), 1)
        return positive(dig(self._error, "n_ctx")) or int(in_words or 0)

    @property
    def may_name_a_field(self) -> bool:
        return self.status in (400, 404, 422, 500) and not self._lacks_the_model

    @property
    def _lacks_the_model(self) -> bool:
        return self.status in (400, 404, 410) and bool(_NO_SUCH_MODEL.search(self.reason))

    def as_error(self, settings: Settings, model: str) -> Exception:
        if self._lacks_the_model:
            return self._down(_what_to_choose(settings, model))
        if self.status in (408, 409, 429) or self.status > 500:
            wait = self._retry_after()
            until = f". Its limit ends in {wait / 60:,.0f} minutes" if wait and wait > 120 else ""
            return CallError(self.cause + until, wait=wait, busy=self.status in (429, 503, 529))
        if self.status in (400, 422, 500):
            wait = None if self.status == 500 else float("inf")
            return CallError(self.cause, wait=wait, blames_batch=True)
        if not re.search("(?i)data policy|no endpoints", self.text):
            return self._down("Check `model` and `baseUrl` in .memwiki/config.json.")
        is_strict = not settings.allow_data_collection
        return self._down(
            f"No host{' that keeps prompts private' if is_strict else ''} is left for "
            f"{model}. Choose a paid model with --model, or `--provider claude`, `codex` "
            f"or `ollama`{', or set `allowDataCollection`' if is_strict else ''}."
        )

    def _down(self, advice: str) -> ProviderDownError:
        return ProviderDownError(f"{self.cause}.\n{advice}")

    def _retry_after(self) -> float | None:
        headers, in_the_error = self._headers, dig(self._error, "metadata", "headers")
        with suppress(KeyError, ValueError):
            return max(0.01, float(headers["retry-after-ms"]) / 1000)
        with suppress(KeyError, ValueError):
            return max(0.01, float(headers["retry-after"]))
        with suppress(KeyError, ValueError):
            moment = parsedate_to_datetime(headers["retry-after"])
            return max(0.01, moment.timestamp() - time.time())
        with suppress(TypeError, ValueError):  # OpenRouter's, in milliseconds since 1970
            reset = headers.get("x-ratelimit-reset") or dig(in_the_error, "X-RateLimit-Reset")
            return wait if (wait := float(reset) / 1000 - time.time()) > 0 else None
        return None


def safe_to_show(text: str, key: str) -> str:
    """Servers repeat the key in their errors."""
    text = text.replace(key, "[key]") if len(key) > 3 else text
    return shorten(" ".join(redact_secrets(strip_terminal_escapes(text[:2000])).split()), 300)


def _what_to_choose(settings: Settings, model: str) -> str:
    if settings.provider == "ollama":
        return f"Run `ollama pull {model}`, or pass --model with one of `ollama list`."
    usual = PRESETS[settings.provider].model
    named = f'"{usual}"' if usual not in ("", model) else "one that the provider lists"
    return f'Set "model" to {named} in .memwiki/config.json, or pass --model.'


def _reason(error: Any, depth: int = 8) -> str:
    """A gateway wraps its host's error in its own, at times as a string of JSON."""
    if isinstance(error, str):
        with suppress(ValueError, RecursionError):
            error = json.loads(error) if error.startswith(("{", "[")) else error
    if isinstance(error, dict):
        error = [error.get(key) for key in ("error", "message", "msg", "detail", "metadata", "raw")]
    if isinstance(error, list) and depth:
        return ": ".join(dict.fromkeys(filter(None, (_reason(part, depth - 1) for part in error))))
    return error if isinstance(error, str) else ""
