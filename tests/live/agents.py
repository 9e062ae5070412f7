"""The real agents, in a scratch home and with no network but loopback."""

import ctypes
import fcntl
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

PACKAGES = (
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.3",
    "@google/gemini-cli@0.72.0",
    "opencode-ai@1.19.5",
)


def programs():
    """The folders that hold the agents, and the Node that they need."""
    node = from_conda_forge("node-22", "nodejs=22")

    def install(target):
        run_installer([find_program("npm"), "install", "--prefix", target, *PACKAGES])

    versions = "-".join(package.rpartition("@")[2] for package in PACKAGES)
    return [cached(f"agents-{versions}", install) / "node_modules/.bin", node]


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


def enter(terminal, words, answer):
    terminal.expect(pexpect.TIMEOUT, timeout=2)
    terminal.send(words)
    terminal.expect(pexpect.TIMEOUT, timeout=1)  # or the return would count as pasted
    terminal.send("\r")
    terminal.expect(answer)


class Machine:
    """A person's machine with the agents. It inherits nothing from the one that runs the tests."""

    def __init__(self, home, repository, url):
        self.home, self.repository = home, repository
        path = [Path(sys.executable).parent, *programs(), "/usr/bin", "/bin"]
        self.env = {
            "HOME": str(home), "PATH": ":".join(map(str, path)), "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "none", "SCRIPTED_KEY": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1",
            "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "none",
            "OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "npm_config_offline": "true",  # or OpenCode waits a minute for a package
            # Whatever an agent would fetch from elsewhere is refused by the scripted server.
            "HTTPS_PROXY": url, "HTTP_PROXY": url, "NO_PROXY": "127.0.0.1",
        }  # fmt: skip
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(
            'model_provider = "scripted"\ncheck_for_update_on_startup = false\n'
            "[analytics]\nenabled = false\n[features]\ndaemon_auto_start = false\n"
            f'[model_providers.scripted]\nname = "s"\nbase_url = "{url}/v1"\n'
            'env_http_headers = { "X-Memwiki-Token" = "MEMWIKI_TOKEN" }\n'
            'env_key = "SCRIPTED_KEY"\n'
            f'[projects."{repository}"]\ntrust_level = "trusted"\n'
        )
        gemini = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "model": {"name": "gemini-2.5-pro"},
        }
        opencode = {
            "model": "anthropic/claude-sonnet-4-5",
            "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1"}}},
        }
        for name, settings in {
            ".gemini/settings.json": gemini,
            ".gemini/trustedFolders.json": {str(repository): "TRUST_FOLDER"},
            ".config/opencode/opencode.json": opencode,
        }.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(json.dumps(settings))

    def point_at(self, url):
        """Claude Code and Codex, as at a proxy."""
        config = self.home / ".codex/config.toml"
        config.write_text(config.read_text().replace(self.env["ANTHROPIC_BASE_URL"], url))
        self.env["ANTHROPIC_BASE_URL"] = url

    def run(self, *command, code=0, cwd=None, **more):
        done = subprocess.run(
            command, cwd=cwd or self.repository, env=self.env | more, input="", text=True,
            capture_output=True, timeout=120,
        )  # fmt: skip
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    @contextmanager
    def terminal(self, agent, words, *flags):
        """A session as a person has it. A prompt to `-p`, `exec` or `run` makes no rule."""
        known = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["none"]},
            "projects": {str(self.repository): {"hasTrustDialogAccepted": True}},
        }
        (self.home / ".claude.json").write_text(json.dumps(known))
        (self.repository / ".claude").mkdir(exist_ok=True)
        (self.repository / ".claude/settings.local.json").write_text(
            '{"enableAllProjectMcpServers": true}'
        )
        program = shutil.which(agent, path=self.env["PATH"])
        env = self.env | {"TERM": "xterm"}
        first = [*flags, *{"gemini": ["-i"], "opencode": ["--prompt"]}.get(agent, []), words]
        with pexpect.spawn(
            program, first, cwd=self.repository, env=env, timeout=90, dimensions=(50, 150)
        ) as terminal:
            yield terminal
            enter(terminal, "/exit", pexpect.EOF)

    def type_in(self, agent, words, answer):
        with self.terminal(agent, words) as terminal:
            terminal.expect(answer)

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
