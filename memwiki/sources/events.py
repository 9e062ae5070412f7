"""A conversation as events, whichever agent held it."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from memwiki.privacy.redactor import without_private_spans
from memwiki.sources.commands import tells_its_outcome
from memwiki.sources.fields import as_object, objects_in, text_of
from memwiki.sources.shell import named_by, named_in_script, paths_in, searches
from memwiki.sources.spoken import spoken, writer_of
from memwiki.text.encoding import legible
from memwiki.wiki.sessions import AGENT, PERSON

PROMPT, REPLY, CALL, RESULT, RECALLED = "prompt", "reply", "call", "result", "recalled"
"""What is recalled is shown to the agent unasked. With the tool `PROMPT`, it goes with the next
prompt, and its text is the command that a person ran with `!`."""
ASIDE = "aside"
"""What the user says in the middle of a turn."""
NOTE = "note"
"""Words that are neither a prompt nor a reply, such as a question with options or a skill."""
UNFINISHED = "unfinished"
"""As a result's tool: the call was declined, was aborted or still runs."""
SHELL, EDIT, READ, TODO, TASK, MEMORY = "shell", "edit", "read", "plan", "task", "memory"

_TOOLS = {
    SHELL: r"bash|powershell|(?:local_|run_)?shell(?:_command)?|terminal|run_terminal_cmd"
    r"|(?:exec|execute|run)_command|container\.exec",
    EDIT: r"(?:multi|notebook)?edit|write|(?:apply_)?patch|(?:write|edit|create)_(?:to_)?file"
    r"|replace(?:_in_file)?|str_replace(?:_\w+)?",
    READ: r"read|(?:read|view)_file",
    TODO: r"todo(?:_?write)?|write_todos|update_plan",
    TASK: r"task(?:create|update)",
    MEMORY: r".*(?:memwiki|claude.mem|mem.search).*|wiki_(?:search|read|context)|session_search",
}
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_EXIT = re.compile(r"^(?:Process exited with code|Exit code:?) (-?\d+)", re.MULTILINE)
_TELLING = re.compile(r"(?m)^(?:\[\S+ (?:\(root-commit\) )?[0-9a-f]{7,40}\]|test result:) .*")
_LISTED = re.compile(
    r'(?m)^(?:diff --git a/|==> |Binary file |[0-9a-f]{7,40}:|HEAD:|\{.{0,30}"path":\{"text":")?'
    r"((?:[A-Z]:)?(?=[^\s:]*[./\\])[\w.~@+/\\-]{2,300}?)(?=:|-\d+-| b/| <==| matches|\x22\}|\r?$)"
)
_UNFINISHED = re.compile(
    r"\A(?:The user (?:doesn't want to|denied|rejected permission)|<tool_use_error>"
    r"|\[Request interrupted"
    r"|Permission (?:to use|for this)|(?:Error: )?PreToolUse|Command running in background"
    r"|Background process started|[\w ]{0,30}(?:rejected|aborted|denied) by (?:the )?user)"
    r"|\A(?:(?:Chunk ID|Wall time).*\n)*(?:Process running with session ID|aborted by user)"
)
_ASKS_MEMORY = re.compile(r"\bmemwiki (?:query|context|show)\b|\bwiki/[\w/-]+\.md")
_DONE = r"(?i)\b(?:success|ok\b|done|completed|updated|created|wrote|applied|edited|saved)|written"
_WHEN_REJECTING = re.compile(r"The user doesn't want to .{0,400}?the user said:(.+)", re.DOTALL)
# Cline and its kin send a tool's output as the user's message.
_RESULT_AS_TEXT = re.compile(r"\s*\[([a-z]+(?:_[a-z]+)+)(?: (?:for|to|in) (.*?))?\] Result:", re.S)
_FEEDBACK = re.compile(r"<(feedback|answer|user_message)>(.*?)</\1>", re.DOTALL)
_COMMAND = re.compile(r"<command-name>/?([^<>\s]+)</command-name>")
_UP_TO_A_SPACE = re.compile(r".*(?=\s)", re.DOTALL)
_LONGEST_TEXT, _LONGEST_OUTPUT = 20_000, 3000


class Event(Struct, gc=False):
    kind: str
    at: int
    text: str = ""
    """Words; for a call its command, paths or tasks; for a result what is used of its output."""
    id: str = ""
    """Ties a result to its call."""
    tool: str = ""
    failed: bool | None = None
    """None where nothing says how the call ended."""
    folder: str = ""
    """Where the call ran, if that is told."""
    named: tuple[str, ...] = ()
    """Whatever in a call may be a path; in a result, those that open its lines."""
    speaker: str = ""
    """Where it is not the person for a prompt, or the agent for a reply."""
    is_unsandboxed: bool = False
    is_keyless: bool = False
    """It may be gone at the next reading, like a subagent's file, so no turn is keyed by it."""
    withdrawal_reason: str = ""
    """As an observation's."""

    @property
    def key(self) -> str:
        """With no session in it, since a resumed session starts with a copy of the old one.

        Ledgers hold these, so neither this nor what `spoken` gives may ever change.
        """
        words = _head(self.text, _LONGEST_TEXT) if self.kind in (PROMPT, ASIDE, REPLY) else ""
        fields = f'[{self.at},"{self.kind}",{json.dumps(self.id)},{json.dumps(words)}]'
        return hashlib.sha256(fields.encode()).hexdigest()[:16]

    @property
    def asks_memory(self) -> bool:
        """Whether this is a call to a memory's tool, or one that names memwiki's pages."""
        return self.tool == MEMORY or ("wiki" in self.text and bool(_ASKS_MEMORY.search(self.text)))


