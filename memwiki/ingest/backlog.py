"""What happened before a model was chosen goes to it only when a person asks."""

from collections.abc import Sequence
from contextlib import suppress

from memwiki.config import Settings
from memwiki.conversations.store import name_of
from memwiki.errors import MemwikiError, quiet
from memwiki.ingest.options import Options
from memwiki.llm.models import destination
from memwiki.sources.observation import Observation, by_session
from memwiki.store.files import State
from memwiki.store.sessions import end_of
from memwiki.store.workspace import Workspace, user_folder
from memwiki.text.dates import now_ms
from memwiki.wiki.claims import digest


def chosen_at(
    workspace: Workspace, settings: Settings, options: Options, *, may_write: bool = True
) -> int:
    """When a flag first named this editor, or else when the settings that name it were saved."""
    by_flag = bool(options.provider or options.model)
    state, name = State(workspace.local / "editor.json", quiet), "flag" if by_flag else "settings"
    editor = digest(settings.provider, settings.model, destination(settings))[:12]
    if state.text(name) == editor:
        return state.number(f"{name} since")
    files = (folder / "config.json" for folder in (workspace.local, user_folder()))
    saved = [int(file.stat().st_mtime * 1000) for file in files if file.exists() and not by_flag]
    since = min(now_ms(), max(saved, default=now_ms()))
    with suppress(MemwikiError, OSError):
        if may_write and (options.unattended or not by_flag):  # a flag by hand is for one run
            state.save(**{name: editor, f"{name} since": since})
    return since


def backlog_in(ordered: Sequence[Observation], since: int, options: Options) -> list[Observation]:
    """Conversations and commits. A session that a hook is handed has only just ended."""
    handed = options.captured.ends if options.captured else {}

    def is_old(last: Observation) -> bool:
        if not last.source or last.at >= since:
            return False
        return max(end_of(last.session), handed.get(name_of(last.session), 0)) < since

    return [one for session in by_session(ordered) if is_old(session[-1]) for one in session]
