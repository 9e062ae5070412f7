"""What `install` finds around the wiki: ignore rules, packages, sites and namesakes."""

import json
import shutil

import pytest

from tests.project import Project, observation


@pytest.fixture
def bare(project):
    """A repository with no wiki yet."""
    shutil.rmtree(project.wiki)
    return project


@pytest.mark.parametrize("rule", ["*.jsonl", "sessions/", "skills"])
def test_an_ignored_part_is_told_at_once(project, rule):
    project.write(".gitignore", f".memwiki/\n{rule}\n")
    assert f"`{rule}` in .gitignore:2" in project.run("install").err
    if rule != "skills":
        assert f"`{rule}` in .gitignore:2" in project.offline(observation(1)).err


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"package.json": {"name": "a"}}, "wiki/.npmignore"),
        ({"package.json": {"name": "a", "files": ["**/*.md"]}}, "`!wiki` to `files`"),
        ({"package.json": {"name": "a", "files": ["lib"]}}, ""),
        ({"package.json": {"name": "a", "private": True}}, ""),
        ({"package.json": {"name": "a"}, ".npmignore": "/wiki/\n"}, ""),
        ({"package.json": "{ not JSON"}, ""),
        ({"Cargo.toml": '[package]\nname = "a"\n'}, "`exclude` in Cargo.toml"),
        ({"Cargo.toml": '[package]\nname = "a"\nexclude = ["/wiki"]\n'}, ""),
        ({"pyproject.toml": '[build-system]\nrequires = ["hatchling"]\n'}, "from the sdist"),
        ({"_config.yml": "title: A\n"}, "`exclude:` in _config.yml"),
        ({"_config.yml": "exclude: [wiki]\n"}, ""),
        ({".nojekyll": ""}, "--own-branch"),
    ],
)
def test_install_says_what_would_publish_the_wiki(bare, files, advice):
    for name, content in files.items():
        bare.write(name, content if isinstance(content, str) else json.dumps(content))
    said = bare.run("install").err
    assert advice in said and ("would publish the wiki" in said) == bool(advice)


def test_a_submodule_that_is_not_fetched_is_left_empty(bare, tmp_path):
    notes = Project.create(tmp_path / "notes")
    bare.git("-c", "protocol.file.allow=always", "submodule", "add", notes.root, "wiki")
    bare.commit()
    bare.git("clone", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    assert "submodule" in clone.run("install", code=1).err
    clone.git("-c", "protocol.file.allow=always", "submodule", "update", "--init")
    assert clone.status() == []


def test_a_package_named_wiki_is_left_alone(bare):
    bare.write("wiki/__init__.py", "")
    assert "holds code (__init__.py)" in bare.run("install", code=1).err
    assert list(bare.files()) == ["__init__.py"]


def test_notes_that_are_there_are_named_and_kept(bare):
    bare.write("wiki/Home.md", "# Home\n")
    assert "already held 1 page" in bare.run("install").out
    assert bare.read("wiki/Home.md") == "# Home\n"


def test_a_wiki_that_exists_gains_linter_settings_only_where_they_are_needed(project):
    for name in (".prettierrc.json", ".markdownlint.json"):
        (project.wiki / name).unlink()
    project.run("install")
    assert ".prettierrc.json" not in project.files()
    project.write("package.json", '{"private": true, "devDependencies": {"prettier": "3"}}')
    project.run("install")
    assert ".prettierrc.json" in project.files()
