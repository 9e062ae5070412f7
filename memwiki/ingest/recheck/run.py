"""One recheck: by the chosen model, by hand or unattended, or by an agent that answers prompts."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial

from memwiki.editors.answer import portable_schema
from memwiki.editors.checks import RefusedError
from memwiki.errors import MemwikiError, Notify
from memwiki.index.database import Index, open_index, with_index
from memwiki.ingest.options import Options
from memwiki.ingest.recheck.answers import Ruling, Rulings, parse_answers, prompt_named_in, settle
from memwiki.ingest.recheck.questions import RecheckQuestion, batches, prompt_for, queue
from memwiki.ingest.unattended import may_write
from memwiki.llm.models import Models, destination
from memwiki.llm.provider import BatchError, Request, assumed_window
from memwiki.publish.writer import Writer, writing
from memwiki.store.files import State
from memwiki.store.journal import editing_lock
from memwiki.store.settings import load_configuration, load_instructions
from memwiki.store.workspace import Workspace
from memwiki.text.prose import counted, shorten
from memwiki.wiki.claims import digest

_MOST_UNATTENDED = 60
"""So that a first run leaves tokens for the day's sessions."""
_ASKED = "prompt"


@dataclass
class Rechecked:
    done: list[str] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)
    claims: int = 0
    """These two are of a dry run."""
    stopped: str = ""
    writer: Writer | None = None


class Recheck:
    def __init__(self, workspace: Workspace, options: Options, notify: Notify) -> None:
        if not (code := workspace.code):
            raise MemwikiError("--recheck needs the code's git repository, and this wiki has none.")
        self._workspace, self._options, self._notify = workspace, options, notify
        self._configuration = load_configuration(workspace, notify, options.provider, options.model)
        self._settings = self._configuration.settings
        default = code.default_branch()
        # All branches share a wiki on its own branch, so one that is not merged has no say in it.
        is_aside = workspace.on_own_branch and f"refs/heads/{code.branch()}" not in default
        self._ref = default[0] if default and (options.unattended or is_aside) else ""
        self._reader = "reply" if options.is_asked else self._settings.model
        self._answered = State(workspace.cache / "unsettled.json", notify)
        self._instructions = load_instructions(workspace, "recheck.md")
        self._result = Rechecked()

    def may_run_unattended(self) -> bool:
        """A wiki among the code tells of the branch that is checked out."""
        workspace, repository = self._workspace, self._workspace.wiki_repository()
        is_of_the_default = workspace.on_own_branch or (
            repository and repository.is_on_default_branch()
        )
        is_allowed = may_write(workspace, repository, self._settings, self._options)
        return bool(
            self._settings.provider != "offline" and self._ref and is_of_the_default and is_allowed
        )

    def dry_run(self) -> Rechecked:
        found = with_index(self._workspace, self._notify, self._open_questions, write=False)
        prompts = map(prompt_for, batches(found, assumed_window(self._settings)))
        return Rechecked(prompts=list(prompts), claims=len(found))

    def next_prompt(self) -> str:
        """Empty where no claim waits."""
        batch, name = with_index(self._workspace, self._notify, self._first_batch)
        if not batch:
            return ""
        self._answered.save(**{_ASKED: name})
        opening = f'Begin the object with "prompt": "{name}".'
        return f"{self._instructions}\n{opening}\n\n{prompt_for(batch)}"

    def take_reply(self, reply: str) -> Rechecked:
        with self._writing() as (index, writer):
            batch, name = index.attempt(self._first_batch)
            named = prompt_named_in(reply) or self._answered.text(_ASKED)
            if not batch or named != name:
                raise MemwikiError(
                    "No such prompt is waiting for a reply, so nothing was written.\n"
                    "Run `memwiki consolidate --recheck --prompt`, and answer that."
                )
            answers = parse_answers(reply, len(batch))
            if not answers:
                raise MemwikiError("Nothing was written: the reply has no list `verdicts`.")
            self._settle(batch, answers, self._options.model or "reply", index, writer)
        return self._result

    def run(self) -> Rechecked:
        settings, workspace, unattended = self._settings, self._workspace, self._options.unattended
        if settings.provider == "offline":
            raise MemwikiError("--recheck needs a model. Give --provider and --model.")
        with (
            self._writing() as (index, writer),
            closing(
                Models(workspace, settings, self._notify, "consolidate", unattended=unattended)
            ) as models,
        ):
            found = index.attempt(self._open_questions)
            if found := found[:_MOST_UNATTENDED] if unattended else found:
                claims = counted(len(found), "claim")
                self._notify(
                    f"Sending {claims}, with redacted lines of code, to {destination(settings)}."
                )
                for batch in batches(found, models.window()):
                    self._ask(batch, models, index, writer)
        return self._result

    def _ask(
        self, batch: Sequence[RecheckQuestion], models: Models, index: Index, writer: Writer
    ) -> None:
        """A model that cannot answer for several claims is asked about each."""
        request = Request(self._instructions, prompt_for(batch), portable_schema(Rulings))
        try:
            with writer.unlocked():
                answers, editor = models.ask(request, partial(parse_answers, count=len(batch)))
        except BatchError as error:
            answers, editor = {}, ""
            self._notify(f"No verdict on {counted(len(batch), 'claim')}: {error}")
        if answers or not batch[1:]:
            self._settle(batch, answers, editor or self._settings.provider, index, writer)
        else:
            for question in batch:
                self._ask([question], models, index, writer)

    def _settle(
        self,
        batch: Sequence[RecheckQuestion],
        answers: dict[str, Ruling],
        editor: str,
        index: Index,
        writer: Writer,
    ) -> None:
        _check_may_write(writer, self._options)
        for number, question in enumerate(batch, 1):
            outcome = "stays in doubt: the reply has no verdict on it"
            if answer := answers.get(f"c{number}"):
                try:
                    outcome = settle(question, answer, editor, index, writer)
                except RefusedError as error:
                    outcome = f"stays in doubt: {error}"
                self._answered.save(**{question.claim.claim: self._reader + question.state})
            said = shorten(question.claim.text, 70)
            self._result.done.append(f"{question.page.path}: “{said}” {outcome}")

    def _open_questions(self, index: Index) -> list[RecheckQuestion]:
        """One that has had a verdict is asked again once its lines change, or of another model."""
        found = queue(index, self._configuration.redactor, self._notify, self._ref)
        return [q for q in found if self._answered.text(q.claim.claim) != self._reader + q.state]

    def _first_batch(self, index: Index) -> tuple[list[RecheckQuestion], str]:
        """With an id that changes with anything that it shows."""
        batch = next(batches(self._open_questions(index), assumed_window(self._settings)), [])
        return batch, digest(prompt_for(batch))[:8]

    @contextmanager
    def _writing(self) -> Iterator[tuple[Index, Writer]]:
        """What was settled before a failure is committed."""
        workspace, job, notify = self._workspace, "consolidate --recheck", self._notify
        with (
            editing_lock(workspace, job, notify),
            writing(workspace, job, notify, self._configuration) as writer,
            open_index(workspace, notify) as index,
        ):
            _check_may_write(writer, self._options)
            self._result.writer = writer
            try:
                yield index, writer
            except MemwikiError as error:
                self._result.stopped = str(error)
            finally:
                writer.commit()


def _check_may_write(writer: Writer, options: Options) -> None:
    if waiting := writer.why_wait(options.unattended):
        raise MemwikiError(f"Not rechecking now: {waiting}.")
