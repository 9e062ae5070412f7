"""Put what was captured into the store, or in a dry run only into memory."""

from contextlib import nullcontext
from functools import cached_property

from memwiki.capture.merging import merged
from memwiki.conversations.erasing import Erasure, erase, prompt_keys, without_erased
from memwiki.conversations.source import Captured
from memwiki.conversations.store import Conversation, Erased, Store, by_prompt
from memwiki.errors import MemwikiError, cause_of
from memwiki.index.personal_notes import echoes_of_personal_notes
from memwiki.privacy.redactor import Echoes, Redactor
from memwiki.sources.observation import NO_TURN
from memwiki.store.files import make_private
from memwiki.store.workspace import Workspace


class Keeper:
    def __init__(
        self,
        workspace: Workspace,
        store: Store,
        redactor: Redactor,
        captured: Captured,
        may_write: bool,
    ) -> None:
        self.workspace, self.store, self.redactor = workspace, store, redactor
        self.captured, self.may_write = captured, may_write
        self.ingested: set[str] = set()
        self.kept_out: set[str] = set()
        """The keys of turns that must not be captured, and of which the store may not know."""

    @cached_property
    def echoes(self) -> Echoes:
        return echoes_of_personal_notes(self.workspace)

    def read(self, name: str) -> Conversation | None:
        return self.captured.unsaved.get(name) or self.store.read(name)

    def keep(self, fresh: Conversation, *, drops_undone: bool = False) -> bool:
        """Says whether anything of it is kept. Where it cannot be stored, the run goes on."""
        if self.may_write:
            try:
                return self._keep(fresh, drops_undone)
            except (OSError, MemwikiError) as error:
                cause = cause_of(error).partition("\n")[0].rstrip(".")
                self.captured.problems.append(f"Conversations cannot be stored: {cause}.")
                self.may_write = False
        return self._keep(fresh, drops_undone)

    def _keep(self, fresh: Conversation, drops_undone: bool) -> bool:
        if (since := self.captured.switches.never_captured().get(fresh.name)) is not None:
            self._keep_out_of_forks(fresh, since)
            return False
        with self.store.locked() if self.may_write else nullcontext():
            return self._merge(fresh, drops_undone)

    def _merge(self, fresh: Conversation, drops_undone: bool) -> bool:
        stored, (whole, in_part) = self.read(fresh.name), self.store.erased()
        erased = Erased(whole | self.kept_out, in_part)
        conversation = merged(stored, fresh, erased, drops_undone=drops_undone)
        # Where nothing stands, as of a subagent, keys serve only to withdraw what was ingested.
        keyed = (event for event in conversation.events if not event.is_keyless)
        if not stored and not any(
            e.withdrawal_reason != NO_TURN or e.key in self.ingested for e in keyed
        ):
            return False
        if self.may_write:
            known = {event.key for event in stored.events} if stored else set()
            has_grown = any(event.key not in known for event in conversation.events)
            self.store.write(conversation, has_grown=has_grown)
        else:
            self.captured.unsaved[conversation.name] = conversation
        return True

    def _keep_out_of_forks(self, never_captured: Conversation, since: int) -> None:
        """A fork copies its turns. Those from before the switch may be copies themselves."""
        unsaved = self.captured.unsaved
        held = prompt_keys(map(self.read, {*self.store.files(), *unsaved}))
        prompts = (turn[0] for turn in by_prompt(never_captured.events))
        keys = {prompt.key for prompt in prompts if prompt.at >= since or prompt.key not in held}
        self.kept_out |= keys
        for name, other in unsaved.items():
            unsaved[name] = other._replace(
                events=without_erased(other.events, (), Erased(keys, set()))
            )
        if self.may_write and (new := keys - self.store.erased().with_their_turns):
            make_private(self.store.folder)
            erase(self.store, Erasure(keys=new))
