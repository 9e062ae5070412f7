"""Which conversation a request belongs to, and what that conversation was told.

What it was told may be personal, so these files are kept at home and not in the project.
"""

import json
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field

from memwiki.capture.spool import session_for
from memwiki.conversations.store import name_of
from memwiki.conversations.switches import OFF, ON, Switches
from memwiki.fronts.proxy.callers import CHORE, SUBAGENT, Caller
from memwiki.fronts.proxy.history import History, Message
from memwiki.store.files import write_json
from memwiki.store.workspace import Workspace, user_folder
from memwiki.text.dates import now_ms
from memwiki.wiki.claims import digest

IDLE_SECONDS = 30 * 60
_KEPT_SECONDS = 7 * 86_400


@dataclass
class ConversationState:
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    context: str | None = None
    """It is None until memory has been asked."""
    last_forget: float = 0
    """The context was made after the `forget` of this time. After a later one, it is made anew."""
    is_told: bool = False
    """A request with the context has been answered."""
    is_off: bool = False
    went_on: bool = False
    """It got past its first turn."""
    last_seen: float = 0
    marks: list[str] = field(default_factory=list)
    """These are hashes of the requests that were answered, and of their answers."""
    opening: str = ""
    """In a client's session, this is the hash of the person's first words."""
    subagents: list[str] = field(default_factory=list)
    """These are the hashes of other first words in that session."""
    session: str = ""
    """This is the client's own id for it, by which its transcript and its hooks know it too."""

    @property
    def captured_as(self) -> str:
        return self.session or session_for(self.id)

    def has_subagent(self, history: History) -> bool:
        """Where a client does not mark subagents, whatever else opens in its session is one."""
        first = history.first_mark
        self.opening = self.opening or first
        if history.is_opening and not history.is_compacted:
            self.subagents += {first} - {self.opening, *self.subagents}
        return first in self.subagents


def response_mark(response: object) -> str:
    return digest("response", str(response))


class ConversationStates:
    def __init__(self, workspace: Workspace) -> None:
        self._folder = user_folder() / "proxy" / digest(str(workspace.wiki))
        self._forgotten = workspace.forgotten_here
        self._by_mark: dict[str, ConversationState] = {}
        self._openings: list[tuple[str, ConversationState]] = []
        """These are recent conversations that have had one turn, each with its mark."""
        self._lock = threading.Lock()
        saved = []
        for file in self._folder.glob("*.json"):
            with suppress(OSError, ValueError, TypeError, AttributeError):
                fields = json.loads(file.read_bytes())
                known = fields.keys() & vars(ConversationState()).keys()
                saved.append(ConversationState(**{name: fields[name] for name in known}))
        for conversation in sorted(saved, key=lambda c: c.last_seen):
            self._by_mark |= dict.fromkeys(conversation.marks, conversation)

    def find_or_start(self, history: History, caller: Caller) -> tuple[ConversationState, Caller]:
        """The caller is given back with what the conversation shows of it."""
        last_forget = self._last_forget()
        with self._lock:
            conversation = self._named_by(caller) or self._recognised(history)
            if conversation.last_forget != last_forget:
                conversation.context, conversation.last_forget = None, last_forget
            conversation.last_seen = time.time()
            conversation.session = caller.session or conversation.session
            is_unmarked = caller.session and not (caller.marks_subagents or caller.is_kept_upstream)
            if is_unmarked and caller.part != CHORE and not history.command:
                is_subagent = caller.part == SUBAGENT or conversation.has_subagent(history)
                caller = caller._replace(part=SUBAGENT) if is_subagent else caller
            if history.is_off is not None and caller.part not in (SUBAGENT, CHORE):
                if history.is_off != conversation.is_off:  # for claude-mem's rows of the session
                    Switches().note(caller.session, now_ms(), OFF if history.is_off else ON)
                conversation.is_off = history.is_off
            if caller.session and name_of(caller.session) in Switches().never_captured():
                conversation.is_off = True
        return conversation, caller

    def _last_forget(self) -> float:
        return self._forgotten.stat().st_mtime if self._forgotten.exists() else 0

    def _named_by(self, caller: Caller) -> ConversationState | None:
        if caller.session:
            mark = digest("session", caller.session)
        elif caller.previous:
            mark = response_mark(caller.previous)
        else:
            return None
        return self._by_mark.setdefault(mark, ConversationState(marks=[mark]))

    def _recognised(self, history: History) -> ConversationState:
        # Many conversations open with the same words, so an opening always starts one.
        conversation = (None if history.is_opening else self._match(history)) or ConversationState()
        conversation.last_seen = now = time.time()
        conversation.went_on |= not history.is_opening
        self._openings = [
            (mark, c)
            for mark, c in [*self._openings, (history.mark, conversation)]
            if not c.went_on and now - c.last_seen < IDLE_SECONDS
        ]
        if history.mark:  # at once: the next turn may come before this one is recorded
            self._by_mark |= dict.fromkeys((history.mark, history.last_mark), conversation)
        return conversation

    def note_response(self, conversation: ConversationState, response: object) -> None:
        """The next request may name this response, and send no history."""
        with self._lock:
            self._by_mark[mark := response_mark(response)] = conversation
            if mark not in conversation.marks:
                conversation.marks.append(mark)

    def _match(self, history: History) -> ConversationState | None:
        known = next(filter(None, map(self._by_mark.get, history.earlier_marks())), None)
        if not known or not history.first_exchange or history.mark in self._by_mark:
            return known
        # Of those that also got the same answer, each goes on once.
        asked, answered = history.first_exchange
        twins = (c for mark, c in self._openings if mark == asked)
        return next(
            (c for c in twins if answered in c.marks or (known.went_on and not c.marks)), known
        )

    def knows(self, mark: str) -> bool:
        return (conversation := self._by_mark.get(mark)) is not None and mark in conversation.marks

    def save(self, conversation: ConversationState, history: History, reply: Message) -> None:
        marks = history.mark, *history.marks_with(reply)
        with self._lock:
            conversation.marks = list(dict.fromkeys([*conversation.marks, *marks]))
            self._by_mark |= dict.fromkeys(marks, conversation)
            if self._by_mark.get(history.last_mark) is conversation:
                del self._by_mark[history.last_mark]
        self._write(conversation)

    def _write(self, conversation: ConversationState) -> None:
        for folder in (self._folder.parent, self._folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_json(self._folder / f"{conversation.id}.json", vars(conversation))

    def drop_old(self) -> None:
        """Also drop any context that may hold what has been forgotten since."""
        oldest, last_forget = time.time() - _KEPT_SECONDS, self._last_forget()
        for mark, conversation in self._by_mark.copy().items():
            if conversation.last_seen < oldest:
                del self._by_mark[mark]
            elif conversation.context and conversation.last_forget != last_forget:
                conversation.context = None
                self._write(conversation)
        for file in self._folder.glob("*.json"):
            if file.stat().st_mtime < oldest:
                file.unlink(missing_ok=True)
