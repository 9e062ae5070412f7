"""What an agent hands a hook, in one form, and the folder whose wiki the hook then serves."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from memwiki.git.identity import repository_around
from memwiki.store.sessions import origin_of
from memwiki.store.workspace import workspace_for_agent
from memwiki.text.encoding import text_in

_ADDED_BY_GEMINI = re.compile(
    r"(?s)\A<hook_context>.*?</hook_context>|\n--- Content from referenced files ---.*"
)


class HookInput(NamedTuple):
    session: str
    cwd: str
    transcript: str
    source: str
    """It says why the session starts, such as `resume` or `compact`."""
    prompt: str
    is_subagents_prompt: bool
    is_copilot: bool
    loses_the_brief_on_resume: bool
    fingerprint: str
    """Two hooks of one event have the same."""


def parse_input(given: dict[str, Any]) -> HookInput:
    """Copilot CLI and Cursor run Claude Code's hooks, so only the fields tell the agents apart."""

    def text(*names: str) -> str:
        values = (given.get(name) for name in names)
        return next((value for value in values if value and isinstance(value, str)), "")

    is_gemini_or_copilot = "timestamp" in given
    return HookInput(
        session=text("session_id", "sessionId", "conversation_id"),
        cwd=text("cwd"),
        transcript=text("transcript_path"),
        source=text("source"),
        prompt=_ADDED_BY_GEMINI.sub("", text("prompt")).strip(),
        is_subagents_prompt=bool(text("prompt") and text("parent_agent_id")),
        is_copilot=is_gemini_or_copilot and "transcript_path" not in given,
        loses_the_brief_on_resume=is_gemini_or_copilot,
        fingerprint=str(sorted(given.items())),
    )


def session_folders(given: HookInput) -> list[Path]:
    """Give where it began, then where it is if that is in the project. With no wiki, give none."""
    for folder in (Path(name).resolve() for name in _where_it_began(given) if os.path.isdir(name)):
        workspace, guest = workspace_for_agent(folder)
        if workspace.wiki.is_dir():
            now = Path(given.cwd or folder).resolve()
            ours = now != folder and now.is_dir() and repository_around(folder)
            is_within = ours and repository_around(now) == ours
            return [folder, now] if is_within and workspace_for_agent(now)[1] == guest else [folder]
    return []


def _where_it_began(given: HookInput) -> Iterator[str]:
    """The surest comes first."""
    if origin := origin_of(given.session):
        yield origin.lasting_folder()
    yield os.environ.get("CLAUDE_PROJECT_DIR", "")  # Gemini CLI and Copilot CLI set it too
    opening = _start_of(Path(given.transcript))
    if found := re.search(r'"cwd": ?("(?:[^"\\]|\\.)*")', opening):
        with suppress(ValueError):
            yield json.loads(found[1])
    yield given.cwd
    if not os.path.isdir(given.cwd):
        yield "."


def _start_of(file: Path) -> str:
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as opened:
                return text_in(opened.read(32 * 1024))
    return ""
