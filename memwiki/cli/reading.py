"""`query` and `context`, which run on every prompt and so must start without Typer."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from memwiki.cli.output import notify, say, say_json
from memwiki.cli.values import parse_count, stack_of
from memwiki.errors import UsageError
from memwiki.recall.memory import Memory, with_memory
from memwiki.store.workspace import Workspace

if TYPE_CHECKING:
    from memwiki.recall.results import Result

_MOST = 10_000


def show_context(
    max_tokens: str | None = None,
    project: str | None = None,
    task: str | None = None,
    agent: str | None = None,
    as_json: bool = False,
    folder: Path | None = None,
    use_global: bool = False,
) -> None:
    from memwiki.recall.context import DEFAULT_TOKENS, Context, brief, context_for
    from memwiki.store import notices

    budget = DEFAULT_TOKENS if max_tokens is None else parse_count("--max-tokens", max_tokens)

    def recall(memory: Memory) -> Context:
        if task is None:
            told = brief(memory, notify, budget)
            notices.drop_if_told(memory.home.index.workspace, told.text)
            return told
        return context_for(memory, task, notify, budget)

    context = with_memory(stack_of(folder, use_global, agent), notify, recall, project)
    if as_json:
        say_json(context.as_json())
    else:
        say(context.text)


def show_query(
    words: Sequence[str],
    page_type: str = "",
    limit: str | None = None,
    answer: bool = False,
    agent: str | None = None,
    as_json: bool = False,
    folder: Path | None = None,
    use_global: bool = False,
) -> None:
    from memwiki.recall.query import DEFAULT_LIMIT, page_type_named
    from memwiki.recall.results import fit_to_answer, search

    if words[1:] and (
        unknown := [word for word in words if word.startswith("--") and " " not in word]
    ):
        raise UsageError(
            f"No such option: {unknown[0]}. To search for it, put all of the text in quotes."
        )
    text, wanted = " ".join(words), page_type_named(page_type)
    most = DEFAULT_LIMIT if limit is None else min(parse_count("--limit", limit), _MOST)
    stack = stack_of(folder, use_global, agent)
    if answer:  # personal notes are not sent to a model
        shared = [layer for layer in stack.layers if layer.scope == stack.home.scope]
        stack = stack._replace(layers=shared)

    def look(memory: Memory) -> "tuple[Memory, list[Result]]":
        results = search(memory, text, notify, wanted, most)
        return memory, fit_to_answer(results) if answer else results

    memory, results = with_memory(stack, notify, look)
    if answer:
        _show_answer(stack.home.workspace, text, results, as_json)
    elif as_json:
        say_json([result.as_json() for result in results])
    elif results:
        tags = {layer: f"[{layer.label}] " * (len(memory.layers) > 1) for layer in memory.layers}
        lines = (f"{tags[r.layer]}{r.address}: {r.hit.page.title}\n  {r.snippet}" for r in results)
        say("\n".join(lines))
    else:
        notify("Nothing in the wiki matches.")


def _show_answer(
    workspace: Workspace, question: str, results: "list[Result]", as_json: bool
) -> None:
    from memwiki.recall.answer import answer

    text, numbers = answer(workspace, question, [result.hit for result in results], notify)
    cited = {number: results[number - 1] for number in numbers}
    if as_json:
        sources = [{"number": number, **result.as_json()} for number, result in cited.items()]
        say_json({"answer": text, "sources": sources})
    else:
        lines = [f"[{number}] {r.address}: {r.hit.page.title}" for number, r in cited.items()]
        say("\n\n".join(filter(None, [text, "\n".join(lines)])))
