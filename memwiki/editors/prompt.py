"""What a model is shown: a batch of observations beside the pages that bear on it."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import count, groupby
from math import ceil

from memwiki.drift.verdicts import ChunkVerdicts
from memwiki.editors.answer import portable_schema, schema_of_rules
from memwiki.editors.instructions import PREFACE, Instructions
from memwiki.editors.relevant import Finder, Relevant, within
from memwiki.editors.shown import rough_size, shown
from memwiki.errors import MemwikiError
from memwiki.index import evidence, lookup, statements
from memwiki.index.database import Index
from memwiki.index.personal_notes import personal_rules
from memwiki.index.schema import ChunkRow
from memwiki.index.views import apart_from_namesakes
from memwiki.llm.provider import Request, assumed_window, reply_budget
from memwiki.sources.observation import Observation, Saying, Turn, by_session
from memwiki.store.settings import Configuration, load_instructions
from memwiki.text.prose import shorten
from memwiki.text.tokens import estimate_tokens
from memwiki.wiki.chunks import handle_of

DRIFT_MARK = " [drifted]"
"""It does not say how, since no code goes to a provider unasked."""
_CHECK_SECONDS, _LOOK_SECONDS = 30, 60
_USUAL_BATCH = 20
"""A large window takes more turns, but no more of claude-mem's rows, which all give claims."""
_LONGEST_LIST_OF_RULES = 16_384
_TOKENS_AN_OBSERVATION, _WIKI_TOKENS, _WIKI_TOKENS_FOR_TURNS, _RULE_TOKENS = (
    1000,
    26_000,
    8000,
    6000,
)
_FRAME_TOKENS, _ID_TOKENS, _LEAST_ROOM, _DELETED_SHOWN = 120, 14, 400, 10


@dataclass
class Prompt:
    request: Request = field(default_factory=lambda: Request("", ""))
    ids: dict[str, str] = field(default_factory=dict)
    """From the short ids in the text to observations' keys and claims' ids."""
    shown: dict[str, str] = field(default_factory=dict)
    titles: list[str] = field(default_factory=list)
    pages: dict[str, str] = field(default_factory=dict)
    so_far: dict[str, str] = field(default_factory=dict)
    personal: set[str] = field(default_factory=set)
    kept_out: list[str] = field(default_factory=list)
    """These six are as an `Edit` has them."""
    unused_room: int = 0
    """Of the wiki's share."""

    def show(self, claim: str, chunk: ChunkRow, page: str, mark: str = "") -> str:
        note = "by a person" if chunk.is_human else chunk.date
        return self.line_for(claim, chunk.text, page, note) + mark

    def line_for(self, claim: str, text: str, page: str, note: str) -> str:
        """Gives the claim's line, under a short id by which the reply may name it."""
        short = f"c{len(self.shown) + 1}"
        while short in self.ids:  # a long claim is several chunks
            short = f"c{int(short[1:]) + 1}"
        self.ids[short], self.shown[claim], self.pages[claim] = claim, text, page
        return f"[{short}] {text} ({note})"


