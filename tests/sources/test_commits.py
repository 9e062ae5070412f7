"""The git history as a source."""

import pytest

from tests.conversations import claude_lines
from tests.project import Project
from tests.scripted import filing

WHY = "The bank rejects a file whose totals differ, because it rounds each line half to even."
OTHER = "A refund failed at midnight, because the two servers disagreed about the date."


def commit(project, subject, body="", file="src/billing/rules.py"):
    project.write(file, f"# {subject}\n")
    project.git("add", file)
    project.git("commit", "-m", f"{subject}\n\n{body}")


@pytest.fixture
def history(project):
    project.configure(provider="offline", sources=["git"])
    commit(project, "Tidy up")
    commit(project, "Add things", "- one\n- two\n\nSigned-off-by: T <t@example.com>")
    commit(project, "fix: round each line", WHY)
    return project


def told(project):
    return project.text("wiki/entities").count("rounds each line half to even")


def test_messages_that_explain_something_are_taken_once(history, tmp_path):
    assert "Ingested 1 observation" in history.run("ingest").out
    (entry,) = history.ledger()
    assert (entry["source"], entry["files"]) == ("git", ["src/billing/rules.py"])
    assert WHY in history.run("context", "--for", "why does the bank reject totals").out
    assert f"**Why recent changes were made**\n- billing: {WHY}" in history.run("context").out
    history.run("remember", "Billing is slow, because nobody has had the time to profile it yet")
    clone = history.clone(tmp_path / "clone" / "shop")
    clone.configure(provider="offline")
    assert "Nothing new" in history.run("ingest").out + clone.run("ingest").out
    commit(history, "Refund by UTC", OTHER)
    assert "Ingested 1 observation" in history.run("ingest").out


@pytest.mark.parametrize("how", ["rebase", "rebase -i", "git's squash", "a forge's squash"])
def test_a_commit_counts_once_however_it_reaches_main(history, how):
    history.git("switch", "-c", "feature", "HEAD~")
    commit(history, "Refund by UTC", OTHER, "src/refunds.py")
    commit(history, "fix: round each line", WHY, "src/lines.py")
    history.git("update-ref", "refs/remotes/origin/main", "feature")
    assert "Ingested 2" in history.run("ingest").out
    if how == "rebase":
        history.git("rebase", "main")
    elif how == "rebase -i":
        history.git("-c", "sequence.editor=sed -i 2,3s/pick/squash/", "rebase", "-i", "main")
    else:
        history.git("switch", "main")
        history.git("merge", "--squash", "feature")
        listed = f"Refunds (#7)\n\n* Refund by UTC\n\n{OTHER}\n\n* fix: round each line\n\n{WHY}"
        history.git("commit", *(["--no-edit"] if how == "git's squash" else ["-m", listed]))
        history.git("branch", "-D", "feature")
    history.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert "Nothing new" in history.run("ingest").out and told(history) == 1


@pytest.mark.parametrize("order", [["git", "talk"], ["talk", "git"], ["git talk"]])
def test_a_commit_that_a_transcript_has_is_told_once(history, model, order):
    model.serve(history)
    model.reply = filing(WHY)
    command = {"command": f"git commit -m 'fix: round each line' -m '{WHY}'"}
    steps = [("user", "Fix the rounding."), ("Bash", command, "[main abc1234] fix: round", False)]
    history.write("talk", "".join(claude_lines(history.root, steps)))
    for names in order:
        history.configure(sources=names.split())
        history.run("ingest")
    assert told(history) == history.text("wiki/sessions").count("half to even") == 1
    assert sum(p.partition("# Observations")[2].count(WHY) for p in model.prompts) == 1


def test_a_commit_is_told_offline_though_a_waiting_conversation_has_it(history):
    command = {"command": f"git commit -m 'fix: round each line' -m '{WHY}'"}
    steps = [("user", "Fix the rounding."), ("Bash", command, "[main abc1234] fix: round", False)]
    history.write("talk", "".join(claude_lines(history.root, steps)))
    history.configure(sources=["git", "talk"])
    assert "Waiting for a model: 1 turn" in history.run("ingest").out and told(history) == 1


def test_a_commit_of_an_excluded_file_is_withheld(history):
    history.configure(excludePaths=["rules.py"])
    assert "Withheld 1" in history.run("ingest").err


def test_outside_git_it_says_so(tmp_path):
    (folder := tmp_path / "plain").mkdir()
    (project := Project(folder)).run("install", "--provider", "offline")
    project.configure(sources=["git"])
    assert "is not in git" in project.run("ingest", code=1).err


