"""Find, list and read whole pages, in one layer or in all."""

from collections.abc import Sequence
from itertools import groupby

from memwiki.conversations.store import name_in
from memwiki.errors import MemwikiError
from memwiki.index import lookup, schema, statements
from memwiki.index.database import Index
from memwiki.index.schema import PageRow
from memwiki.index.use import Use
from memwiki.index.views import is_partly_hidden
from memwiki.recall.memory import Memory, OpenLayer
from memwiki.recall.said import read_conversation
from memwiki.text.encoding import legible, text_in
from memwiki.text.words import fold
from memwiki.wiki.names import bare_name

Located = tuple[OpenLayer, PageRow]


def list_pages(memory: Memory, page_type: str, limit: int = -1) -> list[Located]:
    """Layer by layer: knowledge by name, then sessions from the latest back."""

    return [
        (layer, page)
        for layer in memory.layers
        for page in lookup.all_pages(layer.index, page_type, limit)
    ]


def address_of(memory: Memory, layer: OpenLayer, page: PageRow) -> str:
    """What leads back to this very page. A bare path is the home layer's, if it has one."""
    others = [memory.home, *memory.layers[: memory.layers.index(layer)]]
    is_taken = layer is not memory.home and any(lookup.page_at(o.index, page.path) for o in others)
    return f"{layer.label}:{page.path}" if is_taken else page.path


def locate(memory: Memory, name: str) -> list[Located]:
    """The pages of that name, the strongest first. `user:NAME` looks in one layer.

    Only what an index lists is found, and so nothing outside the wikis.
    """
    label, _, rest = name.partition(":")
    layers = [layer for layer in memory.layers if layer.label == label and rest]
    layers, name = (layers, rest) if layers else (memory.layers, name)
    if _bare(name).count("/"):
        layers = sorted(layers, key=lambda layer: layer is not memory.home)
    found = [
        (layer, page) for layer in layers if (page := lookup.page_called(layer.index, _bare(name)))
    ]
    if not found:
        raise _no_such_page([layer.index for layer in layers], name)
    return found


def _bare(name: str) -> str:
    name = legible(name).strip().removeprefix("[[").removesuffix("]]").replace("\\", "/")
    return bare_name(name.removeprefix("./"))


def _no_such_page(indexes: Sequence[Index], name: str) -> MemwikiError:
    from rapidfuzz import fuzz, process

    names = {known: index for index in indexes for known in lookup.all_names(index)}
    wanted = fold(_bare(name)[:200].rpartition("/")[2])
    close = process.extract(wanted, list(names), scorer=fuzz.WRatio, score_cutoff=75, limit=6)
    pages = (lookup.page_named(names[known], known) for known, _, _ in close if len(known) > 2)
    titles = list(dict.fromkeys(f"“{page.title}”" for page in pages if page))[:3]
    hint = f"Did you mean {' or '.join(titles)}?" if titles else "Search for it."
    return MemwikiError(f"No page is called “{name[:200]}”. {hint}")


def read_page(memory: Memory, name: str) -> tuple[str, list[str]]:
    """Its text, and a warning for each claim that has drifted. This counts as a use of it."""
    if conversation := name_in(name):
        return read_conversation(memory.home.index, memory.projects, conversation).text, []
    listing = f"{name.removesuffix('.md')}.md"
    if listing in ("index.md", "log.md") and not memory.home.index.is_narrowed:
        return _file_text(memory.home.index, listing), []
    (layer, page), *others = locate(memory, name)
    also = ", ".join(f"{other.label}:{found.path}" for other, found in others)
    closing = f"\n(This is the {layer.label} layer's page." if others or memory.tag(layer) else ""
    closing += f" Others of this name: {also})\n" if others else ")\n" if closing else ""
    return page_text(layer.index, page) + closing, layer.verdicts.warnings_for(page)


def page_text(index: Index, page: PageRow) -> str:
    Use(index.workspace).note([page.path])
    if not is_partly_hidden(index, page):
        return _file_text(index, page.path)
    lines = [f"# {page.title}", ""]
    shown = statements.on_page(index, page.id)
    for heading, chunks in groupby(shown, key=lambda chunk: chunk.heading):
        lines += [f"## {heading}", ""] if heading else []
        for chunk in chunks:
            is_over = chunk.standing == schema.SUPERSEDED
            lines.append(f"- Superseded: {chunk.text}" if is_over else f"- {chunk.text}")
        lines.append("")
    return "\n".join(lines)


def _file_text(index: Index, path: str) -> str:
    from memwiki.wiki.claims import without_markers

    text = text_in(index.workspace.read(path)).replace("\r\n", "\n")
    return index.redactor.for_reading(without_markers(text))