class Prompter:
    """A batch of sayings gets the first pass's instructions, and of the wiki only the rules."""

    def __init__(
        self,
        index: Index,
        configuration: Configuration,
        hidden: Set[str] = frozenset(),
        window: Callable[[], int] | None = None,
    ) -> None:
        """A server may name a smaller `window` at any time. With none, the usual is assumed."""
        self._index, self._finder = index, Finder(index, hidden)
        self._settings, _, self._redactor = configuration
        self._window = window or partial(assumed_window, self._settings)
        self._instructions = cache(partial(load_instructions, index.workspace))
        self._files = Instructions(index.workspace, self._redactor)
        self._verdicts: ChunkVerdicts | None = None
        self._looked_at_the_code = 0.0
        self._has_drifted: dict[tuple[str, str], bool] = {}

    def fitting(self, observations: Iterable[Observation]) -> int:
        room, tokens, places, taken = 0, 0, 0.0, 0
        for observation in observations:
            room = room or self._room_for(observation)
            tokens += self._size(observation, room)
            places += 1 / self._most_of_its_kind(observation)
            if taken and (tokens > room or round(places, 6) > 1):
                break
            taken += 1
        return taken

    def least_tokens(self, observations: Sequence[Observation]) -> int:
        """Of their prompts, roughly, and less the pages that would be shown."""
        if not observations:
            return 0
        room = self._room_for(observations[0])
        sizes = [min(room, rough_size(one)) + _ID_TOKENS for one in observations]
        calls = max(sum(sizes) / room, sum(1 / self._most_of_its_kind(o) for o in observations))
        return sum(sizes) + ceil(calls) * estimate_tokens(self._instructions_for(observations[0]))

    def prompt(self, batch: Sequence[Observation]) -> Prompt:
        """What changes least comes first, so that a provider can cache it."""
        prompt, first = Prompt(), batch[0]
        is_first_pass = isinstance(first, Saying)
        sessions = () if is_first_pass else {one.session for one in batch}
        prompt.so_far = {s: text for s in sessions if (text := self._so_far(s))}
        observed = "\n".join(self._observations(batch, prompt))
        most = _WIKI_TOKENS_FOR_TURNS if first.source else _WIKI_TOKENS
        room = min(most, self._room(first) - estimate_tokens(observed))
        with apart_from_namesakes(self._index, first.home_project):
            has_turns = any(isinstance(one, Turn) for one in batch)
            own = self._personal_and_deleted_rules(prompt, first, room // 3) if has_turns else []
            own += self._lines_of_files(prompt, batch, room // 4)
            left = room - estimate_tokens("\n".join(own))
            finder = self._finder
            relevant = (
                finder.rules(first.home_project, left)
                if is_first_pass
                else finder.relevant(batch, left)
            )
        prompt.titles = [page.title for page in (*relevant.claims, *relevant.others)]
        drifted = set() if is_first_pass else self._drifted(relevant)
        wiki = self._redactor.text("\n".join([*_wiki(relevant, prompt, drifted), *own]))
        text = f"Project: {first.home_project}\n\n# The wiki now\n{wiki}\n\n"
        prompt.request = self._request_for(first)._replace(user=f"{text}# Observations\n{observed}")
        prompt.unused_room = max(0, room - estimate_tokens(wiki))
        return prompt

    def _instructions_for(self, one: Observation) -> str:
        return self._instructions("rules.md" if isinstance(one, Saying) else "editor.md")

    def _request_for(self, one: Observation) -> Request:
        if isinstance(one, Saying):
            return Request(
                self._instructions_for(one), "", schema_of_rules(), self._reply_room(one)
            )
        return Request(self._instructions_for(one), "", portable_schema())

    def _reply_room(self, one: Observation) -> int:
        """All the rules of a large window's history do not fit the usual reply."""
        usual = reply_budget(self._settings, window := self._window())
        is_first_pass = isinstance(one, Saying)
        return max(usual, min(window // 16, _LONGEST_LIST_OF_RULES)) if is_first_pass else usual

    def _most_of_its_kind(self, one: Observation) -> int:
        by_reply = self._reply_room(one) // reply_tokens(one)
        if isinstance(one, Saying):
            return max(1, by_reply)
        by_window = self._window() // _TOKENS_AN_OBSERVATION if isinstance(one, Turn) else 0
        return max(1, min(by_reply, max(_USUAL_BATCH, by_window)))

    def _room(self, first: Observation) -> int:
        fixed, window = self._instructions_for(first), self._window()
        room = window - self._reply_room(first) - estimate_tokens(fixed) - _FRAME_TOKENS
        if room < _LEAST_ROOM:
            raise MemwikiError(
                f"The model's window of {window:,} tokens leaves no room for observations.\n"
                "Give the server 4,096 or more, and set `contextWindow` to match."
            )
        return room

    def _room_for(self, first: Observation) -> int:
        """For the observations of a batch that starts so."""
        room = self._room(first)
        if isinstance(first, Saying):
            return room - min(room // 4, _RULE_TOKENS)
        most = max(_USUAL_BATCH, self._most_of_its_kind(first))
        return min(_TOKENS_AN_OBSERVATION * most, room * 2 // 3)

    def _size(self, one: Observation, room: int) -> int:
        return estimate_tokens(shown(one, room)) + _ID_TOKENS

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

    def _observations(self, batch: Sequence[Observation], prompt: Prompt) -> Iterator[str]:
        numbers, room = count(1), self._room_for(batch[0])
        for session, observations in enumerate(by_session(batch), 1):
            yield f"\n## Session s{session}"
            if isinstance(observations[0], Saying):
                yield observations[0].date
            if so_far := prompt.so_far.get(observations[0].session):
                yield f"It continues. So far: {so_far}"
            for observation, number in zip(observations, numbers, strict=False):
                prompt.ids[f"o{number}"] = prompt.ids[f"s{session}"] = observation.key
                yield f"\n[o{number}] {shown(observation, room)}"
            lists = [o.tasks for o in observations if isinstance(o, Turn) and o.tasks is not None]
            if tasks := lists[-1] if lists else ():
                yield shorten(
                    f"Left on the agent's list: {' '.join('; '.join(tasks).split())}", 400
                )

    def _personal_and_deleted_rules(
        self, prompt: Prompt, first: Observation, room: int
    ) -> list[str]:
        own = personal_rules(self._index)
        lines = [prompt.show(c.claim, c, first.home_project) for c in within(own.rules, room)]
        prompt.personal = set(prompt.shown)
        lines = ["\nThis person's own rules, of scope personal:", *lines] if lines else []
        dropped = [*statements.dropped_rules(self._index), *own.dropped]
        prompt.kept_out = [*(rule.text for rule in dropped), *own.deleted]
        if listed := [f"- {rule.text}" for rule in within(dropped, room)]:
            lines += ["\nThese rules were dropped, and must stay out in any words:", *listed]
        if said := [*evidence.words_of_deleted_rules(self._index), *own.deleted]:
            lines.append("\nThe rules made from these words were deleted, and must stay out:")
        return [*lines, *(f"- {shorten(words, 120)}" for words in said[-_DELETED_SHOWN:])]

    def _lines_of_files(self, prompt: Prompt, batch: Sequence[Observation], room: int) -> list[str]:
        room_for_one = self._room_for(batch[0])
        observed = (shown(one, room_for_one) for one in batch)
        lines = [
            prompt.line_for(handle, text, batch[0].home_project, note)
            for handle, text, note in self._files.bearing_on(observed, room)
        ]
        return [f"\n{PREFACE}", *lines] if lines else []


def reply_tokens(one: Observation) -> int:
    """The room that a reply should have for it. Most turns give nothing."""
    return 6 if isinstance(one, Saying) else 80 if isinstance(one, Turn) else 200


def _wiki(relevant: Relevant, prompt: Prompt, drifted: Set[ChunkRow]) -> list[str]:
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
                claim = chunk.claim or handle_of(page.path, chunk.text)
                mark = DRIFT_MARK if chunk in drifted else ""
                lines.append(prompt.show(claim, chunk, page.title, mark))
    if relevant.others:
        lines.append(
            "\nOther pages: " + "; ".join(f"{p.title} ({p.type})" for p in relevant.others)
        )
    return lines or ["It has no pages yet."]
