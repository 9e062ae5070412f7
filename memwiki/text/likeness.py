"""Whether two texts say the same, from the strictest test to the loosest.

Each caller pays differently for a mistake, so there are degrees, and they are all here. None
keeps a claim from being told. All take plain text.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from memwiki.text.grounding import Evidence
from memwiki.text.prose import sentences
from memwiki.text.words import NEVER, STOP_WORDS, fold, stem

Item = TypeVar("Item")
# Chinese and Japanese have no spaces, so each character counts as a word. These patterns are
# compiled on first use, since the hooks load this module.
_WORD = r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+[+#]*"
_FEWEST = 3
"""Fewer words in common name a subject, and say nothing about it."""
_MOST, _MOST_COMPARED = 0.6, 60
_FILLERS = frozenset({"a", "an", "the", "now", "currently", "also", "its", "that"})
_NEGATION = (
    rf"(?i)\b(?:not|no|cannot|avoid|dont|forbid\w*|prohibit\w*|disallow\w*|banned)\b"
    rf"|n['’]t\b|{NEVER}"
)
_VERBS = (
    r"is|are|was|were|has|have|had|can|must|may|will|should|does|do|use|run|live|need|go|take|"
    r"hold|keep|listen|expire|stay|no|now|never|always|only|\w+[^su']s|\w{3,}ed"
)
_REPLACEMENT = r"\b(?:replac\w+|instead of|no longer|renamed|in place of|formerly)\b"
_SIMILAR_TITLES = 85
_NUMBERING = r" part \d+$|\d+"


def as_told(text: str) -> str:
    """Without the marks that a context may drop, to see whether it has said this already."""
    return text.replace("`", "").removeprefix("[ ] ").rstrip(".")


def exact_words(text: str) -> tuple[str, ...]:
    """Signs, symbols and letter case stay: `-d` is not `-D`, and $5 is not €5."""
    words = re.findall(r"`[^`]*`|[^\s`]+", text.removesuffix("."))
    if words and words[0][1:].islower():
        words[0] = words[0].lower()
    return tuple(word.removesuffix(",") for word in words if word not in _FILLERS)


def same_sense(one: str, other: str) -> bool:
    """Both deny something, or neither does."""
    return bool(re.search(_NEGATION, one)) == bool(re.search(_NEGATION, other))


def is_covered(text: str, by: str) -> bool:
    """A claim may go only where the one that stays has its subject, names, numbers and sense."""
    going, staying = set(exact_words(text)), set(exact_words(by))
    # Where one word stands for another, as "up" for "down", that word is the point.
    if len(going - staying) == 1 == len(staying - going):
        return False
    if not all(word.isalpha() and word == word.lower() for word in going - staying):
        return False  # a name, a number or a symbol would be lost
    return same_sense(text, by) and same_subject(text, by) and not Evidence([by]).unsupported(text)


class Wording:
    def __init__(self, text: str) -> None:
        self.text = text
        self.words = re.findall(_WORD, fold(self.text)) or self.text.split()
        self.phrase = f" {' '.join(self.words)} "

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(stem(w) for w in self.words if w not in STOP_WORDS)

    @cached_property
    def _sentences(self) -> list["Wording"]:
        return [Wording(sentence) for sentence in sentences(self.text)]

    def has(self, other: "Wording") -> bool:
        return bool(other.words) and other.phrase in self.phrase

    def repeats(self, other: "Wording") -> bool:
        """Word for word, alone or within a longer text."""
        return self.has(other) and (len(other.words) > _FEWEST or self.words == other.words)

    def is_part_of(self, other: "Wording") -> bool:
        return len(self.terms) >= 2 and other.has(self)

    def retells(self, other: "Wording") -> bool:
        """One of its sentences has most of the other's terms, or has little else."""
        for sentence in self._sentences if len(self.terms & other.terms) >= _FEWEST else ():
            shared = len(sentence.terms & other.terms)
            if shared >= max(_FEWEST, _MOST * min(len(sentence.terms), len(other.terms))):
                return True
        return False

    def closeness(self, other: "Wording") -> float:
        return len(self.terms & other.terms) / max(1, len(self.terms | other.terms))

    def is_like(self, other: "Wording") -> bool:
        """Two sayings of one instruction, or of it and its opposite."""
        shared, fewer = len(self.terms & other.terms), min(len(self.terms), len(other.terms))
        is_within = shared >= _FEWEST and shared >= 0.75 * fewer
        return is_within or (shared >= 2 and self.closeness(other) >= 0.5)


def surely_alike(old: Wording, new: Wording) -> bool:
    """The same rule again. Where neither denies, any new word might, as "forbidden" does."""
    is_denial = not same_sense(new.text, "")
    return (
        new.is_like(old)
        and same_sense(old.text, new.text)
        and (is_denial or new.terms <= old.terms)
    )


def is_reworded(old: Wording, new: Wording) -> bool:
    """The new has all that the old says, in the same sense."""
    return old.terms <= new.terms and same_sense(old.text, new.text)


