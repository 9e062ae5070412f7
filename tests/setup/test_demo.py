import os
import re
import time
from pathlib import Path

import httpx
import pytest

from memwiki.errors import quiet
from memwiki.setup.demo import prepare_demo
from memwiki.text.dates import day_of, parse_moment
from tests.project import DAY, Project, page_text

README = Path(__file__).parents[2] / "README.md"
RULES = {
    "Never edit a migration that has shipped; add a new one.": 3,
    "Start every bug fix with a failing test.": 2,
    "Never use floats for money.": 1,
}


@pytest.fixture
def demo(tmp_path):
    """The demo's folder, before it is made."""
    return Project(tmp_path / "memwiki-demo")


def make(demo, code=0):
    return demo.run("demo", demo.root.name, cwd=demo.root.parent, code=code)


def assert_is_whole(demo):
    assert RULES.items() <= {(r["text"], r["sessions"]) for r in demo.run("rules", "--json").json()}
    assert demo.claims("entities/job-queue.md", struck=True) == [
        "~~The job queue tries a job 3 times (`MAX_TRIES`).~~"
    ]
    report = demo.run("lint", "--json").json()
    assert (report["errors"], report["hints"], report["unchecked"]) == ([], [], 0)
    (warning,) = report["warnings"]
    assert warning["rule"] == "drifted" and "`HOLD_MINUTES` was 30 and is 45" in warning["detail"]
    assert all(report["stats"]["by_type"].values())


def test_no_recorded_operation_is_refused_and_one_claim_has_drifted(demo):
    result = make(demo)
    assert "Refused" not in result.out and not result.err
    assert "recorded and model-written" in result.out
    assert_is_whole(demo)
    assert demo.status() == []
    status = demo.run("status", "--json").json()
    assert (status["pending"], status["conversations"]) == (0, 5)


def test_the_readme_shows_the_brief_that_the_demo_gives(demo):
    printed, brief = make(demo).out, demo.run("context").out
    assert brief in printed and "**Where work stopped.**" in brief
    assert not re.search(r"HOLD_MINUTES|code changed|this branch's code|unchecked", brief)
    shown = re.search(r"(?s)```markdown\n(.*?)```", README.read_text("utf-8"))[1]
    shown, brief = (re.sub(r"\d{4}-\d\d-\d\d", "", text).splitlines() for text in (shown, brief))
    assert [line for line in brief if line in shown] == shown


def test_the_commands_that_it_suggests_have_something_to_show(demo):
    suggested = re.findall(r"(?m)^  memwiki (.*?) +#", make(demo).out)
    assert suggested == ["rules", 'query "why cents?"', "show payments --why", "lint", "serve"]
    assert "because the payment provider takes cents" in demo.run("query", "why cents?").out
    assert "agent: The provider resends" in demo.run("show", "payments", "--why").out
    with demo.served() as address, httpx.Client(base_url=address, trust_env=False) as client:
        assert "said in 3 sessions" in client.get("/rules").text
        assert "was 30 and is 45" in client.get("/drift").text


def test_the_words_behind_the_drifted_claim_are_marked(demo):
    make(demo)
    told = demo.run("context", "--for", "HOLD_MINUTES").out.splitlines()
    (outdated,) = [line for line in told if "expires after 30 minutes" in line]
    assert outdated.endswith("(code changed since)")


def test_a_refused_operation_fails_the_demo(demo):
    prepare_demo(demo.root, quiet)
    transcript = ".memwiki/demo-transcripts/2-holds.jsonl"
    demo.write(transcript, demo.read(transcript).replace("Redis", "a broker"))
    assert "“Redis” is not in its evidence" in make(demo, code=1).out


def test_the_replies_fit_prompts_with_other_words_and_other_ids(demo):
    prepare_demo(demo.root, quiet)
    demo.write(".memwiki/prompts/editor.md", "Edit the wiki. Answer in JSON.")
    rules = "## Rules\n\n- Keep functions short.\n- Write dates in full."
    demo.write("wiki/entities/harbor.md", page_text("harbor", rules, kind="repo"))
    make(demo)
    assert_is_whole(demo)


@pytest.mark.parametrize("now", ["2024-02-29T15:59", "2025-12-31T16:00"])
def test_the_story_ends_within_a_day_of_any_date(demo, monkeypatch, now):
    """The dates are past, since git and the files keep the real clock."""
    monkeypatch.setattr(time, "time", lambda: parse_moment(now) / 1000)
    newest = re.search(r"Newest evidence: ([\d-]+)", make(demo).out)[1]
    assert newest in (day_of(parse_moment(now)), day_of(parse_moment(now) - DAY))
    assert_is_whole(demo)


def test_it_neither_reads_nor_changes_what_is_the_users(project, home, monkeypatch):
    project.run("remember", "--scope", "user", "Answer in Welsh.")
    user = Project(home)
    user.write(".memwiki/config.json", '{"redactionPatterns": ["cents"], "autoCommit": false}')
    user.write("ignored", "*.md\n")
    settings = "[commit]\ngpgSign = true\n[core]\nautocrlf = true\nexcludesFile = ~/ignored\n"
    user.write(".gitconfig", settings + "[user]\nuseConfigOnly = true\n")
    before, demo = (user.files("."), project.files(".")), Project(home.parent / "a $(demo) é")
    with monkeypatch.context() as in_a_git_hook:
        in_a_git_hook.setenv("GIT_DIR", str(project.root / ".git"))
        in_a_git_hook.setenv("GIT_CONFIG_GLOBAL", str(home / ".gitconfig"))
        environment = dict(os.environ)
        result = make(demo)
        assert dict(os.environ) == environment
    assert (user.files("."), project.files(".")) == before
    assert "Welsh" not in result.out and "integer cents" in result.out and not result.err
    assert demo.status() == []
    assert_is_whole(demo)


def test_a_second_run_keeps_the_wiki_as_it_is(demo):
    make(demo)
    demo.edit("wiki/entities/harbor.md", "Never use floats", "Avoid floats")
    before = demo.head(), demo.files()
    assert "Avoid floats for money." in make(demo).out
    assert (demo.head(), demo.files()) == before


def test_it_keeps_out_of_a_folder_that_is_in_use(project):
    before = project.files(".")
    assert "not empty" in project.run("demo", ".", code=1).err
    assert project.files(".") == before
