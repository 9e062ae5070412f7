"""What a model is shown: a batch of observations beside the pages that bear on it."""

import time
from collections.abc import Iterator, Sequence, Set
from functools import lru_cache
from itertools import count, groupby
from typing import NamedTuple

from memwiki.drift.verdicts import ChunkVerdicts
from memwiki.editors.relevant import Finder, Relevant
from memwiki.errors import MemwikiError
from memwiki.index import evidence, lookup
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow
from memwiki.index.views import apart_from_namesakes
from memwiki.privacy.redactor import Redactor
from memwiki.sources.observation import Commit, Observation, Passage, Row, Turn, by_session
from memwiki.sources.passages import fitted
from memwiki.store.settings import load_instructions
from memwiki.text.dates import minute_of
from memwiki.text.grounding import Evidence
from memwiki.text.likeness import Wording
from memwiki.text.prose import sentences, shorten, without_middle
from memwiki.text.tokens import estimate_tokens
from memwiki.wiki.chunks import handle_of
from memwiki.wiki.sessions import AGENT

MOST_OBSERVATIONS = 20
DRIFT_MARK = " [drifted]"
"""It does not say how, since no code goes to a provider unasked."""
_CHECK_SECONDS, _LOOK_SECONDS = 30, 60
_OBSERVATION_TOKENS, _TURN_TOKENS, _LEAST_ROOM = 20_000, 4000, 400
_REPLY_TOKENS_AN_OBSERVATION = 200
_FRAME_TOKENS, _DELETED_SHOWN = 120, 10
_RETOLD = 0.6
"""A sentence of a narrative is left out if the facts have this share of its terms."""


class Prompt(NamedTuple):
    text: str
    ids: dict[str, str]
    """From the short ids in the text to observations' keys and claims' ids."""
    shown: dict[str, str]
    titles: list[str]
    pages: dict[str, str]
    so_far: dict[str, str]
    """These four are as an `Edit` has them."""
    wiki: str = ""
    wiki_room: int = 0


