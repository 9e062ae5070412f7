"""A model rereads doubtful claims beside today's lines, which are taken in as an observation."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from memwiki.drift.anchors import says
from memwiki.drift.check import Check
from memwiki.drift.excerpt import Hunk, excerpt, why_withheld
from memwiki.drift.mentions import NUMBER, Mentions, as_number
from memwiki.drift.source_file import whole_words
from memwiki.drift.verdict import DRIFTED
from memwiki.drift.verdicts import ChunkVerdicts
from memwiki.editors.answer import first_object, portable_schema
from memwiki.editors.editor import Confirm, Edit, Operation, Retire, Summarize, Supersede
from memwiki.errors import MemwikiError, Notify
from memwiki.index import evidence, lookup, statements
from memwiki.index.database import Index, open_index, with_index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.ingest.batch import edit_batch
from memwiki.llm.models import Models, destination
from memwiki.llm.provider import BatchError, NotJsonError, Request
from memwiki.privacy.redactor import Redactor
from memwiki.publish.run import publish
from memwiki.publish.writer import Writer, writing
from memwiki.sources.observation import Row
from memwiki.store.files import State
from memwiki.store.journal import editing_lock
from memwiki.store.settings import load_configuration, load_instructions
from memwiki.store.workspace import Workspace
from memwiki.text.prose import counted, shorten
from memwiki.wiki.claims import digest

_RECHECK = "recheck"


class _Answer(BaseModel):
    reason: str = ""
    verdict: Literal["confirm", "supersede", "retire", "unsure"]
    text: str = ""


class _Question(NamedTuple):
    page: PageRow
    claim: ChunkRow
    prompt: str
    excerpt: Row
    gone: list[str]
    """The claim's words for what the code surely no longer has."""


@dataclass
class Rechecked:
    done: list[str] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)
    """Of a dry run."""
    stopped: str = ""
    writer: Writer | None = None


def recheck(
    workspace: Workspace, notify: Notify, provider: str | None, model: str | None, dry_run: bool
) -> Rechecked:
    configuration = load_configuration(workspace, notify, provider, model)
    settings, _, redactor = configuration
    if not workspace.code:
        raise MemwikiError("--recheck needs the code's git repository, and this wiki has none.")
    unsettled = State(workspace.cache / "unsettled.json", notify)

    def open_questions(index: Index) -> list[_Question]:
        """One is asked again only once its lines change, or of another model."""
        return [
            question
            for question in _questions(index, redactor, notify)
            if unsettled.text(question.claim.claim) != settings.model + question.excerpt.key
            if not evidence.record_of(index, question.excerpt.key)
        ]

    if dry_run:
        questions = with_index(workspace, notify, open_questions, write=False)
        return Rechecked(prompts=[question.prompt for question in questions])
    if settings.provider == "offline":
        raise MemwikiError("--recheck needs a model. Give --provider and --model.")
    with (
        editing_lock(workspace, "consolidate --recheck", notify),
        writing(workspace, "consolidate --recheck", notify, configuration) as writer,
        open_index(workspace, notify) as index,
        closing(Models(workspace, settings, notify, "consolidate")) as models,
    ):
        _check_may_write(writer)
        result, questions = Rechecked(writer=writer), index.attempt(open_questions)
        if questions:
            claims = counted(len(questions), "claim")
            notify(f"Sending {claims}, with redacted lines of code, to {destination(settings)}.")
        try:
            for question in questions:
                is_settled, outcome = _settle(question, index, writer, models)
                if not is_settled:
                    unsettled.save(**{question.claim.claim: settings.model + question.excerpt.key})
                said = shorten(question.claim.text, 70)
                result.done.append(f"{question.page.path}: “{said}” {outcome}")
        except MemwikiError as error:
            result.stopped = str(error)
        finally:
            writer.commit()
    return result


def _check_may_write(writer: Writer) -> None:
    if waiting := writer.why_wait(False):
        raise MemwikiError(f"Not rechecking now: {waiting}.")


def _questions(index: Index, redactor: Redactor, notify: Notify) -> Iterator[_Question]:
    """Only a person ends a rule or their own words. Another branch's claim may hold there."""
    known = ChunkVerdicts(index, None)
    claims = [
        c for c in statements.current_claims(index) if not c.is_human and c.meaning != "rules"
    ]
    known.check(claims)
    claims.sort(key=lambda claim: known.of(claim).level != DRIFTED)
    doubtful = (c for c in claims if known.of(c).cause and not known.of(c).is_elsewhere)
    asked = {claim: statement for claim in doubtful if (statement := known.statement(claim))}
    if not (asked and known.verdicts):
        return
    with known.verdicts.code_for([*asked.values()]) as code:
        history = code.versions.history
        head = history.commits.get(history.head)
        for claim, statement in asked.items():
            check, page = Check(code, statement), lookup.page_of(index, claim)
            cause = check.verdict().cause
            if reason := why_withheld(check, code.versions):
                notify(f"{page.path}: “{shorten(claim.text, 70)}” is not sent, since {reason}.")
                continue
            hunks, cause = excerpt(check), redactor.text(cause)
            # Dated by the commit, so that what a later pull brings counts as a change.
            at = max(head.landed * 1000 if head else 0, statement.at) + 1000
            yield _Question(
                page,
                claim,
                redactor.text(_prompt(page, claim, cause, hunks)),
                _as_observation(claim, cause, hunks, history.head, at, index.workspace.project),
                [change.subject for change in check.changes if change.is_sure and change.subject],
            )


