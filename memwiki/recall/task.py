"""The few claims that bear on one task, or none where the wiki has nothing to say."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memwiki.errors import Notify
from memwiki.index import lookup, schema, search, statements
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow
from memwiki.index.terms import query_terms
from memwiki.index.use import Use
from memwiki.recall.memory import OpenLayer
from memwiki.recall.overruled import overruled_among
from memwiki.recall.semantic import similar_chunks
from memwiki.text.likeness import Wording, adds_little, may_disagree
from memwiki.text.words import PLACEHOLDER_LEADS, fold
from memwiki.wiki.sessions import SPEAKERS

BY_A_PERSON, CLAIMED, SAID, SUPERSEDED = range(4)
"""How far a chunk is trusted, the most first."""

_CANDIDATES, _JUDGED, _MOST_CLAIMS = 120, 60, 30
_MANY_CHUNKS = 4000
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][A-Za-z]+")
_USUAL_CHARS = 200
_LOOSE_HEADINGS = ("Rules", "Reasons", "How it works", "Gotchas", "Open", "Notes")
_CLOSE_IN_MEANING, _WEIGHT_OF_MEANING = 0.3, 0.7

_KNOWN, _CLEARLY_KNOWN, _SURELY_KNOWN, _ANSWERED = 0.2, 0.35, 0.5, 0.7
"""Shares of a task that one chunk holds: enough when asked, unasked, in doubt, and to stop at."""
_SURPRISE = {BY_A_PERSON: 1.5, CLAIMED: 1.5, SAID: 2.5}
"""Unasked: the natural logarithm of the odds against any chunk having those words by chance."""
_LEAST, _LEAST_UNASKED, _LEAST_OF_A_CLAIM = 0.25, 0.5, 0.6
"""Of the best score. The last is for a claim that competes with a session's passage."""


class _Match(NamedTuple):
    chunk: ChunkRow
    score: float
    terms: set[str]
    """Those of the task that it has."""


def trust_in(chunk: ChunkRow) -> int:
    if chunk.standing == schema.SUPERSEDED:
        return SUPERSEDED
    if (chunk.is_human and not chunk.is_legacy) or chunk.meaning == "rules":
        return BY_A_PERSON
    return CLAIMED if chunk.standing == schema.CURRENT else SAID


class _Task:
    """Its words, each weighed by how rare it is in this wiki."""

    def __init__(self, index: Index, text: str) -> None:
        self.text, self.terms = text, query_terms(text, keep_stop_words=False)
        self.counts = {term: search.count_chunks(index, term, _MANY_CHUNKS) for term in self.terms}
        self._chunks = statements.count(index) + 1
        self.words = [term for term in self.terms if " " not in term]
        self._weights = {w: math.log(1 + self._chunks / (self.counts[w] + 1)) for w in self.words}

    def share(self, held: Iterable[str]) -> float:
        """Unknown words count against it. A long prompt is about more than any claim can cover."""
        asked = sum(sorted(self._weights.values(), reverse=True)[:8])
        return sum(map(self._weights.__getitem__, held)) / asked if asked else 0

    def surprise(self, held: set[str]) -> float:
        """A long prompt has many sets of words that could match by chance."""
        chances = self._chunks * math.comb(len(self.words), len(held))
        return sum(map(self._weights.__getitem__, held)) - math.log(chances)

    def names_a_stranger(self) -> bool:
        """A name that the wiki has never heard of is the best sign of another subject."""
        return any(self.counts.get(f'"{name.lower()}"') == 0 for name in _NAME.findall(self.text))


