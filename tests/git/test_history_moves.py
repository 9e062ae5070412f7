"""Rebases, picks, stashes, reverts and squash merges lose nothing and bring nothing back."""

import re

import pytest

from tests.git.test_git import unattended
from tests.project import observation, page_text

BILLING = "wiki/entities/billing.md"
SESSION = [observation(n, memory_session_id="one") for n in (1, 2, 3)]


def rules(project):
    return sorted(map(int, re.findall(r"applies rule (\d)", project.read(BILLING))))


def rules_found(project):
    return [rule for *_, rule in project.findings() if rule != "stale"]


@pytest.fixture
def three_commits(project):
    """Of one session, on a branch."""
    project.commit()
    project.git("switch", "-c", "feature")
    for row in SESSION:
        project.offline(row)
    return project.git("rev-list", "--reverse", "main..").split()


def test_what_a_rebase_dropped_is_ingested_again(project, three_commits):
    first, second, _ = three_commits
    project.git("rebase", "--onto", first, second)
    assert rules(project) == [1, 3] and rules_found(project) == ["parted"]
    assert unattended(project, *SESSION).ingested == 1
    assert rules(project) == [1, 2, 3] and rules_found(project) == project.status() == []
    assert "Nothing new" in project.offline(*SESSION).out


def test_what_a_cherry_pick_left_behind_is_ingested_again(project, three_commits):
    project.git("switch", "-c", "picked", three_commits[0])
    project.git("cherry-pick", three_commits[2])
    project.git("branch", "-D", "feature")
    assert rules(project) == [1, 3] and rules_found(project) == ["parted"]
    project.offline(*SESSION)
    assert rules(project) == [1, 2, 3] and rules_found(project) == []


def test_a_conflict_settled_for_one_side_is_noticed(project):
    project.offline(observation(1))
    project.git("switch", "-c", "feature")
    project.offline(observation(2))
    project.git("switch", "main")
    project.offline(observation(3))
    project.git("merge", "--no-commit", "feature")
    project.git("checkout", "HEAD", "--", BILLING)
    project.commit()
    assert rules(project) == [1, 3] and "parted" in rules_found(project)
    project.offline(*map(observation, (1, 2, 3)), flags=["--redo"])
    assert rules(project) == [1, 2, 3] and rules_found(project) == []


def test_a_claim_that_a_merge_folded_into_its_twin_is_not_taken_for_lost(project):
    project.offline(observation(1))
    project.git("switch", "-c", "feature")
    project.offline(observation(2, "Billing rounds half up"))
    project.git("switch", "main")
    project.offline(observation(3, "Billing rounds half up"))
    project.git("merge", "feature")
    assert project.read(BILLING).count("rounds half up") == 1 and rules_found(project) == []


@pytest.mark.parametrize("how", [["-m", "Tidy"], ["--amend", "--no-edit"]])
def test_a_claim_that_a_person_deleted_is_not_taken_for_lost(project, how):
    project.offline(*SESSION)
    project.write(BILLING, re.sub(r".*applies rule 2.*\n", "", project.read(BILLING)))
    project.git("commit", "-a", *how)
    assert "Nothing new" in project.offline(*SESSION).out
    assert rules(project) == [1, 3]


@pytest.mark.parametrize("stash", [["stash"], ["stash", "-u"]])
@pytest.mark.parametrize("then", ["drop", "pop"])
def test_a_stash_does_not_part_a_deferred_commit(project, stash, then):
    rows = [observation(n) for n in (1, 2, 3)]
    project.offline(rows[0])
    project.hook("pre-commit", "exit 0")
    project.write("src/billing/rules.py", "RATE = 2\n")
    assert "Not committed" in project.offline(*rows[:2]).err
    project.git(*stash)
    unattended(project, *rows[:2])
    in_ledger = len(project.git("grep", "-h", '"key"', "HEAD", "--", "wiki/.ledger").split("\n"))
    assert project.git("show", f"HEAD:{BILLING}").count("applies rule") == in_ledger
    project.git("stash", then)
    project.git("checkout", "--", "src")
    project.offline(*rows)
    assert rules(project) == [1, 2, 3] and rules_found(project) == project.status() == []


