"""Search for someone who may still be typing, with results that open where the words are."""

import re
from collections import Counter
from typing import NamedTuple
from urllib.parse import quote

from memwiki.errors import quiet
from memwiki.fronts.viewer.markdown import chunk_url
from memwiki.fronts.viewer.site import page_url
from memwiki.index import browsing, lookup, schema
from memwiki.index.database import Index
from memwiki.index.schema import PageRow
from memwiki.index.search import occurs
from memwiki.index.terms import indexed
from memwiki.recall.memory import alone
from memwiki.recall.ranking import Match
from memwiki.recall.results import search, why_not_told
from memwiki.recall.said import Said
from memwiki.text.words import fold

_WORD = re.compile(r"[^\W_]+")
_LAST_WORD = re.compile(r"[^\W_]{2,}\Z")
_NAMES, _COMPLETIONS, _CHUNKS_READ = 4, 8, 200
_SHORTEST_STEM, _LONGEST_ENDING = 3, 6


class SearchLink(NamedTuple):
    url: str
    title: str
    text: str
    page: PageRow | None = None
    """A conversation has none."""
    tag: str = ""


def results(index: Index, text: str, limit: int) -> list[SearchLink]:
    """Search by keyword alone, since an embeddings endpoint would be an outside request."""
    if not (start := fold(text)):
        return []
    named = lookup.with_name_starting(index, start, _NAMES)
    first = {
        page.path: SearchLink(page_url(page.path), page.title, page.lead, page) for page in named
    }
    found: dict[str, SearchLink] = {}
    for query in _queries(index, text):
        if len(found) >= limit:
            break
        for hit in search(alone(index), query, quiet, "", limit, by_meaning=False):
            if isinstance(hit, Said):
                address = hit.address.partition("#")[0]
                found.setdefault(address, _from_conversation(hit, address))
            else:
                found.setdefault(hit.address, _from_page(hit.match))
    return list((first | found).values())[:limit]


def _from_page(match: Match) -> SearchLink:
    _, page, chunk, *_ = match
    url = chunk_url(page.path, chunk) if chunk.id else page_url(page.path)
    tag = "superseded" if chunk.standing == schema.SUPERSEDED else why_not_told(match)
    return SearchLink(url, page.title, chunk.text, page, tag.partition(" ")[0].rstrip(":").lower())


def _from_conversation(said: Said, address: str) -> SearchLink:
    url = f"/{address}?at={quote(said.window.text[:240])}#found"
    return SearchLink(url, said.title, f"{said.window.speaker}: {said.window.text}", tag="said")


def _queries(index: Index, text: str) -> list[str]:
    """Ask as typed, and with the last word completed. A word that no page has comes second."""
    last = _LAST_WORD.search(text)
    if not last or not (words := _completions(index, last[0].casefold())):
        return [text]
    completed = text[: last.start()] + " ".join(words)
    return [text, completed] if occurs(index, f'"{last[0]}"') else [completed, text]


def _completions(index: Index, typed: str) -> list[str]:
    """Find the wiki's commonest longer words that start so.

    The index holds stems, so `deploym` has to be looked for as `deplo`.
    """
    shortest = min(len(typed), max(_SHORTEST_STEM, len(typed) - _LONGEST_ENDING))
    for length in range(len(typed), shortest - 1, -1):
        texts = browsing.texts_matching(index, f'"{typed[:length]}"*', _CHUNKS_READ)
        words = _WORD.findall(indexed(" ".join(texts)).casefold())
        if found := Counter(word for word in words if word.startswith(typed)):
            return [word for word, _ in found.most_common(_COMPLETIONS) if word != typed]
    return []
