"""Tie a claim to the lines that bore it out when its evidence was observed."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from memwiki.drift.mentions import NUMBER, Mentions, Name, as_number, words_beside
from memwiki.drift.source_file import CHANGELOG, PROSE, SourceFile, whole_words
from memwiki.drift.versions import Versions
from memwiki.privacy.secrets import REDACTED

_COMMITS_BEFORE, _COMMITS_AFTER = 2, 6
"""So many commits to a claim's files may be the work that its evidence is about."""
WORK_SECONDS = 30 * 86_400
_MOST_LINES, _NEARLY_BEST = 5, 0.75
_NEAR_WORDS = 6
_LITERAL = re.compile(r"""(["'])[\w./:-]+\1|\b(?:[Tt]rue|[Ff]alse)\b""")


class CodeLine(NamedTuple):
    file: SourceFile
    number: int
    """Lines count from 0."""

    @property
    def text(self) -> str:
        return self.file.lines[self.number]

    @property
    def rank(self) -> int:
        return self.file.rank_at(self.number)

    @property
    def is_secret(self) -> bool:
        return self.file.safe_lines[self.number] == REDACTED


class Value(NamedTuple):
    """This is a number or a literal. `key` has the words before it on its line."""

    line: CodeLine
    key: tuple[str, ...]
    written: str
    start: int

    @property
    def in_context(self) -> str:
        text = self.line.text
        before, after = text[: self.start].split(" ")[-4:], text[self.start :].split(" ")[:3]
        return (" ".join(before)[-50:] + " ".join(after)[:40]).replace("`", "")

    @property
    def is_number(self) -> bool:
        return self.written[0].isdigit()


def values_on(line: CodeLine) -> Iterator[Value]:
    text = line.text
    found = [(m.start(), as_number(m[1])) for m in NUMBER.finditer(text)]
    found += [(m.start(), m[0].strip("\"'")) for m in _LITERAL.finditer(text)]
    for start, written in found:
        yield Value(line, tuple(re.findall(r"\w+", text[:start])), written, start)


def value_matches(written: str, claimed: str) -> bool:
    """A claim may give a version less exactly than the code does."""
    return f"{written.lstrip('0')}.".lower().startswith(f"{claimed.lstrip('0')}.".lower())


