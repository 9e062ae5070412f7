"""Hooks keep off the code's branches, lose no session, and say what has stopped them."""

import json
import subprocess
import threading
import time
from pathlib import Path

import pytest

from memwiki.git import wiki_repository
from memwiki.ingest import set_aside
from tests.conversations import claude_file, claude_lines
from tests.project import DAY, MARCH, MEMWIKI, Project
from tests.scripted import ScriptedModel, every_line


@pytest.fixture
def code(tmp_path):
    """A repository with no wiki."""
    (root := tmp_path / "work" / "shop").mkdir(parents=True)
    code = Project(root)
    code.git("init")
    code.write("src/billing/rules.py", "RATE = 1\n")
    code.commit()
    return code


@pytest.fixture
def editor():
    with ScriptedModel() as model:
        model.reply = every_line
        yield model


def with_hooks(project, editor, home):
    project.run("install", "--hooks")
    editor.serve(project, sources=["claude-code"])
    project.commit()
    project.home, project.count = home, 0
    return project


@pytest.fixture
def own(code, editor, home):
    return with_hooks(code, editor, home)


@pytest.fixture
def among_code(project, editor, home):
    project.run("remember", "Refunds are nightly")
    return with_hooks(project, editor, home)


def talk(project, folder=None, *more, start=MARCH):
    """Gives what the session's hooks are told. Its fact is that of `facts`."""
    project.count += 1
    folder, name = folder or project.root, f"talk-{project.count}"
    steps = [("user", "Why?"), *more, ("assistant", f"Billing has {project.count} old ledgers.")]
    file = claude_file(project.home, folder, name)
    file.write_text("".join(claude_lines(folder, steps, name, start + project.count * 60_000)))
    return {"session_id": name, "cwd": str(folder), "transcript_path": str(file)}


def has_all_facts(project):
    text = project.text(project.wiki / "entities")
    return all(text.count(f"has {n + 1} old ledgers") == 1 for n in range(project.count))


def brief(project):
    return project.fire("SessionStart", session_id=f"start-{time.monotonic()}")


def worktree(project, name):
    project.git("worktree", "add", "-b", name, folder := project.root.parent / name)
    return folder


def branches(project):
    return project.git("for-each-ref", "refs/heads")


def test_install_with_hooks_makes_a_new_wiki_on_its_own_branch(code):
    before, said = branches(code), code.run("install", "--hooks").out
    assert str(code.root / ".memwiki/wiki") in said and "until you run `memwiki sync`" in said
    assert not (code.root / "wiki").exists() and branches(code) == before
    assert code.wiki_git("branch", "--show-current") == "memwiki" and code.errors() == []


@pytest.mark.parametrize("where", ["plain", "package", "no git", "notes", "branch of the code"])
def test_install_makes_a_folder_where_there_can_be_no_own_branch(code, tmp_path, where):
    root = {"package": code.root / "src", "no git": tmp_path / "loose"}.get(where, code.root)
    root.mkdir(exist_ok=True)
    if where == "notes":
        code.write("wiki/notes.md", "# Notes\n")
    if where == "branch of the code":
        code.git("clone", "--bare", ".", tmp_path / "origin.git")
        code.git("remote", "add", "origin", tmp_path / "origin.git")
        code.git("push", "origin", "main:memwiki")
    code.run("install", "-C", root, *["--hooks"] * (where != "plain"))
    assert (root / "wiki/memwiki.json").exists() and not (code.root / ".git/memwiki").exists()


def test_install_with_hooks_goes_on_where_the_first_commit_is_refused(code, editor, home):
    code.git("config", "--global", "commit.gpgSign", "true")
    code.git("config", "--global", "gpg.program", "false")
    assert "Not committed" in code.run("install", "--hooks").err
    code.git("config", "--global", "commit.gpgSign", "false")
    editor.serve(code, sources=["claude-code"])
    code.home, code.count = home, 0
    code.fire("SessionEnd", **talk(code))
    assert has_all_facts(code) and not code.wiki_git("status", "--short")


