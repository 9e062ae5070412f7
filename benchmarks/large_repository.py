"""The session-start hook and lint in a large repository, against a small one with the same wiki."""

import argparse
import json
import shlex
import tempfile
import time
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path

from filelock import FileLock

from benchmarks.harness import (
    FOR_HOOKS,
    MEMWIKI,
    Cost,
    commit_all,
    environment,
    measure,
    measure_alone,
    medians,
    new_project,
)
from memwiki.store.files import write_json
from memwiki.store.workspace import find_workspace

_CONSTANTS, _RUNS = 20, 9
_SESSIONS = count()


def write_code(project: Path, files: int) -> None:
    for number in range(files):
        file = project / f"src/part{number % 500}/module{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        lines = (f"def step_{number}_{n}(order): return order.total * {n}\n" for n in range(20))
        file.write_text(f"LIMIT_{number}_MAX = {number + 10}\n{''.join(lines)}")


def _project(folder: Path, files: int, env: Mapping[str, str]) -> Path:
    """It has a claim on each of 20 constants, which have been renamed since."""
    project = new_project(folder, env)
    write_code(project, files)
    commit_all(project, env)
    paths = [f"src/part{number}/module{number}.py" for number in range(_CONSTANTS)]
    rows = (
        {
            "memory_session_id": "one",
            "project": folder.name,
            "type": "bugfix",
            "title": f"Orders of part {number} were cut off",
            "facts": [f"Orders over `LIMIT_{number}_MAX` are refused, because totals overflow"],
            "files_modified": [path],
            "created_at_epoch": int(time.time() * 1000),
        }
        for number, path in enumerate(paths)
    )
    dump = folder.with_name("rows.jsonl")
    dump.write_text("\n".join(map(json.dumps, rows)))
    measure([MEMWIKI, "ingest", "--provider", "offline", "--from", dump], project, env)
    time.sleep(1)  # git's dates are whole seconds, and the renaming must come after the evidence
    for file in map(project.joinpath, paths):
        file.write_text(file.read_text().replace("LIMIT_", "CEILING_"))
    commit_all(project, env)
    return project


def _hook(project: Path, env: Mapping[str, str], *, knows: bool) -> Callable[[], Cost]:
    write_json(project / ".memwiki/config.json", FOR_HOOKS)

    def run() -> Cost:
        cache = find_workspace(project).cache
        for file in () if knows else cache.glob("verdicts-*"):
            file.unlink()
        given = json.dumps({"session_id": f"s{next(_SESSIONS)}", "cwd": str(project)})
        command = f"echo {shlex.quote(given)} | {shlex.quote(MEMWIKI)} hook session-start"
        cost = measure_alone(["sh", "-c", command], project, env)
        time.sleep(1)
        with FileLock(cache / "check.lock"):  # the check that it started must not slow the next
            return cost

    return run


def _lint(project: Path, env: Mapping[str, str]) -> Callable[[], Cost]:
    return lambda: measure([MEMWIKI, "lint", "--strict"], project, env, codes=[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=int, nargs="?", default=100_000)
    files = parser.parse_args().files
    with tempfile.TemporaryDirectory() as name:
        env = environment(Path(name, "home"))
        both = [_project(Path(name, str(size), "shop"), size, env) for size in (100, files)]
        for title, runs, contenders in (
            ("hook, no verdicts yet", _RUNS, [_hook(p, env, knows=False) for p in both]),
            ("hook, with verdicts", _RUNS, [_hook(p, env, knows=True) for p in both]),
            ("lint", 3, [_lint(p, env) for p in both]),
        ):
            small, large = medians(runs, *contenders)
            print(f"{title}: {large} with {files:,} files; {large.against(small)} of 100 files")


if __name__ == "__main__":
    main()
