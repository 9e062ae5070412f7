"""What the live servers share: the download cache, ports, waiting and process handling."""

import fcntl
import json
import os
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

# Both are captured on import because tests later move HOME and scrub the environment, while
# installers still need the real cache, mirror and certificate settings.
INSTALL_ENV = dict(os.environ)
CACHE = Path(os.environ.get("MEMWIKI_TEST_CACHE") or "~/.cache/memwiki-tests").expanduser()
CACHE = CACHE.resolve()

LOOPBACK = "127.0.0.1"

# A configured proxy must not see requests meant for loopback.
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class ServerError(RuntimeError):
    """A server could not be installed or started, or it refused a request."""


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def wait_until(condition: Callable[[], object], what: str, timeout: float = 60) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(0.05)


def request_json(url: str, body: Any = None, method: str | None = None, timeout: float = 60) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
    try:
        with _DIRECT.open(request, timeout=timeout) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        with error:
            detail = error.read(1000).decode(errors="replace")
        raise ServerError(f"{request.get_method()} {url} gave {error.code}: {detail}") from None


def answers(url: str) -> bool:
    try:
        request_json(url, timeout=2)
    except (OSError, ServerError):
        return False
    return True


def find_program(name: str) -> str | None:
    return shutil.which(name, path=INSTALL_ENV.get("PATH"))


def run_installer(command: Sequence[str | Path]) -> None:
    result = subprocess.run(
        command,
        env=INSTALL_ENV,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if result.returncode:
        words = " ".join(map(str, command))
        raise ServerError(f"`{words}` exited with {result.returncode}:\n{result.stdout[-3000:]}")


def cached(name: str, build: Callable[[Path], None]) -> Path:
    """Return the cache folder `name`, calling `build` with it unless a build has finished."""
    target = CACHE / name
    # A marker rather than a rename, because a conda environment cannot be moved.
    finished = target / ".finished"
    if finished.exists():
        return target
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # parallel test runs share the cache
        if not finished.exists():
            shutil.rmtree(target, ignore_errors=True)
            target.mkdir()
            build(target)
            finished.touch()
    return target


def from_conda_forge(name: str, package: str) -> Path:
    """The folder with the package's programs."""

    def install(target: Path) -> None:
        if not (micromamba := find_program("micromamba")):
            raise ServerError(f"the live tests need `micromamba`, to install {name} with")
        flags = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
        run_installer([micromamba, "create", "--prefix", target / "env", *flags, package])

    return cached(name, install) / "env/bin"


def start_server(
    command: Sequence[str | Path],
    env: Mapping[str, str],
    log: Path,
    ready: Callable[[int], bool],
    timeout: float = 60,
) -> subprocess.Popen:
    """Run `command` in the log's folder and return once `ready(pid)` is true."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            cwd=log.parent,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        wait_until(
            lambda: process.poll() is not None or ready(process.pid), "it to be ready", timeout
        )
    except TimeoutError as error:
        problem = str(error)
    except BaseException:
        stop_server(process)
        raise
    else:
        if process.returncode is None:
            return process
        problem = f"it exited with {process.returncode}"
    stop_server(process)
    output_tail = log.read_text(encoding="utf-8", errors="replace")[-3000:]
    raise ServerError(
        f"{Path(command[0]).name} did not start: {problem}. Its files are in {log.parent}\n"
        f"{output_tail}"
    )


def stop_server(process: subprocess.Popen) -> None:
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
