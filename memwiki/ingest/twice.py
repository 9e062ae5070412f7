"""What two sources both tell of, and so must be taken from one of them only."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace

from memwiki.conversations.store import name_of, store_of
from memwiki.index import evidence, lookup, statements
from memwiki.index.database import Index
from memwiki.sources.commits import commit_key
from memwiki.sources.observation import PROXY, TRANSCRIPT, Commit, Observation, Passage, Turn
from memwiki.text.prose import commit_subject
from memwiki.text.words import fold
from memwiki.wiki.ledger import read_ledger
from memwiki.wiki.names import ledger_path
from memwiki.wiki.sessions import COMMIT, session_tag, tag_in


def told_twice(
    index: Index, waiting: Sequence[Observation], in_claude_mem: Set[str], captured: Set[str]
) -> set[str]:
    """The keys of those whose session another kind of source has, or will have after this run.

    The first to be ingested keeps it. The `captured` turns are of one conversation however they
    came, but a proxy on another machine is another source.
    """
    ledgers: dict[str, list[str]] = defaultdict(list)
    for path in evidence.ledger_files(index):
        ledgers[tag_in(path)].append(path)
    owners: dict[tuple[str, ...], set[str]] = {}
    for ids in {observation.session_ids for observation in waiting}:
        # The ledger outlives a page that was forgotten.
        page = lookup.session_page(index, ids)
        paths = {*ledgers[session_tag(ids[0])], *([ledger_path(page.path)] if page else [])}
        files = (read_ledger(index.workspace.read(path) or b"") for path in paths)
        entries = [entry for file in files for entry in file.entries if entry.editor]
        entries = [entry for entry in entries if not entry.prompt]  # a saying is only of rules
        owners[ids] = {entry.source for entry in entries}
        if any(entry.key in captured for entry in entries) or (
            PROXY in owners[ids] and _was_proxied_here(index, name_of(ids[0]))
        ):
            owners[ids] |= {TRANSCRIPT, PROXY}
        if not owners[ids] and ids[0] in in_claude_mem:
            owners[ids] = {""}
    return {
        o.key for o in waiting if owners[o.session_ids] and o.source not in owners[o.session_ids]
    }


def _was_proxied_here(index: Index, name: str) -> bool:
    """Also where the turns that the ledger has were erased since."""
    store = store_of(index.workspace)
    events = found.events if (found := store.read(name)) else []
    return any(event.is_proxied for event in events) or bool(store.erased().proxied_times(name))


def commits_of_turns(index: Index, waiting: Sequence[Observation]) -> set[str]:
    """The keys of commits from the git history that a turn has, or will have after this run."""
    if not (commits := [observation for observation in waiting if isinstance(observation, Commit)]):
        return set()
    of_turns = (turn.commits for turn in waiting if isinstance(turn, Turn))
    keys = evidence.commits_of_turns(index).union(*of_turns)
    # Turns from before the ledger kept those keys name their commits on the session's page.
    subjects = {
        fold(commit_subject(line.partition(": ")[2])) for line in statements.git_lines(index)
    }
    return {o.key for o in commits if o.key in keys or fold(o.title) in subjects}


def without_known_commits(turn: Turn, known: Set[str]) -> Turn:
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