def _prompt(page: PageRow, claim: ChunkRow, cause: str, hunks: list[Hunk]) -> str:
    shown = ("\n".join([f"## {h.path}, from line {h.first}", *h.lines]) for h in hunks)
    return "\n\n".join(
        [
            f"# The claim, on the page {page.title}\n{claim.text} ({claim.date})",
            f"# What the program noticed\n{cause}",
            "# Today's lines" + "\nNone are left." * (not hunks),
            *shown,
        ]
    )


def _as_observation(
    claim: ChunkRow, cause: str, hunks: list[Hunk], commit: str, at: int, project: str
) -> Row:
    code = [" ⏎ ".join(filter(None, map(str.strip, h.lines))).replace("`", "'") for h in hunks]
    return Row(
        key=digest(_RECHECK, claim.claim, cause, *code)[:16],
        at=at,
        type=_RECHECK,
        title=f"The code at {commit[:7]} for claim {claim.claim}",
        session_ids=(f"{_RECHECK}-{commit}",),
        project=project,
        subtitle=cause,
        facts=tuple(f"`{h.path}:{h.first}`: `{c}`" for h, c in zip(hunks, code, strict=True)),
        files_read=tuple(dict.fromkeys(hunk.path for hunk in hunks)),
    )


def _settle(question: _Question, index: Index, writer: Writer, models: Models) -> tuple[bool, str]:
    """Whether the claim is settled, and what became of it."""
    page, claim, prompt, observation, gone = question
    instructions = load_instructions(index.workspace, "recheck.md")
    try:
        request = Request(instructions, prompt, portable_schema(_Answer))
        with writer.unlocked():
            answer, editor = models.ask(request, _parse)
    except BatchError as error:
        return False, f"stays in doubt: {error}"
    if answer.verdict == "unsure":
        return False, "stays in doubt: the lines do not settle it"
    rests_on, settings = (observation.key,), writer.configuration.settings
    text = writer.configuration.redactor.text(answer.text)
    operation: Operation = Retire(evidence=rests_on, claim=claim.claim)
    said, outcome = "", "is retired"
    if answer.verdict == "confirm":
        operation = Confirm(evidence=rests_on, claim=claim.claim)
        said, outcome = claim.text, "is confirmed"
    elif answer.verdict == "supersede":
        operation = Supersede(
            evidence=rests_on, claim=claim.claim, page=page.title, section=(), text=text
        )
        said, outcome = text, f"is superseded by “{shorten(text, 100)}”"
    if kept := [word for word in gone if [*whole_words(said, word)]]:
        return False, f"stays in doubt: the answer keeps `{kept[0]}`, and the code does not"
    if invented := _invented(said, claim.text, observation):
        return False, f"stays in doubt: the answer has `{invented}`, and the code does not"
    title = Summarize(evidence=rests_on, title="Recheck against the code")
    shown, pages = {claim.claim: claim.text}, {claim.claim: page.title}
    edit = Edit([title, operation], editor or settings.provider, shown, [page.title], pages)
    _check_may_write(writer)
    index.attempt(Index.refresh)
    lists, team = writer.keeps_lists, writer.configuration.team
    result = index.attempt(lambda _: edit_batch(index, edit, [observation], lists, team))
    if refused := [*result.refusals, *result.blocked.values()]:
        return False, f"stays in doubt: {refused[0]}"
    # Archived, the page is evidence alone: it is never told as the last session.
    for change in result.pages:
        if change.path.startswith("sessions/") and (session := result.changeset.page(change.path)):
            session.head = session.head.with_value("status", "archived")
    result.changeset.describe(f"recheck: {answer.verdict} claim {claim.claim}")
    publish(writer, result.changeset, index, commit="later")
    return True, outcome


def _invented(text: str, claim: str, excerpt: Row) -> str:
    """A name or number that neither has. Only whole ones count, since code is full of parts."""
    code = (fact.partition("`: `")[2] for fact in excerpt.facts)
    known = "\n".join([claim, excerpt.subtitle, *excerpt.files, *code])
    numbers, said = [as_number(number) for number in NUMBER.findall(known)], Mentions(text)
    lacking = [n.text for n in said.names if not any([*whole_words(known, s)] for s in n.spellings)]
    lacking += [n for n in said.numbers if not any(says(number, n) for number in numbers)]
    return "".join(lacking[:1])


def _parse(reply: str) -> _Answer:
    try:
        return _Answer.model_validate(first_object(reply, _Answer))
    except ValidationError:
        raise NotJsonError from None
