import os
import subprocess
import sys

import pytest

from memwiki.store.journal import writer_lock
from memwiki.store.workspace import find_workspace
from tests.project import MEMWIKI, Project, observation, page_text

BILLING = "wiki/entities/billing.md"


@pytest.fixture
def wiki(project):
    project.offline(observation(1, "Billing rounds every invoice to whole cents"))
    return project


def test_note_goes_on_the_page_it_names_and_stays_a_persons(wiki):
    done = wiki.run("remember", "Ask finance before changing billing")
    assert BILLING in done.out.replace(os.sep, "/") and "Committed" in done.out
    assert "Already" in wiki.run("remember", "Ask finance before changing billing").out
    wiki.run("remember", "Invoices get rounded to whole cents by law")
    wiki.offline(observation(2))
    notes = "## Notes\n\n- Ask finance before changing billing\n- Invoices get rounded to whole"
    assert notes in wiki.read(BILLING)
    assert "authored_by: mixed" in wiki.read(BILLING)
    assert "Ask finance" in wiki.run("context").out
    assert not wiki.status() and not wiki.findings()


def test_note_about_nothing_known_goes_on_the_projects_page(wiki):
    assert "shop.md" in wiki.run("remember", "Releases go out on Tuesdays").out


@pytest.mark.parametrize(
    ("name", "path"),
    [("Release train", "topics/release-train"), ("skills/ship-it", "skills/ship-it")],
)
def test_named_page_is_made(wiki, name, path):
    assert "one is made" in wiki.run("remember", "Tag first", "--page", name).err
    assert "- Tag first\n" in wiki.read(f"wiki/{path}.md")
    assert not wiki.errors()


def test_page_of_another_layer_is_written_there(wiki):
    wiki.run("remember", "My salary is low", "--page", "user:notes")
    assert "salary" not in wiki.text() and "[user] My salary" in wiki.run("context").out


def test_pinned_note_is_in_every_context(wiki):
    wiki.run("remember", "Never push to main", "--pin")
    for flags in ([], ["--max-tokens", "60"], ["--for", "invoice cents"], ["--for", "weather"]):
        assert "Never push to main" in wiki.run("context", *flags).out
    assert not wiki.findings()


@pytest.mark.parametrize(
    "text",
    ["<!-- human:end --> a", "a <!--mw:0123456789ab:012345-->", "# a\n---\nb", "a\n```\nb\n```"],
)
def test_note_cannot_break_its_page(wiki, text):
    claims = wiki.claims("entities/billing.md")
    wiki.run("remember", text, "--page", "billing")
    wiki.offline(observation(2, "Billing runs at night"))
    assert set(claims) < set(wiki.claims("entities/billing.md"))
    assert not wiki.errors()


@pytest.mark.parametrize("text", [" ", "<private>a secret</private>", "```\nopen", "x" * 10_001])
def test_unusable_note_is_refused(wiki, text):
    before = wiki.files()
    wiki.run("remember", text, code=2)
    assert wiki.files() == before


def test_secret_is_redacted(wiki):
    key = "ghp_" + "a1B2" * 9
    assert "redacted" in wiki.run("remember", f"The bot's token is {key}").err
    assert key not in wiki.text()


def test_line_endings_and_other_bytes_stay(wiki):
    text = page_text("Mail", "Sends mail.").replace("\n", "\r\n")
    wiki.write("wiki/entities/mail.md", text)
    wiki.run("remember", "Mail is slow")
    body = wiki.read("wiki/entities/mail.md").partition("# Mail")[2]
    assert body == "\r\n\r\nSends mail.\r\n\r\n## Notes\r\n\r\n- Mail is slow\r\n"


def test_note_is_filed_while_an_ingest_holds_the_lock(wiki):
    with writer_lock(find_workspace(wiki.root), "ingest", print):
        done = wiki.start("remember", "Billing is frozen in December")
        assert "yours to commit" in done.communicate()[1] and done.returncode == 0
    assert "frozen in December" in wiki.read(BILLING)


def test_list_show_and_edit_take_any_name(wiki, monkeypatch):
    wiki.write("wiki/entities/job-queue.md", page_text("Job queue", "Runs jobs.", aliases="[mq]"))
    wiki.run("remember", "Jobs bore me", "--scope", "user")
    listed = wiki.run("list", "--json").json()
    assert {("entities/job-queue.md", "project"), ("topics/notes.md", "user")} < {
        (row["slug"], row["layer"]) for row in listed
    }
    assert [row["type"] for row in wiki.run("list", "sessions", "--json").json()] == ["session"]
    script = wiki.write(
        "../editor.py", "import sys; open(sys.argv[1], 'a').write('[[nowhere]]\\n')"
    )
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", f'"{sys.executable}" "{script}"')
    for name in ("Job Queue", "mq", "job-queue", "entities/job-queue.md"):
        assert "Job queue" in wiki.run("list", name).out
        assert "Runs jobs." in wiki.run("show", name).out
        assert "error broken_link" in wiki.run("edit", name, code=1).out
    for command in ("list", "show", "edit"):
        assert "Did you mean “Job queue”" in wiki.run(command, "job qeue", code=1).err
    monkeypatch.setenv("EDITOR", "no-such-editor")
    assert "Set EDITOR" in wiki.run("edit", "mq", code=1).err


def test_shell_completes_page_names(wiki):
    asked = {
        "_MEMWIKI_COMPLETE": "complete_bash",
        "COMP_WORDS": "memwiki show bi",
        "COMP_CWORD": "2",
    }
    done = subprocess.run(MEMWIKI, cwd=wiki.root, env=os.environ | asked, capture_output=True)
    assert done.stdout.split() == [b"billing"]


def test_clone_with_another_name_uses_the_projects_page_and_is_told_to_install(wiki, tmp_path):
    wiki.git("clone", wiki.root, tmp_path / "store")
    done = Project(tmp_path / "store").run("remember", "Releases go out on Tuesdays")
    assert "shop.md" in done.out and "memwiki install" in done.err


@pytest.mark.parametrize(
    "note", ["42.", "404) is returned for a deleted invoice", "2. Mahnung goes out by post"]
)
def test_a_number_that_opens_a_note_is_part_of_it(wiki, note):
    wiki.run("remember", note)
    assert f"- {note}" in wiki.run("context").out
    assert "Already" in wiki.run("remember", note).out
