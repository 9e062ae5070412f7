import json

import pytest

from memwiki.cli.values import parse_count, parse_duration, parse_since
from memwiki.errors import MemwikiError, UsageError
from memwiki.llm.provider import api_key
from memwiki.sources.opening import worker_addresses
from memwiki.store.settings import load_settings
from memwiki.store.workspace import find_workspace
from tests.project import Project, observation


def settings_of(project, **flags):
    return load_settings(find_workspace(project.root), print, **flags)


def test_flag_beats_environment_beats_project_beats_user(project, home, monkeypatch):
    Project(home).write(".memwiki/config.json", '{"model": "user"}')
    project.write(".memwiki/config.json", "{}")
    assert settings_of(project).model == "user"
    project.configure(model="project")
    assert settings_of(project).model == "project"
    monkeypatch.setenv("LLM_MODEL", "environment")
    assert settings_of(project).model == "environment"
    assert settings_of(project, model="flag").model == "flag"


@pytest.mark.parametrize("by_flag", [True, False])
def test_another_provider_brings_its_own_address_model_and_key(project, monkeypatch, by_flag):
    monkeypatch.setenv("OPENROUTER_API_KEY", "router-key")
    monkeypatch.setenv("OPENAI_API_KEY", "openai-key")
    if not by_flag:
        project.configure(provider="openai")
    settings = settings_of(project, provider="openai" if by_flag else None)
    assert (settings.base_url, settings.model) == ("https://api.openai.com/v1", "gpt-6-luna")
    assert api_key(settings) == "openai-key"


def test_the_key_is_the_first_that_is_set(project, monkeypatch):
    project.configure(apiKeyEnv="MY_API_KEY")
    for name in ("OPENROUTER_API_KEY", "LLM_API_KEY", "MEMWIKI_API_KEY", "MY_API_KEY"):
        monkeypatch.setenv(name, f"from-{name}")
        assert api_key(settings_of(project)) == f"from-{name}"


def test_a_vendors_key_goes_elsewhere_only_when_named(project, model, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "router-key")
    monkeypatch.setenv("OPENAI_API_KEY", "openai-key")
    project.ingest(observation(1))
    project.configure(apiKeyEnv="OPENAI_API_KEY")
    project.ingest(observation(2))
    assert [h["Authorization"] for h in model.headers] == [None, "Bearer openai-key"]


def test_openais_key_is_not_sent_to_openrouter(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "openai-key")
    with pytest.raises(MemwikiError, match="No API key"):
        api_key(settings_of(project))


def test_with_no_key_the_ways_forward_are_named(project):
    error = project.ingest(observation(1), code=1).err
    assert all(way in error for way in ("OPENROUTER_API_KEY", "ollama", "--provider offline"))
    assert not project.ledger()


def test_the_retired_default_model_is_explained(project):
    project.configure(model="openrouter/elephant-alpha")
    assert "openrouter/free" in project.ingest(observation(1), code=1).err
    plan = project.ingest(observation(1), flags=["--dry-run"])
    assert "openrouter/free" in plan.err and "Estimate" in plan.out
    project.offline(observation(1))


def test_an_unknown_setting_warns_with_a_guess(project):
    project.configure(maxToken=1)
    assert "did you mean `maxTokens`" in project.offline(observation(1)).err


@pytest.mark.parametrize(
    "content",
    [
        b'\xef\xbb\xbf{"provider": "ollama",\r\n"maxTokens": 2048}\r\n',
        '{"provider": "ollama", "maxTokens": 2048}'.encode("utf-16"),
        b'{\n  // local\n  "Provider": " Ollama ", /* small */ "max_tokens": "2,048",\n}',
        b'{"provider": "ollama", "maxTokens": 2048.0, "model": null}',
    ],
)
def test_a_config_reads_the_same_however_it_was_saved(project, content):
    project.write(".memwiki/config.json", content)
    settings = settings_of(project)
    assert (settings.provider, settings.max_tokens) == ("ollama", 2048)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n"provider": ollama}', "config.json:2: not valid JSON"),
        ("[]", "expected a JSON object"),
        ('{"maxTokens": "lots"}', "bad `maxTokens`"),
        ('{"provider": "lmstudio"}', "LM Studio is `custom`"),
        ('{"baseUrl": "ftp://example.invalid"}', "bad `baseUrl`"),
        ('{"excludePaths": ["!"]}', "matches no path"),
        ('{"redactionPatterns": ["("]}', "not a regular expression"),
    ],
)
def test_a_bad_config_is_named_and_left_alone(project, content, cause):
    project.write(".memwiki/config.json", content)
    assert cause in project.offline(observation(1), code=1).err
    assert project.read(".memwiki/config.json") == content


def test_the_worker_is_looked_for_in_the_documented_order(home, monkeypatch):
    data = Project(home / "data")
    moved = {"env": {"CLAUDE_MEM_DATA_DIR": str(data.root)}}
    Project(home).write(".claude-mem/settings.json", "\ufeff" + json.dumps(moved))
    data.write("worker.pid", '{"pid": 1, "port": 40002}')
    data.write("settings.json", '{"CLAUDE_MEM_WORKER_PORT": "40003"}')
    monkeypatch.setenv("CLAUDE_MEM_WORKER_PORT", "40001")
    monkeypatch.setattr("os.getuid", lambda: 1005, raising=False)
    ports = [int(url.rpartition(":")[2]) for url in worker_addresses("http://127.0.0.1:37777")]
    assert ports == [40001, 40002, 40003, 37705, 37777]
    assert worker_addresses("http://localhost:37777") == ["http://localhost:37777"]


@pytest.mark.parametrize(
    "text",
    [
        "1776470400000",
        "1776470400",
        "2026-04-18",
        "2026/4/18",
        "20260418",
        "2026-04-18T02:00+02:00",
        "2d",
    ],
)
def test_since_takes_a_moment_as_people_type_it(text):
    assert parse_since(text, now=1776470400000 + 2 * 86_400_000) == 1776470400000


def test_an_ambiguous_date_is_wrong_usage(project):
    assert "2026-04-18" in project.offline(flags=["--since", "01/02/2026"], code=2).err


def test_counts_and_spans_are_read_as_people_type_them():
    assert {parse_count("-n", text) for text in ("2000", "2,000", "2_000", "2k", " 2K ")} == {2000}
    assert {parse_duration(text) for text in ("5m", "5 minutes", "300s", "300000ms")} == {300_000}
    for text in ("0", "-1", "2.000", "many"):
        with pytest.raises(UsageError):
            parse_count("-n", text)


def test_a_setting_that_is_not_text_is_refused_but_a_comment_may_be(project):
    settings = '{"provider": "offline", "sources": ["git"], "redactionPatterns": ["%s"]} // café'
    project.write(".memwiki/config.json", (settings % "Müller").encode("cp1252"))
    assert "config.json: it is not UTF-8" in project.run("ingest", code=1).err
    project.write(".memwiki/config.json", (settings % "Miller").encode("cp1252"))
    assert "Miller" not in project.run("remember", "Ask Miller first").out + project.text()
