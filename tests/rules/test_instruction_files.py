"""Experience against files such as CLAUDE.md: what an editor sees, and what comes of its word."""

import pytest

from memwiki.privacy.secrets import REDACTED
from tests.rules.conftest import about, listed, told
from tests.scripted import filing

LINE, WRONG = "Do not add co-author trailers to commits.", "Run the tests with `npm test`."
FILE = f"# Notes\n\n- Paint the shed green on Sundays.\n- {LINE}\n\n## Tests\n\n{WRONG}\n"
SAID, RULE = "no co-author trailers in my commits", "Leave co-author trailers out."
RIGHT = "Run the tests with `npm run check`."


@pytest.fixture
def files(project, monkeypatch):
    def commit(name="CLAUDE.md", text=FILE):
        project.write(name, text)
        with monkeypatch.context() as patch:
            patch.setenv("GIT_AUTHOR_DATE", "2026-01-05T12:00:00Z")
            project.commit()

    return commit


@pytest.mark.parametrize("flags", [[], ["--rules-first"]])
def test_a_rule_that_is_there_already_is_counted_from_when_it_was_written(
    project, model, files, say, flags
):
    files()
    say(SAID, about(LINE, "confirm", SAID, RULE), *flags)
    assert (
        f"{LINE} (CLAUDE.md, 2026-01-05)" in model.prompts[-1] and "shed" not in model.prompts[-1]
    )
    say(SAID, about(LINE, "confirm", SAID), *flags)
    (rule,) = listed(project).values()
    assert (rule["text"], rule["written_in"], rule["said_again"]) == (RULE, "CLAUDE.md:4", 2)
    project.write("CLAUDE.md", f"New.\n\n{FILE}")
    assert listed(project)[RULE]["written_in"] == "CLAUDE.md:6"
    project.write("CLAUDE.md", "Nothing.\n")
    assert listed(project)[RULE]["written_in"] is None and RULE in told(project)


@pytest.mark.parametrize("saved", ["utf-8-sig", "utf-16"])
def test_the_same_words_are_found_with_no_model_and_their_opposite_is_not(project, say, saved):
    say(f"{LINE} Squash each branch.", filing(rules=[LINE, "Squash each branch."]))
    (file := project.root / ".cursor/rules/a.mdc").parent.mkdir(parents=True)
    text = "---\nalwaysApply: true\n---\nNever squash each branch\n* **Do not** add co-author\n  trailers to commits\n"  # noqa: E501
    file.write_text(text, saved, newline="\r\n")
    project.commit()
    places = {text: rule["written_in"] for text, rule in listed(project).items()}
    assert places == {LINE: ".cursor/rules/a.mdc:5", "Squash each branch.": None}


def test_lint_warns_at_a_line_that_the_evidence_contradicts(project, files, say):
    files()
    said = f"npm test is gone. {RIGHT}"
    say(said, about(WRONG, "supersede", said, RIGHT, heading="Gotchas"))
    (warning,) = project.run("lint", "--fix", "--json").json()["warnings"]
    assert (warning["page"], warning["line"], warning["rule"]) == ("../CLAUDE.md", 8, "disputed")
    assert (
        warning["detail"].endswith(f"Proposed wording: {RIGHT}")
        and f"Person: {said}" in warning["detail"]
    )
    assert project.run("lint").out.startswith("CLAUDE.md:8: ") and project.read("CLAUDE.md") == FILE
    project.edit("CLAUDE.md", WRONG, RIGHT)
    assert not project.findings()


def test_only_tracked_lines_are_sent_and_those_redacted(project, model, files, say, tmp_path):
    key, words = "ghp_" + "a1B2" * 9, "Deploy the cart service"
    project.configure(excludePaths=["secret/**"])
    files(text=f"- {words} with {key}.\n<private>\n- {words} HIDDEN.\n</private>\n")
    files("secret/AGENTS.md", f"{words} EXCLUDED.")
    (outside := tmp_path / "outside.md").write_text(f"{words} LINKED.")
    (project.root / "GEMINI.md").symlink_to(outside)
    project.commit()
    project.write("AGENTS.md", f"{words} UNTRACKED.")
    say(f"{words} today", filing())
    assert f"{words} with {REDACTED}" in model.prompts[-1]
    for secret in (key, "HIDDEN", "EXCLUDED", "LINKED", "UNTRACKED"):
        assert secret not in model.prompts[-1]


@pytest.mark.parametrize(
    ("rule", "text", "place"),
    [
        ("Use pnpm, not npm.", "Use npm, not pnpm.", None),
        ("Use tabs.", "## Never do these\n\n- Use tabs.", None),
        ("Never push to main.", "~~Never push to main.~~", None),
        ("Use tabs.", "\nUse tabs. They are shorter.", "docs/agents.md:2"),
    ],
)
def test_a_line_counts_only_if_it_says_the_same(project, say, rule, text, place):
    say(rule)
    project.write("docs/agents.md", text)
    (project.root / "CLAUDE.md").symlink_to("docs/agents.md")
    project.commit()
    assert listed(project)[rule]["written_in"] == place
