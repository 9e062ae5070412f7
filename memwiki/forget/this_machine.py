"""What a `forget` takes out of this machine: its conversations, caches, state and logs."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from memwiki.conversations.erasing import Erasure, erase, touched_by
from memwiki.conversations.store import Store, folder_of, name_in, name_of
from memwiki.errors import Notify, cause_of
from memwiki.forget.scope import ForgetScope
from memwiki.index import evidence
from memwiki.index.database import delete_caches
from memwiki.store.files import replace_file
from memwiki.store.workspace import CACHES_OF_PAGES, Workspace, user_folder
from memwiki.text.likeness import Wording
from memwiki.text.prose import counted, shorten, without_sentences
from memwiki.wiki.passages import wording_of

_MOST_SHOWN = 10
Has = Callable[[str], bool]
_STATE = ("state", "use", "consolidated", "unsettled", "prompt", "sync", "aliases")


def erasure_for(scope: ForgetScope, typed: Wording | None) -> Erasure:
    """Take the turns that it came from, its words elsewhere, and all of a session that goes."""
    pages = (scope.contents.pages[path] for path in scope.pages)
    sessions = (name for page in pages if page.type == "session" for name in page.session_ids)

    def gives_away(text: str) -> bool:
        return scope.is_given_away_by(text) or bool(typed and Wording(text).has(typed))

    keys = evidence.with_their_prompts(scope.contents.index, scope.keys)
    return Erasure(set(map(name_of, sessions)), keys, gives_away)


def erasure_of_words(workspace: Workspace, what: str) -> Erasure:
    """Take a conversation by its slug or its session's id, or else some words."""
    name, typed = name_in(what) or name_of(what), wording_of(what)
    if any(store.file(name).exists() for store in _stores(workspace)):
        return Erasure(names={name})
    return Erasure(gives_away=lambda text: Wording(text).has(typed))


def touched_in(workspace: Workspace, erasure: Erasure) -> list[list[str]]:
    """For each conversation that would change, list the sentences that it loses."""
    return [lost for store in _stores(workspace) for lost in touched_by(store, erasure).values()]


def preview(touched: list[list[str]]) -> str:
    lost = list(dict.fromkeys(sentence for sentences in touched for sentence in sentences))
    lines = [f"From {len(touched):,} of this machine's conversations:"]
    lines += [f"  - {shorten(sentence, 120)}" for sentence in lost[:_MOST_SHOWN]]
    if more := lost[_MOST_SHOWN:]:
        lines.append(f"  and {counted(len(more), 'more sentence')}")
    return "\n".join(lines) if touched else ""


def clear(workspace: Workspace, erasure: Erasure, notify: Notify) -> None:
    for store in _stores(workspace):
        erase(store, erasure)
    if erasure.gives_away:
        _clear_own_files(workspace, erasure.gives_away, notify)


def _stores(workspace: Workspace) -> list[Store]:
    return Store(folder_of(workspace)).with_everyones()


def _clear_own_files(workspace: Workspace, has: Has, notify: Notify) -> None:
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
