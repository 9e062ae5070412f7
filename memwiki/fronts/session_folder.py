"""The folder whose wiki a hook serves: the session's project, wherever the agent has gone since."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from memwiki.git.identity import repository_around
from memwiki.store.sessions import origin_of
from memwiki.store.workspace import workspace_for_agent
from memwiki.text.encoding import text_in


def session_folders(given: dict[str, Any]) -> list[Path]:
    """Where it began, and then where it is if that is in the same project. None without a wiki."""
    for folder in (Path(name).resolve() for name in _where_it_began(given) if os.path.isdir(name)):
        workspace, guest = workspace_for_agent(folder)
        if workspace.wiki.is_dir():
            now = Path(str(given.get("cwd") or folder)).resolve()
            ours = now != folder and now.is_dir() and repository_around(folder)
            is_within = ours and repository_around(now) == ours
            return [folder, now] if is_within and workspace_for_agent(now)[1] == guest else [folder]
    return []


def _where_it_began(given: dict[str, Any]) -> Iterator[str]:
    """The surest first."""
    if origin := origin_of(str(given.get("session_id") or "")):
        yield origin.lasting_folder()
    yield os.environ.get("CLAUDE_PROJECT_DIR", "")  # Gemini CLI sets it too
    opening = _start_of(Path(str(given.get("transcript_path") or "")))
    if found := re.search(r'"cwd": ?("(?:[^"\\]|\\.)*")', opening):
        with suppress(ValueError):
            yield json.loads(found[1])
    yield str(given.get("cwd") or "")
    if not os.path.isdir(str(given.get("cwd") or "")):
        yield "."


def _start_of(file: Path) -> str:
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as opened:
                return text_in(opened.read(32 * 1024))
    return ""
