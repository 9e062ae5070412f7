"""Which sources and projects a run takes."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memwiki.privacy.redactor import Redactor
from memwiki.sources.source import Source
from memwiki.store.settings import Configuration
from memwiki.store.workspace import Workspace

HOW_TO_TAKE = "Pass --project NAME, or add the name to `projects` in the wiki's memwiki.json."


@dataclass(frozen=True, kw_only=True)
class Wanted:
    source: Path | Source | None = None
    """What to read in place of `sources`."""
    project: str | None = None
    all_projects: bool = False
    unattended: bool = False
    """Nobody is watching: keep out of the user's way, and leave what was set aside alone."""


class Scope(NamedTuple):
    projects: tuple[str, ...]
    """Empty for all projects."""
    home: str
    """The project of rows that name none."""
    is_own: bool
    """The run is for this repository's own sessions."""

    def holds(self, project: str, merged_into: str = "") -> bool:
        names = {project, project.partition("/")[0], merged_into}
        return not self.projects or not names.isdisjoint(self.projects)


def scope_of(workspace: Workspace, configuration: Configuration, wanted: Wanted) -> Scope:
    if wanted.project:
        return Scope((wanted.project,), wanted.project, False)
    if wanted.all_projects:
        return Scope((), workspace.project, False)
    own = [] if workspace.is_global else [workspace.project]
    names = tuple(dict.fromkeys([*own, *configuration.team.projects]))
    return Scope(names, workspace.project, not workspace.is_global)


def listed_projects(counts: Counter[str], most: int, redactor: Redactor) -> str:
    return ", ".join(f"{redactor.text(name)} ({count})" for name, count in counts.most_common(most))
