"""Each repository's name in the global wiki, which ~/.memwiki/repositories.json keeps."""

import os
import zlib
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from memwiki.errors import MemwikiError
from memwiki.git.folders import main_worktree
from memwiki.git.identity import Identity, first_commits, identity_of
from memwiki.store.files import make_private, read_json_object, write_json
from memwiki.store.workspace import Workspace, user_folder
from memwiki.text.words import fold
from memwiki.wiki.projects import folder_name, tagged

_READ_SECONDS = 1


class _Clone(NamedTuple):
    name: str
    identity: Identity
    first_commits: Sequence[str] = ()

    @property
    def folder(self) -> str:
        return folder_name(self.identity.place)


class ProjectNames:
    def __init__(self, *, may_write: bool = False) -> None:
        """Without `may_write`, a name that is taken is only held in memory."""
        self._file, self._may_write = user_folder() / "repositories.json", may_write
        self._clones = self._read()
        seconds = None if may_write else _READ_SECONDS
        self._first_commits = cache(partial(first_commits, seconds=seconds))

    def name_of(self, identity: Identity) -> str:
        """Give the one that the repository has, or would get."""
        if known := self._find(identity):
            return known.name
        # A folder that is gone may have been a worktree, and named after its task.
        is_gone = not os.path.isdir(identity.place)
        name = folder_name((is_gone and identity.origin) or identity.place)
        name = name.removesuffix(".git") or name
        if self.owner(name) or (is_gone and not identity.origin):
            return tagged(name, f"{zlib.crc32(ascii(identity).encode()) >> 8:06x}")
        return name

    def take(self, identity: Identity) -> str:
        """Give the repository's name, and keep it from all others."""
        is_gone = not os.path.isdir(identity.place)
        if is_gone and (not identity.origin or self._find(identity)):
            return self.name_of(identity)
        # With no origin, only its history tells a repository again, and a young one's changes.
        if identity.origin and any(clone.identity == identity for clone in self._clones):
            return self.name_of(identity)
        commits = self._first_commits(Path(identity.place)) if identity.stamp else []
        if not self._may_write:
            return self._note(identity, commits)
        from filelock import FileLock

        make_private(user_folder())
        with FileLock(self._file.with_suffix(".lock")):
            before, self._clones = self._read(), self._read()
            name = self._note(identity, commits)
            if self._clones != before:
                write_json(self._file, {"repositories": list(map(_entry, self._clones))})
        return name

    def names_here(self, here: Workspace) -> list[str]:
        """Give those under which the global wiki has a reader's project, today's first."""
        name = self.name_of(identity_of(main_worktree(here.top)))
        return self.with_former(name, here.project_names)

    def with_former(self, name: str, more: Sequence[str] = ()) -> list[str]:
        """Earlier releases filed sessions under folders' names, which count as long as no
        other project had them first.
        """
        names = [name, *(clone.folder for clone in self._clones if clone.name == name), *more]
        return [n for n in dict.fromkeys(names) if n == name or self.owner(n) in (name, "")]

    def lost_to_namesakes(self, name: str) -> set[str]:
        """Give its folders' names that are another's. Of a shared folder, no path tells whose."""
        theirs = {clone.identity.place for clone in self._clones if clone.name != name}
        own = (c for c in self._clones if c.name == name and c.identity.place not in theirs)
        return {clone.folder for clone in own if self.owner(clone.folder) != name}

    def identities(self) -> list[Identity]:
        return [clone.identity for clone in self._clones]

    def owner(self, name: str) -> str:
        """Give the project that first had this name, or a folder of this name, if any."""
        name = fold(name)
        return next((c.name for c in self._clones if name in (fold(c.name), fold(c.folder))), "")

    def _find(self, identity: Identity) -> _Clone | None:
        """What was last seen at its place comes first. Git is asked only as a last resort."""
        clones = sorted(self._clones, key=lambda c: c.identity.place == identity.place)[::-1]
        for clone in clones:
            if clone.identity == identity or clone.identity.is_same_repository(identity):
                return clone
        return next((clone for clone in clones if self._is_same_clone(clone, identity)), None)

    def _is_same_clone(self, old: _Clone, new: Identity) -> bool:
        """A known clone may have got another remote, or have moved and have none."""
        if old.identity.place == new.place:
            is_gone = not new.origin and not os.path.isdir(new.place)
            if is_gone or not (old.identity.origin or old.first_commits):
                return True
        elif old.identity.origin or new.origin or os.path.isdir(old.identity.place):
            return False
        commits = self._first_commits(Path(new.place)) if new.stamp and old.first_commits else []
        return not set(commits).isdisjoint(old.first_commits)

    def _note(self, identity: Identity, commits: list[str]) -> str:
        new = _Clone(self.name_of(identity), identity, commits)
        places = [(clone.name, clone.identity.place) for clone in self._clones]
        if (new.name, identity.place) in places:
            self._clones[places.index((new.name, identity.place))] = new
        else:
            self._clones.append(new)
        return new.name

    def _read(self) -> list[_Clone]:
        """A damaged file is not started afresh, since two namesakes could then swap names."""
        try:
            return [
                _Clone(
                    str(entry["name"]),
                    Identity(*(str(entry.get(field, "")) for field in Identity._fields)),
                    list(entry.get("firstCommits", ())),
                )
                for entry in read_json_object(self._file).get("repositories", ())
            ]
        except (TypeError, KeyError):
            expected = '{"repositories": [{"name": NAME, "place": PATH}]}'
            raise MemwikiError(f"{self._file}: expected {expected}.") from None


def name_in_the_user_layer(project: Workspace) -> str:
    """Give the name under which to file something for a project, and keep it from all others."""
    return ProjectNames(may_write=True).take(identity_of(main_worktree(project.top)))


def _entry(clone: _Clone) -> dict[str, object]:
    return {"name": clone.name, **clone.identity._asdict(), "firstCommits": clone.first_commits}
