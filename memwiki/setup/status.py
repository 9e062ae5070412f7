"""What is pending, what was spent, what is wrong and how to mend it. It calls no model."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from os.path import expanduser
from typing import Any, NamedTuple

from memwiki.capture.run import capture
from memwiki.config import PRESETS, PROGRAMS, Settings, check_model
from memwiki.conversations.store import name_of, slug_of, store_of
from memwiki.editors.prompt import Prompter
from memwiki.errors import MemwikiError, Notify, Progress, quiet, unseen
from memwiki.git.run import check_git_version
from memwiki.index import browsing, lookup
from memwiki.index.database import Index, with_index
from memwiki.ingest.options import Options
from memwiki.ingest.pending import find_pending
from memwiki.ingest.reading import NothingMatchesError
from memwiki.ingest.report import CHOOSE_A_MODEL
from memwiki.llm.meter import Spending, spending
from memwiki.llm.models import destination
from memwiki.llm.provider import key_variable
from memwiki.llm.record import ModelRecords
from memwiki.recall.context import brief
from memwiki.recall.for_the_user import sessions_waiting
from memwiki.recall.memory import with_memory
from memwiki.setup.hooks import installed_in
from memwiki.setup.install import merge_driver
from memwiki.setup.own_branch import left_behind
from memwiki.sources.observation import FromASource, Observation, RawRow, Turn
from memwiki.sources.scope import Wanted
from memwiki.store import notices
from memwiki.store.daemon_process import running_pid, shared_daemon_folder
from memwiki.store.files import State
from memwiki.store.layers import stack_around
from memwiki.store.privacy_rules import misspelt_privacy_setting
from memwiki.store.registry import registered
from memwiki.store.settings import Configuration, load_configuration
from memwiki.store.shell import split_command
from memwiki.store.workspace import Workspace, global_workspace
from memwiki.sync.run import Unshared, unshared
from memwiki.text.dates import DAY_MS, day_of, now_ms
from memwiki.text.prose import counted
from memwiki.text.tokens import estimate_tokens, rough_tokens

_SOON_MS = 30 * DAY_MS


class Trouble(NamedTuple):
    what: str
    mend: str


@dataclass
class Status:
    """A figure is None where it could not be measured."""

    wiki: str
    pages: int = 0
    source: str = ""
    source_answers: bool = False
    pending: int | None = None
    waiting_for_a_model: int = 0
    """These are among the pending."""
    backlog: int = 0
    """These are pending and older than the choice of a model, so only taken by hand."""
    backlog_tokens: int = 0
    """A model would be sent at least this for the backlog, and for what waits for a model."""
    on_other_branches: dict[str, int] = field(default_factory=dict)
    """This branch lacks so many observations, by where they are."""
    conversations: int = 0
    conversations_folder: str = ""
    set_aside: list[str] = field(default_factory=list)
    undone: int = 0
    """So many observations wait for `ingest --redo`."""
    last_ingest: str = ""
    provider: str = ""
    provider_ready: bool = False
    """Nothing that can be known without calling it stands in its way."""
    key_from: str = ""
    spent: Spending = field(default_factory=Spending)
    daily_token_limit: int = 0
    daemon_pid: int | None = None
    hooks: list[str] = field(default_factory=list)
    merge_driver: bool | None = None
    discovery_tokens: int | None = None
    observation_tokens: int | None = None
    context_tokens: int = 0
    unshared: Unshared | None = None
    """Only a wiki on its own branch has this."""
    records: list[dict[str, Any]] = field(default_factory=list)
    """There is one for each model at each task."""
    problems: list[Trouble] = field(default_factory=list)

    def note(self, error: MemwikiError | str, mend: str = "") -> None:
        """An error's second line says what to do."""
        what, _, advice = str(error).partition("\n")
        self.problems.append(Trouble(what, mend or advice))


def status(workspace: Workspace, notify: Notify, progress: Progress = unseen) -> Status:
    found = with_index(workspace, notify, lambda index: _look(index, notify, progress))
    told = with_memory(stack_around(workspace), notify, lambda m: brief(m, quiet))
    found.context_tokens = estimate_tokens(told.text)
    _look_at_set_up(found, workspace, notify)
    try:
        check_git_version()
    except MemwikiError as error:
        found.note(error)
    if workspace.on_own_branch:
        _look_at_sharing(found, workspace)
    return found


def _look(index: Index, notify: Notify, progress: Progress) -> Status:
    workspace = index.workspace
    found = Status(str(workspace.wiki))
    store = store_of(workspace)
    found.conversations, found.conversations_folder = len(store.files()), str(store.folder)
    found.pages = len(lookup.content_hashes(index))
    found.undone = sum(browsing.observations_by_day(index, "undone").values())
    found.spent = spending(workspace.local / "usage.json", notify)
    found.records = [
        {"task": task, "model": model, **record._asdict()}
        for (task, model), record in ModelRecords(workspace).all().items()
    ]
    state = State(workspace.local / "state.json", notify)
    found.last_ingest = state.text("last_ingest_at")
    found.set_aside = [*state.mapping("set_aside").values()]
    if found.set_aside:
        found.note(
            f"{counted(len(found.set_aside), 'observation')} set aside: {found.set_aside[0]}",
            "Run `memwiki ingest`.",
        )
    if stopped := misspelt_privacy_setting(workspace) or notices.what_stopped(workspace):
        found.note(stopped)
    if waiting := sessions_waiting(index):
        found.note(waiting.replace(". ", ".\n", 1))
    if failure := state.text("last_failure"):
        found.note(f"The last ingest stopped: {failure}", "" if "\n" in failure else "Try again.")
    if broken := lookup.unwritable_pages(index):
        found.note(
            f"{counted(len(broken), 'page')} cannot be written, such as {broken[0].path}.",
            "Run `memwiki lint`.",
        )
    try:
        configuration = load_configuration(workspace, notify, None)
    except MemwikiError as error:
        found.note(error, "" if "\n" in str(error) else "Mend that setting.")
        return found
    _look_at_provider(found, configuration.settings)
    _look_at_source(found, configuration, index, notify, progress)
    return found


