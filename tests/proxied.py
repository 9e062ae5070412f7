"""`memwiki proxy` in a process of its own, as a user starts it."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

CONVERSATIONS = ".git/memwiki-conversations"


def conversation_files(project, user=""):
    return sorted((project.root / CONVERSATIONS).glob(f"of-{user}/*.jsonl" if user else "*.jsonl"))


def stored(project, user=""):
    return "".join(file.read_text() for file in conversation_files(project, user))


@contextmanager
def running_proxy(root: Path, upstream: str, env=None, flags=()):
    """Yields its address. What it says goes to `proxy.log`, beside the project."""
    command = [sys.executable, "-m", "memwiki", "proxy", "--upstream", upstream, "--port", "0"]
    command += flags
    with (
        (root.parent / "proxy.log").open("a") as log,
        subprocess.Popen(
            command, cwd=root, env=env, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        try:
            first = process.stdout.readline()
            assert first, (root.parent / "proxy.log").read_text()
            yield first.strip().partition("=")[2].removesuffix("/v1")
        finally:
            process.terminate()
            process.wait(30)
    assert process.returncode == 0
