"""A layer as one JSON document, which holds the exact bytes of each of its files."""

import base64
import json
import os
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from memwiki import limits
from memwiki.errors import MemwikiError
from memwiki.store.files import read_limited, replace_file
from memwiki.store.layers import Layer
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import decode
from memwiki.wiki.names import LEDGER

FORMAT, VERSION = "memwiki-export", 1
ATTRIBUTES = ".gitattributes"
_HIDDEN_FOLDERS = (LEDGER, ".prompts")
_ESCAPES_ON_WINDOWS = re.compile(r"^[A-Za-z]:|^\\|\\\.|\0")


class Archive(NamedTuple):
    scope: str
    files: dict[str, bytes]


def archive_of(layer: Layer) -> Archive:
    workspace = layer.workspace
    paths = [path for folder in ("", *_HIDDEN_FOLDERS) for path in workspace.walk(folder)]
    paths += [] if (workspace.wiki / ATTRIBUTES).is_symlink() else [ATTRIBUTES]
    found = {path: workspace.read(path, any_size=True) for path in sorted(paths)}
    return Archive(layer.scope, {path: data for path, data in found.items() if data is not None})


def to_json(archive: Archive) -> str:
    files = {path: _packed(data) for path, data in archive.files.items()}
    document = {"format": FORMAT, "version": VERSION, "scope": archive.scope, "files": files}
    # A file name that is not valid text stays an escape.
    text = json.dumps(document, indent=2, ensure_ascii=False).encode("utf-8", "backslashreplace")
    if len(text) >= limits.JSON_DUMP_BYTES:
        raise MemwikiError("The export would be too large to import. Copy the folder instead.")
    return f"{text.decode()}\n"


def save(archive: Archive, file: Path, workspace: Workspace) -> None:
    file = file.resolve()
    if file.is_relative_to(workspace.wiki):
        raise MemwikiError(f"{file} is inside the wiki. Export to a file outside it.")
    old = read_limited(file, limits.JSON_DUMP_BYTES)
    if old and not is_archive(old):
        raise MemwikiError(f"{file} exists and is not an export. Name another file.")
    replace_file(file, to_json(archive).encode())


def is_archive(data: bytes) -> bool:
    text = decode(data)[0]
    return text.lstrip().startswith("{") and bool(re.search(rf'"format"\s*:\s*"{FORMAT}"', text))


def from_json(data: bytes, name: str) -> Archive:
    try:
        document = json.loads(decode(data)[0])
        version = int(document["version"])
        if version > VERSION:
            raise MemwikiError(
                f"{name} is an export of version {version}, from a newer memwiki. Upgrade."
            )
        files = {path: _unpacked(entry) for path, entry in document["files"].items()}
    except json.JSONDecodeError as error:
        raise MemwikiError(f"{name}:{error.lineno}: not valid JSON: {error.msg}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        raise MemwikiError(f"{name} is a damaged export. Export it again.") from None
    for path in files:
        if not _is_safe(path) or any(str(up) in files for up in PurePosixPath(path).parents):
            raise MemwikiError(
                f"{name}: {path[:200]!r} is no path in a wiki. Nothing was imported."
            )
    return Archive(str(document.get("scope", "project")), files)


def _is_safe(path: str) -> bool:
    parts = path.split("/")
    is_own = path == ATTRIBUTES or (parts[0] in _HIDDEN_FOLDERS and len(parts) > 1)
    with suppress(UnicodeError):
        fits = all(0 < len(os.fsencode(part)) < 256 for part in parts) and len(path) < 1000
        hidden = any(part.startswith(".") for part in parts[is_own:])
        return fits and not hidden and not _ESCAPES_ON_WINDOWS.search(path)
    return False


def _packed(data: bytes) -> dict[str, str]:
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return {"text": data.decode()}
    return {"base64": base64.b64encode(data).decode()}


def _unpacked(entry: dict[str, str]) -> bytes:
    if "text" in entry:
        return entry["text"].encode()
    return base64.b64decode(entry["base64"], validate=True)
