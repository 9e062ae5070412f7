"""Bring this machine's conversations up to date. It calls no model and leaves the wiki alone."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memwiki.agents import AGENTS
from memwiki.capture.keeping import Keeper
from memwiki.capture.spool import take_spools
from memwiki.capture.transcripts import TranscriptCapture
from memwiki.conversations.erasing import erase_overdue, expire
from memwiki.conversations.search import index_ahead
from memwiki.conversations.source import Captured
from memwiki.conversations.store import OUTSIDE_GIT, folder_of, store_of
from memwiki.conversations.switches import Switches
from memwiki.errors import MemwikiError, Progress, quiet, unseen
from memwiki.git.folders import is_tracked
from memwiki.index import evidence
from memwiki.index.database import Index, with_index
from memwiki.index.personal_notes import forgotten_habits
from memwiki.sources.opening import path_named, transcripts_at
from memwiki.sources.scope import Wanted, scope_of
from memwiki.sources.transcripts.places import files_of, written_by
from memwiki.store.sessions import drop_old_origins, handed_transcripts
from memwiki.store.settings import load_configuration
from memwiki.store.workspace import Workspace, served_person


class _Transcripts(NamedTuple):
    label: str
    files: Sequence[Path]
    by_path: bool


def capture(
    workspace: Workspace, wanted: Wanted, progress: Progress = unseen, *, may_write: bool = True
) -> Captured:
    """Without `may_write`, what is new is only held in memory."""
    configuration, store = load_configuration(workspace, quiet), store_of(workspace)
    captured = Captured(Switches(may_write))
    keeper = Keeper(workspace, store, configuration.redactor, captured, may_write)
    if may_write:
        _move_into_git(workspace)
        drop_old_origins()
    take_spools(keeper)
    handed = handed_transcripts()
    found = list(_transcripts(workspace, configuration.settings.sources, wanted, set(handed)))
    if found or store.folder.is_dir():
        _clear_out(keeper, configuration.settings.conversation_days)
    names: set[str] = set()
    if found:
        scope = scope_of(workspace, configuration, wanted)
        transcripts = TranscriptCapture(keeper, scope, wanted.unattended, handed)
        for label, files, by_path in found:
            captured.labels.append(label)
            transcripts.take(files, progress, by_path=by_path)
        transcripts.finish()
        names = transcripts.names
    captured.only = names if wanted.source else None
    if keeper.may_write and store.folder.is_dir() and not served_person.get():
        index_ahead(workspace, store)
    return captured


def _transcripts(
    workspace: Workspace, names: list[str], wanted: Wanted, handed: set[Path]
) -> Iterator[_Transcripts]:
    paths = [wanted.source] if isinstance(wanted.source, Path) else []
    agents = {name: files_of(name) for name in names if name in AGENTS and not wanted.source}
    elsewhere = handed.difference(*agents.values())
    for name in () if wanted.source else dict.fromkeys(names):
        if name in AGENTS:
            files = sorted([*agents[name], *written_by(name, elsewhere)])
            yield _Transcripts(f"{AGENTS[name]}'s transcripts", files, False)
        elif path := path_named(workspace, name):
            paths.append(path)
    for path in paths:
        with suppress(MemwikiError):  # the ingest opens it too, and names the cause
            if files := transcripts_at(path):
                yield _Transcripts(str(path), files, True)


def _clear_out(keeper: Keeper, days: int) -> None:
    """What was forgotten, switched off or has expired goes, and is not captured again."""

    def keys(index: Index) -> tuple[set[str], set[str]]:
        return evidence.keys_in(index), evidence.forgotten_keys(index)

    keeper.ingested, forgotten = with_index(keeper.workspace, quiet, keys, write=keeper.may_write)
    forgotten |= forgotten_habits(keeper.workspace, may_write=keeper.may_write)
    keeper.kept_out |= forgotten
    with suppress(PermissionError):  # as in an agent's sandbox
        for store in keeper.store.with_everyones() if keeper.may_write else ():
            erase_overdue(store, forgotten, keeper.captured.switches)
            expire(store, days)


def _move_into_git(workspace: Workspace) -> None:
    """For a folder that has become a repository."""
    old, new = workspace.cache / OUTSIDE_GIT, folder_of(workspace)
    is_left = old != new and (old / "lock").is_file() and not old.is_symlink()
    if is_left and not new.exists() and not is_tracked(old / "lock"):
        old.rename(new)
