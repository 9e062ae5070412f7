"""The offline editor. It needs no model, gives the same result every time, and prefers silence.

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
from memwiki.editors.noise import is_noise, is_trap, lasting_facts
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
from memwiki.text.words import PLACEHOLDER_LEADS, STOP_WORDS, fold
from memwiki.wiki.body import GOTCHAS, OPEN, STEPS
from memwiki.wiki.names import REASONS
from memwiki.wiki.sessions import SUMMARY_LABELS

_BATCH_SIZE = 500
_BATCH_CHARS, _REASONS_A_SESSION = 600_000, 3
_OF_A_COMMIT = "commit"
"""The type of the row that stands for a commit's reason."""
_PROCEDURE = re.compile(
    r"^how to\b|\b(?:procedure|runbook|checklist|step-by-step)\b", re.IGNORECASE
)
_STEP_NUMBER = re.compile(r"^(?:step )?\d+[.):] ", re.IGNORECASE)
_CONSEQUENCE = re.compile(
    r"\b(?:consequence|trade-?off|as a result|this means|downside|cost)", re.I
)
_NOTHING_OPEN = re.compile(
    r"\W*(?:none|n/a|nothing|no (?:further|more|next|remaining|open))\b", re.I
)
_NOUN = r"(?: \(\w+\))?(?:(?: \w+)? (?:module|workflow|service|package|component|library|tool))?"
# A verb in the present that says what a thing is for. These others only give a detail.
_DOES = (
    r"(?!\w*(?:ss|us|is)\b|(?:was|has|does|contains|includes|needs|requires|uses|states|"
    r"modules|workflows|services|packages|components|tools|agents|files|tests)\b)[a-z]{3,}s"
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
        kept = [*(row for row in every if not is_noise(row)), *reasons]
        if not kept:
            return Edit(operations, "offline", is_verbatim=True)
        subjects = Subjects(self._index, self._tracked, [*every, *reasons])
        filed: dict[Subject, list[Row]] = {}
        for observation in kept:
            if not _has_own_page(observation):
                filed.setdefault(subjects.choose(observation), []).append(observation)
        for observation in filter(_has_own_page, kept):
            operations += _own_page(observation, subjects)
        filed.setdefault(subjects.project(), [])
        for subject, observations in filed.items():
            described = list(self._describe(subject, observations, kept))
            lead = "".join(description.lead for description in described)
            operations += [*described, *self._file(subject, observations, subjects, lead)]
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

    def _describe(self, subject: Subject, own: list[Row], kept: list[Row]) -> Iterator[Describe]:
        page = lookup.page_named(self._index, subject.title)
        lead, source = _definition(subject, kept if subject.kind == "repo" else own)
        if page and page.lead and not (lead and page.lead.startswith(PLACEHOLDER_LEADS)):
            return
        yield Describe(
            evidence=((source or (own or kept)[0]).key,),
            page=subject.title,
            type=subject.type,
            kind=subject.kind,
            lead=lead
            or (
                f"Notes on `{subject.place}`."
                if subject.place and kept[0].type != _OF_A_COMMIT
                else ""
            ),
            identifiers={"path": subject.place} if subject.place else {},
        )

    def _file(
        self, subject: Subject, observations: list[Row], subjects: Subjects, lead: str
    ) -> Iterator[Operation]:
        page = lookup.page_named(self._index, subject.title)
        lead = lead or (page.lead if page else "")
        for observation in observations:
            facts = [fact for fact in lasting_facts(observation) if _sentence(fact) != lead]
            section = (GOTCHAS, observation.title) if is_trap(observation) else (observation.title,)
            section = ("Notes",) if observation.type == AGENT_NOTE else section
            if observation.type == _OF_A_COMMIT:
                # Most are of faults that are mended, and so no gotchas for every session's brief.
                facts, section = list(observation.facts), (REASONS,)
            for fact in _linked(facts, subject.title, subjects):
                yield Add(
                    evidence=(observation.key,), page=subject.title, section=section, text=fact
                )


def _has_own_page(observation: Row) -> bool:
    is_procedure = _PROCEDURE.search(observation.title) and len(observation.facts) > 1
    return observation.type == "decision" or bool(is_procedure)


def _own_page(observation: Row, subjects: Subjects) -> Iterator[Operation]:
    """A decision as a short record, or a procedure as steps."""
    evidence, title = (observation.key,), shorten(observation.title, 120)
    is_decision = observation.type == "decision"
    page_type = "decision" if is_decision else "skill"
    yield Describe(
        evidence=evidence, page=title, type=page_type, lead=_sentence(observation.subtitle)
    )
    claims = []
    if observation.facts and observation.narrative:
        claims.append(("Context", " ".join(sentences(observation.narrative)[:3])))
    for fact in lasting_facts(observation):
        if is_decision:
            claims.append(("Consequences" if _CONSEQUENCE.search(fact) else "Decision", fact))
        else:
            claims.append((STEPS, _STEP_NUMBER.sub("", fact)))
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


def _definition(subject: Subject, observations: list[Row]) -> tuple[str, Row | None]:
    """A sentence that says what the subject is or does: its name, then a verb in the present."""
    texts = [
        (text, observation)
        for observation in observations
        if not is_trap(observation) and observation.type != _OF_A_COMMIT
        for text in (*observation.facts, observation.subtitle, *sentences(observation.narrative))
        if len(text) < 300
    ]
    words = fold(subject.title).split()
    # A repository's name often has prefixes that nobody says, and an abbreviation that all do.
    starts = range(max(1, len(words) - 1) if subject.kind == "repo" else 1)
    name = "|".join("[ _./-]".join(map(re.escape, words[start:])) for start in starts)
    abbreviated = re.compile(rf"(?i:\b(?:{name})) \(([A-Z]{{2,6}})\)")
    name = "|".join([name, *{m[1] for text, _ in texts if (m := abbreviated.search(text))}])
    for verb in (r"(?:is|are)(?: \w+ed as)? (?:an?|the)", _DOES) if subject.type != "topic" else ():
        pattern = re.compile(rf"(?i:(?:the )?(?:{name}){_NOUN}) {verb} (?=\w.{{20}})")
        for text, observation in texts:
            if pattern.match(text):
                return _sentence(text), observation
    return "", None


def _sentence(text: str) -> str:
    return f"{text}." if text[-1:].isalnum() or text.endswith(")") else text


def _summary(session: list[Row]) -> Summarize:
    evidence = tuple(observation.key for observation in session)
    summaries = [observation for observation in session if observation.type == SUMMARY]
    if not summaries:
        weight = Counter(
            {o.title: (not is_noise(o)) * 100 + len(o.facts) for o in reversed(session)}
        )
        title = (
            "Notes from agents" if session[0].type == AGENT_NOTE else weight.most_common(1)[0][0]
        )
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