class Anchors:
    """Find what one commit has of a claim, in the files that the claim is about."""

    def __init__(self, commit: str, files: Iterable[SourceFile], mentions: Mentions) -> None:
        """With no commit, the files are today's."""
        self.commit, self.mentions = commit, mentions
        self.files = [file for file in files if file.exists]
        self._readable = [f for f in self.files if f.rank > CHANGELOG and not f.is_private]

    def lines_with_name(self, name: Name) -> list[CodeLine]:
        """Lines of code come first."""
        lines = (CodeLine(file, n) for file in self._readable for n in file.lines_with_name(name))
        return sorted(lines, key=lambda line: -line.rank)

    @cached_property
    def _terms_by_line(self) -> dict[CodeLine, set[str]]:
        found: dict[CodeLine, set[str]] = defaultdict(set)
        for term in self.mentions.terms:
            for file in self._readable:
                for number in file.lines_with_term(term):
                    found[CodeLine(file, number)].add(term)
        return found

    @cached_property
    def _weights(self) -> dict[str, float]:
        """A term counts by how rare it is in these files."""
        lines = sum(file.text.count("\n") + 1 for file in self._readable)
        counts = {
            t: sum(len(f.lines_with_term(t)) for f in self._readable) for t in self.mentions.terms
        }
        return {term: math.log(1 + lines / count) for term, count in counts.items() if count}

    def terms_on(self, line: CodeLine) -> set[str]:
        return self._terms_by_line.get(line, set())

    def weight(self, line: CodeLine) -> float:
        return sum(map(self._weights.__getitem__, self.terms_on(line)))

    @cached_property
    def best_lines(self) -> list[CodeLine]:
        """Give the lines that have the most of the claim's rarer words."""
        lines = [line for line, terms in self._terms_by_line.items() if len(terms) > 1]
        lines.sort(key=lambda line: (-self.weight(line), line.file.path, line.number))
        best = lines[:_MOST_LINES]
        return [line for line in best if self.weight(line) >= _NEARLY_BEST * self.weight(best[0])]

    @cached_property
    def values(self) -> dict[str, list[Value]]:
        """Find where each value that the claim gives stands beside the claim's other words."""
        mentions, found = self.mentions, {}
        words = [name.text for name in mentions.names] + mentions.booleans
        for claimed in (*mentions.numbers, *words):
            lines = [*self._terms_by_line] if claimed in mentions.numbers else self._named_lines
            part = as_number(claimed).lstrip("0").lower()
            values = [
                value
                for line in lines
                if part in as_number(line.text).lower()
                if line.rank == line.file.rank  # it is no comment
                for value in values_on(line)
                if value_matches(value.written, claimed) and self._is_about(value, claimed)
            ]
            if values:
                best = max(self.weight(value.line) for value in values)
                close = [v for v in values if self.weight(v.line) >= _NEARLY_BEST * best]
                found[claimed] = sorted(close, key=lambda v: -v.line.file.rank)
        return found

    @cached_property
    def _named_lines(self) -> list[CodeLine]:
        names = self.mentions.names
        return list(dict.fromkeys(line for name in names for line in self.lines_with_name(name)))

    def name_before(self, value: Value) -> Name | None:
        """Give the claim's name that stands nearest before a value."""
        key = " ".join(value.key[-_NEAR_WORDS:] if value.line.file.rank == PROSE else value.key)
        places = {
            at: name
            for name in self.mentions.names
            for spelling in name.spellings
            if name.text != value.written and (words := re.findall(r"\w+", spelling))
            for at in whole_words(key, " ".join(words))
        }
        return places[max(places)] if places else None

    def _is_about(self, value: Value, claimed: str) -> bool:
        """A small number stands anywhere, and needs more of the claim's words beside it.

        A line of prose is a paragraph, so there one of them must stand next to it in both.
        """
        if self.name_before(value):
            return True
        line = value.line
        if line.file.rank == PROSE:
            beside = words_beside(claimed, line.text) & words_beside(claimed, self.mentions.text)
            if not beside:
                return False
        needed = 2 if len(claimed) < 2 else 1
        return value.is_number and bool(value.key) and len(self.terms_on(line)) >= needed

    @cached_property
    def mentions_found(self) -> set[Name | str]:
        names = self.mentions.names
        paths = [f"/{file.path}" for file in self.files]
        return {
            *(name for name in names if any(file.lines_with_name(name) for file in self._readable)),
            *(name for name in names if any(f"/{name.text}" in path for path in paths)),
            *self.values,
        }


def find_anchors(
    versions: Versions, paths: Sequence[str], seconds: int, mentions: Mentions
) -> Anchors:
    """Evidence usually comes before its commit, which may be on another branch or be squashed.

    So the commits around that moment are tried in turn, and one is taken only for what it adds.
    """
    first, *others = _commits_around(versions, paths, seconds)
    best = Anchors(first, (versions.at(first, path) for path in paths), mentions)
    seen = set(best.mentions_found) if others else set()
    for commit in others:
        if seen >= {*mentions.names, *mentions.numbers} and (seen or best.best_lines):
            break
        other = Anchors(commit, (versions.at(commit, path) for path in paths), mentions)
        if other.mentions_found - seen or (not seen and other.best_lines and not best.best_lines):
            best = other
            seen |= other.mentions_found
    return best


def _commits_around(versions: Versions, paths: Sequence[str], seconds: int) -> list[str]:
    history = versions.history
    start = history.checked_out_at(seconds)
    known, here = versions.ancestors(start), history.on_this_branch
    touching = {c.id: c for p in paths for c in history.touching.get(p, ()) if c.id not in known}
    commits = sorted(touching.values(), key=lambda c: (c.written, history.order[c.id]))
    before = [c for c in commits if seconds - WORK_SECONDS < c.written < seconds][-_COMMITS_BEFORE:]
    end = history.next_written(seconds) + WORK_SECONDS
    after = [c for c in commits if seconds <= c.written < end]
    # This branch's own go first, so that another counts only for what this one never had.
    own = [c.id for c in (*before, *after) if c.id in here][: _COMMITS_BEFORE + _COMMITS_AFTER]
    return [start, *own, *(c.id for c in (*before, *after[:_COMMITS_AFTER]) if c.id not in here)]
