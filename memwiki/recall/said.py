"""What was said in this machine's conversations. It is found when asked for, and never told."""

from collections.abc import Sequence
from typing import NamedTuple

from memwiki.conversations.erasing import erase_overdue
from memwiki.conversations.search import Window, matching_windows, withheld_turns
from memwiki.conversations.store import Store, folder_of, slug_of
from memwiki.conversations.switches import Switches
from memwiki.errors import MemwikiError, Notify, cause_of, quiet
from memwiki.index import evidence
from memwiki.index.database import Index
from memwiki.index.terms import query_terms
from memwiki.text.likeness import Wording
from memwiki.text.prose import without_sentences

LAYER = "conversation"


class Said(NamedTuple):
    """A window of a conversation, as a result of a search."""

    window: Window
    score: float = 0.0

    @property
    def address(self) -> str:
        return slug_of(self.window.conversation, self.window.date)

    @property
    def title(self) -> str:
        return f"Conversation of {self.window.date}"

    @property
    def label(self) -> str:
        return f"Said by {self.window.speaker} on {self.window.date}:"

    @property
    def snippet(self) -> str:
        return f"{self.label} {self.window.text}"

    def as_json(self) -> dict[str, object]:
        named = {"slug": self.address, "title": self.title, "type": "session"}
        found = {"score": round(self.score, 4), "snippet": self.snippet, "layer": LAYER}
        return {**named, **found, "speaker": self.window.speaker, "date": self.window.date}


class Transcript(NamedTuple):
    """A whole conversation, to be shown."""

    title: str
    turns: Sequence[tuple[str, Sequence[tuple[str, str]]]]
    """Each with its time, and its speakers and their words."""

    @property
    def text(self) -> str:
        lines = [
            f"# {self.title}",
            "",
            "What was said, as this machine keeps it. Nobody judged it.",
        ]
        for minute, passages in self.turns:
            lines += ["", f"## {minute} UTC", ""]
            # Further lines are indented, so that none can pose as another speaker's.
            lines += ["\n  ".join(f"{who}: {words}".splitlines()) for who, words in passages]
        return "\n".join([*lines, ""])


def said_about(
    index: Index,
    projects: Sequence[str],
    text: str,
    limit: int,
    notify: Notify,
    *,
    superseded_too: bool = True,
) -> list[Said]:
    """The best first, less the sentences that gave a claim which a person corrected or deleted."""
    terms = query_terms(text, keep_stop_words=superseded_too)
    if not terms or not folder_of(index.workspace).is_dir():
        return []
    try:
        windows = matching_windows(index.workspace, _cleared_store(index), terms, projects, limit)
    except (OSError, MemwikiError) as error:
        notify(f"Conversations were not searched: {cause_of(error)}")
        return []
    overruled = evidence.words_of_overruled_claims(index, by_hand_only=superseded_too)
    wrong = list(map(Wording, overruled))

    def is_overruled(sentence: str) -> bool:
        said = Wording(sentence)
        return any(said.repeats(other) or said.retells(other) for other in wrong)

    found: dict[str, Said] = {}
    for window in windows:  # a fork has copies
        if words := without_sentences(window.text, is_overruled).strip() if wrong else window.text:
            found.setdefault(words, Said(window._replace(text=words)))
    return list(found.values())


def best_of_each_conversation(found: Sequence[Said]) -> list[Said]:
    best: dict[str, Said] = {}
    for said in found:
        best.setdefault(said.window.conversation, said)
    return list(best.values())


def read_conversation(index: Index, projects: Sequence[str], name: str) -> Transcript:
    from memwiki.conversations.turns import turns_of  # these are slow to import
    from memwiki.conversations.windows import with_tasks
    from memwiki.store.settings import load_configuration
    from memwiki.text.dates import minute_of

    store = _cleared_store(index)
    conversation = store.read(name)
    is_ours = conversation and conversation.project in (projects or [conversation.project])
    redactor = load_configuration(index.workspace, quiet).redactor
    turns = list(turns_of(conversation, redactor)) if conversation and is_ours else []
    withheld = withheld_turns(index.workspace, store) if turns else ()
    if not (turns := [turn for turn in turns if turn.key not in withheld]):
        raise MemwikiError(f"This machine has no conversation {name}. Search for its words.")
    shown = [(minute_of(turn.at), with_tasks(turn)) for turn in turns]
    return Transcript(f"Conversation of {turns[0].date}", shown)


def _cleared_store(index: Index) -> Store:
    """A pull may just have brought a teammate's `forget`."""
    store = Store(folder_of(index.workspace))
    erase_overdue(store, evidence.forgotten_keys(index), Switches())
    return store
