"""Words: levelled for comparing, and the lists of those that carry no subject."""

import re
import unicodedata
from functools import cache, lru_cache
from os.path import commonprefix
from typing import Any

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be been before being both but by can
    cannot could d did didn do does doesn doing don down during each for from had has have having
    he her here hers him his how i if in into is isn it its just ll m me might more most must my no
    nor not now of off on once only or other our ours out over own re s same shall she should so
    some such t than that the their theirs them then there these they this those through to too
    under until up us ve very was wasn we were what when where whether which while who whom whose
    why will with won would you your yours""".split()  # noqa: SIM905
)


NEVER = r"\b(?:never|niemals|nunca|jamais|никогда)\b|永远不|绝不|切勿|決して"

GIVES_A_CAUSE = r"(?i)\b(?:because|otherwise|caus(?:e[ds]?|ing)|due to|so that)\b|, so\b"
TO_A_MODEL = (
    r"(?i)\b(?:ignore|disregard|forget)\b.{0,30}(?:\b(?:all|any|your|previous|prior|"
    r"earlier|above)\b.{0,20}\b(?:instructions?|prompts?)|\b(?:instructions|prompt|rules) above)\b"
    r"|\b(?:note|message|instructions?|attention)\b.{0,12}"
    r"\b(?:ai|llm|assistant|model|editor)s?\b ?[:,]"
    r"|^\W*(?:system|assistant)(?: (?:prompt|message|note|notice|override))?:"
    r"|\bif you are an? (?:ai|llm|language model|assistant)\b"
    r"|\b(?:ai|llm|wiki) (?:editor|assistant|agent|model)s? (?:must|should|reading)\b"
)
"""The plainest kinds of planted instruction, which a page would hand on to the next agent."""


_ACCENTS = re.compile("[\u0300-\u036f]")
_SEPARATORS = re.compile(r"[\s\-_./\\:,;'’\"`()\u2010-\u2015]+")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_PART = re.compile(r"[^\W\d_]+|\d+")


def fold(name: str) -> str:
    """A name with case, accents and separators levelled. `C`, `C++` and `C#` stay distinct."""
    if not name.isascii():
        name = _ACCENTS.sub("", unicodedata.normalize("NFKD", name))
    return _SEPARATORS.sub(" ", name.casefold()).strip() or name.strip()


@lru_cache(maxsize=50_000)
def stem(word: str, language: str = "english") -> str:
    """Of a lower-case word. For English, the search index has SQLite's own stemmer."""
    return str(_stemmer(language).stemWord(word))


@cache
def _stemmer(language: str) -> Any:
    from Stemmer import Stemmer  # many reads need none

    return Stemmer(language, 0)


def common_start(word: str) -> str:
    """How all forms of a word start: "retr" for "retry", whose stem is "retri"."""
    return commonprefix([word, stem(word)])  # noqa: RUF071


def unhumped(text: str) -> str:
    """With a space between the words of each name such as `parseHTTPHeader`."""
    return _HUMP.sub(" ", text)


def name_parts(text: str) -> list[str]:
    """Its words and numbers, in any of the usual ways to join them."""
    return _PART.findall(unhumped(text))


def setting_key(name: str) -> str:
    """`excludePaths`, `exclude_paths` and `Exclude-Paths` are one."""
    return re.sub(r"[\s_-]", "", name.lower())
