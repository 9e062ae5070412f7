"""The one ranker: the statements of all layers and the windows of what was said, in one order.

Each source ranks its own by BM25. Those scores mean nothing across sources, so each source counts
for the share of the question's words that its best matches have.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from memwiki.errors import Notify, quiet
from memwiki.index import lookup, schema, search, statements
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.index.terms import query_terms
from memwiki.index.use import Use
from memwiki.index.views import is_partly_hidden
from memwiki.recall.memory import Memory, OpenLayer
from memwiki.recall.overruled import overruled_among
from memwiki.recall.said import Said, said_about
from memwiki.recall.semantic import similar_chunks
from memwiki.text.encoding import legible
from memwiki.text.likeness import newer_first
from memwiki.text.words import fold

_T = TypeVar("_T")
_PAGES, _CHUNKS_A_PAGE, _MOST_COUNTED = 60, 10, 4000
_COMPARED = 10
"""So many of a layer's best matches say how well it fits the question, beside the other layers."""
_NAME_BONUS = 3.0
"""A page gets it if the whole question is its name."""
_LEAST_SIMILARITY = 0.3
_WEAKER_LAYER = 0.98
"""This breaks a tie between layers, in favour of the stronger."""
_BY_STANDING = {schema.CURRENT: 1.0, schema.EVIDENCE: 0.85, schema.SUPERSEDED: 0.5}
_PERSON_LEADS_FROM, _CLAIM_LEADS_FROM = 0.25, 0.8
"""With such a share of the best score, a person's text and a current claim go before all else."""
_WORDS_OF_A_SUBJECT, _SHORTEST_CORRECTED = 8, 4


class Match(NamedTuple):
    """A statement in a wiki."""

    layer: OpenLayer
    page: PageRow
    chunk: ChunkRow
    score: float
    is_close_in_meaning: bool = False

    @property
    def words(self) -> str:
        """Give its text, with its heading and its page's names."""
        names = "" if self.page.type == "session" else f"{self.page.title} {self.page.names}"
        return f"{names} {self.chunk.heading} {self.chunk.text}"


class Search(NamedTuple):
    """What to look among."""

    among: search.Among = search.ALL
    page_type: str = ""
    depth: int = _PAGES
    """How many pages of each layer, and how many windows."""
    is_asked: bool = True
    """Otherwise only the very words count, and no conversation is read."""
    by_meaning: bool = True
    superseded_too: bool = True


class Question:
    """Its words, each weighed by how rare it is."""

    def __init__(self, memory: Memory, text: str, how: Search, notify: Notify) -> None:
        self.text, index = legible(text), memory.home.index
        self.terms = query_terms(self.text, keep_stop_words=how.superseded_too)
        self.said, counts, self.size = list[Said](), dict.fromkeys(self.terms, 0), 1
        if how.is_asked and how.page_type in ("", "session"):
            self.said, said_counts, windows = said_about(
                index, memory.projects, self.terms, how.depth, notify, how.superseded_too
            )
            counts, self.size = counts | said_counts, self.size + windows
        for layer in memory.layers:
            self.size += statements.count(layer.index)
            for term in counts:
                counts[term] += search.count_chunks(layer.index, term, _MOST_COUNTED)
        if how.is_asked:
            counts = {_corrected(index, term) if not n else term: n for term, n in counts.items()}
        self.terms, self.counts = list(counts), counts
        self.weights = {
            t: math.log(1 + self.size / (n + 1)) for t, n in counts.items() if " " not in t
        }

    def held_by(self, texts: Iterable[str]) -> list[set[str]]:
        return search.terms_in(list(texts), list(self.weights))

    def share(self, held: Iterable[str]) -> float:
        """Unknown words count against it. A long prompt is about more than any text can cover."""
        asked = sum(sorted(self.weights.values(), reverse=True)[:_WORDS_OF_A_SUBJECT])
        return sum(map(self.weights.__getitem__, held)) / asked if asked else 0

    def best_share(self, texts: Iterable[str]) -> float:
        return max(map(self.share, self.held_by(texts)), default=0)


def ranked(
    memory: Memory, question: Question, how: Search, notify: Notify = quiet
) -> list[Match | Said]:
    """The best first, less what a person corrected or deleted."""
    found: list[Match | Said] = []
    for rank, layer in enumerate(memory.layers):
        by_meaning = how.is_asked and how.by_meaning and layer is memory.home
        matches = _matches(layer, question, how._replace(by_meaning=by_meaning), notify)
        share = question.best_share(match.words for match in matches[:_COMPARED])
        is_close = any(match.is_close_in_meaning for match in matches[:_COMPARED])
        scale = max(share, 0.5 if is_close else 0.01) * _WEAKER_LAYER**rank
        found += [match._replace(score=match.score * scale) for match in matches]
    if said := question.said:
        scale = max(0.01, question.best_share(one.window.text for one in said[:_COMPARED]))
        found += [one._replace(score=one.score / said[0].score * scale) for one in said]
    best = max((one.score for one in found), default=0)
    scored = (one._replace(score=one.score + _lead(one, best)) for one in found)
    found = sorted(scored, key=lambda one: -one.score)
    places = zip(newer_first(found, _dated_words), found, strict=True)
    return [one._replace(score=place.score) for one, place in places]


def check_against_the_code(memory: Memory, found: Iterable[Match | Said]) -> None:
    """Together, so that git is asked once for each layer."""
    matches = [one for one in found if isinstance(one, Match)]
    for layer in memory.layers:
        layer.verdicts.check(match.chunk for match in matches if match.layer is layer)


