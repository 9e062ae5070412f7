"""`install` ends ready."""

import json
import shutil

import pytest

from tests.conversations import RULE, claude_file, claude_lines, edit_of_work, said, work
from tests.project import Project
from tests.scripted import every_line
from tests.sources.test_commits import WHY, commit

SKILL = ".claude/skills/memwiki-ingest/SKILL.md"


def saved(project):
    return json.loads(project.read(".memwiki/config.json"))


@pytest.fixture
def used(project, home):
    """Has a history and a transcript, and no wiki yet."""
    for folder in ("wiki", ".memwiki"):
        shutil.rmtree(project.root / folder)
    commit(project, "Round each line", WHY)
    claude_file(home, project.root).write_text(
        "".join(claude_lines(project.root, work(project.root)))
    )
    return project


def test_it_saves_what_it_finds_and_its_last_line_gives_a_brief(used):
    said = used.run("install").out
    assert "Found 1 Claude Code session and 1 commit with an explanation." in said
    assert (saved(used)["sources"], saved(used)["provider"]) == (
        ["claude-code", "git"],
        "openrouter",
    )
    used.run(*said.splitlines()[-1].split("`")[1].split()[1:])
    assert WHY in used.run("context").out and RULE not in used.text()
    assert RULE in used.run("query", "floats").out


def test_an_upgrade_alone_adds_no_source(used):
    used.write(".memwiki/config.json", "{}")
    used.run("install")
    assert saved(used) == {}


def test_claude_mem_stays_the_source_where_it_is_installed(used, home):
    Project(home).write(".claude-mem/claude-mem.db", "")
    assert "Also found" in used.run("install", "--hooks").out and "sources" not in saved(used)


def test_hooks_add_the_transcripts_but_not_to_a_persons_choice(used):
    used.run("install")
    said = used.run("install", "--hooks").out
    assert saved(used)["sources"] == ["claude-code", "git", "codex"] and "`offline`" in said
    used.configure(sources=["git"])
    used.run("install", "--hooks")
    assert saved(used)["sources"] == ["git"]


