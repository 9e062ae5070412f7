import json

import pytest
import yaml

from tests.project import Project, observation, page_text, shared

BILLING = "wiki/entities/billing.md"
KEY = "ghp_" + "a1B2" * 9


@pytest.fixture
def notes(tmp_path):
    return Project(tmp_path / "notes")


def assert_repeat_changes_nothing(project, *arguments):
    before = project.files(), project.head()
    assert "Nothing new" in project.run("import", *arguments).out
    assert (project.files(), project.head()) == before


def test_an_export_comes_back_byte_for_byte_and_is_not_ingested_again(project, tmp_path):
    project.offline(observation(1), observation(2))
    project.write("wiki/topics/wide.md", page_text("Wide").replace("\n", "\r\n").encode("utf-16"))
    project.write("wiki/topics/笔记.md", b"\xef\xbb\xbfcaf\xe9\r")
    project.write("wiki/film.bin", bytes(range(256)) * 20_000)
    project.write("wiki/.prompts/editor.md", "Be brief.")
    project.configure("wiki/memwiki.json", excludePaths=["secrets/"])
    project.run("export", tmp_path / "all.json")
    assert project.run("export").out.encode() == (tmp_path / "all.json").read_bytes()
    other = Project.create(tmp_path / "elsewhere/shop")
    other.write("README.md", "Shop sells things to people online.")
    other.run("install")
    other.run("import", tmp_path / "all.json")
    assert other.files() == project.files()
    assert other.status() == ["?? README.md", "?? wiki/film.bin"]
    assert "Nothing new" in other.offline(observation(1), observation(2)).out
    assert_repeat_changes_nothing(other, tmp_path / "all.json")


def test_importing_over_pages_keeps_the_text_of_both_sides(project, tmp_path):
    project.offline(observation(1))
    other = project.clone(tmp_path / "elsewhere/shop")
    for side, name in ((project, "ours"), (other, "theirs")):
        side.edit(BILLING, "rule 1 to invoices", f"rule 1 to {name}")
        side.edit(BILLING, "aliases:", f"owner: {name}\naliases:")
        side.write(
            BILLING, side.read(BILLING) + f"\nA note of {name}.\n\n```\n{name}\n\nrun\n```\n"
        )
        side.write("wiki/index.md", side.read("wiki/index.md") + f"\nIndex of {name}.\n")
        side.write("wiki/logo.png", name)
        side.commit()
    other.offline(observation(2))
    other.run("export", tmp_path / "all.json")
    project.run("mv", "billing", "invoicing")
    project.run("import", tmp_path / "all.json")
    page = project.read("wiki/entities/invoicing.md")
    for name in ("ours", "theirs"):
        for text in ("rule 1 to {}", "owner: {}", "A note of {}.", "```\n{}\n\nrun\n```"):
            assert page.count(text.format(name)) == 1
        assert f"Index of {name}." in project.read("wiki/index.md")
        assert name.encode() in project.files().values()
    assert "rule 2" in page
    assert not project.errors()
    assert not project.status()
    assert_repeat_changes_nothing(project, tmp_path / "all.json")


@pytest.mark.parametrize(
    "path", ["../x.md", "/x.md", "a/../../x.md", ".git/config", "a\\..\\x", "C:/x", "", "ok.md/x"]
)
def test_no_path_in_an_export_leads_out_of_the_wiki(project, path):
    files = {"ok.md": {"text": "Fine"}, path: {"text": "x"}}
    project.write("in.json", json.dumps({"format": "memwiki-export", "version": 1, "files": files}))
    assert "no path in a wiki" in project.run("import", "in.json", code=1).err
    assert "ok.md" not in project.files()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"format": "memwiki-export", "version": 2}', "newer memwiki"),
        ('{"format": "memwiki-export", "version": 1, "fi', "not valid JSON"),
        ('{"format": "memwiki-export", "version": 1, "files": {"a": 1}}', "damaged"),
        ('[{"id": 1}]', "ingest --from"),
        ("\x89PNG\0\0\0", "neither markdown"),
        ("", "no markdown"),
    ],
)
def test_what_cannot_be_imported_is_refused_with_its_cause(project, content, cause):
    project.write("given", content)
    assert cause in project.run("import", "given", code=1).err


def test_an_older_export_does_not_bring_back_a_forgotten_claim(project):
    project.offline(observation(1, "Billing rounds each invoice up", "Billing runs at midnight"))
    project.run("export", "all.json")
    claims = project.page("entities/billing.md").claims()
    project.run("forget", next(c.id for _, c in claims if "midnight" in c.text), "--yes")
    project.run("import", "all.json")
    assert "midnight" not in project.text()
    assert "rounds each invoice" in project.read(BILLING)


def test_export_overwrites_only_an_export(project):
    project.run("export", "all.json")
    project.run("export", "all.json")
    assert "not an export" in project.run("export", ".gitignore", code=1).err
    assert "inside the wiki" in project.run("export", "wiki/all.json", code=1).err


