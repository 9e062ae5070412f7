"""Batch after batch, each one written before the next."""

import time
from contextlib import nullcontext

from memwiki.editors.editor import Edit, Editor
from memwiki.editors.offline import OfflineEditor
from memwiki.errors import MemwikiError, Progress
from memwiki.index import evidence, lookup
from memwiki.index.database import Index
from memwiki.ingest import first_pass
from memwiki.ingest.batch import Outcome, batches, edit_batch
from memwiki.ingest.options import Options
from memwiki.ingest.personal import file_personal_rules
from memwiki.ingest.report import Report
from memwiki.ingest.set_aside import SetAside
from memwiki.llm.models import Models
from memwiki.llm.provider import BatchError
from memwiki.publish.run import publish
from memwiki.publish.writer import Writer
from memwiki.sources.observation import Observation
from memwiki.text.prose import counted

_FAILURES_IN_A_ROW = 4
_STALE_SECONDS = 2.0
_BACKFILL, _BACKFILL_SECONDS = 500, 2.0
"""In a run of more observations than this, batches that end within this time share a commit."""


class Editing:
    def __init__(
        self, writer: Writer, index: Index, options: Options, report: Report, aside: SetAside
    ) -> None:
        self._writer, self._index, self._options = writer, index, options
        self._report, self._aside, self._failures = report, aside, 0
        self._refreshed = self._committed = time.monotonic()
        self._pause, self._owes_commit, self._touched = 0.0, False, set[str]()
        self._revisions: dict[str, int | None] = {}
        self._models: Models | None = None

    def run(self, waiting: list[Observation], models: Models | None, progress: Progress) -> None:
        writer, index, report = self._writer, self._index, self._report
        editor: Editor
        if self._options.is_asked:
            from memwiki.ingest.replies import GivenReply

            given = GivenReply(index, writer.configuration, self._options)
            self._ingest(given, waiting)
            if report.ingested:
                given.mark_used()
            return
        if models:
            from memwiki.editors.llm import LlmEditor

            noun = "redacted prompt" if self._options.rules_first else "redacted observation"
            writer.notify(f"Sending {counted(len(waiting), noun)} to {report.editor}.")
            self._models, self._revisions = models, {o.key: self._revision(o) for o in waiting}
            redone = {o.key for o in waiting} if self._options.redo else ()
            hidden = index.attempt(lambda _: evidence.to_be_redone(index, redone))
            editor = LlmEditor(index, models, writer.configuration, hidden)
        else:
            editor = OfflineEditor(index, writer.configuration.redactor)
            self._tell_of_unwritable_pages()
        self._pause = _BACKFILL_SECONDS if len(waiting) > _BACKFILL else 0
        try:
            for batch in batches(waiting, editor.fitting):
                progress(report.ingested + len(report.set_aside), report.pending)
                self._ingest(editor, batch)
        finally:
            if self._owes_commit and not report.waiting:
                writer.commit()

    def _tell_of_unwritable_pages(self) -> None:
        pages = self._index.attempt(lookup.unwritable_pages)
        for page in [page for page in pages if page.type != "session"][:3]:
            self._writer.notify(
                f"{page.path} cannot be written ({page.problem}), so what belongs there goes on "
                "another page. See `memwiki lint`."
            )

    def _ingest(self, editor: Editor, batch: list[Observation]) -> None:
        """A batch that fails is halved until the observation at fault stands alone."""
        if (report := self._report).waiting:
            return
        if not (batch := self._still_pending(batch)):
            return
        try:
            with self._writer.unlocked() if self._models else nullcontext():
                edit = editor.edit(batch)
            self._failures = 0
            if not self._may_write():
                return
            if len(left := self._still_pending(batch)) < len(batch):
                self._ingest(editor, left)
                return
            outcome = self._applied(edit, batch)
        except BatchError as error:
            if len(batch) == 1:
                self._give_up_on(batch[0], error)
                return
            self._ingest(editor, batch[: len(batch) // 2])
            self._ingest(editor, batch[len(batch) // 2 :])
            return
        publish(self._writer, outcome.changeset, self._index, commit="later")
        self._report.ingested += len(batch) - len(outcome.blocked)
        self._report.refusals += outcome.refusals
        self._report.removed += outcome.removed
        if self._models and outcome.refusals:
            self._models.note_refused(len(outcome.refusals))
        for page in outcome.pages:
            if page.path not in self._touched:
                self._touched.add(page.path)
                (report.created if page.base is None else report.updated).append(page.path)
        for observation in batch:
            self._aside.reasons.pop(observation.key, None)
            if observation.key in outcome.blocked:
                self._set_aside(observation, outcome.blocked[observation.key])
        self._owes_commit = time.monotonic() < self._committed + self._pause
        if not self._owes_commit:
            self._writer.commit()
            self._committed = time.monotonic()

    def _applied(self, edit: Edit, batch: list[Observation]) -> Outcome:
        writer, options = self._writer, self._options
        (settings, team, _), keeps_lists = writer.configuration, writer.keeps_lists
        edit = first_pass.only_rules(edit) if options.rules_first else edit
        edit = file_personal_rules(writer, edit, batch, options)
        outcome = self._index.attempt(
            lambda index: edit_batch(index, edit, batch, keeps_lists, team, options.review)
        )
        if options.rules_first and (read := [o for o in batch if o.key not in outcome.blocked]):
            first_pass.note_read(outcome.changeset, read, first_pass.reader_of(settings, options))
        return outcome

    def _may_write(self) -> bool:
        """The user may have done anything while the model was thinking."""
        writer = self._writer
        self._report.waiting = writer.why_wait(self._options.unattended)
        if writer.deferred and not self._report.waiting:
            writer.mend_after_stash_or_reset()
        is_stale = time.monotonic() - self._refreshed > _STALE_SECONDS
        if is_stale or writer.others_wrote:
            self._index.attempt(Index.refresh)
            self._refreshed, writer.others_wrote = time.monotonic(), False
        return not self._report.waiting

    def _revision(self, observation: Observation) -> int | None:
        record = self._index.attempt(lambda index: evidence.record_of(index, observation.key))
        return record and record.rev

    def _still_pending(self, batch: list[Observation]) -> list[Observation]:
        """Less what has been ingested or forgotten by others since this run began."""
        if not self._revisions:
            return batch
        left = [o for o in batch if self._revision(o) in (None, self._revisions[o.key])]
        self._report.pending -= len(batch) - len(left)
        return left

    def _set_aside(self, observation: Observation, cause: str) -> None:
        cause = self._writer.configuration.redactor.text(cause)
        self._aside.add(
            observation.key, reason := f"{observation.date} “{observation.title}”: {cause}"
        )
        self._report.set_aside.append(reason)

    def _give_up_on(self, observation: Observation, error: BatchError) -> None:
        self._failures += self._options.unattended or observation.key not in self._aside.reasons
        self._set_aside(observation, str(error))
        if self._failures >= _FAILURES_IN_A_ROW:
            cause = self._writer.configuration.redactor.text(str(error))
            raise MemwikiError(
                f"Stopped: {self._failures} observations in a row failed ({cause}).\n"
                "The rest stays pending. Try another model."
            )
