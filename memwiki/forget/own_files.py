"""Clear memwiki's own files of what was forgotten: caches, state, logs, what agents were told."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from memwiki.errors import Notify, cause_of
from memwiki.index.database import delete_caches
from memwiki.store.files import replace_file
from memwiki.store.workspace import CACHES_OF_PAGES, Workspace, user_folder
from memwiki.text.prose import without_sentences

Has = Callable[[str], bool]
_STATE = ("state", "use", "consolidated", "unsettled", "prompt", "sync", "aliases")


def clear_own_files(workspace: Workspace, has: Has, notify: Notify) -> None:
    """`has` says whether a text gives the forgotten away."""
    local, home = workspace.local, user_folder()
    for folder in {workspace.cache, local, *local.glob("worktrees/*")}:
        delete_caches(folder, notify, *CACHES_OF_PAGES, "vectors.sqlite*", "verdicts-*")
        for file in (*(folder / f"{name}.json" for name in _STATE), *folder.glob("spool*/*")):
            _rewrite(file, _without_values, has, notify)
    for file in (*home.glob("proxy/*/*.json"), *home.glob("unattended/*.json")):
        _rewrite(file, _without_values, has, notify)
    logs = (*local.glob("daemon.log*"), *home.glob("all-projects/daemon.log*"))
    for file in (*logs, *local.glob("notice*"), *home.glob("told/*.txt")):
        _rewrite(file, _without_lines, has, notify)


def _rewrite(file: Path, change: Callable[[str, Has], str], has: Has, notify: Notify) -> None:
    try:
        text = (
            file.read_text("utf-8", "replace") if file.is_file() and not file.is_symlink() else ""
        )
        if (new := change(text, has)) != text:
            # A daemon or a proxy may have a log or a spool file open, and goes on appending to it.
            is_appended = file.suffix != ".json"
            file.write_text(new, "utf-8") if is_appended else replace_file(file, new.encode())
    except OSError as error:
        notify(f"{cause_of(error)}. Delete it, since it may still hold the text.")


def _without_lines(text: str, has: Has) -> str:
    return "".join(line for line in text.splitlines(keepends=True) if not has(line))


def _without_values(text: str, has: Has) -> str:
    """The text is a JSON document, or has one on each line."""
    with suppress(ValueError):
        value = json.loads(text)
        return text if (new := _cleared(value, has)) == value else json.dumps(new)
    if "\n" not in text:
        return _without_lines(text, has)
    return "\n".join(_without_values(line, has) for line in text.split("\n"))


def _cleared(value: Any, has: Has) -> Any:
    if isinstance(value, dict):
        return {key: _cleared(inner, has) for key, inner in value.items() if not has(key)}
    if isinstance(value, list):
        return [_cleared(inner, has) for inner in value]
    return without_sentences(value, has) if isinstance(value, str) else value
