"""What was said and done in each turn, gathered event by event. Nothing is chosen by its words."""

import json
import posixpath
import re
from collections import defaultdict, deque
from dataclasses import dataclass, field

from memwiki.sources import events as kinds
from memwiki.sources.commands import as_typed, doing, effects_of
from memwiki.sources.commits import commit_key, explains
from memwiki.sources.events import Event, went_well
from memwiki.sources.observation import ERRORS, GIT, NO_TURN, TESTS, Observation, Passage
from memwiki.sources.paths import Place
from memwiki.sources.shell import folders_of, searches
from memwiki.text.prose import sentences
from memwiki.text.words import fold
from memwiki.wiki.body import OPEN
from memwiki.wiki.sessions import AGENT, COMMIT, PERSON, PROGRAM, TOOL

_MOST_LINES, _MOST_CALLS = 12, 400
_DONE = ("completed", "cancelled", "deleted", "done")
_EDITED = "Edited "
_AFTER_A_REJECTION = "\n\nNote: The user's next message may contain"
"""Claude Code adds this to the person's reason."""
_ASKS_MEMORY = re.compile(r"\bmemwiki (?:query|context|show)\b|\bwiki/[\w/-]+\.md")
_EDITS_THE_WIKI = re.compile(
    r"(?m)(?:^|[|;&(]) *(?:(?:\S+ run|uvx|\w+=\S*) )*\S*(?: -m )?"
    r"""memwiki['"]? ingest [^\n|;&]*--(?:prompt|reply)"""
)
_SHORTEST_ECHO, _LONGEST_NOD = 20, 10


@dataclass
class Turn:
    key: str = ""
    at: int = 0
    events: int = 0
    void: str = ""
    was_missed: bool = False
    """Its prompt is unseen."""
    edits_the_wiki: bool = False
    """From here on it would only retell other sessions."""
    passages: list[Passage] = field(default_factory=list)
    commands: set[str] = field(default_factory=set)
    """Slash commands. One that the agent did nothing about was the client's own."""
    lines: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    files: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    named: set[str] = field(default_factory=set)
    """Shared by all parts of a turn that is taken in parts, since each may quote a file."""
    tasks: list[str] = field(default_factory=list)
    tools: set[str] = field(default_factory=set)

    @property
    def is_empty(self) -> bool:
        """A lone word, such as "y" or "Done.", says nothing."""
        said = (text for _, text in self.passages if text not in self.commands)
        return all(" " not in text and len(text.encode()) <= _LONGEST_NOD for text in said)

    def say(self, speaker: str, text: str) -> None:
        if text.strip() and (passage := Passage(speaker, text)) not in self.passages[-1:]:
            self.passages.append(passage)

    def extend(self, later: "Turn") -> None:
        self.key, self.at, self.tasks = later.key, later.at, later.tasks
        if later.void and not self.void:
            return
        self.passages = self.passages * (not self.void or bool(later.void)) + later.passages
        self.void = later.void
        self.commands |= later.commands
        self.tools |= later.tools
        self.named = self.named | later.named
        for own, more in ((self.lines, later.lines), (self.files, later.files)):
            for name, items in more.items():
                own[name] += items


