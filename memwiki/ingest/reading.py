"""Read a run's sources, and keep what is the project's and not in the ledger, redacted."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from memwiki import limits
from memwiki.conversations.source import Conversations
from memwiki.conversations.store import store_of
from memwiki.conversations.switches import Switches
from memwiki.errors import MemwikiError
from memwiki.index.personal_notes import echoes_of_personal_notes
from memwiki.ingest.done import Done
from memwiki.ingest.options import Options
from memwiki.ingest.twice import without_known_commits
from memwiki.sources.observation import FromASource, Observation, RawRow, Turn, size_of
from memwiki.sources.opening import CLAUDE_MEM, open_file, open_named
from memwiki.sources.redaction import is_withheld, redacted
from memwiki.sources.scope import HOW_TO_TAKE, Scope, listed_projects
from memwiki.sources.source import Selection, Source
from memwiki.sources.transcripts.places import transcripts_hint
from memwiki.store.settings import Configuration
from memwiki.store.workspace import Workspace
from memwiki.text.prose import shorten


class NothingMatchesError(MemwikiError):
    pass


@dataclass
class Found:
    sources: list[Source] = field(default_factory=list)
    new: list[Observation] = field(default_factory=list)
    fallen: list[Observation] = field(default_factory=list)
    """Those that were ingested, and no longer stand."""
    standing: set[str] = field(default_factory=set)
    """The keys of all that stand, new or not."""
    withheld: set[str] = field(default_factory=set)
    on_other_branches: Counter[str] = field(default_factory=Counter)
    projects: Counter[str] = field(default_factory=Counter)
    """How many observations each has, taken or not."""
    is_matched: bool = False
    problems: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return " and ".join(source.label for source in self.sources)


def read_sources(
    workspace: Workspace,
    configuration: Configuration,
    options: Options,
    scope: Scope,
    done: Done,
    selection: Selection,
    watch: Callable[[FromASource], None],
) -> Found:
    """One source that fails does not hold up the others. `watch` is shown all of the project's."""
    found, failures, redactor = Found(), list[str](), configuration.redactor
    switches = options.captured.switches if options.captured else Switches(may_write=False)
    echoes = cache(partial(echoes_of_personal_notes, workspace))
    openers = _openers(workspace, configuration, options)
    for opener in openers:
        try:
            if not (source := opener()):
                continue
            found.sources.append(source)
            for one in _in_scope(source.read(selection), scope, found):
                watch(one)
                if isinstance(one, RawRow) and switches.is_off(one.session, one.at):
                    continue
                if one.at > done.baseline and _is_wanted(one, configuration, options, done, found):
                    one = without_known_commits(one, done.here) if isinstance(one, Turn) else one
                    kept = found.fallen if one.withdrawal_reason else found.new
                    kept.append(redacted(one, redactor, echoes()))
            found.problems += source.problems
            found.is_matched |= source.resumed
        except MemwikiError as error:
            is_stuck = configuration.settings.sources == [CLAUDE_MEM] and not found.sources
            has_hint = is_stuck and not options.source and not options.unattended
            failures.append(f"{error}\n{transcripts_hint(workspace) if has_hint else ''}".rstrip())
    if failures and (not found.is_matched or not openers[1:]):
        raise MemwikiError(failures[0])
    found.problems += [*(options.captured.problems if options.captured else ()), *failures]
    if options.rules_first and not found.sources:
        raise NothingMatchesError(
            "The first pass reads conversations, and this machine keeps none of this project.\n"
            + (transcripts_hint(workspace) or "Name transcripts with --from, or in `sources`.")
        )
    if not found.is_matched:
        raise _nothing_matches(found, scope, configuration, options)
    return found


def _openers(
    workspace: Workspace, configuration: Configuration, options: Options
) -> list[Callable[[], Source | None]]:
    openers: list[Callable[[], Source | None]] = []
    if isinstance(given := options.source, Path):
        openers.append(partial(open_file, given))
    elif given:
        openers.append(lambda: given)
    elif not options.rules_first:
        names = sorted(dict.fromkeys(configuration.settings.sources), key=CLAUDE_MEM.__ne__)
        openers += [partial(open_named, workspace, configuration.settings, name) for name in names]
    if captured := options.captured:
        conversations = Conversations(store_of(workspace), captured, configuration.redactor)
        if conversations.stamps or captured.labels:
            openers.append(lambda: conversations)
    return openers


def _in_scope(read: Iterator[FromASource], scope: Scope, found: Found) -> Iterator[FromASource]:
    """A conversation's scope was settled when it was captured, but `--project` picks among them."""
    for one in read:
        one = one if one.project else replace(one, project=scope.home)
        if one.project != "observer-sessions":  # claude-mem watching itself
            found.projects[one.home_project] += 1
            if (isinstance(one, Turn) and scope.is_own) or scope.holds(
                one.project, one.merged_into
            ):
                found.is_matched = True
                yield one


def _is_wanted(
    one: FromASource, configuration: Configuration, options: Options, done: Done, found: Found
) -> bool:
    """Whether it is to be taken or withdrawn. `found` is told why not."""
    if one.withdrawal_reason:
        return done.is_to_withdraw(one)
    done.take_again_if_withdrawn(one)
    if one.key not in done.here and is_withheld(one, configuration.redactor):
        found.withheld.add(one.key)
    if one.key in found.standing or one.key in found.withheld:
        return False
    found.standing.add(one.key)
    is_in_batch = options.rules_first or one.key in (options.only or [one.key])
    is_asked_for = one.at >= (options.since or 0) and is_in_batch
    if one.key in done.here or not is_asked_for:
        return False
    if branch := done.other_branch_with(one.key):
        found.on_other_branches[branch] += 1
        return False
    if isinstance(one, RawRow) and size_of(one) > limits.OBSERVATION_CHARS:
        name = one.source_id or shorten(configuration.redactor.text(one.title[:2000]), 60)
        found.problems.append(
            f"{found.sources[-1].label}: observation {name} has {size_of(one):,} characters, over "
            f"the limit of {limits.OBSERVATION_CHARS:,}. "
            "It was skipped; shorten or delete it there."
        )
        return False
    return True


def _nothing_matches(
    found: Found, scope: Scope, configuration: Configuration, options: Options
) -> NothingMatchesError:
    captured = options.captured
    if others := found.projects + (captured.other_projects if captured else Counter()):
        why = (
            f"{found.label} has nothing for the project {' or '.join(scope.projects)}. "
            f"It has: {listed_projects(others, 30, configuration.redactor)}.\n{HOW_TO_TAKE}"
        )
    elif found.problems:
        why = found.problems[0]
    else:
        why = f"Found no observations at all in {found.label}.\nThe wiki was left as it is."
    left_out = captured.left_out if captured else []
    return NothingMatchesError("\n".join([why, *(n for n in left_out if HOW_TO_TAKE not in n)]))
