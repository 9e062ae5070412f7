"""The LLM editor: a model reads a batch beside the relevant pages and proposes operations."""

from collections.abc import Sequence, Set
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from memwiki.editors.answer import operations_of, parse_answer, portable_schema
from memwiki.editors.editor import Edit
from memwiki.editors.relevant import Finder, Relevant
from memwiki.errors import MemwikiError
from memwiki.index import lookup
from memwiki.index.database import Index
from memwiki.llm.models import Models
from memwiki.llm.provider import Request, reply_budget
from memwiki.privacy.redactor import Redactor
from memwiki.sources.observation import Observation, Passage
from memwiki.sources.passages import fitted
from memwiki.store.settings import Configuration, load_instructions
from memwiki.text.dates import minute_of
from memwiki.text.prose import shorten, without_middle
from memwiki.text.tokens import estimate_tokens
from memwiki.wiki.body import OPEN
from memwiki.wiki.chunks import handle_of
from memwiki.wiki.sessions import AGENT

MOST_OBSERVATIONS = 20
_WIKI_TOKENS, _OBSERVATION_TOKENS, _LEAST_ROOM = 4000, 20_000, 400
_REPLY_TOKENS_AN_OBSERVATION = 200
_FRAME_TOKENS, _TURN_TOKENS = 120, 4000


class Prompt(NamedTuple):
    text: str
    ids: dict[str, str]
    """From the short ids in the text to observations' keys and claims' ids."""
    shown: dict[str, str]
    titles: list[str]
    wiki_room_left: int = 0


class LlmEditor:
    batch_limit = MOST_OBSERVATIONS

    def __init__(
        self, index: Index, models: Models, configuration: Configuration, hidden: Set[str]
    ) -> None:
        self._index, (settings, _, redactor) = index, configuration
        self._prompter, self._schema = Prompter(index, redactor, hidden), portable_schema()
        self._models, self._settings, self._redactor = models, settings, redactor

    def fitting(self, observations: Sequence[Observation]) -> int:
        return self._prompter.fitting(observations, *self._sizes())

    def edit(self, batch: Sequence[Observation]) -> Edit:
        prompt = self._index.attempt(lambda _: self._prompter.prompt(batch, *self._sizes()))
        request = Request(self._prompter.instructions, prompt.text, self._schema)
        answer, model = self._models.ask(request, parse_answer)
        operations = operations_of(
            answer, prompt.ids, lambda text: self._redactor.text(text[:5000])
        )
        return Edit(list(operations), model or self._settings.provider, prompt.shown, prompt.titles)

    def _sizes(self) -> tuple[int, int]:
        window = self._models.window()
        return window, reply_budget(self._settings, window)


class Prompter:
    def __init__(self, index: Index, redactor: Redactor, hidden: Set[str] = frozenset()) -> None:
        self.instructions = load_instructions(index.workspace, "editor.md")
        self._index, self._finder, self._redactor = index, Finder(index, hidden), redactor

    def fitting(self, observations: Sequence[Observation], window: int, reply: int) -> int:
        room = most_tokens = self._room(window, reply)[1]
        most = min(MOST_OBSERVATIONS, max(1, reply // _REPLY_TOKENS_AN_OBSERVATION))
        for count, observation in enumerate(observations[:most]):
            room -= estimate_tokens(_shown(observation, most_tokens)) + 20
            if room < 0:
                return max(1, count)
        return min(most, len(observations))

    def prompt(self, batch: Sequence[Observation], window: int, reply: int) -> Prompt:
        for_wiki, room = self._room(window, reply)
        relevant = self._finder.relevant(batch, for_wiki)
        prompt = Prompt("", {}, {}, [page.title for page in (*relevant.claims, *relevant.others)])
        wiki = self._redactor.text("\n".join(_wiki(relevant, prompt)))
        lines = [f"Project: {batch[0].home_project}\n\n# The wiki now\n{wiki}\n\n# Observations"]
        number = 0
        for session, (name, group) in enumerate(groupby(batch, key=lambda o: o.session), 1):
            lines.append(f"\n## Session s{session}")
            if begun := lookup.session_page(self._index, [name]):
                so_far = self._redactor.text(shorten(f"{begun.title}. {begun.lead}", 200))
                lines.append(f"It continues. So far: {so_far}")
            for observation in group:
                number += 1
                prompt.ids[f"o{number}"] = prompt.ids[f"s{session}"] = observation.key
                lines.append(f"\n[o{number}] {_shown(observation, room)}")
            if tasks := dict(observation.digest).get(OPEN):
                lines.append(
                    shorten(f"Left on the agent's list: {' '.join('; '.join(tasks).split())}", 400)
                )
        return prompt._replace(
            text="\n".join(lines), wiki_room_left=for_wiki - estimate_tokens(wiki)
        )

    def _room(self, window: int, reply: int) -> tuple[int, int]:
        """Tokens for the wiki's part and for the observations."""
        room = window - reply - estimate_tokens(self.instructions) - _FRAME_TOKENS
        if room < _LEAST_ROOM:
            raise MemwikiError(
                f"The model's window of {window:,} tokens leaves no room for observations.\n"
                "Give the server 4,096 or more, and set `contextWindow` to match."
            )
        for_wiki = min(_WIKI_TOKENS, room // 3)
        return for_wiki, min(_OBSERVATION_TOKENS, room - for_wiki)


def _wiki(relevant: Relevant, prompt: Prompt) -> list[str]:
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
                lines.append(
                    f"[{short}] {chunk.text} ({'by a person' if chunk.is_human else chunk.date})"
                )
    if relevant.others:
        lines.append(
            "\nOther pages: " + "; ".join(f"{p.title} ({p.type})" for p in relevant.others)
        )
    return lines or ["It has no pages yet."]


def _observation(observation: Observation) -> str:
    when = minute_of(observation.at)
    lines = [f"{when} {observation.type}: {observation.title}", observation.subtitle]
    if observation.is_recall:
        lines.append("(It only repeats recalled memory: cite it for nothing.)")
    lines += [f"- {fact}" for fact in observation.facts]
    lines += [f"Files: {', '.join(observation.files[:8])}"] if observation.files else []
    lines += [f"Account: {observation.narrative}"] if observation.narrative else []
    # One line each, so that no text can pose as another observation or as the wiki.
    return "\n".join(" ".join(line.split()) for line in lines if line)


def _shown(observation: Observation, room: int) -> str:
    return (
        _turn(observation, min(room, _TURN_TOKENS))
        if observation.source
        else _clipped(_observation(observation), room)
    )


@lru_cache(maxsize=64)  # a batch is measured before it is shown
def _turn(turn: Observation, room: int) -> str:
    def rendered(passages: Sequence[Passage]) -> str:
        runs = groupby(passages, lambda p: p.speaker == AGENT or p)
        joined = ([*run] for _, run in runs)
        said = (f"{run[0].speaker}: " + "\n".join(p.text for p in run) for run in joined)
        lines = [minute_of(turn.at), *turn.facts, *said]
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
