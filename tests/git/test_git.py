import subprocess
import sys

import pytest

from memwiki.ingest.options import Options
from memwiki.ingest.run import ingest
from memwiki.store.workspace import find_workspace
from tests.project import Project, observation
from tests.scripted import first_facts

BILLING = "wiki/entities/billing.md"
CODE = "src/billing/rules.py"


def unattended(project, *rows, notify=print):
    options = Options(source=project.dump(*rows), provider="offline", unattended=True)
    return ingest(find_workspace(project.root), options, notify)


def conflicting_branches(project):
    project.git("switch", "-c", "side")
    project.write(CODE, "RATE = 2\n")
    project.commit()
    project.git("switch", "main")
    project.write(CODE, "RATE = 3\n")
    project.commit()


def test_the_users_staged_and_unstaged_work_is_left_as_it_was(project):
    project.write(CODE, "staged\n")
    project.write("wiki/topics/draft.md", "Staged draft\n")
    project.git("add", CODE, "wiki/topics/draft.md")
    project.write(CODE, "unstaged\n")
    project.write("wiki/topics/notes.md", "Untracked\n")
    config = project.read(".git/config")
    project.offline(observation(1))
    assert project.status() == [f"MM {CODE}", "A  wiki/topics/draft.md", "?? wiki/topics/notes.md"]
    assert project.git("show", f":{CODE}") == "staged"
    assert project.read(".git/config") == config


@pytest.mark.parametrize("doing", ["merge", "rebase", "cherry-pick", "bisect"])
def test_nothing_is_written_in_the_middle_of_a_git_operation(project, doing):
    project.offline(observation(1))
    conflicting_branches(project)
    project.git(doing, "start" if doing == "bisect" else "side", check=False)
    before = project.head(), project.files()
    assert f"a {doing} is in progress" in project.offline(observation(2)).err
    assert (project.head(), project.files()) == before
    project.git(doing, "reset" if doing == "bisect" else "--abort")
    assert "Committed" in project.offline(observation(2)).out


def test_a_detached_head_gets_no_commit_until_there_is_a_branch(project):
    project.git("switch", "--detach")
    head = project.head()
    assert "HEAD is detached" in project.offline(observation(1)).err
    assert project.head() == head
    project.git("switch", "main")
    assert "Committed" in project.offline(observation(1)).out
    assert project.status() == []


@pytest.mark.parametrize("obstacle", ["hook", "signing", "index lock"])
def test_a_refused_commit_keeps_the_pages_and_is_made_up_later(project, obstacle):
    project.offline(observation(1))
    config = project.read(".git/config")
    if obstacle == "hook":
        project.hook("commit-msg", "echo no robots >&2; exit 1")
    elif obstacle == "signing":
        project.write(".git/config", f"{config}[commit]\ngpgsign = true\n[gpg]\nprogram = false\n")
    else:
        project.write(".git/index.lock", "")
    for number in (2, 3):
        assert "Not committed: git refused" in project.offline(observation(number)).err
    assert not [line for line in project.status() if line[:2] not in (" M", "??")]
    project.write(".git/config", config)
    for path in (".git/hooks/commit-msg", ".git/index.lock"):
        (project.root / path).unlink(missing_ok=True)
    assert "Committed" in project.offline(observation(3)).out
    assert project.status() == []


def test_files_that_a_failing_hook_reformats_are_still_committed(project):
    project.hook(
        "pre-commit",
        f"grep -q tidied {BILLING} || {{ echo '<!-- tidied -->' >> {BILLING}; exit 1; }}",
    )
    assert "Not committed" in project.offline(observation(1)).err
    project.offline(observation(1))
    assert project.status() == []


def test_the_pre_commit_framework_never_gets_to_stash_the_users_work(project, tmp_path):
    seen = tmp_path / "seen"
    entry = f"sh -c 'cat {CODE} >> {seen}'"
    hook = f'id: look, name: look, language: system, always_run: true, entry: "{entry}"'
    project.write(".pre-commit-config.yaml", f"repos:\n- repo: local\n  hooks:\n  - {{{hook}}}\n")
    project.commit()
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], cwd=project.root, check=True)
    project.write(CODE, "unfinished\n")
    assert "pre-commit hook" in project.offline(observation(1)).err
    assert not seen.exists()
    project.git("commit", "--no-verify", "-m", "Finish", CODE)
    assert "Committed" in project.offline(observation(1)).out
    assert set(seen.read_text().split()) == {"unfinished"}


def test_commit_hooks_false_skips_hooks(project):
    project.hook("pre-commit", "exit 1")
    project.write(CODE, "unfinished\n")
    project.configure(commitHooks=False)
    project.offline(observation(1))
    assert project.status() == [f" M {CODE}"]


