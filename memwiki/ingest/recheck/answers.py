"""A model's verdicts on claims, and what they change in the wiki."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ValidationError

from memwiki.drift.anchors import value_matches
from memwiki.drift.mentions import NUMBER, Mentions, as_number
from memwiki.drift.source_file import whole_words
from memwiki.editors.answer import Text, first_object
from memwiki.editors.checks import RefusedError
from memwiki.editors.editor import Confirm, Edit, Operation, Retire, Summarize, Supersede
from memwiki.index import evidence
from memwiki.index.database import Index
from memwiki.ingest.batch import edit_batch
from memwiki.ingest.recheck.questions import RecheckQuestion, seen_as
from memwiki.llm.provider import NotJsonError
from memwiki.publish.changeset import Changeset
from memwiki.publish.run import publish
from memwiki.publish.writer import Writer
from memwiki.sources.observation import Row
from memwiki.text.prose import shorten

_Verdict = Literal["unsure", "confirm", "supersede", "retire"]


class Ruling(BaseModel):
    claim: Text = "c1"
    reason: Text = ""
    verdict: Annotated[_Verdict, BeforeValidator(lambda value: str(value).strip().lower())]
    text: Text = ""


class Rulings(BaseModel):
    verdicts: list[Ruling]


class _AnyForm(Ruling, Rulings):
    """One claim's verdict may also stand alone."""


def parse_answers(reply: str, count: int) -> dict[str, Ruling]:
    """By the prompt's ids. A flaw in one verdict loses that one alone.

    Empty where one verdict is given for several claims.
    """
    found = first_object(reply, _AnyForm) or {}
    items = found.get("verdicts", [found] if count == 1 else None)
    answers: dict[str, Ruling] = {}
    for item in items if isinstance(items, list) else ():
        try:
            answer = Ruling.model_validate(item)
        except ValidationError:
            continue
        if count == 1 or "claim" in item:
            name = f"c{answer.claim.strip('[]cC ') if count > 1 else 1}"
            if answers.setdefault(name, answer).verdict != answer.verdict:
                answers[name] = Ruling(verdict="unsure")
    if not answers and not ("verdict" in found and count > 1):
        raise NotJsonError
    return answers


def prompt_named_in(reply: str) -> str:
    return str((first_object(reply, _AnyForm) or {}).get("prompt") or "")


def settle(
    question: RecheckQuestion, answer: Ruling, editor: str, index: Index, writer: Writer
) -> str:
    """Gives what became of the claim, or raises RefusedError with why it stays in doubt."""
    if answer.verdict == "unsure":
        raise RefusedError("the lines do not settle it")
    page, claim, observation = question.page, question.claim, question.evidence
    index.attempt(Index.refresh)
    if answer.verdict == "confirm" and not question.level:
        changeset, outcome = index.attempt(lambda _: _noted(question, index)), "is confirmed"
    else:
        text = writer.configuration.redactor.text(answer.text)
        operation, outcome = _operation(question, answer.verdict, text)
        title = Summarize(evidence=operation.evidence, title="Recheck against the code")
        shown, pages = {claim.claim: claim.text}, {claim.claim: page.title}
        edit = Edit([title, operation], editor, shown, [page.title], pages)
        changeset = index.attempt(lambda _: _edited(edit, [observation], index, writer))
    changeset.describe(f"recheck: {answer.verdict} claim {claim.claim}")
    publish(writer, changeset, index, commit="later")
    return outcome


def _noted(question: RecheckQuestion, index: Index) -> Changeset:
    """Nothing marked the claim, so no page changes and no code is published."""
    changeset, claim = Changeset(index.workspace), question.claim.claim
    for key in evidence.keys_of(index, claim)[-1:]:
        changeset.revise(index, key).dismissed[seen_as(claim)] = question.state
    return changeset


def _operation(question: RecheckQuestion, verdict: str, text: str) -> tuple[Operation, str]:
    page, claim, rests_on = question.page, question.claim, (question.evidence.key,)
    if verdict == "retire" or (verdict == "supersede" and page.type == "session"):
        return Retire(evidence=rests_on, claim=claim.claim), "is retired"
    said = claim.text if verdict == "confirm" else text
    if kept := [word for word in question.gone if [*whole_words(said, word)]]:
        raise RefusedError(f"the answer keeps `{kept[0]}`, and the code does not")
    if invented := _invented(said, claim.text, question.evidence):
        raise RefusedError(f"the answer has `{invented}`, and the code does not")
    if verdict == "confirm":
        return Confirm(evidence=rests_on, claim=claim.claim), "is confirmed"
    new = Supersede(evidence=rests_on, claim=claim.claim, page=page.title, section=(), text=text)
    return new, f"is superseded by “{shorten(text, 100)}”"


def _edited(edit: Edit, rows: Sequence[Row], index: Index, writer: Writer) -> Changeset:
    result = edit_batch(index, edit, rows, writer.keeps_lists, writer.configuration.team)
    for refusal in (*result.refusals, *result.blocked.values()):
        raise RefusedError(refusal)
    # Archived, the page is evidence alone: it is never told as the last session.
    for change in (change for change in result.pages if change.path.startswith("sessions/")):
        if (page := result.changeset.page(change.path)) and rows[0].session in page.session_ids:
            page.head = page.head.with_value("status", "archived")
    return result.changeset


def _invented(text: str, claim: str, excerpt: Row) -> str:
    """A name or number that neither has. Only whole ones count, since code is full of parts."""
    code = (fact.partition("`: `")[2] for fact in excerpt.facts)
    known = "\n".join([claim, excerpt.subtitle, *excerpt.files, *code])
    numbers, said = [as_number(number) for number in NUMBER.findall(known)], Mentions(text)
    lacking = [n.text for n in said.names if not any([*whole_words(known, s)] for s in n.spellings)]
    lacking += [n for n in said.numbers if not any(value_matches(number, n) for number in numbers)]
    return "".join(lacking[:1])
