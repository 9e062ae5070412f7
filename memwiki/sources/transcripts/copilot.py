"""Copilot CLI's `events.jsonl`, which holds a session together with its subagents."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from memwiki.sources.events import (
    ASIDE,
    PROMPT,
    RECALLED,
    REPLY,
    RESULT,
    UNFINISHED,
    Event,
    call_event,
    listed_in,
    note_event,
    recalled_event,
    result_event,
    said_event,
    subagents_share,
)
from memwiki.sources.fields import as_object, objects_in, text_of
from memwiki.sources.shell import named_by
from memwiki.sources.transcripts.lines import (
    Record,
    Remarks,
    Session,
    Transcripts,
    moment_of,
    moved_folder,
    records,
)
from memwiki.wiki.sessions import AGENT, PERSON, PROGRAM, SKILL

_USUAL_NAMES = {"create": "write", "view": "read", "session_store_sql": "session_search"}
_EXIT = re.compile(r"\n?<[^<>\n]* with exit code (-?\d+)>\s*\Z")
_STILL_RUNS = re.compile(r"(?m)^<command [^<>\n]*shellId[^<>\n]*>\s*\Z")
_NOBODY_TO_ASK = "You are running in non-interactive mode"


def home() -> Path:
    return moved_folder("COPILOT_HOME", ".copilot")


def _files() -> list[Path]:
    return list(home().glob("session-state/*/events.jsonl"))


def _session_in(path: Path, record: Record, remarks: Remarks | None) -> Session | None:
    data = as_object(record.get("data"))
    if record.get("type") != "session.start" or not data.get("sessionId"):
        return None
    name, events = str(data["sessionId"]), _events(path, remarks)
    return Session("copilot", name, _folder_in(data), events, deletes_undone_turns=True)


def _events(path: Path, remarks: Remarks | None) -> Iterator[Event]:
    events, prompts = list[Event](), list[tuple[Event, str]]()
    at, folder, sender = 0, "", ""
    for record in records(path, remarks):
        at, kind, data = moment_of(record, at), record.get("type"), as_object(record.get("data"))
        if kind in ("session.start", "session.resume", "session.context_changed"):
            folder = _folder_in(data)
        found = [replace(e, folder=e.folder or folder) for e in _of_record(at, kind, data)]
        if record.get("agentId") or data.get("parentToolCallId"):
            events += subagents_share(found)
        elif kind == "system.message":
            # Only this tells of `copilot -p`. It follows the prompt, and only if it has changed.
            sender = PROGRAM if _NOBODY_TO_ASK in text_of(data.get("content"))[:1000] else ""
            if prompts:
                prompts[-1] = prompts[-1][0], sender
        else:
            events += found
            prompts += [(event, sender) for event in found if event.kind == PROMPT]
    for prompt, sender in prompts:
        prompt.speaker = prompt.speaker or sender
    yield from events


def _folder_in(data: Record) -> str:
    return str(as_object(data.get("context", data)).get("cwd") or "")


def _of_record(at: int, kind: object, data: Record) -> Iterator[Event]:
    if kind == "user.message":
        yield from _of_the_user(at, data)
    elif kind == "assistant.message":
        yield from said_event(REPLY, at, text_of(data.get("content")))
    elif kind == "tool.execution_start":
        tool = _USUAL_NAMES.get(str(data.get("toolName")), data.get("toolName"))
        yield call_event(at, data.get("toolCallId"), tool, data.get("arguments"))
    elif kind == "tool.execution_complete" and data.get("isUserRequested"):
        yield Event(RECALLED, at, tool=PROMPT, named=_result(at, data).named)
    elif kind == "tool.execution_complete":
        yield _result(at, data)
    elif kind == "tool.user_requested":
        command = str(as_object(data.get("arguments")).get("command"))
        yield Event(RECALLED, at, f"!{command}", tool=PROMPT, named=tuple(named_by(command)))
    elif kind == "human_response.recorded":
        yield from _answer(at, as_object(data.get("response")))
    elif kind == "hook.end" and (told := as_object(data.get("output")).get("additionalContext")):
        yield recalled_event(at, told)


def _of_the_user(at: int, data: Record) -> Iterator[Event]:
    attached = (
        one.get("path") or one.get("filePath") for one in objects_in(data.get("attachments"))
    )
    source, speaker = str(data.get("source") or "user"), ""
    if source != "user" or data.get("isAutopilotContinuation"):
        speaker = SKILL if source.startswith("skill") else PROGRAM
    kind = ASIDE if data.get("delivery") == "steering" else PROMPT
    for event in said_event(kind, at, text_of(data.get("content"))):
        yield replace(event, speaker=event.speaker or speaker)
    if named := tuple(map(str, filter(None, attached))):
        yield Event(RECALLED, at, named=named)


def _answer(at: int, response: Record) -> Iterator[Event]:
    if response.get("responseKind") == "ask_user" and (form := as_object(response.get("content"))):
        yield note_event(at, AGENT, str(response.get("message")))
        yield note_event(at, PERSON, "\n".join(map(str, form.values())))


def _result(at: int, data: Record) -> Event:
    call, error = data.get("toolCallId"), as_object(data.get("error"))
    output = text_of(as_object(data.get("result")).get("content") or error.get("message"))
    if error.get("code") in ("rejected", "denied") or _STILL_RUNS.search(output[-1000:]):
        return Event(RESULT, at, "", str(call or ""), UNFINISHED, named=listed_in(output))
    # A command that failed is still a success of the tool.
    if ended := _EXIT.search(output, max(0, len(output) - 200)):
        return result_event(at, call, output[: ended.start()], ended[1] != "0")
    return result_event(at, call, output, not data.get("success"))


TRANSCRIPTS = Transcripts(_files, _session_in)
