"""`proxy --users`: several people, one process."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import openai
import pytest

from tests.conversations import claude_file, claude_lines
from tests.fronts.test_proxy import KEY, Upstream, let_half_an_hour_pass, log, user
from tests.live.servers import wait_until
from tests.project import Project
from tests.proxied import CONVERSATIONS, conversation_files, running_proxy, stored
from tests.scripted import filing

PEOPLE = ("ada", "bo")


class Office:
    def __init__(self, project, folder):
        self.file, self.folder = folder / "users.json", folder
        self.projects = {"ada": project, "bo": project.copy(folder / "bo")}
        self.tokens = {name: self.new_token(name) for name in PEOPLE}

    def new_token(self, name):
        return (
            self.projects[name].run("proxy", "--users", self.file, "--new-token", name).out.strip()
        )

    def change(self, name, **values):
        users = json.loads(self.file.read_text())
        (users["users"][name] if name else users).update(values)
        self.file.write_text(json.dumps(users))

    def running(self, upstream):
        return running_proxy(self.projects["ada"].root, upstream, flags=["--users", self.file])


@pytest.fixture
def office(project, tmp_path, home, monkeypatch):
    project.configure(provider="offline", sources=["claude-code"])
    project.run("remember", "The OPERATOR likes tea", "--scope", "user")
    project.run("remember", "The OPERATOR is away today", "--scope", "session")
    office = Office(project, tmp_path / "office")
    for name in PEOPLE:
        monkeypatch.setenv("HOME", str(office.folder / "homes" / name))
        project.run("remember", f"Call me {name}-note", "--scope", "user")
    monkeypatch.setenv("HOME", str(home))
    return office


def post(url, token, text="Hello there", path="/v1/chat/completions", **headers):
    headers |= {"X-Memwiki-Token": token} if token else {}
    return httpx.post(url + path, json={"messages": [user(text)]}, headers=headers, trust_env=False)


def streaming_in_step(requests):
    """A server whose two answers go out word by word, in turn. Each names its asker."""
    both = threading.Barrier(2, timeout=30)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(body := self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            name = re.search(r"(\w+)-note", body)[1]
            for word in f"I will keep {name}-answer in mind".split():
                both.wait()
                chunk = {"choices": [{"index": 0, "delta": {"content": f"{word} "}}]}
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

        def log_message(self, *_):
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


@pytest.mark.parametrize("share_a_clone", [False, True])
def test_interleaved_streams_stay_apart(office, model, share_a_clone):
    def talk(name):
        headers = {"X-Memwiki-Token": office.tokens[name], "x-claude-code-session-id": "the same"}
        history = []
        with openai.OpenAI(base_url=f"{url}/v1", api_key=KEY, default_headers=headers) as client:
            for text in ("Hello there", f"Never touch the {name}-folder.", "!/memory-status"):
                history.append(user(text))
                chunks = client.chat.completions.create(model="m", messages=history, stream=True)
                said = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
                history.append({"role": "assistant", "content": said})
        return json.dumps(history)

    model.serve(office.projects["bo"])
    model.reply = filing(rules=[f"Never touch the {name}-folder." for name in PEOPLE])
    if share_a_clone:
        office.projects["bo"] = office.projects["ada"]
        office.change("bo", projects={"shop": str(office.projects["ada"].root)})
    with streaming_in_step(requests := []) as server, ThreadPoolExecutor() as pool:
        pool.submit(server.serve_forever, 0.01)
        try:
            with office.running(f"http://127.0.0.1:{server.server_port}") as url:
                histories = dict(zip(PEOPLE, pool.map(talk, PEOPLE), strict=True))
                kept = {n: stored(p, n) for n, p in office.projects.items()}
                post(
                    url,
                    office.tokens["bo"],
                    "!/memory-requeue",
                    **{"x-claude-code-session-id": "the same"},
                )
                wait_until(
                    lambda: "bo-folder" in office.projects["bo"].git("log", "-p"), "a commit"
                )
        finally:
            server.shutdown()
    assert len(requests) == 4 and "OPERATOR" not in str(requests)
    assert all(("ada-" in request) != ("bo-" in request) for request in requests)
    for name, other in (PEOPLE, PEOPLE[::-1]):
        assert kept[name].count(f"I will keep {name}-answer in mind") == 2
        own = Project(office.folder / "homes" / name).text(".memwiki/proxy")
        assert f"{name}-note" in own and f"{other}-" not in own + kept[name] + histories[name]
    assert (
        "ada-" not in office.projects["bo"].text() and "bo-note" not in office.projects["bo"].text()
    )
    assert not re.search(
        "ada|bo-|Ingested", log(office.projects["ada"]).replace(str(office.file), "")
    )


def test_only_a_valid_token_gets_in_and_it_goes_no_further(office):
    ada, bo = office.tokens.values()
    assert ada not in office.file.read_text() and office.file.stat().st_mode & 0o077 == 0
    with Upstream() as upstream, office.running(upstream.url) as url:
        refused = [post(url, ""), post(url, "wrong"), post(url, "", path="/v1/embeddings")]
        assert {answer.status_code for answer in refused} == {401} and not upstream.calls
        assert post(url, ada, f"It is {ada}", Authorization=f"Bearer {KEY}").is_success
        assert post(url, "", Authorization=f"Bearer {bo}").is_success
        first, second = (headers for _, _, headers in upstream.calls)
        assert KEY in str(first) and ada not in str(first) and bo not in str(second)
        office.change("bo", enabled=False)
        assert (post(url, bo).status_code, post(url, ada).status_code) == (401, 200)
        new = office.new_token("ada")
        assert (post(url, ada).status_code, post(url, new).status_code) == (401, 200)
        office.change("bo", home="~nobody-at-all/x")
        assert post(url, new).status_code == post(url, new).status_code == 503
        office.change("bo", enable=True)
        assert post(url, new).status_code == 503
    assert "users.bo.enable" in log(office.projects["ada"])
    kept = office.projects["ada"].text(CONVERSATIONS)
    assert "It is" in kept and ada not in kept


def test_a_person_reaches_only_their_projects_and_only_by_an_allowed_host(office):
    ada, bo = office.tokens.values()
    office.change(
        "bo", projects={"gone": "/no/such/folder", "merger": str(office.projects["bo"].root)}
    )
    with Upstream() as upstream, office.running(upstream.url) as url:
        denied = post(url, ada, **{"X-Memwiki-Project": "merger"})
        assert denied.status_code == 403 and "merger" not in denied.text
        assert post(url, bo).status_code == 503
        assert post(url, bo, **{"X-Memwiki-Project": "merger"}).is_success
        assert post(url, ada, Host="memory.example.com").status_code == 403
        office.change("", hosts=["memory.example.com"])
        assert post(url, ada, Host="memory.example.com:443").is_success


def test_a_persons_note_cannot_import_anothers_file(office):
    theirs = next((office.folder / "homes/bo/.memwiki/wiki").rglob("notes.md"))
    note = f"---\npinned: true\n---\n\n# Mine\n\nRead this too.\n\n@{theirs}\n"
    Project(office.folder / "homes/ada").write(".memwiki/wiki/topics/mine.md", note)
    with Upstream() as upstream, office.running(upstream.url) as url:
        post(url, office.tokens["ada"])
    assert "Read this too" in str(upstream.messages) and "bo-note" not in str(upstream.messages)


@pytest.fixture
def one_clone(office):
    """In which each has said something through the proxy."""
    project = office.projects["bo"] = office.projects["ada"]
    office.change("bo", projects={"shop": str(project.root)})
    with Upstream() as upstream, office.running(upstream.url) as url:
        for name in PEOPLE:
            post(url, office.tokens[name], f"We are buying ZEBRA. Receipts go to the {name}-vault.")
    assert all(f"{name}-vault" in stored(project, name) for name in PEOPLE)
    return project


def test_nobody_finds_anothers_conversation(office, one_clone, home, monkeypatch):
    asked = "Where do receipts go, to a vault?"
    with Upstream() as upstream, office.running(upstream.url) as url:
        post(url, office.tokens["ada"], asked)
    assert "ada-note" in str(upstream.messages) and "-vault" not in str(upstream.messages)
    lines = claude_lines(one_clone.root, [("user", "Receipts go to the vault of this machine.")])
    claude_file(home, one_clone.root).write_text("".join(lines))
    assert "Waiting for a model: 1 turn" in "".join(one_clone.run("ingest")[1:])
    (theirs,) = conversation_files(one_clone, "bo")
    for searcher in (home, office.folder / "homes/ada"):
        monkeypatch.setenv("HOME", str(searcher))
        for command in (("query", asked), ("context", "--for", asked)):
            found = one_clone.run(*command).out
            assert "vault of this machine" in found and "-vault" not in found
        for slug in (theirs.stem, f"of-bo/{theirs.stem}"):
            assert "-vault" not in one_clone.run("show", f"conversations/{slug}", code=1).err


def test_forget_erases_from_everyones_conversations(one_clone):
    one_clone.run("forget", "--matching", "ZEBRA", "--yes")
    assert "ZEBRA" not in one_clone.text(CONVERSATIONS)
    assert all(f"{name}-vault" in stored(one_clone, name) for name in PEOPLE)


def test_each_persons_conversation_waits_for_a_model_and_is_ingested(office, one_clone, model):
    facts = [f"Receipts go to the {name}-vault." for name in PEOPLE]
    model.reply = filing(*facts)
    for name in PEOPLE:
        let_half_an_hour_pass(one_clone, name)
    with Upstream() as upstream, office.running(upstream.url):
        wait_until(lambda: one_clone.git("log").count("ingest 1 obs") == 2, "two commits")
    assert all(fact in one_clone.text("wiki/sessions") for fact in facts)
    assert sorted(prompt.count("ZEBRA") for prompt in model.prompts) == [1, 1]
    assert "ZEBRA" not in one_clone.text()
