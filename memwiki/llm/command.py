"""The `command` provider: any program that reads a prompt on stdin and prints JSON."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from memwiki import limits
from memwiki.config import Settings
from memwiki.llm.provider import (
    CallError,
    ProviderDownError,
    Reply,
    Request,
    TooLargeError,
    assumed_window,
)
from memwiki.privacy.escapes import strip_terminal_escapes
from memwiki.privacy.secrets import redact_secrets
from memwiki.store.shell import split_command
from memwiki.text.encoding import text_in
from memwiki.text.prose import shorten

# Leads the command's process group, and ends the group when memwiki's end of the pipe closes.
# So nothing is left behind even when memwiki is killed outright.
_GUARD = """
import os, signal, subprocess, sys, threading
def watch():
    os.read(int(sys.argv[1]), 1)
    os.killpg(0, signal.SIGKILL)
threading.Thread(target=watch, daemon=True).start()
try:
    os._exit(subprocess.call(sys.argv[2:]) & 255)
except OSError as error:
    sys.exit(error.strerror)
"""


class Command:
    _ADVICE = "Check `model`."

    def __init__(self, settings: Settings, command: str) -> None:
        self._settings = settings
        try:
            words = split_command(command)
        except ValueError as error:
            raise ProviderDownError(f"Cannot read the command in `model`: {error}.") from None
        if not words:
            raise ProviderDownError(
                'The `command` provider needs a program: pass --model "PROGRAM ARGS".'
            )
        self.model = self._name = Path(words[0]).name
        # It runs in an empty folder, where it finds no project files or hooks to act on.
        words = [os.path.expanduser(word) for word in words]
        self._program = shutil.which(words[0]) or ""
        self._arguments = [os.path.abspath(w) if os.path.isfile(w) else w for w in words[1:]]

    def window(self) -> int:
        return assumed_window(self._settings)

    def close(self) -> None:
        pass

    def _arguments_for(self, request: Request, folder: Path) -> list[str]:
        """`folder` is the empty one that it runs in."""
        return self._arguments

    def complete(self, request: Request) -> Reply:
        if not self._program:
            raise ProviderDownError(f"Cannot run `{self._name}`: no such program.\n{self._ADVICE}")
        prompt = f"{request.system}\n\n{request.user}\n".encode()
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
        ):
            stdin.write(prompt)
            stdin.seek(0)
            command = [os.path.abspath(self._program), *self._arguments_for(request, Path(folder))]
            with _process_tree(command, folder, (stdin, stdout, stderr)) as process:
                code = self._wait(process, (stdout, stderr))
            stdout.seek(0)
            result = _result_in(output := text_in(stdout.read()))
            if code or result.get("is_error"):
                stderr.seek(max(0, _size(stderr) - 2000))
                said = (
                    text_in(stderr.read()),
                    str(result.get("result") or result.get("errors") or output[-2000:]),
                )
                how = f"exited with {code}" if code else "reported an error"
                reasons = "; ".join(dict.fromkeys(filter(None, map(_last_line, said))))
                raise CallError(
                    f"`{self._name}` {how}: {reasons or 'it gave no reason'}", suspect=True
                )
            return _reply(output, result)._replace(model=self.model)

    def _wait(self, process: "subprocess.Popen[bytes]", outputs: tuple[IO[bytes], ...]) -> int:
        seconds = self._settings.timeout_seconds
        deadline = time.monotonic() + seconds
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.05)
            if max(map(_size, outputs)) > limits.REPLY_BYTES:
                raise TooLargeError(f"`{self.model}` printed over the limit of 4 MiB")
            if process.returncode is not None:
                return process.returncode
            if time.monotonic() > deadline:
                cause = f"`{self.model}` did not finish in {seconds:g} s (`timeoutSeconds`)"
                raise CallError(cause, wait=float("inf"), suspect=True)


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


@contextmanager
def _process_tree(
    command: list[str], folder: str, files: tuple[IO[bytes], IO[bytes], IO[bytes]]
) -> Iterator["subprocess.Popen[bytes]"]:
    # The variables keep an agent's own memory hooks from observing this call.
    environment = os.environ | {"MEMWIKI_INTERNAL": "1", "CLAUDE_MEM_INTERNAL": "1"}
    watched, held = os.pipe()
    posix = sys.platform != "win32"
    guard = [sys.executable, "-I", "-S", "-c", _GUARD, str(watched)] if posix else []
    try:
        process = subprocess.Popen(
            [*guard, *command],
            cwd=folder,
            env=environment,
            stdin=files[0],
            stdout=files[1],
            stderr=files[2],
            start_new_session=posix,
            pass_fds=[watched] if posix else [],
        )
        try:
            yield process
        finally:
            if sys.platform == "win32":
                subprocess.run(
                    ["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True
                )
            else:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    finally:
        os.close(watched)
        os.close(held)


def _last_line(said: str) -> str:
    return shorten(redact_secrets(strip_terminal_escapes(said).strip()).rpartition("\n")[2], 200)


def _result_in(output: str) -> dict[str, Any]:
    """Agents' programs wrap their answer in a result object, the last of a list with --verbose."""
    with suppress(ValueError, RecursionError):
        value = json.loads(output)
        result = value[-1] if isinstance(value, list) and value else value
        return result if isinstance(result, dict) else {}
    return {}


def _reply(output: str, result: dict[str, Any]) -> Reply:
    if not (inner := result.get("structured_output") or result.get("result")):
        return Reply(output)
    usage, cost = result.get("usage"), result.get("total_cost_usd")
    counts = (
        {k: v for k, v in usage.items() if isinstance(v, int)} if isinstance(usage, dict) else {}
    )
    return Reply(
        inner if isinstance(inner, str) else json.dumps(inner),
        sum(count for name, count in counts.items() if name.endswith("input_tokens")),
        counts.get("output_tokens", 0),
        float(cost) if isinstance(cost, int | float) else 0.0,
    )
