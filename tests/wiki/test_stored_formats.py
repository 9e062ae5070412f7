"""tests/samples/ holds a wiki in each format ever released. Never change one: add the next."""

import json
import shutil
from pathlib import Path

import pytest

from tests.conversations import FIX, said
from tests.project import DAY, MARCH, Project, observation
from tests.scripted import filing

QUEUE = "entities/job-queue.md"
RELEASED = Path(__file__).parents[1] / "samples/format-1/released"
SECOND = RELEASED.with_name("second-release")
"""Its Claude Code session was ingested offline, and its Codex session by a model."""
UNCITED = {
    RELEASED: [
        "Fix the rounding",
        "Erstattungen",
        "Decimal",
        "pytest",
        "Round refunds",
        "retried",
        "Round to even",
        "Tool loaded",
    ],
    SECOND: ["dentist", "Quentin", "pytest", "ledger queue", "my branch", "landlord", "Lyon"],
}
"""Words that were said, and that no claim has or rests on."""
CITED = {
    RELEASED: ["Never use floats for money.", FIX, "Refunds wait since `settle()` is nightly."],
    SECOND: ["Never store prices as floats.", FIX, "Refunds ran twice because `settle()` retried"],
}
RELEASES = pytest.mark.parametrize("release", UNCITED, ids=["first", "second"])


def restore(project, release):
    shutil.copytree(release / "wiki", project.wiki, dirs_exist_ok=True)
    project.commit()
    return project


def ingest_transcripts(project, release, *flags):
    files = (release / f"{agent}.jsonl" for agent in ("claude-code", "codex"))
    return [project.run("ingest", "--from", file, *flags) for file in files]


def uncited_words(project, release):
    """Each that a tracked file has, with that file."""
    files = project.git("ls-files").splitlines()
    return [(w, f) for w in UNCITED[release] for f in files if w in f + project.read(f)]


@pytest.fixture
def sample(project):
    shutil.copytree(
        Path(__file__).parents[1] / "samples/format-1/wiki", project.wiki, dirs_exist_ok=True
    )
    project.commit()
    return project


def test_format_1_lints_and_reads(sample):
    assert sample.errors() == []
    assert "runs twice" in sample.run("context").out
    assert sample.run("query", "worker queue", "--json").json()[0]["slug"] == QUEUE
    sample.run("lint", "--fix")
    assert sample.status() == []


def test_format_1_keeps_its_owners(sample):
    blocks = sample.page(QUEUE).blocks
    assert [block.claim.text for block in blocks if block.machine_claim] == [
        "The job queue runs mail and export jobs out of a table in [[entities/postgres|Postgres]].",
        "A job is tried 5 times.",
        "A job that outlives `JOB_TIMEOUT` runs twice.",
        "~~A job is tried 3 times.~~",
        "~~Dead jobs raise no alert.~~",
    ]
    assert sum(block.is_human for block in blocks) == 4
    assert sample.page("entities/mail.md").redirect == "entities/mailer"


def test_format_1_knows_what_it_has_ingested_and_takes_more(sample):
    known = observation(17, title="Job retries raised", type="change")
    summary = {"request": "Limit job retries", "completed": "Jobs stop after 3 tries"}
    summary |= {"next_steps": "Alert on dead jobs", "created_at_epoch": MARCH + DAY + 60_000}
    before_the_ledger = observation(2, created_at_epoch=MARCH - 100 * DAY)
    assert "Nothing new" in sample.offline(known, summary, before_the_ledger).out
    files = json.dumps(["src/jobs/queue.py"])
    later = {"title": "Job queue order", "files_modified": files, "memory_session_id": "session-17"}
    sample.offline(observation(18, "Jobs run oldest first", **later))
    assert "Jobs run oldest first" in sample.claims(QUEUE)
    assert len(sample.files("wiki/sessions")) == 2


@pytest.fixture
def released(project):
    """What the first release wrote: a wiki and settings, from the three sources beside them."""
    shutil.copytree(RELEASED / "local", project.root / ".memwiki", dirs_exist_ok=True)
    return restore(project, RELEASED)


@pytest.mark.parametrize("source", ["observations", "claude-code", "codex"])
def test_what_the_first_release_ingested_is_not_ingested_again(released, source):
    done = released.run("ingest", "--from", RELEASED / f"{source}.jsonl")
    assert ("Nothing new" in done.out, done.err) == (True, "")
    assert (released.status(), released.findings()) == ([], [])
    assert "Ask finance" in released.run("context").out


def test_an_export_of_the_first_release_restores_every_file(project):
    project.run("import", RELEASED / "export.json")
    restored, written = project.files(), Project(RELEASED).files()
    assert restored.pop("log.md").startswith(written.pop("log.md"))
    assert {path: restored[path] for path in written} == written


