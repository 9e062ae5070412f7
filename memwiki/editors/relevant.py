"""The part of the wiki that bears on a batch, within a fixed budget however large the wiki is."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from itertools import accumulate
from typing import NamedTuple

from memwiki.index import lookup, statements
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.index.search import CURRENT_CLAIMS, count_chunks, matching_chunks
from memwiki.index.terms import query_terms
from memwiki.sources.observation import Observation
from memwiki.text.prose import shorten
from memwiki.text.tokens import estimate_tokens

_PAGES_IN_FULL, _PAGES_NAMED = 4, 40
_HITS_PER_OBSERVATION = 8
_TERMS_PER_OBSERVATION = 24
_MATCHES = 400
"""Ranking takes time for each match, so only the rarest words are used, up to this many."""
_IDENTIFIER = re.compile(r"[\w./-]*\w[_/.]\w[\w./-]*|\b[a-z]+[A-Z]\w+")
_CLAIM_OVERHEAD = 12


class Relevant(NamedTuple):
    claims: dict[PageRow, list[ChunkRow]]
    others: list[PageRow]
    """Pages shown by title only."""


class Finder:
    def __init__(self, index: Index, hidden: Set[str]) -> None:
        """`hidden` are claims about to be redone, which must not look settled."""
        self._index, self._hidden = index, hidden
        self._counts: dict[str, int] = {}
        self._counted_at = 0

    def relevant(self, batch: Sequence[Observation], budget: int) -> Relevant:
        self._forget_counts()
        ranked = [self._hits(observation) for observation in batch if not observation.is_recall]
        votes: Counter[int] = Counter()
        for hits in ranked:
            for rank, chunk in enumerate(hits):
                votes[chunk.page] += _HITS_PER_OBSERVATION - rank
        # Each observation's best match goes in before any observation's second best.
        wanted = [hits[n] for n in range(_HITS_PER_OBSERVATION) for hits in ranked if hits[n:]]
        pages = lookup.pages_by_id(self._index, list(votes))
        # A decision's context, shown without the decision, would mislead.
        decisions = [page.id for page in pages.values() if page.type == "decision"]
        for page_id in decisions[:_PAGES_IN_FULL]:
            chunks = statements.current_on(self._index, page_id)
            wanted[:0] = [chunk for chunk in chunks if chunk.meaning == "decision"][:2]
        for page_id, _ in votes.most_common(_PAGES_IN_FULL):
            wanted += statements.newest_on(self._index, page_id, "open", 60)
        chosen: dict[PageRow, dict[int, ChunkRow]] = {}
        room = budget * 4 // 5
        for chunk in (chunk for chunk in wanted if chunk.claim not in self._hidden):
            page = pages[chunk.page]
            cost = estimate_tokens(chunk.text + chunk.heading) + _CLAIM_OVERHEAD
            cost += (
                0 if page in chosen else estimate_tokens(page.title + shorten(page.lead, 300)) + 50
            )
            if cost <= room and chunk.id not in chosen.get(page, {}):
                chosen.setdefault(page, {})[chunk.id] = chunk
                room -= cost
        claims = {page: sorted(chunks.values()) for page, chunks in chosen.items()}
        return Relevant(claims, self._others([*pages.values()], set(claims), room + budget // 5))

    def _others(self, matched: list[PageRow], shown: set[PageRow], room: int) -> list[PageRow]:
        others = []
        for page in dict.fromkeys([*matched, *lookup.largest_pages(self._index, _PAGES_NAMED)]):
            if page not in shown and not page.problem:
                room -= estimate_tokens(page.title) + 5
                others += [page] if room >= 0 else []
        return others[:_PAGES_NAMED]

    def _hits(self, observation: Observation) -> list[ChunkRow]:
        said = " ".join([observation.subtitle, *observation.facts]) or observation.narrative
        said = said or " ".join(text[:300] for _, text in observation.passages)
        files = [path.rpartition("/")[2] for path in observation.files[:4]]
        names = " ".join([*files, *_IDENTIFIER.findall(said[:3000])[:8]])
        terms = query_terms(f"{observation.title} {names} {said[:600]}", keep_stop_words=False)
        rarest = sorted(terms, key=self._count)
        totals = zip(rarest, accumulate(map(self._count, rarest)), strict=True)
        rare = {term for term, total in totals if total < _MATCHES}
        telling = [term for term in terms if term in rare][:_TERMS_PER_OBSERVATION]
        hits = matching_chunks(self._index, telling, _HITS_PER_OBSERVATION, CURRENT_CLAIMS)
        return [chunk for chunk, _ in hits]

    def _count(self, term: str) -> int:
        if term not in self._counts:
            self._counts[term] = count_chunks(self._index, term, _MATCHES)
        return self._counts[term]

    def _forget_counts(self) -> None:
        """They only choose the words, and so will do until the wiki has doubled."""
        size = statements.count(self._index)
        if size > 2 * self._counted_at:
            self._counts = {term: n for term, n in self._counts.items() if n == _MATCHES}
            self._counted_at = size