def test_a_first_commit_with_no_identity_works_and_sets_none(tmp_path, home):
    (home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    project = Project(tmp_path / "shop")
    project.root.mkdir()
    project.git("init")
    project.run("install")
    project.offline(observation(1))
    assert project.git("log", "--format=%an") == "memwiki"
    assert "user" not in project.read(".git/config")


def test_variables_that_git_exports_to_hooks_are_ignored(project, tmp_path, monkeypatch):
    other = Project.create(tmp_path / "other")
    head = other.head()
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DIR", str(other.root / ".git"))
        patch.setenv("GIT_INDEX_FILE", str(other.root / ".git/index"))
        project.offline(observation(1))
    assert (project.status(), other.head()) == ([], head)


def test_a_worktree_shares_settings_and_repeats_nothing(project, tmp_path):
    project.configure(provider="offline")
    project.ingest(observation(1))
    project.git("worktree", "add", "-b", "feature", str(tmp_path / "shop-feature"))
    worktree = Project(tmp_path / "shop-feature")
    rows = observation(1), observation(2, project="shop/shop-feature")
    assert "Ingested 1 " in worktree.ingest(*rows).out
    assert not (worktree.root / ".memwiki").exists()
    assert "on branch feature" in project.ingest(*rows).err
    assert "rule 2" in worktree.run("context").out
    assert "rule 2" not in project.run("context").out


def test_a_wiki_that_is_its_own_repository_is_committed_there(project):
    inner, head = Project(project.wiki), project.head()
    inner.git("init")
    project.run(
        "ingest", "--provider", "offline", "--from", project.dump(observation(1)), cwd=inner.root
    )
    assert (inner.status(), project.head()) == ([], head)


def test_an_ignored_wiki_is_written_and_not_committed(project):
    project.write(".git/info/exclude", "wiki/\n")
    head = project.head()
    assert "ignores" in project.offline(observation(1)).err
    assert (project.head(), len(project.ledger())) == (head, 1)


def test_autocrlf_keeps_seals_and_line_endings(project, home, tmp_path):
    project.offline(observation(1))
    project.git("config", "--global", "core.autocrlf", "true")
    project.git("config", "--global", "core.safecrlf", "true")
    clone = project.clone(tmp_path / "windows")
    clone.offline(observation(1), observation(2, memory_session_id="session-1"), observation(3))
    text = clone.read(BILLING)
    assert text.count("\n") == text.count("\r\n")
    assert "authored_by: memwiki" in text
    assert (clone.status(), len(clone.ledger())) == ([], 3)


def test_observations_on_a_deleted_branch_are_pending_again(project):
    project.offline(observation(1))
    project.git("switch", "-c", "feature")
    project.offline(observation(2))
    project.git("switch", "main")
    assert "Nothing new" in project.offline(observation(2)).out
    project.git("branch", "-D", "feature")
    assert "Ingested 1" in project.offline(observation(2)).out


@pytest.mark.parametrize(("flags", "target"), [([], "HEAD~"), (["--no-commit"], "HEAD")])
def test_observations_that_a_hard_reset_took_away_are_pending_again(project, flags, target):
    project.offline(observation(1))
    project.offline(observation(2), flags=flags)
    project.git("reset", "--hard", target)
    project.offline(observation(2))
    assert project.read(BILLING).count("applies rule 2") == 1
    assert project.status() == []


@pytest.mark.parametrize("command", ["stash", "commit -am Mine"])
def test_uncommitted_claims_that_were_stashed_or_committed_are_not_pending(project, command):
    project.offline(observation(1))
    project.offline(observation(2), flags=["--no-commit"])
    project.git(*command.split())
    assert "Nothing new" in project.offline(observation(2)).out


def test_a_branch_switch_during_the_model_call_writes_nothing(project, model):
    model.reply = lambda prompt: project.git("switch", "-c", "other") or first_facts(prompt)
    assert "the branch changed" in project.ingest(observation(1)).err
    assert not project.ledger()


def test_without_auto_commit_pages_wait_for_the_user(project):
    project.configure(autoCommit=False)
    head = project.head()
    project.offline(observation(1))
    project.configure(autoCommit=True)
    project.offline(observation(1))
    assert (project.head(), len(project.ledger())) == (head, 1)


def test_an_unattended_run_keeps_to_its_branches_and_away_from_staged_work(project):
    project.configure(ingestBranches=["main", "docs/*"])
    project.git("switch", "-c", "feature")
    assert unattended(project, observation(1)).is_kept_off and not project.ledger()
    project.git("switch", "-c", "docs/wiki")
    project.write(CODE, "staged\n")
    project.git("add", CODE)
    assert "staged" in unattended(project, observation(1)).waiting
    project.commit()
    assert unattended(project, observation(1)).ingested == 1


def test_memwiki_never_pushes(project, tmp_path):
    clone = project.clone(tmp_path / "clone" / "shop")
    refs = project.git("for-each-ref")
    clone.offline(observation(1))
    assert project.git("for-each-ref") == refs


def test_another_branchs_ledger_is_read_where_objects_are_named_by_sha_256(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    project = Project.create(tmp_path / "shop")
    project.commit()
    project.git("switch", "-c", "other")
    project.offline(observation(1))
    project.git("switch", "main")
    assert len(project.head()) == 64
    assert "already in the wiki on branch other" in project.offline(observation(1)).err
