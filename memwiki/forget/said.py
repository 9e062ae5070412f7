"""What a `forget` takes out of this machine's conversations."""

from collections.abc import Iterator

from memwiki.conversations.erasing import Erasure, erase, touched_by
from memwiki.conversations.store import Store, folder_of, name_in, name_of
from memwiki.forget.scope import ForgetScope
from memwiki.store.workspace import Workspace
from memwiki.text.likeness import Wording
from memwiki.wiki.passages import wording_of


def behind(scope: ForgetScope) -> Erasure:
    """The turns that it came from, its words elsewhere, and all of a session whose page goes."""
    pages = (scope.contents.pages[path] for path in scope.pages)
    sessions = (name for page in pages if page.type == "session" for name in page.session_ids)
    return Erasure(set(map(name_of, sessions)), scope.keys, scope.is_given_away_by)


def only_said(workspace: Workspace, what: str) -> Erasure:
    """For what the wiki lacks: a conversation by its slug or its session's id, or some words."""
    name, typed = name_in(what) or name_of(what), wording_of(what)
    if any(store.file(name).exists() for store in _stores(workspace)):
        return Erasure(names={name})
    return Erasure(gives_away=lambda text: Wording(text).has(typed))


def count_touched(workspace: Workspace, erasure: Erasure) -> int:
    return sum(len(touched_by(store, erasure)) for store in _stores(workspace))


def erase_said(workspace: Workspace, erasure: Erasure) -> None:
    for store in _stores(workspace):
        erase(store, erasure)


def _stores(workspace: Workspace) -> Iterator[Store]:
    yield from Store(folder_of(workspace)).with_everyones()
