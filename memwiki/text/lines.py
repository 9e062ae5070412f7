"""Lines, with whichever ending a file has."""

import re

from memwiki.text.encoding import decode

# str.splitlines also splits on form feeds and Unicode separators; markdown does not.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_NEWLINE = re.compile(r"\r\n|\r|\n")


def split_lines(text: str) -> list[str]:
    lines = text.splitlines(keepends=True)
    is_alike = len(lines) == count_newlines(text) + (not text.endswith(("\n", "\r")))
    return lines if is_alike else _LINE.findall(text)


def count_newlines(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def newline_of(text: str) -> str:
    found = _NEWLINE.search(text)
    return found[0] if found else "\n"


def ended(text: str, newline: str) -> str:
    return text if not text or text.endswith(("\n", "\r")) else text + newline


def appended(data: bytes, lines: list[str]) -> bytes:
    """An append-only file with the lines that it lacks. Appending twice adds nothing."""
    text, encoding = decode(data)
    newline, present = newline_of(text), set(text.splitlines())
    new = "".join(line + newline for line in lines if line not in present)
    return encoding.encode(ended(text, newline) + new) if new else data
