"""tests/samples/ holds a wiki in each format ever released. Never change one: add the next."""

import json
import shutil
from pathlib import Path

import pytest

from tests.project import DAY, MARCH, Project, observation

QUEUE = "entities/job-queue.md"
RELEASED = Path(__file__).parents[1] / "samples/format-1/released"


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
    shutil.copytree(RELEASED / "wiki", project.wiki, dirs_exist_ok=True)
    shutil.copytree(RELEASED / "local", project.root / ".memwiki", dirs_exist_ok=True)
    project.commit()
    return project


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
