"""Events as observations: one for each turn, from a prompt to the last word before the next."""

import hashlib
import json
import posixpath
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator

from memwiki.sources import events as kinds
from memwiki.sources.account import Turn, account_of
from memwiki.sources.deeds import deeds_of
from memwiki.sources.events import Event, went_well
from memwiki.sources.observation import DECISIONS, GOALS, OUTCOME, TESTS, Observation
from memwiki.sources.statements import distinct
from memwiki.text.prose import shorten
from memwiki.text.words import fold
from memwiki.wiki.body import OPEN

_MOST_EVENTS = 400
"""An agent may work for hours on one prompt."""
_MOST_LINES = 12
_DONE = ("completed", "cancelled", "deleted", "done")


def observations_of(
    events: Iterable[Event],
    session: str,
    project: str,
    *,
    folder: str = "",
    was_taken: Callable[[str], bool] = lambda _: False,
) -> Iterator[Observation]:
    """`folder` is where the agent worked. `was_taken` knows the keys of earlier runs.

    A key stands for a turn's last event. Where an earlier run took a turn half done, it ends at
    that event again, and the rest is a new observation.
    """
    work, turn = _Work(session, project, folder), Turn()
    for event in events:
        if event.kind == kinds.RECALLED:
            work.recalled.append(fold(event.text))
            continue
        is_full = turn.events >= _MOST_EVENTS and event.kind != kinds.RESULT
        if turn.events and (event.kind == kinds.PROMPT or is_full or was_taken(turn.key)):
            yield from work.observation(turn)
            turn = Turn()
        turn.events, turn.at, turn.key = turn.events + 1, event.at, _key(event)
        work.take(event, turn)
    yield from work.observation(turn)


def _key(event: Event) -> str:
    """With no session in it, since a resumed session starts with a copy of the old one."""
    words = event.text if event.kind in (kinds.PROMPT, kinds.ASIDE, kinds.REPLY) else ""
    fields = json.dumps([event.at, event.kind, event.id, words], separators=(",", ":"))
    return hashlib.sha256(fields.encode()).hexdigest()[:16]


def paths_named_by(call: Event, folder: str = "") -> set[str]:
    """As they were written, and from where the call ran."""
    return {*call.named, *(_placed(path, call, folder) for path in call.named)}


def _placed(path: str, call: Event, folder: str) -> str:
    for part in (part.replace("\\", "/") for part in (call.folder, path)):
        folder = part if part[1:2] == ":" else posixpath.join(folder, part)
    return posixpath.normpath(folder)


class _Work:
    """What lasts from one turn of a session to the next."""

    def __init__(self, session: str, project: str, folder: str) -> None:
        self._session, self._project = session, project
        self._folder = folder.replace("\\", "/")
        name = f"/{project.rpartition('/')[2]}/"
        self._root = "".join(f"{self._folder.rstrip('/')}/".partition(name)[:2]) if folder else ""
        self._named: set[str] = set()
        """Since the last prompt: every part of a turn that is taken in parts may quote a file."""
        self._runs: dict[str, list[str]] = defaultdict(list)
        self._calls: dict[str, Event] = {}
        self._tasks: dict[str, tuple[str, str]] = {}
        self._goal = ""
        self.recalled: deque[str] = deque(maxlen=10)

    def take(self, event: Event, turn: Turn) -> None:
        self._named |= paths_named_by(event, self._folder)
        if event.kind == kinds.PROMPT:
            turn.prompt, self._named = event.text, set()
        elif event.kind == kinds.ASIDE:
            turn.asides.append(event.text)
        elif event.kind == kinds.REPLY:
            turn.replies.append(event.text)
        elif event.kind == kinds.RESULT:
            if event.tool != kinds.UNFINISHED and (call := self._calls.pop(event.id, None)):
                self._finish(call, event, turn)
        elif event.tool in (kinds.PLAN, kinds.TASK):
            self._plan(event)
        elif event.tool:
            turn.asked_memory |= event.tool == kinds.MEMORY or bool(
                re.search(r"\bmemwiki (?:query|context|show)\b", event.text)
            )
            self._calls[event.id] = event
            if len(self._calls) > _MOST_EVENTS:
                del self._calls[next(iter(self._calls))]

    def _finish(self, call: Event, result: Event, turn: Turn) -> None:
        tool, paths = call.tool, call.text.splitlines() if went_well(call, result) else []
        if tool == kinds.SHELL:
            deeds = deeds_of(call.text, result.text, result.failed)
            for heading, line in deeds.lines:
                turn.lines[heading].append(self._numbered(line) if heading == TESTS else line)
            turn.commits += filter(None, [deeds.message])
            tool, paths = kinds.READ, deeds.read
        for path in (_placed(path, call, self._folder) for path in paths):
            # A file of another repository is no business of this one's wiki.
            if path.startswith(self._root):
                turn.files[tool].append(path)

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
        if event.tool == kinds.PLAN and not all(name in self._tasks for name, _, _ in tasks):
            self._tasks.clear()
        for name, words, status in tasks:
            name = name or str(len(self._tasks) + 1)
            self._tasks[name] = words or self._tasks.get(name, ("", ""))[0], status

    def observation(self, turn: Turn) -> Iterator[Observation]:
        told = account_of(turn, lambda said: not any(fold(said) in text for text in self.recalled))
        changed = tuple(dict.fromkeys(turn.files[kinds.EDIT]))
        if not (told.goal or turn.lines or changed or (told.facts and self._goal)):
            return
        self._goal = told.goal or self._goal
        is_recall = turn.asked_memory and not (changed or turn.commits or told.has_rules)
        tasks = [words for words, status in self._tasks.values() if words and status not in _DONE]
        digest = {
            OUTCOME: told.outcome,
            GOALS: (told.goal,) * (len(told.goal.split()) > 2 or not told.goal.isascii()),
            DECISIONS: told.decisions,
            **{h: tuple(dict.fromkeys(lines))[-_MOST_LINES:] for h, lines in turn.lines.items()},
            OPEN: distinct([*tasks, *told.tasks], _MOST_LINES),
        }
        is_fix = any(message.lower().startswith("fix") for message in turn.commits)
        yield Observation(
            key=turn.key,
            at=turn.at,
            type="bugfix" if is_fix else "change" if changed or turn.commits else "discussion",
            title=told.title or shorten(self._goal, 90) or "Work without a prompt",
            session_ids=(self._session,),
            project=self._project,
            narrative=told.commit_body,
            facts=told.facts,
            files_read=tuple(dict.fromkeys(turn.files[kinds.READ])),
            files_modified=changed,
            paths_named=tuple(self._named),
            is_recall=is_recall,
            digest=tuple(digest.items()),
        )
