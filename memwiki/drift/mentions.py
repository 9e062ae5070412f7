"""What in a claim can be looked for in code: names, numbers and words. No language is assumed."""

import re
from functools import cached_property
from typing import NamedTuple

from memwiki.text.words import GIVES_A_CAUSE, STOP_WORDS, common_start, stem, unhumped

_SPAN = re.compile(r"`([^`]+)`")
_NOISE = re.compile(
    r"\b\w+://[^\s`]+|\d{4}-\d\d-\d\d|#\d+|(?<=[a-z]):\d+(?:[-–,]\d+)*"
    r"|\b(?=[a-f]*\d)[0-9a-f]{7,40}\b"
)
"""This matches addresses, dates, references to issues, line numbers and commits."""
_TOKEN = re.compile(r"(?<![\w-])--[a-z][\w-]*|[@.]?\w[\w@./:-]*", re.ASCII)
_IN_CODE = re.compile(r"\w_|_\w|[a-z\d][A-Z]|[a-z][-./:]+\w|^[-.@]|/$", re.ASCII)
_IN_PROSE = re.compile(r"\w_\w|^[a-z]+[A-Z][a-z]|^--|/.*\w\.[a-z]+$|^\w[\w.-]+\w\.[a-z]{2,4}$")
"""These shapes tell a name from a word. Backticks make it safe to accept more of them."""
_FILE = re.compile(r"(?:(?<![\w./-])(?:[\w.-]+/)+|`)[\w-]+\.[a-z]{2,4}\b(?![\w/(])")
NUMBER = re.compile(r"(?<![A-Za-z\d_.])v?(\d+(?:_\d+)*(?:\.\d+)*)")
_LABEL = re.compile(r"(?<=[A-Za-z]-)\d+(?!\.?\d)|§ ?[\d.-]+")
"""Such a number is part of what something is called, as in step-2."""
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_ABSENCE = (
    r"\b(?:remov\w+|delet\w+|dropped|replac\w+|renam\w+|moved|gone|no longer|instead of|used to|"
    r"formerly|deprecated|planned|lacks|missing|never|avoid|(?:must|should|do)(?: not|n't))\b"
)
_MOST_NAMES, _MOST_TERMS = 20, 40


class Name(NamedTuple):
    text: str
    is_distinct: bool
    """It has the shape of a name, and so means the same in any file. `sync` does not."""

    @property
    def is_flag(self) -> bool:
        return self.text.startswith("--")

    @property
    def spellings(self) -> list[str]:
        """Code may declare a flag without its dashes, and a method without its class."""
        if self.is_flag:
            first, *rest = (bare := self.text[2:]).split("-")
            joined = ["_".join([first, *rest]), first + "".join(map(str.title, rest)), bare]
            return [self.text, f'"{bare}"', f"'{bare}'", *(joined if rest else [])]
        last = re.split(r"\.|::", self.text)[-1]
        is_member = last != self.text and "/" not in self.text
        is_telling = len(last) > 4 or not last.islower()
        return [self.text, last] if is_member and is_telling else [self.text]


class Mentions:
    def __init__(self, text: str) -> None:
        text = _THOUSANDS.sub("", _NOISE.sub(" ", text[:2000]))
        names = [
            Name(token, bool(_IN_CODE.search(token)))
            for span in _SPAN.findall(text)
            for token in _tokens(span)
            if _IN_CODE.search(token) or " " not in span
        ]
        names += [Name(t, True) for t in _tokens(_SPAN.sub(" ", text)) if _IN_PROSE.search(t)]
        self.names = list(dict.fromkeys(names))[:_MOST_NAMES]
        unnamed = _TOKEN.sub(lambda m: " " if Name(m[0], True) in self.names else m[0], text)
        numbers = NUMBER.findall(_LABEL.sub(" ", unnamed))
        self.numbers = list(dict.fromkeys(map(as_number, numbers)))
        self.booleans = list(dict.fromkeys(re.findall(r"\b(?:true|false)\b", text.lower())))
        self.text = text

    @cached_property
    def terms(self) -> list[str]:
        said = _FILE.sub(" ", self.text)
        words = re.findall(r"[^\W\d_]{2,}", levelled(said))
        return list(dict.fromkeys(common_start(w) for w in words if w not in STOP_WORDS))[
            :_MOST_TERMS
        ]

    @property
    def spellings(self) -> list[str]:
        return [spelling for name in self.names for spelling in name.spellings]

    @property
    def gives_a_cause(self) -> bool:
        return bool(re.search(GIVES_A_CAUSE, self.text))

    @property
    def tells_of_absence(self) -> bool:
        return bool(re.search(_ABSENCE, _SPAN.sub(" ", self.text), re.IGNORECASE))

    def expects_absence_of(self, subject: str) -> bool:
        """Know "replaced `a` and `b`" and "`a` was dropped". With no subject, anything counts."""
        if not subject:
            return self.tells_of_absence
        marked = re.sub(r"`[^`]+`,?", lambda m: "\0" if subject in m[0] else "", self.text)
        word = r"[^\w.,;\0]*(?:[\w'-]++[^\w.,;\0]*+){0,%d}"
        near = f"{_ABSENCE}{word % 5}\0|\0{word % 3}{_ABSENCE}"
        return bool(re.search(near, marked.replace(subject, "\0"), re.IGNORECASE))


def _tokens(text: str) -> list[str]:
    tokens = (token.rstrip(".:-") for token in _TOKEN.findall(text))
    return [t for t in tokens if 1 < len(t) < 200 and not re.fullmatch(r"v?[\d_.:/-]+\w{0,3}", t)]


def words_beside(number: str, text: str) -> set[str]:
    """Give the stems of the two words before it and the two after it, wherever it stands."""
    words = re.findall(r"[^\W\d_]+|\d+(?:\.\d+)*", levelled(text))
    places = (at for at, word in enumerate(words) if f"{word}.".startswith(f"{number}."))
    near = (word for at in places for word in words[max(0, at - 2) : at + 3])
    return {stem(word) for word in near if word.isalpha() and word not in STOP_WORDS}


def as_number(written: str) -> str:
    return written.replace("_", "")


def levelled(text: str) -> str:
    """In lower case, with a space at each hump of a name."""
    return unhumped(text).lower()
