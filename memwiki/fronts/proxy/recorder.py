"""All that the proxy writes, done in order by one thread, after the client has its answer."""

import multiprocessing
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from multiprocessing.process import BaseProcess
from typing import NamedTuple

import httpx
from msgspec.structs import replace

from memwiki.conversations.store import name_of
from memwiki.errors import MemwikiError, Notify
from memwiki.fronts.proxy.callers import CHORE, PROGRAM, SUBAGENT, Caller
from memwiki.fronts.proxy.capture import Capture
from memwiki.fronts.proxy.conversations import IDLE_SECONDS, Conversation, Conversations
from memwiki.fronts.proxy.filing import file_idle
from memwiki.fronts.proxy.history import History, Message, own_words
from memwiki.fronts.proxy.replies import read_reply
from memwiki.sources.events import PROMPT, Event, message_events, subagents_share
from memwiki.store.workspace import Workspace, served_person
from memwiki.text.dates import now_ms
from memwiki.wiki import sessions

_SWEEP_SECONDS = 30


class Exchange(NamedTuple):
    conversation: Conversation
    caller: Caller
    history: History
    is_off: bool
    at: int
    keys: list[str]
    """These are the client's own, and are taken out should a message repeat one."""
    encoding: str
    answer: bytes


def describe(error: Exception) -> str:
    """The text of an unexpected error may quote a message, so only its kind is told."""
    return str(error) if isinstance(error, MemwikiError | OSError) else type(error).__name__


class Recorder:
    def __init__(self, workspace: Workspace, conversations: Conversations, notify: Notify) -> None:
        self._workspace, self._conversations, self._notify = workspace, conversations, notify
        self.capture = Capture(workspace)
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._filing: BaseProcess | None = None
        self._asked, self._next_sweep = set[str](), 0.0
        self._due = {"": 0.0}
        """A conversation is ingested once it is idle. Under "" is when to look in any case."""
        self._thread = threading.Thread(target=copy_context().run, args=[self._work], daemon=True)
        self._thread.start()

    def later(self, job: Callable[[], object]) -> None:
        self._jobs.put(job)

    def record(self, exchange: Exchange) -> None:
        self.later(partial(self._record, exchange))

    def requeue(self, conversation: Conversation) -> None:
        """Call this on the recorder's thread."""
        self._asked.add(name_of(conversation.captured_as))
        self._next_sweep = 0

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join()
        if self._filing:
            self._filing.terminate()  # what it has not filed stays pending
            self._filing.join()

    def _work(self) -> None:
        while True:
            if time.monotonic() >= self._next_sweep:
                self._try(self._sweep)
            with suppress(queue.Empty):
                job = self._jobs.get(timeout=max(0, self._next_sweep - time.monotonic()))
                if job is None:
                    return
                self._try(job)

    def _try(self, job: Callable[[], object]) -> None:
        try:
            job()
        except Exception as error:  # a failure of memory must not end the proxy
            self._notify(f"Not recorded: {describe(error)}")

    def _sweep(self) -> None:
        is_busy = self._filing is not None and self._filing.is_alive()
        self._next_sweep = time.monotonic() + (1 if is_busy else _SWEEP_SECONDS)
        if is_busy:
            return
        now, asked, self._asked = time.monotonic(), self._asked, set()
        is_due = asked or min(self._due.values()) <= now
        if is_due:
            self._due = {name: due for name, due in self._due.items() if due > now}
            self._due[""] = now + IDLE_SECONDS
        if is_due and (self.capture.store.files() or any(self._workspace.cache.glob("spool*/*"))):
            process = multiprocessing.get_context("spawn").Process(
                target=file_idle, args=(self._workspace, served_person.get(), asked, self._notify)
            )
            process.start()
            self._filing = process
        self._conversations.drop_old()

    def _record(self, exchange: Exchange) -> None:
        conversation, caller, history = exchange[:3]
        if caller.part == CHORE:
            return
        coded = {"content-encoding": exchange.encoding}
        reply = read_reply(httpx.Response(200, headers=coded, content=exchange.answer).content)
        if reply.get("id"):
            self._conversations.follow(conversation, reply["id"])

        def knows(mark: str) -> bool:
            if not caller.session:
                return self._conversations.knows(mark)
            # Where the server keeps the history, the same words may well come twice.
            return mark in conversation.marks and not caller.is_kept_upstream

        is_repeat = knows(history.marks_with(reply)[0])
        # Only what follows the last answer is new, and on a second try not even that.
        new = [] if is_repeat or knows(history.mark) else history.new
        if history.is_opening and (
            history.is_compacted or (caller.session and conversation.went_on)
        ):
            new = new[-1:]  # a compaction keeps earlier prompts, and drops their answers
        conversation.went_on |= bool(caller.session) and not caller.is_kept_upstream
        said = [(message, exchange.at) for message in new]
        said += [] if is_repeat else [(reply, now_ms())]
        try:
            if not exchange.is_off:
                events = [event for message, at in said for event in _events(message, at, caller)]
                events = [*subagents_share(events)] if caller.part == SUBAGENT else events
                earlier = history.said[: len(history.said) - len(new)]
                self.capture.add(conversation.captured_as, earlier, events, exchange.keys)
                self._due[conversation.id] = time.monotonic() + IDLE_SECONDS
        finally:
            self._conversations.save(conversation, history, reply)


def _events(message: Message, at: int, caller: Caller) -> Iterator[Event]:
    for event in message_events(own_words(message), at, flags_failures=caller.flags_failures):
        if event.kind == PROMPT and caller.part == PROGRAM:
            event = replace(event, speaker=event.speaker or sessions.PROGRAM)
        yield event
