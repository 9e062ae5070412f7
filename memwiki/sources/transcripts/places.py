"""Where each agent keeps its transcripts, and which of them are a repository's."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from memwiki.agents import AGENTS
from memwiki.errors import MemwikiError
from memwiki.git.folders import git_top, linked_worktrees, shared_git_dir
from memwiki.sources.transcripts.source import TRANSCRIPTS, sessions_in
from memwiki.store.workspace import Workspace
from memwiki.text.prose import counted


class Worktrees:
    """A session may have run in any of a repository's worktrees. No git is run to find them."""

    def __init__(self, workspace: Workspace) -> None:
        top = git_top(workspace.root)
        self._git = shared_git_dir(top).resolve() if top else None
        self.roots = {workspace.top, *(linked_worktrees(top) if top else ())}

    def holds(self, folder: str) -> bool:
        """Say whether the folder is in a worktree. A repository inside one is another project."""
        if "\0" in folder or not os.path.isabs(folder):
            return False
        place = Path(os.path.realpath(folder))
        for above in (place, *place.parents):
            if above in self.roots or above == self._git:
                return True
            if os.path.exists(above / ".git"):
                return shared_git_dir(above).resolve() == self._git
        return False


def files_of(agent: str) -> list[Path]:
    return sorted(set(TRANSCRIPTS[agent].files()))


def written_by(agent: str, files: Iterable[Path]) -> Iterator[Path]:
    for file in files:
        with suppress(OSError, MemwikiError):
            if file.is_file() and any(session.agent == agent for session in sessions_in(file)):
                yield file


def transcripts_here(workspace: Workspace) -> dict[str, list[Path]]:
    """Give each agent's files, once for each session of this repository in them."""
    worktrees = None if workspace.is_global else Worktrees(workspace)
    found: dict[str, list[Path]] = {}
    for agent in AGENTS:
        for file in files_of(agent):
            with suppress(OSError, MemwikiError):
                for session in sessions_in(file):
                    if not worktrees or worktrees.holds(session.folder):
                        found.setdefault(agent, []).append(file)
    return found


def in_words(found: dict[str, list[Path]]) -> list[str]:
    return [counted(len(files), f"{AGENTS[agent]} session") for agent, files in found.items()]


def transcripts_hint(workspace: Workspace) -> str:
    """Say what a user without claude-mem could ingest instead, if there is anything."""
    if not (found := transcripts_here(workspace)):
        return ""
    counts = " and ".join(in_words(found))
    names = ", ".join(f'"{agent}"' for agent in found)
    first = os.path.commonpath(next(iter(found.values())))
    return (
        f"Found {counts} on disk. Try `memwiki ingest --from {first}`, or "
        f'set "sources": [{names}] in {workspace.local / "config.json"} to keep reading them.'
    )
