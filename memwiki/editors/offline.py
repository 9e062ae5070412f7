"""The offline editor. It needs no model, and gives the same result every time.

claude-mem's observations are distilled already, so each is filed whole, under its title. Of a
commit it takes the reason. It takes nothing of a conversation, which only a model can judge.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice

from memwiki.editors.commit_reasons import opening_word, reason_in
from memwiki.editors.editor import Add, Describe, Edit, Operation, Summarize
from memwiki.editors.subjects import Subject, Subjects, one_path_a_folder
from memwiki.index import lookup
from memwiki.index.database import Index
from memwiki.index.views import apart_from_namesakes
from memwiki.privacy.redactor import Redactor
from memwiki.sources.observation import (
    AGENT_NOTE,
    SUMMARY,
    Commit,
    Observation,
    Row,
    by_session,
    size_of,
)
from memwiki.text.prose import commit_subject, sentences, shorten
from memwiki.text.words import STOP_WORDS, TO_A_MODEL
from memwiki.wiki.body import GOTCHAS, OPEN, Section
from memwiki.wiki.names import NOTES, REASONS
from memwiki.wiki.sessions import SUMMARY_LABELS

_BATCH_SIZE = 500
_BATCH_CHARS, _REASONS_A_SESSION = 600_000, 3
_DECISION = "decision"
_OF_A_COMMIT = "commit"
"""The type of the row that stands for a commit's reason."""
_STEP_NUMBER = re.compile(r"^(?:step )?\d+[.):] ", re.IGNORECASE)
_CONSEQUENCE = re.compile(
    r"\b(?:consequence|trade-?off|as a result|this means|downside|cost)", re.I
)
_NOTHING_OPEN = re.compile(
    r"\W*(?:none|n/a|nothing|no (?:further|more|next|remaining|open))\b", re.I
)


class OfflineEditor:
    def __init__(self, index: Index, redactor: Redactor) -> None:
        self._index, code = index, index.workspace.code
        folders = one_path_a_folder(code.tracked_files() if code else ())
        self._tracked = [path for path in folders if redactor.text(path) == path]

    def fitting(self, observations: Iterable[Observation]) -> int:
        sizes = accumulate(map(size_of, islice(observations, _BATCH_SIZE)))
        return max(1, sum(size <= _BATCH_CHARS for size in sizes))

    def edit(self, batch: Sequence[Observation]) -> Edit:
        def edited(index: Index) -> Edit:
            with apart_from_namesakes(index, batch[0].home_project):
                return self._edit(batch)

        return self._index.attempt(edited)

    def _edit(self, batch: Sequence[Observation]) -> Edit:
        sessions = by_session(batch)
        rows = [[one for one in session if isinstance(one, Row)] for session in sessions]
        operations: list[Operation] = [_summary(session) for session in rows if session]
        reasons = [row for s in sessions for row in islice(self._reasons(s), _REASONS_A_SESSION)]
        every = [row for session in rows for row in session]
        kept = [*filter(_may_be_filed, every), *reasons]
        if not kept:
            return Edit(operations, "offline", is_verbatim=True)
        subjects = Subjects(self._index, self._tracked, [*every, *reasons])
        filed: dict[Subject, list[Row]] = {}
        for observation in kept:
            if observation.type != _DECISION:
                filed.setdefault(subjects.choose(observation), []).append(observation)
        for decision in (one for one in kept if one.type == _DECISION):
            operations += _decision_record(decision, subjects)
        filed.setdefault(subjects.project(), [])
        for subject, observations in filed.items():
            if not lookup.page_named(self._index, subject.title):
                operations.append(_new_page(subject, (observations or kept)[0]))
            operations += (add for one in observations for add in _filed(one, subject, subjects))
        return Edit(operations, "offline", is_verbatim=True)

    def _reasons(self, session: Sequence[Observation]) -> Iterator[Row]:
        for one in session:
            if isinstance(one, Commit) and (reason := reason_in(one, self._verbs)):
                shared = {name: value for name, value in vars(one).items() if name != "message"}
                yield Row(**shared, type=_OF_A_COMMIT, title=one.title, facts=(reason,))

    @cached_property
    def _verbs(self) -> set[str]:
        code = self._index.workspace.code
        subjects = code.latest_subjects() if code else []
        counts = Counter(opening_word(commit_subject(subject)) for subject in subjects)
        return {word for word, count in counts.items() if count > 1} - STOP_WORDS