class Conversation:
    """What lasts from one turn of a session to the next."""

    def __init__(self, session: str, project: str, folder: str) -> None:
        self._session, self._project, self._folder = session, project, folder
        self._place, self._named = Place(folder, project), set[str]()
        self._for_next_turn: set[str] = set()
        self._runs: dict[str, list[str]] = defaultdict(list)
        self._calls: dict[str, Event] = {}
        self._tasks: dict[str, tuple[str, str]] = {}
        self._recalled: deque[str] = deque(maxlen=10)
        self._failure: _Failure | None = None

    def take(self, event: Event, turn: Turn) -> None:
        if event.kind == kinds.RECALLED:
            self._recalled.extend([fold(event.text)] if event.text else [])
            named = self._for_next_turn if event.tool == kinds.PROMPT else self._named
            named |= paths_named_by(event, self._place)
            return
        if not event.is_keyless:
            turn.void = turn.void if turn.key else event.void
            turn.events, turn.at, turn.key = turn.events + 1, event.at, event.key
        if event.kind == kinds.PROMPT and event.speaker != kinds.NOBODY:
            self._named, self._for_next_turn, self._failure = self._for_next_turn, set(), None
        self._named |= paths_named_by(event, self._place, self._calls.get(event.id))
        turn.named = self._named
        if (event.void and not turn.void) or (turn.edits_the_wiki and event.kind != kinds.ASIDE):
            return
        if event.kind == kinds.CALL:
            self._start(event, turn)
        elif event.kind != kinds.RESULT:
            self._hear(event, turn)
        elif event.tool != kinds.UNFINISHED and (call := self._calls.pop(event.id, None)):
            self._finish(call, event, turn)
        turn.tasks = [words for words, status in self._tasks.values() if status not in _DONE]

    def _hear(self, event: Event, turn: Turn) -> None:
        speaker = event.speaker or (AGENT if event.kind == kinds.REPLY else PERSON)
        text = f"{event.tool} {event.text}".partition(_AFTER_A_REJECTION)[0].strip()
        if event.tool:
            turn.commands.add(text)
        for sentence in self._echoes(text) if speaker == AGENT and self._recalled else ():
            text = text.replace(sentence, "")
        if speaker != kinds.NOBODY:
            turn.say(speaker, text)

    def _echoes(self, text: str) -> list[str]:
        """The sentences that only repeat what memory told the agent."""
        said = (sentence for line in text.splitlines() for sentence in sentences(line))
        long = ((s, fold(s.lstrip("-* "))) for s in said if len(s) > _SHORTEST_ECHO)
        return [s for s, words in long if any(words in told for told in self._recalled)]

    def _start(self, call: Event, turn: Turn) -> None:
        if call.tool in (kinds.TODO, kinds.TASK):
            if not turn.void:
                self._plan(call)
        elif call.tool == kinds.SHELL and _EDITS_THE_WIKI.search(call.text):
            turn.edits_the_wiki = True
            did_other_work = turn.files[kinds.EDIT] or turn.lines
            turn.void = turn.void or NO_TURN * (not did_other_work)
        elif call.tool:
            asks_memory = call.tool != kinds.EDIT and _ASKS_MEMORY.search(call.text)
            turn.tools.add(kinds.MEMORY if asks_memory else call.tool)
            self._calls[call.id] = call
            if len(self._calls) > _MOST_CALLS:
                del self._calls[next(iter(self._calls))]

    def _finish(self, call: Event, result: Event, turn: Turn) -> None:
        tool, paths = call.tool, call.text.splitlines() if went_well(call, result) else []
        if tool == kinds.MEMORY or _ASKS_MEMORY.search(call.text):
            self._recalled.append(fold(result.text))
        if tool == kinds.SHELL:
            tool, paths = kinds.READ, self._ran(call, result, turn)
        for name in filter(None, (self._place.name_of(path, call.folder) for path in paths)):
            if tool == kinds.EDIT and name not in turn.files[tool]:
                last = turn.passages[-1] if turn.passages else Passage("", "")
                goes_on = last.speaker == TOOL and last.text.startswith(_EDITED)
                turn.say(TOOL, f"{turn.passages.pop().text}, {name}" if goes_on else _EDITED + name)
            turn.files[tool].append(name)

    def _ran(self, call: Event, result: Event, turn: Turn) -> list[str]:
        """Gives the files that the command read. Of a subagent's commands, only git's count."""
        effects = effects_of(call.text, result.text, result.failed)
        lines = [(h, line) for h, line in effects.lines if h == GIT or not call.is_keyless]
        has_failed = any(heading == ERRORS for heading, _ in lines)
        if self._failure and result.failed is False and not call.is_keyless:
            turn.say(TOOL, self._failure.mended_by(call))
        if has_failed or (self._failure and self._failure.is_over):
            self._failure = _Failure(call) if has_failed else None
        for heading, line in lines:
            noted = self._numbered(line) if heading == TESTS else line
            is_told = effects.messages and line.startswith("Committed")
            if not is_told and noted not in turn.lines[heading]:
                turn.say(TOOL, line)
            turn.lines[heading].append(noted)
        for message in effects.messages:
            turn.say(COMMIT, message)
        return effects.read

    def _numbered(self, line: str) -> str:
        """A page says no line twice, yet must end on the tests' last result."""
        runs = self._runs[line.partition("`: ")[0]]
        if runs and line in (runs[-1], runs[-1].rpartition(" (run ")[0]):
            line = runs[-1]
        elif line in runs:
            line = f"{line} (run {len(runs) + 1})"
        runs.append(line)
        return line

    def _plan(self, event: Event) -> None:
        try:
            tasks = [
                (str(name), str(words), str(state)) for name, words, state in json.loads(event.text)
            ]
        except (ValueError, TypeError):
            return
        if event.tool == kinds.TODO and not all(name in self._tasks for name, _, _ in tasks):
            self._tasks.clear()
        for name, words, status in tasks:
            name = name or str(len(self._tasks) + 1)
            self._tasks[name] = words or self._tasks.get(name, ("", ""))[0], status

    def observation(self, turn: Turn) -> Observation:
        """Its title is made after redaction."""
        changed = tuple(dict.fromkeys(turn.files[kinds.EDIT]))
        passages = turn.passages
        if turn.tools == {kinds.MEMORY}:  # the agent can only have repeated it
            passages = [passage for passage in passages if passage.speaker in (PERSON, PROGRAM)]
        commits = [text for speaker, text in passages if speaker == COMMIT]
        is_fix = any(message.lower().startswith("fix") for message in commits)
        digest = {h: tuple(dict.fromkeys(said))[-_MOST_LINES:] for h, said in turn.lines.items()}
        return Observation(
            key=turn.key,
            at=turn.at,
            type="bugfix" if is_fix else "change" if changed or commits else "discussion",
            title="",
            session_ids=(self._session,),
            project=self._project,
            files_read=tuple(dict.fromkeys(turn.files[kinds.READ])),
            files_modified=changed,
            paths_named=tuple(turn.named),
            passages=tuple(passages),
            digest=(*digest.items(), (OPEN, tuple(filter(None, turn.tasks))[:_MOST_LINES])),
            folder=self._folder,
            commits=tuple(commit_key(message) for message in commits if explains(message)),
        )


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
        where = " outside the sandbox" * (call.is_unsandboxed and not self._was_unsandboxed)
        return f"Then this worked{where}: {', then '.join(f'`{as_typed(step)}`' for step in steps)}"


def paths_named_by(event: Event, place: Place, call: Event | None = None) -> set[str]:
    """As they were written, from where the call ran, and from the repository's top.

    `call` is the one that a result answers.
    """
    if event.kind == kinds.RESULT:
        return _listed_by(event, place, call or event)
    placed = [place.absolute(path, event.folder) for path in event.named]
    return {*event.named, *placed, *map(place.name_of, placed)} - {""}


def _listed_by(result: Event, place: Place, call: Event) -> set[str]:
    """A search shows what is in a file. `ls`, or a file that names another, does not."""
    is_shell = call.tool == kinds.SHELL
    if not result.named or (not searches(call.text) if is_shell else call.tool):
        return set()
    folders = [
        place.absolute(f, call.folder) for f in (folders_of(call.text) if is_shell else [""])
    ]
    return {*result.named, *(posixpath.join(f, path) for f in folders for path in result.named)}
