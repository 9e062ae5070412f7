"""Files, and the ways a worker fails. tests/live/ has the real worker."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest

from memwiki.sources import worker
from tests.project import observation
from tests.scripted import Http, Server

ROWS = [observation(1, "Billing costs 5 €"), observation(2)]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def take(project, content, code=0):
    path = project.write("../dump.txt", content)
    return project.run("ingest", "--provider", "offline", "--from", path, code=code)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        json.dumps(
            {"observations": ROWS, "sessions": [], "summaries": [], "prompts": [{}]}, indent=1
        ),
        json.dumps({"items": ROWS, "hasMore": False}),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
        "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n"),
        LINES.replace("}", ",}"),
        LINES.encode("utf-16"),
        json.dumps(
            [
                {
                    **r,
                    "facts": json.loads(r["facts"]),
                    "created_at_epoch": str(r["created_at_epoch"]),
                }
                for r in ROWS
            ]
        ),
    ],
    ids=range(9),
)
def test_every_form_of_dump_gives_the_same_observations(project, content):
    take(project, content)
    assert "Billing costs 5 €" in project.claims("entities/billing.md")
    assert "Nothing new" in take(project, LINES).out


def test_a_line_in_another_encoding_waits_until_it_is_saved_anew(project):
    lines = LINES.replace("Billing rule 1", "Billing règle 1")
    assert ":1: it is not UTF-8 or UTF-16" in take(project, lines.encode("cp1252"), code=1).err
    take(project, lines)
    assert "règle" in project.text() and len(project.ledger()) == 2


def test_a_bad_line_is_named_and_the_rest_are_taken(project):
    first, second = LINES.splitlines()
    result = take(project, f'{first[:40]}\n{first}\n{{"title": "No time"}}\n{second}\n', code=1)
    assert "dump.txt:1: not valid JSON" in result.err
    assert "dump.txt:3: it has no usable" in result.err
    assert len(project.ledger()) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no observations"),
        ("<html></html>", "not valid JSON"),
        (f"```json\n{json.dumps(ROWS, indent=2)}\n```\n", "dump.txt:1: not valid JSON"),
        ('[{"title": "Règle"}]'.encode("cp1252"), "save the file as UTF-8"),
        ('{"name": "a package"}', "no title"),
        ("[" * 100_000, "nested too deeply"),
        (b"SQLite format 3\0" + b"\xff" * 200, "Cannot read the database"),
    ],
    ids=range(7),
)
def test_an_empty_or_wrong_file_is_an_error_and_removes_nothing(project, content, cause):
    project.offline(*ROWS)
    before = project.files()
    result = take(project, content, code=1)
    assert cause in result.err
    assert "Nothing new" not in result.out
    assert project.files() == before


def test_null_odd_and_unknown_fields_are_taken(project):
    nothing = dict.fromkeys(("title", "subtitle", "narrative", "facts", "files_modified"))
    odd = {"type": "made-up", "facts": "not json", "files_read": "src/a.py", "concepts": 7}
    project.offline(observation(1, **nothing, text="A legacy body"), observation(2, **odd))
    text = project.text("wiki/sessions")
    assert all(part in text for part in ("A legacy body", "made-up", "not json", "`src/a.py`"))
    assert project.errors() == []


def test_a_database_is_read_with_its_write_ahead_log_and_not_changed(project, tmp_path):
    path = tmp_path / "old version?.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute(f"CREATE TABLE observations ({', '.join(ROWS[0])})")
        db.executemany(f"INSERT INTO observations VALUES (:{', :'.join(ROWS[0])})", ROWS)
        db.commit()
        before = path.read_bytes()
        project.run("ingest", "--provider", "offline", "--from", path)
        assert path.read_bytes() == before
    assert len(project.ledger()) == 2


def healthy_but(answer):
    return lambda path, *_: Http(200, {"version": "13"}) if path == "/api/health" else answer()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda *_: Http(200, b"<html>hello</html>"), "something else answers"),
        (healthy_but(lambda: Http(503, {"error": "Service initializing"})), "still starting"),
        (healthy_but(lambda: Http(200, b"<html>")), "not JSON"),
        (healthy_but(lambda: Http(200, {"error": "x"})), "other than rows"),
        (healthy_but(lambda: Http(500, {})), "HTTP 500"),
        (healthy_but(lambda: threading.Event().wait(2)), "nothing usable"),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_failing_worker_is_never_nothing_new(project, monkeypatch, answer, cause, flags):
    monkeypatch.setattr(worker, "READY_SECONDS", 0.1)
    monkeypatch.setattr(worker, "ANSWER_SECONDS", 0.3)
    with Server(answer) as server:
        project.configure(claudeMemUrl=server.url, provider="offline")
        result = project.run("ingest", *flags, code=1)
    assert cause in result.err
    assert server.url in result.err
    assert not result.out


def test_a_worker_that_is_down_is_exit_1(project):
    with Server(None) as server:
        project.configure(claudeMemUrl=server.url, provider="offline")
    assert "Cannot reach a claude-mem worker" in project.run("ingest", code=1).err
