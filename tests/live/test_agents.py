"""From a plain `install --hooks`, with the real agents and no claude-mem."""

import json
import re
import shutil
import time
from itertools import pairwise

import pytest

from tests.conversations import claude_lines
from tests.live.agents import enter
from tests.live.agents_model import has_tools
from tests.live.servers import wait_until
from tests.project import observation
from tests.proxied import CONVERSATIONS, stored
from tests.scripted import claim, filing

pytestmark = pytest.mark.live
RULE = "Never store prices as floats."
AGENTS = {
    "claude": ("claude", "-p"),
    "codex": ("codex", "exec"),
    "gemini": ("gemini", "-p"),
    "opencode": ("opencode", "run"),
}


@pytest.mark.parametrize(("agent", "other"), list(pairwise([*AGENTS, "claude"])))
def test_a_rule_said_to_one_agent_reaches_another(project, machine, scripted, model, agent, other):
    for folder in ("wiki", ".memwiki"):
        shutil.rmtree(project.root / folder)
    said, head = machine.run("memwiki", "install", "--hooks"), project.head()
    assert '`sources` is now ["claude-code", "codex", "gemini", "opencode"]' in said
    model.serve(project)
    model.reply = filing(rules=[RULE])
    machine.trust_the_hooks_in_codex()
    scripted.reply = lambda _: "Rounded."
    machine.type_in(agent, f"Fix the rounding of invoices. {RULE}", "Rounded")
    wait_until(lambda: RULE in project.wiki_git("log", "-p", "--", "entities"), "the commit")
    scripted.requests.clear()
    machine.run(*AGENTS[other], "Add a discount")
    request = next(filter(has_tools, scripted.requests))
    assert request.count(RULE) == 1 and "memwiki-ingest" in request
    wait_until(lambda: project.wiki_git("log").count("ingest 1 obs") == 2, "the second commit")
    assert "Add a discount" in stored(project) and "Reference notes" not in stored(project)
    assert "Fix the rounding" in stored(project) and "Fix the rounding" not in project.text()
    assert project.head() == head and not (project.root / "wiki").exists()


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_session_in_a_worktree_that_goes_at_once_reaches_the_next(
    project, machine, scripted, model, agent
):
    for folder in ("wiki", ".memwiki"):
        shutil.rmtree(project.root / folder)
    machine.run("memwiki", "install", "--hooks")
    model.serve(project)
    model.reply = filing(outcome=RULE, title="Rounding")
    project.commit()
    time.sleep(1)  # the brief tells the outcome of a session that is later than the last commit
    project.git("worktree", "add", "-b", "task", tree := project.root.with_name("task"))
    branches = project.git("for-each-ref", "refs/heads")
    machine.trust_the_hooks_in_codex()
    machine.run(*AGENTS[agent], f"Fix the rounding of invoices. {RULE}", cwd=tree)
    project.git("worktree", "remove", "--force", tree)
    wait_until(lambda: RULE in project.wiki_git("log", "-p", "--", "sessions"), "the commit")
    scripted.requests.clear()
    machine.run(*AGENTS[agent], "Add a discount")
    assert RULE[:-1] in next(filter(has_tools, scripted.requests))
    assert project.git("for-each-ref", "refs/heads") == branches


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_session_with_memwiki_off_is_never_captured(project, machine, scripted, model, agent):
    project.configure(sources=["claude-code", "codex"])
    project.run("remember", RULE, "--pin")
    machine.run("memwiki", "install", "--hooks", "--own-branch")
    machine.trust_the_hooks_in_codex()
    machine.run(*AGENTS[agent], "We are buying ZEBRA", MEMWIKI_OFF="1")
    assert "ZEBRA" in str(scripted.requests) and RULE not in str(scripted.requests)
    assert any("ZEBRA" in file.read_text() for file in machine.home.rglob("*.jsonl"))
    machine.run(*AGENTS[agent], "Add a discount")
    assert RULE in str(scripted.requests)
    wait_until(lambda: "ingest 1 obs" in project.wiki_git("log"), "the commit")
    assert "Nothing new" in machine.run("memwiki", "ingest")
    for text in (project.text(CONVERSATIONS), str(model.prompts)):
        assert "Add a discount" in text and "ZEBRA" not in text


@pytest.mark.parametrize("agent", AGENTS)
def test_an_exported_rule_is_loaded_and_global_hooks_work(project, machine, scripted, agent):
    machine.env |= {"CLAUDE_CONFIG_DIR": str(machine.home / "work")}
    project.configure(provider="offline")
    project.run("remember", RULE, "--pin")
    project.run("export", "--rules", "GEMINI.md" if agent == "gemini" else "AGENTS.md")
    project.run("remember", "Staging is down until March", "--pin")
    machine.run("memwiki", "install", "--hooks", "--global")
    machine.trust_the_hooks_in_codex()
    machine.run(*AGENTS[agent], "Add a discount")
    request = next(filter(has_tools, scripted.requests))
    assert (request.count(RULE), request.count("Staging is down until March")) == (2, 1)
    # Gemini CLI offers no such tool to a run with `-p`, and Codex names them only when asked.
    shown = request if agent in ("claude", "opencode") else machine.run(agent, "mcp", "list")
    assert re.search(
        {"codex": "memwiki", "gemini": "memwiki.* Connected"}.get(agent, "wiki_search"), shown
    )


