"""Gemini CLI's chats. A message is written again as its tool calls go on; the last one counts."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from memwiki import limits
from memwiki.sources.events import (
    PROMPT,
    RECALLED,
    REPLY,
    RESULT,
    UNFINISHED,
    Event,
    call_event,
    listed_in,
    recalled_event,
    result_event,
    said_event,
)
from memwiki.sources.fields import as_object, objects_in
from memwiki.sources.observation import REWOUND
from memwiki.sources.shell import named_by
from memwiki.sources.transcripts.lines import (
    Record,
    Remarks,
    Session,
    Transcripts,
    moment_of,
    moved_folder,
    records,
    with_subagents,
)
from memwiki.store.files import read_limited
from memwiki.text.encoding import text_in
from memwiki.wiki.sessions import PROGRAM

_FROM_A_HOOK = re.compile(r"<hook_context>(.*?)</hook_context>", re.DOTALL)
_ATTACHED = "\n--- Content from referenced files ---"
_TYPED_COMMAND = re.compile(r"I ran the following shell command:\n```sh\n(.*?)\n```", re.DOTALL)
_ITS_OWN = (
    "<session_context>",
    "<state_snapshot>",
    "Please continue.",
    "Here is the user's editor",
)
_WORKSPACE = re.compile(r"\*\*Workspace Directories:\*\*\n +- (.+)")
_FILE_NAMED = re.compile(r"(?m)^(?:Content from @(.+):|File: (.+)|--- (.+) ---)$")
_WRAPPING = re.compile(r"(?m)^(?:</?untrusted_context>|Process Group PGID: \d+)$\n?|^Output: ")


def home() -> Path:
    return moved_folder("GEMINI_CLI_HOME", "") / ".gemini"


def _files() -> list[Path]:
    return list(home().glob("tmp/*/chats/session-*.json*"))  # older ones, in .json, are named


def _session_in(path: Path, record: Record, remarks: Remarks | None) -> Session | None:
    if not {"sessionId", "projectHash"} <= record.keys() or "messages" in record:
        return None
    name = str(record["sessionId"])
    if record.get("kind") == "subagent":
        folder = "".join(map(str, record.get("directories") or ()))
        return Session("gemini", name, folder, iter(()), is_helper=True)
    return Session("gemini", name, _folder_of(path), _with_helpers(path, name, remarks))


def _folder_of(path: Path) -> str:
    """The project's folder names it. A chat that was copied elsewhere has it in its first words."""
    if noted := read_limited(path.parent.parent / ".project_root", limits.SETTINGS_BYTES):
        return text_in(noted).strip()
    first = next((record for record in records(path) if "content" in record), {})
    return "".join(_WORKSPACE.findall(_text_of(first.get("content")))[:1])


def _with_helpers(path: Path, name: str, remarks: Remarks | None) -> Iterator[Event]:
    helpers = sorted((path.parent / Path(name).name).glob("*.jsonl")) if name else []
    others = (event for file in helpers for event in _events(file, None))
    yield from with_subagents(_events(path, remarks), others)


def _events(path: Path, remarks: Remarks | None) -> Iterator[Event]:
    messages: dict[str, list[Event]] = {}
    in_a_row: list[str] = []
    for record in records(path, remarks):
        name, names = str(record.get("id")), list(messages) if "$rewindTo" in record else []
        if "$patch" in record:  # after a compression: a summary, and the last turns again
            messages |= {copy: [] for copy in in_a_row}
        elif (target := str(record.get("$rewindTo"))) in names:
            for gone in names[names.index(target) :]:
                messages[gone] = [
                    replace(event, withdrawal_reason=REWOUND) for event in messages[gone]
                ]
        elif "id" in record:
            messages[name] = list(_of_message(record))
        in_a_row = [*in_a_row, name] if "id" in record and "model" not in record else []
    return (event for events in messages.values() for event in events)


def _text_of(content: object) -> str:
    parts = [{"text": content}] if isinstance(content, str) else objects_in(content)
    return "".join(str(p["text"]) for p in parts if "text" in p and not p.get("thought"))


def _of_message(record: Record) -> Iterator[Event]:
    at, text = moment_of(record, 0), _text_of(record.get("content"))
    if record.get("type") == "user":
        yield from _of_the_user(at, text, _text_of(record.get("displayContent")))
    elif record.get("type") == "gemini":
        yield from said_event(REPLY, at, text)
        for call in objects_in(record.get("toolCalls")):
            yield call_event(at, call.get("id"), call.get("name"), call.get("args"))
            yield from _result(at, call)


def _of_the_user(at: int, text: str, shown: str) -> Iterator[Event]:
    """`shown` is what was typed, where the model got more than that."""
    yield from (recalled_event(at, told) for told in _FROM_A_HOOK.findall(text))
    words, _, attached = _FROM_A_HOOK.sub("", text).partition(_ATTACHED)
    command = _TYPED_COMMAND.match(words)
    named = (*named_by(command[1]), *listed_in(words)) if command else _files_named(attached)
    if named or command:
        yield Event(RECALLED, at, f"!{command[1]}" if command else "", tool=PROMPT, named=named)
    if not command and not words.startswith(_ITS_OWN):
        # Only with `-p` does the brief stand before the prompt, in the same message.
        speaker = PROGRAM if text.startswith("<hook_context>") else ""
        for event in said_event(PROMPT, at, _FROM_A_HOOK.sub("", shown) or words):
            yield replace(event, speaker=event.speaker or speaker)


def _files_named(output: str) -> tuple[str, ...]:
    return tuple("".join(names) for names in _FILE_NAMED.findall(output))


def _result(at: int, call: Record) -> Iterator[Event]:
    status, name = call.get("status"), str(call.get("id") or "")
    if status == "cancelled":
        yield Event(RESULT, at, "", name, UNFINISHED)
    elif status in ("success", "error"):
        parts = (as_object(part.get("functionResponse")) for part in objects_in(call.get("result")))
        said = as_object(next((part for part in parts if part), {}).get("response"))
        output = _WRAPPING.sub("", str(said.get("output") or said.get("error") or ""))
        # A command that failed is still a success of the tool.
        failed = status == "error" or bool(re.search(r"(?m)^Exit Code: -?[1-9]\d*$", output[-200:]))
        result = result_event(at, name, output, failed)
        yield replace(result, named=(*result.named, *_files_named(output)))


TRANSCRIPTS = Transcripts(_files, _session_in)
