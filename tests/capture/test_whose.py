"""A repository's own sessions are taken or named, whatever its layout of worktrees."""

import shutil

import pytest

from tests.project import Project

WORDS = "The zebra job is slow"


def beside(project, folder):
    project.git("worktree", "add", folder / "feature")
    return project.root, folder / "feature"


def bare(project, folder):
    project.git("clone", "--bare", project.root, folder / "shop.git")
    for name in ("main", "feature"):
        project.git("-C", folder / "shop.git", "worktree", "add", f"../{name}")
    return folder / "main", folder / "feature"


def bare_with_a_pointer(project, folder):
    project.git("clone", "--bare", project.root, folder / "shop/.bare")
    (folder / "shop/.git").write_text("gitdir: ./.bare\n")
    project.git("-C", folder / "shop", "worktree", "add", "main")
    return folder / "shop/main", folder / "shop"


def separate_git_folder(project, folder):
    project.git("clone", "--separate-git-dir", folder / "elsewhere", project.root, folder / "shop")
    project.git("-C", folder / "shop", "worktree", "add", "../feature")
    return folder / "shop", folder / "feature"


def submodule(project, folder):
    project.git("init", folder / "outer")
    adding = ("-c", "protocol.file.allow=always", "submodule", "add", project.root, "shop")
    project.git("-C", folder / "outer", *adding)
    project.git("-C", folder / "outer/shop", "worktree", "add", "../../feature")
    return folder / "outer/shop", folder / "feature"


@pytest.mark.parametrize(
    "layout", [beside, bare, bare_with_a_pointer, separate_git_folder, submodule]
)
def test_all_worktrees_share_their_sessions(agent, tmp_path, layout):
    (folder := tmp_path / "layout").mkdir()
    here, there = layout(agent.project, folder)
    agent.talk(WORDS, folder=there)
    agent.talk("The giraffe job is slow", session="own", folder=here)
    roots = [root for root in (here, there) if (root / "wiki").exists()]
    for project in map(Project, roots):
        project.run("install", "--provider", "offline", "--hooks")
        done = project.run("ingest")
        assert ("2 turns" in done.out, done.err) == (True, "")
        assert WORDS in project.run("query", "zebra").out
    assert len(list(tmp_path.rglob("memwiki-conversations"))) == 1


def test_a_worktree_is_found_without_running_git_and_also_once_its_folder_is_gone(
    agent, tmp_path, monkeypatch
):
    _, there = beside(agent.project, tmp_path)
    agent.talk(WORDS, ("Edit", {"file_path": f"{there}/src/a.py"}, "ok", False), folder=there)
    shutil.rmtree(there)
    monkeypatch.setattr("memwiki.git.run._READ_SECONDS", 0)
    assert "1 turn" in agent.capture().out
    assert "Edited src/a.py" in agent.found("edited")[0]["snippet"]


def test_a_session_stays_ours_after_its_worktree_is_removed(agent, tmp_path):
    _, there = beside(agent.project, tmp_path)
    agent.talk(WORDS, folder=there)
    agent.capture()
    agent.talk(WORDS, "And the giraffe job too", folder=there)
    agent.project.git("worktree", "remove", there)
    assert "2 turns" in agent.capture().out


def test_a_repository_inside_this_one_and_a_namesake_are_other_projects(agent, tmp_path):
    inner = Project.create(agent.project.root / "vendor/lib")
    namesake = Project.create(tmp_path / "other/shop")
    agent.talk("Our own work")
    agent.talk(WORDS, session="inner", folder=inner.root)
    theirs = agent.talk(WORDS, session="namesake", folder=namesake.root)
    agent.capture()
    assert "namesake" in agent.capture("--from", theirs, code=1).err
    assert agent.found("work") and not agent.found("zebra")


def test_an_older_copy_of_a_transcript_takes_nothing_away(agent, tmp_path):
    copy = shutil.copy(agent.talk("Our own work"), tmp_path / "copy.jsonl")
    agent.talk("Our own work", ("assistant", "It is done."), WORDS)
    agent.capture()
    assert "2 turns" in agent.capture("--from", copy).out
    assert agent.found("zebra") and agent.found("done")
