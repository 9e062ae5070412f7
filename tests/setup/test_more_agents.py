"""`install --hooks` for Gemini CLI, OpenCode and Copilot CLI, and with moved config folders."""

import json

import pytest

from tests.project import Project

GEMINI, PLUGIN = ".gemini/settings.json", ".opencode/plugins/memwiki.js"


@pytest.fixture(autouse=True)
def no_agents_on_the_path(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name, **_: None)


def test_an_agent_is_set_up_only_where_it_is_present(project, home):
    project.run("install", "--hooks")
    assert not [*project.root.glob(".gemini"), *project.root.glob(".opencode")]
    project.write(GEMINI, mine := '{\n\t"ui": {"theme": "dark"}\n}')
    (home / ".config/opencode").mkdir(parents=True)
    assert '"codex", "gemini", "opencode"]' in project.run("install", "--hooks").out
    (group,) = json.loads(project.read(GEMINI))["hooks"]["BeforeAgent"]
    assert group["hooks"][0]["timeout"] == 30_000 and '"-m", "memwiki"]' in project.read(PLUGIN)
    project.run("uninstall")
    assert project.read(GEMINI) == mine and not (project.root / ".opencode").exists()


def test_renewing_the_hooks_after_an_upgrade_adds_no_agent_that_is_new_to_memwiki(project, home):
    sources = ["claude-code", "codex"]
    project.configure(sources=sources)
    project.write(".memwiki/state.json", json.dumps({"found_sources": sources}))
    for folder in (".copilot", ".gemini"):
        (home / folder).mkdir()
    for _ in range(2):
        assert 'add ["copilot"] to `sources`' in project.run("install", "--hooks").out
        assert json.loads(project.read(".memwiki/config.json"))["sources"] == [*sources, "gemini"]


def test_an_agent_that_the_person_installs_later_is_added_with_the_hooks(project, home):
    project.run("install", "--hooks")
    (home / ".copilot").mkdir()
    assert '["claude-code", "codex", "copilot"]' in project.run("install", "--hooks").out


def test_settings_with_comments_keep_only_that_agent_out(project):
    project.write(GEMINI, mine := "{} // mine")
    assert "Left out gemini" in project.run("install", "--hooks").err
    assert project.read(GEMINI) == mine and "memwiki" in project.read(".mcp.json")


def test_global_hooks_go_where_the_variables_say_and_come_out_again(project, home, monkeypatch):
    for name in (
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "GEMINI_CLI_HOME",
        "COPILOT_HOME",
        "XDG_CONFIG_HOME",
    ):
        monkeypatch.setenv(name, str(home / "moved" / name))
    moved = Project(home / "moved")
    moved.write(f"GEMINI_CLI_HOME/{GEMINI}", "{}")
    moved.write("XDG_CONFIG_HOME/opencode/opencode.jsonc", "{} // mine")
    moved.write("COPILOT_HOME/config.json", "{}")
    before = moved.files(".")
    project.run("install", "--hooks", "--global")
    assert {path for path, data in moved.files(".").items() if b"memwiki" in data} == {
        "CLAUDE_CONFIG_DIR/settings.json", "CLAUDE_CONFIG_DIR/.claude.json",
        "CLAUDE_CONFIG_DIR/skills/memwiki-ingest/SKILL.md", "CODEX_HOME/hooks.json",
        "CODEX_HOME/config.toml", f"GEMINI_CLI_HOME/{GEMINI}",
        "XDG_CONFIG_HOME/opencode/plugins/memwiki.js",
        "COPILOT_HOME/hooks/memwiki.json", "COPILOT_HOME/mcp-config.json",
    }  # fmt: skip
    assert not [*home.glob(".claude*"), *home.glob(".codex")]
    project.run("uninstall", "--global")
    assert moved.files(".") == before and not (moved.root / "COPILOT_HOME/hooks").exists()


def test_uninstall_fails_where_it_cannot_take_the_hooks_out(project):
    project.write(GEMINI, "{}")
    project.run("install", "--hooks")
    project.write(GEMINI, f"// mine\n{project.read(GEMINI)}")
    assert "cannot be read as settings" in project.run("uninstall", code=1).err