def test_it_picks_no_paid_editor_and_says_where_transcripts_go(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    assert "install --provider openai" in project.run("install", "--hooks").out
    assert saved(project)["provider"] == "offline"
    said = project.run("install", "--provider", "OpenAI", "--model", "big").out
    assert "big at api.openai.com" in said and saved(project)["apiKeyEnv"] == "OPENAI_API_KEY"
    project.run("install", "--provider", "ollama")
    assert (saved(project)["model"], saved(project)["apiKeyEnv"]) == ("qwen3:8b", "")


def test_a_wrong_provider_or_a_config_with_comments_changes_nothing(project):
    assert "is not one of" in project.run("install", "--provider", "nope", code=2).err
    project.write(".memwiki/config.json", mine := '{"maxTokens": 99} // mine')
    assert '"provider": "ollama"' in project.run("install", "--provider", "ollama", code=1).err
    assert project.read(".memwiki/config.json") == mine


def test_the_hook_ingests_the_transcript_that_it_is_handed(project, model, tmp_path):
    model.reply = edit_of_work
    project.run("install", "--hooks", "--own-branch", "--provider", "custom")
    (handed := tmp_path / "elsewhere.jsonl").write_text(
        "".join(claude_lines(project.root, work(project.root)))
    )
    project.fire("SessionEnd", transcript_path=str(handed))
    assert "Never use floats" in project.wiki_git("log", "-p")


def test_the_next_brief_says_that_unattended_runs_keep_failing(project):
    def brief_after_a_run():
        project.hook_run()
        return project.run("context").out

    project.configure(sources=["claude-code"], ingestBranches=["main"])
    assert "failed" not in brief_after_a_run()
    assert "failed to update the wiki 2 times in a row: No API key" in brief_after_a_run()
    project.hook_run()
    project.configure(provider="offline")
    assert "failed" not in brief_after_a_run()


def test_the_skill_comes_and_goes_unless_a_person_changed_it(project):
    project.run("install", "--hooks")
    assert project.read(SKILL) == project.read(SKILL.replace(".claude", ".agents"))
    project.edit(SKILL, "ten times", "twice")
    project.run("uninstall")
    assert "twice" in project.read(SKILL) and not (project.root / ".agents").exists()


def test_an_agents_work_as_the_editor_is_not_ingested(project, model):
    ask = ("Bash", {"command": "cd . && memwiki ingest --prompt"}, "The prompt", False)
    steps = [("user", "Update the wiki."), ask, ("assistant", "Billing now has a claim on Lyon.")]
    project.write("talk.jsonl", "".join(claude_lines(project.root, [*steps, *work(project.root)])))
    model.reply = every_line
    project.run("ingest", "--from", "talk.jsonl")
    assert len(project.ledger()) == 1 and RULE in project.text()
    assert "Lyon" not in project.text() + said(project) + model.prompts[0]


def test_claude_codes_memory_is_named_and_imported_by_its_names(project, home):
    memory = claude_file(home, project.root).parent / "memory"
    note = "---\nname: Money is cents\ndescription: Why\ntype: feedback\n---\n\nNo floats.\n"
    Project(memory).write("feedback_money.md", note)
    Project(memory).write("user_role.md", "---\nname: Role\ntype: user\n---\n\nIs job hunting.\n")
    assert f"`memwiki import {memory} --dry-run`" in project.run("install").out
    assert "user layer" in project.run("import", memory).out and "hunting" not in project.text()
    assert project.page("topics/feedback-money.md").title == "Money is cents"


def test_hooks_get_an_editor_though_the_sources_were_saved_before(used, monkeypatch):
    used.run("install", "--hooks")
    used.configure(provider="openrouter", model="", baseUrl="", apiKeyEnv="OPENROUTER_API_KEY")
    (used.root / ".memwiki/state.json").write_text(
        json.dumps({"found_sources": saved(used)["sources"]})
    )
    monkeypatch.setenv("LLM_API_KEY", "another tool's")
    assert "`offline`" in used.run("install", "--hooks").out


def test_hooks_keep_an_editor_whose_key_is_not_set_just_now(project):
    project.configure(apiKeyEnv="WORK_KEY")
    project.run("install", "--hooks")
    assert (saved(project)["provider"], saved(project)["apiKeyEnv"]) == ("openrouter", "WORK_KEY")
    project.configure(apiKeyEnv="OPENROUTER_API_KEY")
    project.run("install", "--hooks", "--provider", "openrouter")
    assert saved(project)["provider"] == "openrouter"


def test_another_provider_takes_the_users_address_and_not_the_old_window(project, home):
    mine = {"provider": "custom", "baseUrl": "http://127.0.0.1:9/v1", "model": "mine"}
    Project(home).write(".memwiki/config.json", json.dumps(mine))
    project.configure(provider="openai", contextWindow=200_000)
    project.run("install", "--provider", "custom")
    assert mine.items() <= saved(project).items() and "contextWindow" not in saved(project)


def test_work_before_the_agent_edits_the_wiki_is_ingested(project, model):
    ask = ("Bash", {"command": "uv run memwiki ingest --prompt"}, "The prompt", False)
    steps = [*work(project.root), ask, ("assistant", "Billing now has a claim on Lyon.")]
    project.write("talk.jsonl", "".join(claude_lines(project.root, steps)))
    model.reply = every_line
    project.run("ingest", "--from", "talk.jsonl")
    assert "Never use floats" in project.text()
    assert "Lyon" not in project.text() + said(project) + model.prompts[0]


def test_with_nothing_to_read_the_next_step_is_the_hooks(project):
    assert "Next: `memwiki install --hooks`" in project.run("install", "--provider", "offline").out
