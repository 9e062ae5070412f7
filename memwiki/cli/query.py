from typing import Annotated

from typer import Argument, Option

from memwiki.cli.options import Agent, Folder, Global, Json, PageType
from memwiki.cli.reading import show_query
from memwiki.recall.results import DEFAULT_LIMIT


def run(
    words: Annotated[
        list[str], Argument(metavar="TEXT", help="Words, a name, a path or a question.")
    ],
    page_type: PageType = "",
    limit: Annotated[str, Option(metavar="N", help="The most results to show.")] = str(
        DEFAULT_LIMIT
    ),
    answer: Annotated[
        bool, Option("--answer", help="Have your model answer from the results.")
    ] = False,
    agent: Agent = None,
    as_json: Json = False,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Search all layers of memory, and this machine's conversations."""
    show_query(words, page_type, limit, answer, agent, as_json, folder, use_global)
