from typing import Annotated

from typer import Argument, Option

from memwiki.cli.options import Agent, Folder, Global, Scope, page_names
from memwiki.cli.output import notify, say, show_commit
from memwiki.cli.values import layer_of, split_layer
from memwiki.curate.remember import remember


def run(
    words: Annotated[list[str], Argument(metavar="TEXT", help="The fact, in your own words.")],
    page: Annotated[
        str | None,
        Option(metavar="P", help="The page to put it on, or to make.", autocompletion=page_names),
    ] = None,
    scope: Scope = None,
    pin: Annotated[bool, Option("--pin", help="Put it into every context.")] = False,
    agent: Agent = None,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """File a fact at once, as your own text."""
    if page:
        page, scope = split_layer(page, scope)
    layer = layer_of(folder, use_global, scope, agent)
    done = remember(layer, " ".join(words), page, pin, notify)
    wiki, root = layer.workspace.wiki, layer.workspace.root
    is_near = layer.scope == "project" and wiki.is_relative_to(root)
    file = (wiki.relative_to(root) if is_near else wiki) / done.path
    lasting = ", for 24 hours" if layer.scope == "session" else ""
    say(f"{'Remembered' if done.is_new else 'Already'} in {file} ({layer.scope} layer{lasting}).")
    if pin and page:
        say("The whole page is pinned. To unpin it, delete its line `pinned: true`.")
    show_commit(done.writer)
