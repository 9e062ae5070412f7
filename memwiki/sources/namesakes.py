"""Tell apart repositories with one folder name, which claude-mem takes for one project."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from memwiki.git.identity import Identity, identity_of, repository_around
from memwiki.sources.observation import RawRow
from memwiki.store.registry import registered
from memwiki.wiki.projects import folder_name, spelt_alike


class Origins(NamedTuple):
    """Where a session may have run."""

    named: list[Identity]
    """The repositories whose folders have the name of its project."""
    shown: list[Identity]
    """Those of them that its files point to."""


class Namesakes:
    """Sessions are judged whole, by the files of all their rows."""

    def __init__(self) -> None:
        self.folders: dict[str, str] = {}
        """For each session, what claude-mem calls its project."""
        self._files: dict[str, set[str]] = defaultdict(set)
        self._repository_around, self._identity_of = cache(repository_around), cache(identity_of)

    def note(self, row: RawRow) -> None:
        self.folders[row.session] = row.home_project
        self._files[row.session].update(row.files[:20])

    def origins(
        self, known: Iterable[Identity], also: Identity | None = None
    ) -> dict[str, Origins]:
        """By session. `also` counts whatever its folder is called."""
        places = {
            session: self._repositories(Path(f).parent for f in files if os.path.isabs(f))
            for session, files in self._files.items()
        }
        seen = [one for found in places.values() for one in found]
        by_name: dict[str, list[Identity]] = defaultdict(lambda: [also] if also else [])
        for one in dict.fromkeys([*seen, *self._repositories(registered().values()), *known]):
            by_name[spelt_alike(folder_name(one.place))].append(one)
        origins = {}
        for session, folder in self.folders.items():
            named = by_name[spelt_alike(folder)]
            shown = [one for one in named if one in places[session]]
            origins[session] = Origins(named, shown or _with_files(named, self._files[session]))
        return origins

    def _repositories(self, folders: Iterable[Path]) -> list[Identity]:
        places = set(filter(None, map(self._repository_around, folders)))
        return [self._identity_of(place) for place in sorted(places)]


def _with_files(repositories: list[Identity], files: set[str]) -> list[Identity]:
    """Those that have one of the files, by its relative path, that some other lacks."""
    found: list[Identity] = []
    for file in files if repositories[1:] else ():
        if not os.path.isabs(file) and ".." not in file:
            having = [r for r in repositories if os.path.exists(os.path.join(r.place, file))]
            found += having if len(having) < len(repositories) else []
    return found
