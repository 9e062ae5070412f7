"""Move the spools of earlier releases, which held the proxy's events, into the conversations."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from memwiki.capture.keeping import Keeper
from memwiki.conversations.store import Store, folder_of
from memwiki.git.folders import is_tracked
from memwiki.sources.events import Event
from memwiki.store.workspace import Workspace


def session_for(conversation_id: str) -> str:
    """Of a conversation that its client does not name.

    Earlier ledgers have the bare id as a transcript's, and would shut out the proxy's next turns.
    """
    return f"proxy-{conversation_id}"


def take_spools(keeper: Keeper) -> None:
    workspace, shared = keeper.workspace, Store(folder_of(keeper.workspace))
    for file in _spool_files(workspace):
        from memwiki.capture.proxied import ProxiedSession
        from memwiki.capture.redaction import Privacy

        person = file.parent.name.partition("-")[2]
        store = shared.of_person(person) if person else shared
        own = Keeper(workspace, store, keeper.redactor, keeper.captured, keeper.may_write)
        if store.folder == keeper.store.folder or keeper.may_write:
            session = ProxiedSession(workspace, session_for(file.name.partition(".")[0]))
            privacy = Privacy(keeper.redactor, keeper.echoes)
            with suppress(FileNotFoundError):  # another run was first
                own.keep(session.stored(_events(file), privacy, keeper.captured.switches))
                if own.may_write:
                    file.unlink()


def _spool_files(workspace: Workspace) -> list[Path]:
    """The oldest first. One that came with a clone is nobody's here."""
    caches = {workspace.cache, workspace.local, *workspace.local.glob("worktrees/*")}
    files = [
        file
        for cache in caches
        for file in (*cache.glob("spool*/*.ready"), *cache.glob("spool*/*.open"))
        if file.resolve() == cache.resolve() / file.relative_to(cache) and not is_tracked(file)
    ]
    return sorted(files, key=lambda file: (file.suffix == ".open", file.name))


def _events(file: Path) -> Iterator[Event]:
    from memwiki.capture.proxied import PARTIAL

    event = PARTIAL
    for line in file.read_bytes().splitlines():
        with suppress(ValueError, TypeError, AttributeError):
            if (fields := json.loads(line)).get("partial"):
                yield replace(PARTIAL, at=event.at)
            else:
                known = fields.keys() & Event.__struct_fields__
                yield (event := Event(**{name: fields[name] for name in known}))
