"""What an agent's session has been told already. That may be personal, so it is kept at home."""

import re
import time
import zlib
from contextlib import suppress
from pathlib import Path

from memwiki.store.workspace import user_folder
from memwiki.text.likeness import as_told

_KEPT_SECONDS, _AT_ONCE_SECONDS = 7 * 86_400, 10


class Told:
    def __init__(self, session: str) -> None:
        self._folder, self._name = user_folder() / "told", re.sub(r"[^\w-]", "_", session)[:100]
        self._file = self._folder / f"{self._name}.txt"
        self._is_usable = session and not (self._folder.is_symlink() or self._file.is_symlink())

    def read(self) -> str:
        with suppress(OSError):
            return self._file.read_text("utf-8", "replace") if self._is_usable else ""
        return ""

    def add(self, text: str) -> None:
        with suppress(OSError):
            if text and self._is_usable:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with self._file.open("a", encoding="utf-8") as file:
                    file.write(f"{as_told(text)}\n")

    def is_first_at(self, occasion: str) -> bool:
        """Global and project hooks both run on one event, and only one of them is to speak."""
        if not self._is_usable:
            return True
        mark = self._mark(occasion)
        with suppress(OSError):
            if time.time() - mark.lstat().st_mtime > _AT_ONCE_SECONDS:
                mark.unlink()
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            mark.touch(exist_ok=False)
        except OSError as error:  # where nothing can be noted, twice is better than never
            return not isinstance(error, FileExistsError)
        return True

    def forget(self, but: str) -> None:
        """The session starts, or has lost what it was told. `but` is this occasion."""
        with suppress(OSError):
            for file in self._folder.glob(f"{self._name}.*") if self._is_usable else ():
                if file != self._mark(but):
                    file.unlink()

    def _mark(self, occasion: str) -> Path:
        return self._folder / f"{self._name}.{zlib.crc32(occasion.encode('utf-8', 'replace')):08x}"

    def drop_old(self) -> None:
        with suppress(OSError):
            for file in self._folder.iterdir() if self._is_usable else ():
                kept = _KEPT_SECONDS if file.suffix == ".txt" else 10 * _AT_ONCE_SECONDS
                if time.time() - file.lstat().st_mtime > kept:
                    file.unlink()
