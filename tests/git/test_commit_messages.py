"""Hooks and settings that change memwiki's commits, or what git prints of them."""

import pytest

from tests.project import observation

BILLING = "wiki/entities/billing.md"


def test_a_hook_that_reformats_and_adds_again_leaves_a_clean_index(project):
    project.hook("pre-commit", f"echo '<!-- tidied -->' >> {BILLING}; git add {BILLING}")
    for number in (1, 2):
        assert "Committed" in project.offline(observation(number)).out
        assert project.status() == []


def test_a_refusal_shows_the_hooks_words_and_the_setting_that_meets_them(project):
    project.hook("commit-msg", 'grep -q "^docs" "$1" || { echo "type must be docs"; exit 1; }')
    said = project.offline(observation(1)).err
    assert "type must be docs" in said and "`commitPrefix`" in said
    project.configure("wiki/memwiki.json", commitPrefix="docs(wiki):")
    assert "Committed" in project.offline(observation(1)).out
    assert project.git("log", "-1", "--format=%s").startswith("docs(wiki): ingest 1 obs")


@pytest.mark.parametrize(
    "script",
    [
        'printf "[KILN-12] %s\\n" "$(cat "$1")" > "$1"',
        'echo "Signed-off-by: T" >> "$1"',
        'echo wip > "$1"',
    ],
)
def test_undo_knows_a_commit_whose_message_a_hook_changed(project, script):
    project.hook("commit-msg", script)
    for number in (1, 2, 3):
        project.offline(observation(number))
    for _ in range(2):
        project.run("undo")
    assert project.claims("entities/billing.md") == ["Billing applies rule 1 to invoices"]


def test_undo_knows_the_first_releases_commits(project):
    for number in (1, 2):
        project.offline(observation(number))
    project.git("commit", "--amend", "-m", project.git("log", "-1", "--format=%s"))
    project.git("reflog", "expire", "--expire=now", "--all")
    project.run("undo")
    assert project.claims("entities/billing.md") == ["Billing applies rule 1 to invoices"]


def test_settings_that_change_gits_output_change_nothing(project):
    settings = {
        "color.ui": "always", "log.showSignature": "true", "log.decorate": "full",
        "log.follow": "true", "format.pretty": "oneline", "diff.noprefix": "true",
        "diff.external": "false", "status.showUntrackedFiles": "no", "core.abbrev": "12",
        "i18n.logOutputEncoding": "UTF-16", "commit.cleanup": "strip", "grep.lineNumber": "true",
        "grep.patternType": "fixed", "log.showRoot": "false",
    }  # fmt: skip
    for name, value in settings.items():
        project.git("config", name, value)
    rows = [observation(number, memory_session_id="one") for number in (1, 2, 3)]
    for row in rows:
        project.offline(row)
    project.git("-c", "i18n.logOutputEncoding=UTF-8", "rebase", "-q", "--onto", "HEAD~2", "HEAD~")
    assert "Ingested 1" in project.offline(*rows).out
    assert "ingest 1 observation" in project.run("undo").out
    assert len(project.claims("entities/billing.md")) == 2
