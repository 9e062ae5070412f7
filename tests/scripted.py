"""Loopback servers that do what a test says. They provoke faults; they prove nothing of models."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Http(NamedTuple):
    status: int
    body: object
    headers: tuple = ()


class Server:
    """Calls `answer(path, body, headers)` for each request."""

    def __init__(self, answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                size = int(self.headers.get("Content-Length", 0))
                body = json.loads(self.rfile.read(size)) if size else None
                status, content, headers = answer(self.path, body, self.headers)
                data = content if isinstance(content, bytes) else json.dumps(content).encode()
                self.send_response(status)
                for header in (*headers, ("Content-Length", len(data))):
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(data)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # a client that gave up is what tests want
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def completion(content, finish="stop", usage=None, **message):
    content = json.dumps(content) if isinstance(content, dict) else content
    choice = {"finish_reason": finish, "message": {"content": content, **message}}
    return Http(200, {"model": "scripted", "choices": [choice], "usage": usage or {}})


def claim(text="", op="add", page="Billing", heading="How it works", evidence="o1", claim=""):
    fields = {"op": op, "page": page, "heading": heading, "text": text, "claim": claim}
    return {**fields, "evidence": [evidence]}


def shown_as(prompt, text):
    """The short id under which a prompt shows a claim."""
    return re.search(rf"\[(c\d+)\] {re.escape(text)}", prompt)[1]


def first_facts(prompt):
    """An answer that adds each observation's first fact to the Billing page."""
    found = re.findall(r"^\[(o\d+)\] .*\n(?:[^-\[].*\n)?- (.*)", prompt, re.MULTILINE)
    return {"claims": [claim(fact, evidence=short) for short, fact in found]}


def turns_in(prompt):
    """The text of each observation of a prompt, by its short id."""
    parts = re.split(r"(?m)^\[(o\d+)\] ", prompt.partition("# Observations")[2])
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def filing(*facts, rules=(), **summary):
    """A reply that files each of these from the turns that say it, word for word.

    A fact goes on Billing if its turn names that, and all else on the project's page.
    `summary` is of the first session.
    """

    def reply(prompt):
        claims = []
        for short, turn in turns_in(prompt).items():
            page = "Billing" if "billing" in turn.lower() else "shop"
            claims += [claim(text, "add", page, evidence=short) for text in facts if text in turn]
            claims += [claim(text, "add", "shop", "Rules", short) for text in rules if text in turn]
        sessions = [{"session": "s1", **summary}] if summary else []
        return {"claims": [one | {"quote": one["text"]} for one in claims], "sessions": sessions}

    return reply


def every_line(prompt):
    """An answer that files all it is shown, so that whatever reaches a model reaches the wiki."""
    lines = re.findall(r"(?m)^(?:- |[A-Z][\w' ]*: | )(.+)", "".join(turns_in(prompt).values()))
    return filing(*lines)(prompt)


class ScriptedModel(Server):
    """`reply(prompt)` gives an answer, its raw text, or a whole HTTP response."""

    def __init__(self):
        super().__init__(self._answer)
        self.reply = first_facts
        self.requests, self.headers, self.routes = [], [], {}

    def serve(self, project, **settings):
        usual = {"provider": "custom", "model": "m", "baseUrl": f"{self.url}/v1", "apiKeyEnv": ""}
        project.configure(**usual | settings)

    def replies(self, *replies):
        """These, in turn, and then the usual answer."""
        queue = list(replies)
        self.reply = lambda prompt: queue.pop(0) if queue else first_facts(prompt)

    @property
    def prompts(self):
        return [request["messages"][1]["content"] for request in self.requests]

    def _answer(self, path, body, headers):
        if body is None:
            return Http(200, self.routes[path]) if path in self.routes else Http(404, {})
        self.requests.append(body)
        self.headers.append(headers)
        reply = self.reply(body["messages"][1]["content"])
        return reply if isinstance(reply, Http) else completion(reply)
