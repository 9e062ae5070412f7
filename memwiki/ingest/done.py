"""What has been ingested: by the ledger here and on other branches, or before there was one."""

from collections import Counter
from functools import cached_property

from memwiki.errors import quiet
from memwiki.git.wiki_repository import WikiRepository
from memwiki.index import evidence
from memwiki.index.database import Index
from memwiki.ingest.after_git import lost_keys
from memwiki.ingest.options import Options
from memwiki.sources.observation import PARSER_VERSION, REWOUND, FromASource
from memwiki.sources.source import Taken
from memwiki.store.files import State
from memwiki.store.workspace import Workspace
from memwiki.wiki.ledger import read_ledger
from memwiki.wiki.names import LEDGER


def local_state(workspace: Workspace) -> State:
    return State(workspace.local / "state.json", quiet)


def inherited_epoch(state: State) -> int:
    """How far the TypeScript tool had come. Only this program writes `inherited_epoch`."""
    return state.number("inherited_epoch" if "inherited_epoch" in state else "last_ingested_epoch")


class Done:
    def __init__(
        self, index: Index, repository: WikiRepository | None, options: Options, by_a_model: bool
    ) -> None:
        self._index, self._repository, self._options = index, repository, options
        self.baseline = max(evidence.baseline(index), inherited_epoch(local_state(index.workspace)))
        """Everything up to this moment counts as ingested."""
        # `--since` reaches back past the TypeScript tool's cursor, and that tool read no rules.
        if options.since is not None or options.rules_first:
            self.baseline = min(self.baseline, (options.since or 0) - 1)
        self.lost = lost_keys(index, repository, options.redo)
        again = options.redo or options.rules_first
        redone = evidence.keys_to_redo(index, by_a_model, PARSER_VERSION) if again else ()
        self._again = self.lost.union(redone)
        self.here = evidence.keys_in(index) - self._again
        self.taken = Taken(self._was_taken, self._by_first_release)

    def has(self, key: str) -> bool:
        return key in self.here or bool(self.other_branch_with(key))

    def other_branch_with(self, key: str) -> str:
        """Empty also for a key that this branch has."""
        is_ours = key in self.here or key in self._again
        return "" if is_ours else self._on_other_branches.get(key, ("", 0))[0]

    def only_on_other_branches(self) -> Counter[str]:
        return Counter(filter(None, map(self.other_branch_with, self._on_other_branches)))

    def take_again_if_withdrawn(self, standing: FromASource) -> None:
        """A rewound turn may be taken up again, and a revert reverted."""
        if standing.source and standing.key in self._withdrawn:
            self._again.add(standing.key)
            self.here.discard(standing.key)

    def is_to_withdraw(self, fallen: FromASource) -> bool:
        """What is merely no turn, as memwiki reads it today, stays until `--redo`.

        Even then it stays if a rule rests on it that a model has judged.
        """
        index, is_rewound = self._index, fallen.withdrawal_reason == REWOUND
        if not evidence.stands_in_its_session(index, fallen.key, fallen.session):
            return False
        sole = evidence.resting_on(index, [fallen.key])
        return is_rewound or (
            self._options.redo and sole == evidence.to_be_redone(index, [fallen.key])
        )

    def _was_taken(self, key: str) -> bool:
        """A turn that has gone on since its prompt was printed ends where it did then."""
        return key in self._again or key in self._options.only or self.has(key)

    def _by_first_release(self, key: str) -> bool:
        """It missed some prompts, and so took several turns as one. `--redo` tells them apart."""
        if key in self.here:
            record = evidence.record_of(self._index, key)
            return bool(record and record.first_reading == 1)
        return bool(self.other_branch_with(key)) and not self._on_other_branches[key][1]

    @cached_property
    def _withdrawn(self) -> set[str]:
        return evidence.withdrawn_keys(self._index)

    @cached_property
    def _on_other_branches(self) -> dict[str, tuple[str, int]]:
        """For each key, where it is and how it was first read."""
        files = self._repository.files_on_other_branches(LEDGER) if self._repository else ()
        entries = (
            (branch, e) for branch, data in files for e in reversed(read_ledger(data).entries)
        )
        return {entry.key: (branch, entry.reading) for branch, entry in entries}
