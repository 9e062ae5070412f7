"""A real run: take the lock, find what is pending, have it edited, and note the result."""

from contextlib import ExitStack
from operator import attrgetter

from memwiki.errors import MemwikiError, Notify, Progress, unseen
from memwiki.git.wiki_repository import WikiRepository
from memwiki.index import evidence, lookup
from memwiki.index.database import Index, open_index, with_index
from memwiki.ingest.after_git import mend_if_moved, record_reverted
from memwiki.ingest.done import inherited_epoch
from memwiki.ingest.options import Options
from memwiki.ingest.pending import Pending, cursor_file, find_pending
from memwiki.ingest.report import CHOOSE_A_MODEL, Report, report_on, rules_in
from memwiki.ingest.set_aside import SetAside
from memwiki.ingest.unattended import may_write
from memwiki.llm.models import Models, destination
from memwiki.publish.changeset import Changeset
from memwiki.publish.writer import Writer, writing
from memwiki.sources.observation import Observation, Row
from memwiki.sources.source import Source
from memwiki.store import notices
from memwiki.store.files import State
from memwiki.store.journal import editing_lock
from memwiki.store.privacy_rules import misspelt_privacy_setting
from memwiki.store.settings import Configuration, load_configuration
from memwiki.store.workspace import Workspace
from memwiki.text.dates import minute_of, now_ms, timestamp
from memwiki.text.prose import counted
from memwiki.wiki import ledger
from memwiki.wiki.names import TEAM_FILE


def ingest(
    workspace: Workspace, options: Options, notify: Notify, progress: Progress = unseen
) -> Report:
    configuration = load_configuration(workspace, notify, options.provider, options.model)
    settings = configuration.settings
    settings.auto_commit &= options.commit
    if options.rules_first and settings.provider == "offline" and not options.is_asked:
        raise MemwikiError(f"Only a model can tell a rule from a request.\n{CHOOSE_A_MODEL}")
    if options.unattended and (misspelt := misspelt_privacy_setting(workspace)):
        raise MemwikiError(misspelt)
    if not may_write(workspace, repository := workspace.wiki_repository(), settings, options):
        return _count_what_waits(workspace, repository, configuration, options, notify)
    with ExitStack() as opened:
        if not isinstance(options.source, Source):  # a note at hand waits for no other ingest
            opened.enter_context(editing_lock(workspace, "ingest", notify))
        writer = opened.enter_context(writing(workspace, "ingest", notify, configuration))
        if waiting := writer.why_wait(options.unattended):
            return Report(editor=destination(settings), waiting=waiting)
        models = None
        if settings.provider != "offline" and not options.is_asked:
            models = Models(workspace, settings, notify, "ingest", unattended=options.unattended)
            opened.callback(models.close)
        state = State(workspace.local / "state.json", notify)
        index = opened.enter_context(open_index(workspace, notify))
        if not options.is_asked:  # a reply is to the wiki as its prompt showed it
            mend_if_moved(writer, index)
        pending = index.attempt(
            lambda _: find_pending(index, configuration, options, writer.repository, notify)
        )
        report, aside = report_on(pending, settings), SetAside(state)
        report.is_a_redo = options.redo
        if options.is_asked:
            report.editor = options.model or "reply"
            if {observation.key for observation in pending.observations} != options.only:
                from memwiki.ingest.replies import out_of_date

                raise out_of_date()
        try:
            _record_baseline(writer, index, inherited_epoch(state))
            if pending.misfiled:
                _refile(writer, index, pending.misfiled)
            if pending.reverted:
                record_reverted(writer, index, pending.reverted)
            # After a reply, since what is withdrawn may be in its prompt.
            if not options.is_asked:
                _withdraw(writer, index, pending, report)
            if pending.observations:
                if any(isinstance(one, Row) for one in pending.observations):
                    _say_once_what_is_kept(writer, index, options.unattended)
                from memwiki.ingest.editing import Editing  # most polls have no need of it

                Editing(writer, index, options, report, aside).run(
                    pending.observations, models, progress
                )
                _after_editing(writer, index, report)
            if options.is_asked:
                _withdraw(writer, index, pending, report)
            if not report.ingested:
                writer.commit()
            cursor_file(workspace).save(**pending.cursors)
        except KeyboardInterrupt:
            report.interrupted = True
        except MemwikiError as error:
            report.stopped = str(error)
        _complete(report, writer, models)
        report.rules = index.attempt(rules_in) if options.rules_first else None
        _save_state(state, index, report, aside)
        if options.unattended:
            _note_left_waiting(workspace, pending, is_kept_off=False)
        elif not (report.obstacle or options.source or options.rules_first):
            notices.note_run(workspace, notices.UPDATE, "")
    return report


