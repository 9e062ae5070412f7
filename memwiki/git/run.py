"""Start git. Reads come through here too, so nothing slow is imported."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from memwiki.errors import MemwikiError

if TYPE_CHECKING:
    from subprocess import Popen

# Inside a hook git exports these, and they would point every call at the hook's own index.
INHERITED = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_PREFIX", "GIT_COMMON_DIR")
_READ_SECONDS = 2
_LEAST_VERSION = (2, 31)
"""`sync` passes settings in GIT_CONFIG_COUNT. Next comes `diff-index --merge-base`, of 2.30."""
_PLAIN_SETTINGS = (
    "log.showSignature=false", "log.showRoot=true", "log.follow=false", "color.ui=never",
    "core.quotePath=false", "i18n.logOutputEncoding=UTF-8", "grep.patternType=basic",
)  # fmt: skip
PLAIN_LOG = (
    *(word for setting in _PLAIN_SETTINGS for word in ("-c", setting)),
    *("log", "--no-color", "--no-ext-diff", "--no-textconv"),
)
"""This `git log` has the same output whatever the user's settings are."""


class GitResult(NamedTuple):
    code: int
    out: bytes
    err: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.out).strip()

    @property
    def fields(self) -> list[str]:
        return [os.fsdecode(field) for field in self.out.split(b"\0") if field]

    def rows(self, width: int) -> Iterator[tuple[str, ...]]:
        """Give the fields in groups, where git prints so many for each file."""
        return zip(*[iter(self.fields)] * width, strict=False)

    @property
    def cause(self) -> str:
        """Give the one line that best says why it failed."""
        lines = [line.strip() for line in f"{self.err}\n{self.text}".splitlines() if line.strip()]
        failed = [n for n in lines if "fail" in n.lower() or n.startswith(("error", "fatal"))]
        return (failed or lines or ["it gave no reason"])[0][:200]

    @property
    def words(self) -> str:
        """Give what git, and any hook that it ran, said last."""
        lines = [line.rstrip()[:200] for line in f"{self.text}\n{self.err}".splitlines()]
        return "\n".join([line for line in lines if line and not line.startswith("hint:")][-15:])


NO_ANSWER = GitResult(127, b"", "git is not installed, or did not answer")


def run_git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    seconds: float | None = None,
    variables: Mapping[str, str] | None = None,
    may_ask: bool = True,
) -> GitResult:
    """Without `may_ask`, git has no terminal."""
    import subprocess

    # In a session of its own, git outlives a kill of memwiki and so leaves no index.lock. At a
    # terminal it must stay in ours, to ask for a signing passphrase.
    detached = not (may_ask and at_a_terminal())
    with _input_file(stdin) as feed:
        try:
            git = subprocess.Popen(
                ["git", "--no-optional-locks", "-C", folder, *arguments],
                env=_environment() | dict(variables or {}),
                stdin=feed,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=detached,
            )
        except (OSError, ValueError):
            return NO_ANSWER
    with git:
        try:
            out, err = git.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            _end(git, with_children=detached)
            return NO_ANSWER
    return GitResult(git.returncode, out, os.fsdecode(err))


@cache
def check_git_version() -> None:
    """An older git gives wrong answers in silence. Reads are spared this, and no git is fine."""
    found = re.search(r"(\d+)\.(\d+)\S*", run_git(Path(os.sep), "--version").text)
    if found and (int(found[1]), int(found[2])) < _LEAST_VERSION:
        least = ".".join(map(str, _LEAST_VERSION))
        raise MemwikiError(
            f"memwiki needs git {least} or later, and this is git {found[0]}.\n"
            "Install a newer one, and put it first on PATH."
        )


def at_a_terminal() -> bool:
    return bool(sys.stdin and not sys.stdin.closed and sys.stdin.isatty())


def _end(git: "Popen[bytes]", with_children: bool) -> None:
    """An ssh that it started would wait on."""
    import signal
    from subprocess import TimeoutExpired

    if with_children and hasattr(os, "killpg"):
        os.killpg(git.pid, signal.SIGTERM)
        with suppress(TimeoutExpired):  # it takes its lock files away
            git.wait(1)
    git.kill()


def _environment() -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in INHERITED}
    return environment | {"LANGUAGE": "C", "LC_ALL": "C"}


class Blobs:
    """One git reads many files, for callers that must not wait for GitPython to load."""

    def __init__(self, folder: Path, *options: str) -> None:
        self._command = ["git", "-C", str(folder), *options, "cat-file", "--batch"]
        self._git: Popen[bytes] | None = None

    def read(self, name: str, limit: int) -> bytes | None:
        """Give none for anything but a file of at most `limit` bytes."""
        kind, data = self._object(name)
        return data if kind == b"blob" and len(data) <= limit else None

    def lacks(self, commit: str, path: str) -> bool:
        """Say whether the commit has a file whose content git cannot read."""
        folder, _, name = path.rpartition("/")
        entry = re.compile(rb"100\d{3} %b\0" % re.escape(os.fsencode(name)))
        is_listed = path.isprintable() and entry.search(self._object(f"{commit}:{folder}")[1])
        return bool(is_listed) and not self._object(f"{commit}:{path}")[0]

    def _object(self, name: str) -> tuple[bytes, bytes]:
        from subprocess import DEVNULL, PIPE, Popen

        self._git = git = self._git or Popen(
            self._command, env=_environment(), stdin=PIPE, stdout=PIPE, stderr=DEVNULL
        )
        if not (git.stdin and git.stdout and name.isprintable()):
            return b"", b""
        git.stdin.write(os.fsencode(f"{name}\n"))
        git.stdin.flush()
        header = git.stdout.readline().split()
        if not header:  # it gives up on a file that a partial clone lacks
            self.close()
        if not header or not header[-1].isdigit():
            return b"", b""
        return header[1], git.stdout.read(int(header[2]) + 1)[:-1]

    def close(self) -> None:
        if git := self._git:
            self._git = None
            git.communicate()


def ask_git(folder: Path, *arguments: str) -> str | None:
    """Give None where git is missing or slow, since a read goes on without the answer.

    Use plumbing, since `diff` writes the index.
    """
    result = run_git(folder, *arguments, seconds=_READ_SECONDS)
    return None if result is NO_ANSWER else os.fsdecode(result.out)


def _input_file(data: bytes) -> BinaryIO:
    """From a pipe, git would take half a list of paths if memwiki were killed."""
    if not data:
        return open(os.devnull, "rb")
    from tempfile import TemporaryFile

    file = TemporaryFile()  # noqa: SIM115
    file.write(data)
    file.seek(0)
    return file


def literal(path: object) -> str:
    return f":(literal){path}"
