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
    Record,
    Remarks,
    Session,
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
_NOT_THE_CONVERSATION = ("isMeta", "isCompactSummary", "isApiErrorMessage")


def home() -> Path:
    return moved_folder("CLAUDE_CONFIG_DIR", ".claude")


def files() -> list[Path]:
    return [p for p in home().glob("projects/*/*.jsonl*") if unpacked(p).suffix == ".jsonl"]


def session_in(path: Path, record: Record, remarks: Remarks | None) -> Session | None:
    """If this is a record of Claude Code's that tells the session's id and folder."""
    if not ("sessionId" in record and "type" in record and {"cwd", "message"} & record.keys()):
        return None
    # A resumed session opens with the old one's records, but has a file of its own.
    stem = unpacked(path).stem
    is_named = re.fullmatch(r"[0-9a-f-]{36}", stem) or not record["sessionId"]
    name = stem if is_named else str(record["sessionId"])
    return Session("claude-code", name, str(record.get("cwd") or ""), events(path, remarks))


def events(path: Path, remarks: Remarks | None) -> Iterator[Event]:
    overview = _Overview(records(path))
    helpers = sorted((unpacked(path).with_suffix("") / "subagents").rglob("*.jsonl*"))
    others = (event for file in helpers for r in records(file) for event in _messages(r, 0))
    yield from with_subagents(_own(records(path, remarks), overview), [*overview.others, *others])


class _Overview:
    """What a record means may depend on later ones, so the file is read twice."""

    def __init__(self, found: Iterable[Record]) -> None:
        self.others: list[Event] = []
        """Of subagents that write into this file."""
        self.queued: dict[str, int] = {}
        """Messages that were typed during a turn and stand nowhere else, by record."""
        self.untyped: set[int] = set()
        """Hashes of the prompts that the client or the agent wrote, as for a wake-up."""
        self.marking: set[str] = set()
        """The clients that were seen to note `permissionMode` on a typed prompt."""
        self.is_a_watchers = False
        self._turns: dict[str, str] = {}
        """For each record, the nearest prompt at or above it."""
        self._prompts: dict[str, tuple[str, int]] = {}
        """For each prompt, the one above it and its own place in the file."""
        self._ends: dict[str, int] = {}
        """For each prompt, the place of its last reply."""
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
        content = as_object(record.get("message")).get("content")
        written = [as_object(block.get("input")).get("prompt") for block in objects_in(content)]
        for text in filter(None, [*written, content if record.get("isMeta") else ""]):
            self.untyped.add(hash(text_of(text).strip()))
        if prompt and "permissionMode" in record:
            self.marking.add(_client(record))
        if operation == "enqueue":
            typed = said_event(ASIDE, 0, text_of(record.get("content")))
            self.queued |= {event.text: number for event in typed if not event.speaker}
        elif operation == "popAll":  # taken back, to be edited
            self.queued.pop(spoken(text_of(record.get("content"))), None)
        elif said := prompt or text_of(as_object(record.get("attachment")).get("prompt")):
            self.queued = {text: n for text, n in self.queued.items() if text not in said}
        self.is_a_watchers |= not self._prompts and is_a_watchers(prompt)
        name = record.get("uuid")
        if isinstance(name, str) and name not in self._turns and not record.get("isSidechain"):
            self._link(name, number, record, bool(prompt))

    def _link(self, name: str, number: int, record: Record, is_prompt: bool) -> None:
        parent = record.get("parentUuid", "")
        self._has_links |= bool(parent)
        # After a compaction or a lost line, the chain goes on from the record before.
        before = "" if is_prompt and parent is None else next(reversed(self._turns.values()), "")
        above = self._turns.get(str(parent), before)
        self._turns[name] = name if is_prompt else above
        if is_prompt:
            self._prompts[name] = above, number
        if is_prompt or record.get("type") == "assistant":
            self._ends[self._turns[name]] = number

    def _rewound(self) -> set[str]:
        """The branches that had ended when a sibling began. Those of two windows overlap."""
        gone, ends, newest = set[str](), dict(self._ends), dict[str, int]()
        for name, (above, start) in reversed(self._prompts.items()):
            if newest.setdefault(above, start) > ends[name]:
                gone.add(name)
            ends[above] = max(ends.get(above, 0), ends[name])
        for name, (above, _) in self._prompts.items():
            if above in gone:
                gone.add(name)
        return {name for name, prompt in self._turns.items() if prompt in gone}


def _client(record: Record) -> str:
    return f"{record.get('entrypoint')} {record.get('version')}"


def _prompt_in(record: Record) -> str:
    """What was sent to the agent, if this record is that."""
    content = as_object(record.get("message")).get("content")
    is_result = any(block.get("type") == "tool_result" for block in objects_in(content))
    is_own = any(map(record.get, (*_NOT_THE_CONVERSATION, "isSidechain")))
    text = text_of(content) if record.get("type") == "user" and not (is_result or is_own) else ""
    return text if any(event.speaker != NOBODY for event in said_event(PROMPT, 0, text)) else ""


def _own(found: Iterable[Record], overview: _Overview) -> Iterator[Event]:
    at, seen, reason = 0, set[str](), ""
    queued = {
        number: text
        for text, number in overview.queued.items()
        if text[0] != "/" and hash(text) not in overview.untyped
    }
    for number, record in enumerate(found):
        name = str(record.get("uuid") or "")
        if record.get("isSidechain") or name in seen:  # a compaction may write records again
            continue
        if name:
            seen.add(name)
            reason = REWOUND if name in overview.rewound else ""
        for event in _record_events(record, at, queued.get(number, "")):
            at = at if event.kind == RECALLED or event.is_keyless else event.at
            if event.kind == PROMPT:
                speaker = event.speaker or _sender(record, event, overview)
                event = event._replace(speaker=speaker)
            yield event._replace(withdrawal_reason=NO_TURN if overview.is_a_watchers else reason)


def _sender(record: Record, prompt: Event, overview: _Overview) -> str:
    """Empty for a person. People also type into programs that are built on the TypeScript SDK."""
    origin, entry = as_object(record.get("origin")).get("kind"), str(record.get("entrypoint"))
    is_driven = entry.startswith("sdk") and not (entry == "sdk-ts" and overview.is_a_dialogue)
    if record.get("planContent"):
        return PLAN
    # A slash command has no mark, nor has what a person adds to a tool's result.
    lacks_mark = "permissionMode" not in record and _client(record) in overview.marking
    is_clients = record.get("promptSource") == "system" or (
        lacks_mark and not prompt.tool and _prompt_in(record)
    )
    return PROGRAM if origin != "human" and (origin or is_driven or is_clients) else ""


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
            sender = PROGRAM if is_sent or attached.get("isMeta") else ""
            for event in said_event(ASIDE, now, text):
                yield event._replace(speaker=event.speaker or sender)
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
        yield Event(RECALLED, at, f"!{command}", tool=PROMPT, folder=folder, named=named)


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
