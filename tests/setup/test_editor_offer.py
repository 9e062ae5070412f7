"""`install` offers the editors that this machine has."""

import json
import os
import pty
import shutil
import subprocess

import pytest

from tests.conversations import claude_file, claude_lines, work
from tests.project import MEMWIKI, Project


@pytest.fixture
def code(tmp_path, home, monkeypatch):
    """A repository with one past session, on a machine with `claude`, `ollama` and a key."""
    (programs := tmp_path / "bin").mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    for name in ("claude", "ollama"):
        (programs / name).touch(0o755)
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("OPENROUTER_API_KEY", "not-a-key")
    (root := tmp_path / "shop").mkdir()
    (code := Project(root)).git("init")
    claude_file(home, root).write_text("".join(claude_lines(root, work(root))))
    return code


def at_a_terminal(code, typed, *flags):
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    command = [*MEMWIKI, "install", *flags]
    subprocess.run(command, cwd=code.root, stdin=theirs, stdout=theirs, check=True, timeout=60)
    os.write(theirs, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(ours, 4096)
    for end in (ours, theirs):
        os.close(end)
    return shown.decode()


def provider(code):
    return json.loads(code.read(".memwiki/config.json"))["provider"]


def test_it_lists_what_is_here_with_the_cost_and_enter_saves_offline(code):
    shown = at_a_terminal(code, "\n")
    for words in (
        "1. claude",
        "plan's terms",
        "2. ollama",
        "3. openrouter",
        "4. skill",
        "redacted",
    ):
        assert words in shown
    assert "--rules-first    finds your rules, for about" in shown and "codex" not in shown
    assert provider(code) == "offline" and "Which one" not in at_a_terminal(code, "")


@pytest.mark.parametrize(
    ("typed", "saved"),
    [("1\n", "claude"), ("9\n Ollama\n", "ollama"), ("3\n", "openrouter"), ("4\n", "offline")],
)
def test_the_choice_is_saved(code, typed, saved):
    shown = at_a_terminal(code, typed + "\n" * (saved != "offline"), "--hooks")
    assert provider(code) == saved
    assert ("Next: `memwiki ingest --rules-first`" in shown) == (saved != "offline")


def test_without_a_terminal_it_prints_the_commands_and_hooks_use_no_stray_key(code):
    shown = code.run("install", "--hooks").out
    assert "memwiki install --provider claude" in shown and "find the rules" in shown
    assert "Which one" not in shown and provider(code) == "offline"


@pytest.mark.parametrize(("typed", "is_on"), [("y", True), ("", False)])
def test_a_daily_recheck_is_offered_with_the_editor(code, typed, is_on):
    assert "default branch's code" in at_a_terminal(code, f"1\n{typed}\n")
    assert json.loads(code.read(".memwiki/config.json"))["autoRecheck"] is is_on
