"""lint, query and context beside qmd and llm-wiki-compiler, whole process."""

import json
import shutil
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from benchmarks.harness import (
    FOR_HOOKS,
    MEMWIKI,
    Command,
    Cost,
    environment,
    measure,
    measure_alone,
    medians,
)
from benchmarks.synthetic import WORDS, write_wiki
from memwiki.store.files import write_json

_QUERIES = {
    "a rare word": WORDS[4000],
    "the commonest word": WORDS[0],
    "five mixed words": " ".join(WORDS[rank] for rank in (3, 40, 200, 900, 3000)),
}
# Its lint and search call no model, but will not start without these.
_NO_MODEL = {
    "LLMWIKI_PROVIDER": "openai",
    "OPENAI_API_KEY": "none",
    "OPENAI_BASE_URL": "http://127.0.0.1:0",
}
_MOST_FOR_LLMWIKI = 1000
"""At 10,000 pages its lint runs out of open files."""


def _first_lint(project: Path, env: Mapping[str, str]) -> Cost:
    """As in a fresh clone."""
    for cache in (project / ".memwiki").glob("*.sqlite"):
        cache.unlink()
    return measure([MEMWIKI, "lint"], project, env)


def _lint_after_an_edit(project: Path, env: Mapping[str, str]) -> Cost:
    with min((project / "wiki/topics").iterdir()).open("a", encoding="utf-8") as page:
        page.write("\nOne more remark.\n")
    return measure([MEMWIKI, "lint"], project, env)


def lint(scratch: Path, project: Path, pages: int, llmwiki: Path, runs: int) -> Cost:
    env, peer = environment(scratch / "home", **_NO_MODEL), scratch / f"peer-{pages}"
    ours = partial(_first_lint, project, env)
    if pages > _MOST_FOR_LLMWIKI:
        cost, again = medians(min(runs, 3), ours, partial(_lint_after_an_edit, project, env))
        print(f"lint: {cost}; after one edit {again}; {again.against(cost)}")
        return cost
    write_wiki(peer / "wiki", pages, "concepts")
    (peer / "sources").mkdir()
    cost, theirs = medians(runs, ours, partial(measure, [llmwiki, "lint"], peer, env, codes=(0, 1)))
    print(f"lint: {cost}; llm-wiki-compiler {theirs}; {cost.against(theirs)}")
    searches: list[tuple[Command, Path]] = [
        ([MEMWIKI, "query", WORDS[200], "--json"], project),
        ([llmwiki, "context", WORDS[200], "--json"], peer),
    ]
    query, theirs = medians(runs, *(partial(measure, *search, env) for search in searches))
    print(f"query: {query}; llm-wiki-compiler {theirs}; {query.against(theirs)}")
    return cost


def first_index(scratch: Path, project: Path, qmd: Path, runs: int) -> None:
    env = environment(scratch / "home")

    def ours() -> Cost:
        for index in (project / ".memwiki").glob("index-*"):
            index.unlink()
        return measure([MEMWIKI, "query", WORDS[0]], project, env)

    def theirs() -> Cost:
        for folder in (".cache", ".config"):
            shutil.rmtree(scratch / "home" / folder, ignore_errors=True)
        return measure([qmd, "collection", "add", project / "wiki", "--name", "w"], project, env)

    cost, peer = medians(min(runs, 3), ours, theirs)
    print(f"first index: {cost}; qmd {peer}; {cost.against(peer)}")


def recall(scratch: Path, project: Path, qmd: Path, runs: int) -> None:
    env = environment(scratch / "home")
    write_json(project / ".memwiki/config.json", FOR_HOOKS)
    for name, text in _QUERIES.items():
        prompt = f'exec "$0" hook prompt <<E\n{json.dumps({"prompt": text})}\nE'
        commands: dict[str, Command] = {
            "qmd search": [qmd, "search", text, "-n", "10", "--json"],
            "query": [MEMWIKI, "query", text, "--json"],
            "context --for": [MEMWIKI, "context", "--for", text],
            "context": [MEMWIKI, "context"],
            "prompt hook": ["sh", "-c", prompt, MEMWIKI],
            "session-start hook": ["sh", "-c", 'exec "$0" hook session-start </dev/null', MEMWIKI],
        }
        theirs, *costs = medians(
            2 * runs + 1, *(partial(measure_alone, c, project, env) for c in commands.values())
        )
        print(f"{name}: qmd search {theirs}")
        for label, cost in zip(list(commands)[1:], costs, strict=True):
            peer, beside = ("query", costs[0]) if label.endswith("hook") else ("qmd", theirs)
            print(f"  {label}: {cost}; against {peer} {cost.against(beside)}")


def all_layers(scratch: Path, project: Path, qmd: Path, runs: int) -> None:
    """With ten notes in each personal layer, and a pinned one."""
    theirs = environment(scratch / "home")
    env = environment(scratch / f"home-{project.name}", MEMWIKI_AGENT="reviewer")
    for number, scope in enumerate(["session", "agent", "user"] * 10):
        note = " ".join(WORDS[40 * number + 5 :: 700][:9])
        measure([MEMWIKI, "remember", note, "--scope", scope], project, env)
    measure([MEMWIKI, "remember", "Answer briefly", "--scope", "user", "--pin"], project, env)
    time.sleep(2)  # the index looks twice at files that have only just changed
    search = partial(measure, [qmd, "search", WORDS[200], "-n", "10", "--json"], project, theirs)
    cost, peer = medians(2 * runs + 1, partial(measure, [MEMWIKI, "context"], project, env), search)
    print(f"context with all layers: {cost}; against qmd {cost.against(peer)}")
