"""OpenAI-compatible chat completions: OpenRouter, OpenAI, LM Studio and the like."""

import json
import re
from contextlib import closing, suppress
from typing import Any

import httpx

from memwiki import limits
from memwiki.config import Settings
from memwiki.errors import MemwikiError
from memwiki.llm.provider import (
    OVERFLOW,
    BatchError,
    CallError,
    ProviderDownError,
    Reply,
    Request,
    RequestChangedError,
    TooLargeError,
    assumed_window,
    authorization,
    dig,
    dollars,
    narrowed_window,
    positive,
    reply_budget,
)
from memwiki.llm.refusals import Refusal, safe_to_show
from memwiki.store import http
from memwiki.text.tokens import estimate_tokens

_THINKING = re.compile(r"\s*<think>(?:(?!</think>).)*(?:</think>\s*)?", re.DOTALL)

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
            about = dig(mine or (listed if len(listed) == 1 and is_custom else []), 0)
            paths = ("meta", "n_ctx"), ("max_model_len",), ("context_length",)
            sizes = (positive(dig(about, *path)) for path in paths)
            self._window = self._window or next(filter(None, sizes), None)

    def complete(self, request: Request) -> Reply:
        body, seconds = self._body(request), self._settings.timeout_seconds
        try:
            url = self._url + self._ROUTE
            answer = http.fetch(self._client, url, body, seconds, limits.REPLY_BYTES)
        except http.BodyTooLargeError:
            cause = f"the reply from {self._where} is over the limit of 4 MiB"
            raise TooLargeError(cause) from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            return Reply("", 0, 0, failure=CallError(f"Cannot reach {self._where}: {error}"))
        except httpx.TimeoutException:
            cause = f"{self._where} did not answer in {seconds:g} s (`timeoutSeconds`)"
            raise CallError(cause, wait=float("inf"), blames_batch=True) from None
        except httpx.HTTPError as error:
            raise CallError(f"{self._where} broke off: {error}", blames_batch=True) from None
        try:
            data = self._as_completion(json.loads(answer.body))
        except (ValueError, RecursionError):
            data = None
        usage = dig(data, "usage")
        read, written = (
            positive(dig(usage, f"{kind}_tokens")) for kind in ("prompt", "completion")
        )
        spent = Reply("", read, written, dollars(dig(usage, "cost")))
        told = dig(data, "error") or dig(data, "choices", 0, "error") or dig(data, 0, "error")
        if answer.status == 200 and not told and dig(data, "choices", 0):
            return self._reply(data, request, spent)
        refusal = Refusal(answer, told or data, self._where, self._key)
        failure = self._failure(refusal, request)
        # A request that was turned away was read by no model.
        if refusal.status < 500 or isinstance(failure, RequestChangedError):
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
        room = self._longest_reply
        if self._window:
            room = window - estimate_tokens(request.system + request.user)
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
        message = dig(data, "choices", 0, "message")
        finish = dig(data, "choices", 0, "finish_reason")
        content = dig(message, "content")
        if isinstance(content, list):
            content = "".join(str(dig(part, "text") or "") for part in content)
        # Some servers put the whole answer where the reasoning belongs.
        text = content or dig(message, "reasoning_content") or dig(message, "reasoning") or ""
        read = spent.prompt_tokens or 0
        defect: MemwikiError | None = None
        if finish == "error":
            cause = f"{self._where} failed while answering"
            return spent._replace(failure=CallError(cause, blames_batch=True))
        asks_again = False
        if finish == "length":
            answer = _THINKING.sub("", str(content or "")).strip()
            cut_off = TooLargeError("the reply was cut off (`maxTokens`)")
            defect = cut_off if answer else self._thinks_too_long(request)
            # Reasoning is often hidden, and shows only in how little was left for the answer.
            written = spent.completion_tokens or self._reply_limit(request)
            asks_again = estimate_tokens(answer) < written / 2 and self._raise_limit(request)
        elif finish == "content_filter" or dig(message, "refusal"):
            defect = BatchError("the model refused to answer")
        elif self._was_truncated(request, read):
            self._window = min(self.window(), max(read, 4096))
            defect = TooLargeError(
                f"the server read only {read} tokens of the prompt (`contextWindow`)"
            )
        model = safe_to_show(str(data.get("model") or self.model), self._key)[:80]
        return spent._replace(text=str(text), model=model, defect=defect, asks_again=asks_again)

    def _raise_limit(self, request: Request) -> bool:
        """A reply that is mostly reasoning gets no shorter for a smaller batch."""
        before = self._reply_limit(request)
        self._doublings = min(self._doublings + 1, _MOST_DOUBLINGS)
        return self._reply_limit(request) > before

    def _lower_limit(self, said: str, request: Request) -> bool:
        """Wordings vary, but where a figure above the limit is named, the prompt is at defect."""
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

    def _failure(self, refusal: Refusal, request: Request) -> Exception:
        """Where it can, this changes how the next request is made."""
        if denial := refusal.denial():
            return denial
        if refusal.names_the_reply_limit and self._lower_limit(refusal.reason, request):
            return RequestChangedError(refusal.cause)
        if refusal.is_overflow:
            narrowed = narrowed_window(self._settings, self.window(), request)
            self._window = min(self.window(), refusal.stated_window or narrowed)
            return TooLargeError(refusal.cause)
        if refusal.may_name_a_field and self._adapt(refusal.text, self._body(request)):
            return RequestChangedError(refusal.cause)
        return refusal.as_error(self._settings, self.model)

    def _adapt(self, error: str, body: dict[str, Any]) -> bool:
        """Swap or drop, once, a field that the server names in its refusal."""
        if self._limit_field in error and "swapped" not in self._refused:
            self._refused.add("swapped")
            is_old = self._limit_field == "max_tokens"
            self._limit_field = "max_completion_tokens" if is_old else "max_tokens"
            return True
        hints = {
            self._limit_field: self._limit_field,
            "reasoning": "reasoning|requested parameters",
            "reasoning_effort": "reasoning|think",
            "think": "think",
            "temperature": "temperature|requested parameters",
            "response_format": "response.format|schema|structured.output|grammar|requested param",
        }
        named = (f for f, hint in hints.items() if f in body and re.search(hint, error, re.I))
        field = next(named, "")
        self._refused.add(field)
        return bool(field)

    def models(self) -> list[dict[str, Any]]:
        listed = dig(self._look_up("/models"), "data")
        return [m for m in listed if isinstance(m, dict)] if isinstance(listed, list) else []

    def _look_up(self, route: str, body: dict[str, str] | None = None) -> Any:
        """Give None where the server does not say."""
        with suppress(httpx.HTTPError, http.BodyTooLargeError, ValueError, RecursionError):
            answer = http.fetch(self._client, self._url + route, body, 3, limits.REPLY_BYTES)
            return json.loads(answer.body)
        return None


def is_openrouter(settings: Settings) -> bool:
    return settings.provider == "openrouter" or "//openrouter.ai/" in settings.base_url


def price_of(settings: Settings, prompt_tokens: int, completion_tokens: int) -> float | None:
    """Estimate it in dollars by OpenRouter's public list. No key and no text is sent for it."""
    if not is_openrouter(settings):
        return None
    if settings.model.endswith((":free", "/free")):
        return 0.0
    with (
        suppress(TypeError, ValueError, MemwikiError),
        closing(Chat(settings, settings.model, "")) as chat,
    ):
        mine = [dig(m, "pricing") for m in chat.models() if m.get("id") == settings.model]
        reading, writing = (float(dig(mine, 0, kind)) for kind in ("prompt", "completion"))
        if min(reading, writing) >= 0:  # a router's price is given as -1
            return reading * prompt_tokens + writing * completion_tokens
    return None
