"""Which of a source's observations still have to be ingested."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from memwiki import limits
from memwiki.errors import MemwikiError, Notify, quiet
from memwiki.git.wiki_repository import WikiRepository
from memwiki.index import evidence, lookup
from memwiki.index.database import Index
from memwiki.ingest.after_git import lost_keys, reverted_keys
from memwiki.ingest.options import Options
from memwiki.ingest.ownership import (
    Namesakes,
    Packages,
    commits_of_turns,
    echoes_of_personal_notes,
    told_twice,
    without_known_commits,
)
from memwiki.ingest.scope import Scope
from memwiki.privacy.redactor import Echoes
from memwiki.sources.observation import READING, REWOUND, Observation, by_session
from memwiki.sources.opening import CLAUDE_MEM, open_file, open_named
from memwiki.sources.redaction import is_withheld, redacted
from memwiki.sources.source import Selection, Source, Taken
from memwiki.sources.transcripts.places import transcripts_hint
from memwiki.sources.transcripts.source import Transcripts
from memwiki.store.files import State
from memwiki.store.settings import Configuration
from memwiki.store.workspace import Workspace
from memwiki.text.dates import now_ms
from memwiki.text.prose import counted, shorten
from memwiki.wiki.ledger import read_ledger
from memwiki.wiki.names import LEDGER
from memwiki.wiki.sessions import session_tag, tag_in


class NothingMatchesError(MemwikiError):
    pass


@dataclass
class Pending:
    source: str
    observations: list[Observation] = field(default_factory=list)
    void: list[Observation] = field(default_factory=list)
    """Turns that were ingested, and no longer stand."""
    reverted: list[Observation] = field(default_factory=list)
    """Those that `git revert` took out, of which the ledger does not know yet."""
    withheld: int = 0
    left_out: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    cursors: dict[str, Any] = field(default_factory=dict)
    """To save, so that the next run can skip what this one scanned."""


def find_pending(
    index: Index,
    configuration: Configuration,
    options: Options,
    repository: WikiRepository | None,
    notify: Notify,
    watch: Callable[[Observation], None] | None = None,
) -> Pending:
    """In the order to take them. `watch` is shown all observations, so it rules cursors out."""
    state = _state(index.workspace)

    pending = _Collector(index, configuration, options, repository, notify, watch).collect()
    quiet_ms = 0 if configuration.settings.provider == "offline" else options.quiet_ms
    writable: list[Observation] = []
    for session in by_session(pending.observations):
        from memwiki.ingest.sessions import why_unwritable  # loads YAML

        if problem := why_unwritable(index, session[0]):
            waiting = counted(len(session), "observation")
            pending.problems.append(
                f"{problem}. Until that is mended, {waiting} cannot be ingested."
            )
        elif abs(now_ms() - session[-1].at) >= quiet_ms:  # a wrong clock must not hold it back
            writable += session
    # What was set aside goes last, so that it cannot hold up the rest or use up --limit.
    aside = state.mapping("set_aside")
    new = [o for o in writable if o.key not in aside]
    retried = set(state.texts("in_doubt") if new else ()) if options.unattended else aside
    queue = [*new, *(o for o in writable if o.key in aside and o.key in retried)]
    pending.observations = queue[: options.limit]
    if left := len(queue) - len(pending.observations):
        notify(f"--limit leaves {counted(left, 'more observation')} pending.")
    return pending


def inherited_epoch(state: State) -> int:
    """How far the TypeScript tool had come. Only this program writes `inherited_epoch`."""
    return state.number("inherited_epoch" if "inherited_epoch" in state else "last_ingested_epoch")


def cursor_file(workspace: Workspace) -> State:
    return State(workspace.cache / "cursor.json", quiet)


def _state(workspace: Workspace) -> State:
    return State(workspace.local / "state.json", quiet)


def _baseline(index: Index, options: Options) -> int:
    baseline = max(evidence.baseline(index), inherited_epoch(_state(index.workspace)))
    if options.since is not None:  # it reaches back, as it did past the TypeScript tool's cursor
        baseline = min(baseline, options.since - 1)
    return baseline


class _Collector:
    def __init__(
        self,
        index: Index,
        configuration: Configuration,
        options: Options,
        repository: WikiRepository | None,
        notify: Notify,
        watch: Callable[[Observation], None] | None,
    ) -> None:
        self._index, self._options, self._repository = index, options, repository
        self._settings, _, self._redactor = configuration
        scope, self._baseline = Scope(index, configuration, options), _baseline(index, options)
        self._scope, self._notify, self._watch = scope, notify, watch
        workspace, by_a_model = (
            index.workspace,
            options.is_asked or self._settings.provider != "offline",
        )
        self._namesakes = (
            Namesakes(workspace) if scope.projects and not workspace.is_global else None
        )
        self._packages = None if workspace.is_global else Packages(workspace)
        self._again = evidence.keys_to_redo(index, by_a_model, READING) if options.redo else set()
        self._lost = lost_keys(index, repository, options.redo)
        self._again |= self._lost
        self._known = evidence.keys_in(index) - self._again
        self._selection = Selection(
            scope.projects,
            Taken(self._was_taken, self._by_first_release),
            self._is_done,
            None if watch or options.redo else cursor_file(workspace),
            repr((scope.projects, scope.home, self._baseline, self._redactor.rules)),
            options.unattended,
        )
        self._pending, self._sources, self._keys = Pending(""), list[Source](), set[str]()
        self._branches = Counter[str]()
        self._matched, self._in_claude_mem, self._withheld = False, set[str](), set[str]()

    def collect(self) -> Pending:
        pending, given = self._pending, self._options.source
        if given:
            source = open_file(given) if isinstance(given, Path) else given
            if not isinstance(source, Transcripts):
                self._selection = self._selection._replace(cursors=None)
            self._gather(source)
        else:
            self._gather_configured()
        pending.source = " and ".join(source.label for source in self._sources)
        if not self._matched and not any(source.resumed for source in self._sources):
            is_unread = pending.problems and not self._scope.seen
            why = pending.problems[0] if is_unread else self._scope.why_nothing_in(pending.source)
            raise NothingMatchesError("\n".join([why, *pending.left_out]))
        pending.left_out += self._scope.left_out()
        for place, count in self._branches.items():
            self._notify(f"Skipping {counted(count, 'observation')} already in the wiki {place}.")
        twice = told_twice(self._index, pending.observations, self._in_claude_mem)
        if sessions := {o.session for o in pending.observations if o.key in twice}:
            self._notify(
                f"Skipping {counted(len(sessions), 'session')} that both claude-mem and a "
                "transcript recorded. Each is taken from one of them only."
            )
        twice |= commits_of_turns(self._index, pending.observations)
        # A copy of a turn may lack the subagent that read an excluded file.
        pending.withheld, gone = len(self._withheld), twice | self._withheld | self._reverted()
        once = [
            replace(o, is_lost=True) if o.key in self._lost else o
            for o in pending.observations
            if o.key not in gone
        ]
        pending.observations = _in_order(self._in_this_package(self._without_namesakes(once)))
        pending.void = [turn for turn in pending.void if turn.key not in self._keys]
        passed = {
            o.key for o in once if self._packages and self._packages.home_elsewhere(o.session)
        }
        has_cursors = not given or isinstance(self._sources[0], Transcripts)
        for source in self._sources if not pending.problems and has_cursors else ():
            source.add_cursor(pending.cursors, self._keys - gone - passed)
        return pending

    def _reverted(self) -> set[str]:
        waiting = [] if self._options.redo else self._pending.observations
        if keys := reverted_keys(self._index, self._repository, waiting):
            self._pending.reverted = [o for o in waiting if o.key in keys]
            reverted = counted(len(keys), "observation")
            self._notify(f"Skipping {reverted} that git reverted. `--redo` takes them again.")
        return keys

    def _gather_configured(self) -> None:
        """One source that fails does not hold up the others."""
        workspace, options, failures = self._index.workspace, self._options, []
        names = sorted(dict.fromkeys(self._settings.sources), key=lambda name: name != CLAUDE_MEM)
        for name in names:
            try:
                is_own, handed = self._scope.is_own, options.handed
                self._gather(open_named(workspace, self._settings, name, is_own, handed))
            except MemwikiError as error:
                is_stuck = names == [CLAUDE_MEM] and not self._sources and not options.unattended
                failures.append(
                    f"{error}\n{transcripts_hint(workspace) if is_stuck else ''}".rstrip()
                )
        if failures and (not self._matched or not names[1:]):
            raise MemwikiError(failures[0])
        self._pending.problems += failures

    def _gather(self, source: Source) -> None:
        pending = self._pending
        self._sources.append(source)
        for observation in self._scope.within(source.read(self._selection)):
            self._note(observation)
            if observation.at <= self._baseline:
                continue
            if observation.void:
                if self._is_to_withdraw(observation):
                    pending.void.append(redacted(observation, self._redactor, self._echoes))
                continue
            if observation.source and observation.key in self._withdrawn:  # it stands again
                self._again.add(observation.key)
                self._known.discard(observation.key)
            if observation.key not in self._known and is_withheld(observation, self._redactor):
                self._withheld.add(observation.key)
            if observation.key in self._keys or observation.key in self._withheld:
                continue
            self._keys.add(observation.key)
            is_unwanted = self._options.only and observation.key not in self._options.only
            if (
                is_unwanted
                or observation.key in self._known
                or observation.at < (self._options.since or 0)
            ):
                continue
            if self._is_done(observation.key):
                self._branches[self._on_other_branches[observation.key][0]] += 1
            elif not observation.source and observation.size > limits.OBSERVATION_CHARS:
                pending.problems.append(self._too_large(source, observation))
            else:
                observation = without_known_commits(observation, self._known)
                pending.observations.append(redacted(observation, self._redactor, self._echoes))
        self._scope.note_passed_over(source.passed_over)
        pending.problems += source.problems
        pending.left_out += source.left_out

    def _is_to_withdraw(self, turn: Observation) -> bool:
        """What the first release took in stays until `--redo`, but for a rewound turn's claims."""
        record = evidence.record_of(self._index, turn.key)
        # A fork has the same turn, and its own to rewind.
        if (
            not record
            or record.state != "ingested"
            or tag_in(record.file) != session_tag(turn.session)
        ):
            return False
        gave_claims = record.reading == READING or evidence.claims_of(self._index, turn.key)
        return self._options.redo or (turn.void == REWOUND and bool(gave_claims))

    @cached_property
    def _withdrawn(self) -> set[str]:
        return evidence.withdrawn_keys(self._index)

    def _by_first_release(self, key: str) -> bool:
        if record := evidence.record_of(self._index, key):
            return record.first_reading == 1
        return key in self._on_other_branches and not self._on_other_branches[key][1]

    @cached_property
    def _echoes(self) -> Echoes:
        return echoes_of_personal_notes(self._index.workspace)

    def _note(self, observation: Observation) -> None:
        self._matched = True
        if not observation.source:
            self._in_claude_mem.add(observation.session)
        if self._watch:
            self._watch(observation)
        if self._namesakes:
            self._namesakes.note(observation)
        if self._packages:
            self._packages.note(observation)

    def _in_this_package(self, observations: list[Observation]) -> list[Observation]:
        sessions, packages = {observation.session for observation in observations}, self._packages
        homes = {s: home for s in sessions if packages and (home := packages.home_elsewhere(s))}
        self._pending.left_out += [
            f"Left out {counted(count, 'session')} for the wiki in {home}. Run ingest there."
            for home, count in sorted(Counter(homes.values()).items())
        ]
        return [observation for observation in observations if observation.session not in homes]

    def _without_namesakes(self, observations: list[Observation]) -> list[Observation]:
        """Their keys never reach the ledger, so each run scans all and sees sessions whole."""
        if not self._namesakes:
            return observations
        sessions = {o.session_ids for o in observations}
        new = {ids[0] for ids in sessions if not lookup.session_page(self._index, ids)}
        theirs, unsure, others = self._namesakes.sort(new)
        places = ", ".join(map(str, others))
        if theirs:
            self._notify(f"Leaving out {counted(len(theirs), 'session')} of the namesake {places}.")
        if unsure:
            self._notify(
                f"{places} has the same name, and no file path tells who owns "
                f"{counted(len(unsure), 'session')}, taken here as this repository's. "
                "Renaming one of the folders ends the doubt."
            )
        return [observation for observation in observations if observation.session not in theirs]

    def _is_done(self, key: str) -> bool:
        return key in self._known or (key not in self._again and key in self._on_other_branches)

    def _was_taken(self, key: str) -> bool:
        """A turn that has gone on since its prompt was printed ends where it did then."""
        return key in self._again or key in self._options.only or self._is_done(key)

    @cached_property
    def _on_other_branches(self) -> dict[str, tuple[str, int]]:
        """For each key, where it is and how it was first read."""
        files = self._repository.files_elsewhere(LEDGER) if self._repository else ()
        entries = (
            (branch, e) for branch, data in files for e in reversed(read_ledger(data).entries)
        )
        return {entry.key: (branch, entry.reading) for branch, entry in entries}

    def _too_large(self, source: Source, observation: Observation) -> str:
        name = observation.source_id or shorten(self._redactor.text(observation.title[:2000]), 60)
        return (
            f"{source.label}: observation {name} has {observation.size:,} characters, over the "
            f"limit of {limits.OBSERVATION_CHARS:,}. It was skipped; shorten or delete it there."
        )


def _in_order(observations: list[Observation]) -> list[Observation]:
    """Each project's sessions in the order they began, each session's rows in order of time."""
    observations.sort(key=lambda o: (o.at, o.source_id is None, o.source_id or 0))
    began: dict[str, int] = {}
    for position, observation in enumerate(observations):
        began.setdefault(observation.session, position)
    return sorted(observations, key=lambda o: (o.home_project, began[o.session]))