class Prompter:
    def __init__(self, index: Index, redactor: Redactor, hidden: Set[str] = frozenset()) -> None:
        self.instructions = load_instructions(index.workspace, "editor.md")
        self._index, self._finder, self._redactor = index, Finder(index, hidden), redactor
        self._verdicts: ChunkVerdicts | None = None
        self._looked_at_the_code = 0.0
        self._has_drifted: dict[tuple[str, str], bool] = {}

    def fitting(self, observations: Sequence[Observation], window: int, reply: int) -> int:
        room = left = _for_observations(self._room(window, reply))
        most = min(MOST_OBSERVATIONS, max(1, reply // _REPLY_TOKENS_AN_OBSERVATION))
        for taken, observation in enumerate(observations[:most]):
            left -= estimate_tokens(_shown(observation, room)) + 20
            if left < 0:
                return max(1, taken)
        return min(most, len(observations))

    def prompt(self, batch: Sequence[Observation], window: int, reply: int) -> Prompt:
        """The wiki gets all the room that the observations leave."""
        room, ids = self._room(window, reply), dict[str, str]()
        begun = {s: text for s in {o.session for o in batch} if (text := self._so_far(s))}
        observed = "\n".join(self._observations(batch, _for_observations(room), ids, begun))
        with apart_from_namesakes(self._index, batch[0].home_project):
            deleted = self._deleted_rules() if any(isinstance(o, Turn) for o in batch) else ""
            room -= estimate_tokens(observed + deleted)
            relevant = self._finder.relevant(batch, room)
        titles = [page.title for page in (*relevant.claims, *relevant.others)]
        prompt = Prompt("", {}, {}, titles, {}, begun)
        lines = _wiki(relevant, prompt, self._drifted(relevant))
        wiki = self._redactor.text("\n".join([*lines, deleted]))
        text = f"Project: {batch[0].home_project}\n\n# The wiki now\n{wiki}\n\n"
        text += f"# Observations\n{observed}"
        return prompt._replace(text=text, ids=prompt.ids | ids, wiki=wiki, wiki_room=room)

    def _drifted(self, relevant: Relevant) -> set[ChunkRow]:
        """Not those of another branch, where they may hold."""
        chunks = [chunk for shown in relevant.claims.values() for chunk in shown]
        # One look at the code serves several batches.
        if not self._verdicts or time.monotonic() > self._looked_at_the_code + _LOOK_SECONDS:
            self._verdicts = ChunkVerdicts(self._index, _LOOK_SECONDS + _CHECK_SECONDS)
            self._looked_at_the_code, self._has_drifted = time.monotonic(), {}
        verdicts, known = self._verdicts, self._has_drifted
        verdicts.check(new := [c for c in chunks if (c.claim, c.text) not in known])
        for c in new:
            known[c.claim, c.text] = verdicts.has_drifted(c) and not verdicts.of(c).is_elsewhere
        return {chunk for chunk in chunks if known[chunk.claim, chunk.text]}

    def _so_far(self, session: str) -> str:
        page = lookup.session_page(self._index, [session])
        return self._redactor.text(shorten(f"{page.title}. {page.lead}", 200)) if page else ""

    def _observations(
        self, batch: Sequence[Observation], room: int, ids: dict[str, str], begun: dict[str, str]
    ) -> Iterator[str]:
        numbers = count(1)
        for session, observations in enumerate(by_session(batch), 1):
            yield f"\n## Session s{session}"
            if so_far := begun.get(observations[0].session):
                yield f"It continues. So far: {so_far}"
            for observation, number in zip(observations, numbers, strict=False):
                ids[f"o{number}"] = ids[f"s{session}"] = observation.key
                yield f"\n[o{number}] {_shown(observation, room)}"
            lists = [o.tasks for o in observations if isinstance(o, Turn) and o.tasks is not None]
            if tasks := lists[-1] if lists else ():
                yield shorten(
                    f"Left on the agent's list: {' '.join('; '.join(tasks).split())}", 400
                )

    def _deleted_rules(self) -> str:
        said = evidence.words_of_deleted_rules(self._index)[-_DELETED_SHOWN:]
        listed = "".join(f"\n- {shorten(words, 120)}" for words in said)
        return (
            listed and f"\nThe rules made from these words were deleted, and must stay out:{listed}"
        )

    def _room(self, window: int, reply: int) -> int:
        room = window - reply - estimate_tokens(self.instructions) - _FRAME_TOKENS
        if room < _LEAST_ROOM:
            raise MemwikiError(
                f"The model's window of {window:,} tokens leaves no room for observations.\n"
                "Give the server 4,096 or more, and set `contextWindow` to match."
            )
        return room


def _for_observations(room: int) -> int:
    return min(_OBSERVATION_TOKENS, room * 2 // 3)


def _wiki(relevant: Relevant, prompt: Prompt, drifted: Set[ChunkRow]) -> list[str]:
    """Also notes in `prompt` each claim that it shows."""
    lines = []
    for page, chunks in relevant.claims.items():
        lines += [
            f"\n## {page.title} ({page.type or 'topic'})",
            f"Lead: {shorten(page.lead, 300) or '(none)'}",
        ]
        lines += [f"Also known as: {shorten(page.names, 120)}"] if page.names else []
        if (hidden := page.claims - sum(c.meaning != "lead" for c in chunks) - bool(page.lead)) > 0:
            lines.append(f"({hidden} more claims are not shown.)")
        for heading, group in groupby(
            (c for c in chunks if c.meaning != "lead" or c.is_human), lambda c: c.heading
        ):
            lines += [f"{heading}:"] if heading else []
            for chunk in group:
                short = f"c{len(prompt.ids) + 1}"
                claim = chunk.claim or handle_of(page.path, chunk.text)
                prompt.ids[short], prompt.shown[claim] = claim, chunk.text
                prompt.pages[claim] = page.title
                about = "by a person" if chunk.is_human else chunk.date
                lines.append(f"[{short}] {chunk.text} ({about}){DRIFT_MARK * (chunk in drifted)}")
    if relevant.others:
        lines.append(
            "\nOther pages: " + "; ".join(f"{p.title} ({p.type})" for p in relevant.others)
        )
    return lines or ["It has no pages yet."]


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


def _shown(observation: Observation, room: int) -> str:
    if isinstance(observation, Row):
        return _clipped(_row(observation), room)
    return _turn(observation, min(room, _TURN_TOKENS))


@lru_cache(maxsize=64)  # a batch is measured before it is shown
def _turn(turn: Turn | Commit, room: int) -> str:
    def rendered(passages: Sequence[Passage]) -> str:
        runs = groupby(passages, lambda p: p.speaker == AGENT or p)
        joined = ([*run] for _, run in runs)
        said = (f"{run[0].speaker}: " + "\n".join(p.text for p in run) for run in joined)
        lines = [minute_of(turn.at), *said]
        # A passage's further lines are indented, so that none can pose as another speaker's.
        return "\n".join("\n ".join(line.splitlines()) for line in lines)

    text = rendered(turn.passages)
    if (tokens := estimate_tokens(text)) > room:
        text = rendered(fitted(turn.passages, len(text) * room * 19 // (tokens * 20)))
    while (tokens := estimate_tokens(text)) > room:
        text = without_middle(text, len(text) * room // tokens - 10)
    return text


def _clipped(text: str, room: int) -> str:
    """An observation larger than the window loses its end here, though not on its session page."""
    while (tokens := estimate_tokens(text)) > room:
        text = shorten(text, len(text) * room // tokens - 10)
    return text
