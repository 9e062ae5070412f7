"""The proxy before a scripted server, which shows what was sent. tests/live has the real one."""

import gzip
import json
import os
import socket
import threading
import time
from contextlib import contextmanager

import anthropic
import httpx
import openai
import pytest
from memwiki.sources.spool import Spool

from memwiki.sources.events import REPLY, Event
from memwiki.store.workspace import find_workspace
from tests.live.servers import wait_until
from tests.project import observation
from tests.proxied import running_proxy
from tests.scripted import Http, Server

KEY = "plain-client-key-0451"
PROMPT = "Move the invoice numbers in billing to a Postgres sequence"
ANSWER = "I decided to keep invoice numbers in a Postgres sequence, because counters raced."


def user(text):
    return {"role": "user", "content": text}


def sse(*events):
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()
    return Http(200, body, (("Content-Type", "text/event-stream"),))


def said(text):
    return Http(200, {"choices": [{"message": {"role": "assistant", "content": text}}]})


class Upstream(Server):
    def __init__(self):
        super().__init__(self._answer)
        self.calls, self.reply = [], lambda body: said(ANSWER)

    def _answer(self, path, body, headers):
        self.calls.append((path, body, headers))
        return self.reply(body)

    @property
    def messages(self):
        return self.calls[-1][1]["messages"]


class Chat:
    """A client that sends its whole history each time."""

    def __init__(self, url):
        self.url, self.history = url, []

    def post(self, messages, path="/v1/chat/completions", **headers):
        headers = {"Authorization": f"Bearer {KEY}", **headers}
        body = {"model": "m", "messages": messages}
        return httpx.post(self.url + path, json=body, headers=headers, trust_env=False, timeout=30)

    def say(self, text):
        self.history.append(user(text))
        self.history.append(self.post(self.history).json()["choices"][0]["message"])
        return self.history[-1]["content"]


@pytest.fixture
def upstream(project):
    project.configure(provider="offline")
    project.offline(observation(1, "Billing rounds every invoice to whole cents", type="bugfix"))
    with Upstream() as server:
        yield server


@pytest.fixture
def chat(project, upstream):
    with running_proxy(project.root, upstream.url) as url:
        yield Chat(url)


def spooled(project, chat=None):
    if chat:  # it is answered only after all earlier turns are on disk
        chat.post([user("!/memory-status")])
    return project.text(".memwiki/spool")


def log(project):
    return (project.root.parent / "proxy.log").read_text()


def let_half_an_hour_pass(project):
    for file in (project.root / ".memwiki/spool").iterdir():
        os.utime(file, (time.time() - 1801,) * 2)


def wait_for_an_empty_spool(project):
    wait_until(lambda: not os.listdir(project.root / ".memwiki/spool"), "the spool to be ingested")


@contextmanager
def bare_server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        yield server, f"http://127.0.0.1:{server.getsockname()[1]}"


def test_context_stays_the_same_through_new_knowledge_and_a_restart(project, upstream):
    with running_proxy(project.root, upstream.url) as url:
        chat = Chat(url)
        chat.say(PROMPT)
    (first,) = upstream.messages
    assert "whole cents" in first["content"]
    assert first["content"].endswith(f"</memwiki-context>\n\n{PROMPT}")
    project.run("remember", "Invoices are due after thirty days", "--pin")
    with running_proxy(project.root, f"{upstream.url}/v1/") as chat.url:
        chat.say("Go on")
        assert upstream.messages == [first, *chat.history[1:3]]
        upstream.reply = lambda _: said("Another answer")
        Chat(chat.url).say(PROMPT)
        assert "thirty days" in upstream.messages[0]["content"]
        chat.say("And on")
        assert upstream.messages[0] == first
    assert {path for path, *_ in upstream.calls} == {"/v1/chat/completions"}


def test_idle_conversation_is_ingested_once_and_its_spool_removed(project, upstream):
    with running_proxy(project.root, upstream.url) as url:
        chat = Chat(url)
        chat.say(PROMPT)
        chat.post(chat.history[:1])
    assert (spooled(project).count(PROMPT), spooled(project).count(ANSWER)) == (1, 1)
    let_half_an_hour_pass(project)
    with running_proxy(project.root, upstream.url) as chat.url:
        wait_for_an_empty_spool(project)
        assert "Postgres sequence" in project.text("wiki/sessions")
        assert not project.errors()
        chat.post(chat.history[:1])
        upstream.reply = lambda _: said("Refunds get a sequence of their own.")
        chat.say("What about refunds?")
    assert "refunds" in spooled(project)
    assert "Postgres" not in spooled(project)


