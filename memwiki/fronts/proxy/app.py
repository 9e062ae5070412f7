"""One request: pass it on, with memory where it is a chat, and pass the answer back."""

import asyncio
import json
import re
import zlib
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from importlib import import_module
from io import BytesIO
from typing import NamedTuple

import httpx
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from memwiki.errors import MemwikiError, Notify
from memwiki.fronts.proxy import responses
from memwiki.fronts.proxy.callers import CHORE, SUBAGENT, Caller, caller_of
from memwiki.fronts.proxy.context import opening_context
from memwiki.fronts.proxy.conversations import ConversationState, ConversationStates
from memwiki.fronts.proxy.history import History, Message
from memwiki.fronts.proxy.own_replies import carry_out, local_reply, refusal
from memwiki.fronts.proxy.recorder import Exchange, Recorder, describe
from memwiki.fronts.proxy.upstream import RawHeaders, Upstream, passed_on
from memwiki.limits import MIB
from memwiki.sources.transcripts.lines import ZSTD_MODULE
from memwiki.store.settings import load_settings
from memwiki.store.workspace import Workspace
from memwiki.text.dates import now_ms

_CHAT = re.compile(r".*/chat/(completions)|(?:.*/v1)?/(messages)|.*/(responses)")
_TOO_LONG = re.compile(rb"context[ _](?:length|limit|size|window)|too (?:large|long)", re.I)
_NAME_HEADERS = ("user-agent", "x-title", "originator")
KEY_HEADERS = ("authorization", "x-api-key", "api-key")
_LARGEST_BYTES = 64 * MIB
_RECALL_SECONDS = 5


class _ChatRequest(NamedTuple):
    protocol: str
    sent: Message
    history: History
    caller: Caller
    conversation: ConversationState

    def encoded(self, messages: list[Message]) -> bytes:
        changed = {"messages": messages}
        if self.protocol == "responses":
            changed = {"input": responses.as_items(messages)}
        fields = {**self.sent, **changed}
        if self.caller.previous.startswith(responses.OWN_ID):
            del fields["previous_response_id"]
        return json.dumps(fields, separators=(",", ":")).encode()


