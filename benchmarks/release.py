"""Ingest beside a release, which is taken from this clone's history."""

import argparse
import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import checkpoints, ingest
from benchmarks.harness import Command, Cost, commit_all, environment, measure, medians, new_project
from benchmarks.large_repository import write_code
from benchmarks.synthetic import observations, write_dump
from memwiki.store.files import write_json

FIRST_RELEASE, SECOND_RELEASE, _RUNS = "aed0bb3", "773588f", 5
_ROOT = Path(__file__).parent.parent
_OFFLINE = ("ingest", "--provider", "offline", "--from")


class Versions:
    """Today's code and the release's, each started in the same way."""

    def __init__(self, scratch: Path, release: str) -> None:
        self.scratch, self.env = scratch, environment(scratch / "home")
        packed = subprocess.check_output(["git", "archive", release], cwd=_ROOT)
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(scratch / "release", filter="data")
        self.folders = {"today": _ROOT, "release": scratch / "release"}
        for folder in self.folders.values():
            measure([sys.executable, "-m", "compileall", "-q", "memwiki"], folder, self.env)

    def run(self, version: str, project: Path, *arguments: str | Path) -> Cost:
        command: Command = [sys.executable, "-P", "-m", "memwiki", *arguments]
        return measure(command, project, self.env | {"PYTHONPATH": str(self.folders[version])})

    def copies(self, project: Path) -> dict[str, Path]:
        """One for each version, under the same name, with a wiki of that version's making."""
        for made in ("wiki", ".memwiki"):
            shutil.rmtree(project / made)
        copies = {"today": project, "release": project.parent / "release" / project.name}
        shutil.copytree(project, copies["release"], symlinks=True)
        for version, copy in copies.items():
            self.run(version, copy, "install")
            commit_all(copy, self.env)
        return copies


def _compare(title: str, runs: int, contenders: dict[str, Callable[[], Cost]]) -> None:
    first, second = medians(runs, *contenders.values())
    print(f"{title}: {first}; {list(contenders)[1]} {second}; {first.against(second)}", flush=True)


def backfill(versions: Versions) -> None:
    projects = versions.copies(new_project(versions.scratch / "backfill/shop", versions.env))
    with ingest.servers(versions.scratch / "worker") as (worker, settings):
        worker.add(observations(10_000, "shop"))
        for project in projects.values():
            write_json(project / ".memwiki/config.json", settings)
        runs = {v: partial(versions.run, v, project, "ingest") for v, project in projects.items()}
        _compare("backfill of 10,000", 1, {**runs})


def large_repository(versions: Versions) -> None:
    project = new_project(versions.scratch / "large/shop", versions.env)
    write_code(project, 100_000)
    commit_all(project, versions.env)
    measure(["git", "gc", "-q"], project, versions.env)  # or one would start beside the first run
    rows = write_dump(versions.scratch / "rows.jsonl", _RUNS + 1, "shop")

    def one(version: str, project: Path) -> Cost:
        return versions.run(version, project, *_OFFLINE, rows, "--limit", "1")

    runs = {v: partial(one, v, copy) for v, copy in versions.copies(project).items()}
    medians(1, *runs.values())
    _compare("one observation, with 100,000 files", _RUNS, {**runs})


def branches(versions: Versions) -> None:
    """Each branch has an observation of its own in its ledger."""
    env, many = versions.env, new_project(versions.scratch / "branches/shop", versions.env)
    with ingest.servers(versions.scratch / "worker") as (worker, settings):
        write_json(many / ".memwiki/config.json", settings | {"provider": "offline"})
        rows = list(observations(300, "shop"))
        worker.add(rows[:100])
        versions.run("today", many, "ingest")
        commit_all(many, env)
        one = shutil.copytree(many, versions.scratch / "one-branch/shop")
        for number, row in enumerate(rows[100:]):
            worker.add([row])
            measure(["git", "switch", "-qc", f"work-{number}", "main"], many, env)
            versions.run("today", many, "ingest")
        measure(["git", "switch", "-q", "main"], many, env)
        polls = {
            name: partial(versions.run, "today", project, "ingest")
            for name, project in (("many", many), ("with one", one))
        }
        medians(1, *polls.values())
        _compare("an idle poll, with 200 branches", 2 * _RUNS + 1, {**polls})


def transcripts(versions: Versions, clone: Path, name: str) -> None:
    folder = checkpoints.load(clone, project := versions.scratch / "history" / name)
    projects = versions.copies(project)
    for copy in projects.values():
        write_json(copy / ".memwiki/config.json", {"provider": "offline", "sources": [str(folder)]})
    # The command is never run: it stands for any model, and has no price to ask for.
    dry_run = ("ingest", "--dry-run", "--provider", "command", "--model", "false")
    for title, count, arguments in (
        ("status, before any ingest", 1, ("status",)),
        ("the first offline ingest", 1, ("ingest",)),
        ("an ingest with nothing new", 3, ("ingest",)),
        ("status", 3, ("status",)),
        ("a dry run of --redo, for a model", 1, (*dry_run, "--redo")),
        ("query", 11, ("query", "release workflow")),
        ("context --for", 11, ("context", "--for", "why does the release workflow fail")),
    ):
        runs = {v: partial(versions.run, v, copy, *arguments) for v, copy in projects.items()}
        _compare(title, count, {**runs})


def main() -> None:
    tasks = {task.__name__: task for task in (backfill, large_repository, branches)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=[*tasks, "transcripts"])
    parser.add_argument("clone", nargs="?", type=Path, help="for transcripts: a clone with them")
    parser.add_argument("name", nargs="?", help="and the folder's name in those transcripts")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        versions = Versions(
            Path(name).resolve(), FIRST_RELEASE if given.task in tasks else SECOND_RELEASE
        )
        if given.task in tasks:
            tasks[given.task](versions)
        elif given.name:
            transcripts(versions, given.clone.resolve(), given.name)
        else:
            parser.error("transcripts needs a clone and a name")


if __name__ == "__main__":
    main()