Calls = dict[str, Event]
"""Those so far, by id. With its call at hand, a result is spared the work that nothing needs."""


def message_events(
    message: Mapping[str, Any], at: int, calls: Calls | None = None, *, flags_failures: bool = False
) -> Iterator[Event]:
    """Of one message in the form of OpenAI's chat or of Anthropic's Messages.

    From a client that `flags_failures`, as Claude Code does, a result with no flag is a success.
    """
    role, content = message.get("role"), message.get("content")
    if role in ("tool", "function"):
        yield result_event(at, message.get("tool_call_id"), content)
    if role not in ("user", "assistant"):
        return
    blocks, calls = objects_in(content), {} if calls is None else calls
    for block in blocks:
        if block.get("type") == "tool_result":
            flag, output = block.get("is_error"), block.get("content")
            failed = flag if isinstance(flag, bool) else False if flags_failures else None
            yield result_event(at, block.get("tool_use_id"), output, failed, calls)
            if failed and (words := _WHEN_REJECTING.match(text_of(output))):
                yield from said_event(ASIDE, at, words[1])
    text = text_of(content)
    if text and role == "user" and (used := _RESULT_AS_TEXT.match(text[:4000])):
        yield Event(CALL, at, named=tuple(named_by(f"tool {used[2] or ''}".replace("'", " "))))
        is_to_user = used[1] in ("attempt_completion", "ask_followup_question", "plan_mode_respond")
        text = words[2] if is_to_user and (words := _FEEDBACK.search(text)) else ""
    yield from said_event(PROMPT if role == "user" else REPLY, at, text) if text else ()
    for block in blocks:
        if block.get("type") == "tool_use":
            used_tool = call_event(at, block.get("id"), block.get("name"), block.get("input"))
            calls[used_tool.id] = used_tool
            yield used_tool
    for call in objects_in(message.get("tool_calls")):
        (function,) = objects_in([call.get("function")]) or [call]
        yield call_event(at, call.get("id"), function.get("name"), function.get("arguments"))


def subagents_share(events: Iterable[Event]) -> Iterator[Event]:
    """Its tool calls count. Its words and its own list of tasks do not."""
    for event in events:
        if event.kind in (CALL, RESULT) and event.tool not in (TODO, TASK):
            yield replace(event, is_keyless=True)


def said_event(kind: str, at: int, text: str) -> Iterator[Event]:
    """Whole, since a text that is cut before it is redacted may lose the start of a private span.

    A slash command's name is given as the tool, and its arguments as the text.
    """
    words = legible(spoken(text))
    command = _COMMAND.search(text[:1000]) if kind == PROMPT and text.lstrip()[:1] == "<" else None
    if words or command:
        speaker = "" if kind == REPLY or command else writer_of(text, words)
        name = f"/{command[1]}" if command else ""
        yield Event(kind, at, words, tool=name, speaker=speaker)


def answer_events(at: int, questions: object, answers: Mapping[str, str]) -> Iterator[Event]:
    """The agent's questions and the person's answers, which are given by question or by its id."""
    asked = {str(q.get("id") or q.get("question")): q for q in objects_in(questions)}
    for name, answer in answers.items():
        question = asked.get(name, {"question": name})
        options = [
            (str(o.get("label")), o.get("description")) for o in objects_in(question.get("options"))
        ]
        chosen = [f"{label}: {about}" for label, about in options if about and label in answer]
        if others := [label for label, _ in options if label not in answer]:
            chosen.append(f"Not chosen: {'; '.join(others)}")
        yield note_event(at, AGENT, "\n".join([str(question.get("question")), *chosen]))
        yield note_event(at, PERSON, answer)


def recalled_event(at: int, told: object) -> Event:
    return Event(RECALLED, at, str(told)[:_LONGEST_TEXT])


def note_event(at: int, speaker: str, text: str) -> Event:
    return Event(NOTE, at, legible(text), speaker=speaker)


@lru_cache(maxsize=256)
def _tool_called(name: str) -> str:
    return next((tool for tool, names in _TOOLS.items() if re.fullmatch(names, name.lower())), "")


