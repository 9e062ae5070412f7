"""Each command, hook and MCP tool once, on a small wiki and on a large one."""

import json
import shlex
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

from benchmarks.harness import (
    FOR_HOOKS,
    MEMWIKI,
    commit_all,
    environment,
    measure,
    measure_alone,
    new_project,
)
from benchmarks.synthetic import WORDS, write_dump, write_wiki
from memwiki.store.files import write_json
from memwiki.wiki.claims import MARKER

_TASK = " ".join(WORDS[rank] for rank in (3, 40, 200, 900))
_HOOKS = ("session-start", "prompt", "subagent-start", "session-end")
Times = Iterator[tuple[str, float]]


def _project(folder: Path, pages: int, env: Mapping[str, str]) -> Path:
    """A tenth of its size has come from observations, and so has a ledger."""
    project = new_project(folder / "shop", env)
    write_wiki(project / "wiki", pages)
    commit_all(project, env)
    rows = write_dump(folder / "rows.jsonl", pages // 5, "shop")
    measure([MEMWIKI, "ingest", "--provider", "offline", "--from", rows], project, env)
    write_json(project / ".memwiki/config.json", FOR_HOOKS | {"sources": [str(rows)]})
    time.sleep(2)
    measure([MEMWIKI, "lint"], project, env)
    return project


def _commands(project: Path, env: Mapping[str, str]) -> Times:
    first, second, third = sorted((project / "wiki/topics").iterdir())[:3]
    claim = next(MARKER.finditer(third.read_text("utf-8")))[1]
    for words in (
        ["query", _TASK],
        ["context"],
        ["context", "--for", _TASK],
        ["list"],
        ["show", first.stem],
        ["rules"],
        ["status"],
        ["ingest"],
        ["ingest", "--dry-run"],
        ["lint"],
        ["lint", "--fix"],
        ["remember", "Totals are rounded once, at the end."],
        ["mv", second.stem, "renamed-page"],
        ["undo"],
        ["consolidate", "--dry-run"],
        ["export", "../wiki.json"],
        ["import", "../wiki.json", "--dry-run"],
        ["install"],
        ["forget", claim, "--yes"],
        ["forget", "--matching", WORDS[5000], "--yes"],
    ):
        label = " ".join([words[0], *(w for w in words if w[:2] == "--" and w != "--yes")])
        yield label, measure([MEMWIKI, *words], project, env).wall


def _hooks(project: Path, env: Mapping[str, str]) -> Times:
    given = shlex.quote(
        json.dumps({"session_id": project.parent.name, "cwd": str(project), "prompt": _TASK})
    )
    for event in _HOOKS:
        command = ["sh", "-c", f'echo {given} | "$0" hook {event}', MEMWIKI]
        yield f"hook {event}", measure_alone(command, project, env).wall


def _tools(project: Path, env: Mapping[str, str]) -> Times:
    calls = {
        "search": {"query": _TASK},
        "read": {"slug": min((project / "wiki/topics").iterdir()).stem},
        "context": {},
        "list": {},
        "remember": {"text": "Refunds are rounded like totals."},
    }

    async def talk() -> list[tuple[str, float]]:
        server = StdioServerParameters(command=MEMWIKI, args=["mcp"], cwd=project, env=dict(env))
        start = time.perf_counter()
        async with Client(server) as client:
            times = [("mcp, to start", time.perf_counter() - start)]
            for name, arguments in calls.items():
                start = time.perf_counter()
                if (result := await client.call_tool(f"wiki_{name}", arguments)).is_error:
                    raise SystemExit(result.content)
                times.append((f"mcp wiki_{name}", time.perf_counter() - start))
        return times

    yield from anyio.run(talk)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch, times = Path(name).resolve(), []
        identity = {
            f"GIT_{who}_{part}": "b"
            for who in ("AUTHOR", "COMMITTER")
            for part in ("NAME", "EMAIL")
        }
        env = environment(scratch / "home", **identity)
        for pages in (100, 10_000):
            project = _project(scratch / str(pages), pages, env)
            times.append(dict(t for way in (_hooks, _tools, _commands) for t in way(project, env)))
    print(f"{'':24}100 pages  10,000 pages")
    for label, small in times[0].items():
        print(f"{label:24}{small:7.2f} s {times[1][label]:11.2f} s  x{times[1][label] / small:.1f}")


if __name__ == "__main__":
    main()
