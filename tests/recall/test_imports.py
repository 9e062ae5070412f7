import pytest

from memwiki.text.tokens import estimate_tokens
from memwiki.wiki.claims import Claim
from tests.project import page_text

RULES = "wiki/topics/rules.md"


@pytest.fixture
def repo(project, home):
    project.write(
        "docs/style.md", "# Style\n\nWrite short functions.\n\n```sh\nmake a\nmake b\n```\n"
    )
    project.write(
        "README.md", "# Shop\n\n## Install\n\nRun pipx.\n\n### Mac\n\nBrew.\n\n## Use\n\nClick.\n"
    )
    project.write(".gitignore", ".memwiki/\n*.local\n")
    project.commit()
    project.write("secret.local", "hunter two")
    (home / "diary.md").write_text("hunter two")
    return project


def told(repo, body, pinned="true", flags=()):
    repo.write(RULES, page_text("Rules", body, type="topic", pinned=pinned))
    return repo.run("context", *flags).out


def problems(repo):
    warnings = repo.run("lint", "--json").json()["warnings"]
    return [(w["line"], w["detail"]) for w in warnings if w["rule"] == "broken_import"]


@pytest.mark.parametrize(
    "body",
    [
        "@docs/style.md",
        "- Follow @docs/style.md.",
        "@project/docs/style.md",
        "@../../docs/style.md",
    ],
)
def test_pinned_page_imports_a_tracked_file(repo, body):
    assert "Write short functions.\n```sh\nmake a\nmake b\n```" in told(repo, body)
    assert not problems(repo)
    assert "short functions" not in told(repo, body, pinned="false")


def test_heading_takes_one_section(repo):
    text = told(repo, "@README.md#install")
    assert "Run pipx." in text and "Brew." in text and "Click." not in text


def test_condition_is_read_from_the_environment(repo, monkeypatch):
    assert "style" not in told(repo, "@if:ci @docs/style.md")
    monkeypatch.setenv("MEMWIKI_ENV", "staging,ci")
    assert "short functions" in repo.run("context").out


@pytest.mark.parametrize(
    "body",
    [
        "`@docs/style.md`",
        "```\n@docs/style.md\n```",
        "<!-- @docs/style.md -->",
        "Mail me@docs/style.md or ask @dana.",
        Claim("0123456789ab", "See @docs/style.md").render(),
    ],
)
def test_code_addresses_and_a_models_text_import_nothing(repo, body):
    assert "short functions" not in told(repo, body)
    assert not problems(repo)


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("docs/gone.md", "no such file"),
        ("README.md#gone", "no heading"),
        ("./../../secret.local", "does not track"),
        (".git/config", "does not track"),
        ("../home/diary.md", "outside"),
        ("docs/link.md", "outside"),
        ("~/diary.md", "only the user and agent"),
        ("${HOME}/diary.md", "only the user and agent"),
    ],
)
def test_project_page_reaches_only_tracked_files(repo, home, target, cause):
    (repo.root / "docs/link.md").symlink_to(home / "diary.md")
    repo.commit()
    assert "hunter" not in told(repo, f"@{target}")
    ((line, detail),) = problems(repo)
    assert cause in detail and repo.read(RULES).splitlines()[line - 1] == f"@{target}"


def test_user_layer_reaches_home_but_lends_that_to_no_repository(repo, home, monkeypatch):
    (home / "mine.md").write_text("I use fish.")
    (home / "work.md").write_text("Standup is at ten.")
    monkeypatch.setenv("NOTES", str(home))
    repo.write("AGENTS.md", "Be kind. @~/diary.md @../home/diary.md @secret.local")
    repo.commit()
    repo.run("remember", "@~/mine.md @${NOTES}/work.md @project/AGENTS.md", "--pin", "--global")
    text = repo.run("context").out
    assert all(words in text for words in ("I use fish.", "Standup", "Be kind.", "[user] **From"))
    assert "hunter" not in text


def test_depth_is_five_and_a_cycle_is_named(repo):
    for number in range(1, 8):
        repo.write(f"docs/{number}.md", f"Level {number}.\n@{number + 1}.md\n")
    repo.write("docs/a.md", "Ping.\n@b.md\n")
    repo.write("docs/b.md", "Pong.\n@a.md\n")
    repo.commit()
    text = told(repo, "@docs/1.md\n@docs/a.md")
    assert "Level 5." in text and "Level 6." not in text and text.count("Ping.") == 1
    assert "a.md → b.md → a.md" in problems(repo)[1][1]


def test_import_is_redacted_and_keeps_the_budget(repo):
    lines = [f"Rule number {n} of the house." for n in range(2000)]
    repo.write("docs/long.md", "\n".join(["Ticket ACME-77 ghp_" + "a1B2" * 9, *lines]))
    repo.configure("wiki/memwiki.json", redactionPatterns=r"ACME-\d+", excludePaths="style.md")
    repo.commit()
    text = told(repo, "@docs/long.md\n\n@docs/style.md\n\nBe brief.", flags=["--max-tokens", "400"])
    assert estimate_tokens(text) <= 400
    assert all(words in text for words in ("Be brief.", "Rule number 3 ", "imported lines"))
    assert not any(words in text for words in ("ACME", "ghp_", "short functions"))