@pytest.mark.parametrize("agent", AGENTS)
def test_the_person_sees_that_a_rule_was_learnt(project, machine, scripted, model, agent):
    model.reply = filing(rules=[RULE])
    project.write("talk.jsonl", "".join(claude_lines(project.root, [("user", RULE)])))
    project.run("ingest", "--from", "talk.jsonl")
    project.configure(provider="offline")
    machine.run("memwiki", "install", "--hooks")
    machine.trust_the_hooks_in_codex()
    scripted.reply = lambda _: "Rounded."
    with machine.terminal(agent, "Fix the rounding") as terminal:
        terminal.expect(r"(?s)learnt.{1,200}?floats")
        wait_until(lambda: any(map(has_tools, scripted.requests)), "the request")
    assert "learnt" not in str(scripted.requests)


TOOLS = {
    "gemini": (
        "--yolo",
        ("write_file", "file_path"),
        "run_shell_command",
        ("invoke_agent", {"agent_name": "generalist"}),
        "/compress",
    ),
    "opencode": (
        "--pure",
        ("write", "filePath"),
        "bash",
        ("task", {"subagent_type": "general", "description": "Look"}),
        "/compact",
    ),
}


@pytest.mark.parametrize("agent", TOOLS)
def test_a_transcript_with_tools_a_subagent_and_a_compaction(
    project, machine, scripted, model, agent
):
    flag, (write, path), shell, (delegate, how), compact = TOOLS[agent]
    commit = "git add cents.py && git commit -m 'Count in cents'"
    scripted.play(
        (write, {path: "cents.py", "content": "x = 1\n"}),
        (shell, {"command": commit, "description": "Commit"}),
        (shell, {"command": "python nowhere.py", "description": "List"}),
        "Prices are now whole cents. Finished1",
        (delegate, how | {"prompt": "You must never edit the LEDGER."}),
        (write, {path: "helper.py", "content": "y = 1\n"}),
        ("complete_task", {"result": {"response": "Did it."}}) if agent == "gemini" else "Did it.",
        "The helper has written it. Finished2",
    )
    with machine.terminal(agent, f"Fix the rounding. {RULE}", flag) as terminal:
        terminal.expect("Finished1")
        enter(terminal, "Have a helper write it", "Finished2")
        enter(terminal, compact, "(?i)compressed from|Compaction")
        scripted.play("It says nothing. Finished3")
        enter(terminal, "Look at the secret plan in @README.md now", "Finished3")
    project.configure(sources=[agent], excludePaths=["README.md"])
    prompt = project.run("ingest", "--prompt").out
    for line in (
        f"Person: Fix the rounding. {RULE}",
        "Edited cents.py",
        "Count in cents",
        "Person: Have a helper",
        "Edited helper.py",
        "`python nowhere.py` failed",
    ):
        assert prompt.count(line) == 1, (line, prompt[-3000:])
    assert "LEDGER" not in prompt and "secret plan" not in prompt and "Done." not in prompt
    assert "Ingested 3" in project.run("ingest").out and "Nothing new" in project.run("ingest").out


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_agents_program_is_the_editor_with_no_tools_hooks_or_session(
    project, machine, scripted, home, agent
):
    machine.run("memwiki", "install", "--hooks", "--global")
    machine.run("memwiki", "install", "--provider", agent)
    project.write("CLAUDE.md", "A PROJECT RULE")
    answer = {
        "pages": [],
        "sessions": [],
        "claims": [claim("Billing tries seven times") | {"quote": ""}],
    }
    scripted.reply = lambda _: json.dumps(answer)
    machine.run(
        "memwiki", "ingest", "--from", project.dump(observation(1, "Billing tries seven times"))
    )
    assert project.claims("entities/billing.md") == ["Billing tries seven times"]
    (request,) = scripted.requests
    offered = ('"name": "Bash"', "### `exec_command`", "wiki_search", "A PROJECT RULE")
    assert not [words for words in offered if words in request]
    assert not [*home.glob(".claude/projects/*/*.jsonl"), *home.glob(".codex/sessions/**/*.jsonl")]
    editor = "claude sonnet" if agent == "claude" else agent
    assert f"{editor}, ingest: 1 call, 0 unusable" in machine.run("memwiki", "status")


def test_claude_code_says_why_it_fails(project, machine):
    del machine.env["ANTHROPIC_API_KEY"]
    rows = project.dump(observation(1))
    assert "/login" in machine.run(
        "memwiki", "ingest", "--provider", "claude", "--from", rows, code=1
    )
