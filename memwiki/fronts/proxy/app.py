"""One request: pass it on, with memory where it is a chat, and pass the answer back."""

import asyncio
import json
import re
import zlib
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import httpx
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from memwiki.errors import Notify
from memwiki.fronts.proxy.conversations import Conversation, Conversations
from memwiki.fronts.proxy.history import History, Message
from memwiki.fronts.proxy.own_text import carry_out, opening_context
from memwiki.fronts.proxy.recorder import Exchange, Recorder, describe
from memwiki.fronts.proxy.replies import bad_gateway, local_reply
from memwiki.fronts.proxy.upstream import RawHeaders, Upstream, passed_on
from memwiki.limits import MIB
from memwiki.store.settings import load_settings
from memwiki.store.workspace import Workspace
from memwiki.text.dates import now_ms

_CHAT = re.compile(r".*/chat/completions|(?P<anthropic>(?:.*/v1)?/messages)")
_TOO_LONG = re.compile(rb"context[ _](?:length|limit|size|window)|too (?:large|long)", re.I)
_NAME_HEADERS = ("user-agent", "x-title", "originator")
_KEY_HEADERS = ("authorization", "x-api-key", "api-key")
_LARGEST_BYTES = 64 * MIB
_RECALL_SECONDS = 5


class _Plan(NamedTuple):
    headers: RawHeaders
    body: bytes
    without_context: Callable[[], bytes] | None = None
    record: Callable[[str, bytes], None] | None = None


