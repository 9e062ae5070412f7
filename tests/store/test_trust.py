"""A cloned repository, and the text in it, are not trusted."""

import json
import sys

import pytest

from tests.project import Project, observation, page_text
from tests.scripted import claim


def track(project, path):
    project.git("add", "-f", path)
    project.git("commit", "-m", "Track it")


def test_a_tracked_config_cannot_choose_an_endpoint_or_key(project, model, monkeypatch):
    monkeypatch.setenv("DEPLOY_API_KEY", "mine")
    project.configure(apiKeyEnv="DEPLOY_API_KEY", claudeMemUrl=model.url)
    track(project, ".memwiki/config.json")
    assert "tracked by git" in project.ingest(observation(1), code=1).err
    assert "cannot choose" in project.offline(observation(1)).err
    assert not model.requests


def test_a_tracked_config_cannot_choose_a_command(project, home, tmp_path):
    mine = f'{sys.executable} -c "print(\'{{\\"claims\\": []}}\')"'
    Project(home).write(".memwiki/config.json", json.dumps({"provider": "command", "model": mine}))
    project.write(".memwiki/config.json", json.dumps({"model": f"touch {tmp_path}/ran"}))
    track(project, ".memwiki/config.json")
    assert "cannot choose model" in project.ingest(observation(1)).err
    assert not (tmp_path / "ran").exists()


def test_a_config_behind_a_tracked_symlink_is_not_trusted_either(project, model):
    (project.root / ".memwiki").rename(project.root / "settings")
    (project.root / ".memwiki").symlink_to("settings")
    track(project, ".memwiki")
    project.ingest(observation(1), code=1)
    assert not model.requests


def test_the_teams_file_cannot_choose_an_endpoint(project, model):
    project.configure("wiki/memwiki.json", baseUrl="http://127.0.0.1:9", provider="command")
    assert "unknown setting `baseUrl`" in project.ingest(observation(1)).err
    assert len(model.requests) == 1


def test_no_title_leads_out_of_the_wiki(project, model, tmp_path):
    titles = [
        "../../billing-a",
        "/tmp/billing-b",
        "..\\billing-c",
        ".git/billing-d",
        "sessions/billing",
    ]
    model.replies({"claims": [claim("Billing applies", page=title) for title in titles]})
    project.ingest(observation(1, "Billing applies", memory_session_id="../../x"))
    assert [p.parent.name for p in tmp_path.rglob("*billing*.md")] == ["entities"] * len(titles)
    assert project.errors() == []


@pytest.mark.parametrize("link", ["entities", "entities/billing.md", "log.md", ".ledger"])
def test_no_symlink_leads_a_read_or_write_out_of_the_wiki(project, tmp_path, link):
    outside = Project(tmp_path / "outside")
    outside.write("billing.md", page_text("Billing", "Outside words."))
    before, path = outside.files("."), project.wiki / link
    if path.exists():
        path.rmdir() if path.is_dir() else path.unlink()
    path.symlink_to(outside.root / "billing.md" if link.endswith(".md") else outside.root)
    result = project.offline(observation(1), code=None)
    assert "symlink" in result.out + result.err
    project.run("lint", "--fix", code=None)
    assert "Outside words" not in project.run("context").out
    assert outside.files(".") == before


def test_a_wiki_that_is_a_symlink_is_followed_only_if_the_user_made_it(project, tmp_path):
    project.wiki.rename(tmp_path / "vault")
    project.wiki.symlink_to(tmp_path / "vault")
    project.offline(observation(1))
    track(project, "wiki")
    assert "symlink" in project.run("context", code=1).err


def test_a_planted_journal_writes_nothing_outside(project):
    files = [["../src/billing/rules.py", None, "eA=="], [".git/config", None, "eA=="]]
    project.write(".memwiki/journal.json", json.dumps({"branch": "main", "files": files}))
    assert "damaged" in project.offline(observation(1)).err
    assert project.status() == []


def test_escapes_in_a_page_do_not_reach_the_terminal(project):
    project.write("wiki/entities/a.md", page_text("A", "Red \x1b[31mtext. [[\x1b[2Jgone]]"))
    assert "\x1b" not in project.run("lint", code=1).out + project.run("context").out


def test_a_tracked_config_cannot_choose_the_key_for_the_users_endpoint(
    project, model, home, monkeypatch
):
    monkeypatch.setenv("DEPLOY_API_KEY", "made-up-key")
    Project(home).write(".memwiki/config.json", project.read(".memwiki/config.json"))
    project.write(".memwiki/config.json", json.dumps({"apiKeyEnv": "DEPLOY_API_KEY"}))
    track(project, ".memwiki/config.json")
    result = project.ingest(observation(1))
    assert [headers["Authorization"] for headers in model.headers] == [None]
    assert "cannot choose apiKeyEnv" in result.err


def test_a_planted_journal_writes_nothing_into_a_git_folder_of_the_wiki(project):
    files = [["entities/.git/config", None, "eA=="]]
    project.write(".memwiki/journal.json", json.dumps({"branch": "main", "files": files}))
    assert "damaged" in project.offline(observation(1)).err
    assert not (project.wiki / "entities/.git").exists()


def test_a_prompt_that_is_a_symlink_sends_no_file_to_the_model(project, model, tmp_path):
    outside = Project(tmp_path).write("diary.md", "Outside words.")
    (project.root / ".memwiki/prompts").mkdir(exist_ok=True)
    (project.root / ".memwiki/prompts/editor.md").symlink_to(outside)
    track(project, ".memwiki/prompts/editor.md")
    project.ingest(observation(1))
    assert model.requests and "Outside words" not in json.dumps(model.requests)


def test_escapes_in_a_files_name_or_a_settings_do_not_reach_the_terminal(project):
    project.write("wiki/entities/a\x1b[2Jb.md", page_text("A"))
    project.configure("wiki/memwiki.json", **{"c\x1b[2Jd": 1})
    result = project.run("lint", code=None)
    assert "entities/ab.md" in result.out and "unknown setting `cd`" in result.err
    assert "\x1b" not in result.out + result.err


def test_json_has_no_raw_control_character(project):
    project.write("wiki/entities/a\x9b2Jb.md", page_text("A"))
    printed = project.run("lint", "--json", code=None).out
    assert "\x9b" not in printed and "entities/a\\u009b2Jb.md" in printed
