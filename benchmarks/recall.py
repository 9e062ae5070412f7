"""Score what a history's wiki tells: the brief's rules, answers to questions, and silence."""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.quality import read_lines
from memwiki.errors import quiet
from memwiki.fronts.hooks import run_hook
from memwiki.index import evidence, statements
from memwiki.index.database import with_index
from memwiki.recall.context import brief, context_for
from memwiki.recall.memory import with_memory
from memwiki.recall.results import search_with_said
from memwiki.store.layers import stack_around
from memwiki.store.workspace import find_workspace
from memwiki.text.tokens import estimate_tokens


def _show(name: str, passed: dict[str, bool], verbose: bool) -> None:
    print(f"{name}: {sum(passed.values())} of {len(passed)}")
    for text in (text for text, is_right in passed.items() if verbose and not is_right):
        print(f"  not: {text}")


def score(project: Path, labels: Path, verbose: bool) -> None:
    workspace = find_workspace(project)
    stack, counters = stack_around(workspace), workspace.local / "use.json"

    def told(question: str) -> str:
        return with_memory(
            stack, quiet, lambda memory: context_for(memory, question, print, 500)
        ).text

    def found(question: str) -> str:
        results = with_memory(stack, quiet, lambda m: search_with_said(m, question, print, "", 5))
        return " ".join(result.snippet for result in results)

    def hooked(prompt: str) -> str:
        said = run_hook("prompt", {"cwd": str(project), "prompt": prompt})
        counters.unlink(missing_ok=True)  # or one question would change the next one's ranking
        return said

    opening = with_memory(stack, quiet, lambda memory: brief(memory, quiet)).text
    rules = with_index(
        workspace,
        quiet,
        lambda index: [
            rule.text
            for rule in statements.rules(index)
            if len(evidence.sessions_of(index, rule.claim)) >= 3
        ],
    )
    _show("rules from 3 sessions or more in the brief", {r: r in opening for r in rules}, verbose)
    questions = read_lines(Path(f"{labels}.questions.jsonl"))
    for name, ask in (("context --for", told), ("query's first 5", found), ("the hook", hooked)):
        answers = {
            row["question"]: (row["answer"].lower(), ask(row["question"])) for row in questions
        }
        _show(
            f"answered by {name}",
            {q: a in said.lower() for q, (a, said) in answers.items()},
            verbose,
        )
        sizes = [estimate_tokens(said) for _, said in answers.values() if said]
        print(f"  it speaks {len(sizes)} times, in {statistics.mean(sizes or [0]):.0f} tokens")
    silent = [row["prompt"] for row in read_lines(Path(f"{labels}.silent.jsonl"))]
    _show("the hook is rightly silent", {prompt: not hooked(prompt) for prompt in silent}, verbose)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="with its history ingested")
    parser.add_argument("labels", type=Path, help="less `.questions.jsonl` and `.silent.jsonl`")
    parser.add_argument("--verbose", action="store_true", help="list the misses")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home  # no personal layer takes part
        score(given.project.resolve(), given.labels, given.verbose)


if __name__ == "__main__":
    main()
