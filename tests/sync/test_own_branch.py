"""Setting a wiki up on its own branch, moving one there, and using it."""

import json
import shutil

import pytest

from tests.project import Project, observation, page_text
from tests.sync.conftest import BILLING

OLD_BILLING = "wiki/entities/billing.md"


def test_the_codes_history_and_files_stay_as_they_were(first, origin):
    assert first.git("rev-list", "--count", "--all", "--not", "--remotes") == "0"
    assert first.git("rev-list", "--count", "HEAD") == "1" and first.status() == []
    assert "entities/billing.md" in origin.git("ls-tree", "-r", "--name-only", "memwiki")
    assert not origin.git("merge-base", "main", "memwiki", check=False)
    assert first.findings() == []


@pytest.mark.parametrize("options", [(), ("--depth=1",)])
def test_a_teammates_plain_install_finds_the_branch(first, join, options):
    clone = join("second", *options)
    assert clone.read(BILLING) == first.read(BILLING)
    assert clone.status() == [] and not (clone.root / "wiki").exists()
    assert "port 80" in clone.run("query", "port").out
    assert "In step" in clone.run("sync").out


def test_it_is_found_offline_where_the_clone_has_fetched_it(first, origin, tmp_path):
    origin.git("clone", origin.root, tmp_path / "offline")
    origin.root.rename(tmp_path / "away")
    clone = Project(tmp_path / "offline")
    assert "Cannot fetch" in clone.run("install").err
    assert clone.read(BILLING) == first.read(BILLING)


def test_a_branch_of_the_code_that_is_called_memwiki_is_left_alone(project, origin, join):
    project.git("push", "origin", "main:memwiki")
    project.offline(observation(1))
    assert join("second").wiki.parent.name == "shop"
    assert "is not a wiki" in project.run("install", "--own-branch", code=1).err
    assert "rule 1" in project.run("context").out


def test_another_remote_gets_the_wiki_and_origin_gets_none(project, origin, join, tmp_path):
    project.git("init", "--bare", tmp_path / "private.git")
    project.offline(observation(1))
    project.run("install", "--own-branch", "--remote", "../private.git")
    project.run("install")
    assert str(tmp_path / "private.git") in project.run("sync").err
    assert "memwiki" not in origin.git("branch")
    clone = join("second", install=("--own-branch", "--remote", tmp_path / "private.git"))
    assert "rule 1" in clone.run("context").out


def test_nothing_tracked_chooses_a_remote(first, origin, join, tmp_path):
    first.git("init", "--bare", elsewhere := str(tmp_path / "elsewhere.git"))
    first.configure(".memwiki/wiki/memwiki.json", remote=elsewhere, autoSync=True)
    first.run("sync")
    first.configure(remote=elsewhere, autoSync=True)
    first.git("add", "--force", ".memwiki/config.json")
    first.git("commit", "-m", "Share settings")
    first.git("push", "origin", "main")
    clone = join("second")
    clone.run("remember", "Deploys are on Tuesdays")
    clone.hook_run()
    assert "Tuesdays" not in origin.git("log", "-p", "memwiki")
    clone.run("sync")
    assert "Tuesdays" in origin.git("log", "-p", "memwiki")
    assert not Project(tmp_path / "elsewhere.git").git("branch")


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        (["--remote", "x"], 2, "goes with --own-branch"),
        (["--own-branch", "--remote=--upload-pack=x"], 2, "URL or the path"),
        (["--own-branch", "--global"], 1, "top of a project"),
        (["--own-branch", "-C", "src"], 1, "top of a project"),
    ],
)
def test_flags_that_do_not_fit_are_refused(project, flags, code, cause):
    assert cause in project.run("install", *flags, code=code).err
    assert not (project.root / ".git/memwiki").exists()


def test_a_move_takes_history_edits_branches_and_ignored_files(project, origin):
    project.offline(observation(1))
    project.git("switch", "-c", "feature")
    project.offline(observation(2))
    project.git("switch", "main")
    project.offline(observation(3))
    project.write(OLD_BILLING, project.read(OLD_BILLING) + "\nNot committed yet.\n")
    project.write("wiki/topics/mine.md", page_text("Mine", "For me alone.", type="topic"))
    project.write(".git/info/exclude", "mine.md\n")
    before, status = project.files("wiki"), project.status()
    done = project.run("install", "--own-branch")
    assert "git rm -r wiki" in done.out and "topics/mine.md" in done.err
    assert (project.files("wiki"), project.status()) == (before, status)
    assert len(project.claims("entities/billing.md")) == 3
    assert "Not committed yet." in project.read(BILLING) and "For me alone" in project.text()
    assert project.wiki_git("log", "--format=%s").count("ingest 1 observation") == 3
    assert "Nothing new" in project.offline(*map(observation, (1, 2, 3))).out
    project.run("sync")
    assert "For me alone" not in origin.git("log", "-p", "memwiki")
    head = project.wiki_git("rev-parse", "HEAD")
    project.run("install", "--own-branch")
    assert project.wiki_git("rev-parse", "HEAD") == head


