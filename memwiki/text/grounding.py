"""Checks on an editor's text. They catch invented names and numbers, not wrong statements."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from memwiki.text.words import STOP_WORDS, common_start, fold, name_parts

_NUMBER = re.compile(r"\d+")
_GROUPED = re.compile(r"(?<=\d)[,_](?=\d{3}(?!\d))")
_CODE = re.compile(r"`([^`]+)`")
_IDENTIFIER = re.compile(r"\w_\w|\w\.[a-z]{2}|[a-z][A-Z]|^--\w|\w/\w+[/.]|^[./]+\w")
_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
)
_SPELLED = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}
_SPELLED |= {"once": "1", "twice": "2", "single": "1", "first": "1", "second": "2", "third": "3"}


@lru_cache(maxsize=512)  # each operation of a batch is checked against the same page titles
def _folded(text: str) -> str:
    return fold(_GROUPED.sub("", text))


class Evidence:
    """The words of some observations, for looking names up in."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._text = " ".join(map(_folded, texts))

    @cached_property
    def _numbers(self) -> set[str]:
        spelled = (_SPELLED[word] for word in self._text.split() if word in _SPELLED)
        return {number.lstrip("0") for number in (*_NUMBER.findall(self._text), *spelled)}

    def unsupported(self, text: str) -> str:
        """The first name or number in the text that the evidence lacks."""
        for number in _NUMBER.findall(_GROUPED.sub("", text)):
            if number.lstrip("0") not in self._numbers:
                return str(number)
        names = _CODE.findall(text)
        starts_sentence = True
        for word in _CODE.sub("x", re.sub(r"\[\[|\]\]|\|", " ", text)).split():
            bare = word.strip("\"'“”(),;:!?*").removesuffix("'s").rstrip(".")
            is_capital = bare[:1].isupper() and not (starts_sentence and bare[1:].islower())
            if _IDENTIFIER.search(bare):
                names.append(bare)
            elif is_capital:  # in "Redis-backed", only "Redis" is a name
                names += [part for part in re.split("[-/]", bare) if part[:1].isupper()]
            starts_sentence = word.endswith((".", ":", "!", "?"))
        return next(filter(self._lacks, names), "")

    def _lacks(self, name: str) -> bool:
        """Its digits were checked as numbers, and what is not in ASCII may be a translation."""
        words = (part for part in name_parts(name) if part.isascii() and part.isalpha())
        return not all(map(self._has, words))

    def mentions(self, title: str) -> bool:
        """Whether any word of a title is in the evidence. The rest may be the editor's own."""
        words = [word for word in fold(title).split() if word not in STOP_WORDS] or [fold(title)]
        return any(self._has(common_start(word)[:5]) for word in words)

    def _has(self, word: str) -> bool:
        word = word.lower()
        return word in STOP_WORDS or word.removesuffix("s") in self._text
