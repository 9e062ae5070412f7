"""What a `forget` takes out of this machine's conversations."""

from memwiki.conversations.erasing import Erasure, erase, touched_by
from memwiki.conversations.store import Store, folder_of, name_in, name_of
from memwiki.forget.scope import ForgetScope
from memwiki.index import evidence
from memwiki.store.workspace import Workspace
from memwiki.text.likeness import Wording
from memwiki.text.prose import counted, shorten
from memwiki.wiki.passages import wording_of

_MOST_SHOWN = 10


def behind(scope: ForgetScope, typed: Wording | None) -> Erasure:
    """Take the turns that it came from, its words elsewhere, and all of a session that goes."""
    pages = (scope.contents.pages[path] for path in scope.pages)
    sessions = (name for page in pages if page.type == "session" for name in page.session_ids)

    def gives_away(text: str) -> bool:
        return scope.is_given_away_by(text) or bool(typed and Wording(text).has(typed))

    keys = evidence.with_their_prompts(scope.contents.index, scope.keys)
    return Erasure(set(map(name_of, sessions)), keys, gives_away)


def only_said(workspace: Workspace, what: str) -> Erasure:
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


def erase_said(workspace: Workspace, erasure: Erasure) -> None:
    for store in _stores(workspace):
        erase(store, erasure)


def _stores(workspace: Workspace) -> list[Store]:
    return Store(folder_of(workspace)).with_everyones()