def test_redo_reads_the_first_releases_turns_anew_and_spares_a_persons_text(released, model):
    model.serve(released)
    model.reply = filing(rules=["Preise niemals als Float speichern."])
    page = "wiki/sessions/2026-03-06-cf4c4732.md"
    released.edit(page, "## 09:00 Tool loaded\n", "## 09:00 Tool loaded\n\nI checked this.\n")
    released.edit("wiki/entities/billing.md", "because the bank does", "because our bank does")
    released.commit()
    command = ("ingest", "--from", RELEASED / "claude-code.jsonl", "--redo")
    assert "Withdrew 1 turn" in released.run(*command).out
    text = released.read(page)
    assert "I checked this." in text and "09:00 Y" not in text and "## Decisions" not in text
    assert "Person: Bitte die Erstattungen prüfen. Preise niemals als Float" in model.prompts[0]
    assert "**Person:** Preise niemals als Float" in text
    assert "agent: Invoices round half" in released.run("show", "billing", "--why").out
    assert "because our bank does" in released.read("wiki/entities/billing.md")
    assert "Nothing new" in released.run(*command).out
    assert (released.status(), released.errors()) == ([], [])


@pytest.mark.parametrize("is_confirmed", [False, True])
def test_redo_names_the_rule_that_it_removes_and_keeps_one_that_a_model_confirmed(
    project, model, is_confirmed
):
    restore(project, SECOND)
    rule = CITED[SECOND][0]
    if is_confirmed:
        model.reply = filing(rules=[rule])
        ingest_transcripts(project, SECOND, "--rules-first")
    model.reply = filing()
    done, _ = ingest_transcripts(project, SECOND, "--redo")
    assert (rule in project.claims("entities/shop.md")) == is_confirmed
    assert (f"Rule: {rule}" in done.out) != is_confirmed and "Removed" in done.out
    assert (project.status(), project.errors()) == ([], [])


def test_a_turn_whose_prompt_the_first_release_missed_is_not_taken_twice(released):
    lines = (RELEASED / "claude-code.jsonl").read_text().splitlines(keepends=True)
    command = json.loads(lines[0])
    command["message"]["content"] = "<command-name>/audit</command-name>"
    lines.insert(6, json.dumps(command) + "\n")
    file = released.write("../11111111-2222-4333-8444-555555555555.jsonl", "".join(lines))
    assert "Nothing new" in released.run("ingest", "--from", file).out


def test_the_second_releases_wiki_opens_whole(project):
    restore(project, SECOND)
    assert project.findings() == []
    assert "Never store prices as floats." in project.run("query", "prices").out
    why = project.run("show", "billing", "--why").out
    assert f"agent: {FIX}" in why and "commit: Refunds ran twice" in why
    assert "40 a minute" in project.run("query", "mailer limit").out
    project.run("lint", "--fix")
    assert project.status() == [] and project.files() == Project(SECOND).files()


@RELEASES
@pytest.mark.parametrize("flags", [[], ["--provider", "offline"]], ids=["model", "offline"])
def test_no_turn_is_ingested_twice_and_its_passages_stay(project, model, release, flags):
    before = restore(project, release).files()
    for done in ingest_transcripts(project, release, *flags):
        assert "Nothing new" in done.out and "Waiting" not in done.out
    assert (project.files(), model.requests) == (before, [])
    assert FIX in said(project)
    project.run("consolidate", "--provider", "offline")
    assert {word for word, _ in uncited_words(project, release)} == set(UNCITED[release])


@RELEASES
def test_redo_with_a_model_thins_what_no_model_has_read_whole(project, model, release):
    restore(project, release)
    model.reply = filing(FIX, rules=CITED[release][:1])
    ingest_transcripts(project, release, "--redo")
    sessions = project.text("wiki/sessions")
    read_by_a_model = ["pytest", "landlord", "Lyon"] if release == SECOND else []
    assert [word for word in UNCITED[release] if word in sessions] == read_by_a_model
    assert not any("landlord" in prompt for prompt in model.prompts)
    assert all(words in sessions for words in CITED[release][:2])
    assert all(word in said(project) for word in UNCITED[release][:3])
    assert (project.status(), project.errors()) == ([], [])
    assert all("Nothing new" in done.out for done in ingest_transcripts(project, release))


@RELEASES
def test_with_no_retention_consolidate_leaves_no_uncited_word(project, model, release):
    restore(project, release).configure("wiki/memwiki.json", retentionDays=0)
    project.commit()
    project.run("consolidate", "--provider", "offline")
    assert all(words in project.text("wiki/sessions") for words in CITED[release])
    assert (project.status(), project.errors()) == ([], [])
    assert all("Nothing new" in done.out for done in ingest_transcripts(project, release))
    assert uncited_words(project, release) == []


@pytest.mark.parametrize("first", ["lint", "query", "ingest"])
def test_a_clone_needs_no_local_files_and_no_install(sample, tmp_path, first):
    sample.git("rm", ".gitignore")
    sample.git("commit", "-m", "Ignore nothing")
    sample.git("clone", str(sample.root), str(tmp_path / "clone/shop"))
    clone = Project(tmp_path / "clone/shop")
    assert not (clone.root / ".memwiki").exists()
    if first == "lint":
        assert clone.errors() == []
    elif first == "query":
        assert clone.run("query", "worker queue", "--json").json()[0]["slug"] == QUEUE
    else:
        assert "Ingested 1 observation" in clone.offline(observation(99)).out
    assert clone.status() == []
