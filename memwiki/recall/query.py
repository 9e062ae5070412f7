"""Search one layer: several channels each rank the pages, and their ranks are fused."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memwiki.errors import Notify, UsageError
from memwiki.index import lookup, schema, search, statements
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.index.terms import query_terms
from memwiki.index.use import Use
from memwiki.index.views import is_partly_hidden
from memwiki.recall.overruled import overruled_among
from memwiki.recall.semantic import similar_chunks
from memwiki.text.words import fold
from memwiki.wiki.names import FOLDERS, TYPES

DEFAULT_LIMIT = 10
_RANK_OFFSET = 3
_WEIGHTS = {
    "name": 2.0,
    "page": 1.0,
    "chunks": 0.4,
    "title": 0.1,
    "names": 0.1,
    "lead": 0.05,
    "meaning": 1.2,
}
_BY_STANDING = {schema.CURRENT: 1.0, schema.EVIDENCE: 0.8, schema.SUPERSEDED: 0.6}
_NO_ANSWER = 0.5
_DEPTH = 100
_MANY_CHUNKS = 4000
"""Past this many matches, only the chunks of the best pages are ranked."""
_SHORTEST = 4


class Hit(NamedTuple):
    page: PageRow
    score: float
    chunks: list[ChunkRow]
    """Those that match, the best first; else the page's opening."""
    standing: int
    terms: frozenset[str]


def find(
    index: Index, text: str, notify: Notify, page_type: str, limit: int, by_meaning: bool = True
) -> list[Hit]:
    terms, depth = _corrected(index, query_terms(text)), max(_DEPTH, limit)
    of_type = search.of_type(page_type)
    columns = {"page": "", "title": "title", "names": "names", "lead": "lead"}
    scored = {
        name: search.matching_pages(index, terms, depth, c, page_type)
        for name, c in columns.items()
    }
    many = terms and search.count_chunks(index, search.any_of(terms), _MANY_CHUNKS) == _MANY_CHUNKS
    where = search.on_pages([page for page, _ in scored["page"]]) if many else of_type
    matches = search.matching_chunks(index, terms, 5 * depth, where)
    scored["chunks"] = [(chunk.page, score) for chunk, score in matches]
    chunks = [chunk for chunk, _ in matches]
    close = similar_chunks(index, text, 3 * depth, of_type, notify) if by_meaning else []
    similar = [chunk for chunk, _ in close]
    channels = _by_confidence(index, scored)
    channels["name"] = _named(index, text, page_type)
    channels["meaning"] = list(dict.fromkeys(chunk.page for chunk in similar))
    scores = _fuse((_WEIGHTS[name], ranking) for name, ranking in channels.items())
    best = sorted(scores, key=lambda page: -scores[page])[: 2 * limit + 20]
    found = [chunk for chunk in (*chunks, *similar) if chunk.page in best]
    gone = overruled_among(index, found, by_hand_only=True)
    found = [chunk for chunk in found if chunk not in gone]
    emptied = {chunk.page for chunk in gone} - {chunk.page for chunk in found}
    hits = _hits(index, {page: scores[page] for page in best if page not in emptied}, found, terms)
    return _in_order_of_standing(hits)[:limit]


def _by_confidence(
    index: Index, scored: dict[str, list[tuple[int, float]]]
) -> dict[str, list[int]]:
    """Each channel's pages in order, once confidence has had its small say."""
    use = Use(index.workspace)
    pages = lookup.pages_by_id(index, [page for found in scored.values() for page, _ in found])
    weights = {number: use.weight(page) for number, page in pages.items()}
    ranked = {
        n: sorted(found, key=lambda hit: -hit[1] * weights.get(hit[0], 1))
        for n, found in scored.items()
    }
    return {name: list(dict.fromkeys(page for page, _ in found)) for name, found in ranked.items()}


def _fuse(channels: Iterable[tuple[float, Sequence[int]]]) -> dict[int, float]:
    """Reciprocal rank fusion. First place in a channel is worth that channel's weight."""
    scores: dict[int, float] = defaultdict(float)
    for weight, ranking in channels:
        for rank, item in enumerate(ranking):
            scores[item] += weight * _RANK_OFFSET / (_RANK_OFFSET + rank)
    return scores


