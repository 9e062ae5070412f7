import json
import os
import time

import pytest

from tests.project import Project, observation, page_text

NOTE = "I am interviewing at Initech on Friday afternoons"


def context(project, *flags, cwd=None):
    return project.run("context", *flags, cwd=cwd).out


def test_private_note_is_in_context_and_in_no_project_file_commit_or_prompt(project, model):
    project.run("install", "--hooks")
    project.run("remember", NOTE, "--scope", "user", "--pin")
    assert f"[user] {NOTE}" in context(project)
    assert NOTE in project.fire("SessionStart")

    # The agent repeats the note, and claude-mem sees it do so.
    echo = f"The user says: {NOTE.lower()}."
    project.ingest(observation(1, "Billing applies rule 1 to invoices", echo))
    project.run("consolidate", "--provider", "offline")
    model.replies("It does [1].")
    project.run("query", "billing Initech", "--answer")

    assert "rule 1" in project.text()
    assert len(model.requests) == 2
    everything = project.text(".") + project.git("log", "-p") + json.dumps(model.requests[0])
    assert "initech" not in everything.lower()
    assert "Friday" not in json.dumps(model.requests[1])


def test_each_item_is_labelled_and_the_strongest_layer_comes_first(project):
    project.run("remember", "Deploys need a ticket")
    project.run("remember", "Deploys scare me", "--scope", "user")
    project.run("remember", "Deploys of reviewers are dry runs", "--agent", "reviewer")
    project.run("remember", "Deploys wait until noon today", "--scope", "session")

    told = context(project, "--agent", "reviewer")
    order = ["[session] Deploys wait", "[agent] Deploys of", "- Deploys need", "[user] Deploys sc"]
    assert sorted(order, key=told.index) == order
    assert "dry runs" not in context(project) + context(project, "--agent", "other")
    hits = project.run("query", "deploys", "--json", "--agent", "reviewer").json()
    assert [hit["layer"] for hit in hits] == ["session", "agent", "project", "user"]
    for hit in hits:
        assert hit["snippet"] in project.run("show", hit["slug"], "--agent", "reviewer").out
    sections = project.run("context", "--json").json()["sections"]
    assert {s["layer"] for s in sections} == {"session", "project", "user"}
    assert not project.status()


@pytest.mark.parametrize(
    ("weaker", "stronger", "page", "both_stand"),
    [
        ("The dev server port is 3000", "The dev server port is 4000 today", None, False),
        ("Use tabs for indentation", "Use spaces for indentation", None, False),
        ("vim", "emacs", "Editor", False),
        ("The job queue retries a job 5 times", "The job queue is paused", None, True),
        ("Never commit the secrets file", "Never commit the lock file", None, True),
        ("Always squash commits on merge", "Never squash commits on merge", None, False),
        ("Service A listens on port 80", "Service B listens on port 81", None, True),
    ],
)
@pytest.mark.parametrize("scopes", [("user", "project"), ("project", "session")])
def test_stronger_layer_wins_on_one_subject(project, scopes, weaker, stronger, page, both_stand):
    for scope, text in zip(scopes, (weaker, stronger), strict=True):
        project.run("remember", text, "--scope", scope, *(["--page", page] if page else []))
    for told in (
        context(project),
        context(project, "--for", page or weaker),
        project.run("query", page or f"{weaker} {stronger}").out,
    ):
        assert (weaker in told) == both_stand
        assert both_stand or stronger in told


def test_search_for_an_overruled_note_says_so(project):
    project.run("remember", "The dev server port is 3000", "--scope", "user")
    project.run("remember", "The dev server port is 4000")
    assert "Overruled by the project layer" in project.run("query", "3000").out


