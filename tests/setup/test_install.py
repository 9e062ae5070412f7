import json

import pytest

from tests.project import Project, observation


def test_install_makes_the_layout_and_the_six_settings(project):
    for folder in ("entities", "sessions", "decisions", "topics", "skills"):
        assert (project.wiki / folder).is_dir()
    assert {"index.md", "log.md", "memwiki.json"} <= project.files().keys()
    assert list(json.loads(project.read(".memwiki/config.json")).items()) == [
        ("provider", "openrouter"),
        ("model", "openrouter/free"),
        ("baseUrl", "https://openrouter.ai/api/v1"),
        ("apiKeyEnv", "OPENROUTER_API_KEY"),
        ("claudeMemUrl", "http://127.0.0.1:37777"),
        ("maxTokens", 4096),
    ]
    state = json.loads(project.read(".memwiki/state.json"))
    assert state == {"last_ingested_epoch": 0, "content_hashes": {}}
    assert json.loads(project.read(".memwiki/aliases.json")) == {}


def test_installing_again_from_a_subfolder_changes_nothing(project):
    project.configure(model="mine")
    project.write("wiki/index.md", "My own index\n")
    before = project.files(".")
    project.run("install", cwd=project.root / "src/billing")
    assert project.files(".") == before


def test_gitignore_gains_one_line_in_its_own_line_ending(project):
    project.write(".gitignore", "dist\r\nnode_modules")
    project.run("install")
    project.run("install")
    assert project.read(".gitignore") == "dist\r\nnode_modules\r\n.memwiki/\r\n"


def test_install_takes_the_user_level_values(tmp_path, home):
    Project(home).write(".memwiki/config.json", '{"provider": "ollama", "maxTokens": 900}')
    config = json.loads(Project.create(tmp_path / "shop").read(".memwiki/config.json"))
    assert config["baseUrl"] == "http://localhost:11434/v1"
    assert (config["provider"], config["apiKeyEnv"], config["maxTokens"]) == ("ollama", "", 900)


def test_the_global_wiki_takes_every_project(project, home):
    project.run("install", "--global")
    project.offline(observation(1), observation(2, project="blog"), flags=["--global"])
    assert len(list((home / ".memwiki/wiki/sessions").iterdir())) == 2
    assert not project.files("wiki/sessions")
    brief = project.run("--global", "context", "--project", "blog").out
    assert "Billing rule 2" in brief
    assert "rule 1" not in brief


def test_dash_c_works_before_and_after_the_command(project, tmp_path):
    assert "0 errors" in project.run("-C", project.root, "lint", cwd=tmp_path).out
    assert "0 errors" in project.run("lint", "-C", project.root / "src", cwd=tmp_path).out
    assert "no such folder" in project.run("lint", "-C", "nowhere", code=2).err


def test_without_a_wiki_the_error_says_what_to_run(project, home):
    assert "memwiki install" in project.run("context", cwd=home, code=1).err


def test_outside_git_pages_are_written_and_nothing_fails(tmp_path):
    project = Project(tmp_path / "shop")
    project.root.mkdir()
    project.run("install")
    result = project.offline(observation(1))
    assert "Committed" not in result.out
    assert not result.err
    assert project.claims("entities/billing.md") == ["Billing applies rule 1 to invoices"]


LEAD = "Shop sells things to people online."


def described(tmp_path, files):
    project = Project(tmp_path / "shop")
    for name, text in files.items():
        project.write(name, text)
    project.git("init")
    project.write(".gitignore", ".memwiki/\n")
    project.commit()
    project.run("install")
    return project


def test_ingest_adds_to_the_page_that_install_started_and_commits_it(tmp_path):
    project = described(tmp_path, {"README.md": f"# Shop\n\n[![ci](x)](y)\n\n{LEAD}\n"})
    assert project.page("entities/shop.md").head.word("kind") == "repo"
    assert not project.findings()
    assert "Committed" in project.offline(observation(1)).out
    assert not project.status()
    assert not project.findings()
    assert list(project.files("wiki/entities")) == ["billing.md", "shop.md"]
    assert "[[entities/billing|" in project.read("wiki/entities/shop.md")
    project.write("README.md", "")
    assert LEAD in project.run("context").out.splitlines()[1]
    project.run("undo")
    assert not project.errors()


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("pyproject.toml", f'[project]\nname = "shop"\ndescription = "{LEAD}"', LEAD),
        ("package.json", '{"scripts": {"test": "vitest"}}', "has the scripts `test`"),
        ("Cargo.toml", '[package]\nname = "s"\n[dependencies]\nserde = "1"', "on `serde`"),
        ("go.mod", "module shop/api\n\nrequire (\n\tx.test/db v1.0.0\n)\n", "on `x.test/db`"),
        ("README.rst", f"Shop\n====\n\n.. image:: a.png\n\n{LEAD}\n".encode("utf-16"), LEAD),
    ],
)
def test_a_manifest_or_any_readme_starts_the_page(tmp_path, name, text, said):
    assert said in described(tmp_path, {name: text}).read("wiki/entities/shop.md")


def test_the_page_holds_nothing_private_or_from_outside(tmp_path):
    private = "<private>\n\nWe are about to be bought by a rival.\n\n</private>"
    project = described(tmp_path, {"README.md": f"{private}\n\n{LEAD} Key: ghp_{'a1B2' * 9}\n"})
    assert LEAD in project.text()
    assert not any(word in project.text() for word in ("rival", "ghp_"))
    (tmp_path / "outside.md").write_text(LEAD)
    other = Project(tmp_path / "other")
    other.write("package.json", "{ broken")
    (other.root / "README.md").symlink_to(tmp_path / "outside.md")
    other.run("install")
    assert not other.files("wiki/entities")


def test_a_deleted_project_page_stays_deleted_here_and_in_a_clone(tmp_path):
    project = described(tmp_path, {"README.md": LEAD})
    before = project.files()
    project.run("install")
    assert project.files() == before
    (project.wiki / "entities/shop.md").unlink()
    project.run("install")
    project.commit()
    clone = project.clone(tmp_path / "clone")
    assert not project.files("wiki/entities")
    assert not clone.status()


def test_each_claim_of_the_first_page_cites_its_file(tmp_path):
    project = described(tmp_path, {"README.md": LEAD, "package.json": '{"name": "shop"}'})
    cited = [claim.citations[0].target for _, claim in project.page("entities/shop.md").claims()]
    assert cited == ["../../README.md", "../../package.json"]
    (project.root / "README.md").unlink()
    assert not project.findings()
