"""Where each agent keeps its transcripts, and which of them are a repository's."""

import os
from contextlib import suppress
from pathlib import Path

from memwiki.errors import MemwikiError
from memwiki.git.folders import git_top, main_worktree
from memwiki.sources.transcripts import claude_code, codex, gemini, hermes, opencode
from memwiki.sources.transcripts.source import Transcripts, sessions_in
from memwiki.store.workspace import Workspace
from memwiki.text.prose import counted

AGENTS = {
    "claude-code": ("Claude Code", claude_code.files),
    "codex": ("Codex", codex.files),
    "gemini": ("Gemini CLI", gemini.files),
    "opencode": ("OpenCode", opencode.files),
    "hermes": ("Hermes", hermes.files),
}


class Worktrees:
    """A repository's, since a session may have run in any of them."""

    def __init__(self, workspace: Workspace) -> None:
        self._main = main_worktree(workspace.top)
        self.roots = workspace.code.worktrees() if workspace.code else {workspace.top}

    def holds(self, folder: str) -> bool:
        with suppress(OSError, ValueError):
            place = Path(folder).resolve()
            inside = bool(folder) and any(map(place.is_relative_to, self.roots))
            # A repository inside this one is another project.
            return inside and main_worktree(git_top(place) or self._main) == self._main
        return False


def transcripts_of(
    agent: str, worktrees: Worktrees | None, handed: Path | None = None
) -> Transcripts:
    """Without `worktrees`, all that the agent has. One that was `handed` over may lie anywhere."""
    title, find = AGENTS[agent]
    files, label = find(), f"{title}'s transcripts"
    with suppress(OSError, MemwikiError):
        if handed and handed.is_file() and any(s.agent == agent for s in sessions_in(handed)):
            files.append(handed)
    return Transcripts(label, sorted(set(files)), worktrees.holds if worktrees else bool)


def transcripts_here(workspace: Workspace) -> dict[str, list[Path]]:
    """By agent."""
    worktrees = None if workspace.is_global else Worktrees(workspace)
    found: dict[str, list[Path]] = {}
    for agent in AGENTS:
        for file in transcripts_of(agent, worktrees).files:
            with suppress(OSError, MemwikiError):
                for session in sessions_in(file):
                    if not worktrees or worktrees.holds(session.folder):
                        found.setdefault(agent, []).append(file)
    return found


def in_words(found: dict[str, list[Path]]) -> list[str]:
    return [counted(len(files), f"{AGENTS[agent][0]} session") for agent, files in found.items()]


def transcripts_hint(workspace: Workspace) -> str:
    """What a user without claude-mem could ingest instead; empty if there is nothing."""
    if not (found := transcripts_here(workspace)):
        return ""
    counts = " and ".join(in_words(found))
    names = ", ".join(f'"{agent}"' for agent in found)
    first = os.path.commonpath(next(iter(found.values())))
    return (
        f"Found {counts} on disk. Try `memwiki ingest --from {first}`, or "
        f'set "sources": [{names}] in {workspace.local / "config.json"} to keep reading them.'
    )