def _may_be_filed(row: Row) -> bool:
    """Any other stays on its session's page."""
    is_planted = any(re.search(TO_A_MODEL, text[:2000]) for text in row.texts)
    return not (row.is_recall or row.type == SUMMARY or is_planted)


def _facts_of(row: Row) -> list[str]:
    return list(row.facts) or [row.narrative or row.subtitle or row.title]


def _new_page(subject: Subject, first: Row) -> Describe:
    return Describe(
        evidence=(first.key,),
        page=subject.title,
        type=subject.type,
        kind=subject.kind,
        identifiers={"path": subject.place} if subject.place else {},
    )


def _filed(row: Row, subject: Subject, subjects: Subjects) -> Iterator[Add]:
    for fact in _linked(_facts_of(row), subject.title, subjects):
        yield Add(evidence=(row.key,), page=subject.title, section=_section_for(row), text=fact)


def _section_for(row: Row) -> Section:
    if row.type == AGENT_NOTE:
        return (NOTES,)
    if row.type == _OF_A_COMMIT:  # most are of faults that are mended, and so are no gotchas
        return (REASONS,)
    # The concept `gotcha` is handed out freely, so it counts only where a problem comes first.
    is_a_problem = "gotcha" in row.concepts and row.concepts[0] in ("gotcha", "problem-solution")
    is_a_trap = is_a_problem or row.type in ("bugfix", "security_alert")
    return (GOTCHAS, row.title) if is_a_trap else (row.title,)


def _decision_record(row: Row, subjects: Subjects) -> Iterator[Operation]:
    evidence, title = (row.key,), shorten(row.title, 120)
    yield Describe(evidence=evidence, page=title, type=_DECISION, lead=_sentence(row.subtitle))
    claims = []
    if row.facts and row.narrative:
        claims.append(("Context", " ".join(sentences(row.narrative)[:3])))
    claims += (
        ("Consequences" if _CONSEQUENCE.search(f) else "Decision", f) for f in _facts_of(row)
    )
    claims.sort(key=lambda claim: claim[0] == "Consequences")
    texts = _linked([text for _, text in claims], title, subjects)
    for (heading, _), text in zip(claims, texts, strict=True):
        yield Add(evidence=evidence, page=title, section=(heading,), text=text)


def _linked(facts: list[str], own_title: str, subjects: Subjects) -> Iterator[str]:
    """Link the first mention of another page."""
    seen = {own_title}
    for fact in facts:
        fact = shorten(fact, 1500)
        for name, subject in subjects.named_in(fact) if "`" not in fact and "[" not in fact else ():
            alone = re.search(rf"(?<![^\s(]){re.escape(name)}(?=[,.;:)]?(?:\s|$))", fact)
            if alone and subject.title not in seen and subject.type == "entity" and "[" not in fact:
                seen.add(subject.title)
                fact = f"{fact[: alone.start()]}[[{subject.title}|{name}]]{fact[alone.end() :]}"
        yield fact


def _sentence(text: str) -> str:
    return f"{text}." if text[-1:].isalnum() or text.endswith(")") else text


def _summary(session: list[Row]) -> Summarize:
    evidence = tuple(observation.key for observation in session)
    summaries = [observation for observation in session if observation.type == SUMMARY]
    if not summaries:
        fullest = max(reversed(session), key=lambda row: (_may_be_filed(row), len(row.facts)))
        title = "Notes from agents" if session[0].type == AGENT_NOTE else fullest.title
        return Summarize(evidence=evidence, title=title)
    parts = dict(fact.partition(": ")[::2] for fact in summaries[-1].facts)
    next_steps = parts.get(SUMMARY_LABELS["next_steps"], "")
    lines = [] if _NOTHING_OPEN.match(next_steps) else next_steps.splitlines()
    tasks = [task for line in lines for task in sentences(_STEP_NUMBER.sub("", line.lstrip("-* ")))]
    return Summarize(
        evidence=evidence,
        title=summaries[0].title,
        outcome=shorten(parts.get(SUMMARY_LABELS["completed"], ""), 600),
        sections={OPEN: tuple(shorten(task, 400) for task in tasks[:8])},
    )
