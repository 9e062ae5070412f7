"""From a plain `install --hooks`, with the real Claude Code and Codex and no claude-mem."""

import json
import shutil

import pytest

from tests.live.agents import Machine, only_loopback, programs
from tests.live.agents_model import AgentsModel
from tests.live.servers import wait_until
from tests.project import observation
from tests.scripted import claim

pytestmark = pytest.mark.live
RULE = "Never store prices as floats."
AGENTS = {"claude": ("claude", "-p"), "codex": ("codex", "exec")}


@pytest.fixture
def scripted():
    programs()  # which needs the network
    with only_loopback(), AgentsModel() as model:
        yield model


@pytest.fixture
def machine(project, home, scripted):
    return Machine(home, project.root, scripted.url)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_rule_said_in_one_session_reaches_the_next(project, machine, scripted, agent):
    for folder in ("wiki", ".memwiki"):
        shutil.rmtree(project.root / folder)
    said = machine.run("memwiki", "install", "--hooks")
    assert '`sources` is now ["claude-code", "codex"]' in said and "claude, codex" in said
    machine.trust_the_hooks_in_codex()
    scripted.reply = lambda _: "Rounded."
    machine.type_in(agent, f"Fix the rounding of invoices. {RULE}", "Rounded")
    wait_until(lambda: RULE in project.git("log", "-p", "--", "wiki/entities"), "the commit")
    scripted.requests.clear()
    machine.run(*AGENTS[agent], "Add a discount")
    assert RULE in scripted.requests[0] and "memwiki-ingest" in scripted.requests[0]


@pytest.mark.parametrize("agent", AGENTS)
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
    assert f"{agent}, ingest: 1 call, 0 unusable" in machine.run("memwiki", "status")


def test_claude_code_says_why_it_fails(project, machine):
    del machine.env["ANTHROPIC_API_KEY"]
    rows = project.dump(observation(1))
    assert "/login" in machine.run(
        "memwiki", "ingest", "--provider", "claude", "--from", rows, code=1
    )
