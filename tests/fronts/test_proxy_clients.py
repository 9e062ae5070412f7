"""The Responses API, and the sessions that clients name. tests/live has the real clients."""

import json

import httpx
import openai
import pytest

from tests.fronts.test_proxy import (  # noqa: F401
    ANSWER,
    KEY,
    PROMPT,
    captured,
    chat,
    upstream,
    user,
)
from tests.proxied import conversation_files
from tests.scripted import Http

# ruff: noqa: F811  (the fixtures)


@pytest.fixture
def client(chat, upstream):
    def reply(_):
        item = {"type": "message", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": ANSWER}]
        whole = {"id": f"resp_{len(upstream.calls)}", "output": [item]}
        return Http(200, whole, [("Content-Type", "application/json")])

    upstream.reply = reply
    with openai.OpenAI(base_url=f"{chat.url}/v1", api_key=KEY, max_retries=0) as client:
        yield client.responses


def test_responses_get_the_context_and_all_else_as_it_was(project, chat, upstream, client):
    items = [
        {"role": "developer", "content": "NOISE"},
        {"role": "user", "content": [{"type": "input_text", "text": PROMPT}]},
        {"type": "reasoning", "encrypted_content": "NOISE"},
        {"type": "function_call", "call_id": "c", "name": "shell", "arguments": '{"cmd":"pytest"}'},
        {"type": "function_call_output", "call_id": "c", "output": "NOISE\n3 passed in 1s"},
    ]
    answer, upstream.reply = upstream.reply, lambda _: Http(200, {"id": "r", "output": items[2:4]})
    client.with_raw_response.create(model="m", input=items[:2])
    upstream.reply = answer
    assert client.create(model="m", input=items).output_text == ANSWER
    sent = upstream.calls[-1][1]["input"]
    context = sent[1]["content"].pop(0)
    assert sent == items and context["type"] == "input_text" and "whole cents" in context["text"]
    kept = captured(project, chat)
    assert kept.count(PROMPT) == 1 and "3 passed" in kept and "NOISE" not in kept


def test_a_history_that_the_server_keeps_is_told_once(project, chat, upstream, client):
    def say(text, previous):
        return client.create(model="m", input=text, previous_response_id=previous).id

    last = say(PROMPT, None)
    for text in ("Go on with it", "Go on with it", "!/memory-off", "We are buying ZEBRA"):
        last = say(text, last)
    sent = [body for _, body, _ in upstream.calls]
    assert ["whole cents" in json.dumps(body) for body in sent] == [True, False, False, False]
    assert sent[-1]["previous_response_id"] == "resp_3"
    kept = captured(project, chat)
    assert kept.count("Go on with it") == 2 and "ZEBRA" not in kept
    assert len(conversation_files(project)) == 1


def test_a_first_command_is_streamed_and_its_id_goes_no_further(project, chat, upstream, client):
    with client.stream(model="m", input="!/memory-off") as stream:
        answer = stream.get_final_response()
    assert "Memory is off" in answer.output_text
    client.create(model="m", input="We are buying ZEBRA", previous_response_id=answer.id)
    assert upstream.calls[0][1] == {"model": "m", "input": [user("We are buying ZEBRA")]}
    assert "ZEBRA" not in captured(project, chat)


def as_claude_code(chat, *messages, **headers):
    body = {"messages": messages, "metadata": {"user_id": json.dumps({"session_id": "s1"})}}
    httpx.post(f"{chat.url}/v1/messages", json=body, headers=headers, trust_env=False)


def calling(name, given):
    return {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": name, "name": name, "input": given}],
    }


def result(name, text):
    return user([{"type": "tool_result", "tool_use_id": name, "content": text}])


def test_whatever_else_opens_in_a_session_is_a_subagent(project, chat, upstream):
    as_claude_code(chat, user(PROMPT))
    as_claude_code(chat, user("You must never edit the LEDGER."))
    assert "whole cents" in str(upstream.messages)
    as_claude_code(
        chat, user(PROMPT), {"role": "assistant", "content": ANSWER}, user("!/memory-off")
    )
    as_claude_code(chat, user("Look up ZEBRA."))
    assert upstream.messages == [user("Look up ZEBRA.")]
    assert captured(project, chat).count('"kind"') == 2


def test_what_a_subagent_read_withholds_the_rest_of_the_turn(project, chat, upstream):
    project.configure(excludePaths=["plans/**"])
    delegating, reading = calling("Agent", {}), calling("Read", {"file_path": "plans/sale.txt"})
    upstream.reply = lambda _: Http(200, delegating)
    as_claude_code(chat, user(PROMPT))
    upstream.reply = lambda _: Http(200, reading)
    as_claude_code(chat, user("Look around."))
    upstream.reply = lambda _: Http(200, {"content": "We are buying ZEBRA."})
    as_claude_code(chat, user(PROMPT), delegating, result("Agent", "It is about ZEBRA"))
    assert PROMPT in (kept := captured(project, chat)) and "ZEBRA" not in kept


@pytest.mark.parametrize(
    ("text", "failed"),
    [("File created successfully at: a.py (no need to Read it)", False), ("No file written", True)],
)
def test_a_no_after_the_word_of_success_is_no_failure(project, chat, upstream, text, failed):
    writing = calling("Write", {"file_path": "a.py"})
    upstream.reply = lambda _: Http(200, writing)
    chat.post([user(PROMPT)])
    upstream.reply = lambda _: Http(200, {"content": ANSWER})
    chat.post([user(PROMPT), writing, result("Write", text)])
    kept = captured(project, chat)
    assert PROMPT in kept and ('"edited":["a.py"]' in kept) != failed


def test_exported_rules_in_the_request_are_not_told_again(project, chat, upstream):
    project.run("remember", "Releases go out on Tuesdays", "--pin")
    project.run("export", "--rules", "AGENTS.md")
    chat.post([{"role": "system", "content": project.read("AGENTS.md")}, user(PROMPT)])
    assert str(upstream.messages).count("on Tuesdays") == 1 and "whole cents" in str(
        upstream.messages
    )