class _Outgoing(NamedTuple):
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
        self._conversations = ConversationStates(workspace)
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
        outgoing = _Outgoing(passed_on(request.headers.raw), body)
        route = _CHAT.fullmatch(request.scope["path"].rstrip("/"))
        if route and request.method == "POST" and not self._is_denied(request.headers):
            try:
                chat = await self._read(request.headers, body, "".join(route.groups("")))
                if chat and chat.history.command and chat.caller.part not in (SUBAGENT, CHORE):
                    reply = await self._carry_out(chat)
                    return await reply(request.scope, request.receive, send)
                if chat:
                    outgoing = await self._with_memory(request, chat, outgoing)
            except Exception as error:  # a failure of memory must not fail the request
                self._notify(f"Passed on without memory: {describe(error)}")
        return await self._relay(request, outgoing, send)

    def _is_denied(self, headers: Headers) -> bool:
        names = "\n".join(headers.get(name, "") for name in _NAME_HEADERS).lower()
        return any(denied in names for denied in self._denied)

    async def _read(self, headers: Headers, body: bytes, protocol: str) -> _ChatRequest | None:
        field = "input" if protocol == "responses" else "messages"
        if not (sent := _chat_in(headers, body, field)):
            return None
        messages = responses.as_messages(sent[field]) if protocol == "responses" else sent[field]
        history = History(messages, str(sent.get("previous_response_id") or ""))
        caller = caller_of(headers, sent, history)
        if caller.previous:  # whose id is known only once that answer is recorded
            await self._in_turn(lambda: "")
        conversation, caller = self._conversations.find_or_start(history, caller)
        return _ChatRequest(protocol, sent, history, caller, conversation)

    async def _in_turn(self, job: Callable[[], str]) -> str:
        """Run it on the recorder's thread, after all that waits there."""
        done = Future[str]()

        def run() -> None:
            if done.set_running_or_notify_cancel():
                try:
                    done.set_result(job())
                except Exception as error:
                    done.set_result(f"memwiki failed: {describe(error)}")

        self._recorder.later(run)
        return await asyncio.wrap_future(done)

    async def _carry_out(self, chat: _ChatRequest) -> Response:
        conversation, name = chat.conversation, responses.own_id(chat.sent)

        def job() -> str:
            # The id makes the answer this conversation's own, should the client keep nothing else.
            text = carry_out(chat.history.command, conversation, self._recorder)
            text += f"\n(Conversation {conversation.id[:8]})"
            if conversation.marks or conversation.is_off:
                if chat.protocol == "responses":
                    self._conversations.note_response(conversation, name)
                reply = {"role": "assistant", "content": text}
                self._conversations.save(conversation, chat.history, reply)
            return text

        return local_reply(await self._in_turn(job), chat.sent | {"id": name}, chat.protocol)

    async def _with_memory(
        self, request: Request, chat: _ChatRequest, plain: _Outgoing
    ) -> _Outgoing:
        _, _, history, caller, conversation = chat
        headers, at, is_off = request.headers, now_ms(), conversation.is_off
        # A call for a title needs none. A compaction keeps it, for the sake of prompt caches.
        is_without = is_off or (caller.part == CHORE and history.is_opening)
        is_without |= caller.is_kept_upstream and conversation.is_told
        if conversation.context is None and not is_without:
            await self._recall(chat)
        # The server might pick a compression that only the client can undo.
        sent = [*passed_on(headers.raw, b"accept-encoding"), (b"accept-encoding", b"identity")]

        def record(encoding: str, answer: bytes) -> None:
            conversation.is_told |= not is_without
            values = (headers.get(name, "").rpartition(" ")[2] for name in KEY_HEADERS)
            keys = [key for key in values if len(key) >= 12]  # shorter ones are placeholders
            keys += request.scope.get("memwiki.tokens", [])
            exchange = Exchange(conversation, caller, history, is_off, at, keys, encoding, answer)
            self._recorder.record(exchange)

        def without_context() -> bytes:
            return chat.encoded(history.messages)

        context = "" if is_without else conversation.context
        if not (context or history.is_changed or caller.previous.startswith(responses.OWN_ID)):
            return _Outgoing(sent, plain.body, None, record)
        sent = passed_on(sent, b"content-length", b"content-encoding")
        if not context:
            return _Outgoing(sent, without_context(), None, record)
        return _Outgoing(sent, chat.encoded(history.with_context(context)), without_context, record)

    async def _recall(self, chat: _ChatRequest) -> None:
        conversation, task = chat.conversation, chat.history.task()
        recalling = asyncio.to_thread(opening_context, self._workspace, task, chat.sent)
        try:
            context = await asyncio.wait_for(recalling, _RECALL_SECONDS)
        except Exception as error:
            context = ""
            cause = "the index took too long." if isinstance(error, TimeoutError) else ""
            self._notify(f"This conversation gets no context: {cause or describe(error)}")
        if conversation.context is None:  # a second try may have been faster
            conversation.context = context

    async def _relay(self, request: Request, outgoing: _Outgoing, send: Send) -> None:
        path, query = request.scope["raw_path"], request.scope["query_string"]
        target = (path + b"?" + query if query else path).decode("latin-1")
        call = partial(self._upstream.send, request.method, target, outgoing.headers)
        try:
            answer = await call(outgoing.body)
            if outgoing.without_context and answer.status_code in (400, 413):
                why = b"".join([piece async for piece in answer.aiter_raw()])
                stream = httpx.ByteStream(why)
                answer = httpx.Response(answer.status_code, headers=answer.headers, stream=stream)
                if _TOO_LONG.search(why):
                    self._notify("Too long for the model, so sent again without the context.")
                    answer = await call(outgoing.without_context())
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # Other errors may quote a header.
            cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
            self._notify(text := f"memwiki proxy: no answer from {self._upstream.url}: {cause}")
            return await refusal(text, 502)(request.scope, request.receive, send)
        return await self._pass_back(answer, outgoing, send)

    async def _pass_back(self, answer: httpx.Response, outgoing: _Outgoing, send: Send) -> None:
        record, kept = outgoing.record if answer.is_success else None, bytearray()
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


def _unpacked(body: bytes, encoding: str) -> bytes:
    if encoding in ("", "identity"):
        return body
    plain, zstd = b"", import_module(ZSTD_MODULE)
    with suppress(zlib.error, zstd.ZstdError, EOFError):
        if encoding == "zstd":
            plain = zstd.open(BytesIO(body)).read(_LARGEST_BYTES)
        elif encoding in ("gzip", "x-gzip", "deflate"):
            plain = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, _LARGEST_BYTES)
    if not 0 < len(plain) < _LARGEST_BYTES:
        raise MemwikiError(f"cannot unpack a request with Content-Encoding: {encoding[:40]}.")
    return plain


def _chat_in(headers: Headers, body: bytes, field: str) -> Message | None:
    """Give none for what cannot be read as a chat: that is for the server to judge."""
    with suppress(ValueError):
        chat = json.loads(_unpacked(body, headers.get("content-encoding", "identity").lower()))
        said = chat.get(field) if isinstance(chat, dict) else None
        is_listed = isinstance(said, list) and all(isinstance(message, dict) for message in said)
        if said and (is_listed or (field == "input" and isinstance(said, str))):
            return dict(chat)
    return None
