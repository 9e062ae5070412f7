"""Unattended runs send a model only what ended after it was chosen."""

import pytest

from memwiki.text.dates import now_ms
from tests.project import observation
from tests.scripted import filing

HOUR = 3_600_000


@pytest.fixture
def chosen(project, model, agent):
    """Two old sessions, and a model that was chosen just now."""
    for name in ("old", "older"):
        agent.talk(f"Mend the {name} cart", ("assistant", "It is mended."), session=name)
    model.reply = filing()
    project.run("install", "--hooks", "--provider", "custom", "--model", "new")
    project.configure(ingestBranches=["main"])
    project.commit()
    return agent


def sent(model):
    return "".join(model.prompts)


def test_the_daemon_takes_what_ends_later_and_a_person_takes_the_rest(project, model, chosen):
    chosen.talk("Mend the new cart", ("assistant", "It is mended."), session="new", start=now_ms())
    project.poll()
    assert "new cart" in sent(model) and "old cart" not in sent(model)
    status = project.run("status", "--json").json()
    assert (status["pending"], status["backlog"]) == (2, 2)
    cost = f"{status['backlog_tokens']:,}"
    assert cost in project.run("status").out and cost in project.run("install").out
    planned = project.run("ingest", "--dry-run", "--json").json()["prompt_tokens"]
    assert 0.9 < status["backlog_tokens"] / planned < 1.1
    assert project.run("ingest", "--json").json()["ingested"] == 2


def test_a_hook_sends_the_session_that_it_is_handed_however_old(project, model, chosen):
    file = chosen.talk("Mend the old cart", ("assistant", "It is mended."), session="old")
    project.fire("SessionEnd", session_id="old", transcript_path=str(file))
    assert "old cart" in sent(model) and "older cart" not in sent(model)


def test_what_hooks_saw_while_there_was_no_model_is_backlog_too(project, model, chosen):
    project.configure(provider="offline")
    file = chosen.talk("Mend it all", ("assistant", "I did."), session="a", start=now_ms() - HOUR)
    project.fire("SessionEnd", session_id="a", transcript_path=str(file))
    project.edit(".memwiki/config.json", '"offline"', '"custom"')
    project.poll()
    assert not model.prompts


def test_old_commits_wait_and_claude_mems_rows_do_not(project, model, chosen):
    project.write("a.txt", "a")
    project.git("add", "-A")
    message = "Round to even\n\nInvoices round half to even, because the bank does the same."
    project.git("commit", "-m", message, "--date", "2026-03-01T09:00:00")
    project.configure(sources=["git", str(project.dump(observation(1)))])
    project.poll()
    assert "Billing rule 1" in sent(model) and "Round to even" not in sent(model)


def test_going_back_to_a_model_chooses_it_anew(project, model, chosen):
    project.edit(".memwiki/config.json", '"custom"', '"offline"')
    chosen.talk("Mend it all", ("assistant", "I did."), session="a", start=now_ms() - 2000)
    project.run("ingest")
    project.edit(".memwiki/config.json", '"offline"', '"custom"')
    project.poll()
    assert not model.prompts