def test_a_stash_with_a_new_page_can_still_be_popped(project):
    rows = [SESSION[0], {**SESSION[1], "title": "Search", "files_modified": '["src/search/a.py"]'}]
    project.offline(rows[0])
    project.offline(*rows, flags=["--no-commit"])
    project.git("stash", "-u")
    assert "in a stash" in project.offline(*rows).err
    project.git("stash", "pop")


@pytest.mark.parametrize("is_last", [True, False])
def test_a_reverted_ingest_waits_for_redo(project, is_last):
    for row in SESSION[: 3 - is_last]:
        project.offline(row)
    project.git("revert", "--no-edit", "HEAD" if is_last else "HEAD~")
    unattended(project, *SESSION)
    assert rules(project) == [1, 3] and rules_found(project) == []
    project.offline(*SESSION, flags=["--redo"])
    assert rules(project) == [1, 2, 3]


def test_reverting_a_pick_does_not_revert_what_the_pick_left_behind(project, three_commits):
    project.git("switch", "-c", "picked", three_commits[0])
    project.git("cherry-pick", three_commits[2])
    project.git("branch", "-D", "feature")
    project.git("revert", "--no-edit", "HEAD")
    unattended(project, *SESSION)
    assert rules(project) == [1, 2]


def test_a_revert_outlasts_a_squash_merge_and_the_reflog(project, three_commits):
    project.git("revert", "--no-edit", "HEAD")
    project.git("switch", "main")
    project.git("merge", "--squash", "feature")
    project.git("commit", "-m", "Feature (squashed)")
    project.git("branch", "-D", "feature")
    for _ in range(2):
        assert unattended(project, *SESSION).ingested == 0
        project.git("reflog", "expire", "--expire=now", "--all")
    assert rules_found(project) == project.status() == []
    assert "Ingested 1" in project.offline(*SESSION, flags=["--redo"]).out


@pytest.mark.parametrize("update", ["merge", "rebase"])
def test_a_branch_that_goes_on_after_its_squash_brings_nothing_back(project, update):
    project.offline(observation(1))
    project.git("switch", "-c", "feature")
    project.offline(observation(2), observation(3), observation(4))
    project.git("switch", "main")
    project.git("merge", "--squash", "feature")
    project.git("commit", "-m", "Feature (squashed)")
    project.write(BILLING, re.sub(r".*applies rule 2.*\n", "", project.read(BILLING)))
    project.commit()
    project.run("forget", "applies rule 3", "--yes")
    project.git("switch", "feature")
    project.offline(observation(5))
    project.git(update, "main")
    # No driver sees a page that one side lacks, or is told whose commits a rebase replays.
    unattended(project, observation(5))
    assert rules(project) == [1, 4, 5] and "applies rule 3" not in project.text()
    assert rules_found(project) == project.status() == []


def test_a_persons_text_does_not_come_back_after_a_squash_either(project):
    project.offline(observation(1))
    project.git("switch", "-c", "feature")
    project.run("remember", "The plan is alpha", "--page", "billing")
    project.run("remember", "Acme pays late", "--page", "acme")
    project.git("switch", "main")
    project.git("merge", "--squash", "feature")
    project.commit()
    for words in ("plan is alpha", "acme"):
        project.run("forget", words, "--yes")
    project.offline(observation(2))
    project.git("switch", "feature")
    project.git("merge", "main")
    assert "alpha" not in project.read(BILLING)
    # Git adds a page that one side lacks without asking the driver.
    assert [page for page, _, rule in project.findings() if rule == "forgotten"] == [
        "topics/acme.md"
    ]