def call_event(at: int, call_id: object, name: object, arguments: object) -> Event:
    tool, given = _tool_called(str(name)), as_object(arguments)
    command = given.get("command") or given.get("cmd") or ""
    if isinstance(command, list):
        words = list(map(str, command))
        command = words[2] if words[2:] and words[1] in ("-c", "-lc") else shlex.join(words)
    text = ""
    if tool in (SHELL, EDIT) and (patched := _patched_files(given, command, arguments)):
        tool, text = EDIT, "\n".join(patched)
    elif tool == SHELL:
        text = str(command)
    elif tool in (EDIT, READ):
        names = ("file_path", "path", "notebook_path", "filePath", "target_file")
        text = next((str(given[name]) for name in names if given.get(name)), "")
        tool = READ if command == "view" else tool
    elif tool in (TODO, TASK):
        listed = given.get("todos") or given.get("plan")
        tasks = objects_in([given] if tool == TASK and not listed else listed)
        text = json.dumps(list(map(_task, tasks))) if tasks else ""
    folder = str(given.get("workdir") or given.get("cwd") or given.get("dir_path") or "")
    if tool == SHELL:
        named = list(named_by(text))
    elif tool in (EDIT, READ) and text:
        named = text.splitlines()
    else:
        named = [] if tool in (TODO, TASK) else list(_named_in(given or arguments))
        named += named_in_script(arguments) if isinstance(arguments, str) and not given else ()
    text = _head(text, _LONGEST_TEXT)
    is_free = given.get("sandbox_permissions") == "require_escalated" or given.get(
        "dangerouslyDisableSandbox"
    )
    call = Event(CALL, at, text, str(call_id or ""), tool, folder=folder, named=tuple(named))
    call.is_unsandboxed = bool(is_free)
    return call


def _patched_files(given: Mapping[str, Any], command: object, arguments: object) -> list[str]:
    patch = given.get("input") or given.get("patch") or given.get("patchText") or command
    text = patch or arguments
    return _PATCHED.findall(text) if isinstance(text, str) and "*** " in text else []


def _named_in(value: object, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        if 0 < len(value) < 300:
            yield value
        yield from paths_in(value)
    elif isinstance(value, dict | list) and depth < 6:
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _named_in(inner, depth + 1)


def result_event(
    at: int,
    call_id: object,
    content: object,
    failed: bool | None = None,
    calls: Calls | None = None,
) -> Event:
    text = text_of(content)
    wrapped = as_object(text if text.startswith("{") else content)
    if {"output", "error", "exit_code", "success"} & wrapped.keys():
        code = wrapped.get("exit_code", as_object(wrapped.get("metadata")).get("exit_code"))
        if code or wrapped.get("error") or wrapped.get("success") is False:
            failed = True
        elif code == 0 or wrapped.get("success") is True:
            failed = bool(failed)
        text = "\n".join(str(wrapped[name]) for name in ("output", "error") if wrapped.get(name))
    elif code := _EXIT.search(text[:300].partition("\nOutput:")[0]):
        failed = failed or code[1] != "0"
    call = calls.get(str(call_id)) if calls else None
    listed = listed_in(text) if not call or lists_files(call) else ()
    if _UNFINISHED.match(text):
        return Event(RESULT, at, "", str(call_id or ""), UNFINISHED, named=listed)
    text = without_private_spans(text)[0] if not call or _needs_output(call, failed) else ""
    if len(text) > _LONGEST_OUTPUT:
        head = _head(text, _LONGEST_OUTPUT // 3)
        tail = text[-2 * _LONGEST_OUTPUT // 3 :].partition("\n")[2]
        middle = _TELLING.findall(text, len(head), len(text) - len(tail))
        text = "\n".join([head, *(line[:300] for line in middle[:100]), tail])
    return Event(RESULT, at, legible(text), str(call_id or ""), failed=failed, named=listed)


def listed_in(output: str) -> tuple[str, ...]:
    """Give the paths that open its lines, as they do in the output of a search."""
    return tuple(set(_LISTED.findall(output)))


def lists_files(call: Event) -> bool:
    """A search shows what is in a file. `ls`, or a file that names another, does not."""
    return searches(call.text) if call.tool == SHELL else call.tool in ("", TODO, TASK)


def _needs_output(call: Event, failed: bool | None) -> bool:
    if call.tool == SHELL:
        return call.asks_memory or bool(failed) or tells_its_outcome(call.text)
    return call.asks_memory or (call.tool in (EDIT, READ) and failed is None)


def went_well(call: Event, result: Event) -> bool:
    """Of reading or editing a file. Where no flag tells, an edit's result has to say so."""
    if result.failed is not None:
        return not result.failed
    start = re.sub(r"\S*[/.]\w\S*", "", result.text[:200].strip().partition("\n")[0])
    done = re.search(_DONE, start)
    # After the word that it is done, a "no" is about something else.
    is_denied = re.search(r"(?i)\b(?:not?|cannot|unable)\b|n't", start[: done and done.end()])
    if is_denied or re.search(r"(?i)error|fail|\b(?:denied|invalid)\b", start):
        return False
    return call.tool == READ or bool(done)


def _head(text: str, length: int) -> str:
    """Cut between words: half of a secret would no longer be known for one."""
    found = len(text) > length and _UP_TO_A_SPACE.match(text, 0, length)
    return legible(text if len(text) <= length else found[0] if found else "")


def _task(task: dict[str, Any]) -> list[str]:
    """Its id, its words and its status."""
    fields = (("taskId", "id"), ("subject", "content", "step", "description"), ("status",))
    return [next((str(task[n]) for n in names if task.get(n)), "") for names in fields]
