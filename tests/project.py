"""A real git repository to run memwiki in, and observations to feed it."""

import contextlib
import io
import json
import logging
import os
import shutil
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

from memwiki.cli import main
from memwiki.fronts.daemon import Watch
from memwiki.fronts.queue import drain, request_a_run
from memwiki.ingest.options import Options
from memwiki.sources.transcripts.lines import ZSTD_MODULE
from memwiki.store.workspace import find_workspace
from memwiki.wiki.page import Page
from tests.live.servers import wait_until

zstd = import_module(ZSTD_MODULE)
DAY = 86_400_000
MARCH = 1_772_355_600_000  # 2026-03-01 09:00 UTC
SHARED = Path(__file__).parents[2] / "shared" / "data"
HARBOR_ROWS = Path(__file__).parent / "samples" / "harbor.json"
MEMWIKI = [sys.executable, "-m", "memwiki"]


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip("needs the public data set in ../shared/data, which is not part of the project")
    return SHARED / name


def observation(number, *facts, **fields):
    """A claude-mem row. By default it is about the billing folder, in a session of its own."""
    return {
        "id": number,
        "memory_session_id": f"session-{number}",
        "project": "shop",
        "type": "discovery",
        "title": f"Billing rule {number}",
        "narrative": "",
        "facts": json.dumps(facts or [f"Billing applies rule {number} to invoices"]),
        "files_modified": json.dumps(["src/billing/rules.py"]),
        "created_at_epoch": MARCH + number * DAY,
        **fields,
    }


def page_text(title, body="", *, type="entity", slug=None, **keys):
    """A valid page as a person, or the TypeScript tool, writes it."""
    head = {
        "id": "3f2504e0-4f89-41d3-9a0c-" + f"{abs(hash(title)) % 16**12:012x}",
        "type": type,
        "title": json.dumps(title, ensure_ascii=False),
        "slug": slug or title.lower().replace(" ", "-"),
        "created_at": "2026-01-05T09:00:00.000Z",
        "updated_at": "2026-01-05T09:00:00.000Z",
        **keys,
    }
    return "---\n" + "".join(f"{k}: {v}\n" for k, v in head.items()) + f"---\n# {title}\n\n{body}\n"


