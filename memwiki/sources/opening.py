"""Open the source that a name in `sources`, or `--from`, stands for, and find the worker."""

import os
import re
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from memwiki.agents import AGENTS
from memwiki.config import FIND_THE_WORKER, Settings
from memwiki.errors import MemwikiError
from memwiki.sources.commits import Commits
from memwiki.sources.database import Database, is_database
from memwiki.sources.dump import Dump
from memwiki.sources.observation import GIT_HISTORY
from memwiki.sources.source import Source
from memwiki.sources.transcripts.lines import transcripts_under
from memwiki.sources.transcripts.source import is_transcript
from memwiki.store.files import read_json_object
from memwiki.store.workspace import Workspace

CLAUDE_MEM, _DATABASE = "claude-mem", "claude-mem.db"
_HOST, _PORT, _DATA = "CLAUDE_MEM_WORKER_HOST", "CLAUDE_MEM_WORKER_PORT", "CLAUDE_MEM_DATA_DIR"


def open_named(workspace: Workspace, settings: Settings, name: str) -> Source | None:
    """None for transcripts, which are captured and not read by an ingest."""
    if name == CLAUDE_MEM:
        from memwiki.sources.worker import Worker  # httpx is slow to import

        return Worker(worker_addresses(settings.claude_mem_url))
    if name in AGENTS:
        return None
    if name == GIT_HISTORY:
        return Commits(workspace)
    if not (path := path_named(workspace, name)) or not path.exists():
        known = ", ".join([CLAUDE_MEM, *AGENTS, GIT_HISTORY])
        raise MemwikiError(f"`sources`: `{name}` is no file or folder, nor one of {known}.")
    return open_file(path)


def path_named(workspace: Workspace, name: str) -> Path | None:
    is_a_name = name in (CLAUDE_MEM, GIT_HISTORY, *AGENTS)
    return None if is_a_name else workspace.root / Path(name).expanduser()


def transcripts_at(path: Path) -> list[Path]:
    """Empty where the path stands for claude-mem's rows. A file's kind is told by its content."""
    if path.is_dir():
        return [] if (path / _DATABASE).is_file() else transcripts_under(path)
    return [path] if path.is_file() and is_transcript(path) else []


def open_file(path: Path) -> Source | None:
    """None for transcripts. A folder stands for the database in it."""
    if transcripts_at(path):
        return None
    if not (file := path / _DATABASE if path.is_dir() else path).is_file():
        raise MemwikiError(
            f"--from: {path} holds no claude-mem database and no transcripts."
            if path.exists()
            else f"--from: no such file: {path}"
        )
    return Database(file) if is_database(file) else Dump(file)


def worker_addresses(configured: str) -> list[str]:
    """The likeliest first. Nothing here connects."""
    if configured and configured != FIND_THE_WORKER:
        return [configured]
    data, usual = _folders()
    ports = [
        os.environ.get(_PORT),
        _read(data / "worker.pid").get("port"),
        _read(usual / "worker.pid").get("port"),  # old workers keep it here wherever the data is
        _settings(data).get(_PORT),
        37700 + os.getuid() % 100 if hasattr(os, "getuid") else None,
        37777,
    ]
    numbers = [int(text) for port in ports if (text := str(port).strip()[:9]).isdecimal()]
    host = _host_to_call(str(os.environ.get(_HOST) or _settings(data).get(_HOST) or ""))
    return [f"http://{host}:{port}" for port in dict.fromkeys(numbers) if 0 < port < 65536]


def _host_to_call(bound: str) -> str:
    """A worker that listens on every address is called on loopback."""
    with suppress(ValueError):
        address = ip_address(bound := bound.strip("[] "))
        if address.version == 6:
            return "[::1]" if address.is_unspecified else f"[{address}]"
        return "127.0.0.1" if address.is_unspecified else bound
    is_a_name = re.fullmatch(r"(?ai)(?:[\w-]{1,63}\.)*[a-z][\w-]{0,62}", bound)
    return bound if is_a_name and bound != "localhost" else "127.0.0.1"  # as claude-mem reads it


def has_worker_file() -> bool:
    """Whether a worker seems to be running, without asking it."""
    return any((folder / "worker.pid").exists() for folder in _folders())


def has_claude_mem(configured: str) -> bool:
    """Whether it is installed or was pointed at, though its worker may not run just now."""
    is_named = configured not in ("", FIND_THE_WORKER) or _PORT in os.environ
    return is_named or has_worker_file() or (_folders()[0] / _DATABASE).exists()


def _folders() -> tuple[Path, Path]:
    """Where claude-mem's data is, and where it usually is."""
    usual = Path.home() / ".claude-mem"
    moved = os.environ.get(_DATA) or _settings(usual).get(_DATA)
    return Path(os.path.expanduser(str(moved))) if moved else usual, usual


def _settings(folder: Path) -> dict[str, Any]:
    settings = _read(folder / "settings.json")
    nested = settings.get("env")
    return settings | nested if isinstance(nested, dict) else settings


def _read(path: Path) -> dict[str, Any]:
    try:
        return read_json_object(path)
    except (MemwikiError, OSError):
        return {}
