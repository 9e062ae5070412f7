"""One version of one file, as lines in which a claim's names and words can be found."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

from memwiki.drift.mentions import Name, levelled
from memwiki.privacy.redactor import Redactor
from memwiki.privacy.secrets import REDACTED
from memwiki.text.encoding import text_in
from memwiki.wiki.rules_block import without_block

CHANGELOG, PROSE, TEST, CODE = range(1, 5)
"""A rank says how much a name on such a line tells about today's code, the least first."""
_CHANGELOG_FILE = re.compile(
    r"(?i)(?:^|/)(?:change|history|news|release.?notes)[^/]*\.(?:md|rst|txt)$"
    r"|(?:^|/)(?:changelog|changes|news)(?:/.*\.(?:md|rst|txt)|/[^.]*)?$"
    r"|\.lock$|-lock\.(?:json|yaml)$|\.sum$|/\.ledger/"
)
_PROSE_FILE = re.compile(r"(?i)\.(?:md|mdx|markdown|rst|adoc|\d)$")
_TEST_FILE = re.compile(r"(?:^|[/_.-])(?:tests?|spec|testdata|fixtures)[/_.-]|Tests?\.")
_COMMENT = re.compile(r"//|/\*|\*(?:\s|/|$)|#(?:\s|#|$)|--\s|;|<!--")
_LONGEST_LINE = 1000


def rank_of_path(path: str) -> int:
    kinds = ((_CHANGELOG_FILE, CHANGELOG), (_PROSE_FILE, PROSE), (_TEST_FILE, TEST))
    return next((rank for pattern, rank in kinds if pattern.search(path)), CODE)


class SourceFile:
    def __init__(self, path: str, data: bytes | None, redactor: Redactor) -> None:
        self.path, self.rank, self._redactor = path, rank_of_path(path), redactor
        self.is_private = redactor.excludes(path)
        """Then only whether it has a name may be told."""
        self.exists = data is not None
        self.text = "" if not data or b"\0\0" in data[:8000] else without_block(text_in(data))
        self._by_name: dict[Name, list[int]] = {}
        self._by_term: dict[str, set[int]] = {}

    @cached_property
    def lines(self) -> list[str]:
        """White space is levelled, so they are the same after most reformatting."""
        return [" ".join(line[:_LONGEST_LINE].split()) for line in self.text.split("\n")]

    @cached_property
    def line_set(self) -> set[str]:
        return set(self.lines)

    @cached_property
    def safe_lines(self) -> list[str]:
        """The file is redacted whole, since a key or a private span has many lines."""
        redacted = self._redactor.from_a_source(self.text)
        untouched = {"", *(line.strip() for line in redacted.split("\n"))}
        lines = self.text.split("\n")
        return [line.rstrip() if line.strip() in untouched else REDACTED for line in lines]

    def rank_at(self, number: int) -> int:
        return min(self.rank, PROSE) if _COMMENT.match(self.lines[number]) else self.rank

    def lines_with_name(self, name: Name) -> list[int]:
        """Give the numbers, from 0, of the lines that have the name in any spelling."""
        if name not in self._by_name:
            starts = (at for spelling in name.spellings for at in whole_words(self.text, spelling))
            self._by_name[name] = sorted({bisect_left(self._ends, at) for at in starts})
        return self._by_name[name]

    def rank_of_name(self, name: Name) -> int:
        """It is 0 where the file lacks the name."""
        return max(map(self.rank_at, self.lines_with_name(name)), default=0)

    def lines_with_term(self, term: str) -> set[int]:
        """Give the lines on which a word, or a part of a name, starts with this stem."""
        if term not in self._by_term:
            text, ends = self._levelled
            self._by_term[term] = {
                bisect_left(ends, at)
                for at in _places(text, term)
                if not text[at - 1 : at].isalpha()
                and (len(term) > 3 or not text[at + len(term) : at + len(term) + 2].isalpha())
            }
        return self._by_term[term]

    def lines_with_terms(self, terms: set[str]) -> list[int]:
        return sorted(set.intersection(*map(self.lines_with_term, terms))) if terms else []

    @cached_property
    def _ends(self) -> list[int]:
        return list(_places(self.text, "\n"))

    @cached_property
    def _levelled(self) -> tuple[str, list[int]]:
        text = levelled(self.text)
        return text, list(_places(text, "\n"))


def _places(text: str, part: str) -> Iterator[int]:
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + 1)


def whole_words(text: str, word: str) -> Iterator[int]:
    """Give where it starts. A word with a hyphen runs on at one: `--force-all` is no `--force`."""
    joins = "_-" if "-" in word else "_"
    for at in _places(text, word):
        before, after = text[at - 1 : at], text[at + len(word) : at + len(word) + 1]
        runs_on = word[-1].isalnum() and (after.isalnum() or (after and after in joins))
        is_tail = before == "-" and text[max(0, at - 2) : at - 1].isalnum()
        if not (runs_on or is_tail or before.isalnum() or before == "_"):
            yield at
