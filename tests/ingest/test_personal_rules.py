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
    model.reply = lambda _: habit(scope="team")
    project.run("ingest")
    assert HABIT not in told(project) and len(model.prompts) == 1


def test_forgetting_its_words_in_the_project_names_the_user_layer(project, say):
    say(SAID, habit())
    assert "`--scope user`" in project.run("forget", SAID, "--yes").err


def test_no_other_part_of_a_reply_publishes_it(project, agent, say):
    whole = f"never use floats, and {SAID}"
    claims = [habit(), habit(scope="team"), habit(TEAMS, whole, "team")]
    page = {"title": HABIT, "type": "topic", "evidence": ["o1"], "lead": "A habit."}
    summary = {"session": "s1", "title": "The cart", "outcome": f"It is mended. {HABIT}"}
    say(whole, {"claims": [c["claims"][0] for c in claims], "pages": [page], "sessions": [summary]})
    assert project.claims("entities/shop.md") == [TEAMS] and "push" not in agent.published()


def test_an_exception_for_one_person_retires_no_rule_of_the_team(project, agent, say):
    say(TEAMS, filing(rules=[TEAMS]))
    said = "on my laptop you may use floats"
    say(said, lambda p: habit("", said, op="retire", claim=shown_as(p, TEAMS)))
    assert project.claims("entities/shop.md") == [TEAMS] and "laptop" not in agent.published()


def test_the_global_wiki_shows_a_model_no_other_projects_rules(model, agent, say, home, tmp_path):
    say(SAID, habit())
    (blog := tmp_path / "blog").mkdir()
    file = agent.talk("Write the post about pushing", ("assistant", "It is written."), folder=blog)
    agent.project.run("install", "--global")
    (home / ".memwiki/config.json").write_text(agent.project.read(".memwiki/config.json"))
    model.reply = filing()
    for flags in (["--rules-first"], []):
        agent.project.run("ingest", "--global", "--from", file, *flags)
        assert "about pushing" in model.prompts[-1] and HABIT not in model.prompts[-1]


def test_undo_of_a_pass_that_found_only_habits_leaves_the_earlier_ingest(project, say):
    say(TEAMS, filing(rules=[TEAMS]))
    say(SAID, habit(), "--rules-first")
    assert "personal rules stay" in project.run("undo").err
    assert project.claims("entities/shop.md") == [TEAMS]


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