def _named(index: Index, text: str, page_type: str) -> list[int]:
    """Pages whose title, alias or identifier is the whole query."""
    found = lookup.with_name(index, fold(text[:500]).strip("?! "))
    return list(dict.fromkeys(page.id for page in found if page_type in ("", page.type)))


def _hits(
    index: Index, scores: dict[int, float], chunks: list[ChunkRow], terms: list[str]
) -> list[Hit]:
    best = list(scores)
    pages = lookup.pages_by_id(index, best)
    matched: dict[int, list[ChunkRow]] = {page: [] for page in best if page in pages}
    for chunk in dict.fromkeys(chunks):
        if chunk.page in matched and len(matched[chunk.page]) < 8:
            matched[chunk.page].append(chunk)
    matching = {page for page, found in matched.items() if found}
    for page, found in matched.items():
        found += [] if found else statements.on_page(index, page, 1)
    listed = [chunk for found in matched.values() for chunk in found]
    names = [f"{pages[page].title} {pages[page].names}" for page in matched]
    held = search.terms_in([*names, *(c.text for c in listed), *(c.heading for c in listed)], terms)
    in_text = dict(zip(listed, held[len(names) :], strict=False))
    in_heading = dict(zip(listed, held[len(names) + len(listed) :], strict=True))
    hits = []
    for (page, found), in_names in zip(matched.items(), held, strict=False):
        covered = {c: in_names | in_text[c] | in_heading[c] for c in found}
        # Where the name says it all, the lead says what the page is.
        is_named = bool(terms) and len(in_names) == len(terms)
        found.sort(
            key=lambda c: (
                c.meaning in search.NO_ANSWERS,
                -len(covered[c]),
                c.standing,
                not (is_named and c.meaning == "lead"),
                -len(in_text[c]),
            )
        )
        own = schema.EVIDENCE if pages[page].type == "session" else schema.CURRENT
        standing, terms_held = (found[0].standing, covered[found[0]]) if found else (own, in_names)
        if (
            found
            and not terms_held
            and page not in matching
            and is_partly_hidden(index, pages[page])
        ):
            continue  # the words are only in what is hidden
        score = scores[page] * _BY_STANDING[standing]
        score *= _NO_ANSWER if found and found[0].meaning in search.NO_ANSWERS else 1
        hits.append(Hit(pages[page], score, found, standing, frozenset(terms_held)))
    return hits


def _in_order_of_standing(hits: list[Hit]) -> list[Hit]:
    """No session fact goes above a current claim that matches as many words; nor a superseded
    claim above either."""
    placed: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: hit.standing):
        betters = [h.score for h in placed if h.standing < hit.standing and h.terms >= hit.terms]
        ceiling = min(betters) * 0.99 if betters and hit.terms else hit.score
        placed.append(hit._replace(score=min(hit.score, ceiling)))
    return sorted(placed, key=lambda hit: -hit.score)


def page_type_named(name: str | None) -> str:
    """A type, also by its folder's name or in another case. Nothing stands for all."""
    wanted = (name or "").strip().lower()
    if (wanted := TYPES.get(wanted, wanted)) not in ("", *FOLDERS):
        raise UsageError(f"The type `{name}` is not one of {', '.join(FOLDERS)}.")
    return wanted


def _corrected(index: Index, terms: Sequence[str]) -> list[str]:
    """Give a word that the wiki lacks a second chance, as a prefix or as a typo in a title."""
    result, title_words = [], None
    for term in terms:
        word = term.strip('"')
        if len(word) < _SHORTEST or not word.isalpha() or search.occurs(index, term):
            result.append(term)
        elif search.occurs(index, f"{term}*"):
            result.append(f"{term}*")
        else:
            title_words = title_words or sorted(set(" ".join(lookup.all_names(index)).split()))
            result += query_terms(_nearest(word, title_words) or word)
    return list(dict.fromkeys(result))


def _nearest(word: str, words: list[str]) -> str:
    from rapidfuzz import process
    from rapidfuzz.distance import DamerauLevenshtein

    slips = 1 if len(word) < 8 else 2
    found = process.extractOne(word, words, scorer=DamerauLevenshtein.distance, score_cutoff=slips)
    return found[0] if found else ""
