"""The records of one of Codex's rollouts, as events."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from memwiki.sources.events import (
    PROMPT,
    REPLY,
    Calls,
    Event,
    answer_events,
    call_event,
    recalled_event,
    result_event,
    said_event,
)
from memwiki.sources.fields import as_object, text_of
from memwiki.sources.spoken import NOBODY
from memwiki.sources.transcripts.lines import (
    Record,
    Transcripts,
    moment_of,
    moved_folder,
    transcripts_under,
)

_SPEAKERS = {"user": PROMPT, "user_message": PROMPT, "assistant": REPLY, "agent_message": REPLY}
_RUNNING = re.compile(r"(?m)^Process running with session ID (\d+)")
_POLLED = re.compile(r"session_id\W+(\d+)")
_BETWEEN_AGENTS = ("response_item", "agent_message")
_KEPT_OUTPUT = 20_000


def home() -> Path:
    return moved_folder("CODEX_HOME", ".codex")


def _files() -> list[Path]:
    return transcripts_under(home() / "sessions") + transcripts_under(home() / "archived_sessions")


class Rollout:
    def __init__(self) -> None:
        self._at, self._last_said = 0, ("", "")
        self._calls: Calls = {}
        self._processes = _Processes(self._calls)
        self._questions: dict[str, object] = {}

    def events(self, record: Record) -> Iterator[Event]:
        item = record.get("payload")
        if record.get("type") not in ("response_item", "event_msg") or not isinstance(item, dict):
            return
        at = self._at = moment_of(record, self._at)
        kind, call = str(item.get("type")), str(item.get("call_id") or "")
        text = text_of(item.get("content") or item.get("message"))
        if said := _SPEAKERS.get(str(item.get("role")) if kind == "message" else kind):
            yield from self._said(said, text, record)
        elif kind == "message":  # what hooks add comes as the developer's
            yield recalled_event(at, text)
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            if item.get("name") == "write_stdin" and (polled := _POLLED.search(str(arguments))):
                self._processes.polls[call] = polled[1]
            elif item.get("name") == "request_user_input":
                self._questions[call] = as_object(arguments).get("questions")
            self._calls[call] = call_event(at, call, item.get("name") or "shell", arguments)
            yield self._calls[call]
        elif kind.endswith("_call_output"):
            if call in self._questions:
                yield from answer_events(at, self._questions.pop(call), _answers(item))
            yield self._processes.result(at, call, item.get("output"))
        elif kind == "item_completed":
            done = as_object(item.get("item"))
            yield from _inside_exec(at, done) if str(done.get("id")) not in self._calls else ()

    def _said(self, kind: str, text: str, record: Record) -> Iterator[Event]:
        is_compaction = as_object(record.get("metadata")).get("compaction_output")
        is_between_agents = (record["type"], record["payload"].get("type")) == _BETWEEN_AGENTS
        for event in said_event(kind, self._at, text):
            # Most messages are written twice: for the model, and for the screen, less its images.
            (last_kind, last), self._last_said = self._last_said, (kind, event.text)
            is_twin = (
                kind == last_kind == PROMPT and record["type"] == "event_msg" and event.text in last
            )
            if (last_kind, last) != self._last_said:
                speaker = NOBODY if is_compaction or is_between_agents or is_twin else event.speaker
                yield replace(event, speaker=speaker)


def _answers(item: Record) -> dict[str, str]:
    given = as_object(as_object(text_of(item.get("output"))).get("answers"))
    lists = {name: as_object(answer).get("answers") for name, answer in given.items()}
    return {
        name: "\n".join(map(str, said)) for name, said in lists.items() if isinstance(said, list)
    }


def _inside_exec(at: int, done: Record) -> Iterator[Event]:
    """Newer models run every tool from one script, and only these records tell what it did."""
    name, kind, failed = done.get("id"), done.get("type"), done.get("status") != "completed"
    if kind == "CommandExecution":
        yield call_event(
            at, name, "shell", {"command": done.get("command"), "cwd": done.get("cwd")}
        )
        if isinstance(code := done.get("exit_code"), int):
            output = f"Exit code: {code}\nOutput:\n{done.get('aggregated_output') or ''}"
            yield result_event(at, name, output)
    elif kind == "FileChange":
        for path, change in as_object(done.get("changes")).items():
            for file in filter(None, (path, as_object(change).get("move_path"))):
                yield call_event(at, f"{name} {file}", "edit", {"path": file})
                yield result_event(at, f"{name} {file}", "", failed)
    elif kind == "McpToolCall":
        yield call_event(
            at, name, f"mcp__{done.get('server')}__{done.get('tool')}", done.get("arguments")
        )
        yield result_event(at, name, as_object(done.get("result")).get("content"), failed)


class _Processes:
    """A slow command's call returns at once. How it ends is told to a later `write_stdin`."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        self.polls: dict[str, str] = {}
        self._running: dict[str, tuple[str, str]] = {}
        """Each has the call that started it, and its output so far."""

    def result(self, at: int, call: str, output: object) -> Event:
        first, earlier = self._running.pop(self.polls.pop(call, ""), (call, ""))
        head, mark, rest = text_of(output).partition("\nOutput:\n")
        if running := _RUNNING.search(head[:300]):
            self._running[running[1]] = first, (earlier + rest)[-_KEPT_OUTPUT:]
            return result_event(at, call, output)
        whole = head + mark + earlier + rest if earlier and mark else output
        return result_event(at, first, whole, calls=self._calls)


TRANSCRIPTS = Transcripts(_files)
"""Its rollouts depend on each other, so `Threads` in codex_threads.py opens them."""
