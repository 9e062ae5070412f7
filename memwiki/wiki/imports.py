"""Imports: `@path` in a person's text, which `context` replaces with the file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memwiki.text.lines import split_lines
from memwiki.wiki.claims import MARKER
from memwiki.wiki.markup import mask

_IMPORT = re.compile(
    r"(?<![^\s(*])(?:@if:(?P<condition>[\w.-]+)[ \t]+)?"
    r"@(?!if:)(?P<target>[\w~./$](?:\\ |[^\s\0<>()*\"'`|,;])*)"
)


class Import(NamedTuple):
    line: int
    target: str
    """A path, and after a `#` the heading to take."""
    condition: str = ""
    """The name that must be in MEMWIKI_ENV."""

    @property
    def is_surely_a_path(self) -> bool:
        """`@Makefile` may be a file, and `@dana` a person."""
        return bool(re.search(r"[/$\\]|\.(?:md|txt|rst|json|toml|ya?ml)(?:#|$)", self.target))


def imports_in(text: str, first_line: int = 1) -> Iterator[Import]:
    """Not in code, comments or e-mail addresses, nor on a line that a model wrote."""
    if "@" not in text:
        return
    lines = zip(split_lines(text), split_lines(mask(text)), strict=False)
    for number, (line, prose) in enumerate(lines, first_line):
        for found in () if MARKER.search(line) else _IMPORT.finditer(prose):
            if target := found["target"].rstrip(".:!?").replace("\\ ", " "):
                yield Import(number, target, found["condition"] or "")


def is_only_imports(line: str) -> bool:
    found = [Import(0, match["target"]) for match in _IMPORT.finditer(line)]
    is_clear = bool(found) and (len(found) == 1 or all(i.is_surely_a_path for i in found))
    return is_clear and not _IMPORT.sub("", line).strip("-*+ \t\r\n")
