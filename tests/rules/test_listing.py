"""`memwiki rules`: what it lists and counts, and what `export --rules` takes of that."""

import re
import subprocess
from html import unescape

import httpx
import pytest

from tests.project import page_text
from tests.rules.conftest import about, decide, listed
from tests.scripted import filing
from tests.wiki.test_stored_formats import SECOND, restore

RULE, AGAIN = "Never use floats for money.", "Prices are whole cents, remember"


def as_another(project, name="Bo", address="bo@example.invalid"):
    project.git("config", "user.name", name)
    project.git("config", "user.email", address)


def exported(project):
    project.run("export", "--rules", "AGENTS.md")
    return project.read("AGENTS.md")


def test_a_filed_rule_is_listed_with_its_counts(project, say):
    assert "--rules-first" in project.run("rules").out and not listed(project)
    say(RULE)
    say(AGAIN, about(RULE, "confirm", AGAIN))
    (rule,) = listed(project).values()
    counts = {"sessions": 2, "people": 1, "said_again": 0, "written_in": None}
    assert rule == {"id": rule["id"], "text": RULE, "scope": "team", "state": "filed", **counts}
    assert f"{rule['id'][:7]}  {RULE}\n         said in 2 sessions\n" in project.run("rules").out


def test_only_sessions_after_it_was_told_count_as_said_again(project, say):
    say(RULE)
    for count in (1, 2, 3):
        assert "not enough" not in project.run("rules").out
        say(RULE, now=True)
        assert listed(project)[RULE]["said_again"] == count
    assert "not enough. Enforce it with a linter" in project.run("rules").out


def test_what_people_wrote_is_listed_and_counted(project, agent, say):
    project.write("wiki/topics/team.md", page_text("Money", f"## Rules\n\n- {RULE}", type="topic"))
    project.commit()
    project.run("remember", "Deploy on Tuesdays")
    project.run("remember", "Ask ops first", "--pin")
    project.run("remember", "Answer in French", "--scope", "user")
    say(AGAIN, about(RULE, "confirm", AGAIN), "--rules-first")
    say(RULE, about(RULE, "confirm", RULE), "--rules-first", now=True)
    rules = listed(project)
    assert {text: (r["scope"], r["state"], r["sessions"]) for text, r in rules.items()} == {
        RULE: ("team", "kept", 2),
        "Deploy on Tuesdays": ("team", "kept", 0),
        "Ask ops first": ("team", "kept", 0),
        "Answer in French": ("personal", "kept", 0),
    }
    assert rules[RULE]["said_again"] == 1 and "whole cents" not in agent.published()
    assert re.search(r"Pinned:\n\w+  Ask ops first", project.run("rules").out)


@pytest.mark.parametrize(("name", "people"), [("Bo", 2), (None, 1)])
def test_two_peoples_rule_is_exported_and_one_persons_is_not(project, say, name, people):
    say(RULE)
    assert "Left out 1 rule" in project.run("export", "--rules", "AGENTS.md").out
    as_another(project, name or project.git("config", "user.name").strip())
    say(RULE)
    assert listed(project)[RULE]["people"] == people
    assert (RULE in exported(project)) == (people == 2)


def test_a_shallow_clone_counts_the_same_people(project, say, tmp_path):
    say(RULE)
    as_another(project)
    say(RULE)
    exported(project)
    project.commit()
    command = ["git", "clone", "-q", "--depth=1", project.root.as_uri(), tmp_path / "ci"]
    subprocess.run(command, check=True)
    assert "exported_rules" not in project.run("lint", cwd=tmp_path / "ci").out


def test_a_kept_rule_is_exported_and_found_in_the_block(project, say):
    say(RULE)
    decide(project, "keep", RULE)
    line = exported(project).splitlines().index(f"- {RULE}") + 1
    project.commit()
    assert listed(project)[RULE]["written_in"] == f"AGENTS.md:{line}"


def test_an_old_offline_rule_waits_until_it_is_kept(project):
    restore(project, SECOND)
    rule = "Never store prices as floats."
    assert listed(project)[rule]["state"] == "proposed" and rule not in exported(project)
    decide(project, "keep", rule)
    assert rule in project.run("context").out and rule in exported(project)


def test_the_viewer_shows_what_the_command_does(project, say):
    say(f"{RULE} Keep it short.", filing(rules=[RULE, "Keep it short."]))
    decide(project, "keep", RULE)
    say("Use floats.", about(RULE, "supersede", "Use floats.", "Use floats."))
    with project.served() as address:
        page = httpx.get(f"{address}/rules", trust_env=False).text
    words = unescape(re.sub("<.*?>", "", page))
    for line in project.run("rules").out.splitlines()[:-1]:
        assert all(part in words for part in line.strip(" :").split("  "))
