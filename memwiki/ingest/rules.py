"""A rule is made, confirmed and ended by a person's own words alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from memwiki.editors.checks import RefusedError
from memwiki.editors.editor import Add, Confirm, Operation
from memwiki.index import evidence, statements
from memwiki.index.database import Index
from memwiki.ingest.quotes import Quotes
from memwiki.sources.observation import Observation, Passage, Turn
from memwiki.text.likeness import Wording, surely_alike
from memwiki.text.words import STOP_WORDS
from memwiki.wiki.body import RULES, is_under
from memwiki.wiki.sessions import PERSON

_SURELY, _HARDLY = 0.6, 0.2
"""Shares of a rule's words that a passage has."""


class RuleEvidence:
    def __init__(self, index: Index, quotes: Mapping[str, Quotes], kept_out: Sequence[str]) -> None:
        self._index, self._quotes, self._kept_out = index, quotes, kept_out

    def said_in(
        self, cited: Sequence[Observation], text: str, quote: str
    ) -> dict[str, list[Passage]]:
        """For each cited turn in which a person said it, their passages.

        One turn must have words that bear it out. In the others it may be said in any words, and
        then counts though nothing of them is published.
        """
        turns = {turn.key: self._quotes[turn.key] for turn in cited if turn.key in self._quotes}
        found = {key: _said(quotes, text, quote) for key, quotes in turns.items()}
        if not any(found.values()) and not quote:
            found |= {key: _only_sentence(turns[key], text) for key in list(turns)[:1]}
        if not any(found.values()):
            raise RefusedError("a rule needs a person's own words as its evidence")
        return {key: said for key, said in found.items() if said or _may_restate(turns[key], text)}

    def was_deleted(self, text: str, said: Mapping[str, list[Passage]]) -> bool:
        """Whether a person has taken this rule off its page, in whatever words it comes again."""
        words = [passage.text for passages in said.values() for passage in passages]
        return any(
            surely_alike(old, new) for new in map(Wording, (text, *words)) for old in self._deleted
        )

    def is_dropped_in_these_words(self, text: str) -> bool:
        return Wording(text).words in (old.words for old in self._deleted)

    @cached_property
    def _deleted(self) -> list[Wording]:
        dropped = (rule.text for rule in statements.dropped_rules(self._index))
        said = evidence.words_of_deleted_rules(self._index)
        return list(map(Wording, {*dropped, *said, *self._kept_out}))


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
    return []


def _only_sentence(quotes: Quotes, text: str) -> list[Passage]:
    """Without a quote, nothing tells which of several sentences in another language is meant."""
    typed = [sentence for sentence in quotes.sentences if sentence.speaker == PERSON]
    is_plain = len(typed) == 1 and not _is_english(typed[0].text)
    return typed if is_plain and quotes.behind(text)[0] < _SURELY else []


def _may_restate(quotes: Quotes, text: str) -> bool:
    has_typed = any(sentence.speaker == PERSON for sentence in quotes.sentences)
    return has_typed and quotes.behind(text)[0] <= max(_SURELY, quotes.behind(text, [PERSON])[0])


def not_yet_counted(
    index: Index, operations: Sequence[Operation], batch: Sequence[Observation]
) -> list[Operation]:
    """Less the turns whose saying this wiki has as evidence of the same rule already."""
    sayings = {one.key: one.saying_key for one in batch if isinstance(one, Turn)}

    def is_counted(key: str, operation: Operation) -> bool:
        claims = evidence.claims_of(index, sayings[key]) if key in sayings else []
        if isinstance(operation, Confirm):
            return operation.claim in claims
        if not isinstance(operation, Add) or not is_under(operation.section, RULES):
            return False
        return any(is_the_same(operation, claim, sayings[key]) for claim in claims)

    def is_the_same(rule: Add, claim: str, saying: str) -> bool:
        """One sentence may hold two rules, and two rules may differ in one word."""
        new, quote = Wording(rule.text), Wording(rule.quote)
        chunks = statements.of_claim(index, claim)
        old = Wording(" ".join(chunk.text for chunk in chunks))
        is_alike = new.closeness(old) >= _HARDLY or any(chunk.is_human for chunk in chunks)
        quoted = map(Wording, evidence.words_quoted_by(index, claim, saying))
        is_same_quote = any(quote.has(words) or words.has(quote) for words in quoted)
        return new.terms == old.terms or (is_same_quote and is_alike)

    left = (tuple(k for k in op.evidence if not is_counted(k, op)) for op in operations)
    pairs = zip(operations, left, strict=True)
    return [replace(op, evidence=keys) for op, keys in pairs if keys or not op.evidence]


def _is_english(text: str) -> bool:
    words = Wording(text).words
    is_short_and_plain = len(words) < 6 and text.isascii()
    return is_short_and_plain or any(len(word) > 1 and word in STOP_WORDS for word in words)
