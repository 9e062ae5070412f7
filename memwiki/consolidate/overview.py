"""One page of themes, priorities and open threads across sessions."""

from collections.abc import Callable, Iterator

from memwiki.consolidate.tidying import Tidying
from memwiki.index import evidence, lookup, statements
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.text.dates import timestamp
from memwiki.text.prose import sentences, shorten
from memwiki.wiki import heads
from memwiki.wiki.claims import Claim
from memwiki.wiki.heads import required_keys
from memwiki.wiki.inert import inert, inert_fragment
from memwiki.wiki.links import wikilink
from memwiki.wiki.names import OVERVIEW

_ITEMS = 8
_HEADINGS = (("Themes",), ("Priorities",), ("Open threads",))


def keep_overview(tidying: Tidying) -> None:
    wanted: dict[str, tuple[Claim, tuple[str], str]] = {}
    found = _themes(tidying), _priorities(tidying), _open(tidying)
    for section, items in zip(_HEADINGS, found, strict=True):
        for line, source in items:
            if claim := tidying.derived(OVERVIEW, line, [source]):
                wanted.setdefault(claim.id, (claim, section, source))
    page = tidying.changeset.page(OVERVIEW)
    new = [item for item in wanted.values() if tidying.is_new(item[0])]
    if (page and page.why_read_only()) or (not page and len(new) < max(1, len(wanted))):
        return  # it cannot be written, there is nothing to say, or a person deleted it
    newest = evidence.newest_evidence(tidying.index)
    if not page:
        keys = required_keys("topic", OVERVIEW, "Overview", newest)
        page = tidying.changeset.create(OVERVIEW, keys, {"aliases": [], "prerequisites": []})
        tidying.link_from_project(page, [new[0][2]])
    old = [
        (b, c)
        for b, c in page.claims()
        if b.machine_claim and b.section in _HEADINGS and c.id not in wanted
    ]
    for claim, section, source in new:
        page.add(claim, section)
        tidying.note(claim, [source])
    for block, claim in old:
        page.remove_with_headings(block)
        for key in tidying.keys([claim.id]):
            tidying.revise(key).removed.append(claim.id)
    if new or old:
        page.head = page.head.with_value("updated_at", timestamp(newest))
        page.head = page.head.with_value("confidence", heads.confidence(page))
        tidying.done.append(f"{OVERVIEW}: brought up to date")


def _said_on(
    tidying: Tidying, page: PageRow, order: Callable[[list[ChunkRow]], list[ChunkRow]]
) -> Iterator[tuple[str, str]]:
    claims = [chunk for chunk in statements.current_on(tidying.index, page.id) if chunk.claim]
    for chunk in order(claims)[:5]:
        if not tidying.has_drifted(chunk):
            yield _line(page, chunk), chunk.claim
            return


def _line(page: PageRow, chunk: ChunkRow) -> str:
    text = inert(shorten(sentences(chunk.text)[0], 240), code_spans=True)
    label = inert_fragment(page.title).replace("`", "")
    return text if page.type == "session" else f"{wikilink(page.path, label)}: {text}"


def _themes(tidying: Tidying) -> Iterator[tuple[str, str]]:
    """Confidence counts sessions, so these are the subjects that work keeps coming back to."""
    pages = [page for page in _live_pages(tidying) if page.type in ("entity", "topic")]
    for page in sorted(pages, key=lambda p: (-(p.confidence or 0), -p.claims))[:_ITEMS]:
        yield from _said_on(tidying, page, _lead_first)


def _priorities(tidying: Tidying) -> Iterator[tuple[str, str]]:
    """List decisions that wait for an answer, then where the latest work was."""
    pages = _live_pages(tidying)
    pages.sort(key=lambda p: (p.status != "proposed", -p.updated))
    for page in pages[: _ITEMS // 2 + 1]:
        yield from _said_on(tidying, page, _news_first)


def _open(tidying: Tidying) -> Iterator[tuple[str, str]]:
    chunks = statements.open_tasks(tidying.index, 3, 2 * _ITEMS)
    pages = lookup.pages_by_id(tidying.index, [chunk.page for chunk in chunks])
    return ((_line(pages[c.page], c), c.claim) for c in chunks if not tidying.has_drifted(c))


def _live_pages(tidying: Tidying) -> list[PageRow]:
    pages = lookup.knowledge_pages(tidying.index)
    return [p for p in pages if p.kind != "repo" and p.status not in ("archived", "superseded")]


def _lead_first(chunks: list[ChunkRow]) -> list[ChunkRow]:
    return sorted(chunks, key=lambda chunk: chunk.meaning != "lead")


def _news_first(chunks: list[ChunkRow]) -> list[ChunkRow]:
    return sorted(chunks, key=lambda c: (c.meaning not in ("lead", "open"), c.date), reverse=True)
