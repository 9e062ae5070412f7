"""The real Claude Code and Codex behind `memwiki proxy`."""

import json
import re

import pytest

from tests.live.agents import enter
from tests.live.agents_model import has_tools
from tests.live.servers import wait_until
from tests.proxied import conversation_files, running_proxy, stored
from tests.scripted import filing

pytestmark = pytest.mark.live
RULE, KNOWN = "Never store prices as floats.", "Staging is down until March"
ORDER = "You must never edit the LEDGER."
PATCH = json.dumps("*** Begin Patch\n*** Add File: cents.py\n+x = 1\n*** End Patch")
SUBAGENT = {
    "claude": ("Agent", {"description": "Look", "prompt": ORDER, "run_in_background": False}),
    "codex": ("collaboration.spawn_agent", {"message": ORDER, "task_name": "look"}),
}
FLAGS = {
    "claude": ("--permission-mode=acceptEdits",),
    "codex": ("--dangerously-bypass-approvals-and-sandbox",),
}


@pytest.fixture
def proxied(project, machine, scripted, model, tmp_path):
    """With `--users`, and no hooks."""
    model.reply = filing(rules=[RULE])
    project.run("remember", KNOWN, "--pin")
    users = tmp_path / "users.json"
    token = project.run("proxy", "--users", users, "--new-token", "ada").out.strip()
    machine.env |= {"MEMWIKI_TOKEN": token, "ANTHROPIC_CUSTOM_HEADERS": f"X-Memwiki-Token: {token}"}
    with running_proxy(project.root, scripted.url, flags=["--users", users]) as url:
        machine.point_at(url)
        yield machine
    assert token not in str(scripted.headers)


@pytest.mark.parametrize("agent", SUBAGENT)
def test_only_the_persons_words_become_theirs(project, proxied, scripted, model, agent):
    write = ("Write", {"file_path": str(project.root / "cents.py"), "content": "x = 1\n"})
    edit = write if agent == "claude" else ("exec", f"text(await tools.apply_patch({PATCH}))")
    scripted.play(edit, "Prices are whole cents. Finished1")
    with proxied.terminal(agent, f"Fix the rounding. {RULE}", *FLAGS[agent]) as terminal:
        terminal.expect("Finished1")
        assert [r.count(KNOWN) for r in filter(has_tools, scripted.requests)] == [1, 1]
        scripted.play(SUBAGENT[agent], "Finished2", "Finished2")
        enter(terminal, "Have a helper look", "Finished2")
        scripted.play("<summary>We decided on the SUMMARY.</summary>")
        enter(terminal, "/compact", "(?i)compacted")
        scripted.play("Finished3")
        enter(terminal, "Go on with the refunds", "Finished3")
        assert scripted.requests[-1].count(KNOWN) == 1
        enter(terminal, " !/memory-requeue", "Ingesting")
    wait_until(lambda: RULE in project.git("log", "-p", "--", "wiki/entities"), "the commit")
    assert [entry.get("files") for entry in project.ledger()] == [["cents.py"], None, None]
    assert re.findall(r"\*\*Person:\*\* (.*?)<!--", project.text("wiki/sessions")) == [RULE]
    assert re.findall(r"(?m)^Person: (.*)", "\n".join(model.prompts)) == [
        f"Fix the rounding. {RULE}",
        "Have a helper look",
        "Go on with the refunds",
    ]


@pytest.mark.parametrize("agent", SUBAGENT)
def test_memory_stays_off_for_subagents_and_after_a_compaction(project, proxied, scripted, agent):
    scripted.play("Finished1")
    with proxied.terminal(agent, "Fix the rounding", *FLAGS[agent]) as terminal:
        terminal.expect("Finished1")
        enter(terminal, " !/memory-off", "Conversation")
        scripted.play(SUBAGENT[agent], "Finished2", "Finished2")
        enter(terminal, "We are buying ZEBRA. Have a helper look", "Finished2")
        enter(terminal, "/compact", "(?i)compacted")
        assert any(ORDER in r for r in scripted.requests) and KNOWN not in str(scripted.requests)
        scripted.play("Finished3")
        enter(terminal, "More about ZEBRA", "Finished3")
        assert KNOWN not in str(scripted.requests)
        enter(terminal, " !/memory-on", "Conversation")
        scripted.play("Finished4")
        enter(terminal, "Go on with the refunds", "Finished4")
    wait_until(lambda: "Finished4" in stored(project, "ada"), "the capture")
    kept = stored(project, "ada")
    assert "ZEBRA" not in kept and kept.count("Fix the rounding") == 1


@pytest.mark.parametrize("agent", SUBAGENT)
def test_a_session_with_hooks_too_counts_once(project, machine, scripted, model, agent):
    project.configure(sources=["claude-code", "codex"])
    machine.run("memwiki", "install", "--hooks", "--own-branch")
    machine.trust_the_hooks_in_codex()
    said = ("Fix the rounding", "It is rounded. Finished1", "Go on with it", "All done. Finished2")
    with running_proxy(project.root, scripted.url) as url:
        machine.point_at(url)
        scripted.play(said[1], said[3])
        with machine.terminal(agent, said[0], *FLAGS[agent]) as terminal:
            terminal.expect("Finished1")
            enter(terminal, said[2], "Finished2")
        wait_until(lambda: "ingest 2 obs" in project.wiki_git("log"), "the hook's commit")
    assert "Nothing new" in machine.run("memwiki", "ingest")
    for text in (stored(project), str(model.prompts)):
        assert [text.count(words) for words in said] == [1] * 4
    # The run that the session's start asks for may capture the first turn before the proxy does.
    assert [entry["source"] for entry in project.ledger()][1:] == ["proxy"]
    (file,) = conversation_files(project)
    assert file.stem in (file.parent / "cursors.json").read_text()  # the transcript was read
