"""The sentences of a turn or a commit that a claim rests on. Only those go on a session's page."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from rapidfuzz import fuzz

from memwiki.sources.observation import Commit, Passage, Turn
from memwiki.sources.passages import sentences_of
from memwiki.text.likeness import Wording, same_sense
from memwiki.text.prose import shorten
from memwiki.wiki.sessions import SKILL

_MOST_FOR_A_CLAIM, _LEAST_GAIN = 3, 0.25
_FEWEST_SHARED, _LONGEST_QUOTE = 2, 500


class Quotes:
    """Of one turn or commit."""

    def __init__(self, observation: Turn | Commit) -> None:
        self._passages = [passage for passage in observation.passages if passage.speaker != SKILL]
        self._cited: dict[Passage, None] = {}
        self._is_public = isinstance(observation, Commit)

    @cached_property
    def sentences(self) -> dict[Passage, Wording]:
        return {sentence: Wording(sentence.text) for sentence in sentences_of(self._passages)}

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(term for wording in self.sentences.values() for term in wording.terms)

    def _weight(self, terms: Iterable[str]) -> float:
        """A word that is all over the turn does not tell which sentence is meant."""
        return sum(1 / math.sqrt(self._counts[term] or 1) for term in terms)

    def behind(self, text: str, speakers: Sequence[str] = ()) -> tuple[float, list[Passage]]:
        """How much of the text the nearest sentences have, from 0 to 1, and which they are.

        One word in common is chance, and no reason to publish a sentence.
        """
        wanted = Wording(text)
        among = {p: w for p, w in self.sentences.items() if not speakers or p.speaker in speakers}
        if copies := [sentence for sentence, wording in among.items() if wording.has(wanted)]:
            return 1.0, copies[:1]
        whole, chosen, lacking = self._weight(wanted.terms) or 1, list[Passage](), wanted.terms
        fewest = min(_FEWEST_SHARED, len(lacking) - 1)
        while among and len(chosen) < _MOST_FOR_A_CLAIM:
            best = max(reversed(among), key=lambda p: self._weight(lacking & among[p].terms))
            shared = lacking & among[best].terms
            is_slight = chosen and self._weight(shared) < _LEAST_GAIN * whole
            if len(shared) < max(1, fewest) or is_slight:
                break
            chosen.append(best)
            lacking -= shared
        return 1 - self._weight(lacking) / whole if chosen else 0.0, chosen

    def fit_to_publish(self, sentences: Iterable[Passage], text: str) -> list[Passage]:
        """Nobody judged what memwiki picked, so of a turn only words that the text has may go."""
        if self._is_public:
            return list(sentences)
        runs = (Passage(speaker, _run_within(said, Wording(text))) for speaker, said in sentences)
        return [run for run in runs if run.text]

    def quoted(self, quote: str, speakers: Sequence[str] = ()) -> Passage | None:
        """Just these words, if they were said, give or take a typo."""
        wanted, found = " ".join(quote.split()), []
        for speaker, text in self._passages if len(Wording(quote).words) > 1 else ():
            text = " ".join(text.split())
            if (speakers and speaker not in speakers) or len(text) < 0.8 * len(wanted):
                continue
            if span := fuzz.partial_ratio_alignment(wanted.lower(), text.lower(), score_cutoff=85):
                start, end = span.dest_start, span.dest_end
                if " " in wanted:
                    start, end = text.rfind(" ", 0, start + 1) + 1, f"{text} ".find(" ", end - 1)
                words = shorten(text[start:end].strip(" ,;"), _LONGEST_QUOTE)
                found.append((span.score, Passage(speaker, words)))
        return max(found, key=lambda pair: pair[0])[1] if found else None

    def cite(self, passages: Iterable[Passage]) -> None:
        self._cited |= dict.fromkeys(passages)

    @property
    def cited(self) -> list[Passage]:
        return list(self._cited)


def _run_within(sentence: str, claim: Wording) -> str:
    """The longest stretch that tells nothing beyond the claim. A denial stays with it."""
    runs = [list[str]()]
    for word in re.findall(r"\s*(?:[\w'’]+|\S)", sentence):
        if not word.strip()[0].isalnum() or Wording(word).terms <= claim.terms or _denies(word):
            runs[-1].append(word)
        else:
            runs.append([])
    best = max(map("".join, runs), key=lambda run: len(Wording(run).terms & claim.terms))
    if best == sentence:
        return sentence
    if len(Wording(best).terms & claim.terms) < _FEWEST_SHARED:
        return ""
    before, _, after = sentence.partition(best)
    return f"{'… ' if before else ''}{best.strip(' ,;:')}{' …' if after else ''}"


def _denies(word: str) -> bool:
    return not same_sense(word, "")
