"""Which projects an ingest takes, and what to say of those that it leaves out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from memwiki.index import lookup
from memwiki.index.database import Index
from memwiki.ingest.options import Options
from memwiki.sources.observation import Observation
from memwiki.store.settings import Configuration
from memwiki.text.prose import counted

_HOW_TO_TAKE = "Pass --project NAME, or add the name to `projects` in the wiki's memwiki.json."


class Scope:
    def __init__(self, index: Index, configuration: Configuration, options: Options) -> None:
        workspace, listed = index.workspace, configuration.team.projects
        names = [*[workspace.project] * (not workspace.is_global), *listed]
        names = [options.project] if options.project else [] if options.all_projects else names
        self.projects = tuple(dict.fromkeys(names))
        """Empty for all projects."""
        self.home = options.project or workspace.project
        """The project of rows that name none."""
        self.is_own = not (workspace.is_global or options.project or options.all_projects)
        self.seen = Counter[str]()
        """Observations by project, taken or not."""
        self._index, self._redactor = index, configuration.redactor
        self._other_names = set(listed * self.is_own) - {self.home}
        self._elsewhere: dict[str, set[str]] = defaultdict(set)
        """Transcripts' sessions that ran in other folders, by the folder's name."""

    def within(self, rows: Iterable[Observation]) -> Iterator[Observation]:
        for observation in rows:
            if not observation.project:
                observation = replace(observation, project=self.home)
            if observation.source and observation.home_project in self._other_names:
                observation = replace(observation, merged_into=self._own_name)
            if observation.project == "observer-sessions":  # claude-mem watching itself
                continue
            self.seen[observation.home_project] += 1
            if self._holds(observation):
                yield observation
            elif observation.source:
                self._elsewhere[observation.home_project].add(observation.session)

    def note_passed_over(self, sessions: Iterable[tuple[str, str]]) -> None:
        for project, session in sessions:
            self.seen[project] += 1
            self._elsewhere[project].add(session)

    def left_out(self) -> Iterator[str]:
        counts = Counter({name: len(sessions) for name, sessions in self._elsewhere.items()})
        if counts:
            yield (
                f"Left out {counted(counts.total(), 'session')} from other folders: "
                f"{self._listed(counts, 8)}. {_HOW_TO_TAKE}"
            )

    def why_nothing_in(self, source: str) -> str:
        if not self.seen:
            return f"Found no observations at all in {source}.\nThe wiki was left as it is."
        return (
            f"{source} has nothing for the project {' or '.join(self.projects)}. "
            f"It has: {self._listed(self.seen, 30)}.\n{_HOW_TO_TAKE}"
        )

    def _holds(self, observation: Observation) -> bool:
        names = {observation.project, observation.home_project, observation.project.split("/")[0]}
        return not self.projects or not names.isdisjoint(self.projects)

    @cached_property
    def _own_name(self) -> str:
        """A clone's folder may have another name than the project's page."""
        page = lookup.project_page(self._index, self.home)
        return page.title if page and page.title in self.projects else self.home

    def _listed(self, counts: Counter[str], most: int) -> str:
        return ", ".join(
            f"{self._redactor.text(n)} ({count})" for n, count in counts.most_common(most)
        )