def claims_for(
    layer: OpenLayer, text: str, notify: Notify | None, by_meaning: bool
) -> list[ChunkRow]:
    """In the order to tell them. Without `notify`, nobody asked: the match must be telling."""
    index = layer.index
    task = _Task(index, text)
    if not task.terms:
        return []
    scores = _by_keyword(index, task)
    similar = (
        similar_chunks(index, text, _CANDIDATES // 2, search.TELLABLE, notify)
        if notify and by_meaning
        else []
    )
    for chunk, margin in similar:
        spread = similar[0][1] - similar[-1][1] or 1
        scores[chunk] += _WEIGHT_OF_MEANING * (margin - similar[-1][1]) / spread
    matches = _ranked(index, task, scores)
    is_close = bool(similar) and similar[0][1] >= _CLOSE_IN_MEANING
    if not is_close and not _is_known(index, task, matches, is_asked=bool(notify)):
        return []
    layer.verdicts.check(match.chunk for match in matches)
    holding = [match for match in matches if layer.holds(match.chunk)]
    chosen = _distinct(_in_order_of_trust(task, holding, _LEAST if notify else _LEAST_UNASKED))
    return list(dict.fromkeys(_whole(layer, chunk) for chunk in chosen))


def _by_keyword(index: Index, task: _Task) -> dict[ChunkRow, float]:
    # Ranking by a word that is nearly everywhere is slow and changes little.
    rare = [term for term in task.terms if 0 < task.counts[term] < _MANY_CHUNKS]
    among = search.TELLABLE
    if not rare:
        pages = search.matching_pages(index, task.terms, 50)
        among = search.on_pages((page for page, _ in pages), among)
    matches = search.matching_chunks(index, rare or task.terms, _CANDIDATES, among)
    return defaultdict(float, {chunk: score / matches[0][1] for chunk, score in matches})


def _ranked(index: Index, task: _Task, scores: dict[ChunkRow, float]) -> list[_Match]:
    scores, use = _with_neighbours(index, scores), Use(index.workspace)
    gone = overruled_among(index, list(scores), by_hand_only=False)
    pages, weighed = lookup.pages_by_id(index, [chunk.page for chunk in scores]), {}
    for chunk, score in scores.items():
        score *= use.weight(pages[chunk.page]) if chunk.standing == schema.CURRENT else 0.85
        # Long text costs more of the budget, and a summary names a subject without its facts.
        score *= min(1.0, _USUAL_CHARS / len(chunk.text)) ** 0.35
        if chunk not in gone and not chunk.text.startswith(PLACEHOLDER_LEADS):
            weighed[chunk] = score * (0.6 if chunk.meaning == "account" else 1)
    # A fact that a claim repeats word for word speaks for that claim.
    claims = {fold(c.text): c for c in weighed if c.standing == schema.CURRENT}
    for copy in [c for c in weighed if c.standing == schema.EVIDENCE and fold(c.text) in claims]:
        claim = claims[fold(copy.text)]
        weighed[claim] = max(weighed[claim], weighed.pop(copy))
    best = sorted(weighed, key=lambda chunk: -weighed[chunk])[:_JUDGED]
    names = {n: "" if p.type == "session" else f"{p.title} {p.names}" for n, p in pages.items()}
    texts = [f"{names[chunk.page]} {chunk.heading} {chunk.text}" for chunk in best]
    held = search.terms_in(texts, task.words)
    most = max(map(task.share, held), default=0)
    for chunk, terms in zip(best, held, strict=True):
        # Talk has many short remarks with one rare word, which BM25 puts before a fuller match.
        if chunk.meaning in SPEAKERS:
            weighed[chunk] *= math.sqrt((0.1 + task.share(terms)) / (0.1 + most))
    matches = map(_Match, best, map(weighed.__getitem__, best), held)
    return sorted(matches, key=lambda match: -match.score)


def _with_neighbours(index: Index, scores: dict[ChunkRow, float]) -> dict[ChunkRow, float]:
    """A question's words may be in one fact of an observation, and its answer in the next."""

    def story(chunk: ChunkRow) -> tuple[int, str, int]:
        """Claims under a heading that many pages have are each on their own."""
        return chunk.page, chunk.heading, chunk.id * (chunk.heading in _LOOSE_HEADINGS)

    stories: dict[tuple[int, str, int], list[float]] = defaultdict(list)
    for chunk, score in sorted(scores.items(), key=lambda item: -item[1]):
        stories[story(chunk)].append(score)
    support = {key: found[0] + 0.3 * sum(found[1:3]) for key, found in stories.items()}
    observed = {story(chunk) for chunk in scores if chunk.entry}
    best = sorted(sorted(observed), key=lambda key: -support[key])[:4]
    near = (
        c for page, heading, _ in best for c in statements.facts_under(index, page, heading, 15)
    )
    return {
        chunk: own + support[story(chunk)] * (1.2 if story(chunk)[2] else 1)
        for chunk, own in (dict.fromkeys(near, 0.0) | scores).items()
        if chunk.meaning not in search.NO_ANSWERS
    }


def _is_known(index: Index, task: _Task, matches: list[_Match], *, is_asked: bool) -> bool:
    pages = lookup.pages_by_id(index, [match.chunk.page for match in matches])
    said, is_foreign = f" {fold(re.sub(r'[?!]', ' ', task.text))} ", task.names_a_stranger()

    def tells(chunk: ChunkRow, held: set[str]) -> bool:
        page, share = pages[chunk.page], task.share(held)
        is_named = page.type in ("entity", "skill") and f" {fold(page.title)} " in said
        if is_asked:
            # Any plain word stands in some conversation.
            is_chance = len(held) == 1 and chunk.meaning in SPEAKERS and task.text.isalpha()
            least = _KNOWN if len(held) > 1 and not is_foreign else _SURELY_KNOWN
            return is_named or (share >= least and not is_chance)
        if is_named and " " in fold(page.title) and page.kind != "repo":
            return True
        is_telling = len(held) > 2 and task.surprise(held) >= _SURPRISE[trust_in(chunk)]
        return is_telling and share >= (_SURELY_KNOWN if is_foreign else _CLEARLY_KNOWN)

    return any(tells(match.chunk, match.terms) for match in matches)


def _in_order_of_trust(task: _Task, matches: list[_Match], least: float) -> list[ChunkRow]:
    """Sessions' passages come last, and not at all where the best match is a claim that answers."""
    close = [match for match in matches if match.score >= least * matches[0].score]
    claims = [match for match in close if trust_in(match.chunk) < SAID]
    shares = [task.share(match.terms) for match in claims]
    said = [
        m for m in close if m not in claims and task.share(m.terms) > max(shares, default=0) / 2
    ]
    if claims and claims[0] is matches[0]:
        said = [m for m in said if m.terms - claims[0].terms and shares[0] < _ANSWERED]
    if said:
        claims = [m for m in claims if m.score >= _LEAST_OF_A_CLAIM * matches[0].score]
    # A rule that barely matches must not push the answer out of a small budget.
    own = (m for m in claims if trust_in(m.chunk) == BY_A_PERSON and m.score >= claims[0].score / 2)
    return list(dict.fromkeys(match.chunk for match in (*own, *claims, *said)))


def _distinct(ranked: list[ChunkRow]) -> Iterator[ChunkRow]:
    """Without repeats. Of two that are alike and yet differ, the newer comes first."""
    chosen: list[tuple[ChunkRow, Wording]] = []
    for chunk in ranked:
        said = Wording(chunk.text)
        peers = ((n, c, w) for n, (c, w) in enumerate(chosen) if trust_in(c) == trust_in(chunk))
        place = next(
            (n for n, c, w in peers if c.date < chunk.date and may_disagree(w, said)), len(chosen)
        )
        is_repeat = any(adds_little(said, told) for _, told in chosen[:place])
        if not is_repeat and len(chosen) < _MOST_CLAIMS:
            chosen[place:] = [
                (chunk, said),
                *((c, w) for c, w in chosen[place:] if not adds_little(w, said)),
            ]
    return (chunk for chunk, _ in chosen)


def _whole(layer: OpenLayer, chunk: ChunkRow) -> ChunkRow:
    """A step stands for all the steps of its procedure, in their order, each with its own mark."""
    steps = statements.steps_with(layer.index, chunk) if chunk.meaning == "steps" else []
    if not steps[1:]:
        return chunk
    layer.verdicts.check(steps)
    numbered = (f"{n}. {step.text}{layer.mark(step)}" for n, step in enumerate(steps, 1))
    return steps[0]._replace(text="\n- ".join(numbered), claim="")
