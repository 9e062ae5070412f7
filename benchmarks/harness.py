"""Run whole processes in a scratch HOME, and measure them. Needs Linux or macOS."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

MEMWIKI = str(Path(sys.executable).with_name("memwiki"))
Command = Sequence[str | Path]

# A child's peak memory starts from its parent's, so the parent must be a small process.
_MEASURE = """
import os, sys, time
start = time.perf_counter()
pid = os.fork()
if not pid:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.execvp(sys.argv[1], sys.argv[1:])
_, status, used = os.wait4(pid, 0)
megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
seconds = time.perf_counter() - start
print(os.waitstatus_to_exitcode(status), seconds, used.ru_utime + used.ru_stime, megabytes)
"""
FOR_HOOKS = {"provider": "offline", "sources": ["claude-code"]}
"""As `install --hooks` sets them where there is no claude-mem."""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s wall, {self.cpu:.2f} s CPU, {self.megabytes:.0f} MB"

    def against(self, other: "Cost") -> str:
        ratios = (mine / theirs for mine, theirs in zip(self, other, strict=True))
        return "x{:.2f} wall, x{:.2f} CPU, x{:.2f} memory".format(*ratios)


def environment(home: Path, **more: str) -> dict[str, str]:
    home.mkdir(exist_ok=True)
    return {"PATH": os.environ["PATH"], "HOME": str(home), "DO_NOT_TRACK": "1", **more}


def measure(
    command: Command, folder: Path, env: Mapping[str, str], codes: Sequence[int] = (0,)
) -> Cost:
    wrapped = [sys.executable, "-I", "-S", "-c", _MEASURE, *command]
    done = subprocess.run(wrapped, cwd=folder, env=env, capture_output=True, text=True, check=True)
    code, *figures = done.stdout.split()
    if int(code) not in codes:
        raise SystemExit(f"{command} exited with {code}:\n{done.stderr}")
    return Cost(*map(float, figures))


def measure_alone(command: Command, folder: Path, env: Mapping[str, str]) -> Cost:
    """Then it waits for the run that a hook has started, which would slow the next command."""
    cost = measure(command, folder, env)
    while f"hook ingest {folder.resolve()}" in subprocess.getoutput("ps -Aww -o args="):
        time.sleep(0.05)
    return cost


def medians(runs: int, *contenders: Callable[[], Cost]) -> list[Cost]:
    """They take turns, so that a drift in the machine's speed falls on all alike."""
    rounds = [[contender() for contender in contenders] for _ in range(runs)]
    return [
        Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*rounds, strict=True)
    ]


def new_project(folder: Path, env: Mapping[str, str]) -> Path:
    folder.mkdir(parents=True)
    for command in (["git", "init", "-q", "-b", "main"], [MEMWIKI, "install"]):
        measure(command, folder, env)
    return folder


def commit_all(folder: Path, env: Mapping[str, str]) -> None:
    identity = [
        "-c",
        "user.name=benchmark",
        "-c",
        "user.email=benchmark@localhost",
        "-c",
        "gc.auto=0",
    ]
    measure(["git", "add", "-A"], folder, env)
    measure(["git", *identity, "commit", "--allow-empty", "-qm", "Pages"], folder, env)
    time.sleep(2)  # the index looks twice at files that have only just changed
