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
    MODERATED,
    OVERFLOW,
    BatchError,
    CallError,
    ProviderDownError,
    Reply,
    Request,
    TooLargeError,
    assumed_window,
    at,
    authorization,
    dollars,
    narrowed_window,
    positive,
    reply_budget,
)
from memwiki.privacy.escapes import strip_terminal_escapes
from memwiki.privacy.secrets import redact_secrets
from memwiki.store import http
from memwiki.text.prose import shorten
from memwiki.text.tokens import estimate_tokens

_THINKING = re.compile(r"\s*<think>(?:(?!</think>).)*(?:</think>\s*)?", re.DOTALL)
_NO_SUCH_MODEL = re.compile(
    r"(?i)model.{0,80}(?:not.found|not exist|deprecated|retired|no longer|not a valid)|valid model"
)
_STATED_WINDOW = re.compile(r"(?:\bLimit:?|context length is) (\d{4,7})\b")
_MOST_DOUBLINGS, _SHORTEST_REPLY, _LONGEST_REPLY = 3, 256, 32_768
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
        self._doublings, self._family = 0, ""
        self._longest_reply = max(_LONGEST_REPLY, settings.max_tokens)

    def close(self) -> None:
        self._client.close()

    def window(self) -> int:
        if not self._asked_server:
            self._asked_server = True
            self._ask_server()
        return self._window or assumed_window(self._settings)

    def _ask_server(self) -> None:
        is_custom = self._settings.provider == "custom"
        if self._settings.provider == "ollama":  # behind a server that has only its /v1
            self._window = self._window or _WINDOW_OF_OLLAMAS_V1
        elif self.model.startswith("openrouter/"):  # a router, for which any model may answer
            return
        elif is_custom or is_openrouter(self._settings):
            listed = self.models()
            self.model = self.model or next((str(m.get("id", "")) for m in listed), "")
            mine = [m for m in listed if m.get("id") == self.model]
            # llama.cpp answers to any name.
            about = at(mine or (listed if len(listed) == 1 and is_custom else []), 0)
            paths = ("meta", "n_ctx"), ("max_model_len",), ("context_length",)
            sizes = (positive(at(about, *path)) for path in paths)
            self._window = self._window or next(filter(None, sizes), None)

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
            return Reply("", 0, 0, failure=CallError(f"Cannot reach {self._where}: {error}"))
        except httpx.TimeoutException:
            cause = f"{self._where} did not answer in {seconds:g} s (`timeoutSeconds`)"
            raise CallError(cause, wait=float("inf"), suspect=True) from None
        except httpx.HTTPError as error:
            raise CallError(f"{self._where} broke off: {error}", suspect=True) from None
        try:
            data = self._as_completion(json.loads(answer.body))
        except (ValueError, RecursionError):
            data = None
        usage = at(data, "usage")
        read, written = (positive(at(usage, f"{kind}_tokens")) for kind in ("prompt", "completion"))
        spent = Reply("", read, written, dollars(at(usage, "cost")))
        told = at(data, "error") or at(data, "choices", 0, "error") or at(data, 0, "error")
        if answer.status == 200 and not told and at(data, "choices", 0):
            return self._reply(data, request, spent)
        status = answer.status
        if status == 200:  # the real status may be inside
            status = positive(at(told, "code")) or 500
        failure = self._failure(answer, status, told or data, request)
        # A request that was turned away was read by no model.
        if status < 500 or (isinstance(failure, CallError) and failure.wait == 0):
            spent = spent._replace(prompt_tokens=read or 0)
        return spent._replace(failure=failure)

    def _as_completion(self, answer: Any) -> Any:
        return answer

    def _reply_limit(self, request: Request) -> int:
        window = self.window()
        usual = max(request.reply_tokens, reply_budget(self._settings, window))
        if not self._doublings:
            return min(usual, self._longest_reply)
        # A hosted model's window is only assumed, and is larger.
        room = (
            window - estimate_tokens(request.system + request.user)
            if self._window
            else self._longest_reply
        )
        return min(max(usual, min(usual << self._doublings, room)), self._longest_reply)

    def _body(self, request: Request) -> dict[str, Any]:
        limit = self._reply_limit(request)  # first, since it may learn the model's name
        system: object = request.system
        if is_openrouter(self._settings) and "anthropic/" in self.model:
            # The others cache a repeated start unasked.
            system = [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}]
        body: dict[str, Any] = {
            "model": self.model,
            "messages": [
                {"role": "system", "content": system},
                {"role": "user", "content": request.user},
            ],
            self._limit_field: limit,
            "temperature": 0.2,
        }
        # Reasoning counts against the limit, and filing notes needs little.
        if is_openrouter(self._settings):
            body["reasoning"] = {"effort": "low"}
        else:
            must_think = re.search("(?i)gpt-?oss", self.model + self._family)
            is_off = self._settings.provider == "ollama" and not must_think
            body["reasoning_effort"] = "none" if is_off else "low"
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

    def _reply(self, data: dict[str, Any], request: Request, spent: Reply) -> Reply:
        message = at(data, "choices", 0, "message")
        finish = at(data, "choices", 0, "finish_reason")
        content = at(message, "content")
        if isinstance(content, list):
            content = "".join(str(at(part, "text") or "") for part in content)
        # Some servers put the whole answer where the reasoning belongs.
        text = content or at(message, "reasoning_content") or at(message, "reasoning") or ""
        read = spent.prompt_tokens or 0
        fault: MemwikiError | None = None
        if finish == "error":
            cause = f"{self._where} failed while answering"
            return spent._replace(failure=CallError(cause, suspect=True))
        asks_again = False
        if finish == "length":
            answer = _THINKING.sub("", str(content or "")).strip()
            cut_off = TooLargeError("the reply was cut off (`maxTokens`)")
            fault = cut_off if answer else self._thinks_too_long(request)
            # Reasoning is often hidden, and shows only in how little was left for the answer.
            written = spent.completion_tokens or self._reply_limit(request)
            asks_again = estimate_tokens(answer) < written / 2 and self._raise_limit(request)
        elif finish == "content_filter" or at(message, "refusal"):
            fault = BatchError("the model refused to answer")
        elif self._was_truncated(request, read):
            self._window = min(self.window(), max(read, 4096))
            fault = TooLargeError(
                f"the server read only {read} tokens of the prompt (`contextWindow`)"
            )
        model = self._safe(str(data.get("model") or self.model))[:80]
        return spent._replace(text=str(text), model=model, fault=fault, asks_again=asks_again)

    def _raise_limit(self, request: Request) -> bool:
        """A reply that is mostly reasoning gets no shorter for a smaller batch."""
        before = self._reply_limit(request)
        self._doublings = min(self._doublings + 1, _MOST_DOUBLINGS)
        return self._reply_limit(request) > before

    def _lower_limit(self, said: str, request: Request) -> bool:
        """Wordings vary, but where a figure above the limit is named, the prompt is at fault."""
        sent = self._reply_limit(request)
        plain = re.sub(r"(?<=\d),(?=\d{3}\b)", "", said)
        named = set(map(int, re.findall(r"(?<![\w-])\d{4,7}(?![\w-])", plain)))
        lower = max(named - {sent}, default=sent // 2)
        if not (named or OVERFLOW.search(said)) or not _SHORTEST_REPLY <= lower < sent:
            return False
        self._longest_reply = lower
        return True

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

    def _failure(
        self, answer: http.Fetched, status: int, error: Any, request: Request
    ) -> Exception:
        whole, said = json.dumps(error, default=str)[:5000], _reason(error)[:5000]
        detail = self._safe(said) or "no completion and no reason"
        cause = f"{self._where} answered HTTP {answer.status}: {detail.rstrip('.')}"
        if status == 402 or "insufficient_quota" in whole:
            return ProviderDownError(f"{cause}.\nAdd credit, or choose another model or provider.")
        if status in (400, 403) and MODERATED.search(whole):
            return BatchError(cause)
        if status in (401, 403):
            advice = "Check the API key" if self._key else "Set MEMWIKI_API_KEY"
            return ProviderDownError(f"{cause}.\n{advice}, or choose another provider.")
        names_the_limit = status in (400, 422) and re.search(r"(?i)max\w*.?tokens", whole)
        if names_the_limit and self._lower_limit(said, request):
            return CallError(cause, wait=0)
        # Waiting cannot help a request that is larger than a whole minute's allowance.
        if status == 413 or ("too large" in said if status == 429 else OVERFLOW.search(whole)):
            stated = positive(at(error, "n_ctx")) or int(at(_STATED_WINDOW.search(said), 1) or 0)
            window = self.window()
            self._window = min(window, stated or narrowed_window(self._settings, window, request))
            return TooLargeError(cause)
        if status in (400, 404, 410) and _NO_SUCH_MODEL.search(said):
            return ProviderDownError(f"{cause}.\n{self._what_to_choose()}")
        if status in (400, 404, 422, 500) and self._adapt(whole, self._body(request)):
            return CallError(cause, wait=0)
        if status in (408, 409, 429) or status > 500:
            wait = _retry_after(answer.headers, at(error, "metadata", "headers"))
            until = f". Its limit ends in {wait / 60:,.0f} minutes" if wait and wait > 120 else ""
            return CallError(cause + until, wait=wait, busy=status in (429, 503, 529))
        if status in (400, 422, 500):
            return CallError(cause, wait=None if status == 500 else float("inf"), suspect=True)
        advice = "Check `model` and `baseUrl` in .memwiki/config.json."
        if re.search("(?i)data policy|no endpoints", whole):
            is_strict = not self._settings.allow_data_collection
            advice = (
                f"No host{' that keeps prompts private' if is_strict else ''} is left for "
                f"{self.model}. Choose a paid model with --model, or `--provider claude`, `codex` "
                f"or `ollama`{', or set `allowDataCollection`' if is_strict else ''}."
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


def is_openrouter(settings: Settings) -> bool:
    return settings.provider == "openrouter" or "//openrouter.ai/" in settings.base_url


def price_of(settings: Settings, prompt_tokens: int, completion_tokens: int) -> float | None:
    """In dollars, by the list that OpenRouter publishes. No key and no text is sent for it."""
    if not is_openrouter(settings):
        return None
    if settings.model.endswith((":free", "/free")):
        return 0.0
    with (
        suppress(TypeError, ValueError, MemwikiError),
        closing(Chat(settings, settings.model, "")) as chat,
    ):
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
