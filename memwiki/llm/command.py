"""The `command` provider: any program that reads a prompt on stdin and prints JSON."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, ClassVar

from memwiki import limits
from memwiki.config import Settings
from memwiki.llm.provider import (
    CallError,
    ProviderDownError,
    Reply,
    Request,
    TooLargeError,
    assumed_window,
    dig,
    dollars,
    positive,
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
    _ENVIRONMENT: ClassVar[dict[str, str]] = {}

    def __init__(self, settings: Settings, command: str) -> None:
        self._settings, self._window = settings, assumed_window(settings)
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
        return self._window

    def close(self) -> None:
        pass

    def _prepare(self, request: Request, folder: Path) -> tuple[list[str], str]:
        """Give the program's arguments and its input. `folder` is the empty one that it runs in."""
        return self._arguments, f"{request.system}\n\n{request.user}\n"

    def complete(self, request: Request) -> Reply:
        if not self._program:
            cause = f"Cannot run `{self._name}`: no such program.\n{self._ADVICE}"
            return Reply("", 0, 0, failure=ProviderDownError(cause))
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
        ):
            arguments, prompt = self._prepare(request, Path(folder))
            stdin.write(prompt.encode())
            stdin.seek(0)
            command = [os.path.abspath(self._program), *arguments]
            files = stdin, stdout, stderr
            with _process_tree(command, folder, self._ENVIRONMENT, files) as process:
                code = self._wait(process, (stdout, stderr))
            stdout.seek(0)
            stderr.seek(max(0, _size(stderr) - 2000))
            output, complaint = text_in(stdout.read()), text_in(stderr.read())
        result = self._result_in(output)
        answer = result.get("structured_output") or result.get("result") or output
        reply = _spending_in(result)._replace(model=self.model)
        if not code and not result.get("is_error"):
            return reply._replace(text=answer if isinstance(answer, str) else json.dumps(answer))
        told = " ".join(str(result.get("result") or dig(result, "errors", -1) or "").split())
        how = f"exited with {code}" if code else "reported an error"
        lines = map(_last_line, [told] if told else [complaint, output[-2000:]])
        reasons = "; ".join(dict.fromkeys(filter(None, lines))) or "it gave no reason"
        return self._failed(f"`{self._name}` {how}: {reasons.rstrip('.')}", request, reply)

    def _result_in(self, output: str) -> dict[str, Any]:
        """Agents wrap their answer in a result object, the last of a list with --verbose."""
        with suppress(ValueError, RecursionError):
            value = json.loads(output)
            result = value[-1] if isinstance(value, list) and value else value
            return result if isinstance(result, dict) else {}
        return {}

    def _failed(self, cause: str, request: Request, spent: Reply) -> Reply:
        return spent._replace(failure=CallError(cause, blames_batch=True))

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
                raise CallError(cause, wait=float("inf"), blames_batch=True)


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


@contextmanager
def _process_tree(
    command: list[str], folder: str, variables: dict[str, str], files: tuple[IO[bytes], ...]
) -> Iterator["subprocess.Popen[bytes]"]:
    # The variables keep an agent's own memory hooks from observing this call.
    environment = os.environ | variables | {"MEMWIKI_INTERNAL": "1", "CLAUDE_MEM_INTERNAL": "1"}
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


def _spending_in(result: dict[str, Any]) -> Reply:
    # Claude Code's `usage` lacks the last request of a call that fails. `modelUsage` has them all.
    by_model, cost = result.get("modelUsage"), dollars(result.get("total_cost_usd"))
    usages = by_model.values() if isinstance(by_model, dict) and by_model else [result.get("usage")]
    counts = [pair for usage in usages if isinstance(usage, dict) for pair in usage.items()]

    def total(names: str) -> int | None:
        found = [positive(n) or 0 for name, n in counts if re.fullmatch(names, name, re.IGNORECASE)]
        return sum(found) if found else None

    read = total("(?:cache_?(?:read|creation)_?)?input_?tokens")
    return Reply("", read, total("output_?tokens"), cost)