def _dated_words(one: Match | Said) -> tuple[object, str, str]:
    if isinstance(one, Said):
        return None, one.window.date, one.window.text
    return (one.chunk.standing, one.chunk.is_human), one.chunk.date, one.chunk.text


def _lead(one: Match | Said, best: float) -> float:
    if isinstance(one, Said) or one.chunk.standing != schema.CURRENT:
        return 0
    layer, _, chunk, score, _ = one
    if (chunk.is_human and not chunk.is_legacy) or chunk.meaning == "rules":
        least, lead = _PERSON_LEADS_FROM, 2 * best
    else:
        least, lead = _CLAIM_LEADS_FROM, best
    return lead if score >= least * best and layer.is_judged(chunk) else 0


def _matches(layer: OpenLayer, question: Question, how: Search, notify: Notify) -> list[Match]:
    """One layer's, the best first and with a score of 1."""
    index, terms = layer.index, question.terms
    by_page = _relative(search.matching_pages(index, terms, how.depth, how.page_type))
    named = lookup.with_name(index, fold(question.text[:500]).strip("?! "))
    by_name = {page.id: _NAME_BONUS for page in named if how.page_type in ("", page.type)}
    among = search.on_pages(by_page | by_name, how.among)
    own = _relative(search.matching_chunks(index, terms, how.depth * _CHUNKS_A_PAGE, among))
    similar = {}
    if how.by_meaning:
        among = search.of_type(how.page_type, how.among)
        similar = dict(similar_chunks(index, question.text, how.depth, among, notify))
    for chunk, closeness in _relative(list(similar.items())).items():
        own[chunk] = own.get(chunk, 0) + closeness
    pages = lookup.pages_by_id(index, [*by_page, *by_name, *(chunk.page for chunk in own)])
    unmatched = (by_page | by_name).keys() - {chunk.page for chunk in own}
    openings = _openings(index, question, how, [pages[page] for page in sorted(unmatched)])
    scores = _with_their_context(own, by_page)
    scores = {chunk: by_page.get(chunk.page, 0) for chunk in openings} | scores
    # A claim that copies a fact has that fact's context too.
    of_facts = {fold(c.text): score for c, score in scores.items() if c.entry}
    scores |= {c: max(s, of_facts.get(fold(c.text), 0)) for c, s in scores.items() if not c.entry}
    gone = overruled_among(index, list(scores), by_hand_only=how.superseded_too)
    scores = {
        chunk: (score + by_name.get(chunk.page, 0)) * _weight_of(chunk)
        for chunk, score in scores.items()
        if chunk not in gone
    }
    # Of two that match alike, the one in which there is more trust goes first, and then the newer.
    confidence = cache(Use(index.workspace).confidence)
    order = sorted(
        scores, key=lambda c: (scores[c], confidence(pages[c.page]), c.date), reverse=True
    )
    return [
        Match(
            layer,
            pages[c.page],
            c,
            scores[c] / scores[order[0]],
            similar.get(c, 0) >= _LEAST_SIMILARITY,
        )
        for c in order
        if scores[c] > 0
    ]


def _with_their_context(
    own: dict[ChunkRow, float], by_page: dict[int, float]
) -> dict[ChunkRow, float]:
    """A question's words may be in one part of a text, and its answer in the next.

    So prose adds its page's score, and a fact its observation's best. A claim adds its own.
    """
    best: dict[tuple[int, str], float] = {}
    for chunk, score in sorted(own.items(), key=lambda item: -item[1]):
        if chunk.entry or " › " in chunk.heading:
            best.setdefault((chunk.page, chunk.heading), score)
    return {
        c: score + (best.get((c.page, c.heading), score) if c.claim else by_page.get(c.page, 0))
        for c, score in own.items()
    }


def _weight_of(chunk: ChunkRow) -> float:
    """claude-mem's narrative only tells its facts again, at length."""
    return _BY_STANDING[chunk.standing] * (0.6 if chunk.meaning == "account" else 1)


def _relative(scored: Sequence[tuple[_T, float]]) -> dict[_T, float]:
    best = max((score for _, score in scored), default=0)
    return {item: score / best for item, score in scored if best > 0}


def _openings(
    index: Index, question: Question, how: Search, pages: Sequence[PageRow]
) -> Iterator[ChunkRow]:
    """For each page that is found by its names, or whose matching statements did not rank."""
    held = question.held_by(f"{page.title} {page.names}" for page in pages)
    for page, in_names in zip(pages, held, strict=True):
        is_shown_whole = how.among == search.ALL and not is_partly_hidden(index, page)
        if is_shown_whole or (in_names and page.type != "session"):
            among = search.on_pages([page.id], how.among)
            best = [chunk for chunk, _ in search.matching_chunks(index, question.terms, 1, among)]
            blank = ChunkRow(
                0, page.id, "", "", "lead", page.lead, schema.CURRENT, "", False, "", False
            )
            first = statements.on_page(index, page.id, 1, how.among)
            yield from [*best, *first, *([blank] if how.among == search.ALL else [])][:1]


def _corrected(index: Index, term: str) -> str:
    """A word that stands nowhere gets a second chance, as a prefix or as a typo in a title."""
    word = term.strip('"')
    if len(word) < _SHORTEST_CORRECTED or not word.isalpha() or search.occurs(index, term):
        return term
    if search.occurs(index, f"{term}*"):
        return f"{term}*"
    from rapidfuzz import process
    from rapidfuzz.distance import DamerauLevenshtein

    words, slips = set(" ".join(lookup.all_names(index)).split()), 1 if len(word) < 8 else 2
    near = process.extractOne(
        word, sorted(words), scorer=DamerauLevenshtein.distance, score_cutoff=slips
    )
    return next(iter(query_terms(near[0])), term) if near else term
