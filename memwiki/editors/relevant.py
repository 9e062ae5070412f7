"""The part of the wiki that bears on a batch: a bounded number of pages, however many there are."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from itertools import accumulate
from typing import NamedTuple

from memwiki.index import lookup, statements
from memwiki.index.database import Index
from memwiki.index.schema import CURRENT, FIRST_ON_SESSIONS, ChunkRow, PageRow
from memwiki.index.search import CURRENT_CLAIMS, count_chunks, matching_chunks
from memwiki.index.terms import query_terms
from memwiki.sources.observation import Observation, Row, is_recall
from memwiki.sources.passages import sentences_of
from memwiki.text.prose import shorten
from memwiki.text.tokens import estimate_tokens

_PAGES_IN_FULL, _PAGES_NAMED = 12, 60
_HITS_PER_OBSERVATION = 8
_TERMS_PER_OBSERVATION, _TERMS_PER_TURN = 24, 80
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
        """The rules, then the best matches, then whole pages for as long as they fit."""
        index, project = self._index, batch[0].home_project
        self._forget_counts()
        ranked = [self._hits(observation) for observation in batch if not is_recall(observation)]
        votes: Counter[int] = Counter()
        for hits in ranked:
            for rank, chunk in enumerate(hits):
                votes[chunk.page] += _HITS_PER_OBSERVATION - rank
        # A rule may be said again, or reversed, in any words.
        wanted = within(self._rules(project), budget // 3) if any(o.source for o in batch) else []
        pages = lookup.pages_by_id(index, [*votes, *(chunk.page for chunk in wanted)])
        best = [page for page, _ in votes.most_common(_PAGES_IN_FULL)]
        # A decision's context, shown without the decision, would mislead.
        for page in (page for page in best if pages[page].type == "decision"):
            wanted += statements.with_meaning_on(index, page, "decision")[:2]
        # Each observation's best match goes in before any observation's second best.
        wanted += [hits[n] for n in range(_HITS_PER_OBSERVATION) for hits in ranked if hits[n:]]
        for page in best:
            wanted += statements.newest_on(index, page, "open", budget // _CLAIM_OVERHEAD)
        for_titles = min(budget // 5, 10 * _PAGES_NAMED)
        chosen: dict[PageRow, dict[int, ChunkRow]] = {}
        room = budget - for_titles
        for chunk in wanted:
            row = pages[chunk.page]
            if (
                chunk.claim in self._hidden
                or chunk.standing != CURRENT
                or chunk.id in chosen.get(row, ())
                or self._is_anothers_rule(chunk, project)
            ):
                continue
            cost = _cost(chunk) + (
                0 if row in chosen else estimate_tokens(row.title + shorten(row.lead, 300)) + 50
            )
            if cost <= room:
                chosen.setdefault(row, {})[chunk.id] = chunk
                room -= cost
        claims = {row: sorted(chunks.values()) for row, chunks in chosen.items()}
        return Relevant(claims, self._others([*pages.values()], set(claims), room + for_titles))

    def rules(self, project: str, budget: int) -> Relevant:
        """All that the first pass needs."""
        claims: dict[PageRow, list[ChunkRow]] = {}
        for chunk in sorted(
            within([*self._rules(project), *statements.notes(self._index)], budget)
        ):
            claims.setdefault(lookup.page_of(self._index, chunk), []).append(chunk)
        return Relevant(claims, [])

    def _rules(self, project: str) -> list[ChunkRow]:
        return [c for c in statements.rules(self._index) if not self._is_anothers_rule(c, project)]

    def _is_anothers_rule(self, chunk: ChunkRow, project: str) -> bool:
        """In the global wiki, a rule on one project's page is not another's to confirm or end."""
        if not self._index.workspace.is_global or chunk.meaning != "rules":
            return False
        page = lookup.page_of(self._index, chunk)
        return page.kind == "repo" and page != lookup.page_named(self._index, project)

    def _others(self, matched: list[PageRow], shown: set[PageRow], room: int) -> list[PageRow]:
        others = []
        for page in dict.fromkeys([*matched, *lookup.largest_pages(self._index, _PAGES_NAMED)]):
            if page not in shown and not page.problem:
                room -= estimate_tokens(page.title) + 5
                others += [page] if room >= 0 else []
        return others[:_PAGES_NAMED]

    def _hits(self, observation: Observation) -> list[ChunkRow]:
        files = [path.rpartition("/")[2] for path in observation.files[:4]]
        texts, most = [" ".join([observation.title, *files])], _TERMS_PER_OBSERVATION
        if isinstance(observation, Row):
            said = " ".join([observation.subtitle, *observation.facts]).strip()
            said = said or observation.narrative
            texts[0] += f" {' '.join(_IDENTIFIER.findall(said[:3000])[:8])} {said[:600]}"
        else:  # a turn is long, and is about the words that it keeps coming back to
            texts += [text for _, text in sentences_of(observation.passages)][-200:]
            most = _TERMS_PER_TURN
        found = Counter(term for text in texts for term in query_terms(text, keep_stop_words=False))
        terms = [term for term, _ in found.most_common(2 * most)]
        rarest = sorted(terms, key=self._count)
        totals = zip(rarest, accumulate(map(self._count, rarest)), strict=True)
        rare = {term for term, total in totals if total < _MATCHES * most // _TERMS_PER_OBSERVATION}
        telling = [term for term in terms if term in rare][:most]
        hits = matching_chunks(self._index, telling, _HITS_PER_OBSERVATION, CURRENT_CLAIMS)
        return [chunk for chunk, _ in hits]

    def _count(self, term: str) -> int:
        if term not in self._counts:
            self._counts[term] = count_chunks(self._index, term, _MATCHES, below=FIRST_ON_SESSIONS)
        return self._counts[term]

    def _forget_counts(self) -> None:
        """They only choose the words, and so will do until the wiki has doubled."""
        size = statements.count(self._index)
        if size > 2 * self._counted_at:
            self._counts = {term: n for term, n in self._counts.items() if n == _MATCHES}
            self._counted_at = size


def _cost(chunk: ChunkRow) -> int:
    return estimate_tokens(chunk.text + chunk.heading) + _CLAIM_OVERHEAD


def within(chunks: Sequence[ChunkRow], room: int) -> list[ChunkRow]:
    totals = zip(chunks, accumulate(map(_cost, chunks)), strict=True)
    return [chunk for chunk, total in totals if total <= room]
