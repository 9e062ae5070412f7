"""Find rules without a model: what people say plainly, and what they keep adding to their tasks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from memwiki.editors.editor import Add, Confirm, Operation, Supersede
from memwiki.index import lookup, search, statements
from memwiki.index.database import Index
from memwiki.index.terms import query_terms
from memwiki.privacy.secrets import REDACTED
from memwiki.sources.observation import Observation
from memwiki.sources.passages import excerpts, is_output
from memwiki.text.likeness import Wording, is_reworded, same_sense
from memwiki.text.prose import capitalized
from memwiki.text.words import NEVER, TO_A_MODEL
from memwiki.wiki.body import RULES
from memwiki.wiki.sessions import PERSON, session_tag, tag_in

_SENTENCE_END = re.compile(r"(?<=[\w)`]{2}[.!?])\s+|(?<=\.\.\.)\s+|(?<=[。！？])")
_CLAUSE_END = re.compile(r"[,;](?! or\b)\s+(?:and )?(?![^(]*\))|[，；]")
_PLAIN = re.compile(
    r"(?i)^(?:please |we )?(?:(?:always|never) (?!mind|\w+[^s]s\b)|from now on)"
    rf"|(?!never)(?:{NEVER})"
)
_FORBIDS = re.compile(r"(?i)(?:please |and )?(?:do not|don['’]?t|avoid) ")
_EMPHASIS = Wording("always never please").terms
_OF_ONE_TASK = re.compile(r"\d|/\S*\.\w|[~.]/|@\w|\(Recommended\)")
_SESSIONS, _LONGEST, _FOUND = 3, 220, 40
_SAME, _ALIKE, _AKIN = 0.8, 0.5, 0.35
"""Shares of terms in common: of one wording, of one rule, and of rules that are not both kept."""
_MOST_LINES = 5
"""A message with more is a document, whose lines recur when it is pasted again."""


class _Saying(NamedTuple):
    wording: Wording
    session: str
    setting: frozenset[str]
    """The terms of its line; where it is a line by itself, of the whole message."""
    is_rider: bool
    """It follows something else, which is the task."""
    follows: frozenset[str]
    """The terms of the clause before it in its sentence."""
    key: str = ""
    passage: str = ""
    """Where it is on a session page and not in the batch, that passage's id."""


class _Rule(NamedTuple):
    wording: Wording
    claim: str = ""
    """Empty for one that this batch makes, and for a person's own text."""
    is_new: bool = False


def rule_operations(index: Index, turns: Sequence[Observation], page: str) -> list[Operation]:
    """New rules go on `page`."""
    finder = _Finder(index, page)
    for turn in turns:
        for message in (passage for passage in turn.passages if passage.speaker == PERSON):
            lines = [text for _, text in excerpts([message])]
            for saying in _sayings(lines, session_tag(turn.session)):
                is_in_a_document = len(lines) > _MOST_LINES
                if (
                    not is_in_a_document
                    or _PLAIN.search(saying.wording.text)
                    or _FORBIDS.match(saying.wording.text)
                ):
                    finder.hear(saying._replace(key=turn.key))
    return finder.operations


class _Finder:
    def __init__(self, index: Index, page: str) -> None:
        self._index, self._page, self._heard = index, page, list[_Saying]()
        self._rules = [
            _Rule(Wording(c.text), "" if c.is_human else c.claim) for c in statements.rules(index)
        ]
        self.operations: list[Operation] = []

    def hear(self, saying: _Saying) -> None:
        self._heard.append(saying)
        said, is_plain = saying.wording, bool(_PLAIN.search(saying.wording.text))
        alike = [rule for rule in self._rules if _is_about(rule.wording, said, is_plain)]
        same = [rule for rule in alike if same_sense(rule.wording.text, said.text)]
        if same and not is_plain and (found := self._outgrows(same[0], saying)):
            self._file(said, found, same[:1])
        elif same and same[0].claim:
            self.operations.append(
                Confirm(evidence=(saying.key,), claim=same[0].claim, quote=said.text)
            )
        elif same and same[0].is_new:
            self.operations.append(self._add(same[0].wording, saying))
        elif is_plain and not same:
            self._file(said, [saying], alike)
        elif not alike and (found := _repeats(self._index, saying, self._heard)):
            wordings = [other.wording for other in found if other.is_rider] or [said]
            usual = max(wordings, key=lambda one: sum(map(one.closeness, wordings)))
            shorter = [rule for rule in self._rules if _says_more(usual, rule.wording)]
            others = (rule for rule in self._rules if rule not in shorter)
            if all(rule.wording.closeness(usual) < _AKIN for rule in others):
                self._file(usual, found, shorter)

    def _outgrows(self, rule: _Rule, saying: _Saying) -> list[_Saying]:
        """The rule's sayings, if people now put it this way far more often than in its words."""
        if not (rule.claim or rule.is_new) or rule.wording.closeness(saying.wording) >= _SAME:
            return []
        found = _repeats(self._index, saying, self._heard)
        new, old = (
            sum(other.wording.closeness(words) >= _SAME for other in found)
            for words in (saying.wording, rule.wording)
        )
        return found * (new > max(_SESSIONS, 2 * old))

    def _file(self, said: Wording, sayings: list[_Saying], outdated: list[_Rule]) -> None:
        rule, gone = Wording(_as_rule(said.text)), {old.wording.text for old in outdated}
        self._rules = [*(r for r in self._rules if r not in outdated), _Rule(rule, is_new=True)]
        self.operations = [op for op in self.operations if getattr(op, "text", "") not in gone]
        earlier = tuple(saying.passage for saying in sayings if saying.passage)
        add = replace(self._add(rule, sayings[0]), earlier=earlier)
        self.operations += [
            Supersede(**vars(add), claim=old.claim) for old in outdated if old.claim
        ] or [add]
        self.operations += [self._add(rule, saying) for saying in sayings[1:] if saying.key]

    def _add(self, rule: Wording, saying: _Saying) -> Add:
        """Where the page has it already, this confirms it."""
        return Add(
            evidence=(saying.key,),
            page=self._page,
            section=(RULES,),
            text=rule.text,
            quote=saying.wording.text,
        )


