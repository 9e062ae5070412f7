"""OpenAI-compatible chat completions: OpenRouter, OpenAI, LM Studio and the like."""

import json
import re
import time
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from memwiki import limits
from memwiki.config import PRESETS, Settings
from memwiki.errors import MemwikiError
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


_THINKING = re.compile(r"\s*<think>(?:(?!</think>).)*(?:</think>\s*)?", re.DOTALL)
_NO_SUCH_MODEL = re.compile(
    r"(?i)model.{0,80}(?:not.found|not exist|deprecated|retired|no longer|not a valid)|valid model"
)
_MOST_DOUBLINGS, _LONGEST_REPLY = 3, 32_768
_WINDOW_OF_OLLAMAS_V1 = 4096


class Chat:
    _ROUTE = "/chat/completions"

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
        self._doublings = 0

    def close(self) -> None:
        self._client.close()

    def window(self) -> int:
        if self._settings.provider == "custom" and not self._asked_server:
            self._asked_server = True
            listed = self.models()
            self.model = self.model or next((str(m.get("id", "")) for m in listed), "")
            mine = [m for m in listed if m.get("id") == self.model] or listed[:1]
            sizes = [at(m, "meta", "n_ctx") or m.get("max_model_len") for m in mine]
            self._window = self._window or next(map(positive, sizes), None)
        elif self._settings.provider == "ollama":  # behind a server that has only its /v1
            return self._window or _WINDOW_OF_OLLAMAS_V1
        return self._window or assumed_window(self._settings)

    def complete(self, request: Request) -> Reply:
        body, seconds = self._body(request), self._settings.timeout_seconds
        try:
            url = self._url + self._ROUTE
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
            data = self._as_completion(json.loads(answer.body))
        except (ValueError, RecursionError):
            data = None
        failure = at(data, "error") or at(data, "choices", 0, "error")
        if answer.status != 200 or failure or not at(data, "choices", 0):
            raise self._failure(answer, failure or data, body)
        return self._reply(data, request)

    def _as_completion(self, answer: Any) -> Any:
        return answer

    def _reply_limit(self, request: Request) -> int:
        window = self.window()
        usual = reply_budget(self._settings, window)
        if not self._doublings:
            return usual
        # A hosted model's window is only assumed, and is larger.
        room = (
            window - estimate_tokens(request.system + request.user)
            if self._window
            else _LONGEST_REPLY
        )
        return max(usual, min(usual << self._doublings, room, _LONGEST_REPLY))

    def _body(self, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.model,
            "messages": [
                {"role": "system", "content": request.system},
                {"role": "user", "content": request.user},
            ],
            self._limit_field: self._reply_limit(request),
            "temperature": 0.2,
        }
        # Reasoning counts against the limit, and filing notes needs little.
        if is_openrouter(self._settings):
            body["reasoning"] = {"effort": "low"}
        else:
            body["reasoning_effort"] = "none" if self._settings.provider == "ollama" else "low"
        if request.schema:
            schema = {"name": "wiki_edit", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        body = {name: value for name, value in body.items() if name not in self._refused}
        if is_openrouter(self._settings):
            # Whatever else is refused, the choice about stored prompts is never dropped.
            collection = "allow" if self._settings.allow_data_collection else "deny"
            strict = "response_format" in body
            body["provider"] = {"data_collection": collection, "require_parameters": strict}
            body["plugins"] = [{"id": "context-compression", "enabled": False}]
        return body

    def _reply(self, data: dict[str, Any], request: Request) -> Reply:
        message = at(data, "choices", 0, "message")
        finish = at(data, "choices", 0, "finish_reason")
        content = at(message, "content")
        if isinstance(content, list):
            content = "".join(str(at(part, "text") or "") for part in content)
        # Some servers put the whole answer where the reasoning belongs.
        text = content or at(message, "reasoning_content") or at(message, "reasoning") or ""
        read = positive(at(data, "usage", "prompt_tokens")) or 0
        fault: MemwikiError | None = None
        if finish == "error":
            raise CallError(f"{self._where} failed while answering", suspect=True)
        asks_again = False
        if finish == "length" and not _THINKING.sub("", str(content or "")).strip():
            asks_again, fault = self._raise_limit(request), self._thinks_too_long(request)
        elif finish == "length":
            fault = TooLargeError("the reply was cut off (`maxTokens`)")
        elif finish == "content_filter" or at(message, "refusal"):
            fault = BatchError("the model refused to answer")
        elif self._was_truncated(request, read):
            self._window = min(self.window(), max(read, 4096))
            fault = TooLargeError(
                f"the server read only {read} tokens of the prompt (`contextWindow`)"
            )
        cost = at(data, "usage", "cost")
        return Reply(
            str(text),
            read,
            positive(at(data, "usage", "completion_tokens")) or 0,
            float(cost) if isinstance(cost, int | float) else 0.0,
            self._safe(str(data.get("model") or self.model))[:80],
            fault,
            asks_again,
        )

    def _raise_limit(self, request: Request) -> bool:
        """A reply that is all reasoning gets no shorter for a smaller batch."""
        before = self._reply_limit(request)
        self._doublings = min(self._doublings + 1, _MOST_DOUBLINGS)
        return self._reply_limit(request) > before

    def _thinks_too_long(self, request: Request) -> ProviderDownError:
        return ProviderDownError(
            f"{self.model} spent all of {self._reply_limit(request):,} tokens on reasoning, and "
            "gave no answer.\nChoose a model that reasons less, or raise `maxTokens`."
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
            status = positive(at(error, "code")) or 500
        whole = json.dumps(error, default=str)[:5000]
        said = at(error, "message") or (error if isinstance(error, str) else "")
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
            self._window = positive(at(error, "n_ctx")) or self._window
            return TooLargeError(cause)
        if status in (400, 404, 410) and _NO_SUCH_MODEL.search(str(said)):
            return ProviderDownError(f"{cause}.\n{self._what_to_choose()}")
        if status in (400, 404, 422, 500) and self._adapt(whole, body):
            return CallError(cause, wait=0, sent=False)
        if status in (408, 409, 429) or status > 500:
            wait = _retry_after(answer.headers, at(error, "metadata", "headers"))
            until = f". Its limit ends in {wait / 60:,.0f} minutes" if wait and wait > 120 else ""
            return CallError(cause + until, wait=wait)
        if status in (400, 422, 500):
            return CallError(cause, wait=None if status == 500 else float("inf"), suspect=True)
        advice = "Check `model` and `baseUrl` in .memwiki/config.json."
        if re.search("(?i)data policy|no endpoints", whole):
            is_strict = not self._settings.allow_data_collection
            advice = (
                f"No host{' that keeps prompts private' * is_strict} is left for {self.model}. "
                "Choose a paid model with --model, or `--provider claude`, `codex` or `ollama`"
                f"{', or set `allowDataCollection`' * is_strict}."
            )
        return ProviderDownError(f"{cause}.\n{advice}")

    def _what_to_choose(self) -> str:
        usual = PRESETS[self._settings.provider].model
        if self._settings.provider == "ollama":
            return f"Run `ollama pull {self.model}`, or pass --model with one of `ollama list`."
        named = f'"{usual}"' if usual not in ("", self.model) else "one that the provider lists"
        return f'Set "model" to {named} in .memwiki/config.json, or pass --model.'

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
            "reasoning": "reasoning|requested parameters",
            "reasoning_effort": "reasoning|think",
            "think": "think",
            "temperature": "temperature|requested parameters",
            "response_format": "response.format|schema|structured.output|grammar|requested param",
        }
        named = (
            f for f, hint in hints.items() if f in body and re.search(hint, error, re.IGNORECASE)
        )
        field = next(named, "")
        self._refused.add(field)
        return bool(field)

    def models(self) -> list[dict[str, Any]]:
        listed = at(self._look_up("/models"), "data")
        return (
            [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []
        )

    def _look_up(self, route: str, body: dict[str, str] | None = None) -> Any:
        """None where the server does not say."""
        with suppress(httpx.HTTPError, http.TooLargeError, ValueError, RecursionError):
            return json.loads(
                http.fetch(self._client, self._url + route, body, 3, limits.REPLY_BYTES).body
            )
        return None

    def _safe(self, text: str) -> str:
        """Servers repeat the key in their errors."""
        text = text.replace(self._key, "[key]") if len(self._key) > 3 else text
        return shorten(" ".join(redact_secrets(strip_terminal_escapes(text[:2000])).split()), 300)


def at(value: Any, *path: str | int) -> Any:
    for step in path:
        try:
            value = None if isinstance(value, str) else value[step]
        except (LookupError, TypeError):
            return None
    return value


def positive(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None


def is_openrouter(settings: Settings) -> bool:
    return settings.provider == "openrouter" or "//openrouter.ai/" in settings.base_url


def price_of(settings: Settings, prompt_tokens: int, completion_tokens: int) -> float | None:
    """In dollars, by the list that OpenRouter publishes. No key and no text is sent for it."""
    if not is_openrouter(settings):
        return None
    if settings.model.endswith((":free", "/free")):
        return 0.0
    with closing(Chat(settings, settings.model, "")) as chat, suppress(TypeError, ValueError):
        mine = [at(m, "pricing") for m in chat.models() if m.get("id") == settings.model]
        prices = [float(at(mine, 0, kind)) for kind in ("prompt", "completion")]
        # A router's price is given as -1.
        return (
            prices[0] * prompt_tokens + prices[1] * completion_tokens if min(prices) >= 0 else None
        )
    return None


def _retry_after(headers: httpx.Headers, in_the_error: Any) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0.01, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.01, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.01, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    with suppress(TypeError, ValueError):  # OpenRouter's, in milliseconds since 1970
        reset = headers.get("x-ratelimit-reset") or at(in_the_error, "X-RateLimit-Reset")
        return wait if (wait := float(reset) / 1000 - time.time()) > 0 else None
    return None