def test_sessions_that_end_together_behind_a_slow_model_are_all_taken(own, editor):
    trees, may_answer = [worktree(own, f"task-{n}") for n in range(3)], threading.Event()
    editor.reply = lambda prompt: may_answer.wait(100) and every_line(prompt)
    before = branches(own)
    for number in range(6):
        own.fire("SessionEnd", waits=False, **talk(own, trees[number % 3]))
    for tree in trees:
        own.git("worktree", "remove", tree)
    may_answer.set()
    own.wait_for_hook_runs()
    assert has_all_facts(own) and branches(own) == before and len(editor.prompts) < 4


@pytest.mark.parametrize("ends", [True, False])
def test_a_worktree_beside_the_repository_may_be_gone_before_any_run(own, ends):
    tree = worktree(own, "task")
    given = {"session_id": "talk-1", "cwd": str(tree)}
    own.fire("SessionStart", **given)
    given = talk(own, tree, ("Edit", {"file_path": f"{tree}/src/billing/rules.py"}, "ok", False))
    own.git("worktree", "remove", tree)
    own.fire("SessionEnd", **given) if ends else brief(own)
    assert has_all_facts(own) and "`src/billing/rules.py`" in own.text(own.wiki / "sessions")


def test_with_a_wiki_among_the_code_a_hook_only_captures(among_code, editor):
    project, tree = among_code, worktree(among_code, "task")
    before = branches(project)
    project.fire("SessionEnd", **talk(project))
    project.fire("SessionEnd", **talk(project, tree))
    assert (branches(project), project.status(), editor.prompts) == (before, [], [])
    (line,) = [line for line in brief(project).splitlines() if "For the user" in line]
    assert "2 sessions wait" in line and "memwiki ingest" in line and "--own-branch" in line
    assert "2 sessions wait" in project.run("status").out
    project.run("ingest")
    assert has_all_facts(project) and "For the user" not in brief(project)


def test_a_packages_wiki_is_told_of_ingest_branches_and_writes_on_those(code, editor, home):
    package = Project(code.root / "src")
    package.run("install", "-C", ".")
    package.run("remember", "Refunds are nightly")
    editor.serve(package, sources=["claude-code"])
    package.home, package.count = home, 0
    talk(package)
    package.hook_run()
    assert "set `ingestBranches`" in package.run("context").out
    package.configure(ingestBranches=["main"])
    package.hook_run()
    assert has_all_facts(package) and "For the user" not in package.run("context").out


def test_the_daemon_leaves_another_worktrees_conversations_alone(among_code, editor):
    project, tree = among_code, worktree(among_code, "task")
    project.git("switch", "-c", "feature")
    talk(project)
    talk(project, tree)
    project.poll()
    assert "has 1 old" in project.text() and "has 2 old" not in project.text()
    assert "1 session waits" in project.run("context").out
    project.git("switch", "main")
    status = project.run("status").out
    assert "Not merged" in status and "1 observation on branch feature" in status


@pytest.mark.parametrize("obstacle", ["staged", "bisect", "detached", "unsigned", "setting"])
def test_what_stops_two_runs_is_in_the_brief_and_in_status(own, obstacle):
    own.write(own.wiki / "notes.txt", "A note\n")
    stop, mend, word = {
        "staged": (["add", "notes.txt"], ["reset"], "staged"),
        "bisect": (["bisect", "start"], ["bisect", "reset"], "bisect"),
        "detached": (["switch", "--detach"], ["switch", "memwiki"], "detached"),
        "unsigned": (["config", "commit.gpgSign", "1"], ["config", "commit.gpgSign", "0"], "sign"),
        "setting": (["status"], ["status"], "maxTokens"),
    }[obstacle]
    own.wiki_git("config", "gpg.program", "false")
    own.wiki_git(*stop)
    own.configure(maxTokens="many" if obstacle == "setting" else 4000)
    talk(own)
    own.hook_run()
    assert "For the user" not in own.run("context").out
    own.hook_run()
    (line,) = [line for line in own.run("context").out.splitlines() if "For the user" in line]
    assert word in line and word in own.run("status", code=None).out
    own.wiki_git(*mend)
    own.configure(maxTokens=4000)
    own.hook_run()
    assert has_all_facts(own) and "For the user" not in own.run("context").out


