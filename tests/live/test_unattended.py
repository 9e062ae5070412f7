"""Hooks, daemon and MCP together, with the real worker."""

import shutil

import pytest

from tests.live.servers import request_json, wait_until
from tests.project import Project, observation
from tests.scripted import completion, first_facts

pytestmark = pytest.mark.live


def save(worker, text):
    request_json(f"{worker.url}/api/memory/save", {"project": "shop", "title": text, "text": text})


def committed(project, text):
    return lambda: project.git("grep", "-l", text, "HEAD", "--", "wiki/entities", check=False)


def assert_remembered(project, text):
    async def search(client):
        return (await client.call_tool("wiki_search", {"query": text})).content[0].text

    wait_until(committed(project, text), "a commit", timeout=150)
    assert text in project.fire("SessionStart", session_id=text)
    assert text in project.over_mcp(search)


def test_an_observation_reaches_a_commit_the_hook_and_mcp_even_after_the_worker_was_killed(
    project, worker
):
    project.run("install", "--hooks")
    log = project.root / ".memwiki/daemon.log"
    project.run("daemon", "start", "--interval", "30s")
    try:
        wait_until(lambda: log.exists() and "no observations" in log.read_text(), "the first poll")
        save(worker, "Invoices go out on Tuesdays")
        assert_remembered(project, "Invoices go out on Tuesdays")
        worker.kill()
        wait_until(lambda: "Cannot reach" in log.read_text(), "a poll that fails")
        worker.start()
        save(worker, "Refunds need two approvals")
        assert_remembered(project, "Refunds need two approvals")
    finally:
        project.run("daemon", "stop")


def test_the_end_of_a_session_ingests_in_the_background(project, worker):
    project.run("install", "--hooks", "--own-branch")
    save(worker, "Invoices go out on Tuesdays")
    assert project.fire("SessionEnd", reason="other") == ""
    log = project.root / ".memwiki/daemon.log"
    wait_until(lambda: log.exists() and "Committed" in log.read_text(), "the detached ingest")
    assert project.wiki_git("grep", "-l", "Tuesdays", "HEAD", "--", "entities")


@pytest.mark.parametrize("by_daemon", [False, True])
def test_one_failing_project_does_not_stop_the_others(project, worker, tmp_path, by_daemon):
    gone, blog = (Project.create(tmp_path / name) for name in ("gone", "blog"))
    blog.configure(claudeMemUrl=worker.url)
    for side in (gone, project, blog):
        side.run("register")
    shutil.rmtree(gone.root)
    worker.add([observation(1), observation(2, project="blog")])
    if by_daemon:
        project.run("daemon", "start", "--all", "--provider", "offline")
        try:
            wait_until(committed(blog, "rule 2"), "the last project")
        finally:
            project.run("daemon", "stop", "--all")
    else:
        assert (
            "1 of 3 failed: gone" in project.run("ingest-all", "--provider", "offline", code=1).err
        )
    assert (len(project.ledger()), len(blog.ledger())) == (1, 1)


def test_status_reports_measured_figures(project, worker, model):
    usage = {"prompt_tokens": 1200, "completion_tokens": 34, "cost": 0.0021}
    model.reply = lambda prompt: completion(first_facts(prompt), usage=usage)
    worker.add(observation(n, discovery_tokens=1000 * n) for n in (1, 2))
    project.run("ingest", "--limit", 1)
    status = project.run("status", "--json").json()
    assert (status["source_answers"], status["pending"], status["discovery_tokens"]) == (
        True,
        1,
        3000,
    )
    assert status["spent"] == {"today": 1234, "total": 1234, "cost": 0.0021}
    assert status["last_ingest"]
    assert min(status["observation_tokens"], status["context_tokens"]) > 0
