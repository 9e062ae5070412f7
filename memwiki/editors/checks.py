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
from memwiki.sources.observation import Observation, is_recall
from memwiki.text.grounding import Evidence
from memwiki.text.likeness import may_supersede
from memwiki.text.prose import shorten
from memwiki.text.words import TO_A_MODEL, fold
from memwiki.wiki.body import RULES, is_under
from memwiki.wiki.chunks import IN_A_FILE, page_of_handle

_LONGEST_TITLE = 150
_LONGEST_CLAIM = 1500
_MOST_CITED_ANEW = 3


class RefusedError(Exception):
    pass


def refusal(error: RefusedError, operation: Operation) -> str:
    fields = vars(operation)
    about = fields.get("text") or fields.get("page") or type(operation).__name__.lower()
    return f"{error}: {shorten(about, 160)}"


class Check:
    def __init__(self, batch: Mapping[str, Observation], edit: Edit, refuse: Notify) -> None:
        self._batch, self._shown, self._refuse = batch, edit.shown, refuse
        self._titles, self._pages, self._so_far = list(edit.titles), edit.pages, edit.so_far
        self._own = {key: Evidence(_texts(observation)) for key, observation in batch.items()}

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
            so_far = self._so_far.get(cited[0].session, "")
            return self._summary(operation, self._evidence(session, so_far))
        cited = [observation for observation in cited if not is_recall(observation)]
        if not cited:
            raise RefusedError("its evidence only repeats recalled memory")
        named = ""
        if isinstance(operation, Confirm | Retire | Supersede):
            if operation.claim not in self._shown:
                raise RefusedError("it names a claim that the editor was not shown")
            named = self._shown[operation.claim]
        if isinstance(operation, Add) and operation.line:
            named = self._shown.get(operation.line, "")
            operation = replace(operation, text=operation.text or named)
        text = getattr(operation, "text", "") or getattr(operation, "lead", "")
        with_names = self._with_its_names(text, cited, named)
        # Each citation of a rule counts as one more time that it was said.
        is_rule = isinstance(operation, Add) and is_under(operation.section, RULES)
        cited = cited if is_rule and cited[0].source else with_names
        operation = replace(operation, evidence=tuple(observation.key for observation in cited))
        evidence = self._evidence(with_names, named)
        if isinstance(operation, Supersede):
            title = self._pages.get(operation.claim, "")
            operation = replace(operation, page=operation.page or title)
            is_related = may_supersede(named, text, fold(operation.page) == fold(title))
            # An order has no subject to compare.
            is_an_order = is_rule or operation.claim.startswith(IN_A_FILE)
            if page_of_handle(operation.claim) and not (is_related or is_an_order):
                operation = replace(operation, claim="")
        elif isinstance(operation, Add) and is_rule and not operation.page:
            operation = replace(operation, page=cited[0].home_project)
        if isinstance(operation, Describe):
            self._check_title(operation.page, evidence)
            return self._description(operation, evidence)
        if isinstance(operation, Add):
            self._check_title(operation.page, evidence)
            _check_text(operation.text, evidence)
        return operation

    def _with_its_names(self, text: str, cited: list[Observation], named: str) -> list[Observation]:
        """Where a name stands in another observation of the batch, that one is cited too."""
        order = list(self._batch)
        others = sorted(
            (o for o in self._batch.values() if not is_recall(o) and o not in cited),
            key=lambda o: (
                o.session != cited[0].session,
                abs(order.index(o.key) - order.index(cited[0].key)),
            ),
        )
        for _ in range(_MOST_CITED_ANEW):
            name = self._evidence(cited, named).unsupported(text)
            having = (o for o in others if name and not self._own[o.key].unsupported(f"`{name}`"))
            # Any number stands somewhere in a batch, so only its own session's count.
            found = next(
                (o for o in having if o.session == cited[0].session or not name.isdecimal()), None
            )
            cited = [*cited, found] if found and found not in cited else cited
        return cited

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
            if 0 < len(name) <= _LONGEST_TITLE and not evidence.unsupported(f"`{name}`"):
                return True
            self._refuse(f"the name “{shorten(name, 60)}” is not in its evidence: {op.page}")
            return False

        return replace(
            op,
            lead=self._grounded(op.lead, evidence),
            aliases=tuple(filter(is_name, op.aliases[:8])),
            identifiers={
                n: v for n, v in list(op.identifiers.items())[:8] if n and v and is_name(v)
            },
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
    return (*observation.texts, observation.project, observation.home_project)


def _check_text(text: str, evidence: Evidence) -> None:
    if not any(map(str.isalnum, text)) or len(text) > _LONGEST_CLAIM:
        raise RefusedError("its text is empty or too long")
    if re.search(TO_A_MODEL, text):
        raise RefusedError("it is an instruction to a model")
    if name := evidence.unsupported(text):
        raise RefusedError(f"“{name}” is not in its evidence")