def test_a_signing_prompt_that_nobody_answers_holds_no_lock(own, monkeypatch, tmp_path):
    signer = own.write(tmp_path / "sign", "#!/bin/sh\nsleep 100\n")
    signer.chmod(0o755)
    own.wiki_git("config", "gpg.program", signer)
    own.wiki_git("config", "commit.gpgSign", "true")
    monkeypatch.setattr(wiki_repository, "SIGNING_SECONDS", 0.5)
    talk(own)
    own.hook_run()
    own.hook_run()
    assert not list((own.root / ".git").rglob("*.lock"))
    assert "unlock your key" in own.run("context").out


def test_a_quota_notice_is_told_and_tried_again_after_growing_pauses(own, editor, monkeypatch):
    editor.reply, now, tries = lambda _: "Spending limit reached", time.time() * 1000, []
    talk(own)
    for minutes in (0, 4, 6, 20, 27):
        monkeypatch.setattr(set_aside, "now_ms", lambda m=minutes: int(now + m * 60_000))
        editor.requests.clear()
        own.hook_run()
        tries.append(bool(editor.requests))
    assert tries == [True, False, True, False, True]
    assert "Spending limit reached" in brief(own) and "Spending limit" in own.run("status").out
    editor.reply = every_line
    monkeypatch.setattr(set_aside, "now_ms", lambda: int(now + DAY))
    own.hook_run()
    assert has_all_facts(own) and "For the user" not in brief(own)


def test_what_was_set_aside_is_not_tried_past_the_daily_cap(own, editor):
    editor.reply = lambda _: "No"
    talk(own)
    own.hook_run()
    own.configure(dailyTokenLimit=1)
    own.configure(".memwiki/state.json", due={})
    editor.requests.clear()
    own.hook_run()
    assert editor.requests == [] and "dailyTokenLimit" in brief(own)


@pytest.mark.parametrize("key", ["excludedPaths", "exclude", "exlcudePath", "redactPatterns"])
@pytest.mark.parametrize("file", [".memwiki/config.json", ".memwiki/wiki/memwiki.json"])
def test_a_misspelt_privacy_setting_stops_unattended_runs_at_once(own, editor, key, file):
    own.configure(file, **{key: ["vault/"]})
    talk(own)
    assert f"`{key}`" in brief(own) and f"`{key}`" in own.run("status").out
    assert editor.prompts == []
    assert key in own.run("ingest").err and has_all_facts(own)


def test_another_unknown_setting_stops_nothing(own):
    own.configure(colour="blue", maxToken=3)
    own.fire("SessionEnd", **talk(own))
    assert has_all_facts(own)


def test_a_hook_acts_while_its_pipe_is_still_open(own):
    own.run("remember", "Refunds are nightly", "--pin")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*MEMWIKI, "hook", "session-start"], cwd=own.root, **pipes) as hook:
        for piece in ('{"a": {}', f', "cwd": {json.dumps(str(own.root))}}}\n'):
            hook.stdin.write(piece)
            hook.stdin.flush()
            time.sleep(0.2)
        assert hook.wait(30) == 0 and "nightly" in hook.stdout.read()
    own.wait_for_hook_runs()


@pytest.mark.parametrize("handed", ["elsewhere", "gone", "another project"])
@pytest.mark.parametrize("known_by", ["its start", "its transcript"])
def test_a_hook_serves_the_sessions_project_whatever_folder_it_is_handed(
    own, tmp_path, handed, known_by
):
    other = Project.create(tmp_path / "other")
    other.run("remember", "Zebras are striped", "--pin")
    own.run("remember", "Refunds are nightly", "--pin")
    folder = {"elsewhere": tmp_path, "gone": tmp_path / "gone"}.get(handed, other.root)
    if known_by == "its start":
        own.fire("SessionStart", session_id="talk-1")
    given = talk(own) | {"cwd": str(folder)}
    given |= {"transcript_path": None} if known_by == "its start" else {}
    told = own.fire("SessionStart", source="compact", **given)
    own.fire("SessionEnd", **given)
    assert "nightly" in told and "Zebras" not in told and has_all_facts(own)


def edit(path):
    return "Edit", {"file_path": str(path)}, "ok", False