class Result(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


class Project:
    def __init__(self, root):
        self.root = root

    @property
    def wiki(self):
        return self.root / (".memwiki/wiki" if (self.root / ".git/memwiki").exists() else "wiki")

    @classmethod
    def create(cls, root):
        root.mkdir(parents=True)
        project = cls(root)
        project.git("init")
        project.write(".gitignore", ".memwiki/\n")
        project.write("src/billing/rules.py", "RATE = 1\n")
        project.commit()
        project.run("install")
        return project

    def copy(self, folder):
        return Project(shutil.copytree(self.root, folder / self.root.name, symlinks=True))

    def clone(self, root):
        self.git("clone", str(self.root), str(root))
        clone = Project(root)
        clone.run("install")
        return clone

    def run(self, *arguments, code=0, cwd=None):
        """Run the command line in this process. `code=None` accepts any exit code."""
        out, err, status = io.StringIO(), io.StringIO(), 0
        handler = signal.getsignal(signal.SIGTERM)
        with (
            contextlib.chdir(cwd or self.root),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            mock.patch.object(sys, "argv", ["memwiki", *map(str, arguments)]),
        ):
            try:
                main()
            except SystemExit as stop:
                status = stop.code or 0
            finally:
                signal.signal(signal.SIGTERM, handler)
        assert code in (None, status), f"exit {status}\n{out.getvalue()}\n{err.getvalue()}"
        return Result(status, out.getvalue(), err.getvalue())

    def start(self, *arguments):
        """Run it in a process of its own."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return subprocess.Popen([*MEMWIKI, *map(str, arguments)], cwd=self.root, text=True, **pipes)

    def hook_run(self):
        """The run that a hook starts, in this process."""
        request_a_run(workspace := find_workspace(self.root))
        drain(workspace.local, workspace.root)

    def poll(self):
        """One poll of the daemon, in this process."""
        Watch(self.root, Options(unattended=True), logging.getLogger()).poll(0)

    def wait_for_hook_runs(self):
        def is_over():
            listed = subprocess.check_output(["ps", "-Aww", "-o", "args="], text=True)
            return f"memwiki hook ingest {self.root.parent}/" not in listed

        wait_until(is_over, "the end of the hooks' runs", 120)

    def fire(self, event, *, waits=True, **given):
        """Run an installed hook as an agent does. Gives the context that it adds."""
        (group,) = json.loads(self.read(".claude/settings.json"))["hooks"][event][-1:]
        sent = json.dumps({"session_id": "s", "cwd": str(self.root), **given})
        done = subprocess.run(
            group["hooks"][0]["command"], shell=True, input=sent, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        assert len(done.stdout) < 10_000
        if waits:
            self.wait_for_hook_runs()
        if not done.stdout:
            return ""
        output = json.loads(done.stdout)["hookSpecificOutput"]
        assert output["hookEventName"] == event
        return output["additionalContext"]

    def over_mcp(self, talk):
        """Await `talk(client)` with the SDK's client, on the server that `.mcp.json` names."""
        import anyio
        from mcp import Client, StdioServerParameters

        entry = json.loads(self.read(".mcp.json"))["mcpServers"]["memwiki"]

        async def session():
            server = StdioServerParameters(**entry, cwd=self.root, env=dict(os.environ))
            async with Client(server) as client:
                return await talk(client)

        return anyio.run(session)

    def dump(self, *rows):
        path = self.root.parent / f"{self.root.name}-rows.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        return path

    def ingest(self, *rows, flags=(), code=0):
        return self.run("ingest", "--from", self.dump(*rows), *flags, code=code)

    def offline(self, *rows, flags=(), code=0):
        return self.ingest(*rows, flags=("--provider", "offline", *flags), code=code)

    def findings(self, *flags):
        report = self.run("lint", "--json", *flags, code=None).json()
        return [(f["page"], f["line"], f["rule"]) for f in report["errors"] + report["warnings"]]

    def errors(self):
        return self.run("lint", "--json", code=None).json()["errors"]

    def configure(self, file=".memwiki/config.json", **settings):
        """As if before any of the tests' sessions, so that none of those is backlog."""
        written = self.write(file, json.dumps(json.loads(self.read(file)) | settings))
        if written.name == "config.json":
            os.utime(written, (1, 1))

    def git(self, *arguments, check=True):
        done = subprocess.run(["git", *arguments], cwd=self.root, capture_output=True, text=True)
        assert not check or not done.returncode, done.stdout + done.stderr
        return done.stdout.rstrip()

    def wiki_git(self, *arguments, check=True):
        return self.git("-C", str(self.wiki), *arguments, check=check)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "--no-verify", "-m", "By hand")

    def head(self):
        return self.git("rev-parse", "HEAD")

    def status(self):
        return self.git("status", "--porcelain").splitlines()

    def hook(self, name, script):
        self.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new, 1))

    def page(self, path):
        return Page.from_bytes(path, (self.wiki / path).read_bytes())

    def claims(self, path, struck=False):
        found = self.page(path).claims()
        return [claim.text for _, claim in found if claim.bullet and claim.struck == struck]

    def files(self, folder=None):
        top = self.root / (folder or self.wiki)
        found = (path for path in sorted(top.rglob("*")) if path.is_file())
        return {path.relative_to(top).as_posix(): path.read_bytes() for path in found}

    def text(self, folder=None):
        return b"\n".join(self.files(folder).values()).decode(errors="replace")

    def ledger(self):
        lines = self.text(self.wiki / ".ledger").splitlines()
        return [json.loads(line) for line in lines if line]

    @contextlib.contextmanager
    def served(self):
        """The address of `memwiki serve`, which must end cleanly."""
        server = self.start("serve", "--port", "0")
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
            errors = server.communicate()[1]
        assert server.returncode == 0 and "Traceback" not in errors, errors
