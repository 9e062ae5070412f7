"""`forget --matching`, and how far forgetting reaches and holds."""

import json

import pytest

from memwiki.fronts.told import Told
from tests.conversations import claude_lines, said
from tests.git.test_git import unattended
from tests.project import Project, observation, page_text

ROWS = [
    observation(1, "Billing rounds up", "Billing exports to Blue Heron each night"),
    observation(
        2,
        "The client retries twice",
        title="BlueHeron client",
        files_modified='["src/blue_heron/a.py"]',
    ),
    observation(3, "It is cheaper than the rest", type="decision", title="Host with blue-heron"),
]


def traces(project, folder=None):
    files = project.files(folder).items()
    return [path for path, data in files if b"heron" in (path.encode() + data).lower()]


@pytest.fixture
def wiki(project):
    project.offline(*ROWS)
    body = "Ours.\n\n- Ask Blue Heron.\n- See ![](blue-heron.png)\n\n"
    body += "<!-- blueheron -->\n\n## Blue Heron\n\nKept."
    project.write(
        "wiki/topics/mine.md", page_text("Mine", body, type="topic", tags="[a, BlueHeron]")
    )
    project.write("wiki/topics/blue-heron.png", b"picture")
    project.commit()
    return project


def test_all_that_has_the_text_is_shown_and_goes(wiki):
    wiki.run("show", "decisions/host-with-blue-heron")
    shown = wiki.run("forget", "--matching", "Blue Heron", code=1).out
    assert all(path in shown for path in traces(wiki)) and "(by a person) Ask Blue Heron." in shown
    wiki.run("forget", "--matching", "Blue Heron", "--yes")
    assert traces(wiki) == traces(wiki, ".memwiki") == wiki.status() == wiki.errors() == []
    assert "heron" not in wiki.git("log", "-1").lower()
    for words in (
        "Billing rounds up",
        "retries twice",
        "It is cheaper",
        "Ours.",
        "Kept.",
        "picture",
    ):
        assert words in wiki.text()
    assert "Nothing new" in wiki.offline(*ROWS).out


def test_it_stays_out_of_later_ingests_in_every_clone(wiki, tmp_path):
    wiki.run("forget", "--matching", "Blue Heron", "--yes")
    clone = wiki.clone(tmp_path / "clone" / "shop")
    facts = "Billing pays BLUEHERON_API in euros. Billing keeps cents.", "A blue sky and a heron"
    clone.offline(observation(4, *facts, files_read='["lib/myblueheronlib.py"]'))
    assert "Billing keeps cents" in clone.text() and "A blue sky and a heron" in clone.text()
    assert "blueheron" not in clone.text().lower()


def test_a_log_line_stays_out_after_a_pull_and_an_import(project, tmp_path):
    project.offline(ROWS[1])
    project.run("export", tmp_path / "old.json")
    clone = project.clone(tmp_path / "clone" / "shop")
    clone.offline(observation(9))
    project.run("forget", "--matching", "Blue Heron", "--yes")
    clone.git("pull", "--no-rebase")
    clone.offline(observation(9))
    project.run("import", tmp_path / "old.json")
    assert "heron" not in (clone.read("wiki/log.md") + project.read("wiki/log.md")).lower()


def test_a_short_name_counts_only_as_a_word(project):
    project.offline(
        observation(1, "Billing cannot round", "Billing is for Ann", "Billing has annBot")
    )
    assert "as a word: cannot" in project.run("forget", "--matching", "Ann", "--yes").out
    project.offline(observation(2, "Billing needs planning", "Billing mails ANN daily"))
    assert project.claims("entities/billing.md") == [
        "Billing cannot round",
        "Billing needs planning",
    ]


@pytest.mark.parametrize("name", ["Müller", "蓝鹭"])
def test_a_name_goes_from_the_slug_that_was_made_of_it(project, name):
    project.offline(observation(1, "It is cheaper", type="decision", title=f"Host with {name}"))
    project.run("forget", "--matching", name, "--yes")
    assert [path for path in project.files() if "host" in path] == [] == project.errors()


