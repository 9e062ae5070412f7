from typing import Annotated

from typer import Argument

from memwiki.cli.options import Agent, Folder, Global, Json, PageType, Scope, page_names
from memwiki.cli.output import notify, say, say_json
from memwiki.cli.values import stack_of
from memwiki.recall.memory import Memory, with_memory
from memwiki.recall.pages import address_of, list_pages, locate
from memwiki.recall.results import page_type_named
from memwiki.text.dates import timestamp
from memwiki.text.words import fold
from memwiki.wiki.names import FOLDERS, TYPES, stem_of


def run(
    name: Annotated[
        str,
        Argument(metavar="NAME", help="Part of a title, alias or slug.", autocompletion=page_names),
    ] = "",
    page_type: PageType = "",
    scope: Scope = None,
    agent: Agent = None,
    as_json: Json = False,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """List the pages of all layers."""
    if not page_type and name.strip("/") in (*FOLDERS, *TYPES):
        name, page_type = "", name.strip("/")
    wanted = page_type_named(page_type)

    def show(memory: Memory) -> None:
        pages = [
            (layer, page)
            for layer, page in list_pages(memory, wanted)
            if not name or fold(name) in fold(f"{page.title} {page.names} {stem_of(page.path)}")
        ]
        pages = pages or (locate(memory, name) if name and not wanted else [])
        rows = [
            {
                "slug": address_of(memory, layer, page),
                "title": page.title,
                "type": page.type or "other",
                "layer": layer.scope,
                "status": page.status,
                "pinned": bool(page.pinned),
                "updated_at": timestamp(page.updated) if page.updated else None,
            }
            for layer, page in pages
        ]
        if as_json:
            say_json(rows)
            return
        width = min(max((len(page.path) for _, page in pages), default=0), 48)
        lines = (
            f"{row['slug']:<{width}}  {memory.tag(layer)}{page.title}"
            + (" (pinned)" if page.pinned else "")
            + (f" ({page.status})" if page.status in ("archived", "superseded") else "")
            for row, (layer, page) in zip(rows, pages, strict=True)
        )
        say("\n".join(lines))
        if not pages:
            notify("No pages. `memwiki ingest` and `memwiki remember` write them.")

    with_memory(stack_of(folder, use_global, agent, scope), notify, show)
