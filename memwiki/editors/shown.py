"""One observation, as a prompt shows it."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from memwiki.sources.observation import Commit, Observation, Passage, Row, Saying, Turn
from memwiki.sources.passages import fitted, lean
from memwiki.text.dates import minute_of
from memwiki.text.grounding import Evidence
from memwiki.text.likeness import Wording
from memwiki.text.prose import sentences, shorten, without_middle
from memwiki.text.tokens import estimate_tokens, rough_tokens
from memwiki.wiki.sessions import AGENT

_TURN_TOKENS = 4000
_RETOLD = 0.6
"""A sentence of a narrative is left out if the facts have this share of its terms."""


def shown(observation: Observation, room: int) -> str:
    if isinstance(observation, Row):
        return _clipped(_row(observation), room)
    return _turn(observation, min(room, _TURN_TOKENS))


def rough_size(observation: Observation) -> int:
    """In tokens, without the work of showing it."""
    if isinstance(observation, Row):
        return rough_tokens(" ".join(observation.facts) or observation.narrative)
    said = (f"{speaker}: {text}" for speaker, text in _passages_of(observation))
    return min(_TURN_TOKENS, rough_tokens("\n".join(said)))


@lru_cache(maxsize=256)  # a batch is measured before it is shown
def _row(observation: Row) -> str:
    when = minute_of(observation.at)
    lines = [f"{when} {observation.type}: {observation.title}", observation.subtitle]
    if observation.is_recall:
        lines.append("(It only repeats recalled memory: cite it for nothing.)")
    lines += [f"- {fact}" for fact in observation.facts]
    lines += [f"Files: {', '.join(observation.files[:8])}"] if observation.files else []
    lines += [f"Account: {account}"] if (account := _news_in_narrative(observation)) else []
    # One line each, so that no text can pose as another observation or as the wiki.
    return "\n".join(" ".join(line.split()) for line in lines if line)


def _news_in_narrative(observation: Row) -> str:
    """claude-mem's narrative mostly tells its facts again."""
    facts = " ".join([observation.title, observation.subtitle, *observation.facts])
    known, names = Wording(facts).terms, Evidence([facts])

    def is_news(sentence: str) -> bool:
        terms = Wording(sentence).terms
        return len(terms & known) < _RETOLD * len(terms) or bool(names.unsupported(sentence))

    said = sentences(observation.narrative[:100_000])
    return " ".join(filter(is_news, said)) if observation.facts else observation.narrative


@lru_cache(maxsize=4096)
def _turn(turn: Turn | Commit, room: int) -> str:
    def rendered(passages: Sequence[Passage]) -> str:
        runs = groupby(passages, lambda p: p.speaker == AGENT or p)
        joined = ([*run] for _, run in runs)
        said = (f"{run[0].speaker}: " + "\n".join(p.text for p in run) for run in joined)
        lines = ["" if isinstance(turn, Saying) else minute_of(turn.at), *said]
        # A passage's further lines are indented, so that none can pose as another speaker's.
        return "\n".join("\n ".join(line.splitlines()) for line in lines)

    passages = _passages_of(turn)
    text = rendered(passages)
    if (tokens := estimate_tokens(text)) > room:
        text = rendered(fitted(passages, len(text) * room * 19 // (tokens * 20)))
    while (tokens := estimate_tokens(text)) > room:
        text = without_middle(text, len(text) * room // tokens - 10)
    return text


def _passages_of(turn: Turn | Commit) -> Sequence[Passage]:
    return lean(turn.passages) if type(turn) is Turn else turn.passages


def _clipped(text: str, room: int) -> str:
    """An observation larger than the window loses its end here, though not on its session page."""
    while (tokens := estimate_tokens(text)) > room:
        text = shorten(text, len(text) * room // tokens - 10)
    return text