def _is_about(rule: Wording, said: Wording, is_plain: bool) -> bool:
    """A plain rule with another word in it is another rule."""
    fewer, more = sorted((rule.terms - _EMPHASIS, said.terms - _EMPHASIS), key=len)
    is_within = bool(fewer) and fewer <= more and len(more) <= 2 * len(fewer)
    is_alike = is_within or (not is_plain and rule.closeness(said) >= _ALIKE)
    return is_alike and (is_plain or not _says_more(said, rule))


def _says_more(said: Wording, rule: Wording) -> bool:
    """As "…only if it is needed" does. It may then take the shorter rule's place."""
    return len(said.terms - rule.terms) >= 2 and is_reworded(rule, said)


def _sayings(lines: Sequence[str], session: str) -> Iterator[_Saying]:
    message, has_task = Wording(" ".join(lines)).terms, False
    for line in (Wording(re.sub(r"^/\S+\s*", "", text)) for text in lines):  # less any command
        for sentence in _SENTENCE_END.split(line.text):
            clauses, follows = _CLAUSE_END.split(sentence), frozenset[str]()
            for clause in [sentence] if _PLAIN.search(clauses[0]) else clauses:
                said = Wording(clause.strip(" ,;"))
                if _may_be_a_rule(said) and not sentence.rstrip().endswith(("?", "？", ":")):
                    setting = message if said.terms == line.terms else line.terms
                    yield _Saying(said, session, setting, has_task, follows)
                has_task, follows = has_task or len(said.terms) >= 2, said.terms


def _may_be_a_rule(said: Wording) -> bool:
    is_telling = (
        len(said.words) >= 3 and len(said.terms - _EMPHASIS) >= 2 and len(said.text) <= _LONGEST
    )
    is_label = said.text.partition("(")[0].istitle()
    return (
        is_telling
        and not is_label
        and not (is_output(said.text) or REDACTED in said.text or re.search(TO_A_MODEL, said.text))
    )


def _repeats(index: Index, saying: _Saying, heard: Sequence[_Saying]) -> list[_Saying]:
    """This saying and one of each other session, if they make it a rule.

    A rule rides along with different tasks. A task is repeated on its own, and a script sends the
    same message but for its numbers. A prohibition is no task, so twice will do.
    """
    said, forbids = saying.wording, bool(_FORBIDS.match(saying.wording.text))
    if not forbids and _OF_ONE_TASK.search(said.text):
        return []
    alike = [
        other for other in (*_on_pages(index, said), *heard) if _is_a_repeat(other.wording, said)
    ]
    sessions = {other.session: other for other in sorted(alike, key=lambda other: other.is_rider)}
    riders = [other for other in sessions.values() if other.is_rider or forbids]
    tasks = {frozenset(filter(str.isalpha, other.setting)) for other in sessions.values()}
    # What mostly comes after the same words is only the end of their sentence.
    tails = sum(len(other.follows & saying.follows) >= 2 for other in sessions.values())
    rides = len(tasks) >= _SESSIONS and len(riders) * 2 > len(sessions) >= tails * 2 - 1
    others = (other for other in sessions.values() if other.session != saying.session)
    return [saying, *others] * (len(tasks) >= 2 and (forbids or rides))


def _is_a_repeat(one: Wording, other: Wording) -> bool:
    """Two terms are only a subject, so there the small words must agree too."""
    words = {*one.words}, {*other.words}
    is_worded_alike = len(words[0] & words[1]) >= _ALIKE * len(words[0] | words[1])
    is_alike = one.closeness(other) >= _ALIKE and (
        len(one.terms & other.terms) > 2 or is_worded_alike
    )
    return is_alike and same_sense(one.text, other.text)


def _on_pages(index: Index, said: Wording) -> Iterator[_Saying]:
    terms = query_terms(said.text, keep_stop_words=False)
    for chunk, _ in search.matching_chunks(index, terms, _FOUND, search.TYPED):
        if len(Wording(chunk.text).terms & said.terms) * 2 >= len(said.terms):
            typed = [
                c
                for c in statements.facts_of(index, chunk.page, chunk.entry)
                if c.meaning == PERSON
            ]
            session = tag_in(lookup.page_of(index, chunk).path) or str(chunk.page)
            found = _sayings([c.text for c in typed], session)
            yield from (
                s._replace(passage=chunk.claim) for s in found if s.wording.text in chunk.text
            )


def _as_rule(clause: str) -> str:
    text = capitalized(clause.rstrip(".… "))
    return f"{text}." if text[-1].isascii() and text[-1] != "!" else text
