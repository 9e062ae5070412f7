"""What bears on one task: much where someone asks, and only clear matches where nobody does."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

from memwiki.drift.verdict import DRIFTED, Verdict
from memwiki.errors import Notify, quiet
from memwiki.index import evidence, lookup, search, statements
from memwiki.recall.memory import Memory
from memwiki.recall.ranking import Match, Question, Search, check_against_the_code, ranked
from memwiki.recall.said import Said
from memwiki.text.likeness import Wording
from memwiki.text.words import fold
from memwiki.wiki.names import MANIFEST
from memwiki.wiki.sessions import SPEAKERS

_ASKED = Search(search.ANSWERS, superseded_too=False)
_UNASKED = Search(search.CLAIMED, is_asked=False, superseded_too=False)
_LOOKED_AT_UNASKED, _OF_A_FILE, _WORDS_AROUND_A_NAME = 12, 3, 8
_KNOWN, _CLEARLY_KNOWN, _SURELY_KNOWN = 0.15, 0.35, 0.5
"""Shares of a task's words that one statement has: enough when asked, unasked, and in doubt."""
_LEAST = 0.25
"""Of the best statement's score."""
_FEWEST_WORDS, _MOST_OF_IT = 3, 0.6
_SURPRISE, _SURPRISE_FOR_MOST = 4.5, 1.5
"""The natural logarithm of the odds against a match by chance. Less does for most of a prompt."""
_SMALLEST_SAMPLE = 200
"""Fewer statements cannot show that a word is common."""
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][A-Za-z]+")
_FILE = re.compile(
    r"(?a)(?<![\w./:-])(?:\./)?(/?(?:[\w.-]+/)*[\w-][\w.-]+\.[A-Za-z]\w{0,9})(?![\w/-])"
)
_HIRAGANA = "[\u3040-\u309f]"


def asked_about(
    memory: Memory, text: str, notify: Notify, most: int, page_type: str = ""
) -> list[Match | Said]:
    """In the order to tell them. Any word in common will do for what was said."""
    how = _ASKED._replace(page_type=page_type, depth=max(_ASKED.depth, most))
    question = Question(memory, text, how, notify)
    found = ranked(memory, question, how, notify) if question.terms else []
    matches = [one for one in found if isinstance(one, Match)]
    is_known = _is_known(question, matches[:_LOOKED_AT_UNASKED])
    least = _LEAST * question.best_share(match.words for match in matches[:1])
    kept = [one for one in found if isinstance(one, Said) or (is_known and one.score >= least)]
    return _to_tell(memory, kept[:most])


def _is_known(question: Question, matches: Sequence[Match]) -> bool:
    """Whether the wiki has the subject at all."""
    least = _SURELY_KNOWN if _mentions_unknown_name(question) else _KNOWN
    held = question.held_by(match.words for match in matches)
    return any(
        match.is_close_in_meaning
        or _names_its_page(question, match)
        or question.share(terms) >= (least if len(terms) > 1 else _SURELY_KNOWN)
        for match, terms in zip(matches, held, strict=True)
    )


def _mentions_unknown_name(question: Question) -> bool:
    """A name that memory has never heard of is the best sign of another subject."""
    return any(
        question.counts.get(f'"{name.lower()}"') == 0 for name in _NAME.findall(question.text)
    )


def _names_its_page(question: Question, match: Match) -> bool:
    said = f" {fold(re.sub(r'[?!]', ' ', question.text))} "
    return match.page.type in ("entity", "skill") and f" {fold(match.page.title)} " in said


def clearly_about(memory: Memory, text: str) -> list[Match]:
    """What may be told unasked: judged claims with several rare words, or a file's exact name."""
    question = Question(memory, text, _UNASKED, quiet)
    found = ranked(memory, question, _UNASKED) if question.terms else []
    judged = (one for one in found if isinstance(one, Match) and one.layer.is_judged(one.chunk))
    matches = list(judged)[:_LOOKED_AT_UNASKED]
    least = _SURELY_KNOWN if _mentions_unknown_name(question) else _CLEARLY_KNOWN

    def is_clear(match: Match, held: set[str]) -> bool:
        if _names_its_page(question, match) and " " in fold(match.page.title):
            return match.page.kind != "repo"
        # A long prompt has many sets of words that could match by chance.
        size = max(question.size, _SMALLEST_SAMPLE)
        chances = size * math.comb(len(question.weights), len(held))
        odds = sum(math.log(1 + size / (question.counts[term] + 1)) for term in held)
        weight = sum(map(question.weights.__getitem__, held))
        is_most = weight >= _MOST_OF_IT * sum(question.weights.values())
        is_telling = odds - math.log(chances) >= (_SURPRISE_FOR_MOST if is_most else _SURPRISE)
        has_enough = _count_words(question, held) >= _FEWEST_WORDS and question.share(held) >= least
        return is_telling and has_enough

    held = question.held_by(match.words for match in matches)
    clear = [match for match, terms in zip(matches, held, strict=True) if is_clear(match, terms)]
    # One of claude-mem's facts seldom makes sense without those beside it.
    observed = {
        (match.page, match.chunk.heading) for match in clear if " › " in match.chunk.heading
    }
    clear = [one for one in matches if one in clear or (one.page, one.chunk.heading) in observed]
    told = _to_tell(memory, [*clear, *_about_files(memory, question.text)])
    return [one for one in told if isinstance(one, Match)]