def test_spool_stays_until_it_is_ingested_and_requeue_tries_again(project, upstream, model):
    model.reply = lambda _: Http(401, {"error": {"message": "bad key"}})
    with running_proxy(project.root, upstream.url) as url:
        chat = Chat(url)
        chat.say(PROMPT)
        assert "1 conversation" in chat.say("!/memory-requeue")
        wait_until(lambda: "Not ingested yet" in log(project), "the failure")
        assert PROMPT in spooled(project)
        project.configure(provider="offline")
        chat.say("!/memory-requeue")
        wait_for_an_empty_spool(project)
    assert "Postgres sequence" in project.text("wiki/sessions")


def test_no_key_secret_or_personal_note_is_stored_in_the_project(project, upstream, chat, home):
    note, token = "I am on call every other Thursday", "ghp_" + "a1B2c3D4e5F6" * 3
    project.run("remember", note, "--scope", "user", "--pin")
    upstream.reply = lambda body: said(f"You said: {note}. {body['messages'][0]['content']}")
    chat.say(f"Deploy with {token} and {KEY} <private>my salary</private>")
    assert note in upstream.messages[0]["content"]
    assert upstream.calls[0][2]["Authorization"] == f"Bearer {KEY}"
    assert "Deploy with" in spooled(project, chat)
    stored = project.text(".memwiki") + log(project)
    assert not [text for text in (note, token, KEY, "salary") if text in stored]
    assert KEY not in project.text("../home")
    assert (home / ".memwiki/proxy").stat().st_mode & 0o777 == 0o700


def test_what_is_said_while_memory_is_off_is_never_captured(project, upstream, chat):
    chat.say(PROMPT)
    first = upstream.messages[0]
    chat.say("!/memory-off")
    chat.say("Between us")
    assert upstream.messages == [*chat.history[:2], user("Between us")]
    assert "Memory is off" in chat.say("!/memory-status")
    chat.say("!/memory-on")
    chat.say("In public")
    assert upstream.messages[0] == first
    assert "!/memory" not in json.dumps(upstream.messages)
    assert len(upstream.calls) == 3
    assert "In public" in spooled(project, chat)
    assert "Between us" not in spooled(project)


def test_rest_of_a_turn_that_reads_an_excluded_file_is_withheld(project, upstream, chat):
    project.configure(excludePaths=["payroll/"])
    call = {"id": "c1", "type": "function", "function": {"name": "read_file"}}
    call["function"]["arguments"] = json.dumps({"path": "payroll/2026.csv"})
    upstream.reply = lambda _: Http(200, {"choices": [{"message": {"tool_calls": [call]}}]})
    chat.post([user(PROMPT)])
    upstream.reply = lambda _: said("The top wage is 91000.")
    result = {"role": "tool", "tool_call_id": "c1", "content": "91000"}
    history = [user(PROMPT), {"role": "assistant", "tool_calls": [call]}, result]
    history.append(chat.post(history).json()["choices"][0]["message"])
    upstream.reply = lambda _: said(ANSWER)
    chat.post([*history, user("Back to invoices")])
    assert ANSWER in spooled(project, chat)
    assert "wage" not in spooled(project)
    assert "payroll" not in spooled(project)


@pytest.mark.parametrize("answers_differ", [True, False])
def test_chats_that_open_alike_stay_apart(project, upstream, chat, answers_differ):
    upstream.reply = lambda _: said(f"Hello {len(upstream.calls) * answers_differ}")
    chat.say("good day")
    chat.say("!/memory-off")
    others = [Chat(chat.url), Chat(chat.url)]
    for other in others:
        other.say("good day")
    spooled(project, chat)
    for other, words in zip(others, ("About billing", "About search"), strict=True):
        other.say(words)
        assert "Memory is on" in other.say("!/memory-status")
    chat.say("Between us")
    assert "Between us" not in spooled(project, chat)
    files = [file.read_text() for file in (project.root / ".memwiki/spool").iterdir()]
    assert sorted(text.count("About ") for text in files)[-2:] == [1, 1]


