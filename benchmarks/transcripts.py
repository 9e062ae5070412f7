"""Taking in a real history, beside one parse of its lines and beside threadlens."""

import argparse
import shutil
import sys
import tempfile
import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from benchmarks import checkpoints
from benchmarks.harness import MEMWIKI, Cost, environment, measure, medians
from memwiki.conversations.store import Store, store_of
from memwiki.store.files import write_json
from memwiki.store.workspace import find_workspace

_RUNS = 3
_PARSE = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).iterdir():
    for line in path.open("rb"):
        try: json.loads(line)
        except ValueError: pass
"""
_QUESTIONS = ("prettier", "marketplace version", "why is the tag not pushed after a merge to main")


def _ingest_anew(project: Path, folder: Path, env: Mapping[str, str]) -> Cost:
    write_json(project / ".memwiki/config.json", {"provider": "offline", "sources": [str(folder)]})
    shutil.rmtree(store_of(find_workspace(project)).folder, ignore_errors=True)
    return measure([MEMWIKI, "ingest"], project, env)


def capture(scratch: Path, project: Path, files: Sequence[Path], peer: Path) -> Cost:
    env = environment(home := scratch / f"home-{len(files)}")
    (folder := home / ".claude/projects/history").mkdir(parents=True)
    for file in files:
        shutil.copy(file, folder)

    def index_anew() -> Cost:
        shutil.rmtree(home / ".local", ignore_errors=True)
        return measure([peer, "index"], home, env)

    floor = partial(measure, [sys.executable, "-c", _PARSE, folder], home, env)
    ours, parse, theirs = medians(
        _RUNS, partial(_ingest_anew, project, folder, env), floor, index_anew
    )
    size = sum(file.stat().st_size for file in files) // 10**6
    print(f"{len(files)} sessions, {size} MB: {ours}")
    print(f"  against one parse, {parse}: {ours.against(parse)}")
    print(f"  against threadlens, {theirs}: {ours.against(theirs)}", flush=True)
    return ours


def status(project: Path, folder: Path, env: Mapping[str, str]) -> None:
    _ingest_anew(project, folder, env)
    commands = (partial(measure, [MEMWIKI, name], project, env) for name in ("status", "ingest"))
    cost, idle = medians(2 * _RUNS + 1, *commands)
    print(f"status: {cost}; an ingest with nothing new {idle}; {cost.against(idle)}")


def search(project: Path, env: Mapping[str, str]) -> None:
    """Over the history, and over ten copies of it."""
    larger = shutil.copytree(project, project.parent / "larger" / project.name, symlinks=True)
    _multiply(store_of(find_workspace(larger)), 10)
    for text in _QUESTIONS:
        queries = [partial(measure, [MEMWIKI, "query", text], p, env) for p in (project, larger)]
        medians(1, *queries)
        few, many = medians(4 * _RUNS + 1, *queries)
        print(f"query “{text}”: {many} over ten times the conversations; {many.against(few)}")


def _multiply(store: Store, times: int) -> None:
    for one in filter(None, map(store.read, list(store.files()))):
        for copy in range(1, times):
            events = [event.replaced(key=f"{copy}{event.key}") for event in one.events]
            store.append(one._replace(session=f"{copy}{one.session}", events=events))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="with Claude Code's transcripts on a branch")
    parser.add_argument("name", help="the folder's name in those transcripts")
    parser.add_argument("threadlens", type=Path, help="its program")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        project = (scratch := Path(name).resolve()) / "history" / given.name
        folder, env = (
            checkpoints.load(given.clone.resolve(), project),
            environment(scratch / "home"),
        )
        # The other half is for profiling.
        kept = [f for f in sorted(folder.iterdir()) if not zlib.crc32(f.name.encode()) % 2]
        few, many = (
            capture(scratch, project, files, given.threadlens) for files in (kept[::10], kept)
        )
        print(f"ten times the sessions: {many.against(few)}")
        status(project, folder, env)
        search(project, env)


if __name__ == "__main__":
    main()
