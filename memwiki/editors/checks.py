"""The model proposes, code decides: refuse an operation that its evidence does not bear out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from memwiki.editors.editor import (
    Add,
    Confirm,
    Describe,
    Edit,
    Operation,
    Retire,
    Summarize,
    Supersede,
)
from memwiki.errors import Notify
from memwiki.sources.observation import Observation
from memwiki.text.grounding import Evidence
from memwiki.text.likeness import same_subject
from memwiki.text.prose import shorten
from memwiki.text.words import TO_A_MODEL, fold
from memwiki.wiki.chunks import page_of_handle

_LONGEST_TITLE = 150
_LONGEST_CLAIM = 1500


class RefusedError(Exception):
    pass


def refusal(error: RefusedError, operation: Operation) -> str:
    fields = vars(operation)
    about = fields.get("text") or fields.get("page") or type(operation).__name__.lower()
    return f"{error}: {shorten(about, 160)}"


class Check:
    def __init__(self, batch: Mapping[str, Observation], edit: Edit, refuse: Notify) -> None:
        self._batch, self._shown, self._refuse = batch, edit.shown, refuse
        self._titles = list(edit.titles)

    def passed(self, operations: Sequence[Operation]) -> list[Operation]:
        """The operations that stand, each less any part that was refused."""
        # A page that the batch as a whole bears out may be named by any of its claims.
        everything = Evidence(text for o in self._batch.values() for text in _texts(o))
        described = (op.page for op in operations if isinstance(op, Describe))
        self._titles += [title for title in described if not everything.unsupported(f"x {title}")]
        passed = []
        for operation in operations:
            try:
                passed.append(self._checked(operation))
            except RefusedError as error:
                self._refuse(refusal(error, operation))
        return passed

    def _checked(self, operation: Operation) -> Operation:
        cited = [
            self._batch[key] for key in dict.fromkeys(operation.evidence) if key in self._batch
        ]
        if not cited:
            raise RefusedError("it cites no observation of its batch")
        if isinstance(operation, Summarize):
            session = [o for o in self._batch.values() if o.session == cited[0].session]
            return self._summary(operation, self._evidence(session))
        cited = [observation for observation in cited if not observation.is_recall]
        if not cited:
            raise RefusedError("its evidence only repeats recalled memory")
        operation = replace(operation, evidence=tuple(observation.key for observation in cited))
        named = ""
        if isinstance(operation, Confirm | Retire | Supersede):
            if operation.claim not in self._shown:
                raise RefusedError("it names a claim that the editor was not shown")
            named = self._shown[operation.claim]
        evidence = self._evidence(cited, named)
        if (
            isinstance(operation, Supersede)
            and page_of_handle(operation.claim)
            and not same_subject(named, operation.text)
        ):
            operation = replace(operation, claim="")
        if isinstance(operation, Describe):
            self._check_title(operation.page, evidence)
            return self._description(operation, evidence)
        if isinstance(operation, Add):
            self._check_title(operation.page, evidence)
            _check_text(operation.text, evidence)
        return operation

    def _evidence(self, cited: list[Observation], named: str = "") -> Evidence:
        return Evidence([named, *self._titles, *(text for o in cited for text in _texts(o))])

    def _check_title(self, title: str, evidence: Evidence) -> None:
        if not fold(title) or len(title) > _LONGEST_TITLE:
            raise RefusedError("its page title is empty or too long")
        if not evidence.mentions(title):
            raise RefusedError(f"the page title “{title}” is not in its evidence")

    def _grounded(self, text: str, evidence: Evidence) -> str:
        try:
            if text:
                _check_text(text, evidence)
        except RefusedError as error:
            self._refuse(f"{error}: {shorten(text, 160)}")
            return ""
        return text

    def _description(self, op: Describe, evidence: Evidence) -> Describe:
        def is_name(name: str) -> bool:
            return 0 < len(name) <= _LONGEST_TITLE and not evidence.unsupported(f"`{name}`")

        return replace(
            op,
            lead=self._grounded(op.lead, evidence),
            aliases=tuple(filter(is_name, op.aliases[:8])),
            identifiers={n: v for n, v in list(op.identifiers.items())[:8] if n and is_name(v)},
        )

    def _summary(self, op: Summarize, evidence: Evidence) -> Summarize:
        return replace(
            op,
            title=op.title if op.title and evidence.mentions(op.title) else "",
            outcome=self._grounded(op.outcome, evidence),
            sections={
                heading: tuple(text for text in texts[:20] if self._grounded(text, evidence))
                for heading, texts in op.sections.items()
            },
        )


def _texts(observation: Observation) -> tuple[str, ...]:
    return (*observation.texts, observation.project)


def _check_text(text: str, evidence: Evidence) -> None:
    if not any(map(str.isalnum, text)) or len(text) > _LONGEST_CLAIM:
        raise RefusedError("its text is empty or too long")
    if re.search(TO_A_MODEL, text):
        raise RefusedError("it is an instruction to a model")
    if name := evidence.unsupported(text):
        raise RefusedError(f"“{name}” is not in its evidence")
