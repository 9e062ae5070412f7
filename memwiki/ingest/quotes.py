"""Which passages of a turn go on its session's page: those that claims rest on, and a few more."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from rapidfuzz import fuzz

from memwiki.sources.observation import Observation, Passage
from memwiki.sources.passages import excerpts
from memwiki.text.likeness import Wording
from memwiki.text.prose import is_of_the_moment, shorten
from memwiki.wiki.sessions import AGENT, COMMIT, PERSON, SKILL

_MOST_FOR_A_CLAIM, _LEAST_GAIN = 3, 0.25
_REPORT = 400
_FEWEST_TERMS, _ENOUGH_TERMS, _LONGEST_QUOTE = 4, 20, 500


class Quotes:
    """Of one turn. A passage is known by its number."""

    def __init__(self, turn: Observation) -> None:
        self.passages = list(
            dict.fromkeys(excerpts(p for p in turn.passages if p.speaker != SKILL))
        )
        self._wordings = [Wording(passage.text) for passage in self.passages]
        self._counts = Counter(term for wording in self._wordings for term in wording.terms)
        replies = [passage for passage in turn.passages if passage.speaker == AGENT]
        self._closing = set(excerpts(replies[-1:]))
        # A short remark between two tool calls tells how the work is going.
        self._remarks = set(excerpts(p for p in replies[:-1] if len(p.text) < _REPORT))
        self._remarks |= {
            p for p in self.passages if p.speaker == AGENT and is_of_the_moment(p.text)
        }
        self._turn, self._whole = turn, len(self.passages)
        self.cited: set[int] = set()

    def _weight(self, terms: Iterable[str]) -> float:
        """A word that is all over the turn does not tell which passage is meant."""
        return sum(1 / math.sqrt(self._counts[term] or 1) for term in terms)

    def behind(self, text: str, speakers: Sequence[str] = ()) -> tuple[float, list[int]]:
        """How much of the text the nearest passages have, from 0 to 1, and which they are."""
        wanted = Wording(text)
        among = [n for n, p in enumerate(self.passages) if not speakers or p.speaker in speakers]
        whole, chosen, lacking = self._weight(wanted.terms) or 1, list[int](), wanted.terms
        if copies := [number for number in among if self._wordings[number].has(wanted)]:
            return 1.0, copies[:1]
        while among and len(chosen) < _MOST_FOR_A_CLAIM:
            gain, best = max((self._weight(lacking & self._wordings[n].terms), n) for n in among)
            if not gain or (chosen and gain < _LEAST_GAIN * whole):
                break
            chosen.append(best)
            lacking -= self._wordings[best].terms
        return 1 - self._weight(lacking) / whole if chosen else 0.0, chosen

    def typed(self, quote: str) -> int | None:
        """The passage that is just these words, if a person typed them, give or take a typo."""
        for speaker, text in self._turn.passages if len(Wording(quote).words) > 1 else ():
            text, wanted = " ".join(text.split()), " ".join(quote.split())
            if speaker != PERSON or len(text) < 0.8 * len(wanted):
                continue
            if found := fuzz.partial_ratio_alignment(wanted.lower(), text.lower(), score_cutoff=85):
                start = (
                    text.rfind(" ", 0, found.dest_start + 1) + 1
                    if " " in wanted
                    else found.dest_start
                )
                end = f"{text} ".find(" ", found.dest_end - 1) if " " in wanted else found.dest_end
                passage = Passage(PERSON, shorten(text[start:end].strip(" ,;"), _LONGEST_QUOTE))
                if passage not in self.passages:
                    self.passages.append(passage)
                    self._wordings.append(Wording(passage.text))
                return self.passages.index(passage)
        return None

    def kept(self, more: int) -> list[Passage]:
        """The cited ones, and so many others that say the most, in the order of the turn."""
        chosen = set(self.cited)
        said = {term for number in chosen for term in self._wordings[number].terms}

        def worth(number: int) -> float:
            passage, new = self.passages[number], self._wordings[number].terms - said
            fewest = _FEWEST_TERMS // (2 if passage.speaker == PERSON else 1)
            if (
                len(new) < fewest
                or passage.speaker not in (PERSON, AGENT, COMMIT)
                or passage in self._remarks
            ):
                return 0
            # The offline editor finds rules by what people typed in earlier sessions.
            if (
                passage.speaker == PERSON
                and sum(self.passages[n].speaker == PERSON for n in chosen - self.cited) < 2
            ):
                return _ENOUGH_TERMS + len(new)
            is_considered = passage.speaker in (PERSON, COMMIT) or passage in self._closing
            return min(len(new), _ENOUGH_TERMS) * (1.0 if is_considered else 0.6)

        for _ in range(min(more, len(self.passages))):
            if worth(best := max(range(len(self.passages)), key=worth)):
                chosen.add(best)
                said |= self._wordings[best].terms
        # A quote that was cut out of a prompt stands where prompts do, at the start.
        return [self.passages[n] for n in sorted(chosen, key=lambda n: (n < self._whole, n))]
