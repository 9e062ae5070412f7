"""Which sessions on this machine are a wiki's to capture, and what to say of the others."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from memwiki.conversations.store import Conversation
from memwiki.git.folders import has_own_branch
from memwiki.privacy.redactor import Redactor
from memwiki.sources.namesakes import Namesakes
from memwiki.sources.paths import Place, project_of
from memwiki.sources.scope import HOW_TO_TAKE, Scope, listed_projects
from memwiki.sources.transcripts.lines import Session
from memwiki.sources.transcripts.places import Worktrees
from memwiki.store.shell import join_command
from memwiki.store.workspace import Workspace
from memwiki.text.prose import counted
from memwiki.wiki.names import TEAM_FILE

_FOLDERS_NAMED = 3


class Ownership:
    def __init__(self, workspace: Workspace, scope: Scope) -> None:
        self._workspace, self._scope = workspace, scope
        self._worktrees = None if workspace.is_global else Worktrees(workspace)
        self._namesakes = Namesakes(workspace)
        self._wiki_above = cache(self._nearest_with_a_wiki)
        self.other_projects = Counter[str]()
        self._of_namesakes, self._of_packages = Counter[Path](), Counter[Path]()
        self._gone: dict[str, list[Path]] = defaultdict(list)
        """The files of sessions whose folder is no more, by that folder."""

    def place_of(self, session: Session, worktree: str) -> Place:
        roots = [root.name for root in self._worktrees.roots] if self._worktrees else []
        roots.append(posixpath.basename(worktree))
        return Place(session.folder, project_of(session.folder, [*self._scope.projects, *roots]))

    def project_taken(self, session: Session, file: Path, *, by_path: bool) -> str:
        """Empty for a session that is not taken.

        A file that was named `by_path` may be from anywhere, so there a folder's name will do.
        """
        folder, scope, count = session.folder, self._scope, int(not session.is_helper)
        if self._worktrees and self._worktrees.holds(folder):
            project = self._workspace.project
        elif not by_path and (scope.is_own or not folder):
            if folder and count and not os.path.exists(folder):
                self._gone[folder].append(file)
            return ""
        elif self._worktrees and scope.projects and (other := self._namesakes.around(folder)):
            self._of_namesakes[other] += count
            return ""
        else:
            project = project_of(folder, scope.projects) or scope.home
        if not scope.holds(project):
            self.other_projects[project.partition("/")[0]] += count
            return ""
        return project.partition("/")[0]

    def is_for_another_package(self, session: Session, conversation: Conversation) -> bool:
        """In a repository with several wikis, a session is for those whose folders it worked in."""
        if self._workspace.is_global or not session.folder:
            return False
        files = {path for event in conversation.events for path in (*event.edited, *event.read)}
        files.add(self.place_of(session, conversation.worktree).name_of("_"))
        wikis = {home for f in files if f and (home := self._wiki_above(posixpath.dirname(f)))}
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