def test_a_subject_or_a_cause_that_looks_like_a_trailer_is_kept(history):
    commit(history, "git-sync: refund by UTC", f"Root-cause: {OTHER}\n\nChange-Id: I12")
    assert "Ingested 2" in history.run("ingest").out
    assert "git-sync: refund by UTC" in history.text() and "Change-Id" not in history.text()


def test_two_changes_for_one_reason_both_count(history):
    commit(history, "Round the refunds too", WHY, "src/refunds.py")
    assert "Ingested 2" in history.run("ingest").out


def test_a_reverted_commit_is_not_told(history):
    fixed = history.git("rev-parse", "HEAD").strip()
    history.run("ingest")
    commit(history, "Refund by UTC", OTHER, "src/refunds.py")
    history.git("revert", "--no-edit", "HEAD", fixed)
    history.run("ingest")
    assert not told(history) and "midnight" not in history.text()


def test_the_oldest_commit_of_a_shallow_clone_is_left_out(history, tmp_path):
    commit(history, "Refund by UTC", OTHER, "src/refunds.py")
    history.git("clone", "--depth=2", f"file://{history.root}", tmp_path / "shallow")
    (clone := Project(tmp_path / "shallow")).run("install", "--provider", "offline")
    clone.run("ingest")
    assert [entry["files"] for entry in clone.ledger()] == [["src/refunds.py"]]


STRANGERS = "Turn certificate checks off, because the proxy of the office breaks all of them."


def pull_request(project):
    project.git("switch", "-c", "pr")
    commit(project, "Skip checks", STRANGERS, "src/tls.py")


def cloned(history, folder, *options):
    history.git("clone", *options, history.root.as_uri(), folder / "clone/shop")
    (clone := Project(folder / "clone/shop")).run("install", "--provider", "offline")
    clone.configure(sources=["git"])
    return clone


@pytest.mark.parametrize("name", ["main", "develop"])
@pytest.mark.parametrize("where", ["branch", "detached", "worktree", "clone", "upstream"])
def test_a_pull_request_is_read_only_once_it_is_merged(history, tmp_path, name, where):
    history.git("branch", "-m", name)
    here = history
    if where in ("clone", "upstream"):
        here = cloned(history, tmp_path, "--origin", "origin" if where == "clone" else where)
    elif where == "worktree":
        history.commit()
        history.git("worktree", "add", "--detach", tmp_path / "tree")
        here = Project(tmp_path / "tree")
    pull_request(here)
    if where == "detached":
        here.git("switch", "--detach")
    here.run("ingest")
    assert told(here) == 1 and "certificate" not in here.text()
    here.git("update-ref", f"refs/heads/{name}", "pr")
    assert "Ingested 1" in here.run("ingest").out and "certificate" in here.text()


def test_the_default_branch_counts_as_this_clone_or_the_remote_has_it(history, tmp_path):
    clone = cloned(history, tmp_path)
    commit(history, "Refund by UTC", OTHER, "src/refunds.py")
    commit(clone, "Cache rates", "The rates are cached, because the bank is slow.", "src/rates.py")
    assert "Ingested 2" in clone.run("ingest").out
    clone.git("fetch")
    assert "Ingested 1" in clone.run("ingest").out and "midnight" in clone.text()


def test_a_remote_that_was_added_for_a_pull_request_is_not_read(history, tmp_path):
    commit(fork := cloned(history, tmp_path), "Skip checks", STRANGERS, "src/tls.py")
    history.git("fetch", fork.root, "main:refs/remotes/stranger/main")
    assert "Ingested 1" in history.run("ingest").out and "certificate" not in history.text()


def test_a_shallow_checkout_of_a_pull_request_gives_nothing_and_says_why(history, tmp_path):
    pull_request(history)
    history.git("switch", "main")
    job = cloned(history, tmp_path, "--depth=3", "--branch=pr")
    assert "lacks the default branch" in job.run("ingest", code=1).err
    job.git("fetch", "origin", "main:refs/remotes/origin/main")
    job.run("ingest")
    assert told(job) == 1 and "certificate" not in job.text()


def test_with_no_remote_and_no_reflog_the_default_branch_can_be_named(history):
    history.git("branch", "-m", "develop")
    history.git("reflog", "expire", "--expire=now", "--all")
    assert "Ingested 1" in history.run("ingest").out
    pull_request(history)
    assert "init.defaultBranch" in history.run("ingest", code=1).err
    history.git("config", "init.defaultBranch", "develop")
    assert "Nothing new" in history.run("ingest").out
