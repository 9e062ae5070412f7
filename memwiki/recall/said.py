"""What was said in this machine's conversations. It is found when asked for, and never told."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from memwiki.conversations.erasing import erase_overdue
from memwiki.conversations.search import Window, matching_windows, withheld_turns
from memwiki.conversations.store import Store, folder_of, slug_of
from memwiki.conversations.switches import Switches
from memwiki.errors import MemwikiError, Notify, cause_of, quiet
from memwiki.index import evidence
from memwiki.index.database import Index
from memwiki.text.likeness import Wording
from memwiki.text.prose import without_sentences

LAYER = "conversation"


class Said(NamedTuple):
    """A window of a conversation, as a result of a search."""

    window: Window
    score: float = 0.0

    @property
    def address(self) -> str:
        conversation, turn, _, date, _ = self.window
        return slug_of(conversation, date) + (f"#{turn}" if turn > 1 else "")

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
    numbers: Sequence[int]
    """Of those turns, as a hit's slug has them. A withheld turn leaves a gap."""

    def length_before(self, number: int) -> int:
        return len(self._replace(turns=self.turns[: bisect_left(self.numbers, number)]).text)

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
    terms: Sequence[str],
    limit: int,
    notify: Notify,
    superseded_too: bool,
) -> tuple[list[Said], dict[str, int], int]:
    """The best first, less the sentences that gave a claim which a person corrected or deleted.

    With them come the number of windows that have each term, and the number of all.
    """
    if not terms or not folder_of(index.workspace).is_dir():
        return [], {}, 0
    try:
        store = _cleared_store(index)
        windows, counts, total = matching_windows(index.workspace, store, terms, projects, limit)
    except (OSError, MemwikiError) as error:
        notify(f"Conversations were not searched: {cause_of(error)}")
        return [], {}, 0
    overruled = evidence.words_of_overruled_claims(index, by_hand_only=superseded_too)
    wrong = list(map(Wording, overruled))

    def is_overruled(sentence: str) -> bool:
        said = Wording(sentence)
        return any(said.repeats(other) or said.retells(other) for other in wrong)

    found: dict[str, Said] = {}
    for window, score in windows:  # a fork has copies
        if words := without_sentences(window.text, is_overruled).strip() if wrong else window.text:
            found.setdefault(words, Said(window._replace(text=words), score))
    return list(found.values()), counts, total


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
    if not (shown := {n: turn for n, turn in enumerate(turns, 1) if turn.key not in withheld}):
        raise MemwikiError(f"This machine has no conversation {name}. Search for its words.")
    said = [(minute_of(turn.at), with_tasks(turn)) for turn in shown.values()]
    return Transcript(f"Conversation of {shown[min(shown)].date}", said, list(shown))


def _cleared_store(index: Index) -> Store:
    """A pull may just have brought a teammate's `forget`."""
    store = Store(folder_of(index.workspace))
    erase_overdue(store, evidence.forgotten_keys(index), Switches())
    return store
