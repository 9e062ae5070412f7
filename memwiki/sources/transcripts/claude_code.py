"""Claude Code's transcripts. The format is not promised, so what is not known is skipped."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from memwiki.sources.events import (
    ASIDE,
    NOBODY,
    PROMPT,
    RECALLED,
    Event,
    answer_events,
    as_object,
    message_events,
    note_event,
    objects_in,
    result_event,
    said_event,
    spoken,
    text_of,
)
from memwiki.sources.observation import NO_TURN, REWOUND
from memwiki.sources.shell import named_by, paths_in
from memwiki.sources.transcripts.lines import (
    UNSEEN,
    Record,
    Remarks,
    Session,
    is_a_watchers,
    moment_of,
    moved_folder,
    records,
    with_subagents,
)
from memwiki.wiki.sessions import PASTED, PLAN, PROGRAM, SKILL

_BACKGROUND = re.compile(r"<tool-use-id>(\w+)</tool-use-id>.*?(exit code (\d+))", re.DOTALL)
_SHOWN = re.compile(r"<bash-input>((?s:.{1,4000}?))</bash-input>|<ide_selection>(.*)")
_NOT_THE_CONVERSATION = ("isMeta", "isCompactSummary", "isApiErrorMessage")


def home() -> Path:
    return moved_folder("CLAUDE_CONFIG_DIR", ".claude")


def files() -> list[Path]:
    return list(home().glob("projects/*/*.jsonl"))


def session_in(path: Path, record: Record, remarks: Remarks | None) -> Session | None:
    """If this is a record of Claude Code's that tells the session's id and folder."""
    if not ("sessionId" in record and "type" in record and {"cwd", "message"} & record.keys()):
        return None
    # A resumed session opens with the old one's records, but has a file of its own.
    is_named = re.fullmatch(r"[0-9a-f-]{36}", path.stem) or not record["sessionId"]
    name = path.stem if is_named else str(record["sessionId"])
    return Session("claude-code", name, str(record.get("cwd") or ""), events(path, remarks))


def events(path: Path, remarks: Remarks | None) -> Iterator[Event]:
    overview = _Overview(records(path))
    helpers = sorted((path.with_suffix("") / "subagents").rglob("*.jsonl"))
    others = (event for file in helpers for r in records(file) for event in _messages(r, 0))
    yield from with_subagents(_own(records(path, remarks), overview), [*overview.others, *others])


class _Overview:
    """What a record means may depend on later ones, so the file is read twice."""

    def __init__(self, found: Iterable[Record]) -> None:
        self.others: list[Event] = []
        """Of subagents that write into this file."""
        self.queued: dict[str, int] = {}
        """Messages that were typed during a turn and stand nowhere else, by record."""
        self.is_a_watchers = False
        self._parents: dict[str, str | None] = {}
        self._prompts: list[str] = []
        self._has_links = False
        for number, record in enumerate(found):
            self._note(number, record)
        self.rewound = self._rewound() if self._has_links else set()

    @property
    def is_a_dialogue(self) -> bool:
        return len(self._prompts) > 1

    def _note(self, number: int, record: Record) -> None:
        if record.get("type") == "progress" or record.get("isSidechain"):
            inner = as_object(as_object(record.get("data")).get("message"))
            self.others += _messages(inner or record, moment_of(record, 0))
        prompt, operation = _prompt_in(record), record.get("operation")
        if operation == "enqueue":
            typed = said_event(ASIDE, 0, text_of(record.get("content")))
            self.queued |= {event.text: number for event in typed if event.speaker != NOBODY}
        elif operation == "popAll":  # taken back, to be edited
            self.queued.pop(spoken(text_of(record.get("content"))), None)
        elif said := prompt or text_of(as_object(record.get("attachment")).get("prompt")):
            self.queued = {text: n for text, n in self.queued.items() if text not in said}
        self.is_a_watchers |= not self._prompts and is_a_watchers(prompt)
        name, parent = record.get("uuid"), record.get("parentUuid", "")
        if isinstance(name, str) and name not in self._parents and not record.get("isSidechain"):
            self._has_links |= bool(parent)
            # After a compaction or a lost line, the chain goes on from the record before.
            if str(parent) not in self._parents and not (prompt and parent is None):
                parent = next(reversed(self._parents), None)
            self._parents[name] = parent and str(parent)
            self._prompts += [name] * bool(prompt)

    def _rewound(self) -> set[str]:
        """The prompts that the last one does not descend from, and all that descends from them."""
        gone, name = set(self._prompts), self._prompts[-1] if self._prompts else None
        while name:
            gone.discard(name)
            name = self._parents[name]
        for name, parent in self._parents.items():
            if parent in gone:
                gone.add(name)
        return gone


def _prompt_in(record: Record) -> str:
    """What was sent to the agent, if this record is that."""
    content = as_object(record.get("message")).get("content")
    is_result = any(block.get("type") == "tool_result" for block in objects_in(content))
    is_own = any(map(record.get, (*_NOT_THE_CONVERSATION, "isSidechain")))
    text = text_of(content) if record.get("type") == "user" and not (is_result or is_own) else ""
    return text if any(event.speaker != NOBODY for event in said_event(PROMPT, 0, text)) else ""


def _own(found: Iterable[Record], overview: _Overview) -> Iterator[Event]:
    at, seen, void = 0, set[str](), ""
    queued = {number: text for text, number in overview.queued.items() if text[0] != "/"}
    for number, record in enumerate(found):
        name = str(record.get("uuid") or "")
        if record.get("isSidechain") or name in seen:  # a compaction may write records again
            continue
        if name:
            seen.add(name)
            void = REWOUND if name in overview.rewound else ""
        for event in _record_events(record, at, queued.get(number, "")):
            at = at if event.kind == RECALLED or event.is_keyless else event.at
            if event.kind == PROMPT:
                speaker = event.speaker or _sender(record, overview)
                event = event._replace(
                    speaker=speaker, is_unseen=event.is_unseen or UNSEEN in record
                )
            yield event._replace(void=NO_TURN if overview.is_a_watchers else void)


def _sender(record: Record, overview: _Overview) -> str:
    """Empty for a person. People also type into programs that are built on the TypeScript SDK."""
    origin, entry = as_object(record.get("origin")).get("kind"), str(record.get("entrypoint"))
    is_driven = entry.startswith("sdk") and not (entry == "sdk-ts" and overview.is_a_dialogue)
    if origin != "human" and (origin or is_driven):
        return PROGRAM
    return PASTED if record.get("planContent") else ""


def _record_events(record: Record, at: int, queued: str) -> Iterator[Event]:
    attached, result = as_object(record.get("attachment")), as_object(record.get("toolUseResult"))
    now, text = moment_of(record, at), text_of(as_object(record.get("message")).get("content"))
    yield from _brought_in(record, attached, text, at)
    if queued:
        yield from (e._replace(is_keyless=True) for e in said_event(ASIDE, now, queued))
    elif "hook" in str(attached.get("type")):
        yield Event(RECALLED, at, str(attached.get("content"))[:20_000])
    elif attached.get("type") == "queued_command":
        yield from _ended(text := text_of(attached.get("prompt")), now)
        if attached.get("commandMode", "prompt") == "prompt":
            is_sent = as_object(attached.get("origin")).get("kind", "human") != "human"
            for event in said_event(ASIDE, now, text):
                yield event._replace(speaker=event.speaker or PROGRAM * is_sent)
    elif record.get("isMeta") and text[:1] not in "<[":
        yield note_event(now, SKILL, text)._replace(is_keyless=True)
    # These come before the result that they are part of, so that the result stays a turn's key.
    notes = as_object(result.get("annotations"))
    answers = {
        question: f"{answer}\n{as_object(notes.get(question)).get('notes') or ''}".strip()
        for question, answer in as_object(result.get("answers")).items()
    }
    yield from answer_events(now, result.get("questions"), answers)
    if isinstance(plan := result.get("plan"), str):  # it was approved
        yield note_event(now, PLAN, plan)
    yield from _messages(record, at)


def _brought_in(record: Record, attached: Record, text: str, at: int) -> Iterator[Event]:
    """Files that a person showed the agent: attached, selected, or printed by their own command."""
    folder = str(record.get("cwd") or "")
    if isinstance(file := attached.get("filename"), str) and "opened" not in str(
        attached.get("type")
    ):
        yield Event(RECALLED, at, folder=folder, named=(file,))
    for command, selected in _SHOWN.findall(text) if "<" in text else ():
        named = tuple(named_by(command) if command else paths_in(selected))
        yield Event(RECALLED, at, tool=PROMPT, folder=folder, named=named)


def _messages(record: Record, at: int) -> Iterator[Event]:
    message = record.get("message")
    if record.get("type") not in ("user", "assistant") or not isinstance(message, dict):
        return
    if any(map(record.get, _NOT_THE_CONVERSATION)) or message.get("model") == "<synthetic>":
        return
    at = moment_of(record, at)
    yield from _ended(text_of(message.get("content")), at)
    for event in message_events({"role": record["type"], **message}, at):
        # Claude Code flags every failure, so no flag is a success.
        yield event._replace(failed=bool(event.failed), folder=str(record.get("cwd") or ""))


def _ended(text: str, at: int) -> Iterator[Event]:
    if text.startswith("<task-notification>") and (ended := _BACKGROUND.search(text[:2000])):
        yield result_event(at, ended[1], ended[2], ended[3] != "0")
