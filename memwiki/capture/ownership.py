"""Which sessions on this machine are a wiki's to capture, and what to say of the others."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from memwiki.conversations.store import Conversation
from memwiki.errors import MemwikiError
from memwiki.git.folders import has_own_branch, main_worktree
from memwiki.git.identity import Identity, address_of, clone_stamp, identity_of, repository_around
from memwiki.privacy.redactor import INNER_WORKTREE, Redactor
from memwiki.sources.paths import Place, project_of, spelled_alike
from memwiki.sources.scope import HOW_TO_TAKE, Scope, listed_projects
from memwiki.sources.transcripts.lines import Session
from memwiki.sources.transcripts.places import Worktrees
from memwiki.store.project_names import ProjectNames
from memwiki.store.sessions import origin_of
from memwiki.store.shell import join_command
from memwiki.store.workspace import Workspace, workspace_for_agent
from memwiki.text.prose import counted
from memwiki.wiki.names import TEAM_FILE

_FOLDERS_NAMED = 3


class Ownership:
    def __init__(self, workspace: Workspace, scope: Scope, may_write: bool) -> None:
        self._workspace, self._scope = workspace, scope
        self._worktrees = None if workspace.is_global else Worktrees(workspace)
        self._identity = identity_of(main_worktree(workspace.top))
        self._names = cache(lambda: ProjectNames(may_write=may_write))
        self._wiki_above = cache(self._nearest_with_a_wiki)
        self.other_projects, self.other_wikis = Counter[str](), set[Path]()
        self._of_namesakes, self._of_packages = Counter[str](), Counter[Path]()
        self._gone: dict[str, list[Path]] = defaultdict(list)
        """The files of sessions whose folder is no more, by that folder."""

    def clone_of(self, session: Session, worktree: str) -> str:
        roots = [root.name for root in self._worktrees.roots] if self._worktrees else []
        roots.append(posixpath.basename(worktree))
        return project_of(session.folder, [*self._scope.projects, *roots])

    def _where_its_clone_is(self, session: Session) -> Session:
        """Its folder may be gone, or another repository's by now. A hook has noted whose it was."""
        origin = origin_of(session.id)
        if not origin or not origin.clone or clone_stamp(Path(session.folder)) == origin.clone:
            return session
        if self._worktrees and clone_stamp(self._workspace.top) == origin.clone:
            return session._replace(folder=str(self._workspace.top))
        remote = origin.remote if os.path.isabs(origin.remote) else f"git://{origin.remote}"
        gone = f"{session.folder} (replaced)" if os.path.isdir(session.folder) else session.folder
        return session._replace(
            folder=origin.lasting_folder() or gone, remote=origin.remote and remote
        )

    def project_taken(self, session: Session, file: Path, *, by_path: bool) -> str:
        """Empty for a session that is not taken.

        A file that was named `by_path` may be from anywhere, so there a folder's name will do.
        """
        session = self._where_its_clone_is(session)
        folder, scope = session.folder, self._scope
        count = 0 if session.is_helper else 1  # of what is left out, a subagent is no session
        if not folder and not by_path:
            return ""
        project = project_of(folder, scope.projects) or scope.home
        if self._worktrees and self._worktrees.holds(folder):
            project = self._workspace.project
        elif self._workspace.is_global and not by_path and (home := self._own_wiki_of(folder)):
            self._of_packages[home] += count  # whose rules of privacy the global wiki lacks
            return ""
        elif self._workspace.is_global:
            project = self._name_in_the_global_wiki(session, project, by_path)
        elif self._is_a_clone(theirs := _identity_of(session), by_path):
            project = self._workspace.project
        elif scope.is_own and not by_path:
            if count and not os.path.exists(folder):
                self._gone[folder].append(file)
            return ""
        elif scope.is_ours(project.partition("/")[0]) and self._is_another(theirs):
            self._of_namesakes[theirs.place] += count
            return ""
        if not scope.holds(project):
            self.other_projects[project.partition("/")[0]] += count
            return ""
        return project.partition("/")[0]

    def _own_wiki_of(self, folder: str) -> Path | None:
        with suppress(MemwikiError, OSError, ValueError):
            if os.path.isabs(folder) and os.path.isdir(folder):
                workspace, guest = workspace_for_agent(Path(folder).resolve())
                return workspace.root if guest is None else None
        return None

    def _is_a_clone(self, theirs: Identity, by_path: bool) -> bool:
        """A clone that still exists takes its own sessions, unless a path names them."""
        return (by_path or not theirs.stamp) and theirs.is_same_repository(self._identity)

    def _is_another(self, theirs: Identity) -> bool:
        """What a transcript notes of a remote may be out of date, so `--project` overrules it."""
        return bool(
            theirs.stamp or (self._scope.is_own and theirs.origin and self._identity.origin)
        )

    def _name_in_the_global_wiki(self, session: Session, folder_name: str, by_path: bool) -> str:
        theirs = _identity_of(session)
        if by_path and not theirs.origin and not os.path.isdir(theirs.place):
            return folder_name
        name = self._names().name_of(theirs)
        return self._names().take(theirs) if self._scope.holds(name) else name

    def is_for_another_package(self, place: Place, conversation: Conversation) -> bool:
        """In a repository with several wikis, a session is for those whose folders it worked in."""
        if self._workspace.is_global:
            return False
        files = {path for event in conversation.events for path in (*event.edited, *event.read)}
        files.add(place.name_of("_"))
        wikis = {home for f in files if f and (home := self._wiki_above(posixpath.dirname(f)))}
        self.other_wikis |= wikis - {self._workspace.root}
        if not wikis or self._workspace.root in wikis:
            return False
        self._of_packages[min(wikis)] += 1
        return True

    def _nearest_with_a_wiki(self, folder: str) -> Path | None:
        place = self._workspace.top / folder
        has_a_wiki = os.path.isfile(place / "wiki" / TEAM_FILE) or has_own_branch(place)
        if place == self._workspace.root or has_a_wiki:
            return place
        return self._wiki_above(posixpath.dirname(folder)) if folder.strip("/") else None

    def count_left_out(self) -> int:
        counters = self.other_projects, self._of_namesakes, self._of_packages
        return sum(counter.total() for counter in counters) + sum(map(len, self._gone.values()))

    def left_out(self, redactor: Redactor) -> Iterator[str]:
        if others := +self.other_projects:
            yield (
                f"Left out {counted(others.total(), 'session')} from other folders: "
                f"{listed_projects(others, 8, redactor)}. {HOW_TO_TAKE}"
            )
        for place, count in sorted((+self._of_namesakes).items()):
            yield f"Leaving out {counted(count, 'session')} of the namesake {place}."
        for home, count in sorted(self._of_packages.items()):
            yield f"Left out {counted(count, 'session')} for the wiki in {home}. Run ingest there."
        projects = self._scope.projects
        # A folder that bears the project's name comes first.
        gone = sorted(self._gone, key=lambda folder: not any(name in folder for name in projects))
        for folder in gone[:_FOLDERS_NAMED]:
            name, files = project_of(folder, projects), self._gone[folder]
            command = ["memwiki", "ingest", "--from", os.path.commonpath(files)]
            command += [] if name in projects else ["--project", name]
            yield (
                f"Left out {counted(len(files), 'session')} in {folder}, which is gone. If that "
                f"was this repository, run `{join_command(command)}`."
            )
        if more := sum(len(self._gone[folder]) for folder in gone[_FOLDERS_NAMED:]):
            yield f"Left out {counted(more, 'more session')} in other folders that are gone."


def _identity_of(session: Session) -> Identity:
    """Of a folder that is gone, only its place is known, and the remote that the agent noted."""
    folder = session.folder
    if not os.path.isdir(folder):
        folder = INNER_WORKTREE.split(spelled_alike(folder))[0]
    if os.path.isabs(folder) and os.path.isdir(folder):
        return identity_of(repository_around(Path(folder)) or Path(folder).resolve())
    return Identity(folder, address_of(session.remote, Path(folder)))