def _look_at_provider(found: Status, settings: Settings) -> None:
    is_offline = settings.provider == "offline"
    found.provider = "offline" if is_offline else f"{settings.provider}: {destination(settings)}"
    found.daily_token_limit = settings.daily_token_limit
    try:
        check_model(settings)
        found.key_from = key_variable(settings) if PRESETS[settings.provider].base_url else ""
        if settings.provider in PROGRAMS:
            _check_program(settings)
        found.provider_ready = True
    except MemwikiError as error:
        found.note(error)
    if not is_offline and found.spent.today >= 0.98 * settings.daily_token_limit:
        found.provider_ready = False
        found.note(
            "The daily token limit is reached.",
            "Wait for tomorrow (UTC), or raise `dailyTokenLimit`.",
        )


def _check_program(settings: Settings) -> None:
    with suppress(ValueError, IndexError):
        command = settings.model if settings.provider == "command" else settings.provider
        if shutil.which(expanduser(split_command(command)[0])):
            return
    raise MemwikiError(
        f"Cannot find {destination(settings)}.\nInstall it, or choose another provider."
    )


def _look_at_source(
    found: Status, configuration: Configuration, index: Index, notify: Notify, progress: Progress
) -> None:
    sizes: dict[str, tuple[int, int]] = {}

    def measure(one: FromASource) -> None:
        spent = one.discovery_tokens if isinstance(one, RawRow) else 0
        sizes[one.key] = spent, rough_tokens(" ".join(one.texts))

    try:
        repository = index.workspace.wiki_repository()
        options = Options(captured=capture(index.workspace, Wanted(), progress, may_write=False))
        pending = find_pending(index, configuration, options, repository, notify, measure)
    except MemwikiError as error:
        found.source = " and ".join(configuration.settings.sources)
        found.source_answers = isinstance(error, NothingMatchesError)
        found.note(error)
        return
    found.source, found.source_answers = pending.source, True
    found.on_other_branches = dict(pending.on_other_branches)
    found.waiting_for_a_model = len(pending.waiting_for_a_model)
    unread = [*pending.observations, *pending.waiting_for_a_model]
    found.pending, found.backlog = len(unread), len(pending.backlog)
    old = [*pending.backlog, *pending.waiting_for_a_model]
    with suppress(MemwikiError):  # a window that is too small, which an ingest names
        found.backlog_tokens = Prompter(index, configuration).least_tokens(old)
    _look_at_expiry(found, index.workspace, configuration.settings, unread)
    # Rows that claude-mem imported or was handed have no such figure.
    found.discovery_tokens = sum(discovery for discovery, _ in sizes.values()) or None
    found.observation_tokens = sum(raw for _, raw in sizes.values())
    for problem in pending.problems[:5]:
        found.note(problem, "Mend it, then run `memwiki ingest`.")


def _look_at_expiry(
    found: Status, workspace: Workspace, settings: Settings, unread: list[Observation]
) -> None:
    dates = {name_of(one.session): one.date for one in unread if isinstance(one, Turn)}
    ends = {
        slug_of(name, dates[name]): int(info.st_mtime * 1000) + settings.conversation_days * DAY_MS
        for name, info in store_of(workspace).files().items()
        if name in dates
    }
    if soon := sorted((end, slug) for slug, end in ends.items() if end < now_ms() + _SOON_MS):
        named = ", ".join(slug for _, slug in soon[:3]) + (", …" if soon[3:] else "")
        way = CHOOSE_A_MODEL if settings.provider == "offline" else "Run `memwiki ingest`."
        found.note(
            f"{counted(len(soon), 'conversation')} that no model has read will expire from "
            f"{day_of(soon[0][0])} on: {named}.",
            f"{way} Or raise `conversationDays`.",
        )


def _look_at_set_up(found: Status, workspace: Workspace, notify: Notify) -> None:
    flag = " --global" if workspace.is_global else ""
    serves_all = workspace.root in registered().values()
    found.daemon_pid = running_pid(workspace.cache) or (
        running_pid(shared_daemon_folder()) if serves_all else None
    )
    found.hooks = [
        str(path) for path in installed_in(workspace) or installed_in(global_workspace())
    ]
    if not found.hooks:
        found.note("No agent hooks are installed.", f"Run `memwiki install{flag} --hooks`.")
    if repository := workspace.wiki_repository():
        found.merge_driver = repository.merge_driver() == merge_driver()
        if not found.merge_driver:
            found.note(
                "The merge driver is missing, or is another installation's.",
                f"Run `memwiki install{flag}`.",
            )
    if State(workspace.cache / "uncommitted.json", notify).texts("messages"):
        found.note(
            "A commit of ingested pages is still owed.",
            "Run `memwiki ingest`, which says what holds it up.",
        )


def _look_at_sharing(found: Status, workspace: Workspace) -> None:
    try:
        found.unshared = unshared(workspace)
    except MemwikiError as error:
        found.note(error)
    if found.unshared and (failure := found.unshared.failure):
        found.note(f"The last sync stopped: {failure}", "" if "\n" in failure else "Try again.")
    if old := left_behind(workspace):
        found.note(
            f"{old} is no longer used.",
            "`memwiki install --own-branch` moves what is new in it. Then `git rm -r wiki`.",
        )
