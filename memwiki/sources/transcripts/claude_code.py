"""Claude Code's transcripts. The format is not promised, so what is not known is skipped."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from memwiki.sources.events import (
    ASIDE,
    PROMPT,
    RECALLED,
    Calls,
    Event,
    answer_events,
    listed_in,
    message_events,
    note_event,
    recalled_event,
    result_event,
    said_event,
)
from memwiki.sources.fields import as_object, objects_in, text_of
from memwiki.sources.observation import NO_TURN, REWOUND
from memwiki.sources.shell import named_by, paths_in
from memwiki.sources.spoken import NOBODY, spoken
from memwiki.sources.transcripts.lines import (
    Record,
    Remarks,
    Session,
    Transcripts,
    is_a_watchers,
    moment_of,
    moved_folder,
    records,
    unpacked,
    with_subagents,
)
from memwiki.wiki.sessions import PLAN, PROGRAM, SKILL

_BACKGROUND = re.compile(r"<tool-use-id>(\w+)</tool-use-id>.*?(exit code (\d+))", re.DOTALL)
_SHOWN = re.compile(r"<bash-input>((?s:.{1,4000}?))</bash-input>|<ide_selection>(.*)")
_PRINTED = "<bash-stdout>"
_NOT_THE_CONVERSATION = ("isMeta", "isCompactSummary", "isApiErrorMessage")


def home() -> Path:
    return moved_folder("CLAUDE_CONFIG_DIR", ".claude")


def _files() -> list[Path]:
    return [p for p in home().glob("projects/*/*.jsonl*") if unpacked(p).suffix == ".jsonl"]


def _session_in(path: Path, record: Record, remarks: Remarks | None) -> Session | None:
    if not ("sessionId" in record and "type" in record and {"cwd", "message"} & record.keys()):
        return None
    # A resumed session opens with the old one's records, but has a file of its own.
    stem = unpacked(path).stem
    is_named = re.fullmatch(r"[0-9a-f-]{36}", stem) or not record["sessionId"]
    name = stem if is_named else str(record["sessionId"])
    return Session("claude-code", name, str(record.get("cwd") or ""), events(path, remarks))


def events(path: Path, remarks: Remarks | None) -> Iterator[Event]:
    reading = _Reading()
    for record in records(path, remarks):
        reading.take(record)
    for file in sorted((unpacked(path).with_suffix("") / "subagents").rglob("*.jsonl*")):
        for record in records(file):
            reading.of_subagents += _messages(record, 0, reading.calls)
    yield from with_subagents(reading.own(), reading.of_subagents)


class _Reading:
    """What a record means may depend on later ones, so its events wait for the file's end."""

    def __init__(self) -> None:
        self.of_subagents: list[Event] = []
        self.calls: Calls = {}
        self._own: list[tuple[str, list[Event]]] = []
        """Each record's events stand after its id, or that of the last record that has one."""
        self._prompts: list[tuple[Event, _Sent]] = []
        self._queued: dict[str, tuple[Event, list[Event]]] = {}
        """These were typed during a turn, and stand nowhere else. Each comes with its place."""
        self._untyped: set[int] = set()
        """These are hashes of the prompts that the client or the agent wrote, as for a wake-up."""
        self._marking_clients: set[str] = set()
        """These were seen to note `permissionMode` on a typed prompt."""
        self._tree, self._is_a_watchers, self._at, self._name = _Tree(), False, 0, ""

    def take(self, record: Record) -> None:
        kind, content = record.get("type"), as_object(record.get("message")).get("content")
        if kind == "progress" or record.get("isSidechain"):
            inner = as_object(as_object(record.get("data")).get("message"))
            self.of_subagents += _messages(inner or record, moment_of(record, 0), self.calls)
        text, name = text_of(content), str(record.get("uuid") or "")
        prompt = _prompt_in(record, content, text) if kind == "user" and text else ""
        self._note_untyped(record, content)
        if prompt:
            if "permissionMode" in record:
                self._marking_clients.add(_client(record))
            self._is_a_watchers |= not self._tree.prompts and is_a_watchers(prompt)
        found: list[Event] = []
        if self._queued or "operation" in record:
            self._follow_queue(record, prompt, found)
        if record.get("isSidechain") or name in self._tree:  # a compaction may write records again
            return
        if name:
            self._name = name
            self._tree.add(name, record, bool(prompt))
        self._own.append((self._name, found))
        for event in _record_events(record, text, self._at, self.calls):
            found.append(event)
            if event.kind != RECALLED and not event.is_keyless:
                self._at = event.at
            if event.kind == PROMPT and not event.speaker:
                self._prompts.append((event, _sent_as(record, bool(prompt) and not event.tool)))

    def _note_untyped(self, record: Record, content: object) -> None:
        for block in objects_in(content):
            if "input" in block and (written := as_object(block["input"]).get("prompt")):
                self._untyped.add(hash(text_of(written).strip()))
        if content and record.get("isMeta"):
            self._untyped.add(hash(text_of(content).strip()))

    def _follow_queue(self, record: Record, prompt: str, place: list[Event]) -> None:
        operation, text = record.get("operation"), text_of(record.get("content"))
        if operation == "enqueue":
            for event in said_event(ASIDE, moment_of(record, self._at), text):
                if not event.speaker:
                    self._queued[event.text] = replace(event, is_keyless=True), place
        elif operation == "popAll":  # taken back, to be edited
            self._queued.pop(spoken(text), None)
        elif said := prompt or text_of(as_object(record.get("attachment")).get("prompt")):
            self._queued = {text: one for text, one in self._queued.items() if text not in said}

    def own(self) -> Iterator[Event]:
        for text, (event, place) in self._queued.items():
            if text[0] != "/" and hash(text) not in self._untyped:
                place.append(event)
        for event, sent in self._prompts:
            event.speaker = self._sender(sent)
        rewound = self._tree.rewound()
        for name, found in self._own:
            reason = NO_TURN if self._is_a_watchers else REWOUND if name in rewound else ""
            for event in found:
                event.withdrawal_reason = reason
                yield event

    def _sender(self, sent: "_Sent") -> str:
        """Give "" for a person. People also type into programs built on the TypeScript SDK."""
        if sent.is_a_plan:
            return PLAN
        is_a_dialogue = sent.entry == "sdk-ts" and len(self._tree.prompts) > 1
        is_driven = sent.entry.startswith("sdk") and not is_a_dialogue
        is_clients = sent.is_the_systems or sent.unmarked_by in self._marking_clients
        is_a_programs = sent.origin != "human" and (sent.origin or is_driven or is_clients)
        return PROGRAM if is_a_programs else ""


