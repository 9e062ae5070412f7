"""What their live tests do not reach: turns that were taken back, and files that were shown."""

import json
import sqlite3
from contextlib import closing

import pytest

from memwiki.text.dates import timestamp
from tests.conversations import said
from tests.project import MARCH, Project
from tests.scripted import filing

RULE, OTHER = "Never use floats for money.", "Always sign the release tags."


def gemini(project, home, turns, taken_back=None):
    """Each turn is a prompt, and a file that is attached to it."""
    records = [{"sessionId": "g1", "projectHash": "h", "kind": "main"}]
    for n, (prompt, file) in enumerate(turns):
        at = {"timestamp": timestamp(MARCH + n * 1000)}
        shown = f"\n--- Content from referenced files ---\nContent from @{file}:\nNOISE" * bool(
            file
        )
        records += [
            {"id": f"u{n}", "type": "user", "content": [{"text": prompt}, {"text": shown}], **at},
            {"id": f"a{n}", "type": "gemini", "content": "I will do so.", "model": "m", **at},
        ]
    records += [{"$rewindTo": f"u{taken_back}"}] * bool(taken_back)
    folder = Project(home / ".gemini/tmp/shop")
    folder.write(".project_root", str(project.root))
    folder.write("chats/session-1.jsonl", "".join(f"{json.dumps(r)}\n" for r in records))


def opencode(project, home, turns, taken_back=None):
    (file := home / ".local/share/opencode/opencode.db").parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    with closing(sqlite3.connect(file)) as db, db:
        db.executescript(
            """CREATE TABLE session (id, parent_id, directory, permission, revert);
            CREATE TABLE message (id, session_id, time_created, data);
            CREATE TABLE part (id, message_id, data);"""
        )
        revert = taken_back and json.dumps({"messageID": f"{taken_back}a"})
        rows = [("o1", str(project.root), revert), ("o2", str(home), None)]
        db.executemany("INSERT INTO session VALUES (?, NULL, ?, NULL, ?)", rows)

        def add(name, session, role, text, file=""):
            data = json.dumps({"role": role, "time": {"created": (at := MARCH + int(name[0]))}})
            db.execute("INSERT INTO message VALUES (?, ?, ?, ?)", (name, session, at, data))
            parts = [{"type": "text", "text": text}]
            parts += [{"type": "file", "source": {"path": file}}] * bool(file)
            for part in parts:
                db.execute("INSERT INTO part VALUES (1, ?, ?)", (name, json.dumps(part)))

        add("9a", "o2", "user", "Never mind this NOISE of another project.")
        for n, (prompt, attached) in enumerate(turns):
            add(f"{n}a", "o1", "user", prompt, attached)
            add(f"{n}b", "o1", "assistant", "I will do so.")


@pytest.fixture(params=[gemini, opencode])
def talk(request, project, model, home):
    model.reply = filing(rules=[RULE, OTHER])
    project.configure(sources=[request.param.__name__])
    return lambda *turns, **more: request.param(project, home, turns, **more)


def test_a_turn_that_was_taken_back_is_withdrawn(project, talk):
    talk((RULE, ""), (OTHER, ""))
    assert "Ingested 2" in project.run("ingest").out and OTHER in project.run("context").out
    talk((RULE, ""), (OTHER, ""), taken_back=1)
    assert "Withdrew 1" in project.run("ingest").out
    for text in (project.text(), said(project)):
        assert RULE in text and OTHER not in text and "NOISE" not in text


def test_a_turn_with_an_excluded_attachment_is_withheld(project, model, talk):
    project.configure(excludePaths=["plans/**"])
    talk((RULE, "notes.txt"), (OTHER, "plans/sale.txt"), ("Never print @plans/sale.txt", ""))
    assert "Withheld 1" in project.run("ingest").err
    assert "sale" not in project.text() + said(project) + "".join(model.prompts)
    for text in (project.text(), said(project)):
        assert RULE in text and OTHER not in text and "NOISE" not in text


def test_the_word_transcripts_starts_no_new_source(project, talk):
    talk((RULE, ""))
    project.configure(sources=["transcripts"])
    assert "no observations" in project.run("ingest", code=1).err


def test_a_damaged_database_is_named_as_that(project, home):
    opencode(project, home, [(RULE, "")])
    file = home / ".local/share/opencode/opencode.db"
    file.write_bytes(file.read_bytes()[:200])
    project.configure(provider="offline", sources=["opencode"])
    assert "Cannot read the database" in project.run("ingest", code=1).err
