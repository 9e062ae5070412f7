"""`memwiki demo`: an invented repository, whose conversations are ingested on recorded replies.

demo_data/ has the code's history, and for each session a transcript and the editor's reply. A model
wrote them all. A reply names a claim by its text, since a prompt's ids depend on its order.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from memwiki.capture.run import capture
from memwiki.errors import MemwikiError, Notify, quiet
from memwiki.git.run import run_git
from memwiki.ingest.options import Options
from memwiki.ingest.replies import as_asked, next_prompt
from memwiki.ingest.report import Report
from memwiki.ingest.run import ingest
from memwiki.setup.install import install
from memwiki.store.files import replace_file, write_json
from memwiki.store.workspace import Workspace, workspace_at
from memwiki.text.dates import DAY_MS, now_ms
from memwiki.wiki.names import TEAM_FILE

_DATA = Path(__file__).with_name("demo_data")
_TRANSCRIPTS = ".memwiki/demo-transcripts"
_STORY_ENDS = 1_775_059_200_000
"""2026-04-01 16:00 UTC, which is after everything in demo_data/."""


@contextmanager
def apart_from_the_user(folder: Path) -> Iterator[None]:
    """Keep the user's settings, memory and git setup from being read or written."""
    before, home = dict(os.environ), str(folder / ".memwiki" / "demo-home")
    for name in before:
        if name.startswith(("GIT_", "XDG_", "LLM_", "MEMWIKI_")):
            del os.environ[name]
    os.environ.update(HOME=home, USERPROFILE=home, GIT_CONFIG_NOSYSTEM="1")
    for role in ("AUTHOR", "COMMITTER"):
        os.environ[f"GIT_{role}_NAME"] = "Harbor developer"
        os.environ[f"GIT_{role}_EMAIL"] = "dev@harbor.invalid"
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def prepare_demo(folder: Path, notify: Notify) -> Workspace:
    """Make the repository and its transcripts. The demo's own folder may be used again."""
    if not (folder / _TRANSCRIPTS).is_dir():
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise MemwikiError(
                f"{folder} is not empty. Name a new or empty folder: `memwiki demo DIR`."
            )
        _create_repository(folder)
    return install(workspace_at(folder), notify).workspace


def _create_repository(folder: Path) -> None:
    days = (now_ms() - _STORY_ENDS) // DAY_MS
    folder.mkdir(parents=True, exist_ok=True)
    history = _moved_by(days, _DATA / "history.mbox").encode()
    for command in (("init",), ("am", "--committer-date-is-author-date")):
        done = run_git(folder, "-c", "init.defaultBranch=main", *command, stdin=history)
        if done.code:
            raise MemwikiError(f"Cannot make a repository in {folder}: {done.cause}")
    write_json(folder / "wiki" / TEAM_FILE, {"version": 1, "projects": ["harbor"]})
    write_json(
        folder / ".memwiki" / "config.json", {"provider": "offline", "sources": [_TRANSCRIPTS]}
    )
    for file in _DATA.glob("*/transcript.jsonl"):
        text = _moved_by(days, file).replace("$FOLDER", json.dumps(folder.as_posix())[1:-1])
        replace_file(folder / _TRANSCRIPTS / f"{file.parent.name}.jsonl", text.encode())


def _moved_by(days: int, file: Path) -> str:
    """Give the file's text with its dates moved, so that the story ends within the last day."""

    def moved(day: re.Match[str]) -> str:
        return str(date.fromisoformat(day[0]) + timedelta(days))

    return re.sub(r"\d{4}-\d\d-\d\d(?=T)", moved, file.read_text("utf-8"))


def replay_sessions(workspace: Workspace, notify: Notify) -> Iterator[Report]:
    """Do for each session what `ingest --prompt` and `ingest --reply` do."""
    for file in sorted(_DATA.glob("*/reply.json")):
        transcript = workspace.root / _TRANSCRIPTS / f"{file.parent.name}.jsonl"
        options = Options(source=transcript, is_asked=True, model="recorded reply")
        options = replace(options, captured=capture(workspace, options))
        if prompt := next_prompt(workspace, options, quiet):
            reply = _with_ids_of(prompt, file.read_text("utf-8"))
            yield ingest(workspace, replace(as_asked(workspace, options), reply=reply), notify)


def _with_ids_of(prompt: str, recorded: str) -> str:
    """Name each claim by the id under which this prompt shows it."""
    reply, shown = json.loads(recorded), re.findall(r"\[(c\d+)\] (.*)", prompt)
    for operation in reply["claims"]:
        if text := operation.get("claim"):
            operation["claim"] = next((short for short, line in shown if text in line), text)
    return json.dumps(reply)
