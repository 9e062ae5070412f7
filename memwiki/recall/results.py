"""Search all layers, and put their hits in one order."""

from typing import NamedTuple

from memwiki.errors import Notify
from memwiki.index import schema, statements
from memwiki.index.search import terms_in
from memwiki.index.terms import query_terms
from memwiki.recall.memory import Memory, OpenLayer
from memwiki.recall.query import Hit, find
from memwiki.recall.said import Said, best_of_each_conversation, said_about
from memwiki.text.encoding import legible
from memwiki.wiki.sessions import PASTED, PERSON, PROGRAM

_WINDOWS_A_HIT = 10


class Result(NamedTuple):
    hit: Hit
    layer: OpenLayer
    address: str
    """The page's path; before it the layer, where the path alone may lead to another."""
    overruled_by: str = ""
    mark: str = ""
    """Of the snippet's claim, where the code puts it in doubt."""

    @property
    def title(self) -> str:
        return self.hit.page.title

    @property
    def snippet(self) -> str:
        if not self.hit.chunks:
            return self.hit.page.lead + self.mark
        chunk = self.hit.chunks[0]
        if self.overruled_by:
            return f"Overruled by the {self.overruled_by} layer: {chunk.text}"
        if chunk.meaning in (PERSON, PROGRAM, PASTED):
            return f"From a prompt of {chunk.date}: {chunk.text}"
        return (
            f"Superseded: {chunk.text}"
            if chunk.standing == schema.SUPERSEDED
            else chunk.text + self.mark
        )

    def as_json(self) -> dict[str, object]:
        page = self.hit.page
        named = {"slug": self.address, "title": page.title, "type": page.type or "other"}
        found = {"score": round(self.hit.score, 4), "snippet": self.snippet}
        return {**named, **found, "layer": self.layer.scope}


def search(memory: Memory, text: str, notify: Notify, page_type: str, limit: int) -> list[Result]:
    results = _ranked(memory, text, notify, page_type, limit)
    shown = [
        r.hit.chunks[:1] or statements.with_meaning_on(r.layer.index, r.hit.page.id, "lead")[:1]
        for r in results
    ]
    pairs = list(zip(results, shown, strict=True))
    for layer in memory.layers:
        layer.verdicts.check(c for result, chunks in pairs if result.layer is layer for c in chunks)
    return [r._replace(mark="".join(map(r.layer.mark, chunks))) for r, chunks in pairs]


def search_with_said(
    memory: Memory, text: str, notify: Notify, page_type: str, limit: int
) -> list[Result | Said]:
    """Conversations get up to half of the places, below each page that has half as many words."""
    pages = search(memory, text, notify, page_type, limit)
    if page_type not in ("", "session"):
        return [*pages]
    windows = said_about(
        memory.home.index, memory.projects, legible(text), _WINDOWS_A_HIT * limit, notify
    )
    said = best_of_each_conversation(windows)[: max(limit - len(pages), limit // 2, 1)]
    if not said:
        return [*pages]
    (terms,) = terms_in([said[0].window.text], query_terms(legible(text)))
    place = max(
        (n for n, r in enumerate(pages, 1) if 2 * len(r.hit.terms) >= len(terms)), default=0
    )
    place = min(place, max(1, limit - len(said)))
    said = said[: limit - place]
    above = pages[place - 1].hit.score if place else 2 * max([0.5, *(r.hit.score for r in pages)])
    below = pages[place].hit.score if pages[place:] else 0
    step = (above - below) / (len(said) + 1)
    scored = [one._replace(score=above - step * n) for n, one in enumerate(said, 1)]
    return [*pages[:place], *scored, *pages[place : limit - len(scored)]]


def fit_to_answer(results: list[Result]) -> list[Result]:
    """For a model to answer from: without what has drifted, and with the marks in the text."""
    # An archived session has the code that a recheck saw, or turns that were taken back.
    results = [
        r for r in results if (r.hit.page.type, r.hit.page.status) != ("session", "archived")
    ]
    for layer in dict.fromkeys(result.layer for result in results):
        layer.verdicts.check(c for r in results if r.layer is layer for c in r.hit.chunks)

    def told(result: Result) -> Hit:
        layer, hit = result.layer, result.hit
        kept = (chunk for chunk in hit.chunks if not layer.verdicts.has_drifted(chunk))
        return hit._replace(chunks=[c._replace(text=c.text + layer.mark(c)) for c in kept])

    return [result._replace(hit=told(result), mark="") for result in results]


def _ranked(memory: Memory, text: str, notify: Notify, page_type: str, limit: int) -> list[Result]:
    found = {
        layer: find(layer.index, legible(text), notify, page_type, limit, layer is memory.home)
        for layer in memory.layers
    }
    if len(found) == 1:
        return [Result(hit, memory.home, hit.page.path) for hit in found[memory.home]]
    from memwiki.recall.pages import address_of

    # Ranks mean nothing across layers: the only hit in a small one comes first in every channel.
    most = max((len(hit.terms) for hits in found.values() for hit in hits), default=0) or 1
    results: dict[tuple[OpenLayer, int], Result] = {}
    for rank, (layer, hits) in enumerate(found.items()):
        best = max((len(hit.terms) for hit in hits), default=0)
        for hit in hits:
            held = best if layer is memory.home else len(hit.terms)
            score = hit.score * (max(held, 0.5) / most) ** 2 * 0.98**rank
            result = Result(hit._replace(score=score), layer, address_of(memory, layer, hit.page))
            if kept := _yielding(result, memory.layers[:rank], results):
                results[layer, hit.page.id] = kept
    return sorted(results.values(), key=lambda result: -result.hit.score)[:limit]


def _yielding(
    result: Result, stronger: list[OpenLayer], results: dict[tuple[OpenLayer, int], Result]
) -> Result | None:
    """Below a stronger layer's page of the same name, and gone where that says it otherwise."""
    hit = result.hit
    for layer in stronger:
        page = layer.as_stronger.namesake_of(hit.page)
        if page and (above := results.get((layer, page.id))):
            if page.type == "session":
                return None
            hit = hit._replace(score=min(hit.score, above.hit.score * 0.99))
    winner = result.layer.overruled_by(hit.chunks[0]) if hit.chunks else None
    if not winner or (winner[0], winner[1].id) not in results:
        return result._replace(hit=hit, overruled_by=winner[0].scope if winner else "")
    notes = [c for c in hit.chunks[1:] if c.is_human and not result.layer.overruled_by(c)]
    return result._replace(hit=hit._replace(chunks=notes)) if notes else None
