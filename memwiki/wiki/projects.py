"""Projects' names: their spellings, and the tag that keeps namesakes apart."""

import os
import re
import unicodedata

UNKNOWN = "unknown"
"""The tag of sessions that may be of any of several namesakes."""


def folder_name(path: str | os.PathLike[str]) -> str:
    return unicodedata.normalize("NFC", os.path.basename(path))


def spelt_alike(name: str) -> str:
    """`Shop`, `shop.git` and `shop` are one name."""
    return unicodedata.normalize("NFC", name).casefold().removesuffix(".git")


def tagged(name: str, tag: str) -> str:
    return f"{name} ({tag})"


def common_name(name: str) -> str:
    """What a project shares with its namesakes."""
    return spelt_alike(re.sub(rf" \((?:[0-9a-f]{{6}}|{UNKNOWN})\)$", "", name))