def test_user_layer_gives_no_other_projects_claims(project, home):
    project.run("install", "--hooks")
    project.run("install", "--global")
    project.run("remember", "Billing bores me", "--scope", "user", "--page", "entities/billing")
    ours = observation(1, "Billing rounds every invoice to whole cents")
    theirs = observation(2, "Billing of Globex hides the zeppelin fee", project="globex")
    project.offline(ours, theirs, flags=["--global"])
    old = page_text("Blimps", "The zeppelin is late.", sources="[3]", authored_by="memwiki")
    (home / ".memwiki/wiki/topics/blimps.md").write_text(old)

    async def over_mcp(client):
        calls = [("wiki_list", {}), ("wiki_context", {}), ("wiki_read", {"slug": "billing"})]
        calls += [("wiki_search", {"query": "billing zeppelin"})]
        return [(await client.call_tool(*call)).content[0].text for call in calls]

    commands = [["context"], ["context", "--for", "billing zeppelin fee"], ["list"]]
    commands += [["query", "zeppelin billing"], ["show", "billing"], ["show", "billing", "--why"]]
    told = [project.run(*command).out for command in commands] + project.over_mcp(over_mcp)
    assert all("illing" in text for text in told)
    assert not [text for text in told if "zeppelin" in text or "globex" in text.lower()]
    assert "whole cents" in told[4] and "bores me" in told[4]
    assert project.run("query", "zeppelin", "--json").json() == []
    assert "zeppelin" in project.run("query", "zeppelin", "--global").out


def test_session_note_belongs_to_one_worktree_and_one_day(project, tmp_path):
    project.commit()
    project.git("worktree", "add", tmp_path / "other")
    project.run("remember", "The staging database is down", "--scope", "session")
    (old,) = (project.root / ".memwiki/session/wiki").rglob("*.md")
    project.run("remember", "Lunch is at noon", "--scope", "session")
    assert "staging" in context(project)
    assert "staging" not in context(project, cwd=tmp_path / "other")
    assert not project.status()

    os.utime(old, (time.time() - 25 * 3600,) * 2)
    told = context(project)
    assert "Lunch" in told and "staging" not in told
    assert "staging database" not in project.text(".memwiki")


def test_monorepo_reads_the_nearest_wiki_and_those_above(project):
    for name in ("api", "web"):
        project.write(f"packages/{name}/main.py", "")
        project.run("install", "-C", f"packages/{name}")
        project.run("remember", f"Only {name} knows this", "-C", f"packages/{name}")
    project.run("remember", "Every package is released on Monday")
    project.run("remember", "The test timeout is 10 seconds")
    project.run("remember", "The test timeout is 60 seconds", "-C", "packages/api")

    told = context(project, cwd=project.root / "packages/api")
    assert told.index("Only api") < told.index("[project ../..] Every package")
    assert "60 seconds" in told and "10 seconds" not in told and "Only web" not in told
    assert "Only api" not in context(project)


def test_personal_layers_are_read_where_there_is_no_wiki(project, tmp_path):
    (tmp_path / "bare").mkdir()
    bare = Project(tmp_path / "bare")
    assert "memwiki install" in bare.run("context", code=1).err
    bare.run("remember", "I like short answers", "--scope", "user")
    assert "short answers" in context(bare)


@pytest.mark.parametrize("flags", [["--agent", "../wiki"], ["--scope", "agent"], ["--scope", "x"]])
def test_a_layer_that_cannot_be_is_wrong_usage(project, home, flags):
    project.run("remember", "Anything at all", *flags, code=2)
    assert not (home / ".memwiki").exists()


def test_mcp_forgets_machine_claims_only(project):
    project.run("install", "--hooks")
    project.offline(observation(1, "Billing rounds to whole cents", "Billing runs at night"))
    project.run("remember", "Billing belongs to the finance team")

    async def talk(client):
        asked = ("rounds to whole cents", "belongs to the finance team")
        return [(await client.call_tool("wiki_forget", {"claim": c})).is_error for c in asked]

    assert project.over_mcp(talk) == [False, True]
    assert "whole cents" not in project.text() and "finance team" in project.text()
