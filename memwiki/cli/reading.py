"""`query` and `context`. They run on every prompt, and Typer takes longer to load than they do."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from memwiki.cli.output import notify, say, say_json
from memwiki.cli.values import parse_count, stack_of
from memwiki.errors import UsageError
from memwiki.recall.memory import Memory, with_memory
from memwiki.store.layers import Stack

_MOST = 10_000
_SHARED = {"-C": "folder", "--global": "use_global", "--agent": "agent", "--json": "as_json"}
OPTIONS = {
    "query": {"--type": "page_type", "--limit": "limit", "--answer": "answer", **_SHARED},
    "context": {"--max-tokens": "max_tokens", "--project": "project", "--for": "task", **_SHARED},
}
_SWITCHES = ("--global", "--answer", "--json")


def show_context(
    max_tokens: str | None = None,
    project: str | None = None,
    task: str | None = None,
    agent: str | None = None,
    as_json: bool = False,
    folder: Path | None = None,
    use_global: bool = False,
) -> None:
    from memwiki.recall.context import DEFAULT_TOKENS, Context, brief
    from memwiki.store import notices

    budget = DEFAULT_TOKENS if max_tokens is None else parse_count("--max-tokens", max_tokens)

    def recall(memory: Memory) -> Context:
        if task is None:
            told = brief(memory, notify, budget)
            notices.drop_if_told(memory.home.index.workspace, told.text)
            return told
        from memwiki.recall.task_notes import context_for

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
    from memwiki.recall.results import DEFAULT_LIMIT, Result, page_type_named, search

    unknown = [word for word in words if word.startswith("--") and " " not in word]
    if unknown and len(words) > 1:
        raise UsageError(
            f"No such option: {unknown[0]}. To search for it, put all of the text in quotes."
        )
    text, wanted = " ".join(words), page_type_named(page_type)
    most = DEFAULT_LIMIT if limit is None else min(parse_count("--limit", limit), _MOST)
    stack = stack_of(folder, use_global, agent)
    if answer:
        _show_answer(stack, text, wanted, most, as_json)
        return
    memory, results = with_memory(
        stack, notify, lambda m: (m, search(m, text, notify, wanted, most))
    )
    if as_json:
        say_json([result.as_json() for result in results])
        return
    for result in results:
        tag = (
            f"[{result.match.layer.label}] "
            if isinstance(result, Result) and memory.layers[1:]
            else ""
        )
        say(f"{tag}{result.address}: {result.title}\n  {result.snippet}")
    if not results:
        notify("Nothing in the wiki matches.")


def _show_answer(stack: Stack, question: str, page_type: str, limit: int, as_json: bool) -> None:
    from memwiki.recall.answer import answer, notes_for

    # No personal note is sent to a model.
    shared = stack._replace(layers=[one for one in stack.layers if one.scope == stack.home.scope])
    notes = with_memory(
        shared, notify, lambda m: notes_for(m, question, notify, page_type, 3 * limit)
    )
    text, cited = answer(stack.home.workspace, question, notes, notify)
    if as_json:
        sources = [{"number": number, **result.as_json()} for number, result in cited.items()]
        say_json({"answer": text, "sources": sources})
    else:
        lines = [f"[{number}] {one.address}: {one.title}" for number, one in cited.items()]
        say("\n\n".join(filter(None, [text, "\n".join(lines)])))


def run_without_typer(command: str, arguments: list[str]) -> bool:
    """Say whether it ran. Anything unusual, such as --help or a mistake, is left to Typer."""
    values: dict[str, Any] = {}
    words, rest = [], arguments[::-1]
    while rest:
        argument = rest.pop()
        if not argument.startswith("-"):
            words.append(argument)
        elif argument in OPTIONS[command] and (argument in _SWITCHES or rest):
            value = argument in _SWITCHES or rest.pop()
            values[OPTIONS[command][argument]] = Path(str(value)) if argument == "-C" else value
        else:
            return False
    if bool(words) != (command == "query"):
        return False
    if words:
        show_query(words, **values)
    else:
        show_context(**values)
    return True
