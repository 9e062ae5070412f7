"""Which sources and projects a run takes."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memwiki.privacy.redactor import Redactor
from memwiki.sources.source import Source
from memwiki.store.settings import Configuration
from memwiki.store.workspace import Workspace
from memwiki.wiki.projects import common_name, spelt_alike

HOW_TO_TAKE = "Pass --project NAME, or add the name to `projects` in the wiki's memwiki.json."


@dataclass(frozen=True, kw_only=True)
class Wanted:
    source: Path | Source | None = None
    """What to read in place of `sources`."""
    project: str | None = None
    all_projects: bool = False
    unattended: bool = False
    """Nobody is watching: keep out of the user's way, and let what was set aside rest."""


class Scope(NamedTuple):
    projects: tuple[str, ...]
    """Empty for all projects."""
    home: str
    """The project of rows that name none."""
    is_own: bool
    """The run is for this repository's own sessions."""
    own_names: tuple[str, ...] = ()
    """Those that a namesake of this repository may have. Any other was asked for."""

    def holds(self, project: str, merged_into: str = "") -> bool:
        names = {project, project.partition("/")[0], merged_into} - {""}
        spellings = {*map(spelt_alike, names), *map(common_name, names)}
        return not self.projects or not spellings.isdisjoint(map(spelt_alike, self.projects))

    def is_ours(self, project: str) -> bool:
        return spelt_alike(project) in map(spelt_alike, self.own_names)


def scope_of(workspace: Workspace, configuration: Configuration, wanted: Wanted) -> Scope:
    own = () if workspace.is_global else (workspace.project, workspace.folder)
    if wanted.project:
        # The first of `projects` may be another repository's name, if a person wrote the list.
        names = dict.fromkeys([wanted.project, *(own if wanted.project in own else ())])
        return Scope(tuple(names), wanted.project, False, own[1:])
    if wanted.all_projects:
        return Scope((), workspace.project, False)
    names = dict.fromkeys([*own, *configuration.team.projects])
    return Scope(tuple(names), workspace.project, not workspace.is_global, own)


def listed_projects(counts: Counter[str], most: int, redactor: Redactor) -> str:
    return ", ".join(f"{redactor.text(name)} ({count})" for name, count in counts.most_common(most))
