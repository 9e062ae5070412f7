"""Reading and writing files safely."""

import json
import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath
from typing import Any

from memwiki import limits
from memwiki.errors import MemwikiError, Notify
from memwiki.text.encoding import NOT_TEXT, STRAY_BYTE, decode
from memwiki.text.words import setting_key
from memwiki.wiki.names import LINTER_SETTINGS

TEMPORARY_FILES = ".*.memwiki-tmp"
_STRING_OR_EXTRA = re.compile(
    r'("(?:[^"\\]|\\.)*+")|//[^\r\n]*|/\*.*?\*/|,(?=(?:\s|//[^\r\n]*+)*+[}\]])', re.DOTALL
)


def sqlite_uri(path: PurePath, mode: str) -> str:
    """SQLite refuses a host after `file://`, so a network share's server goes into the path."""
    place = path.as_uri().removeprefix("file://")
    return f"file://{place if place.startswith('/') else f'//{place}'}?mode={mode}"


def read_limited(path: Path | str, limit: int) -> bytes | None:
    """Give a regular file's bytes, or None where there is no file."""
    try:
        info = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(info.st_mode):
        raise MemwikiError(f"{path} is not a regular file.")
    if info.st_size > limit:
        raise MemwikiError(f"{path} is over the limit of {limit // limits.MIB} MiB. Split it.")
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def make_private(folder: Path) -> None:
    """Make a folder, or close the one that is there, so that its owner alone can enter it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        with suppress(PermissionError):  # it is another user's, or its file system has no modes
            folder.chmod(0o700)


def temporary_for(path: Path) -> Path:
    return path.with_name(TEMPORARY_FILES.replace("*", path.name[:100]))


def replace_file(
    path: Path,
    data: bytes,
    proceed: Callable[[], bool] = lambda: True,
    *,
    durable: bool = True,
    mode: int = 0,
) -> bool:
    """Write all or nothing. `proceed` is asked last, when only the rename is left.

    What is not `durable` outlives a kill, but perhaps not a power cut.
    """
    temporary = temporary_for(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.unlink(missing_ok=True)
        with temporary.open("xb") as file:
            if mode or path.exists():
                temporary.chmod(mode or stat.S_IMODE(path.stat().st_mode))
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if done := proceed():
            _rename(temporary, path)
    except OSError as error:
        raise MemwikiError(
            f"Cannot write {path}: {error.strerror or error}.\n"
            "Nothing is lost: mend that and run the command again."
        ) from error
    finally:
        if os.path.lexists(temporary):
            temporary.unlink()
    return done


def _rename(source: Path, target: Path) -> None:
    for pause in (0.02, 0.1, 0.5) if os.name == "nt" else ():  # there, a reader holds a rename up
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)


def write_json(path: Path, value: object, *, durable: bool = True) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    replace_file(path, f"{text}\n".encode("utf-8", "backslashreplace"), durable=durable)


def parse_json(text: str) -> Any:
    """JSON as people type it: comments and trailing commas are let through."""
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError:
        return json.loads(without_extras(text), strict=False)


def without_extras(text: str) -> str:
    """Put blanks in the place of JSON's comments and trailing commas."""
    return _STRING_OR_EXTRA.sub(lambda m: m[1] or re.sub(r"[^\n]", " ", m[0]), text)


def read_json_object(path: Path, limit: int = limits.SETTINGS_BYTES) -> dict[str, Any]:
    """A missing or empty file is an empty object."""
    text = decode(read_limited(path, limit) or b"")[0].strip("\x1a\0 \t")
    if STRAY_BYTE.search(text) and STRAY_BYTE.search(without_extras(text)):
        raise MemwikiError(f"{path}: {NOT_TEXT}.")  # a garbled pattern would redact nothing
    text = re.sub(r"\A\s*?```\w*|```\s*\Z", "", text)  # as when it is pasted from a chat
    try:
        value = parse_json(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise MemwikiError(f"{path}:{error.lineno}: not valid JSON: {error.msg}.") from None
    except (RecursionError, ValueError):
        raise MemwikiError(f"{path}: the JSON is nested too deeply or too large.") from None
    if not isinstance(value, dict):
        raise MemwikiError(f"{path}: expected a JSON object, between {{ and }}.")
    return value


def unchecked_setting(path: Path, name: str) -> list[Any]:
    """Give one setting as a list, for a read: validating them all takes longer than a search."""
    settings = read_json_object(path).items()
    found = (v for key, v in settings if setting_key(key) == name.lower() and v)
    return [item for value in found for item in (value if isinstance(value, list) else [value])]


def bundled(name: str) -> bytes:
    """Read a file of prompts/ or wiki-template/, in the wheel or beside a checkout's package."""
    package = Path(__file__).parent.parent
    source = package / "bundled" / name
    return (source if source.exists() else package.parent / name).read_bytes().replace(b"\r", b"")


@cache
def scaffold() -> dict[str, bytes]:
    """A new wiki starts with these files."""
    names = ("index.md", "log.md", ".gitattributes", *LINTER_SETTINGS)
    return {name: bundled(f"wiki-template/{name.lstrip('.')}") for name in names}


class State:
    """This small local JSON file holds no knowledge, so a damaged one is started afresh."""

    def __init__(self, path: Path, notify: Notify) -> None:
        self.path = path
        self._saved: dict[str, Any] | None
        try:
            self._saved = read_json_object(path, limits.JSON_DUMP_BYTES)
        except MemwikiError:
            notify(f"{path} is damaged and will be rebuilt.")
            self._saved = None
        self._values = dict(self._saved or {})

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def number(self, key: str) -> int:
        value = self._values.get(key)
        if isinstance(value, str) and value.isdecimal() and len(value) < 18:
            return int(value)
        return int(value) if isinstance(value, int | float) and 0 <= value < 2**62 else 0

    def text(self, key: str) -> str:
        return str(self._values.get(key, ""))

    def texts(self, key: str) -> list[str]:
        value = self._values.get(key)
        return [str(item) for item in value] if isinstance(value, list) else []

    def mapping(self, key: str) -> dict[str, str]:
        value = self._values.get(key)
        return {k: str(v) for k, v in value.items()} if isinstance(value, dict) else {}

    def save(self, **values: object) -> None:
        """Keys that this version does not know are kept."""
        self._values = self._values | values
        if self._values != self._saved:
            write_json(self.path, self._values, durable=False)
            self._saved = self._values
