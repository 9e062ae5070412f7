"""A rule is made, confirmed and ended by a person's own words alone."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from memwiki.editors.checks import RefusedError
from memwiki.index import evidence
from memwiki.index.database import Index
from memwiki.ingest.quotes import Quotes
from memwiki.sources.observation import Observation, Passage
from memwiki.text.likeness import Wording, same_sense
from memwiki.text.words import STOP_WORDS
from memwiki.wiki.sessions import PERSON

_SURELY, _HARDLY = 0.6, 0.2
"""Shares of a rule's words that a passage has."""


class RuleEvidence:
    def __init__(self, index: Index, quotes: Mapping[str, Quotes]) -> None:
        self._index, self._quotes = index, quotes

    def said_in(
        self, cited: Sequence[Observation], text: str, quote: str
    ) -> dict[str, list[Passage]]:
        """For each cited turn in which a person said it, their passages."""
        turns = (turn.key for turn in cited if turn.key in self._quotes)
        found = {key: said for key in turns if (said := _said(self._quotes[key], text, quote))}
        if not found:
            raise RefusedError("a rule needs a person's own words as its evidence")
        return found

    def was_deleted(self, text: str, said: Mapping[str, list[Passage]]) -> bool:
        """Whether a person has taken this rule off its page, in whatever words it comes again."""
        words = [passage.text for passages in said.values() for passage in passages]
        return any(
            new.is_like(old) and same_sense(new.text, old.text)
            for new in map(Wording, (text, *words))
            for old in self._deleted
        )

    @cached_property
    def _deleted(self) -> list[Wording]:
        return list(map(Wording, evidence.words_of_deleted_rules(self._index)))


def _said(quotes: Quotes, text: str, quote: str) -> list[Passage]:
    own, nearest = quotes.behind(text, [PERSON])
    anyones = quotes.behind(text)[0]
    if quoted := quotes.quoted(quote, [PERSON]):
        # A translation shares no words with its quote, and so cannot be checked against it.
        is_unrelated = not Wording(quote).terms & Wording(text).terms and _is_english(quote)
        is_anothers = is_unrelated and anyones > _SURELY
        return [] if is_anothers else [quoted]
    if own >= max(_HARDLY, _SURELY * anyones):
        return quotes.fit_to_publish(nearest[:1], text)
    # Without a quote, nothing tells which of several sentences in another language is meant.
    typed = [sentence for sentence in quotes.sentences if sentence.speaker == PERSON]
    is_plain = len(typed) == 1 and not _is_english(typed[0].text)
    return typed if is_plain and anyones < _SURELY else []


def _is_english(text: str) -> bool:
    words = Wording(text).words
    is_short_and_plain = len(words) < 6 and text.isascii()
    return is_short_and_plain or any(len(word) > 1 and word in STOP_WORDS for word in words)