def _count_what_waits(
    workspace: Workspace,
    repository: WikiRepository | None,
    configuration: Configuration,
    options: Options,
    notify: Notify,
) -> Report:
    def look(index: Index) -> Pending:
        return find_pending(index, configuration, options, repository, notify)

    pending = with_index(workspace, notify, look)
    _note_left_waiting(workspace, pending, is_kept_off=True)
    if waiting := len([*pending.observations, *pending.left_waiting, *pending.keys_for_a_model]):
        notify(f"Leaving {counted(waiting, 'observation')} for `memwiki ingest`.")
    return Report(
        editor=destination(configuration.settings), problems=pending.problems, is_kept_off=True
    )


def _note_left_waiting(workspace: Workspace, pending: Pending, *, is_kept_off: bool) -> None:
    def last_keys(left: list[Observation]) -> list[str]:
        return list({one.session: one.key for one in sorted(left, key=attrgetter("at"))}.values())

    for_a_model = [*last_keys(pending.waiting_for_a_model), *(k[-1] for k in pending.unopened)]
    left = last_keys([*pending.left_waiting, *(pending.observations if is_kept_off else ())])
    notices.note_left_waiting(
        workspace, [*left, *for_a_model] if is_kept_off else left, for_a_model
    )


def _after_editing(writer: Writer, index: Index, report: Report) -> None:
    from memwiki.publish.run import publish_catching_up

    if report.ingested and not report.waiting:
        publish_catching_up(writer, index)


def _withdraw(writer: Writer, index: Index, pending: Pending, report: Report) -> None:
    if not pending.fallen and not pending.rewound:
        return
    from memwiki.ingest.personal import withdraw_personal_rules
    from memwiki.ingest.withdraw import withdrawal
    from memwiki.publish.run import publish  # these load YAML, and a poll does without

    withdraw_personal_rules(writer, pending.rewound)
    if pending.fallen:
        changeset, removed = index.attempt(lambda _: withdrawal(index, pending.fallen))
        publish(writer, changeset, index)
        report.removed += removed


def _refile(writer: Writer, index: Index, projects: dict[str, str]) -> None:
    from memwiki.publish.run import publish

    changeset = Changeset(writer.workspace)
    for path, project in projects.items():
        if page := changeset.page(path):
            page.head = page.head.with_value("project", project)
    changeset.message = "tell apart the sessions of repositories with one name"
    publish(writer, changeset, index)


def _say_once_what_is_kept(writer: Writer, index: Index, unattended: bool) -> None:
    is_bare = writer.configuration.team.retention_days == 0
    if is_bare or not writer.repository or index.attempt(evidence.newest_evidence):
        return
    notice = (
        "Session pages are about to be committed to git. They hold claude-mem's observations, "
        "less secrets and personal data. For a public repository, set `retentionDays` to 0 in "
        f"{writer.workspace.wiki / TEAM_FILE}: they then keep only what claims cite."
    )
    writer.notify(notice)
    if unattended:
        notices.leave(writer.workspace, notice)


def _record_baseline(writer: Writer, index: Index, epoch: int) -> None:
    if epoch and epoch > index.attempt(evidence.baseline):
        writer.notify(
            f"What is older than {minute_of(epoch)} UTC counts as "
            "ingested by the TypeScript tool. `--since 0` takes it again."
        )
        from memwiki.publish.run import publish

        changeset = Changeset(writer.workspace)
        changeset.append(ledger.BASELINE, [ledger.baseline_line(epoch)])
        changeset.message = "record what was ingested before there was a ledger"
        publish(writer, changeset, commit="later")


def _complete(report: Report, writer: Writer, models: Models | None) -> None:
    report.created, report.updated = sorted(report.created), sorted(report.updated)
    report.commits, report.not_committed = writer.commits, writer.deferred
    if writer.configuration.settings.auto_commit:
        report.left_for_you = sorted(writer.left)
    if meter := models and models.meter:
        report.calls, report.cost = meter.calls, meter.cost
        report.prompt_tokens = meter.prompt_tokens
        report.completion_tokens = meter.completion_tokens


def _save_state(state: State, index: Index, report: Report, aside: SetAside) -> None:
    if report.stopped or report.interrupted:  # it may hold a batch that was never written
        index.attempt(Index.refresh)
    inherited = inherited_epoch(state)
    try:
        state.save(
            last_ingested_epoch=max(inherited, index.attempt(evidence.newest_evidence)),
            content_hashes=index.attempt(lookup.content_hashes),
            inherited_epoch=inherited,
            **aside.fields(bool(report.ingested)),
            last_failure=report.stopped,
            last_ingest_at=timestamp(now_ms()) if report.ingested else state.text("last_ingest_at"),
        )
    except MemwikiError as error:
        report.stopped = report.stopped or str(error)
