"""What is not this wiki's to take: a namesake's sessions, another source's, and personal notes."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Set
from dataclasses import replace
from functools import cache
from pathlib import Path

from memwiki.errors import quiet
from memwiki.git.folders import git_top, has_own_branch, main_worktree
from memwiki.index import evidence, lookup, statements
from memwiki.index.database import Index, with_index
from memwiki.privacy.redactor import Echoes
from memwiki.sources.commits import commit_key
from memwiki.sources.observation import Observation, Passage
from memwiki.sources.paths import Place
from memwiki.store.layers import personal_layers
from memwiki.store.registry import registered
from memwiki.store.workspace import Workspace
from memwiki.text.prose import commit_subject, sentences
from memwiki.text.words import fold
from memwiki.wiki.ledger import read_ledger
from memwiki.wiki.names import TEAM_FILE, ledger_path
from memwiki.wiki.sessions import COMMIT, session_tag, tag_in


class Namesakes:
    """Tell apart repositories with one folder name, which claude-mem takes for one project.

    Sessions are judged whole, by the files of all their observations.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._top = workspace.top
        self._main = main_worktree(self._top)
        self._files: dict[str, set[str]] = defaultdict(set)
        self._repository_of = cache(_repository_of)
        self._is_namesake = cache(self._is_another_with_our_name)

    def note(self, observation: Observation) -> None:
        if observation.home_project == self._main.name:
            inside = [f"{observation.folder}/_"] * bool(observation.folder)
            self._files[observation.session].update([*observation.files[:20], *inside])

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


class Packages:
    """In a repository with several wikis, a session is for those whose folders it worked in."""

    def __init__(self, workspace: Workspace) -> None:
        self._top, self._root = workspace.top, workspace.root
        self._homes: dict[str, set[Path | None]] = defaultdict(set)
        self._home_of = cache(self._nearest_with_a_wiki)

    def note(self, turn: Observation) -> None:
        if turn.folder:
            files = [Place(turn.folder, turn.project).name_of("_"), *turn.files]
            self._homes[turn.session] |= {self._home_of(posixpath.dirname(f)) for f in files if f}

    def home_elsewhere(self, session: str) -> Path | None:
        homes = set(filter(None, self._homes.get(session, ())))
        return None if self._root in homes else min(homes, default=None)

    def _nearest_with_a_wiki(self, folder: str) -> Path | None:
        place = self._top / folder
        if (
            place == self._root
            or os.path.isfile(place / "wiki" / TEAM_FILE)
            or has_own_branch(place)
        ):
            return place
        return self._home_of(posixpath.dirname(folder)) if folder.strip("/") else None


def told_twice(index: Index, waiting: list[Observation], in_claude_mem: Set[str]) -> set[str]:
    """The keys of those whose session the other kind of source has, or will have after this run.

    claude-mem and a transcript may both tell of one session. The first to be ingested keeps it.
    """
    ledgers: dict[str, list[str]] = defaultdict(list)
    for path in evidence.ledger_files(index):
        ledgers[tag_in(path)].append(path)
    owners: dict[tuple[str, ...], set[str]] = {}
    for ids in {observation.session_ids for observation in waiting}:
        # The ledger outlives a page that was forgotten.
        page = lookup.session_page(index, ids)
        paths = {*ledgers[session_tag(ids[0])], *([ledger_path(page.path)] if page else [])}
        entries = (e for p in paths for e in read_ledger(index.workspace.read(p) or b"").entries)
        owners[ids] = {entry.source for entry in entries if entry.editor}
        if not owners[ids] and ids[0] in in_claude_mem:
            owners[ids] = {""}
    return {
        o.key for o in waiting if owners[o.session_ids] and o.source not in owners[o.session_ids]
    }


def commits_of_turns(index: Index, waiting: list[Observation]) -> set[str]:
    """The keys of commits from the git history that a conversation has, or will have."""
    if not (commits := [observation for observation in waiting if observation.is_commit]):
        return set()
    keys = evidence.commits_of_turns(index).union(*(o.commits for o in waiting))
    # Turns from before the ledger kept those keys name their commits on the session's page.
    subjects = {
        fold(commit_subject(line.partition(": ")[2])) for line in statements.git_lines(index)
    }
    return {o.key for o in commits if o.key in keys or fold(o.title) in subjects}


def without_known_commits(turn: Observation, known: Set[str]) -> Observation:
    """Less the explanations that came in from the git history first. Their subjects stay."""
    if known.isdisjoint(turn.commits):
        return turn
    passages = (
        Passage(COMMIT, text.partition("\n")[0])
        if who == COMMIT and commit_key(text) in known
        else Passage(who, text)
        for who, text in turn.passages
    )
    return replace(turn, passages=tuple(passages))


def echoes_of_personal_notes(workspace: Workspace) -> Echoes:
    """Those of the session, agent and user layers."""

    def notes(index: Index) -> list[str]:
        chunks = statements.by_hand(index)
        return [sentence for chunk in chunks for sentence in sentences(chunk.text)]

    layers = [] if workspace.is_global else personal_layers(workspace)
    found = (with_index(layer.workspace, quiet, notes, write=False) for layer in layers)
    return Echoes(sentence for said in found for sentence in said)
