"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from memwiki.cli.values import stack_of
from memwiki.errors import MemwikiError, quiet
from memwiki.wiki.names import stem_of


def page_names(incomplete: str) -> list[str]:
    """Offer the shell slugs, which need no quotes, or paths once a folder has been typed."""
    from memwiki.recall.memory import with_memory  # every command loads this module
    from memwiki.recall.pages import list_pages

    try:
        stack = stack_of(None, False, None, notify=quiet)
        pages = with_memory(stack, quiet, lambda memory: list_pages(memory, ""))
    except (MemwikiError, OSError):
        return []
    names = (page.path if "/" in incomplete else stem_of(page.path) for _, page in pages)
    return sorted({name for name in names if name.startswith(incomplete)})


Folder = Annotated[Path | None, Option("-C", metavar="DIR", help="Run as if started in DIR.")]
Global = Annotated[bool, Option("--global", help="Use the global wiki, ~/.memwiki/wiki/.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
PageName = Annotated[
    str, Argument(metavar="PAGE", help="A title, alias, slug or path.", autocompletion=page_names)
]
PageType = Annotated[
    str, Option("--type", metavar="T", help="entity, decision, topic, skill or session.")
]
Scope = Annotated[
    str | None, Option(metavar="S", help="The layer: session, agent, project or user.")
]
Agent = Annotated[
    str | None, Option(metavar="ID", help="Whose agent layer; MEMWIKI_AGENT also names it.")
]
Provider = Annotated[
    str | None,
    Option(
        metavar="P", help="openrouter, openai, ollama, custom, claude, codex, command or offline."
    ),
]
Model = Annotated[
    str | None, Option(metavar="M", help="The model; for `command`, the program to run.")
]
Port = Annotated[
    int, Option(metavar="N", min=0, max=65535, help="The port on 127.0.0.1; 0 takes any.")
]
Verbose = Annotated[bool, Option("--verbose", "-v", help="List every session, page and refusal.")]