def test_claims_that_a_dropped_stash_took_from_a_committed_ledger_are_ingested_again(project):
    rows = [observation(1), observation(2)]
    project.offline(rows[0])
    project.offline(*rows, flags=["--no-commit"])
    project.git("stash")
    project.commit()
    project.git("stash", "drop")
    project.offline(*rows)
    assert rules(project) == [1, 2]


def test_what_was_forgotten_goes_again_though_no_commit_shows_its_removal(project):
    project.offline(*SESSION)
    before = project.read(BILLING)
    project.run("forget", "applies rule 2", "--yes")
    project.write(BILLING, before)
    project.git("commit", "-a", "--amend", "-m", "Squashed, with the page of the other side")
    project.offline(*SESSION)
    assert rules(project) == [1, 3] and rules_found(project) == []


@pytest.mark.parametrize("by", ["lint", "ingest"])
def test_a_conflict_settled_with_accept_both_is_mended(project, by):
    project.offline(observation(1))
    project.git("config", "--remove-section", "merge.memwiki")
    project.git("switch", "-c", "feature")
    project.offline(observation(2))
    project.git("switch", "main")
    project.offline(observation(3))
    project.git("merge", "feature", check=False)
    project.write(BILLING, re.sub(r"(?m)^[<=>]{7}.*\n", "", project.read(BILLING)))
    project.commit()
    assert "invalid_frontmatter" in rules_found(project)
    if by == "lint":
        project.run("lint", "--fix")
        project.commit()
    project.offline(observation(4))
    assert rules(project) == [1, 2, 3, 4] and rules_found(project) == []


def test_ingest_says_when_a_broken_page_sends_claims_elsewhere(project):
    project.offline(observation(1))
    project.edit(BILLING, "related: []", "owner: a\nowner: b")
    project.commit()
    assert "entities/billing.md cannot be written" in project.offline(observation(2)).err
    assert "owner: a\nowner: b" in project.read(BILLING)


def test_undo_after_a_squash_merge_takes_no_older_batch(project):
    project.offline(observation(1))
    project.git("switch", "-c", "feature")
    project.offline(observation(2))
    project.git("switch", "main")
    project.git("merge", "--squash", "feature")
    project.git("commit", "-m", "Feature (squashed)")
    assert "squash" in project.run("undo", code=1).err
    assert rules(project) == [1, 2]


@pytest.mark.parametrize("pull", ["--rebase", "--no-rebase"])
def test_undo_after_a_pull_takes_ones_own(project, tmp_path, pull):
    project.offline(observation(1))
    clone = project.clone(tmp_path / "clone" / "shop")
    clone.offline(observation(2))
    project.offline(observation(3))
    clone.git("pull", pull)
    clone.run("undo")
    assert rules(clone) == [1, 3]
    assert "made by you" in clone.run("undo", code=1).err


def test_undo_after_a_rebase_does_not_take_the_same_change_twice(project):
    project.offline(observation(1))
    project.git("switch", "-c", "feature")
    project.offline(observation(2))
    project.offline(observation(3))
    project.run("undo")
    project.git("switch", "main")
    project.write("README.md", "Shop\n")
    project.commit()
    project.git("rebase", "main", "feature")
    project.run("undo")
    assert rules(project) == [1]


def test_undo_of_a_merge_leaves_a_claim_that_a_person_built_on_in_one_place(project):
    project.offline(observation(1))
    project.write("wiki/topics/money.md", page_text("Money", "My words.", type="topic"))
    project.commit()
    project.run("mv", "billing", "money", "--merge")
    text = re.sub(
        r".*applies rule 1.*\n",
        r"\g<0>  - Not at weekends.\n",
        project.read("wiki/topics/money.md"),
    )
    project.write("wiki/topics/money.md", text)
    project.commit()
    project.run("undo")
    pages = project.read(BILLING) + project.read("wiki/topics/money.md")
    assert (pages.count("applies rule 1"), pages.count("Not at weekends.")) == (1, 1)
