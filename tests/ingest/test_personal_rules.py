"""One person's habit goes to their user layer for this project, and never to the team's wiki."""

import json
import subprocess

import pytest

from memwiki.ingest import editing
from tests.project import MEMWIKI, Project, observation
from tests.scripted import claim, filing, shown_as

SAID, HABIT = "always ask me before you push", "Ask before pushing."
TEAMS = "Never use floats."


def habit(text=HABIT, quote=SAID, scope="personal", **fields):
    fields = {"page": "shop", "heading": "Rules", **fields}
    return {"claims": [claim(text, **fields) | {"quote": quote, "scope": scope}]}


@pytest.fixture
def say(project, model, agent):
    names = iter("abcdef")

    def say(words, reply, *flags, **how):
        agent.talk(
            f"Mend the cart, and {words}", ("assistant", "It is mended."), session=next(names)
        )
        model.reply = reply if callable(reply) else lambda _: reply
        return project.run("ingest", *flags, **how)

    return say


def told(project):
    return project.run("context").out


@pytest.mark.parametrize("flags", [[], ["--rules-first"]])
@pytest.mark.parametrize("fields", [{}, {"scope": "User"}, {"heading": "Gotchas"}])
def test_a_habit_is_told_to_its_person_with_its_evidence(project, agent, say, flags, fields):
    say(SAID, habit(**fields), *flags)
    assert f"**What this user asked for**\n- {HABIT}" in told(project)
    assert SAID in project.run("show", "user:shop", "--why").out
    assert "push" not in agent.published() and not project.findings()
    assert project.run("lint", "--global").code == 0


def test_it_holds_in_this_project_alone(project, say, tmp_path):
    say(SAID, habit())
    assert HABIT in told(project.clone(tmp_path / "elsewhere" / "copy"))
    assert HABIT not in told(Project.create(tmp_path / "another" / "shop"))


def test_the_editor_is_shown_it_and_can_confirm_it(project, model, agent, say):
    project.run("remember", "I like my coffee black", "--scope", "user")
    say(SAID, habit())
    again = "check with me first"
    say(again, lambda p: habit("", again, "team", op="confirm", claim=shown_as(p, HABIT)))
    say("ask before pushing", habit(quote="ask before pushing", scope="team"))
    assert f"{HABIT} (3 sessions" in told(project) and "coffee" not in "".join(model.prompts)
    assert "push" not in agent.published() and again not in agent.published()


def test_a_changed_habit_stays_personal_and_strikes_out_no_rule_of_the_team(project, agent, say):
    say(SAID, habit())
    say(TEAMS, filing(rules=[TEAMS]))
    free, floats = "Push without asking.", "Use floats."
    say(free, lambda p: habit(free, free, "team", op="supersede", claim=shown_as(p, HABIT)))
    say(floats, lambda p: habit(floats, floats, op="supersede", claim=shown_as(p, TEAMS)))
    assert free in told(project) and HABIT not in told(project)
    assert project.claims("entities/shop.md") == [TEAMS] and "push" not in agent.published()


def test_the_full_reading_does_not_make_it_the_teams(project, model, agent, say):
    say(SAID, habit(), "--rules-first")
    model.replies(habit("Get leave for each push.", scope="team"))
    assert project.run("ingest", "--json").json()["ingested"] == 1
    assert "push" not in agent.published()


def test_a_crash_before_the_teams_write_files_it_once(project, model, say, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(
            editing, "publish", lambda *_, **__: (_ for _ in ()).throw(KeyboardInterrupt)
        )
        say(SAID, habit(), code=130)
    model.replies(habit("Get leave for each push."))
    assert project.run("ingest", "--json").json()["ingested"] == 1
    assert HABIT in told(project) and "Get leave" not in told(project)


def test_a_forgotten_habit_does_not_come_back(project, model, say):
    say(SAID, habit(), "--rules-first")
    project.run("forget", HABIT, "--scope", "user", "--yes")
    project.run("ingest")
    assert HABIT not in told(project)


def test_a_habit_needs_the_persons_words(project, model):
    model.replies(habit())
    assert "Refused 1" in project.ingest(observation(1, HABIT)).out
    assert HABIT not in told(project)


def test_a_habit_starts_no_global_wiki_for_other_projects(project, say, home, tmp_path):
    say(SAID, habit())
    (other := tmp_path / "other").mkdir()
    given = json.dumps({"session_id": "x", "cwd": str(other)})
    subprocess.run([*MEMWIKI, "hook", "session-end"], input=given, text=True, check=True)
    assert not (home / ".memwiki/queue").exists()
