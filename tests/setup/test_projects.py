import json

import pytest

from tests.project import Project, observation
from tests.scripted import Server


@pytest.fixture
def namesake(tmp_path):
    other = Project.create(tmp_path / "elsewhere" / "shop")
    other.write("theirs.py", "")
    return other


def touching(number, *paths, **fields):
    return observation(number, files_modified=json.dumps(list(map(str, paths))), **fields)


def test_register_lists_each_repository_once(project, namesake, home):
    project.run("register", cwd=project.root / "src")
    project.run("register", project.root)
    assert "also called shop" in project.run("register", namesake.root).err
    listed = {"shop": {"path": str(project.root)}, "shop-2": {"path": str(namesake.root)}}
    assert json.loads((home / ".memwiki/projects.json").read_text()) == {"projects": listed}
    assert project.run("projects", "--json").json() == {"projects": listed}
    assert "No such folder" in project.run("register", "nowhere", code=1).err


def test_a_damaged_list_is_named_and_not_overwritten(project, home):
    Project(home).write(".memwiki/projects.json", '{"projects": ["shop"]}')
    assert "projects.json" in project.run("register", code=1).err


def test_two_repositories_with_one_name_and_a_worktree_are_two_projects(
    project, namesake, tmp_path
):
    project.git("worktree", "add", "-b", "fix", str(tmp_path / "fix"))
    rows = [
        touching(1, project.root / "src/a.py"),
        touching(2, tmp_path / "fix/src/a.py", project="shop/fix"),
        touching(3, namesake.root / "src/a.py"),
        touching(4, memory_session_id="session-3"),
        touching(5, "theirs.py"),
    ]
    assert "Leaving out 2 sessions" in project.offline(*rows).err
    assert "Leaving out 2 sessions" in namesake.offline(*rows).err
    for side, numbers in ((project, "12"), (namesake, "345")):
        assert [n for n in "12345" if f"rule {n}" in side.text()] == list(numbers)


def test_where_no_path_tells_them_apart_ingest_warns(project, namesake):
    project.run("register", namesake.root)
    assert "no file path tells" in project.offline(observation(1)).err


def test_a_second_clone_is_no_namesake(project, tmp_path):
    clone = project.clone(tmp_path / "clone" / "shop")
    clone.offline(observation(2))
    assert not clone.offline(touching(1, project.root / "src/a.py")).err


def test_status_names_each_problem_with_its_mend_and_never_the_key(project, monkeypatch):
    with Server(None) as server:
        project.configure(claudeMemUrl=server.url)
    project.git("config", "--remove-section", "merge.memwiki")
    project.write("wiki/topics/odd.md", "---\ntitle: Fix: x\n---\n")
    mends = " ".join(
        problem["mend"] for problem in project.run("status", "--json").json()["problems"]
    )
    for mend in (
        "memwiki lint",
        "OPENROUTER_API_KEY",
        "claudeMemUrl",
        "install --hooks",
        "`memwiki install`",
    ):
        assert mend in mends
    monkeypatch.setenv("LLM_API_KEY", "very-private")
    shown = project.run("status").out
    assert all(part in shown for part in ("from LLM_API_KEY", "does not answer", "not running"))
    assert "very-private" not in shown
