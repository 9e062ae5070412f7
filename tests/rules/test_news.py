"""The one line that the person sees when a session starts."""

import itertools
import json

import pytest

from memwiki.fronts.hooks import run_hook
from memwiki.store import notices
from memwiki.store.workspace import find_workspace
from tests.rules.conftest import about, decide
from tests.scripted import filing

RULE = "Never use floats for money."


@pytest.fixture
def start(project, monkeypatch):
    monkeypatch.setattr("memwiki.fronts.queue.hand_over", lambda _: None)
    numbers = itertools.count()

    def start(event="session-start", **given):
        given |= {"cwd": str(project.root), "session_id": f"n{next(numbers)}"}
        return json.loads(run_hook(event, given) or "{}").get("systemMessage")

    return start


def test_a_learnt_rule_is_named_once(project, say, start):
    project.run("remember", "Deploy on Tuesdays")
    assert start() is None
    say(RULE)
    assert start(source="compact") is None and start("subagent-start") is None
    assert start() == f"memwiki learnt a rule: “{RULE}” See `memwiki rules`."
    say(RULE)
    assert start() is None
    say("Be brief. Sign each tag.", filing(rules=["Be brief.", "Sign each tag."]))
    assert "and 1 more" in start() and start() is None


def test_a_dispute_is_named(project, say, start):
    say(RULE)
    decide(project, "keep", RULE)
    say("Use floats.", about(RULE, "supersede", "Use floats.", "Use floats."))
    assert "disputed by “Use floats.”" in start() and start() is None


def test_what_is_wrong_goes_first_until_it_is_mended(project, say, start):
    say(RULE)
    for _ in range(2):
        notices.note_run(find_workspace(project.root), notices.UPDATE, "the key is refused\nRenew.")
    assert "the key is refused. Renew." in start() and "refused" in start()
    notices.note_run(find_workspace(project.root), notices.UPDATE, "")
    assert RULE in start()