class _Sent(NamedTuple):
    """This is what a prompt's record says of its sender."""

    is_a_plan: bool
    origin: object
    entry: str
    is_the_systems: bool
    unmarked_by: str
    """It names the client, if the record lacks the mark of a typed prompt."""


def _sent_as(record: Record, may_be_marked: bool) -> _Sent:
    """A slash command is never marked, nor is what a person adds to a tool's result."""
    return _Sent(
        is_a_plan=bool(record.get("planContent")),
        origin=as_object(record.get("origin")).get("kind"),
        entry=str(record.get("entrypoint")),
        is_the_systems=record.get("promptSource") == "system",
        unmarked_by=_client(record) if may_be_marked and "permissionMode" not in record else "",
    )


class _Tree:
    """Each record names its parent, and a rewind starts a new branch."""

    def __init__(self) -> None:
        self.prompts: dict[str, tuple[str, int]] = {}
        """Each prompt has the one above it, and its own place in the file."""
        self._prompt_of_record: dict[str, str] = {}
        self._place_of_last_reply: dict[str, int] = {}
        self._has_links, self._last_turn = False, ""

    def __contains__(self, name: str) -> bool:
        return name in self._prompt_of_record

    def add(self, name: str, record: Record, is_prompt: bool) -> None:
        parent, place = record.get("parentUuid", ""), len(self._prompt_of_record)
        self._has_links |= bool(parent)
        # After a compaction or a lost line, the chain goes on from the record before.
        above = self._prompt_of_record.get(
            str(parent), "" if is_prompt and parent is None else self._last_turn
        )
        self._prompt_of_record[name] = self._last_turn = name if is_prompt else above
        if is_prompt:
            self.prompts[name] = above, place
        if is_prompt or record.get("type") == "assistant":
            self._place_of_last_reply[self._last_turn] = place

    def rewound(self) -> set[str]:
        """Find the branches that had ended when a sibling began. Those of two windows overlap."""
        gone, ends, newest = set[str](), dict(self._place_of_last_reply), dict[str, int]()
        for name, (above, start) in reversed(self.prompts.items()) if self._has_links else ():
            if newest.setdefault(above, start) > ends[name]:
                gone.add(name)
            ends[above] = max(ends.get(above, 0), ends[name])
        for name, (above, _) in self.prompts.items():
            if above in gone:
                gone.add(name)
        return {name for name, prompt in self._prompt_of_record.items() if prompt in gone}


