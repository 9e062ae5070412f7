"""What was said and done, event by event, before redaction. Nothing is chosen by its words."""

import json
import posixpath
import re
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from memwiki.conversations.turns import SLASH_COMMAND, WIKI_EDITOR
from memwiki.sources import events as kinds
from memwiki.sources.commands import ERRORS, GIT, TESTS, as_typed, doing, effects_of
from memwiki.sources.events import Event, lists_files, went_well
from memwiki.sources.observation import Passage
from memwiki.sources.paths import Place
from memwiki.sources.shell import folders_of
from memwiki.sources.spoken import NOBODY
from memwiki.text.prose import sentences
from memwiki.text.words import fold
from memwiki.wiki.sessions import AGENT, COMMIT, PERSON, TOOL

_MOST_TASKS, _MOST_CALLS = 12, 400
_DONE = ("completed", "cancelled", "deleted", "done")
_AFTER_A_REJECTION = "\n\nNote: The user's next message may contain"
"""Claude Code adds this to the person's reason."""
_EDITS_THE_WIKI = re.compile(
    r"(?m)(?:^|[|;&(]) *(?:(?:\S+ run|uvx|\w+=\S*) )*\S*(?: -m )?"
    r"""memwiki['"]? ingest [^\n|;&]*--(?:prompt|reply)"""
)
_SHORTEST_ECHO = 20


class Happening(NamedTuple):
    passages: Sequence[Passage] = ()
    edited: Sequence[str] = ()
    read: Sequence[str] = ()
    tool: str = ""
    tasks: Sequence[str] | None = None