def test_a_personal_export_enters_the_project_only_by_name(project, notes, tmp_path):
    notes.write("tea.md", "I drink oolong.")
    project.run("import", notes.root, "--scope", "user")
    project.run("export", tmp_path / "me.json", "--scope", "user")
    assert "--scope user" in project.run("import", tmp_path / "me.json", code=2).err
    project.run("import", tmp_path / "me.json", "--agent", "reviewer")
    assert "oolong" in project.run("export", "--agent", "reviewer").out
    assert "oolong" not in project.text()


def test_a_folder_becomes_clean_pages_whose_links_still_lead_there(project, notes):
    notes.write("Home Page.md", "[a](api/Setup.md#top) [[web/Setup]] [[部署 指南]] ![](img/a.png)")
    notes.write("api/Setup.md", "---\ntitle: Setup: the API\ntype: concept\n---\nRun the API.")
    notes.write("web/Setup.md", "---\ntags: [open\nid: 7\n---\r\nRun the site.".encode("utf-16"))
    notes.write("部署 指南.md", "---\ntype: entity\nkind: guide\n---\n[[Home Page]]")
    notes.write("img/a.png", b"\x89PNG")
    notes.write("lone.md", "Nothing links here.")
    (notes.root / "link.md").symlink_to(project.write("outside.md", "Not in the folder."))
    before = project.files()
    assert "topics/web-setup.md" in project.run("import", notes.root, "--dry-run").out
    assert project.files() == before
    project.run("import", notes.root)
    assert not project.findings()
    assert "[a](setup.md#top) [[topics/web-setup]]" in project.read("wiki/topics/home-page.md")
    assert project.page("topics/setup.md").title == "Setup: the API"
    assert 'tags: "[open"' in project.read("wiki/topics/web-setup.md")
    assert "source_kind: guide" in project.read("wiki/entities/部署-指南.md")
    assert "Not in the folder" not in project.text()
    assert_repeat_changes_nothing(project, notes.root)
    assert_repeat_changes_nothing(project, notes.root.rename(notes.root.with_name("moved")))


def test_imported_text_is_redacted_and_is_never_the_machines(project, notes):
    project.offline(observation(1))
    extra = f"\nUse {KEY}.\n\n<private>\n\nA rival.\n\n</private>\n<!-- human:start -->\n"
    notes.write("copy.md", project.read(BILLING) + extra)
    assert "redacted" in project.run("import", notes.root).err
    page = project.page("entities/copy.md")
    assert page.head.word("authored_by") == "human"
    assert not list(page.claims())
    assert page.is_closed
    assert not any(word in project.text() for word in (KEY, "rival"))


def test_a_changed_source_updates_its_page_and_keeps_edits_made_since(project, tmp_path):
    project.write("CLAUDE.md", "# shop\n\nUse tabs.\n\nTest first.\n\nShip on Monday.\n\nOld.\n")
    assert "pinned: true" in project.run("import", "CLAUDE.md").out
    assert "pinned" not in project.text("wiki/topics")
    project.run("mv", "topics/claude-md", "topics/rules")
    project.edit("wiki/topics/rules.md", "Test first.", "Test first, always.")
    project.edit("wiki/topics/rules.md", "Monday", "Tuesday")
    project.commit()
    clone = project.clone(tmp_path / "clone")
    clone.write("CLAUDE.md", "# shop\n\nUse spaces.\n\nTest first.\n\nShip on Friday.\n")
    assert "both are kept" in clone.run("import", "CLAUDE.md").err
    assert list(clone.files("wiki/topics")) == ["rules.md"]
    assert clone.read("wiki/topics/rules.md").endswith(
        "Use spaces.\n\nTest first, always.\n\nShip on Tuesday.\n\nShip on Friday.\n"
    )
    assert_repeat_changes_nothing(clone, "CLAUDE.md")


def test_a_deleted_page_comes_back_only_when_asked_for(project, notes):
    notes.write("one.md", "One.")
    notes.write("two.md", "Two.")
    project.run("import", notes.root)
    for name in ("one", "two"):
        (project.wiki / f"topics/{name}.md").unlink()
    project.run("import", notes.root)
    (project.wiki / "topics/two.md").unlink()
    assert_repeat_changes_nothing(project, notes.root)
    project.run("import", notes.root / "two.md")
    assert list(project.files("wiki/topics")) == ["one.md", "two.md"]


@pytest.mark.parametrize("name", ["kepano-obsidian", "wxj-llm-wiki"])
def test_a_real_wiki_gains_no_broken_link_and_no_invalid_page(project, tmp_path, name):
    source = Project(shared(f"wikis/{name}"))
    raw = Project.create(tmp_path / "raw")
    for path, data in source.files(".").items():
        raw.write(f"wiki/{'old-' * (path in ('index.md', 'log.md'))}{path}", data)
    project.run("import", source.root)
    before, after = ([rule for _, _, rule in side.findings()] for side in (raw, project))
    assert set(after) <= {"broken_link", "fuzzy_duplicate", "oversized"}
    assert after.count("broken_link") <= before.count("broken_link")
    assert_repeat_changes_nothing(project, source.root)


