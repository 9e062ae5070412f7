"""`memwiki hook EVENT`. It always exits 0, since exit code 2 would block the user's prompt."""

import json
import os
import sys
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import cast

from memwiki.cli.output import say
from memwiki.fronts.hooks import run_hook

_INPUT_BYTES = 8 * 1024 * 1024


def run(arguments: list[str]) -> None:
    with suppress(BaseException):
        if arguments[:1] == ["ingest"]:  # what a session's start and end run in the background
            from memwiki.fronts.queue import drain

            _be_nice()
            drain(Path.cwd(), Path(arguments[1]))
        elif arguments[:1] == ["check"]:  # what a hook starts when it lacked a verdict
            _check(arguments[1:])
        else:
            say(run_hook("".join(arguments[:1]), _input()))


def _input() -> dict[str, object]:
    """Stop reading as soon as it is complete, since an agent may leave the pipe open."""
    data, stdin = b"", cast(BufferedReader, sys.stdin.buffer)
    while not stdin.isatty() and len(data) < _INPUT_BYTES and (more := stdin.read1(_INPUT_BYTES)):
        data += more
        with suppress(ValueError, TypeError):
            if more.rstrip(b" \t\r\n\0").endswith(b"}"):
                return dict(json.loads(data))
    return {}


def _be_nice() -> None:
    if hasattr(os, "nice"):  # the person is at work meanwhile
        os.nice(10)


def _check(claims: list[str]) -> None:
    from memwiki.drift.ahead import check_ahead
    from memwiki.store.layers import stack_around
    from memwiki.store.workspace import find_workspace

    _be_nice()
    for layer in stack_around(find_workspace(Path.cwd())).layers:
        check_ahead(layer.workspace, claims)
