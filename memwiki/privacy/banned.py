"""Text that `forget --matching` keeps out. Only its length and its hash are stored."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate

from memwiki.text.words import name_parts

SHORTEST, _INSIDE_WORDS = 3, 5
"""A shorter text, such as "Ann", counts only as a word or as a part of a name, not in "cannot"."""
_WORD = re.compile(r"[^\W_]+(?:[\u0300-\u036f]+[^\W_]*)*")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]")


@lru_cache(maxsize=50_000)
def _folded(word: str) -> str:
    """Without accents, as in a slug."""
    if word.isascii():
        return word.lower()
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", word))
    return unicodedata.normalize("NFC", bare).casefold()


@lru_cache(maxsize=50_000)
def _hash(letters: str) -> str:
    return hashlib.sha256(f"memwiki ban {letters}".encode(errors="replace")).hexdigest()[:24]


def letters_of(text: str) -> str:
    """So that "Acme Corp" is found as `acme-corp` and `AcmeCorp` too."""
    return "".join(map(_folded, _WORD.findall(text)))


def ban_for(text: str) -> str:
    return f"{len(letters := letters_of(text))}:{_hash(letters)}"


class Banned:
    def __init__(self, bans: Iterable[str]) -> None:
        self._hashes: dict[int, set[str]] = defaultdict(set)
        for length, _, digest in (ban.partition(":") for ban in bans):
            self._hashes[int(length)].add(digest)
        self._is_within = lru_cache(maxsize=50_000)(self._look_within)

    def __bool__(self) -> bool:
        return bool(self._hashes)

    def is_in(self, text: str) -> bool:
        return any(self.spans(text))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Whole words: one that has the text anywhere, or several of which the first starts it."""
        found = list(_WORD.finditer(text)) if self else []
        words = [_folded(word[0]) for word in found]
        letters, starts = "".join(words), [0, *accumulate(map(len, words))]
        for first, word in enumerate(words):
            if self._is_within(found[first][0]):
                yield found[first].span()
            for length, hashes in self._hashes.items():
                end = starts[first] + length
                if len(word) < length and _hash(letters[starts[first] : end]) in hashes:
                    last = next(n for n in range(first, len(words)) if starts[n + 1] >= end)
                    # "Acme Corporation" has "Acme Corp", but "a cm edge" has no "acme".
                    if starts[last + 1] == end or (
                        end - starts[last] >= SHORTEST and length >= _INSIDE_WORDS
                    ):
                        yield found[first].start(), found[last].end()

    def _look_within(self, written: str) -> bool:
        word = _folded(written)
        shortest = 0 if _UNSPACED.search(word) else _INSIDE_WORDS
        pieces = [word, *map(_folded, name_parts(written))]
        for length in (length for length in self._hashes if length >= shortest):
            pieces += (word[start : start + length] for start in range(len(word) - length + 1))
        return any(len(p) in self._hashes and _hash(p) in self._hashes[len(p)] for p in pieces)
