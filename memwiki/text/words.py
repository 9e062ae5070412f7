"""Words: levelled for comparing, and the lists of those that carry no subject."""

import re
import unicodedata

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be been before being both but by can
    cannot could d did didn do does doesn doing don down during each for from had has have having
    he her here hers him his how i if in into is isn it its just ll m me might more most must my no
    nor not now of off on once only or other our ours out over own re s same shall she should so
    some such t than that the their theirs them then there these they this those through to too
    under until up us ve very was wasn we were what when where whether which while who whom whose
    why will with won would you your yours""".split()  # noqa: SIM905
)


PLACEHOLDER_LEADS = ("Notes on `", "Continues ")
"""How the offline editor opens a page that it cannot describe."""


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
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|e|s)$")


def fold(name: str) -> str:
    """A name with case, accents and separators levelled. `C`, `C++` and `C#` stay distinct."""
    if not name.isascii():
        name = _ACCENTS.sub("", unicodedata.normalize("NFKD", name))
    return _SEPARATORS.sub(" ", name.casefold()).strip() or name.strip()


def stem(word: str) -> str:
    """A lower-case word less its English ending. The search index has SQLite's own stemmer."""
    return _ENDING.sub("", word)


def setting_key(name: str) -> str:
    """`excludePaths`, `exclude_paths` and `Exclude-Paths` are one."""
    return re.sub(r"[\s_-]", "", name.lower())
