"""What is pending: what the sources and the conversations have, and the ledger lacks."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from memwiki.config import Settings
from memwiki.errors import Notify, quiet
from memwiki.git.wiki_repository import WikiRepository
from memwiki.index.database import Index
from memwiki.ingest import projects
from memwiki.ingest.after_git import reverted_keys
from memwiki.ingest.backlog import backlog_in, chosen_at
from memwiki.ingest.done import Done, local_state
from memwiki.ingest.options import Options
from memwiki.ingest.reading import read_sources
from memwiki.ingest.set_aside import SetAside
from memwiki.ingest.twice import commits_of_turns, told_twice
from memwiki.ingest.unattended import belongs_here, without_running_sessions
from memwiki.sources.namesakes import Namesakes
from memwiki.sources.observation import (
    FromASource,
    Observation,
    RawRow,
    Row,
    Saying,
    Turn,
    by_session,
)
from memwiki.sources.scope import scope_of
from memwiki.sources.source import Selection, Source
from memwiki.store.files import State
from memwiki.store.settings import Configuration
from memwiki.store.workspace import Workspace
from memwiki.text.dates import now_ms
from memwiki.text.prose import counted
from memwiki.wiki.claims import digest


@dataclass
class Pending:
    source: str
    observations: list[Observation] = field(default_factory=list)
    """In the order to take them."""
    waiting_for_a_model: list[Observation] = field(default_factory=list)
    """Turns, which the offline editor does not read."""
    unopened: list[list[str]] = field(default_factory=list)
    """The keys of more such turns, by conversation."""
    left_waiting: list[Observation] = field(default_factory=list)
    """What an unattended run must not put on this branch."""
    backlog: list[Observation] = field(default_factory=list)
    """What is older than the choice of the model, so that only an ingest by hand takes it."""
    resting: list[str] = field(default_factory=list)
    """Why each was set aside that is not yet to be tried again."""
    on_other_branches: Counter[str] = field(default_factory=Counter)
    """How many observations only each of those has."""
    fallen: list[Observation] = field(default_factory=list)
    """Those that were ingested, and no longer stand."""
    rewound: list[Observation] = field(default_factory=list)
    """Sayings that were taken back, which the user layer may have."""
    reverted: list[Observation] = field(default_factory=list)
    """Those that `git revert` took out, of which the ledger does not know yet."""
    misfiled: dict[str, str] = field(default_factory=dict)
    """Sessions' pages that are under a namesake's name, each with its own project."""
    withheld: int = 0
    left_out: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    cursors: dict[str, Any] = field(default_factory=dict)
    """To save, so that the next run can skip what this one scanned."""

    @property
    def keys_for_a_model(self) -> set[str]:
        return {one.key for one in self.waiting_for_a_model}.union(*self.unopened)


def cursor_file(workspace: Workspace) -> State:
    return State(workspace.cache / "cursor.json", quiet)


def find_pending(
    index: Index,
    configuration: Configuration,
    options: Options,
    repository: WikiRepository | None,
    notify: Notify,
    watch: Callable[[FromASource], None] | None = None,
) -> Pending:
    """`watch` is shown all observations, so it rules cursors out."""
    workspace = index.workspace
    settings = configuration.settings
    by_a_model = options.is_asked or options.rules_first or settings.provider != "offline"
    scope = scope_of(workspace, configuration, options)
    done = Done(index, repository, options, by_a_model)
    namesakes, of_turns, rewound = Namesakes(), dict[str, str](), list[Observation]()

    def note(one: FromASource) -> None:
        if isinstance(one, RawRow):
            namesakes.note(one)
        elif isinstance(one, Saying):
            rewound.append(one)
        elif isinstance(one, Turn):
            of_turns[one.session] = one.project
        if watch:
            watch(one)

    reads_all = watch or options.redo or options.source or options.rules_first
    cursors = None if reads_all else cursor_file(workspace)
    rules = digest(repr((scope, done.baseline, configuration.redactor.rules)))[:8]
    selection = Selection(
        done.taken, done.has, cursors, rules, not by_a_model and not options.since
    )
    found = read_sources(workspace, configuration, options, scope, done, selection, note)
    for branch, count in found.on_other_branches.items():
        notify(f"Skipping {counted(count, 'observation')} already in the wiki {branch}.")

    pending = Pending(found.label, withheld=len(found.withheld), problems=found.problems)
    pending.left_out = options.captured.left_out if options.captured else []
    pending.unopened = [keys for source in found.sources for keys in source.unopened]
    said = {one.saying_key for one in found.new if isinstance(one, Turn)} | found.standing
    pending.fallen = [one for one in found.fallen if one.key not in said]
    pending.rewound = [one for one in rewound if one.key not in said]
    # A copy of a turn may lack the subagent that read an excluded file.
    new = [one for one in found.new if one.key not in found.withheld]
    if options.rules_first:
        new = _sayings(index, _in_order(new), done, settings, options)
    else:
        new = _each_session_once(index, new, set(namesakes.folders), found.standing, notify)
    if not by_a_model:
        pending.waiting_for_a_model = [one for one in new if isinstance(one, Turn)]
        new = [one for one in new if not isinstance(one, Turn)]
    pending.reverted = [] if options.redo else _reverted(index, repository, new, notify)
    skipped = commits_of_turns(index, new) | {one.key for one in pending.reverted}
    new = [replace(o, is_lost=o.key in done.lost) for o in new if o.key not in skipped]

    if not options.source and not options.rules_first and not found.problems:
        settled = {o.key for o in found.new} - {o.key for o in (*new, *pending.waiting_for_a_model)}
        for source in found.sources:
            source.add_cursor(pending.cursors, found.standing - settled)
    if not workspace.is_global:
        new = projects.without_namesakes(index, new, scope, namesakes, notify)
        new = projects.under_one_name(index, new)
    elif not isinstance(options.source, Source):  # a note comes with its project's name
        of_rows = projects.projects_of_rows(index, namesakes, notify)
        pending.misfiled = projects.misfiled_pages(index, of_rows | of_turns)
        new = projects.under_their_names(new, of_rows, configuration.redactor)
    new = _in_order(new)
    new = without_running_sessions(new) if options.by_hook else new
    new = _ready(index, new, options.quiet_ms if by_a_model else 0, pending.problems)
    since = chosen_at(workspace, settings, options, may_write=index.may_write)
    if by_a_model and (options.unattended or watch):
        pending.backlog = backlog_in(new, since, options)
    if options.unattended:
        held = {one.key for one in pending.backlog}
        new = [one for one in new if one.key not in held]
    belongs = belongs_here(workspace, repository, settings, options)
    pending.left_waiting = [one for one in new if not belongs(one)]
    _queue(pending, SetAside(local_state(workspace)), list(filter(belongs, new)), options, notify)
    pending.on_other_branches = done.only_on_other_branches() if watch else Counter()
    return pending


def _sayings(
    index: Index, turns: list[Observation], done: Done, settings: Settings, options: Options
) -> list[Observation]:
    from memwiki.ingest.first_pass import reader_of, unread_sayings  # a poll does without

    unread = unread_sayings(index, turns, done, reader_of(settings, options), options)
    return [one for one in unread if one.key in (options.only or [one.key])]


def _each_session_once(
    index: Index,
    new: list[Observation],
    in_claude_mem: set[str],
    standing: set[str],
    notify: Notify,
) -> list[Observation]:
    twice = told_twice(index, new, in_claude_mem, standing)
    if sessions := {one.session for one in new if one.key in twice}:
        notify(
            f"Skipping {counted(len(sessions), 'session')} that both claude-mem and a transcript "
            "recorded, or a transcript and another machine's proxy. Each is taken from one only."
        )
    return [one for one in new if one.key not in twice]


def _reverted(
    index: Index, repository: WikiRepository | None, new: list[Observation], notify: Notify
) -> list[Observation]:
    if keys := reverted_keys(index, repository, new):
        reverted = counted(len(keys), "observation")
        notify(f"Skipping {reverted} that git reverted. `--redo` takes them again.")
    return [one for one in new if one.key in keys]


def _in_order(new: list[Observation]) -> list[Observation]:
    """Each project's sessions in the order they began, each session's rows in order of time."""

    def moment(one: Observation) -> tuple[int, bool, int]:
        number = one.source_id if isinstance(one, Row) else None
        return one.at, number is None, number or 0

    new, began = sorted(new, key=moment), dict[str, int]()
    for position, one in enumerate(new):
        began.setdefault(one.session, position)
    return sorted(new, key=lambda one: (one.home_project, began[one.session]))


def _ready(
    index: Index, new: list[Observation], quiet_ms: int, problems: list[str]
) -> list[Observation]:
    """Less the sessions that still go on, and those whose page cannot be written."""
    ready: list[Observation] = []
    for session in by_session(new):
        from memwiki.ingest.sessions import why_unwritable  # loads YAML

        if problem := why_unwritable(index, session[0]):
            waiting = counted(len(session), "observation")
            problems.append(f"{problem}. Until that is mended, {waiting} cannot be ingested.")
        elif abs(now_ms() - session[-1].at) >= quiet_ms:  # a wrong clock must not hold it back
            ready += session
    return ready


def _queue(
    pending: Pending, aside: SetAside, ready: list[Observation], options: Options, notify: Notify
) -> None:
    queue = aside.queued(ready, options.unattended)
    queued = {one.key for one in queue}
    pending.resting = [aside.reasons[one.key] for one in ready if one.key not in queued]
    pending.observations = queue[: options.limit]
    if left := len(queue) - len(pending.observations):
        notify(f"--limit leaves {counted(left, 'more observation')} pending.")
