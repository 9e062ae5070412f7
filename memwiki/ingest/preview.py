"""A dry run: it needs no key, calls no model and writes nothing."""

from memwiki.config import check_model
from memwiki.editors.offline import OfflineEditor
from memwiki.editors.prompt import Prompter, reply_tokens
from memwiki.errors import MemwikiError, Notify
from memwiki.git.wiki_repository import WikiRepository
from memwiki.index.database import Index, with_index
from memwiki.ingest.batch import batches, edit_batch
from memwiki.ingest.options import Options
from memwiki.ingest.pending import find_pending
from memwiki.ingest.report import SENT_OF_A_SAYING, SENT_OF_A_TURN, Report, report_on
from memwiki.publish.changeset import Changeset, diff_of
from memwiki.publish.listings import update_index_and_lists
from memwiki.publish.writer import keeps_lists
from memwiki.sources.observation import Observation, Saying, Turn
from memwiki.store.journal import Change
from memwiki.store.settings import Configuration, load_configuration
from memwiki.store.workspace import Workspace, is_page
from memwiki.text.tokens import estimate_tokens

_GROWTH_A_CALL = 800


def preview(workspace: Workspace, options: Options, notify: Notify) -> Report:
    configuration = load_configuration(workspace, notify, options.provider, options.model)
    settings, repository = configuration.settings, workspace.wiki_repository()
    try:
        check_model(settings)
    except MemwikiError as error:  # a real run would stop
        notify(str(error))

    def look(index: Index) -> Report:
        pending = find_pending(index, configuration, options, repository, notify)
        report = report_on(pending, settings)
        if settings.provider != "offline" or options.rules_first:
            _estimate_calls(report, index, configuration, pending.observations)
        if options.rules_first:  # only a model can tell which pages would change
            report.editor = report.editor if settings.provider != "offline" else "a model"
            return report
        changes = _rehearse(index, configuration, repository, pending.observations)
        pages = [change for change in changes if is_page(change.path)]
        report.created = [page.path for page in pages if page.base is None]
        report.updated = [page.path for page in pages if page.base is not None]
        if settings.provider == "offline":
            report.diff = diff_of(changes, f"{workspace.wiki.name}/")
        return report

    return with_index(workspace, notify, look, write=False)


def _rehearse(
    index: Index,
    configuration: Configuration,
    repository: WikiRepository | None,
    observations: list[Observation],
) -> list[Change]:
    """Run the offline editor in memory. For a model, its choice of pages is the best guess."""
    run, editor = Changeset(index.workspace), OfflineEditor(index, configuration.redactor)
    for batch in batches(observations, editor.fitting):
        lists = keeps_lists(index.workspace, repository)
        changeset = edit_batch(
            index, editor.edit(batch), batch, lists, configuration.team, read=run.read
        ).changeset
        update_index_and_lists(changeset, configuration.redactor, repository, index)
        for change in changeset.changes():
            run.put(change.path, change.new)
    return sorted(run.changes())


def _estimate_calls(
    report: Report, index: Index, configuration: Configuration, observations: list[Observation]
) -> None:
    prompter, growth = Prompter(index, configuration), 0
    for batch in batches(observations, prompter.fitting):
        report.calls += 1
        prompt = prompter.prompt(batch)
        report.prompt_tokens += estimate_tokens(prompt.request.system + prompt.request.user)
        report.completion_tokens += sum(map(reply_tokens, batch)) * 3 // 4
        # The prompts are made from today's wiki, and those of a backfill meet a fuller one.
        growth += min(prompt.unused_room, _GROWTH_A_CALL * (report.calls - 1))
    if limit := configuration.settings.daily_token_limit:
        report.days = -(-(report.prompt_tokens + growth + report.completion_tokens) // limit)
    for one in (one for one in observations if isinstance(one, Turn)):
        report.sends = SENT_OF_A_SAYING if isinstance(one, Saying) else SENT_OF_A_TURN
    if observations:
        from memwiki.llm.chat import price_of  # httpx is slow to import

        report.price = price_of(
            configuration.settings, report.prompt_tokens, report.completion_tokens
        )
