"""Tell apart repositories with one folder name, which claude-mem takes for one project."""

import os
from collections import defaultdict
from functools import cache
from pathlib import Path

from memwiki.git.folders import git_top, main_worktree
from memwiki.sources.observation import RawRow
from memwiki.store.registry import registered
from memwiki.store.workspace import Workspace


class Namesakes:
    """Sessions are judged whole, by the files of all their rows."""

    def __init__(self, workspace: Workspace) -> None:
        self._top = workspace.top
        self._main = main_worktree(self._top)
        self._files: dict[str, set[str]] = defaultdict(set)
        self._repository_of = cache(_repository_of)
        self._is_namesake = cache(self._is_another_with_our_name)

    def around(self, folder: str) -> Path | None:
        """The namesake that a folder of this machine is in, if any."""
        place = self._repository_of(Path(folder)) if os.path.isabs(folder) else None
        return place if place and self._is_namesake(place) else None

    def note(self, row: RawRow) -> None:
        if row.home_project == self._main.name:
            self._files[row.session].update(row.files[:20])

    def sort(self, sessions: set[str]) -> tuple[set[str], set[str], list[Path]]:
        """The sessions that are another repository's, those in doubt, and those repositories."""
        if not sessions:
            return set(), set(), []
        places = {
            session: {self._repository_of(Path(f).parent) for f in files if Path(f).is_absolute()}
            for session, files in self._files.items()
        }
        listed = (self._repository_of(path) for path in registered().values())
        found = {*listed, *(place for seen in places.values() for place in seen)}
        others = sorted(place for place in found if place and self._is_namesake(place))
        theirs, unsure = set(), set()
        for session in sessions & places.keys() if others else ():
            here, there = self._main in places[session], bool(places[session] & set(others))
            if not here and not there:
                here, there = self._by_relative_paths(self._files[session], others)
            if there and not here:
                theirs.add(session)
            elif not here:
                unsure.add(session)
        return theirs, unsure, others

    def _by_relative_paths(self, files: set[str], others: list[Path]) -> tuple[bool, bool]:
        """Whether some file exists only here, and whether some file exists only in another."""
        inside = [f for f in files if not Path(f).is_absolute() and ".." not in f]
        found = {
            (os.path.exists(self._top / f), any(os.path.exists(other / f) for other in others))
            for f in inside
        }
        return (True, False) in found, (False, True) in found

    def _is_another_with_our_name(self, place: Path) -> bool:
        if place == self._main or place.name != self._main.name:
            return False
        from memwiki.git.objects import remotes

        # A second clone of the same repository is the same project.
        return not {str(place), *remotes(place)} & {str(self._main), *remotes(self._main)}


def _repository_of(folder: Path) -> Path | None:
    try:
        top = git_top(folder.resolve())
    except (OSError, ValueError):
        return None
    return main_worktree(top) if top else None