def test_memory_stays_off_for_a_client_that_sends_three_messages(project, upstream, chat):
    chat.say(PROMPT)
    assert "Memory is off" in chat.say("!/memory-off\n<system-reminder>x</system-reminder>")
    for number in range(12):
        del chat.history[:-2]
        chat.say("!/memory-status" if number == 6 else f"Between us {number}")
    assert "Between us" not in spooled(project, chat)


def test_tool_output_is_not_spooled_and_proves_nothing_by_itself(project, upstream, chat):
    chat.say(PROMPT)
    for number, (name, given, output) in enumerate(
        [
            ("bash", {"command": "cat customers.csv"}, "Jane Doe,123-45-6789"),
            ("bash", {"command": "pytest"}, "ImportError: Jane"),
            ("write_file", {"path": "src/kept.py"}, "Successfully wrote it"),
            ("write_file", {"path": "src/lost.py"}, "Error: read-only"),
            ("write_file", {"path": "/home/me/other/shop/lost.py"}, "ok"),
        ]
    ):
        function = {"name": name, "arguments": json.dumps(given)}
        call = {"id": f"c{number}", "type": "function", "function": function}
        answer = {"role": "assistant", "content": None, "tool_calls": [call]}
        upstream.reply = lambda _, answer=answer: Http(200, {"choices": [{"message": answer}]})
        chat.say(f"Take step {number}")
        chat.history.append({"role": "tool", "tool_call_id": call["id"], "content": output})
    upstream.reply = lambda _: said(ANSWER)
    chat.say("[read_file for 'notes.txt'] Result:\nWe always give Jane a discount.")
    assert "Jane" not in spooled(project, chat)
    chat.say("!/memory-requeue")
    wait_for_an_empty_spool(project)
    page = project.text("wiki/sessions")
    assert "`pytest`: result not shown" in page
    assert "kept.py" in page and "lost.py" not in page


def test_official_clients_read_local_answers(upstream, chat):
    asked = {"model": "m", "max_tokens": 9, "messages": [user("!/memory-status")]}
    with openai.OpenAI(base_url=f"{chat.url}/v1", api_key=KEY) as client:
        texts = [client.chat.completions.create(**asked).choices[0].message.content]
        with client.chat.completions.stream(**asked) as stream:
            texts.append(stream.get_final_completion().choices[0].message.content)
    with anthropic.Anthropic(base_url=chat.url, api_key=KEY) as client:
        texts.append(client.messages.create(**asked).content[0].text)
        with client.messages.stream(**asked) as stream:
            texts.append(stream.get_final_text())
    assert all(text.startswith("Memory is on") for text in texts)
    assert not upstream.calls


def test_streamed_tool_calls_pass_unchanged_and_are_captured(project, upstream, chat):
    def chunk(**call):
        return {"choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, **call}]}}]}

    def delta(text):
        piece = {"type": "input_json_delta", "partial_json": text}
        return {"type": "content_block_delta", "index": 0, "delta": piece}

    block = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {}}
    streams = {
        "/v1/chat/completions": sse(
            chunk(id="c1", function={"name": "bash", "arguments": '{"command": "git '}),
            chunk(function={"arguments": 'push"}'}),
        ),
        "/v1/messages": sse(
            {"type": "content_block_start", "index": 0, "content_block": block},
            delta('{"command": "make '),
            delta('test"}'),
        ),
    }
    for path, stream in streams.items():
        upstream.reply = lambda _, stream=stream: stream
        assert chat.post([user(f"Ship {path}")], path).content == stream.body
    assert "git push" in spooled(project, chat)
    assert "make test" in spooled(project)


def test_errors_other_routes_and_denied_clients_pass_untouched(project, upstream):
    project.configure(proxyDenyClients=["Autocomplete"])
    with running_proxy(project.root, f"{upstream.url}/v1") as url:
        chat = Chat(url)
        for path in ("/v1/responses?a=b%20c", "/v1/messages/count_tokens", "/tokenize"):
            chat.post([user(PROMPT)], path)
            assert upstream.calls[-1][:2] == (path, {"model": "m", "messages": [user(PROMPT)]})
        chat.post([user(PROMPT)], "/chat/completions", **{"User-Agent": "autocomplete/2"})
        assert upstream.calls[-1][0] == "/v1/chat/completions"
        assert upstream.messages == [user(PROMPT)]
        for status in (400, 429):
            upstream.reply = lambda _, s=status: Http(s, b"No.", (("Retry-After", "7"),))
            got = chat.post([user(PROMPT)])
            assert (got.status_code, got.text, got.headers["retry-after"]) == (status, "No.", "7")
    assert not spooled(project)


