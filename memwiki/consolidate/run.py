"""One consolidation. Each step sees what the steps before it did, and all make one commit."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from memwiki.consolidate import by_model, clutter, long_pages, overview, pruning, skills
from memwiki.consolidate.tidying import Tidying, standing_claims
from memwiki.errors import MemwikiError, Notify
from memwiki.index import lookup
from memwiki.index.database import Index, open_index, with_index
from memwiki.index.schema import PageRow
from memwiki.llm.models import Models, destination
from memwiki.llm.provider import BatchError
from memwiki.publish.changeset import diff_of
from memwiki.publish.listings import update_index_and_lists
from memwiki.publish.relink import is_linked_by_hand, mend_broken_links
from memwiki.publish.run import publish
from memwiki.publish.wiki_map import WikiMap
from memwiki.publish.writer import Writer, writing
from memwiki.store.files import State
from memwiki.store.journal import editing_lock
from memwiki.store.settings import Configuration, load_configuration
from memwiki.store.shell import join_command
from memwiki.store.workspace import Workspace
from memwiki.text.dates import now_ms
from memwiki.text.likeness import similar_titles
from memwiki.text.prose import counted
from memwiki.wiki.catalog import log_line
from memwiki.wiki.heads import MACHINE_KEYS


@dataclass
class Consolidated:
    done: list[str] = field(default_factory=list)
    proposals: list[str] = field(default_factory=list)
    waiting_for_a_model: int = 0
    diff: str = ""
    writer: Writer | None = None


def consolidate(
    workspace: Workspace,
    notify: Notify,
    provider: str | None,
    model: str | None,
    *,
    dry_run: bool = False,
    unattended: bool = False,
) -> Consolidated:
    configuration = load_configuration(workspace, notify, provider, model)
    with_model = not dry_run and configuration.settings.provider != "offline"

    answers: dict[str, by_model.PageAdvice] = {}

    def tidied(index: Index) -> "_Run":
        return _Run(index, configuration, notify).tidied(answers)

    def preview(index: Index) -> Consolidated:
        run = tidied(index)
        if run.changeset.log:
            update_index_and_lists(
                run.changeset, configuration.redactor, workspace.wiki_repository(), index
            )
        changes = sorted(run.changeset.changes(), key=lambda change: change.is_ledger)
        run.result.diff = diff_of(changes, f"{workspace.wiki.name}/")
        return run.result

    if dry_run:
        return with_index(workspace, notify, preview, write=False)
    with (
        editing_lock(workspace, "consolidate", notify),
        writing(workspace, "consolidate", notify, configuration) as writer,
    ):
        if with_model and not writer.why_wait(unattended):
            with writer.unlocked(), open_index(workspace, notify, write=False) as copy:
                answers |= _Run(copy, configuration, notify).ask_the_model(unattended)
        if waiting := writer.why_wait(unattended):
            raise MemwikiError(f"Not consolidating now: {waiting}.")
        with open_index(workspace, notify) as index:
            run = index.attempt(tidied)
            publish(writer, run.changeset, index)
        run.seen.save(**run.fingerprints)
    run.result.writer = writer
    return run.result


class _Run:
    def __init__(self, index: Index, configuration: Configuration, notify: Notify) -> None:
        self._index, self._configuration, self._notify = index, configuration, notify
        self._tidying = Tidying(index)
        self.changeset, self.result = self._tidying.changeset, Consolidated(self._tidying.done)
        self.seen = State(index.workspace.cache / "consolidated.json", notify)
        self.fingerprints: dict[str, str] = {}
        """These are of pages that the model saw. One goes to it again once its claims change."""

    def _prepare(self) -> list[PageRow]:
        """Take the steps before the model's, and give the pages that wait for it."""
        wiki = WikiMap(self.changeset, self._notify)
        self._delete_emptied_pages(wiki)
        self.result.proposals = list(_merges_to_propose(wiki))
        self._step(clutter.merge_plain_duplicates)
        return [
            row
            for row in lookup.knowledge_pages(self._index)
            if row.status != "archived" and row.type != "skill"
            if by_model.is_worth_asking(by_model.claims_to_show(self._tidying, row))
            if self.seen.text(row.path) != self._fingerprint(row)
        ]

    def _fingerprint(self, page: PageRow) -> str:
        return by_model.fingerprint(by_model.claims_to_show(self._tidying, page))

    def tidied(self, answers: Mapping[str, by_model.PageAdvice]) -> "_Run":
        """An answer counts only if its page's claims have not changed since it was asked for."""
        waiting, done, redactor = self._prepare(), self.result.done, self._configuration.redactor
        answered = [
            row
            for row in waiting
            if row.path in answers and answers[row.path].fingerprint == self._fingerprint(row)
        ]
        for row in answered:
            by_model.follow_advice(self._tidying, row, answers[row.path], redactor)
            self._tidying.settle()
        self.result.waiting_for_a_model = len(waiting) - len(answered)
        self._step(long_pages.split_by_file)
        self._step(skills.archive_outdated)
        self._step(clutter.archive_faded)
        if (days := self._configuration.team.retention_days) is not None:
            self._step(partial(pruning.drop_old_facts, days=days))
        self._step(overview.keep_overview)
        self.changeset.message = "\n".join(["consolidate", "", *done[:50]])
        if done:
            changes = counted(len(done), "change")
            self.changeset.log = [log_line(now_ms(), f"consolidate: {changes}")]
        for row in filter(None, (lookup.page_at(self._index, row.path) for row in answered)):
            self.fingerprints[row.path] = self._fingerprint(row)
        return self

    def _step(self, step: Callable[[Tidying], None]) -> None:
        step(self._tidying)
        self._tidying.settle()

    def _delete_emptied_pages(self, wiki: WikiMap) -> None:
        """`ingest --redo` archives a page whose claims have all gone elsewhere."""
        gone = set()
        for row in lookup.knowledge_pages(self._index):
            if row.status != "archived" or row.claims > 1 or row.is_human or row.pinned:
                continue
            page = wiki.page(row.path)
            has_claims = standing_claims(page) or any(b.is_superseded for b in page.blocks)
            has_own_keys = not page.head.values.keys() <= MACHINE_KEYS or " #" in page.head.raw
            if not (has_claims or has_own_keys or is_linked_by_hand(wiki, row.path)):
                wiki.put(row.path, None)
                gone.add(row.path)
                self.result.done.append(f"{row.path}: deleted, having no claims left")
        if gone:
            mend_broken_links(wiki, only_to=gone)
            self._index.put(self.changeset.changes())

    def ask_the_model(self, unattended: bool) -> dict[str, by_model.PageAdvice]:
        """Ask the model about each page. This run's own changes are thrown away."""
        (settings, _, redactor), notify = self._configuration, self._notify
        answers: dict[str, by_model.PageAdvice] = {}
        if not (waiting := self._prepare()):
            return answers
        try:
            models = Models(
                self._index.workspace, settings, notify, "consolidate", unattended=unattended
            )
            with closing(models):
                notify(f"Sending {counted(len(waiting), 'page')} to {destination(settings)}.")
                for row in waiting:
                    try:
                        answers[row.path] = by_model.ask_about(self._tidying, row, models, redactor)
                    except BatchError as error:
                        notify(f"{row.path} is left as it is: {error}.")
                        answers[row.path] = by_model.PageAdvice(self._fingerprint(row), {})
        except MemwikiError as error:
            notify(f"{error}\nGoing on with what needs no model.")
        return answers


def _merges_to_propose(wiki: WikiMap) -> Iterator[str]:
    """Where two pages of any types may be about one subject, the smaller goes into the larger."""
    for pair in similar_titles({o.path: o.title for o in wiki.knowledge() if o.type}):
        smaller, larger = sorted(pair, key=lambda path: len(wiki.outlines[path].claims))
        yield join_command(["memwiki", "mv", smaller[:-3], larger[:-3], "--merge"])
