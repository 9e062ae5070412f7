import json
import os
import subprocess
import sys

import pytest

from tests.conversations import (
    FIX,
    RULE,
    check_the_conversation_of_work,
    check_the_page_of_work,
    edit_of_work,
    work,
)
from tests.live.servers import CACHE, run_installer
from tests.project import MARCH

pytestmark = pytest.mark.live
VERSION = "0.19.0"
WRITE = """
import json, sys
from pathlib import Path
from hermes_state import SessionDB

folder, messages = json.load(sys.stdin)
db = SessionDB(Path(sys.argv[1]))
db.create_session("h1", "cli", cwd=folder)
for message in messages:
    db.append_message("h1", **message)
db.close()
"""


def as_messages(steps):
    for number, (name, *rest) in enumerate(steps):
        if name == "user":
            text = f"{rest[0]}<memory-context>NOISE recalled from memory</memory-context>"
            yield {"role": name, "content": [{"type": "text", "text": text}]}
        elif name == "assistant":
            yield {"role": name, "content": rest[0], "reasoning": "NOISE that is thought over"}
        else:
            tool = {"Bash": "terminal", "Edit": "patch", "TodoWrite": "todo"}[name]
            given = {key.replace("file_path", "path"): value for key, value in rest[0].items()}
            function = {"name": tool, "arguments": json.dumps(given)}
            yield {"role": "assistant", "tool_calls": [{"id": f"c{number}", "function": function}]}
            result = json.dumps({"output": rest[1], "exit_code": int(rest[2])})
            yield {"role": "tool", "tool_call_id": f"c{number}", "content": result}


@pytest.mark.parametrize("grows", [False, True])
def test_database_written_by_hermes_is_ingested_as_it_grows(project, home, model, grows):
    package = CACHE / f"hermes-{VERSION}"
    if not (package / "hermes_state.py").exists():
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target"]
        run_installer([*pip, package, f"hermes-agent=={VERSION}"])
    database = home / ".hermes" / "state.db"
    messages = [
        message | {"timestamp": MARCH / 1000 + number}
        for number, message in enumerate(as_messages(work(project.root)))
    ]
    project.configure(sources=["hermes"])
    model.reply = edit_of_work
    for part in (messages[:1], messages[1:]) if grows else (messages,):
        subprocess.run(
            [sys.executable, "-c", WRITE, database],
            input=json.dumps([str(project.root), part]).encode(),
            env=os.environ | {"PYTHONPATH": str(package)},
            check=True,
        )
        assert "Ingested 1 observation" in project.run("ingest").out
    (check_the_conversation_of_work if grows else check_the_page_of_work)(project)
    assert [project.text("wiki/sessions").count(cited) for cited in (RULE, FIX)] == [1, 1]
    assert "Nothing new" in project.run("ingest", "--from", database).out