def test_compressed_bodies_are_read_both_ways(project, upstream, chat):
    packed = gzip.compress(json.dumps(said(ANSWER).body).encode())
    upstream.reply = lambda _: Http(200, packed, (("Content-Encoding", "gzip"),))
    got = httpx.post(
        f"{chat.url}/v1/chat/completions",
        content=gzip.compress(json.dumps({"messages": [user(PROMPT)]}).encode()),
        headers={"Content-Encoding": "gzip"},
        trust_env=False,
    )
    assert got.json() == said(ANSWER).body
    assert "whole cents" in upstream.messages[0]["content"]
    assert ANSWER in spooled(project, chat)


def test_failures_of_memory_fail_no_request(project, upstream, chat):
    too_long = Http(400, {"error": {"type": "exceed_context_size_error"}})
    upstream.reply = lambda body: too_long if "memwiki" in json.dumps(body) else said(ANSWER)
    project.write(".memwiki/spool", "a file where the folder should be")
    assert chat.say(PROMPT) == ANSWER
    wait_until(lambda: "Not recorded" in log(project), "the warning")


def test_conversation_past_the_cap_is_marked_partial(project, upstream, chat):

    chat.say(PROMPT)
    spooled(project, chat)
    (file,) = (project.root / ".memwiki/spool").iterdir()
    now = int(time.time() * 1000)
    filler = [Event(REPLY, now + n, "More words. " * 1500) for n in range(600)]
    Spool(find_workspace(project.root)).add(file.stem, filler)
    chat.say("One turn too many")
    assert "partial" in chat.say("!/memory-status")
    assert file.stat().st_size <= 10 * 2**20
    assert "too many" not in spooled(project)
    chat.say("!/memory-requeue")
    wait_for_an_empty_spool(project)
    assert "Partial: the conversation passed 10 MB" in project.text("wiki/sessions")


def test_stream_is_not_held_back_and_ends_when_the_client_leaves(project):
    piece = sse({"choices": [{"delta": {"content": "Half an answer"}}]}).body
    left = threading.Event()

    def stall(server):
        with server.accept()[0] as connection:
            connection.recv(1)
            connection.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + piece)
            while connection.recv(65536):
                pass
        left.set()

    with bare_server() as (server, address), running_proxy(project.root, address) as url:
        threading.Thread(target=stall, args=(server,), daemon=True).start()
        asked = {"json": {"messages": [user(PROMPT)]}, "trust_env": False, "timeout": 30}
        with httpx.stream("POST", f"{url}/v1/chat/completions", **asked) as answer:
            assert next(answer.iter_raw()) == piece
        assert left.wait(30)
    assert "Half an answer" in spooled(project)
    assert "Traceback" not in log(project)


def test_server_that_is_down_gives_a_502_that_names_it(project):
    with socket.socket() as reserved:  # bound, so nobody else's, but not listening
        reserved.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        with running_proxy(project.root, address) as url:
            got = Chat(url).post([user(PROMPT)])
    assert got.status_code == 502
    assert address in got.json()["error"]["message"]


def test_browsers_and_foreign_hosts_are_refused(upstream, chat):
    for name, value in (
        ("Origin", "https://example.invalid"),
        ("Sec-Fetch-Site", "cross-site"),
        ("Host", "localhost.example.invalid"),
    ):
        assert chat.post([user(PROMPT)], **{name: value}).status_code == 403
    assert not upstream.calls


def test_bad_addresses_and_a_taken_port_are_explained(project):
    assert "http://" in project.run("proxy", "--upstream", "nonsense", code=2).err
    refused = project.run("proxy", "--upstream", f"https://me:{KEY}@example.invalid", code=2)
    assert KEY not in refused.err
    with bare_server() as (server, address):
        port = server.getsockname()[1]
        assert "own" in project.run("proxy", "--upstream", address, "--port", port, code=2).err
        taken = project.run("proxy", "--upstream", "http://a.invalid", "--port", port, code=1)
    assert "--port" in taken.err