def _client(record: Record) -> str:
    return f"{record.get('entrypoint')} {record.get('version')}"


def _prompt_in(record: Record, content: object, text: str) -> str:
    """Give the text if it was sent to the agent, and is no tool's result or client's note."""
    is_result = any(block.get("type") == "tool_result" for block in objects_in(content))
    if is_result or any(map(record.get, (*_NOT_THE_CONVERSATION, "isSidechain"))):
        return ""
    return text if any(event.speaker != NOBODY for event in said_event(PROMPT, 0, text)) else ""


def _record_events(record: Record, text: str, at: int, calls: Calls) -> Iterator[Event]:
    folder = str(record.get("cwd") or "")
    if attached := as_object(record.get("attachment")):
        yield from _attached(record, attached, at, folder)
    # Files that a person showed the agent: selected, or printed by their own command.
    for command, selected in _SHOWN.findall(text) if "<" in text else ():
        named = tuple(named_by(command) if command else paths_in(selected))
        yield Event(RECALLED, at, f"!{command}", tool=PROMPT, folder=folder, named=named)
    if text.startswith(_PRINTED):
        named = listed_in(text.removeprefix(_PRINTED))
        yield Event(RECALLED, at, tool=PROMPT, folder=folder, named=named)
    if record.get("isMeta") and text[:1] not in "<[":
        yield replace(note_event(moment_of(record, at), SKILL, text), is_keyless=True)
    # These come before the result that they are part of, so that the result stays a turn's key.
    if isinstance(result := record.get("toolUseResult"), dict):
        if "answers" in result:
            yield from answer_events(
                moment_of(record, at), result.get("questions"), _answers(result)
            )
        if isinstance(plan := result.get("plan"), str):  # it was approved
            yield note_event(moment_of(record, at), PLAN, plan)
    yield from _messages(record, at, calls)


def _attached(record: Record, attached: Record, at: int, folder: str) -> Iterator[Event]:
    kind = str(attached.get("type"))
    if isinstance(file := attached.get("filename"), str) and "opened" not in kind:
        yield Event(RECALLED, at, folder=folder, named=(file,))
    if "hook" in kind:
        yield recalled_event(at, attached.get("content"))
    elif kind == "queued_command":
        now, text = moment_of(record, at), text_of(attached.get("prompt"))
        yield from _ended(text, now)
        if attached.get("commandMode", "prompt") == "prompt":
            is_sent = as_object(attached.get("origin")).get("kind", "human") != "human"
            sender = PROGRAM if is_sent or attached.get("isMeta") else ""
            for event in said_event(ASIDE, now, text):
                yield replace(event, speaker=event.speaker or sender)


def _answers(result: Record) -> dict[str, str]:
    notes = as_object(result.get("annotations"))
    return {
        question: f"{answer}\n{as_object(notes.get(question)).get('notes') or ''}".strip()
        for question, answer in as_object(result.get("answers")).items()
    }


def _messages(record: Record, at: int, calls: Calls) -> list[Event]:
    message = record.get("message")
    if record.get("type") not in ("user", "assistant") or not isinstance(message, dict):
        return []
    if any(map(record.get, _NOT_THE_CONVERSATION)) or message.get("model") == "<synthetic>":
        return []
    at, folder = moment_of(record, at), str(record.get("cwd") or "")
    message.setdefault("role", record["type"])
    found = list(message_events(message, at, calls, flags_failures=True))
    for event in found:
        event.folder = folder
    return [*_ended(text_of(message.get("content")), at), *found]


def _ended(text: str, at: int) -> Iterator[Event]:
    if text.startswith("<task-notification>") and (ended := _BACKGROUND.search(text[:2000])):
        yield result_event(at, ended[1], ended[2], ended[3] != "0")


TRANSCRIPTS = Transcripts(_files, _session_in)