def test_skills_are_valid_and_hold_only_the_current_steps(harbor):
    harbor.write(
        "wiki/skills/部署.md",
        page_text("部署", "1. Ask [[a/ops|Ops]].\n\n## Superseded\n\n- Use FTP.", type="skill"),
    )
    step = (
        "1. Tag it. ([2026-03-02](../sessions/2026-03-02-84097828.md))<!--mw:0123456789ab:abcdef-->"
    )
    harbor.write("wiki/skills/release.md", page_text("Release", step, type="skill"))
    harbor.run("export", "--skills", "out")
    skills = harbor.files("out")
    assert len(skills) == len(harbor.files("wiki/skills")) > 1
    for path, data in skills.items():
        _, head, body = data.decode().split("---\n", 2)
        values = yaml.safe_load(head)
        assert path == f"{values['name']}/SKILL.md"
        assert values["name"].isascii()
        assert 0 < len(values["description"]) <= 1024
        assert "1. " in body
        assert not any(text in body for text in ("<!--", "sessions/", "[[", "FTP", "Superseded"))


def test_a_skill_file_is_renewed_unless_a_person_made_or_changed_it(project):
    for name in ("Build", "Ship", "Test"):
        project.write(f"wiki/skills/{name.lower()}.md", page_text(name, "1. Old.", type="skill"))
    project.write("out/test/SKILL.md", "Mine.")
    project.run("export", "--skills", "out")
    project.edit("out/ship/SKILL.md", "Old.", "Edited.")
    project.edit("wiki/skills/build.md", "Old.", "New.")
    assert project.run("export", "--skills", "out").err.count("Kept") == 2
    assert "1. New." in project.read("out/build/SKILL.md")
    assert "1. Edited." in project.read("out/ship/SKILL.md")
    assert project.read("out/test/SKILL.md") == "Mine."


def test_decision_records_become_decisions_with_their_status(project):
    records = {
        "0001-use-mongo": "# 1. Use Mongo\n\n## Status\n\nSuperseded by [2](0002-use-sqlite.md)\n",
        "0002-use-sqlite": "# 2. Use SQLite\n\n## Status\n\nAccepted\n\nSupersedes 1\n",
        "use-redis": "---\nstatus: rejected\n---\n# Use Redis\n",
        "use-files": "# Use files\n\n* Status: proposed\n",
    }
    for name, text in records.items():
        store = name.rpartition("-")[2]
        project.write(
            f"docs/decisions/{name}.md", f"{text}\n## Decision\n\nOrders are stored in {store}.\n"
        )
    project.write("docs/decisions/notes.md", "---\nstatus: draft\n---\n# Notes\n\nNot a record.\n")
    project.run("import", "docs/decisions")
    statuses = [project.page(f"decisions/{name}.md").head.word("status") for name in records]
    assert statuses == ["superseded", "accepted", "superseded", "proposed"]
    assert "source_status: rejected" in project.read("wiki/decisions/use-redis.md")
    told = project.run("context", "--for", "Where are orders stored?").out
    assert "in sqlite" in told and "in mongo" not in told and "in redis" not in told
    assert list(project.files("wiki/topics")) == ["notes.md"] and not project.errors()


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("role.md", "---\nname: Role\ntype: user\n---\n"),
        ("role.md", "---\nname: Role\nmetadata:\n  type: user\n---\n"),
        ("role.md", "---\ndescription: Who: me\nmetadata: {type: User}\n---\n"),
        ("CLAUDE.local.md", ""),
        ("USER.md", ""),
    ],
)
def test_an_agents_notes_about_the_person_go_to_the_user_layer(project, notes, home, name, head):
    notes.write(name, f"{head}I drink oolong.")
    notes.write("deploys.md", "---\nmetadata:\n  type: project\n---\nDeploys are on Tuesdays.")
    notes.write("MEMORY.md", f"- [Role]({name}) — drinks oolong\n- [Deploys](deploys.md) — when\n")
    said = project.run("import", notes.root, "--dry-run").out
    assert "Would import into the user layer: 1 new file" in said
    assert not (home / ".memwiki/wiki").exists()
    project.run("import", notes.root)
    assert "Tuesdays" in project.text() and project.errors() == []
    assert "oolong" in project.run("query", "oolong").out
    for again in (notes.root, notes.root / name, notes.root / "MEMORY.md"):
        assert "Nothing new" in project.run("import", again).out
    assert "oolong" not in project.text() + project.git("log", "-p")


def test_ones_own_instructions_enter_the_project_only_by_name(project, home):
    file, before = project.write(home / ".claude/CLAUDE.md", "I drink oolong."), project.files()
    assert "about you" in project.run("import", file).out and project.files() == before
    project.run("import", file, "--scope", "project")
    assert "oolong" in project.text()


def test_a_note_that_is_not_text_is_named_and_the_rest_imported(project):
    project.write("../notes/menu.md", "# Menu\n\nThe café charges 5 €.\n".encode("cp1252"))
    folder = project.write("../notes/hours.md", "# Hours\n\nOpen daily.\n").parent
    assert "menu.md: it is not UTF-8" in project.run("import", folder).err
    assert "Open daily." in project.text() and "charges" not in project.text()