class Proxy:
    def __init__(self, workspace: Workspace, upstream: Upstream, notify: Notify) -> None:
        self._workspace, self._upstream, self._notify = workspace, upstream, notify
        denied = load_settings(workspace, notify).proxy_deny_clients
        # memwiki's own calls to a model would otherwise be ingested, without end.
        self._denied = ["memwiki/", *(name.lower() for name in denied if name)]
        self._conversations = Conversations(workspace)
        self._recorder = Recorder(workspace, self._conversations, notify)

    def close(self) -> None:
        self._recorder.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            body = await request.body()
        except ClientDisconnect:
            return
        # With the body read, all that can still come is the client's leaving. The server is then
        # left too, so that it stops writing.
        answering = asyncio.ensure_future(self._answer(request, body, send))
        leaving = asyncio.ensure_future(receive())
        try:
            await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            answering.cancel()
            leaving.cancel()
            with suppress(asyncio.CancelledError):
                await answering

    async def _answer(self, request: Request, body: bytes, send: Send) -> None:
        plan = _Plan(passed_on(request.headers.raw), body)
        route = _CHAT.fullmatch(request.scope["path"].rstrip("/"))
        if route and request.method == "POST" and not self._is_denied(request.headers):
            try:
                chat = _chat_in(request.headers, body)
                if chat and (history := History(chat["messages"])).command:
                    text = await self._carry_out(history)
                    reply = local_reply(text, chat, is_anthropic=bool(route["anthropic"]))
                    return await reply(request.scope, request.receive, send)
                if chat:
                    plan = await self._with_memory(request.headers, chat, history, plan)
            except Exception as error:  # a failure of memory must not fail the request
                self._notify(f"Passed on without memory: {describe(error)}")
        return await self._relay(request, plan, send)

    def _is_denied(self, headers: Headers) -> bool:
        names = "\n".join(headers.get(name, "") for name in _NAME_HEADERS).lower()
        return any(denied in names for denied in self._denied)

    async def _carry_out(self, history: History) -> str:
        conversation, done = self._conversations.of(history), Future[str]()

        def job() -> None:
            try:
                text = carry_out(history.command, conversation, self._recorder)
            except Exception as error:
                text = f"memwiki failed: {describe(error)}"
            # The id makes the answer this conversation's own, should the client keep nothing else.
            text += f"\n(Conversation {conversation.id[:8]})"
            try:
                if conversation.marks or conversation.is_off:
                    reply = {"role": "assistant", "content": text}
                    self._conversations.save(conversation, history, reply)
            finally:
                if done.set_running_or_notify_cancel():
                    done.set_result(text)

        self._recorder.later(job)
        return await asyncio.wrap_future(done)

    async def _with_memory(
        self, headers: Headers, chat: Message, history: History, plain: _Plan
    ) -> _Plan:
        conversation, at = self._conversations.of(history), now_ms()
        is_off = conversation.is_off
        if conversation.context is None and not is_off:
            await self._recall(conversation, history)
        # The server might pick a compression that only the client can undo.
        sent = [*passed_on(headers.raw, b"accept-encoding"), (b"accept-encoding", b"identity")]

        def record(encoding: str, answer: bytes) -> None:
            values = (headers.get(name, "").rpartition(" ")[2] for name in _KEY_HEADERS)
            keys = [key for key in values if len(key) >= 12]  # shorter ones are placeholders
            exchange = Exchange(conversation, history, is_off, at, keys, encoding, answer)
            self._recorder.record(exchange)

        def without_context() -> bytes:
            return _encoded(chat, history.messages)

        context = "" if is_off else conversation.context
        if not context and not history.is_changed:
            return _Plan(sent, plain.body, None, record)
        sent = passed_on(sent, b"content-length", b"content-encoding")
        if not context:
            return _Plan(sent, without_context(), None, record)
        return _Plan(sent, _encoded(chat, history.with_context(context)), without_context, record)

    async def _recall(self, conversation: Conversation, history: History) -> None:
        recalling = asyncio.to_thread(opening_context, self._workspace, history.task())
        try:
            context = await asyncio.wait_for(recalling, _RECALL_SECONDS)
        except Exception as error:
            context = ""
            cause = "the index took too long." if isinstance(error, TimeoutError) else ""
            self._notify(f"This conversation gets no context: {cause or describe(error)}")
        if conversation.context is None:  # a second try may have been faster
            conversation.context = context

    async def _relay(self, request: Request, plan: _Plan, send: Send) -> None:
        query = request.scope["query_string"]
        target = (request.scope["raw_path"] + b"?" * bool(query) + query).decode("latin-1")
        call = partial(self._upstream.send, request.method, target, plan.headers)
        try:
            answer = await call(plan.body)
            if plan.without_context and answer.status_code in (400, 413):
                refusal = b"".join([piece async for piece in answer.aiter_raw()])
                stream = httpx.ByteStream(refusal)
                answer = httpx.Response(answer.status_code, headers=answer.headers, stream=stream)
                if _TOO_LONG.search(refusal):
                    self._notify("Too long for the model, so sent again without the context.")
                    answer = await call(plan.without_context())
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # Other errors may quote a header.
            cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
            self._notify(text := f"memwiki proxy: no answer from {self._upstream.url}: {cause}")
            return await bad_gateway(text)(request.scope, request.receive, send)
        return await self._pass_back(answer, plan, send)

    async def _pass_back(self, answer: httpx.Response, plan: _Plan, send: Send) -> None:
        record, kept = plan.record if answer.is_success else None, bytearray()
        try:
            start = {"status": answer.status_code, "headers": passed_on(answer.headers.raw)}
            await send({"type": "http.response.start", **start})
            async for piece in answer.aiter_raw():
                if record and len(kept) < _LARGEST_BYTES:
                    kept += piece
                await send({"type": "http.response.body", "body": piece, "more_body": True})
            await send({"type": "http.response.body"})
        except httpx.HTTPError:  # left unfinished, the connection breaks for the client too
            self._notify(f"{self._upstream.url} broke off its answer.")
        finally:
            if record:
                record(answer.headers.get("content-encoding", ""), bytes(kept))
            await answer.aclose()


def _chat_in(headers: Headers, body: bytes) -> Message | None:
    """None for what cannot be read as a chat: that is for the server to judge."""
    with suppress(ValueError, zlib.error):
        if headers.get("content-encoding", "").lower() in ("gzip", "deflate"):
            body = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, _LARGEST_BYTES)
        chat = json.loads(body)
        messages = chat.get("messages") if isinstance(chat, dict) else None
        if isinstance(messages, list) and messages and all(isinstance(m, dict) for m in messages):
            return dict(chat)
    return None


def _encoded(chat: Message, messages: list[Message]) -> bytes:
    return json.dumps({**chat, "messages": messages}, separators=(",", ":")).encode()