def second_repository(own, editor, root):
    root.mkdir()
    other = Project(root)
    other.git("init")
    other.write("main.py", "pass\n")
    other.commit()
    return with_hooks(other, editor, own.home)


def test_a_worktrees_folder_that_another_repository_reuses_gives_it_no_session(own, editor):
    other, tree = second_repository(own, editor, own.root.with_name("blog")), worktree(own, "fix")
    own.fire("SessionStart", session_id="talk-1", cwd=str(tree))
    talk(own, tree)
    own.git("worktree", "remove", tree)
    other.fire("SessionStart", cwd=str(worktree(other, "fix")))
    brief(own)
    assert "old ledgers" not in other.text() and has_all_facts(own)


def test_a_moved_repository_keeps_its_sessions_from_the_one_in_its_place(own, editor):
    own.fire("SessionStart", session_id="talk-1")
    talk(own)
    place, own.root = own.root, own.root.rename(own.root.with_name("moved"))
    brief(other := second_repository(own, editor, place))
    brief(own)
    assert "old ledgers" not in other.text() and has_all_facts(own)


def test_the_global_wiki_leaves_a_project_with_its_own_wiki_alone(own, editor, home, tmp_path):
    own.run("install", "--global")
    everywhere = Project(home / ".memwiki")
    everywhere.write("config.json", own.read(".memwiki/config.json"))
    (loose := tmp_path / "loose").mkdir()
    talk(own)
    talk(own, loose)
    assert f"for the wiki in {own.root}" in own.run("ingest", "--global").err
    assert "has 2 old" in everywhere.text() and "has 1 old" not in str(editor.prompts)


def test_one_sessions_hook_does_not_take_anothers_unfinished_turn(own, editor):
    given = talk(own, start=int(time.time() * 1000) - 70_000)
    brief(own)
    assert editor.prompts == [] and own.run("query", "ledgers").out
    own.fire("SessionEnd", **given)
    assert has_all_facts(own)


def test_the_brief_names_the_sessions_that_wait_for_a_model(own):
    own.configure(provider="offline")
    own.fire("SessionEnd", **talk(own))
    assert "1 session waits for a model" in brief(own)


def test_a_damaged_line_is_no_failure_of_the_runs(own):
    file = Path(talk(own)["transcript_path"])
    file.write_text(file.read_text().replace("\n", '\n{"type": "cut sho\n', 1))
    own.hook_run()
    own.hook_run()
    assert has_all_facts(own) and "For the user" not in own.run("context").out


def test_a_bare_repositorys_other_worktree_takes_the_session_of_one_that_is_gone(
    code, editor, home
):
    code.git("clone", "--bare", ".", "../shop.git")
    bare = Project(code.root.with_name("shop.git"))
    main = Project(worktree(bare, "trunk"))
    main.run("install", "--hooks")
    editor.serve(bare, sources=["claude-code"])
    main.home, main.count = home, 0
    main.fire("SessionStart", session_id="talk-1", cwd=str(tree := worktree(bare, "task")))
    given = talk(main, tree)
    bare.git("worktree", "remove", tree)
    main.fire("SessionEnd", **given)
    assert "has 1 old" in main.text(bare.root / ".memwiki/wiki")


@pytest.mark.parametrize("ends_in", ["", "pkg"])
def test_each_wiki_in_whose_folder_a_session_worked_gets_its_run(own, editor, ends_in):
    package = Project(own.write("pkg/main.py", "pass\n").parent)
    package.run("install", "-C", ".")
    editor.serve(package, sources=["claude-code"], ingestBranches=["main"])
    own.commit()
    given = talk(own, None, edit(package.root / "main.py"), edit(own.root / "src/billing/rules.py"))
    own.fire("SessionEnd", **given | {"cwd": str(own.root / ends_in)})
    assert has_all_facts(own) and "has 1 old" in package.text()


def test_a_teammate_who_has_not_installed_is_told_to(own, tmp_path):
    own.git("clone", "--bare", ".", tmp_path / "origin.git")
    own.git("remote", "add", "origin", tmp_path / "origin.git")
    own.run("sync")
    own.git("clone", tmp_path / "origin.git", tmp_path / "teammate")
    assert "Run `memwiki install`" in brief(Project(tmp_path / "teammate"))
