import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from memwiki.capture.run import capture
from memwiki.cli.options import Agent, Folder, Global, Scope
from memwiki.cli.output import notify, say, show_commit
from memwiki.cli.values import layer_of, split_layer, stack_of
from memwiki.drift.exported_rules import out_of_date
from memwiki.errors import MemwikiError, Notify, UsageError, quiet
from memwiki.forget.run import forget, has_match, has_text
from memwiki.forget.target import NoMatchError
from memwiki.sources.scope import Wanted
from memwiki.store.layers import Layer, personal_layers
from memwiki.store.shell import join_command
from memwiki.store.workspace import Workspace


def run(
    what: Annotated[
        list[str] | None,
        Argument(
            metavar="WHAT",
            help="A claim's id or words, a line of yours, a page, a session or a conversation.",
        ),
    ] = None,
    matching: Annotated[
        str | None,
        Option(
            "--matching",
            metavar="TEXT",
            help="Instead: all that has this text, now and in later ingests.",
        ),
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    scope: Scope = None,
    agent: Agent = None,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Remove a claim, page or session, with the facts behind it. Git history keeps it."""
    if (matching is None) == (not what):
        raise UsageError("Give either WHAT to forget, or --matching TEXT.")
    words, scope = split_layer(" ".join(what), scope) if what else (matching or "", scope)
    layer = layer_of(folder, use_global, scope, agent)
    try:
        if not layer.workspace.wiki.is_dir():
            raise NoMatchError(f"The {layer.scope} layer is empty, so there is nothing to forget.")
        if layer.scope == "project" or use_global:  # or what was just said would arrive afterwards
            capture(layer.workspace, Wanted(unattended=True))
        done = forget(layer.workspace, words, notify, None if yes else _agrees, matching=not what)
    except NoMatchError:
        if ways := _other_layers(layer, words, folder, agent, has_match):
            raise MemwikiError(
                f"Nothing in the {layer.scope} layer matches, but another has it. "
                f"Run it with {' or '.join(ways)}."
            ) from None
        raise
    if done is None:
        say("Nothing was forgotten.")
        return
    say(done.plan.preview if yes else "")
    say(done.report)
    show_commit(done.writer)
    for file, _ in out_of_date(layer.workspace):
        notify(
            f"The rules in {file} may still have it. Run `memwiki export --rules` for that file."
        )
    if ways := _other_layers(layer, words, folder, agent, has_match if what else has_text):
        notify(f"Another layer has the text too. Run it again with {' and with '.join(ways)}.")


def _other_layers(
    tried: Layer,
    words: str,
    folder: Path | None,
    agent: str | None,
    has: Callable[[Workspace, str, Notify], bool],
) -> list[str]:
    """Give the options that lead to each layer with a match."""
    layers: list[Layer] = []
    with suppress(MemwikiError):
        stack = stack_of(folder, False, agent, notify=quiet)
        layers = [*stack.layers, *personal_layers(stack.home.workspace)]
    return [
        f"`{_option(layer)}`"
        for layer in dict.fromkeys(layers)
        if layer.workspace.wiki != tried.workspace.wiki
        if has(layer.workspace, words, notify)
    ]


def _option(layer: Layer) -> str:
    if layer.scope == "agent":
        return f"--agent {layer.workspace.root.name}"
    if layer.place:
        folder = layer.workspace.root
        with suppress(ValueError):  # no relative path leads to another drive
            folder = Path(os.path.relpath(folder))
        return join_command(["-C", folder.as_posix()])
    return f"--scope {layer.scope}"


def _agrees(preview: str) -> bool:
    say(preview)
    question = "Forget this? `memwiki undo` cannot bring it back. [y/N] "
    print(question, end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer:
        notify("")
        raise MemwikiError("Nobody answered, so nothing was forgotten. Pass --yes to go ahead.")
    return answer.strip().lower() in ("y", "yes")
