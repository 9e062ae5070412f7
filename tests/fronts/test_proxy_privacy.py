"""What a person keeps out of the proxy's conversations, or takes out of them later."""

import json
from contextlib import ExitStack

import httpx
import pytest

from tests.fronts.test_proxy import (  # noqa: F401
    ANSWER,
    PROMPT,
    Chat,
    captured,
    chat,
    said,
    upstream,
    user,
)
from tests.fronts.test_proxy_clients import as_claude_code, calling, result
from tests.proxied import CONVERSATIONS, running_proxy
from tests.scripted import Http

# ruff: noqa: F811  (the fixtures)

PRIVATE = "<private>What should we bid for ZEBRA?</private>"


class Restartable(ExitStack):
    def __init__(self, project, upstream):
        super().__init__()
        self._start = lambda: running_proxy(project.root, upstream.url)

    def restart(self):
        self.close()
        self.url = self.enter_context(self._start())


@pytest.fixture
def proxy(project, upstream):
    with Restartable(project, upstream) as proxy:
        proxy.restart()
        yield proxy


def assert_only_the_public_turn_is_kept(project, proxy):
    kept = captured(project, Chat(proxy.url))
    assert PROMPT in kept and ANSWER in kept
    assert "zebra" not in project.text(CONVERSATIONS).lower()
    assert project.run("ingest", "--prompt").out.count("Person: ") == 1


@pytest.mark.parametrize("restarts", [False, True])
def test_a_private_prompt_takes_its_tool_calls_and_its_answer(project, upstream, proxy, restarts):
    writing, history = calling("Write", {"file_path": "zebra.md"}), [user(PRIVATE)]
    for reply, then in (
        (writing, result("Write", "File created")),
        ({"role": "assistant", "content": "Bid nine million for ZEBRA."}, user(PROMPT)),
        ({"role": "assistant", "content": ANSWER}, None),
    ):
        upstream.reply = lambda _, reply=reply: Http(200, reply)
        Chat(proxy.url).post(history, "/v1/messages")
        history += [reply, then]
        if restarts and then:
            proxy.restart()
    assert PRIVATE in str(upstream.messages)
    assert_only_the_public_turn_is_kept(project, proxy)


def test_a_turn_stays_private_where_the_server_keeps_the_history(project, upstream, proxy):
    def ask(given, output):
        previous = f"r{len(upstream.calls)}" if upstream.calls else None
        upstream.reply = lambda _: Http(200, {"id": f"r{len(upstream.calls)}", "output": [output]})
        body = {"input": given, "previous_response_id": previous}
        httpx.post(f"{proxy.url}/v1/responses", json=body, trust_env=False).raise_for_status()

    def saying(text):
        content = [{"type": "output_text", "text": text}]
        return {"type": "message", "role": "assistant", "content": content}

    ask(PRIVATE, {"type": "function_call", "call_id": "c", "name": "shell", "arguments": "{}"})
    proxy.restart()
    ask([{"type": "function_call_output", "call_id": "c", "output": ""}], saying("Bid for ZEBRA."))
    ask(PROMPT, saying(ANSWER))
    assert_only_the_public_turn_is_kept(project, proxy)


def test_a_turn_stays_private_where_a_subagent_comes_first_after_a_restart(
    project, upstream, proxy
):
    delegating, history = calling("Agent", {}), [user(PRIVATE)]
    upstream.reply = lambda _: Http(200, delegating)
    as_claude_code(proxy, *history)
    proxy.restart()
    upstream.reply = lambda _: Http(200, calling("Read", {"file_path": "zebra.md"}))
    as_claude_code(proxy, user("Look around."))
    answer = {"role": "assistant", "content": "Bid nine million for ZEBRA."}
    upstream.reply = lambda _: Http(200, answer)
    as_claude_code(proxy, *history, delegating, result("Agent", "Nine million"))
    upstream.reply = lambda _: Http(200, {"content": ANSWER})
    as_claude_code(proxy, *history, delegating, result("Agent", "Nine"), answer, user(PROMPT))
    assert_only_the_public_turn_is_kept(project, proxy)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("said_before", [[], ["More about ZEBRA"]])
def test_memory_off_may_open_a_prompt(project, upstream, proxy, restarts, said_before):
    chat = Chat(proxy.url)
    upstream.reply = lambda _: said(f"Bid {len(upstream.calls)} million for ZEBRA.")
    chat.say("!/memory-off What should we bid for ZEBRA?")
    assert upstream.messages == chat.history[:1]
    if restarts:
        proxy.restart()
        chat.url = proxy.url
    for words in (*said_before, "!/memory-on"):
        chat.say(words)
    upstream.reply = lambda _: said(ANSWER)
    chat.say(PROMPT)
    assert_only_the_public_turn_is_kept(project, proxy)


def test_a_session_that_a_hook_saw_switched_off_is_left_alone(project, upstream, chat, monkeypatch):
    project.run("install", "--hooks")
    monkeypatch.setenv("MEMWIKI_OFF", "1")
    assert project.fire("SessionStart", session_id="s1") == ""
    history = [user("We are buying ZEBRA")]
    for words in ("!/memory-on", "More about ZEBRA"):
        as_claude_code(chat, *history)
        history += [{"role": "assistant", "content": ANSWER}, user(words)]
    as_claude_code(chat, *history)
    assert "More about ZEBRA" in str(upstream.messages) and "whole cents" not in str(upstream.calls)
    chat.say(PROMPT)
    assert "whole cents" in str(upstream.messages)
    assert PROMPT in captured(project, chat) and "ZEBRA" not in captured(project)


def test_a_path_that_is_excluded_later_hides_its_turn(project, upstream, chat):
    def is_told(words):
        asked = [("query", words), ("context", "--for", words), ("ingest", "--prompt")]
        return {words in project.run(*command, code=None).out for command in asked}

    reading = calling("Read", {"file_path": str(project.root / "payroll/2026.csv")})
    upstream.reply = lambda _: Http(200, reading)
    chat.post([user("Who earns most?")])
    upstream.reply = lambda _: said("The top wage is 91000.")
    chat.history = [user("Who earns most?"), reading, result("Read", "91000")]
    chat.history.append(chat.post(chat.history).json()["choices"][0]["message"])
    upstream.reply = lambda _: said(ANSWER)
    chat.say(PROMPT)
    assert json.dumps(str(project.root / "payroll"))[1:-1] not in captured(project, chat)
    assert is_told("top wage") == {True}
    project.configure(excludePaths=["payroll/"])
    assert (is_told("top wage"), is_told("counters raced")) == ({False}, {True})
