import json
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing

import pytest

from memwiki.drift.ahead import check_ahead
from memwiki.store.workspace import find_workspace
from tests.project import MEMWIKI, Project, observation, page_text
from tests.scripted import Server

ASKED = "Why was a deposit recorded twice after a payment webhook?"
MINE = {"type": "command", "command": "./lint.sh"}
EXISTING = {
    ".claude/settings.json": json.dumps(
        {"model": "x", "hooks": {"SessionStart": [{"hooks": [MINE]}]}}
    ),
    ".mcp.json": '{\r\n\t"mcpServers": {"other": {"command": "other"}}\r\n}',
    ".codex/config.toml": '# mine\nmodel = "x"',
}


@pytest.fixture
def hooked(harbor):
    harbor.run("install", "--hooks")
    return harbor


OLD_ENTRY = {
    ".mcp.json": '{"mcpServers": {"memwiki": {"command": "memwiki", "args": ["mcp"]}}}',
    ".codex/config.toml": '# a\n[mcp_servers.memwiki]\ncommand = "memwiki"\nargs = ["mcp"]\n[b]\n',
}


@pytest.mark.parametrize("existing", [{}, EXISTING, OLD_ENTRY])
def test_install_merges_and_uninstall_puts_back_the_very_bytes(project, existing):
    for path, text in existing.items():
        project.write(path, text)
    project.commit()
    project.run("install", "--hooks")
    assert "in place" in project.run("install", "--hooks").out
    events = {"SessionStart", "UserPromptSubmit", "SessionEnd"}
    assert json.loads(project.read(".codex/hooks.json"))["hooks"].keys() == events
    events.add("SubagentStart")
    assert json.loads(project.read(".claude/settings.json"))["hooks"].keys() == events
    assert (
        tomllib.loads(project.read(".codex/config.toml"))["mcp_servers"]["memwiki"]["args"][-1]
        == "mcp"
    )
    assert ("./lint.sh" in project.read(".claude/settings.json")) == (existing is EXISTING)
    assert not (project.root / ".memwiki/before-hooks.json").stat().st_mode & 0o077
    project.run("uninstall")
    assert project.status() == []
    assert not (project.root / ".memwiki/before-hooks.json").exists()


def test_uninstall_keeps_what_was_added_since(project):
    project.run("install", "--hooks")
    settings = json.loads(project.read(".claude/settings.json"))
    settings["hooks"]["SessionEnd"][0]["hooks"].append(MINE)
    project.write(".claude/settings.json", json.dumps(settings))
    project.write(".codex/config.toml", project.read(".codex/config.toml") + "\n[tui]\na = 1\n")
    project.run("uninstall")
    assert json.loads(project.read(".claude/settings.json")) == {
        "hooks": {"SessionEnd": [{"hooks": [MINE]}]}
    }
    assert tomllib.loads(project.read(".codex/config.toml")) == {"tui": {"a": 1}}


@pytest.mark.parametrize(
    ("path", "text"),
    [(".mcp.json", "{oops"), (".codex/hooks.json", '{"hooks": []}'), (".codex/config.toml", "= 1")],
)
def test_one_unreadable_settings_file_changes_none(project, path, text):
    project.write(path, text)
    assert path in project.run("install", "--hooks", code=1).err
    assert not (project.root / ".claude").exists()


def test_a_session_is_told_the_brief_and_then_only_what_is_new(hooked):
    brief = hooked.fire("SessionStart", source="startup")
    assert brief == hooked.run("context").out.rstrip()
    prompt = ASKED
    notes = [
        line[2:]
        for line in hooked.fire("UserPromptSubmit", prompt=prompt).splitlines()
        if line[0] == "-"
    ]
    assert 0 < len(notes) <= 5
    assert not any(note in brief.replace("`", "") for note in notes)
    assert hooked.fire("UserPromptSubmit", prompt=prompt) == ""
    assert hooked.fire("UserPromptSubmit", prompt=prompt, session_id="../another")
    assert hooked.fire("UserPromptSubmit", prompt=f"/srv/a.py: {prompt}", session_id="third")
    for idle in ("ok thanks", "fix the tests", "commit and push", "/review deposit webhook"):
        assert hooked.fire("UserPromptSubmit", prompt=idle, session_id=idle) == ""


