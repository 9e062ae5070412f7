"""The real Claude Code and Codex, in a scratch home, with a scripted model on loopback."""

import ctypes
import fcntl
import itertools
import json
import shutil
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pexpect

from tests.live.servers import cached, find_program, from_conda_forge, run_installer
from tests.scripted import Http, Server

PACKAGES = ("@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.3")
_numbers = itertools.count(1)


def programs():
    """The folders that hold the two agents, and the Node that they need."""
    node = from_conda_forge("node-22", "nodejs=22")

    def install(target):
        run_installer([find_program("npm"), "install", "--prefix", target, *PACKAGES])

    return [cached("agents-2.1.358-0.177.3", install) / "node_modules/.bin", node]


@contextmanager
def only_loopback():
    """A network of its own for this thread and all that it starts, where the system allows that."""
    libc, new_network = ctypes.CDLL(None), 0x40000000
    if sys.platform != "linux":
        yield
        return
    with Path("/proc/thread-self/ns/net").open() as usual:
        is_apart = not libc.unshare(new_network)
        try:
            if is_apart:
                with socket.socket() as any_socket:  # SIOCSIFFLAGS, to bring it up
                    fcntl.ioctl(any_socket, 0x8914, struct.pack("16sH22x", b"lo", 0x41))
            yield
        finally:
            if is_apart:
                libc.setns(usual.fileno(), new_network)


def _as_messages(text, tool):
    """Anthropic's events. With a tool's name, the text is that tool's input."""
    usage, number = {"input_tokens": 100, "output_tokens": 10}, next(_numbers)
    message = {"id": f"msg_{number}", "role": "assistant", "model": "scripted", "usage": usage}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if tool:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": text}
    return {
        "message_start": {"message": message | {"type": "message", "content": []}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {
            "delta": {"stop_reason": "tool_use" if tool else "end_turn"},
            "usage": usage,
        },
        "message_stop": {},
    }


def _as_responses(text, _tool):
    name, usage = f"r{next(_numbers)}", {"input_tokens": 100, "output_tokens": 10}
    item = {"type": "message", "id": f"msg_{name}", "role": "assistant"}
    return {
        "response.created": {"response": {"id": name}},
        "response.output_item.done": {
            "item": item | {"content": [{"type": "output_text", "text": text}]}
        },
        "response.completed": {"response": {"id": name, "usage": usage | {"total_tokens": 110}}},
    }


class AgentsModel(Server):
    """Speaks both agents' protocols. `reply(request)` is given a request as JSON text."""

    def __init__(self):
        super().__init__(self._answer)
        self.reply, self.requests = lambda _: "Done.", []

    def _answer(self, path, body, _headers):
        if body is None or "count_tokens" in path:
            return Http(200, {"input_tokens": 100}) if body else Http(404, {})
        self.requests.append(request := json.dumps(body))
        tool = "StructuredOutput" * ('"name": "StructuredOutput"' in request)
        events = (_as_messages if "/messages" in path else _as_responses)(self.reply(request), tool)
        lines = (
            f"event: {kind}\ndata: {json.dumps({'type': kind, **rest})}\n\n"
            for kind, rest in events.items()
        )
        return Http(200, "".join(lines).encode(), [("Content-Type", "text/event-stream")])


class Machine:
    """A person's machine with both agents. It inherits nothing from the one that runs the tests."""

    def __init__(self, home, repository, url):
        self.home, self.repository = home, repository
        path = [Path(sys.executable).parent, *programs(), "/usr/bin", "/bin"]
        self.env = {
            "HOME": str(home), "PATH": ":".join(map(str, path)), "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "none", "SCRIPTED_KEY": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1",
            # Whatever an agent would fetch from elsewhere is refused by the scripted server.
            "HTTPS_PROXY": url, "HTTP_PROXY": url, "NO_PROXY": "127.0.0.1",
        }  # fmt: skip
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(
            'model_provider = "scripted"\ncheck_for_update_on_startup = false\n'
            "[analytics]\nenabled = false\n[features]\ndaemon_auto_start = false\n"
            f'[model_providers.scripted]\nname = "s"\nbase_url = "{url}/v1"\n'
            'env_key = "SCRIPTED_KEY"\n'
            f'[projects."{repository}"]\ntrust_level = "trusted"\n'
        )

    def run(self, *command, code=0, **more):
        done = subprocess.run(
            command, cwd=self.repository, env=self.env | more, input="", text=True,
            capture_output=True, timeout=120,
        )  # fmt: skip
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    def type_in(self, agent, words, is_answered):
        """A session at a terminal, as a person has it. A prompt to `-p` or `exec` makes no rule."""
        known = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["none"]},
            "projects": {str(self.repository): {"hasTrustDialogAccepted": True}},
        }
        (self.home / ".claude.json").write_text(json.dumps(known))
        (self.repository / ".claude/settings.local.json").write_text(
            '{"enableAllProjectMcpServers": true}'
        )
        program = shutil.which(agent, path=self.env["PATH"])
        env = self.env | {"TERM": "xterm"}
        with pexpect.spawn(program, [words], cwd=self.repository, env=env, timeout=60) as terminal:
            terminal.expect(is_answered)
            terminal.expect(pexpect.TIMEOUT, timeout=1)
            terminal.send("/exit")
            terminal.expect(pexpect.TIMEOUT, timeout=1)  # or the return would count as pasted
            terminal.send("\r")
            terminal.expect(pexpect.EOF)

    def trust_the_hooks_in_codex(self):
        """As its /hooks does."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        calls = {
            "initialize": {"clientInfo": {"name": "test", "version": "1"}},
            "hooks/list": {"cwds": [str(self.repository)]},
        }
        with subprocess.Popen(
            ["codex", "app-server"], cwd=self.repository, env=self.env, **pipes
        ) as server:
            for method, given in calls.items():
                print(
                    json.dumps({"id": method, "method": method, "params": given}),
                    file=server.stdin,
                    flush=True,
                )
                answer = next(a for a in map(json.loads, server.stdout) if a.get("id") == method)
        with (self.home / ".codex/config.toml").open("a") as config:
            for hook in answer["result"]["data"][0]["hooks"]:
                print(f"[hooks.state.{json.dumps(hook['key'])}]", file=config)
                print(f'trusted_hash = "{hook["currentHash"]}"', file=config)
