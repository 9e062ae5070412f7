"""Search for someone who may still be typing, with results that open where the words are."""

import re
from collections import Counter
from typing import NamedTuple

from memwiki.errors import quiet
from memwiki.fronts.viewer.markdown import chunk_url
from memwiki.fronts.viewer.site import page_url
from memwiki.index import browsing, lookup, schema
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.index.search import matching_chunks, occurs, on_pages
from memwiki.index.terms import indexed, query_terms
from memwiki.recall.query import find
from memwiki.text.words import fold

_WORD = re.compile(r"[^\W_]+")
_LAST_WORD = re.compile(r"[^\W_]{2,}\Z")
_NAMES, _COMPLETIONS, _CHUNKS_READ = 4, 8, 200
_SHORTEST_STEM, _LONGEST_ENDING = 3, 6


class Result(NamedTuple):
    page: PageRow
    url: str
    text: str
    is_superseded: bool = False


def results(index: Index, text: str, limit: int) -> list[Result]:
    """By keyword alone, since an embeddings endpoint would be an outside request."""
    if not (start := fold(text)):
        return []
    found: dict[PageRow, Result] = {}
    for query in _queries(index, text):
        hits = find(index, query, quiet, "", limit, by_meaning=False) if len(found) < limit else []
        deeper = _best_chunks(index, query, [hit.page.id for hit in hits if not hit.terms])
        for page, _, chunks, standing, _ in hits:
            chunks = [deeper[page.id]] if page.id in deeper else chunks
            url = chunk_url(page.path, chunks[0]) if chunks else page_url(page.path)
            said = chunks[0].text if chunks else page.lead
            found.setdefault(page, Result(page, url, said, standing == schema.SUPERSEDED))
    named = lookup.with_name_starting(index, start, _NAMES)
    first = {page: Result(page, page_url(page.path), page.lead) for page in named}
    return list((first | found).values())[:limit]


def _best_chunks(index: Index, query: str, pages: list[int]) -> dict[int, ChunkRow]:
    """For a common word, a page may be found without the place on it."""
    terms = query_terms(query) if pages else []
    matches = matching_chunks(index, terms, _CHUNKS_READ * len(pages), on_pages(pages))
    return {chunk.page: chunk for chunk, _ in reversed(matches)}


def _queries(index: Index, text: str) -> list[str]:
    """As typed, and with the last word completed. A part of a word is no query by itself."""
    last = _LAST_WORD.search(text)
    if not last or not (words := _completions(index, last[0].casefold())):
        return [text]
    completed = text[: last.start()] + " ".join(words)
    return [text, completed] if occurs(index, f'"{last[0]}"') else [completed]


def _completions(index: Index, typed: str) -> list[str]:
    """The wiki's commonest longer words that start so.

    The index holds stems, so `deploym` has to be looked for as `deplo`.
    """
    shortest = min(len(typed), max(_SHORTEST_STEM, len(typed) - _LONGEST_ENDING))
    for length in range(len(typed), shortest - 1, -1):
        texts = browsing.texts_matching(index, f'"{typed[:length]}"*', _CHUNKS_READ)
        words = _WORD.findall(indexed(" ".join(texts)).casefold())
        if found := Counter(word for word in words if word.startswith(typed)):
            return [word for word, _ in found.most_common(_COMPLETIONS) if word != typed]
    return []