def test_a_subagent_is_told_the_rules_and_little_else(hooked):
    assert hooked.fire("SubagentStart", agent_id="a") == ""
    hooked.write("wiki/topics/ways.md", page_text("Ways", "## Rules\n\n- Never force-push.\n"))
    for agent in "bc":
        told = hooked.fire("SubagentStart", agent_id=agent)
        assert told.splitlines()[1:] == [
            "**What people here asked for**",
            "- Ways: Never force-push.",
        ]


def test_the_brief_is_told_once_to_a_conversation(hooked):
    assert hooked.fire("SessionStart", source="startup")
    assert hooked.fire("SessionStart", source="startup") == ""  # the global hook and the project's
    assert hooked.fire("SessionStart", source="resume") == ""
    assert hooked.fire("SessionStart", source="resume", session_id="began before the hooks")


def test_cursors_conversation_is_told_each_note_once(hooked):
    def notes(conversation, turn):
        given = {"session_id": None, "conversation_id": conversation, "generation_id": turn}
        return hooked.fire("UserPromptSubmit", prompt=ASKED, **given)

    assert notes("c1", "g1") and not notes("c1", "g2") and notes("c2", "g3")


def test_what_a_compaction_lost_is_told_again(hooked):
    check_ahead(find_workspace(hooked.root))
    brief = hooked.fire("SessionStart", source="startup")
    notes = hooked.fire("UserPromptSubmit", prompt=ASKED)
    assert hooked.fire("SessionStart", source="compact") == brief
    assert hooked.fire("UserPromptSubmit", prompt=ASKED) == notes != ""


def test_the_brief_stays_under_the_output_cap(hooked):
    body = "## Open\n\n" + "".join(
        f"- {' '.join(['considerations'] * 38)} {n}\n" for n in range(40)
    )
    hooked.write("wiki/topics/long.md", page_text("Long", body, type="topic"))
    assert "Harbor is" in hooked.fire("SessionStart")


@pytest.mark.parametrize("arguments", [[], ["nonsense"], ["prompt", "--bad"], ["SessionStart"]])
@pytest.mark.parametrize("given", ["", "not json", "[1]", '{"cwd": 7, "prompt": {}}'])
def test_a_hook_always_exits_0(project, arguments, given):
    project.write(".memwiki/config.json", "{broken")
    done = subprocess.run(
        [*MEMWIKI, "hook", *arguments],
        cwd=project.root,
        input=given,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_hook_uses_no_network_and_waits_for_no_lock(hooked):
    requests = []
    (index,) = (hooked.root / ".memwiki").glob("index-*")
    with (
        Server(lambda *request: requests.append(request)) as server,
        closing(sqlite3.connect(index)) as db,
    ):
        hooked.configure(embeddings={"baseUrl": server.url}, claudeMemUrl=server.url)
        db.execute("BEGIN EXCLUSIVE")
        assert "cent" in hooked.fire("UserPromptSubmit", prompt="invoice totals rounding")
    assert not requests


@pytest.mark.parametrize("event", ["session-start", "prompt"])
def test_a_hook_loads_nothing_heavy(hooked, event):
    hooked.run("context")
    command = [sys.executable, "-X", "importtime", "-m", "memwiki", "hook", event]
    sent = json.dumps({"prompt": ASKED})
    done = subprocess.run(command, cwd=hooked.root, input=sent, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "additionalContext" in done.stdout
    assert not imported & {"pydantic", "httpx", "git", "yaml", "rich", "mcp", "typer"}


def test_memwikis_own_model_calls_are_not_hooked(hooked, monkeypatch):
    monkeypatch.setenv("MEMWIKI_INTERNAL", "1")
    assert hooked.fire("SessionStart") == ""


def test_global_hooks_serve_whichever_repository_the_agent_is_in(harbor, home):
    harbor.run("install", "--global", "--hooks")
    assert "memwiki" in json.loads((home / ".claude.json").read_text())["mcpServers"]
    assert "Harbor is" in Project(home).fire("SessionStart", cwd=str(harbor.wiki))


def test_a_folder_that_is_only_called_wiki_gets_this_projects_part_of_the_global_one(
    project, home, tmp_path
):
    project.run("install", "--global", "--hooks")
    project.offline(
        observation(1, "Billing gives one customer a secret discount on invoices"),
        flags=["--global"],
    )
    stranger = Project(tmp_path / "billing")
    stranger.write("wiki/views.py", "")
    stranger.git("init")
    assert Project(home).fire("SessionStart", cwd=str(stranger.root)) == ""
    assert not (stranger.root / ".memwiki").exists()