class Follower:
    """Follows one session, since what an event means depends on those before it."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._calls: dict[str, Event] = {}
        self._tasks: dict[str, tuple[str, str]] = {}
        self._recalled: deque[str] = deque(maxlen=10)
        self.start_turn()

    def start_turn(self) -> None:
        self._earlier_tasks = {words for words, _ in self._tasks.values()}
        self._failure: _Failure | None = None
        self._told: dict[str, str] = {}
        """What was last said of each command."""
        self._edits_the_wiki = False
        """From here on the agent would only retell other sessions."""

    def drop_this_turns_tasks(self) -> None:
        """A later turn would list them."""
        for name, (words, status) in self._tasks.items():
            self._tasks[name] = words if words in self._earlier_tasks else "", status

    def paths_named_by(self, event: Event) -> set[str]:
        if not event.named:
            return set()
        if event.kind == kinds.RESULT:
            return _listed_by(event, self._place, self._calls.get(event.id, event))
        spellings = (self._place.spellings(path, event.folder) for path in event.named)
        return set().union(*spellings) - {""}

    def follow(self, event: Event) -> Happening:
        if event.kind == kinds.RECALLED:
            self._recalled.extend([fold(event.text)] if len(event.text) > _SHORTEST_ECHO else [])
        elif self._edits_the_wiki and event.kind != kinds.ASIDE:
            pass
        elif event.kind == kinds.CALL:
            return self._start(event)
        elif event.kind != kinds.RESULT:
            return self._hear(event)
        elif event.tool != kinds.UNFINISHED and (call := self._calls.pop(event.id, None)):
            return self._finish(call, event)
        return Happening()

    def _hear(self, event: Event) -> Happening:
        speaker = event.speaker or (AGENT if event.kind == kinds.REPLY else PERSON)
        text = f"{event.tool} {event.text}".partition(_AFTER_A_REJECTION)[0].strip()
        for sentence in self._echoes(text) if speaker == AGENT and self._recalled else ():
            text = text.replace(sentence, "")
        passages = [] if speaker == NOBODY else [Passage(speaker, text)]
        return Happening(passages, tool=SLASH_COMMAND if event.tool else "")

    def _echoes(self, text: str) -> list[str]:
        """The sentences that only repeat what memory told the agent."""
        said = (sentence for line in text.splitlines() for sentence in sentences(line))
        long = ((s, fold(s.lstrip("-* "))) for s in said if len(s) > _SHORTEST_ECHO)
        return [s for s, words in long if any(words in told for told in self._recalled)]

    def _start(self, call: Event) -> Happening:
        if call.tool in (kinds.TODO, kinds.TASK):
            return Happening(tasks=None if call.withdrawal_reason else self._plan(call))
        if (
            call.tool == kinds.SHELL
            and "memwiki" in call.text
            and _EDITS_THE_WIKI.search(call.text)
        ):
            self._edits_the_wiki = True
            return Happening(tool=WIKI_EDITOR)
        if call.tool:
            self._calls[call.id] = call
            if len(self._calls) > _MOST_CALLS:
                del self._calls[next(iter(self._calls))]
        asks_memory = call.tool != kinds.EDIT and call.asks_memory
        return Happening(tool=kinds.MEMORY if asks_memory else call.tool)

    def _finish(self, call: Event, result: Event) -> Happening:
        if call.asks_memory:
            self._recalled.append(fold(result.text))
        if call.tool == kinds.SHELL:
            return self._ran(call, result)
        names = self._names(call.text.splitlines() if went_well(call, result) else [], call)
        return Happening(edited=names) if call.tool == kinds.EDIT else Happening(read=names)

    def _names(self, paths: Sequence[str], call: Event) -> list[str]:
        return [name for path in paths if (name := self._place.name_of(path, call.folder))]

    def _ran(self, call: Event, result: Event) -> Happening:
        """Of a subagent's commands, only git's count."""
        effects, said = effects_of(call.text, result.text, result.failed), []
        lines = [(kind, line) for kind, line in effects.lines if kind == GIT or not call.is_keyless]
        has_failed = any(kind == ERRORS for kind, _ in lines)
        if self._failure and result.failed is False and not call.is_keyless:
            said.append(self._failure.mended_by(call))
        if has_failed or (self._failure and self._failure.is_over):
            self._failure = _Failure(call) if has_failed else None
        for kind, line in lines:
            # A turn says no line twice, yet must end on the tests' last result.
            subject = line.partition("`: ")[0] if kind == TESTS else line
            has_its_message = effects.messages and line.startswith("Committed")
            if self._told.get(subject) != line and not has_its_message:
                said.append(line)
            self._told[subject] = line
        passages = [Passage(TOOL, line) for line in said]
        passages += [Passage(COMMIT, message) for message in effects.messages]
        return Happening(passages, read=self._names(effects.read, call))

    def _plan(self, event: Event) -> list[str] | None:
        """Gives the tasks that are left."""
        try:
            tasks = [
                (str(name), str(words), str(state)) for name, words, state in json.loads(event.text)
            ]
        except (ValueError, TypeError):
            return None
        if event.tool == kinds.TODO and not all(name in self._tasks for name, _, _ in tasks):
            self._tasks.clear()
        for name, words, status in tasks:
            name = name or str(len(self._tasks) + 1)
            self._tasks[name] = words or self._tasks.get(name, ("", ""))[0], status
        left = [words for words, status in self._tasks.values() if words and status not in _DONE]
        return left[:_MOST_TASKS]


class _Failure:
    """A command that failed, until one like it works."""

    def __init__(self, call: Event) -> None:
        self._command, self._between = call.text, list[str]()
        self._was_unsandboxed, self.is_over = call.is_unsandboxed, False

    def mended_by(self, call: Event) -> str:
        """What to say of a command that worked. Nothing, where it is about something else."""
        command = call.text
        failed, words = doing(self._command), doing(command)
        if not words:
            return ""
        shared = len({*words} & {*failed})
        if shared * 2 < min(len({*words}), len({*failed})):
            self._between.append(command)
            self.is_over = len(self._between) > 3
            return ""
        self.is_over = True
        steps = [*self._between[-2:], command] if command == self._command else [command]
        where = " outside the sandbox" if call.is_unsandboxed and not self._was_unsandboxed else ""
        return f"Then this worked{where}: {', then '.join(f'`{as_typed(step)}`' for step in steps)}"


def _listed_by(result: Event, place: Place, call: Event) -> set[str]:
    is_shell = call.tool == kinds.SHELL
    if not lists_files(call):
        return set()
    folders = [
        place.absolute(f, call.folder) for f in (folders_of(call.text) if is_shell else [""])
    ]
    return {*result.named, *(posixpath.join(f, path) for f in folders for path in result.named)}