@pytest.mark.parametrize("options", [(), ("--depth=1",)])
def test_a_teammates_old_wiki_adds_what_is_new_and_nothing_deleted(project, origin, join, options):
    project.offline(observation(1), observation(2))
    project.write(OLD_BILLING, project.read(OLD_BILLING) + "\nSoon deleted.\n")
    project.commit()
    project.git("push", "origin", "main")
    teammate = join("second", *options)
    teammate.offline(observation(3))
    project.run("install", "--own-branch")
    project.edit(BILLING, "\nSoon deleted.\n", "")
    project.run("forget", "Billing applies rule 1 to invoices", "--yes")
    project.run("sync")
    teammate.run("install")
    assert teammate.claims("entities/billing.md") == [
        f"Billing applies rule {n} to invoices" for n in (2, 3)
    ]
    assert "Soon deleted" not in teammate.text()


def test_a_branch_that_clashes_in_the_move_is_kept_and_named(project):
    project.offline(observation(1))
    project.write(OLD_BILLING, project.read(OLD_BILLING) + "\nAsk ops.\n")
    project.commit()
    for branch, text in (("feature", "Ask finance."), ("main", "Ask legal.")):
        project.git("switch", "-C", branch, "main")
        project.edit(OLD_BILLING, "Ask ops.", text)
        project.commit()
    assert "merge moved/feature" in project.run("install", "--own-branch").err
    assert "Ask legal." in project.read(BILLING)
    assert "Ask finance." in project.wiki_git("show", "moved/feature:entities/billing.md")


def test_a_wiki_that_was_never_committed_moves_only_when_asked(project, origin, join):
    teammate = join("second")
    teammate.write(".git/info/exclude", "wiki/\n")
    teammate.run("remember", "I dislike the build")
    project.run("install", "--own-branch")
    project.run("sync")
    assert "not read any more" in teammate.run("install").err
    assert "dislike" not in teammate.text()
    teammate.run("install", "--own-branch")
    assert "dislike" in teammate.wiki_git("log", "-p")


def test_a_secret_that_is_not_committed_stops_the_move(project):
    project.write("wiki/topics/keys.md", "password = hunter2-Zq81mK0x\n")
    assert "keys.md:1" in project.run("install", "--own-branch", code=1).err
    assert not (project.root / ".git/memwiki").exists()


def test_a_folder_named_wiki_that_is_code_stays_code(project):
    shutil.rmtree(project.wiki)
    project.write("wiki/__init__.py", "PAGE_SIZE = 20\n")
    project.commit()
    assert "--own-branch" in project.run("install", code=1).err
    project.run("install", "--own-branch")
    assert project.files("wiki") == {"__init__.py": b"PAGE_SIZE = 20\n"}


def test_commits_outlive_the_folder_and_a_clean(first, origin):
    first.offline(observation(2))
    before = first.files()
    first.git("clean", "-xdf")
    assert first.files() == before
    shutil.rmtree(first.root / ".memwiki")
    assert "`memwiki install` brings it back" in first.run("context", code=1).err
    first.run("install")
    assert first.files() == before and not first.wiki_git("status", "--porcelain")


def test_a_wiki_that_lost_its_link_is_never_committed_to_the_code(first):
    (first.wiki / ".git").unlink()
    first.edit(BILLING, "Another line.", "Edited meanwhile.")
    for command in (["sync"], ["remember", "Deploys are on Tuesdays"]):
        assert "memwiki install" in first.run(*command, code=1).err
    first.run("install")
    assert "Edited meanwhile." in first.wiki_git("diff")


def test_the_repository_can_be_moved(first, tmp_path):
    moved = Project(first.root.rename(tmp_path / "moved"))
    moved.run("remember", "Deploys are on Tuesdays")
    assert "sent 1 commit" in moved.run("sync").out


def test_every_branch_and_worktree_shares_it_and_is_judged_by_its_own_code(first, tmp_path):
    first.write("src/billing/rules.py", "MAX_TRIES = 3\n")
    first.commit()
    first.offline(observation(2, "MAX_TRIES is 3 for invoices", type="bugfix"))
    first.git("worktree", "add", "--detach", tmp_path / "tree")
    tree = Project(tmp_path / "tree")
    tree.write("src/billing/rules.py", "MAX_TRIES = 5\n")
    tree.commit()
    assert [rule for *_, rule in tree.findings()] == ["drifted"] and first.findings() == []
    assert ["is 3" in code.run("context").out for code in (first, tree)] == [True, False]
    tree.offline(observation(3), flags=("--project", "shop"))
    assert "rule 3" in first.wiki_git("show", "HEAD")


