"""The few claims that bear on one task, or none where the wiki has nothing to say."""

import math
import re
from collections import defaultdict
from typing import NamedTuple

from memwiki.errors import Notify
from memwiki.index import evidence, lookup, schema, search, statements
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow
from memwiki.index.terms import query_terms
from memwiki.index.use import Use
from memwiki.recall.memory import OpenLayer
from memwiki.recall.semantic import similar_chunks
from memwiki.text.likeness import adds_little
from memwiki.text.words import CHATTER, CHORES, PLACEHOLDER_LEADS, STOP_WORDS, fold

_CANDIDATES = 120
_MANY_CHUNKS = 4000
_MOST_CLAIMS = 30
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][A-Za-z]+")
_USUAL_CHARS = 200

# The share of a task's words that one claim must hold: when asked, unasked, and in doubt.
_KNOWN, _CLEARLY_KNOWN, _SURELY_KNOWN = 0.2, 0.35, 0.5
_CLOSE_IN_MEANING = 0.3
_WEIGHT_OF_MEANING = 0.7
_LEAST_OF_THE_BEST, _LEAST_UNASKED = 0.25, 0.5


class Found(NamedTuple):
    chunk: ChunkRow
    score: float


def claims_for(
    layer: OpenLayer, task: str, notify: Notify | None, by_meaning: bool
) -> list[ChunkRow]:
    """Best first. Without `notify`, nobody asked: the match must be clearer, and by keyword."""
    index = layer.index
    terms = [t for t in query_terms(task, keep_stop_words=False) if not _is_chatter(t)]
    if not terms or (not notify and all(term.strip('"') in CHORES for term in terms)):
        return []
    counts = {term: search.count_chunks(index, term, _MANY_CHUNKS) for term in terms}
    # Ranking by a word that is nearly everywhere is slow and changes little.
    rare = [term for term in terms if 0 < counts[term] < _MANY_CHUNKS]
    among = search.TELLABLE
    if not rare:
        among = search.on_pages(
            (page for page, _ in search.matching_pages(index, terms, 50)), among
        )
    matches = search.matching_chunks(index, rare or terms, _CANDIDATES, among)
    similar = (
        similar_chunks(index, task, _CANDIDATES // 2, search.TELLABLE, notify)
        if notify and by_meaning
        else []
    )
    is_close = bool(similar) and similar[0][1] >= _CLOSE_IN_MEANING
    best = [chunk for chunk, _ in matches[:30]]
    if not is_close and not _is_known(
        index, task, best, counts, _KNOWN if notify else _CLEARLY_KNOWN
    ):
        return []
    scores: dict[ChunkRow, float] = defaultdict(float)
    for chunk, score in matches:
        scores[chunk] += score / matches[0][1]
    for chunk, margin in similar:
        spread = similar[0][1] - similar[-1][1] or 1
        scores[chunk] += _WEIGHT_OF_MEANING * (margin - similar[-1][1]) / spread
    least = _LEAST_OF_THE_BEST if notify else _LEAST_UNASKED
    return list(filter(layer.holds, _distinct(index, _with_neighbours(index, scores), least)))


def _is_chatter(term: str) -> bool:
    return all(word in CHATTER or word in STOP_WORDS for word in term.strip('"*').split())


def _is_known(
    index: Index, task: str, best: list[ChunkRow], counts: dict[str, int], least: float
) -> bool:
    """Whether one claim holds enough of the task's telling words. Unknown words count against."""
    total = statements.count(index)
    words = [term for term in counts if " " not in term]
    weights = {term: math.log(1 + (total + 1) / (min(counts[term], total) + 1)) for term in words}
    # A long prompt is about many things, and no claim can cover it.
    asked = sum(sorted(weights.values(), reverse=True)[:8])
    # A name that the wiki has never heard of is the best sign of another subject.
    is_foreign = any(counts.get(f'"{name.lower()}"') == 0 for name in _NAME.findall(task))
    pages = lookup.pages_by_id(index, [chunk.page for chunk in best])
    said = f" {fold(re.sub(r'[?!]', ' ', task))} "
    if any(page.type == "entity" and f" {fold(page.title)} " in said for page in pages.values()):
        return True
    texts = [f"{pages[c.page].title} {pages[c.page].names} {c.heading} {c.text}" for c in best]
    for held in search.terms_in(texts, words):
        enough = least if len(held) > 1 and not is_foreign else _SURELY_KNOWN
        if sum(weights[term] for term in held) / asked >= enough:
            return True
    return False


def _subject(chunk: ChunkRow) -> tuple[int, str]:
    return chunk.page, chunk.heading


def _with_neighbours(index: Index, scores: dict[ChunkRow, float]) -> list[Found]:
    """A question's words may be in one fact of an observation and its answer in the next."""
    sections: dict[tuple[int, str], list[float]] = defaultdict(list)
    for chunk, score in sorted(scores.items(), key=lambda item: -item[1]):
        sections[_subject(chunk)].append(score)
    support = {key: found[0] + 0.3 * sum(found[1:3]) for key, found in sections.items()}
    for page, heading in sorted(support, key=lambda key: -support[key])[:4]:
        for chunk in statements.facts_under(index, page, heading, 15):
            scores.setdefault(chunk, 0.0)
    found, use = [], Use(index.workspace)
    pages = lookup.pages_by_id(index, [chunk.page for chunk in scores])
    for chunk, own in scores.items():
        score = own + support[_subject(chunk)]
        score *= use.weight(pages[chunk.page]) if chunk.standing == schema.CURRENT else 0.85
        # Long text costs more of the budget, and a summary names a subject without its facts.
        score *= min(1.0, _USUAL_CHARS / len(chunk.text)) ** 0.5
        score *= 0.6 if chunk.meaning == "account" else 1
        found.append(Found(chunk, score))
    return sorted(found, key=lambda item: -item.score)


def _distinct(index: Index, ranked: list[Found], least: float) -> list[ChunkRow]:
    """Without repeats, and without facts that the wiki has since overruled."""
    overruled = evidence.overruled_entries(index, {item.chunk.entry for item in ranked})
    usable = [
        i
        for i in ranked
        if i.chunk.meaning != "entry"
        and not i.chunk.text.startswith(PLACEHOLDER_LEADS)
        and i.chunk.entry not in overruled
    ]
    current = {fold(i.chunk.text): i.chunk for i in usable if i.chunk.standing == schema.CURRENT}
    chosen: dict[ChunkRow, set[str]] = {}
    for chunk, score in usable:
        if score < least * usable[0].score or len(chosen) == _MOST_CLAIMS:
            break
        words = set(fold(chunk.text).split())
        if not any(adds_little(words, said) for said in chosen.values()):
            chosen[current.get(fold(chunk.text), chunk)] = words
    return list(chosen)
