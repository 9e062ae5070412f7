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
    from memwiki.recall.results import Result, fit_to_answer, search, search_with_said

    if words[1:] and (
        unknown := [word for word in words if word.startswith("--") and " " not in word]
    ):
        raise UsageError(
            f"No such option: {unknown[0]}. To search for it, put all of the text in quotes."
        )
    text, wanted = " ".join(words), page_type_named(page_type)
    most = DEFAULT_LIMIT if limit is None else min(parse_count("--limit", limit), _MOST)
    stack = stack_of(folder, use_global, agent)
    if answer:  # neither personal notes nor conversations are sent to a model
        shared = [layer for layer in stack.layers if layer.scope == stack.home.scope]
        found = with_memory(
            stack._replace(layers=shared),
            notify,
            lambda memory: fit_to_answer(search(memory, text, notify, wanted, most)),
        )
        _show_answer(stack.home.workspace, text, found, as_json)
        return
    memory, results = with_memory(
        stack, notify, lambda m: (m, search_with_said(m, text, notify, wanted, most))
    )
    if as_json:
        say_json([result.as_json() for result in results])
        return
    for result in results:
        tag = f"[{result.layer.label}] " if isinstance(result, Result) and memory.layers[1:] else ""
        say(f"{tag}{result.address}: {result.title}\n  {result.snippet}")
    if not results:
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
