"""All that the proxy writes, done in order by one thread, after the client has its answer."""

import multiprocessing
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from multiprocessing.process import BaseProcess
from typing import NamedTuple

import httpx
from msgspec.structs import replace

from memwiki.capture.proxied import ProxiedSession
from memwiki.capture.redaction import Privacy
from memwiki.conversations.store import name_of, store_of
from memwiki.conversations.switches import OFF, Switches, switch_in
from memwiki.errors import MemwikiError, Notify, quiet
from memwiki.fronts.proxy.callers import CHORE, PROGRAM, SUBAGENT, Caller
from memwiki.fronts.proxy.conversations import IDLE_SECONDS, ConversationState, ConversationStates
from memwiki.fronts.proxy.history import History, Message, own_words
from memwiki.fronts.proxy.ingesting import ingest_idle
from memwiki.fronts.proxy.replies import read_reply
from memwiki.index.personal_notes import echoes_of_personal_notes
from memwiki.privacy.secrets import REDACTED
from memwiki.sources.events import PROMPT, Event, message_events, subagents_share
from memwiki.sources.shell import paths_in
from memwiki.store.settings import load_configuration
from memwiki.store.workspace import Workspace, served_person
from memwiki.text.dates import now_ms
from memwiki.wiki import sessions

_SWEEP_SECONDS = 30
_MOST_FOLLOWED = 200


class Exchange(NamedTuple):
    conversation: ConversationState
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
    def __init__(
        self, workspace: Workspace, conversations: ConversationStates, notify: Notify
    ) -> None:
        self._workspace, self._conversations, self._notify = workspace, conversations, notify
        self.store = store_of(workspace)
        self._sessions: dict[str, ProxiedSession] = {}
        """The latest comes last."""
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._ingesting: BaseProcess | None = None
        self._asked, self._next_sweep = set[str](), 0.0
        self._due = {"": 0.0}
        """A conversation is ingested once it is idle. Under "" is when to look in any case."""
        self._thread = threading.Thread(target=copy_context().run, args=[self._work], daemon=True)
        self._thread.start()

    def later(self, job: Callable[[], object]) -> None:
        self._jobs.put(job)

    def record(self, exchange: Exchange) -> None:
        self.later(partial(self._record, exchange))

    def requeue(self, conversation: ConversationState) -> None:
        """Call this on the recorder's thread."""
        self._asked.add(name_of(conversation.captured_as))
        self._next_sweep = 0

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join()
        if self._ingesting:
            self._ingesting.terminate()  # what it has not ingested stays pending
            self._ingesting.join()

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
        is_busy = self._ingesting is not None and self._ingesting.is_alive()
        self._next_sweep = time.monotonic() + (1 if is_busy else _SWEEP_SECONDS)
        if is_busy:
            return
        now, asked, self._asked = time.monotonic(), self._asked, set()
        is_due = asked or min(self._due.values()) <= now
        if is_due:
            self._due = {name: due for name, due in self._due.items() if due > now}
            self._due[""] = now + IDLE_SECONDS
        if is_due and (self.store.files() or any(self._workspace.cache.glob("spool*/*"))):
            process = multiprocessing.get_context("spawn").Process(
                target=ingest_idle, args=(self._workspace, served_person.get(), asked, self._notify)
            )
            process.start()
            self._ingesting = process
        self._conversations.drop_old()

    def _record(self, exchange: Exchange) -> None:
        conversation, caller, history = exchange[:3]
        if caller.part == CHORE:
            return
        coded = {"content-encoding": exchange.encoding}
        reply = read_reply(httpx.Response(200, headers=coded, content=exchange.answer).content)
        if reply.get("id"):
            self._conversations.note_response(conversation, reply["id"])

        def knows(mark: str) -> bool:
            if not caller.session:
                return self._conversations.knows(mark)
            # Where the server keeps the history, the same words may well come twice.
            return mark in conversation.marks and not caller.is_kept_upstream

        is_repeat = knows(history.marks_with(reply)[0])
        # Only what follows the last answer is new, and on a second try not even that.
        new = [] if is_repeat or knows(history.mark) else history.new
        was_compacted = history.is_compacted or (caller.session and conversation.went_on)
        if history.is_opening and was_compacted:
            new = new[-1:]  # a compaction keeps earlier prompts, and drops their answers
        conversation.went_on |= bool(caller.session) and not caller.is_kept_upstream
        said = [(message, exchange.at) for message in new]
        if not is_repeat:
            said.append((reply, now_ms()))
        try:
            if not exchange.is_off:
                events = [event for message, at in said for event in _events(message, at, caller)]
                events = [*subagents_share(events)] if caller.part == SUBAGENT else events
                earlier = history.said[: len(history.said) - len(new)]
                self._capture(conversation.captured_as, earlier, events, exchange.keys)
                self._due[conversation.id] = time.monotonic() + IDLE_SECONDS
        finally:
            self._conversations.save(conversation, history, reply)

    def _capture(
        self, session: str, earlier: Sequence[Message], new: Sequence[Event], keys: Sequence[str]
    ) -> None:
        """The rules are read afresh, so that a new one holds from the next turn."""
        workspace, switches = self._workspace, Switches()
        redactor = load_configuration(workspace, quiet, None).redactor
        privacy = Privacy(redactor, echoes_of_personal_notes(workspace))
        if not (followed := self._sessions.pop(session, None)):
            # The turn may have begun before the proxy did, and with a private or excluded start.
            followed = ProxiedSession(workspace, session)
            followed.stored(_as_captured(_turn_so_far(earlier), keys), privacy, switches)
        self._sessions = dict([*self._sessions.items(), (session, followed)][-_MOST_FOLLOWED:])
        followed.add(self.store, _as_captured(new, keys), privacy, switches)


def _events(message: Message, at: int, caller: Caller) -> Iterator[Event]:
    for event in message_events(own_words(message), at, flags_failures=caller.flags_failures):
        if event.kind == PROMPT and caller.part == PROGRAM:
            event = replace(event, speaker=event.speaker or sessions.PROGRAM)
        yield event


def _as_captured(events: Sequence[Event], keys: Sequence[str]) -> Iterator[Event]:
    """Redact the client's keys. Clients put attached files into the prompt, so its paths count."""
    for event in events:
        text = event.text
        for key in keys:
            text = text.replace(key, REDACTED)
        named = paths_in(text) if event.kind == PROMPT else event.named
        public = (path for path in named if not any(key in path for key in keys))
        yield replace(event, text=text, named=tuple(public))


def _turn_so_far(messages: Sequence[Message]) -> list[Event]:
    """A turn that switched memory off gives nothing: the `!/memory-on` since is in no message."""
    events: list[Event] = []
    for message in reversed(messages):
        events[:0] = (found := list(message_events(message, 0)))
        if any(event.kind == PROMPT for event in found):
            break
    return [] if any(e.kind == PROMPT and switch_in(e.text) == OFF for e in events) else events