def test_what_stands_around_it_keeps_its_shape(project):
    body = "| Plan | Heron |\n| --- | --- |\n| a | b |\n\n- Other\n- Heron pays\n  - by card"
    keys = {"heron_id": 42, "links": "\n  - name: Heron\n  - name: Acme"}
    project.write("wiki/topics/plan.md", page_text("Plan", body, type="topic", **keys))
    project.run("remember", "Ask Heron about it", "--scope", "user")
    assert "`--scope user`" in project.run("forget", "--matching", "Heron", "--yes").err
    text = project.read("wiki/topics/plan.md")
    assert (
        "| Plan | [redacted] |" in text and "- [redacted]\n  - by card" in text and "Acme" in text
    )
    assert traces(project) == project.errors() == []
    assert "already" in project.run("forget", "--matching", "Heron", "--yes", code=1).err


def test_what_a_merge_brings_is_reported_and_not_told(wiki):
    wiki.run("forget", "--matching", "Blue Heron", "--yes")
    wiki.write("wiki/topics/late.md", page_text("Late", "Invoices go to Blue Heron.", type="topic"))
    assert ("topics/late.md", 11, "forgotten") in wiki.findings()
    assert "Invoices go to [redacted]" in wiki.run("query", "invoices go").out


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ([], 2, "either"),
        (["a", "--matching", "abc"], 2, "either"),
        (["--matching", "a."], 2, "3 letters"),
        (["--matching", "session"], 1, "own format"),
        (["--matching", "shop"], 1, "project's own name"),
    ],
)
def test_what_cannot_be_meant_is_refused(project, arguments, code, cause):
    assert cause in project.run("forget", *arguments, "--yes", code=code).err


@pytest.mark.parametrize("what", [["--matching", "Blue Heron"], ["exports to Blue Heron"]])
def test_it_reaches_memwikis_own_files(project, home, tmp_path, what):
    fact = json.loads(ROWS[0]["facts"])[1]
    project.offline(ROWS[0])
    project.git("worktree", "add", "--detach", tmp_path / "tree")
    Project(tmp_path / "tree").run("query", "billing")
    project.git("worktree", "remove", tmp_path / "tree")
    Told("session").add(f"- Billing rounds up\n- {fact}")
    lines = claude_lines(project.root, [("user", f"Fix it. {fact}.")])
    talk = project.write("../talk.jsonl", "".join(lines))
    project.run("ingest", "--provider", "offline", "--from", talk)
    assert fact in said(project)
    project.configure(".memwiki/state.json", set_aside={"k": f"“{fact}”: it failed"})
    project.write(".memwiki/daemon.log", f"Started\nSet aside {fact}\n")
    project.run("forget", *what, "--yes")
    assert traces(project, ".memwiki") == traces(Project(home), ".") == []
    assert traces(project, ".git/memwiki-conversations") == []
    assert "Fix it." in said(project) and "rounds up" in Told("session").read()


@pytest.mark.parametrize("ingested_on", ["main", "feature"])
@pytest.mark.parametrize("what", [["--matching", "Blue Heron"], ["exports to Blue Heron"]])
def test_it_holds_when_its_branch_is_deleted(project, ingested_on, what):
    project.offline(observation(9), *ROWS[:1] * (ingested_on == "main"))
    project.git("switch", "-c", "feature")
    project.offline(ROWS[0])
    project.run("forget", *what, "--yes")
    project.git("switch", "main")
    head = project.head()
    unattended(project, observation(9))
    assert project.head() == head
    project.git("branch", "-D", "feature")
    project.git("clean", "-xdf")
    unattended(project, ROWS[0])
    assert traces(project) == project.status() == []


@pytest.mark.parametrize("what", [["--matching", "Blue Heron"], ["exports to Blue Heron"]])
def test_a_revert_brings_it_back_for_good(project, what):
    project.offline(ROWS[0])
    project.run("forget", *what, "--yes")
    project.git("revert", "--no-edit", "HEAD")
    project.offline(ROWS[0], observation(9))
    assert "Blue Heron" in project.run("query", "exports").out
