"""A token count that errs high, without loading a tokenizer."""

import re
from functools import lru_cache, partial

# Each match stands for one token. Long words, capitals and digits break into more.
_SMALL_PIECES = r"[A-Z]{1,2}|[!-~\n\t]| (?![a-zA-Z])"
_ENDING = r"(?:a?tions?|ments?|ing|ed|er|ly|al|e?s|e)?"
_ENGLISH = re.compile(rf"(?<= )[A-Z]?[a-z]{{1,6}}{_ENDING}|[A-Z]?[a-z]{{1,4}}|{_SMALL_PIECES}")
_OTHER_LATIN = re.compile(rf"[A-Z]?[a-z]{{1,2}}|{_SMALL_PIECES}")
_ACCENTED = re.compile("[\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f]")
_DIGITS_AMONG_LETTERS = re.compile(r"\d[a-z]{2,}\d")


def estimate_tokens(text: str) -> int:
    return _estimate_short(text) if len(text) < 4000 else _estimate(text)


def rough_tokens(text: str) -> int:
    """For a total that is only shown: a long text is judged by a sample from its middle."""
    sample = text[max(0, len(text) // 2 - 200) :][:400]
    return _estimate(sample) * len(text) // max(1, len(sample))


def _estimate(text: str) -> int:
    ascii_chars = len(text.encode("ascii", "ignore"))
    other_bytes = len(text.encode("utf-8", "replace")) - ascii_chars
    pieces = 0
    for line in text.splitlines(keepends=True) if other_bytes else [text]:
        is_english, (first, *others) = (
            not other_bytes or not _ACCENTED.search(line),
            line.split(" "),
        )
        pieces += _pieces(first, is_english) + sum(map(_AFTER_A_SPACE[is_english], others))
    return max(pieces, -(-ascii_chars // 4)) + -(-other_bytes * 9 // 10)


_estimate_short = lru_cache(maxsize=4096)(_estimate)
"""An ingest weighs the same claims and titles batch after batch."""


def _pieces(word: str, is_english: bool, before: str = "") -> int:
    found = (_ENGLISH if is_english else _OTHER_LATIN).findall(before + word)
    return len(found) + len(_DIGITS_AMONG_LETTERS.findall(word))


_AFTER_A_SPACE = [
    lru_cache(maxsize=20_000)(partial(_pieces, is_english=is_english, before=" "))
    for is_english in (False, True)
]
"""Most words have been seen."""
