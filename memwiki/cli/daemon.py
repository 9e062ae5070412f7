import time
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from memwiki.cli.options import Folder, Global, Json, Model, Provider
from memwiki.cli.output import say, say_json
from memwiki.cli.values import parse_duration, workspace_of
from memwiki.config import combine
from memwiki.errors import MemwikiError, UsageError
from memwiki.fronts import daemon
from memwiki.ingest.options import Options
from memwiki.store.daemon_process import asked_to_stop, running_pid, shared_daemon_folder
from memwiki.store.files import make_private
from memwiki.store.registry import registered
from memwiki.store.shell import detach


class Action(StrEnum):
    START = "start"
    STOP = "stop"
    STATUS = "status"


def run(
    action: Annotated[
        Action | None,
        Argument(
            metavar="ACTION", help="start, stop or status. Without one, stay in the foreground."
        ),
    ] = None,
    interval: Annotated[
        str, Option(metavar="MS", help="Time between polls, as 600000 or 10m. At least 30s.")
    ] = str(daemon.DEFAULT_INTERVAL_MS),
    serve_all: Annotated[bool, Option("--all", help="Serve every registered project.")] = False,
    provider: Provider = None,
    model: Model = None,
    as_json: Json = False,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Ingest at intervals, with nobody watching."""
    interval_ms = _parse_interval(interval)
    workspace = None if serve_all else workspace_of(folder, use_global)
    home = workspace.cache if workspace else shared_daemon_folder()
    if action is Action.STATUS:
        pid = running_pid(home)
        text = f"Running, process {pid}. Log: {home / 'daemon.log'}" if pid else "Not running."
        if as_json:
            say_json({"running": bool(pid), "pid": pid})
        else:
            say(text)
        raise Exit(0 if pid else 1)
    if action is Action.STOP:
        _stop(home)
        return
    combine([], provider, model)  # a wrong name is better said now than in the log
    if workspace:
        workspace.make_local()
    make_private(home)
    if action is Action.START:
        values = {"--interval": interval_ms, "--provider": provider, "--model": model}
        arguments = [f"{flag}={value}" for flag, value in values.items() if value]
        arguments += [flag for flag, on in (("--all", serve_all), ("--global", use_global)) if on]
        _start(home, arguments, workspace.root if workspace else home)
        return
    quiet_ms = min(interval_ms, daemon.LONGEST_QUIET_MS)
    options = Options(provider=provider, model=model, unattended=True, quiet_ms=quiet_ms)
    daemon.run_daemon(
        home, lambda: [workspace.root] if workspace else registered().values(), options, interval_ms
    )


def _parse_interval(text: str) -> int:
    digits = text.strip().replace(",", "").replace("_", "")
    span = int(digits) if digits.isdecimal() and len(digits) < 12 else parse_duration(text)
    if span is None or not daemon.SHORTEST_INTERVAL_MS <= span < 10**11:
        raise UsageError(
            f"--interval: `{text}` is not a time of at least 30000 ms, such as 600000 or 10m."
        )
    return span


def _within(seconds: float, condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def _start(home: Path, arguments: list[str], folder: Path) -> None:
    if pid := running_pid(home):
        say(f"Already running, process {pid}.")
        return
    process = detach(["daemon", *arguments], folder)
    _within(30, lambda: running_pid(home) or process.poll() is not None)
    if not (pid := running_pid(home)):
        raise MemwikiError("The daemon did not start. Run `memwiki daemon` to see why.")
    say(f"Started, process {pid}. Log: {home / 'daemon.log'}")


def _stop(home: Path) -> None:
    if not (pid := running_pid(home)):
        say("Not running.")
        return
    with asked_to_stop(home, pid):
        has_stopped = _within(30, lambda: running_pid(home) != pid)
    if not has_stopped:
        raise MemwikiError(f"Process {pid} has not stopped after 30 s. It is safe to kill it.")
    say(f"Stopped process {pid}.")
