"""What the agents run at a session's start, on each prompt and at its end.

A hook must never hold the user up: it uses no network, waits for no lock and loads little.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from memwiki.conversations.switches import NEVER, Switches, switch_in
from memwiki.errors import quiet
from memwiki.fronts.session_folder import session_folders
from memwiki.fronts.told import Told
from memwiki.recall.memory import Memory, with_memory
from memwiki.store import notices
from memwiki.store.layers import stack_around
from memwiki.store.sessions import note_origin
from memwiki.store.workspace import Workspace, workspace_for_agent
from memwiki.text.dates import now_ms
from memwiki.text.likeness import as_told
from memwiki.wiki.names import TEAM_FILE

EVENTS = {
    "session-start": "SessionStart",
    "prompt": "UserPromptSubmit",
    "subagent-start": "SubagentStart",
    "session-end": "SessionEnd",
}
_OUTPUT_CHARS = 9500
_PROMPT_TOKENS, _PROMPT_CLAIMS = 400, 5
_MOST_NAMED = 200
_ADDED_TO_A_PROMPT = re.compile(
    r"(?s)\A<hook_context>.*?</hook_context>|\n--- Content from referenced files ---.*"
)
"""By Gemini CLI."""


def run_hook(event: str, given: dict[str, Any]) -> str:
    """What to print. `event` may also be the agent's own name for it."""
    names = {
        name.replace("-", "").lower(): own
        for own, theirs in EVENTS.items()
        for name in (own, theirs)
    }
    event = names.get(re.sub(r"[-_]", "", event).lower(), "")
    if _is_switched_off(event, given):
        return ""
    if not event or os.environ.get("MEMWIKI_INTERNAL"):
        return ""
    if not (folders := session_folders(given)):
        return _if_not_installed(given) if event == "session-start" else ""
    workspace, project = workspace_for_agent(start := folders[-1])
    # Notes and personal rules make the user layer, and that is no wish for a global wiki.
    is_installed = not workspace.is_global or workspace.file(TEAM_FILE).exists()
    if not is_installed and event == "session-start" and (notice := _if_not_installed(given)):
        return notice
    is_the_end = event == "session-end"
    if is_the_end or (event == "session-start" and given.get("source") != "compact"):
        path, began = given.get("transcript_path"), folders[0]
        transcript = str(start / path) if path and isinstance(path, str) else ""
        note_origin(str(given.get("session_id") or ""), began, transcript, is_its_end=is_the_end)
        try:
            return "" if is_the_end else _tell(event, given, workspace, start, project)
        finally:  # at a start too, since a session that was killed had no end
            from memwiki.fronts.queue import hand_over

            with suppress(OSError):
                if is_installed:
                    hand_over(workspace_for_agent(began)[0])
    return _tell(event, given, workspace, start, project)


def _if_not_installed(given: dict[str, Any]) -> str:
    """A teammate's clone has the hooks, and no wiki yet."""
    from memwiki.git.remote import FETCHED, is_a_wiki

    folder = Path(str(given.get("cwd") or "."))
    if not folder.is_dir() or not is_a_wiki(folder, FETCHED):
        return ""
    notice = "this project has a wiki. Run `memwiki install` to use it in this clone."
    return _output("session-start", f"For the user: {notice}", f"memwiki: {notice}")


def _tell(
    event: str, given: dict[str, Any], workspace: Workspace, start: Path, project: str | None
) -> str:
    told, source = Told(str(given.get("session_id") or "")), given.get("source")
    # A transcript that goes on has the brief in it still. Gemini CLI drops it.
    goes_on = source == "fork" or (source == "resume" and told.read())
    if event == "session-start" and goes_on and not _is_gemini(given):
        return ""
    # Two hooks of one event are given the same.
    if not told.is_first_at(occasion := f"{event} {sorted(given.items())}"):
        return ""

    def recall(memory: Memory) -> tuple[str, str, list[str]]:
        """For the person, for the agent, and the claims that had no verdict."""
        is_a_start = event == "session-start" and source != "compact"
        news, text = _news(memory) if is_a_start else "", told_by(memory)
        return news, text, [c.claim for layer in memory.layers for c in layer.verdicts.wanted]

    def told_by(memory: Memory) -> str:
        if event == "prompt":
            return _notes(memory, _typed(given), told.read())
        if event == "subagent-start":
            from memwiki.recall.context import brief_for_a_subagent

            return brief_for_a_subagent(memory, quiet)
        told.drop_old()
        told.forget(but=occasion)
        return _brief(memory)

    stack = stack_around(workspace, start=start if project else None)
    news, text, unchecked = with_memory(stack, quiet, recall, may_wait=False)
    if unchecked:
        from memwiki.store.shell import detach

        detach(["hook", "check", *unchecked[:_MOST_NAMED]], workspace.root)
    told.add(text * (event != "subagent-start"))
    return _output(event, text, news) if text or news else ""


def _is_gemini(given: dict[str, Any]) -> bool:
    """The agents' hook entries are alike, and the names of their transcripts are not."""
    name = Path(str(given.get("transcript_path") or "")).name
    return name.startswith("session-") and not given.get("client")


def _is_switched_off(event: str, given: dict[str, Any]) -> bool:
    """It is noted for the sweeps of transcripts and claude-mem's rows that come later."""
    switches, session = Switches(), str(given.get("session_id") or "")
    if os.environ.get("MEMWIKI_OFF", "").strip().lower() not in ("", "0", "false"):
        switches.note(session, now_ms(), NEVER)
        return True
    if event == "prompt" and (state := switch_in(_typed(given))):
        switches.note(session, now_ms(), state)
    # What was said before `!/memory-off` is still to be captured.
    return event != "session-end" and switches.is_off(session, now_ms())


def _typed(given: dict[str, Any]) -> str:
    return _ADDED_TO_A_PROMPT.sub("", str(given.get("prompt") or "")).strip()


def _output(event: str, text: str, for_the_person: str = "") -> str:
    fields = {"hookEventName": EVENTS[event], "additionalContext": text}
    shown = {"systemMessage": for_the_person} if for_the_person else {}
    return json.dumps({"hookSpecificOutput": fields, **shown}, ensure_ascii=False)


def _news(memory: Memory) -> str:
    from memwiki.recall.news import news_for_the_person

    return news_for_the_person(memory)


def _brief(memory: Memory) -> str:
    from memwiki.recall.context import DEFAULT_TOKENS, brief

    tokens = DEFAULT_TOKENS
    while True:
        text = brief(memory, quiet, tokens).text
        if len(_output("session-start", text)) <= _OUTPUT_CHARS:
            notices.drop_if_told(memory.home.index.workspace, text)
            return text
        tokens = tokens * 3 // 4


def _notes(memory: Memory, prompt: str, told: str) -> str:
    from memwiki.index.use import Use
    from memwiki.recall.task import clearly_about

    if re.match(r"/[\w:-]+(?:\s|$)", prompt):  # a command to the agent
        return ""
    # Cut first: the same prompt twice must not bring the next best claims.
    best = clearly_about(memory, prompt)[:_PROMPT_CLAIMS]
    if not (new := [match for match in best if as_told(match.chunk.text) not in told]):
        return ""
    from memwiki.recall.task_notes import task_notes
    from memwiki.sources.spoken import is_a_clients_own  # slow to import, and seldom needed

    if is_a_clients_own(prompt):
        return ""
    Use(memory.home.index.workspace).note(m.page.path for m in new if m.layer is memory.home)
    return task_notes(memory, new, _PROMPT_TOKENS).text
