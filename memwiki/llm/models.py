"""Ask the configured model, then its fallbacks: retry within bounds and count every call."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar
from urllib.parse import urlsplit

from memwiki.config import PROGRAMS, Settings, check_model
from memwiki.errors import MemwikiError, Notify
from memwiki.llm.meter import Meter
from memwiki.llm.provider import (
    CLAUDE_MODEL,
    BatchError,
    CallError,
    Provider,
    ProviderDownError,
    Reply,
    Request,
    RequestChangedError,
    TooLargeError,
    api_key,
)
from memwiki.llm.record import ModelRecord, ModelRecords
from memwiki.store.workspace import Workspace
from memwiki.text.tokens import estimate_tokens

Parsed = TypeVar("Parsed")

PAUSES = (0.5, 2.0)
"""These come before the second and third try, where the server does not say how long to wait."""
UNATTENDED_PAUSES = (10.0, 30.0, 60.0)
"""These are for a busy server, while nobody waits. Most limits are by the minute."""
_LONGEST_WAIT = 120.0
_MOST_FAILURES = 10
"""`claude` may fail so often in one run. So many halvings find one bad observation among 512."""
_PROBE = Request("Answer with one word.", "Say OK.")


def destination(settings: Settings) -> str:
    """Say in words where observations go."""
    if settings.provider == "offline":
        return "offline"
    if settings.provider == "command":
        return f"the command `{''.join(settings.model.split()[:1])}`"
    if settings.provider == "claude":
        return f"your own `claude` with {settings.model or CLAUDE_MODEL}"
    if settings.provider == "codex":
        return f"your own `codex` with {settings.model}" if settings.model else "your own `codex`"
    host = urlsplit(settings.base_url).netloc.rpartition("@")[2]
    names = [settings.model or "its loaded model", *settings.fallback_models]
    models = ", then ".join(names)
    if remote := [name for name in names if name.lower().endswith(("-cloud", ":cloud"))]:
        host += f" ({remote[0]} runs in Ollama's cloud, so the text leaves this machine)"
    if settings.provider != "openrouter":
        return f"{models} at {host}"
    storing = "allowed" if settings.allow_data_collection else "excluded"
    return f"{models} at {host} (hosts that store prompts are {storing})"


class Models:
    def __init__(
        self,
        workspace: Workspace,
        settings: Settings,
        notify: Notify,
        task: str,
        *,
        unattended: bool = False,
    ) -> None:
        """`task` is ingest, consolidate or answer: a model has a record for each."""
        self.meter = Meter(workspace.local / "usage.json", settings.daily_token_limit, notify)
        self._notify, self._unattended, self._task = notify, unattended, task
        self._providers, self._records = _providers(settings, notify), ModelRecords(workspace)
        # It asks again by itself when an answer misses the schema, and each request is paid for.
        self._corrects_itself = settings.provider == "claude"
        self._failures = Counter[str]()
        if settings.route_by_record:
            best = self._records.best_of(task, [provider.model for provider in self._providers])
            self._providers.sort(key=lambda provider: provider.model != best)
            if best != settings.model:
                notify(f"By its record, {best} is asked first.")
        self._last = self._providers[0]

    def note_refused(self, operations: int) -> None:
        """Count refusals against the model that answered last."""
        self._note(self._last, ModelRecord(refused=operations))

    def _note(self, provider: Provider, more: ModelRecord) -> None:
        self._last = provider
        self._records.add(self._task, provider.model, more)

    def close(self) -> None:
        for provider in self._providers:
            provider.close()

    def window(self) -> int:
        return self._providers[0].window()

    def ask(self, request: Request, parse: Callable[[str], Parsed]) -> tuple[Parsed, str]:
        """Give the parsed answer and the model that gave it. `parse` raises BatchError."""
        failure: BatchError | None = None
        for provider in list(self._providers):
            try:
                return self._ask_one(provider, request, parse)
            except BatchError as error:
                failure = error
            except ProviderDownError as error:
                if len(self._providers) == 1:
                    raise
                self._notify(f"{str(error).splitlines()[0]} Going on without {provider.model}.")
                self._providers.remove(provider)
                provider.close()
        raise failure or ProviderDownError("No model answered.")

    def _ask_one(
        self, provider: Provider, request: Request, parse: Callable[[str], Parsed]
    ) -> tuple[Parsed, str]:
        def once(request: Request) -> tuple[Parsed, str]:
            reply = self._call_or_blame(provider, request)
            try:
                if reply.defect:
                    raise reply.defect
                parsed = parse(reply.text)
            except MemwikiError:
                self._note(provider, ModelRecord(unusable=1))
                raise
            self._note(provider, ModelRecord(successes=1))
            return parsed, reply.model

        if self._failures[provider.model] >= _MOST_FAILURES:
            raise ProviderDownError(
                f"{provider.model} has failed on {_MOST_FAILURES} batches in this run.\n"
                "What is left stays pending. Run again, or try another model."
            )
        try:
            return once(request)
        except BatchError as error:
            if self._corrects_itself and request.schema:
                self._failures[provider.model] += 1
                raise
            if isinstance(error, TooLargeError | _FailsOnThisBatchError):
                raise
            self._notify(f"Asking {provider.model} again: {error}.")
            return once(request._replace(user=f"{request.user}\n\nLast time, {error}."))

    def _call_or_blame(self, provider: Provider, request: Request) -> Reply:
        try:
            return self._call_with_retries(provider, request)
        except CallError as error:
            # If the provider answers a trivial request, it is this batch that it cannot take.
            if error.blames_batch and self._answers_probe(provider):
                raise _FailsOnThisBatchError(str(error)) from None
            raise ProviderDownError(
                f"{error}.\nWhat is left stays pending; try again later."
            ) from None

    def _answers_probe(self, provider: Provider) -> bool:
        try:
            self._call(provider, _PROBE)
        except (CallError, BatchError):
            return False
        return True

    def _call_with_retries(self, provider: Provider, request: Request) -> Reply:
        tries = 0
        while True:
            try:
                if not (reply := self._call(provider, request)).asks_again:
                    return reply
                self._note(provider, ModelRecord(unusable=1))
            except RequestChangedError:  # which happens only a few times
                continue
            except CallError as error:
                pauses = UNATTENDED_PAUSES if self._unattended and error.busy else PAUSES
                if tries >= len(pauses) or (error.wait or 0) > _LONGEST_WAIT:
                    raise
                pause, tries = error.wait or pauses[tries], tries + 1
                if pause > PAUSES[-1]:
                    self._notify(f"{error}. Waiting {pause:.0f} s.")
                time.sleep(pause)

    def _call(self, provider: Provider, request: Request) -> Reply:
        estimate = estimate_tokens(request.system) + estimate_tokens(request.user)
        self.meter.reserve(estimate)
        start = time.monotonic()
        try:
            reply = provider.complete(request)
        except (CallError, MemwikiError) as error:
            reply = Reply("", failure=error)
        read, written = reply.prompt_tokens, reply.completion_tokens
        self.meter.adjust(
            0 if read is None else read - estimate,
            estimate_tokens(reply.text[:100_000]) if written is None else written,
            reply.cost,
        )
        was_changed = isinstance(reply.failure, RequestChangedError)
        taken, cost = round((time.monotonic() - start) * 1000), round(reply.cost * 1e6)
        self._note(
            provider, ModelRecord(0 if was_changed else 1, milliseconds=taken, microdollars=cost)
        )
        if reply.failure:
            raise reply.failure
        return reply


class _FailsOnThisBatchError(BatchError):
    pass


def _providers(settings: Settings, notify: Notify) -> list[Provider]:
    check_model(settings)
    models = list(dict.fromkeys([settings.model, *settings.fallback_models]))
    if settings.provider == "command":
        from memwiki.llm.command import Command

        return [Command(settings, model) for model in models]
    if settings.provider in PROGRAMS:
        from memwiki.llm.agents import Claude, Codex

        agent = Claude if settings.provider == "claude" else Codex
        return [agent(settings, model) for model in models]
    from memwiki.llm.chat import Chat
    from memwiki.llm.ollama import Ollama

    key = api_key(settings)
    if settings.provider == "ollama":
        with closing(Ollama(settings, settings.model, key)) as server:
            if not server.is_only_compatible():
                return [Ollama(settings, model, key, notify) for model in models]
    return [Chat(settings, model, key) for model in models]
