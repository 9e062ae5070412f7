"""`memwiki hook EVENT`. It always exits 0, since exit code 2 would block the user's prompt."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from memwiki.cli.output import say
from memwiki.fronts.hooks import run_hook

_INPUT_BYTES = 8 * 1024 * 1024


def run(arguments: list[str]) -> None:
    with suppress(BaseException):
        if arguments[:1] == ["ingest"]:  # what the end of a session starts in the background
            _ingest(Path(arguments[1]) if arguments[1:] else None)
        elif arguments[:1] == ["check"]:  # what a hook starts when it lacked a verdict
            _check(arguments[1:])
        else:
            say(run_hook("".join(arguments[:1]), _input()))


def _input() -> dict[str, object]:
    with suppress(ValueError, TypeError):
        return {} if sys.stdin.isatty() else dict(json.loads(sys.stdin.buffer.read(_INPUT_BYTES)))
    return {}


def _ingest(handed: Path | None) -> None:
    from memwiki.fronts.daemon import Watch, open_log
    from memwiki.ingest.options import Options
    from memwiki.store.workspace import find_workspace

    workspace = find_workspace(Path.cwd())
    workspace.make_local()
    options = Options(unattended=True, handed=handed)
    Watch(workspace.root, options, open_log(workspace.cache)).poll(0)


def _check(claims: list[str]) -> None:
    from memwiki.drift.ahead import check_ahead
    from memwiki.store.layers import stack_around
    from memwiki.store.workspace import find_workspace

    if hasattr(os, "nice"):  # the person is at work meanwhile
        os.nice(10)
    for layer in stack_around(find_workspace(Path.cwd())).layers:
        check_ahead(layer.workspace, claims)
