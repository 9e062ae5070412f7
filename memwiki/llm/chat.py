"""OpenAI-compatible chat completions: OpenRouter, OpenAI, Ollama, LM Studio and the like."""

import json
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from memwiki import limits
from memwiki.config import Settings
from memwiki.llm.provider import (
    BatchError,
    CallError,
    ProviderDownError,
    Reply,
    Request,
    TooLargeError,
    assumed_window,
    authorization,
    reply_budget,
)
from memwiki.privacy.escapes import strip_terminal_escapes
from memwiki.privacy.secrets import redact_secrets
from memwiki.store import http
from memwiki.text.prose import shorten
from memwiki.text.tokens import estimate_tokens

_OVERFLOW = re.compile(
    r"context[ _-](?:length|size|window|overflow)|exceed_context|too (?:long|large)|too many tokens"
    r"|maximum context|tokens to keep",
    re.IGNORECASE,
)
_MODERATED = re.compile(r"moderat|flagged|guardrail|content.?(?:filter|policy)", re.IGNORECASE)


class Chat:
    def __init__(self, settings: Settings, model: str, key: str) -> None:
        self.model, self._settings, self._key = model, settings, key
        self._url = settings.base_url.removesuffix("/chat/completions")
        self._where = http.shown_address(self._url)
        self._client = http.client_for(self._url, authorization(key))
        self._window = settings.context_window
        self._asked_server = False
        self._limit_field = (
            "max_completion_tokens" if settings.provider == "openai" else "max_tokens"
        )
        self._refused: set[str] = set()

    def close(self) -> None:
        self._client.close()

    def window(self) -> int:
        if self._settings.provider == "custom" and not self._asked_server:
            self._asked_server = True
            listed = self._listed(f"{self._url}/models", "data")
            self.model = self.model or next((str(m.get("id", "")) for m in listed), "")
            mine = [m for m in listed if m.get("id") == self.model] or listed[:1]
            sizes = [_at(m, "meta", "n_ctx") or m.get("max_model_len") for m in mine]
            self._window = self._window or next(map(_count, sizes), None)
        elif self._settings.provider == "ollama" and not self._window:
            # Ollama tells only for a loaded model, which this one is after the first call.
            loaded = self._listed(f"{self._url.removesuffix('/v1')}/api/ps", "models")
            mine = [m for m in loaded if m.get("name") in (self.model, f"{self.model}:latest")]
            self._window = next((_count(m.get("context_length")) for m in mine), None)
        return self._window or assumed_window(self._settings)

    def complete(self, request: Request) -> Reply:
        body, seconds = self._body(request), self._settings.timeout_seconds
        try:
            url = f"{self._url}/chat/completions"
            answer = http.fetch(self._client, url, body, seconds, limits.REPLY_BYTES)
        except http.TooLargeError:
            raise TooLargeError(
                f"the reply from {self._where} is over the limit of 4 MiB"
            ) from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise CallError(f"Cannot reach {self._where}: {error}", sent=False) from None
        except httpx.TimeoutException:
            cause = f"{self._where} did not answer in {seconds:g} s (`timeoutSeconds`)"
            raise CallError(cause, wait=float("inf"), suspect=True) from None
        except httpx.HTTPError as error:
            raise CallError(f"{self._where} broke off: {error}", suspect=True) from None
        try:
            data = json.loads(answer.body)
        except (ValueError, RecursionError):
            data = None
        failure = _at(data, "error") or _at(data, "choices", 0, "error")
        if answer.status != 200 or failure or not _at(data, "choices", 0):
            raise self._failure(answer, failure or data, body)
        return self._reply(data, request)

    def _body(self, request: Request) -> dict[str, Any]:
        window = self.window()
        body: dict[str, Any] = {
            "model": self.model,
            "messages": [
                {"role": "system", "content": request.system},
                {"role": "user", "content": request.user},
            ],
            self._limit_field: reply_budget(self._settings, window),
            "temperature": 0.2,
        }
        if request.schema:
            schema = {"name": "wiki_edit", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        body = {name: value for name, value in body.items() if name not in self._refused}
        if self._settings.provider == "openrouter" or "//openrouter.ai/" in self._url:
            # Whatever else is refused, the choice about stored prompts is never dropped.
            collection = "allow" if self._settings.allow_data_collection else "deny"
            strict = "response_format" in body
            body["provider"] = {"data_collection": collection, "require_parameters": strict}
            body["plugins"] = [{"id": "context-compression", "enabled": False}]
        return body

    def _reply(self, data: dict[str, Any], request: Request) -> Reply:
        message = _at(data, "choices", 0, "message")
        finish = _at(data, "choices", 0, "finish_reason")
        content = _at(message, "content")
        if isinstance(content, list):
            content = "".join(str(_at(part, "text") or "") for part in content)
        # Some servers put the whole answer where the reasoning belongs.
        text = content or _at(message, "reasoning_content") or _at(message, "reasoning") or ""
        read = _count(_at(data, "usage", "prompt_tokens")) or 0
        fault: BatchError | None = None
        if finish == "error":
            raise CallError(f"{self._where} failed while answering", suspect=True)
        if finish == "length":
            fault = TooLargeError("the reply was cut off (`maxTokens`)")
        elif finish == "content_filter" or _at(message, "refusal"):
            fault = BatchError("the model refused to answer")
        elif self._was_truncated(request, read):
            self._window = min(self.window(), max(read, 4096))
            fault = TooLargeError(
                f"the server read only {read} tokens of the prompt (`contextWindow`)"
            )
        cost = _at(data, "usage", "cost")
        return Reply(
            str(text),
            read,
            _count(_at(data, "usage", "completion_tokens")) or 0,
            float(cost) if isinstance(cost, int | float) else 0.0,
            self._safe(str(data.get("model") or self.model))[:80],
            fault,
        )

    def _was_truncated(self, request: Request, read: int) -> bool:
        """Ollama cuts a prompt that is too long and says so only in the count of tokens read."""
        prompt = request.system + request.user
        at_a_window = any(abs(read - 2**power) <= 8 for power in range(10, 19))
        if self._settings.provider == "ollama" and 256 <= read < len(prompt) / 6:
            return True
        return at_a_window and read < 0.6 * estimate_tokens(prompt)

    def _failure(self, answer: http.Answer, error: Any, body: dict[str, Any]) -> Exception:
        status = answer.status
        if status == 200:  # the real status may be inside
            status = _count(_at(error, "code")) or 500
        whole = json.dumps(error, default=str)[:5000]
        said = _at(error, "message") or (error if isinstance(error, str) else "")
        detail = self._safe(str(said)) or "no completion and no reason"
        cause = f"{self._where} answered HTTP {answer.status}: {detail.rstrip('.')}"
        if status == 402 or "insufficient_quota" in whole:
            return ProviderDownError(f"{cause}.\nAdd credit, or choose another model or provider.")
        if status in (400, 403) and _MODERATED.search(whole):
            return BatchError(cause)
        if status in (401, 403):
            advice = "Check the API key" if self._key else "Set MEMWIKI_API_KEY"
            return ProviderDownError(f"{cause}.\n{advice}, or choose another provider.")
        if status == 413 or (status != 429 and _OVERFLOW.search(whole)):
            self._window = _count(_at(error, "n_ctx")) or self._window
            return TooLargeError(cause)
        if status in (400, 404, 422, 500) and self._adapt(whole, body):
            return CallError(cause, wait=0, sent=False)
        if status in (408, 409, 429) or status > 500:
            return CallError(cause, wait=_retry_after(answer.headers))
        if status in (400, 422, 500):
            return CallError(cause, wait=None if status == 500 else float("inf"), suspect=True)
        advice = "Check `model` and `baseUrl` in .memwiki/config.json."
        if "data policy" in whole.lower():
            advice = (
                "Its hosts all store prompts: choose another model, or set `allowDataCollection`."
            )
        return ProviderDownError(f"{cause}.\n{advice}")

    def _adapt(self, error: str, body: dict[str, Any]) -> bool:
        """Swap or drop, once, a field that the server names in its refusal."""
        if self._limit_field in error and "swapped" not in self._refused:
            self._refused.add("swapped")
            self._limit_field = (
                {"max_tokens", "max_completion_tokens"} - {self._limit_field}
            ).pop()
            return True
        hints = {
            self._limit_field: self._limit_field,
            "temperature": "temperature|requested parameters",
            "response_format": "response.format|schema|structured.output|grammar|requested param",
        }
        named = (
            f for f, hint in hints.items() if f in body and re.search(hint, error, re.IGNORECASE)
        )
        field = next(named, "")
        self._refused.add(field)
        return bool(field)

    def _listed(self, url: str, member: str) -> list[dict[str, Any]]:
        with suppress(httpx.HTTPError, http.TooLargeError, ValueError, TypeError, RecursionError):
            body = http.fetch(self._client, url, None, 3, limits.REPLY_BYTES).body
            return [item for item in _at(json.loads(body), member) if isinstance(item, dict)]
        return []

    def _safe(self, text: str) -> str:
        """Servers repeat the key in their errors."""
        text = text.replace(self._key, "[key]") if len(self._key) > 3 else text
        return shorten(" ".join(redact_secrets(strip_terminal_escapes(text[:2000])).split()), 300)


def _at(value: Any, *path: str | int) -> Any:
    for step in path:
        try:
            value = None if isinstance(value, str) else value[step]
        except (LookupError, TypeError):
            return None
    return value


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None


def _retry_after(headers: httpx.Headers) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.01, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.01, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.01, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