def _count_words(question: Question, held: set[str]) -> int:
    """A script with no spaces is searched by pairs of characters, and pairs in a row are one word.

    A long row is several, unless it is an ending.
    """
    rows, last = list[str](), ""
    for term in (term.strip('"*') if term in held else "" for term in question.weights):
        if term and last and not term.isascii() and len(last) == 2 and last[1] == term[0]:
            rows[-1] += term[1:]
        elif term:
            rows.append(term if not term.isascii() and len(term) <= 2 else "")
        last = term
    return sum(max(1, len(re.sub(_HIRAGANA, "", row)) // 2) if row else 1 for row in rows)


def _about_files(memory: Memory, text: str) -> Iterator[Match]:
    layer = memory.home
    for name in list(dict.fromkeys(_FILE.findall(text[:4000])))[:5]:
        naming, resting = statements.about_file(layer.index, name, _LOOKED_AT_UNASKED)
        # A longer prompt says what it wants with the file, and then only a trap is sure to matter.
        is_short = len(text.split()) <= _WORDS_AROUND_A_NAME
        chunks = [c for c in naming if is_short or (c.heading != MANIFEST and c.meaning != "lead")]
        chunks += [chunk for chunk in resting if is_short or chunk.meaning == "gotchas"]
        for chunk in list(filter(layer.is_judged, dict.fromkeys(chunks)))[:_OF_A_FILE]:
            yield Match(layer, lookup.page_of(layer.index, chunk), chunk, 0)


def _to_tell(memory: Memory, found: Sequence[Match | Said]) -> list[Match | Said]:
    """Those that hold, each once."""
    check_against_the_code(memory, found)
    standing = (one for one in _with_drift_marks(found) if isinstance(one, Said) or _holds(one))
    return list(_without_repeats(map(_whole, standing)))


def _with_drift_marks(found: Sequence[Match | Said]) -> Iterator[Match | Said]:
    """A drifted claim is left out, but the turn that gave it tells the same."""
    quotes = [
        Wording(words)
        for one in found
        if isinstance(one, Match) and one.layer.verdicts.has_drifted(one.chunk)
        for words in evidence.words_quoted_by(one.layer.index, one.chunk.claim, "")
    ]
    windows = (one.window for one in found if quotes and isinstance(one, Said))
    turns = {(w.conversation, w.turn) for w in windows if any(map(Wording(w.text).has, quotes))}
    for one in found:
        if isinstance(one, Said) and (one.window.conversation, one.window.turn) in turns:
            marked = one.window.text + Verdict(DRIFTED).mark
            yield one._replace(window=one.window._replace(text=marked))
        else:
            yield one


def _holds(match: Match) -> bool:
    """A mere quote only says again what its claim does."""
    layer, page, chunk, *_ = match
    is_a_quote = chunk.meaning in SPEAKERS and not evidence.editors_that_copied(
        layer.index, page.path
    )
    return not is_a_quote and layer.holds(chunk)


def _without_repeats(found: Iterable[Match | Said]) -> Iterator[Match | Said]:
    """Only the very same words are a repeat."""
    told: set[tuple[str, ...]] = set()
    for one in found:
        words = tuple(Wording(one.window.text if isinstance(one, Said) else one.chunk.text).words)
        if words not in told:
            told.add(words)
            yield one


def _whole(one: Match | Said) -> Match | Said:
    """A step stands for all the steps of its procedure, in their order, each with its own mark."""
    if isinstance(one, Said) or one.chunk.meaning != "steps":
        return one
    if len(steps := statements.steps_with(one.layer.index, one.chunk)) < 2:
        return one
    one.layer.verdicts.check(steps)
    numbered = (f"{n}. {step.text}{one.layer.mark(step)}" for n, step in enumerate(steps, 1))
    return one._replace(chunk=steps[0]._replace(text="\n- ".join(numbered), claim=""))
