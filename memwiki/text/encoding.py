"""Bytes as text, in the encoding that they came in, so that they are written back unchanged."""

import codecs
import json
import re
from pathlib import Path
from typing import NamedTuple, TextIO

_BIG_ENDIAN_MARKS = (codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
STRAY_BYTE = re.compile("[\udc80-\udcff]")
"""What `decode` makes of a byte that is no text."""
BROKEN_UTF16 = ("\udcff\udcfe", "\udcfe\udcff")
"""How a file starts that has UTF-16's mark and does not decode as that."""
NOT_TEXT = "it is not UTF-8 or UTF-16; save the file as UTF-8"


class Encoding(NamedTuple):
    codec: str = "utf-8"
    has_big_endian_mark: bool = False
    """Python reads either mark, but would write this machine's."""

    def encode(self, text: str) -> bytes:
        if self.has_big_endian_mark:
            return f"\ufeff{text}".encode(f"{self.codec}-be", self.errors)
        return text.encode(self.codec, self.errors)

    @property
    def errors(self) -> str:
        return "surrogateescape" if self.codec.startswith("utf-8") else "surrogatepass"


def decode(data: bytes) -> tuple[str, Encoding]:
    """Never fails: a byte that is not valid text becomes a surrogate, which encodes back to it."""
    encoding = Encoding(json.detect_encoding(data), data.startswith(_BIG_ENDIAN_MARKS))
    try:
        return data.decode(encoding.codec, encoding.errors), encoding
    except UnicodeDecodeError:  # UTF-16 that was cut short, or NULs that a crash left
        return data.decode("utf-8", "surrogateescape"), Encoding()


def text_in(data: bytes | None) -> str:
    """For reading only: the text cannot be encoded back to the same bytes."""
    return legible(decode(data or b"")[0])


def open_text(path: Path, stray_bytes: str, newline: str | None = None) -> TextIO:
    """For a file too large to hold. `stray_bytes` is the error handler for UTF-8."""
    with path.open("rb") as file:
        codec = decode(file.read(4096))[1].codec
    errors = stray_bytes if codec.startswith("utf-8") else "replace"
    return path.open(encoding=codec, errors=errors, newline=newline)


def legible(text: str) -> str:
    """With a question mark for each byte that was no text, so that it can be printed or stored."""
    return text.encode("utf-8", "replace").decode()