def newer_first(
    items: Sequence[Item], about: Callable[[Item], tuple[object, str, str]]
) -> list[Item]:
    """In their order, except that each goes before an older one that it may contradict.

    `about` gives an item's kind, date and text. Only those of one kind are compared.
    """
    placed: list[tuple[Item, object, str, Wording]] = []
    for item in items[:_MOST_COMPARED]:
        kind, date, text = about(item)
        new = Wording(text)
        older = (
            n
            for n, (_, k, d, old) in enumerate(placed)
            if k == kind and d < date and new.words != old.words
            if (new.is_like(old) or _has_all_but_one(new, old))
        )
        placed.insert(next(older, len(placed)), (item, kind, date, new))
    return [*(item for item, *_ in placed), *items[_MOST_COMPARED:]]


def _has_all_but_one(new: Wording, old: Wording) -> bool:
    """As where a value has changed."""
    return len(old.terms - new.terms) == 1 < len(old.terms & new.terms)


def same_subject(old: str, new: str) -> bool:
    """Whether two claims are about one thing, judged by the words before each one's verb."""
    (old_subject, old_words), (new_subject, new_words) = _subject(old), _subject(new)
    if not old_subject or not new_subject:
        return False
    if not old.isascii() and " " not in old.strip():  # a script without spaces
        return old[:2] == new[:2]
    if old_subject <= new_subject or new_subject <= old_subject:
        return True
    named_again = len(old_subject & new_words) / len(old_subject)
    if named_again == 1 and re.search(_REPLACEMENT, new.lower()):
        return True
    # Reworded: one names the other's subject, and they have more than that in common.
    shared = old_words & new_words - STOP_WORDS
    if (named_again == 1 and len(shared - old_subject) > 2) or (
        new_subject <= old_words and len(shared - new_subject) > 2
    ):
        return True
    overlap = len(new_subject & old_words) / len(new_subject)
    return bool(old_subject & new_subject) and named_again > 0.7 and overlap >= 0.5


def is_next_link(old: str, new: str) -> bool:
    """As "B uses C" after "A uses B": the same verb, with the old object as its subject."""
    before, after = ([word for word in Wording(text).words if word != "the"] for text in (old, new))
    for verb in {*before[1:-1]} & {*after[1:-1]} - STOP_WORDS:
        subject, told_of = before[: before.index(verb)], before[before.index(verb) + 1 :]
        if after[: after.index(verb)] == told_of and subject and not {*subject} & {*after}:
            return True
    return False


def may_supersede(old: str, new: str, on_one_page: bool) -> bool:
    """A page has one subject, so there an editor's word is taken for it."""
    return not is_next_link(old, new) if on_one_page else same_subject(old, new)


def _subject(text: str) -> tuple[set[str], set[str]]:
    words = re.findall(r"\w[\w+#./-]*[\w+#]|\w", re.sub(r"\[\[[^|\]]*\||['’]s\b", "", text.lower()))
    subject: list[str] = []
    for position, word in enumerate(words[:8]):
        following = "".join(words[position + 1 : position + 2])
        # In "A uses B" and "service A is", the letter is a name.
        is_name = word == "a" and (subject or re.fullmatch(_VERBS, following))
        # In "Failed jobs are…" the first word only describes the second.
        is_described = len(subject) == 1 and subject[0].endswith("ed") and word not in STOP_WORDS
        if subject and re.fullmatch(_VERBS, word) and not is_described:
            break
        if is_name or word not in STOP_WORDS:
            subject.append(word)
    return set(map(stem, subject[:4])), {w if w in STOP_WORDS else stem(w) for w in words}


def similar_titles(titles: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Pairs of keys whose titles may name one subject. Those of a numbered series do not."""
    from rapidfuzz import fuzz, process  # no read needs it

    def differ_little(one: str, other: str) -> bool:
        """A long word in common must not make `Project template` like `Product template`."""
        words = set(one.split()), set(other.split())
        own = [" ".join(sorted(side - (words[0] & words[1]))) for side in words]
        return not all(own) or fuzz.ratio(*own) >= 75

    groups: dict[tuple[str, ...], list[tuple[str, str]]] = defaultdict(list)
    for key, title in zip(titles, map(fold, titles.values()), strict=True):
        numbers = (*re.findall(_NUMBERING, title), *re.findall(r"[+#]+", title))
        groups[numbers].append((" ".join(sorted(title.split())), key))
    for group in groups.values():
        group.sort(key=lambda item: (len(item[0]), item[1]))
        names, start = [title for title, _ in group], 0
        for position, (title, key) in enumerate(group):
            while len(names[start]) < len(title) * _SIMILAR_TITLES / (200 - _SIMILAR_TITLES):
                start += 1  # too short to be similar
            shorter = names[start:position]
            close = process.extract(title, shorter, scorer=fuzz.ratio, score_cutoff=_SIMILAR_TITLES)
            alike = [group[start + n][1] for other, _, n in close if differ_little(title, other)]
            yield from ((key, other) for other in alike[:1])