def test_the_commands_work_there(first, tmp_path):
    first.offline(observation(2))
    assert "port 80" in first.run("query", "port").out
    assert "billing" in first.run("list").out
    assert first.wiki_git("log", "-1", "--format=%h") in first.run("show", BILLING, "--why").out
    assert "Undid" in first.run("undo").out and "rule 2" not in first.read(BILLING)
    first.offline(observation(2), flags=["--redo"])
    first.run("forget", "Billing applies rule 2 to invoices", "--yes")
    first.run("mv", BILLING, "Invoicing")
    assert ".memwiki/wiki/" in first.run("remember", "Ask ops", "--page", "invoicing").out
    first.run("consolidate", "--provider", "offline")
    first.run("export", tmp_path / "wiki.json")
    first.run("import", first.write("notes.md", "# Release\n\nTag it first.\n"))
    assert "Ask ops" in first.run("context", cwd=first.wiki / "entities").out
    assert first.errors() == [] and not first.wiki_git("status", "--porcelain")
    assert "rule 2" not in first.text() and first.git("rev-list", "--count", "HEAD") == "1"


def test_a_pinned_page_imports_from_the_code_and_from_the_wiki(first):
    first.write("docs/style.md", "Use tabs.\n")
    first.commit()
    first.write(".memwiki/wiki/shared.md", "Name things plainly.\n")
    body = "@../../docs/style.md\n@../shared.md\n@../../config.json"
    first.write(".memwiki/wiki/topics/rules.md", page_text("Rules", body, pinned="true"))
    first.run("sync")
    told = first.run("context").out
    assert "Use tabs." in told and "Name things plainly." in told and "baseUrl" not in told


def test_reading_the_wiki_is_not_taken_for_knowledge(first):
    read = observation(2, files_modified="[]", files_read=json.dumps([BILLING]))
    first.offline(read)
    assert "applies rule 2" not in first.text()


def test_lint_fix_works_in_ci_with_the_code_and_without(first, origin, join, tmp_path):
    first.write(".memwiki/wiki/topics/Release Steps.md", "# Release steps\n\nTag it.\n")
    first.run("sync")
    origin.git("clone", "--depth=1", "-b", "memwiki", origin.root.as_uri(), tmp_path / "alone")
    assert "Fixed topics/release-steps.md" in Project(tmp_path / "alone").run("lint", "--fix").out
    job = join("ci", "--depth=1")
    job.run("lint", "--fix")
    job.run("sync")
    first.run("sync")
    assert first.errors() == [] and "Tag it." in first.read(".memwiki/wiki/topics/release-steps.md")


def test_a_teammate_who_has_not_joined_starts_no_second_wiki_and_loses_no_branch(
    project, origin, join
):
    project.offline(observation(1))
    project.git("push", "origin", "main")
    teammate = join("second")
    teammate.git("switch", "-c", "feature")
    project.run("install", "--own-branch")
    project.run("sync")
    project.git("rm", "-r", "wiki")
    project.commit()
    project.git("push", "origin", "main")
    teammate.git("fetch")
    assert "`memwiki install` joins it" in teammate.run("remember", "Billing is slow").err
    teammate.git("switch", "main")
    teammate.git("pull")
    assert "`memwiki install` joins" in teammate.offline(observation(1), code=1).err
    teammate.run("install")
    assert "Billing is slow" in teammate.read(BILLING)


def test_a_move_takes_nothing_deleted_from_a_branch_that_was_squashed(project):
    project.offline(observation(1))
    project.git("switch", "-c", "stale")
    project.run("remember", "The plan is alpha", "--page", "billing")
    project.run("remember", "Acme pays late", "--page", "acme")
    project.git("switch", "main")
    project.run("remember", "Billing is slow")
    project.git("merge", "--squash", "stale")
    project.commit()
    project.run("forget", "acme", "--yes")
    project.edit(OLD_BILLING, "- The plan is alpha\n", "")
    project.commit()
    project.run("install", "--own-branch")
    assert not [words for words in ("alpha", "pays late") if words in project.text()]


def test_a_second_plain_install_does_not_move_the_old_history_again(project):
    project.offline(observation(1))
    project.run("install", "--own-branch")
    project.wiki_git("commit", "--amend", "-m", "Rewritten")
    head = project.wiki_git("rev-parse", "HEAD")
    project.write(OLD_BILLING, project.read(OLD_BILLING) + "\nPurged.\n")
    project.run("install")
    assert project.wiki_git("rev-parse", "HEAD") == head
