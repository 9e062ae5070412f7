"""What the agents run at a session's start, on each prompt and at its end.

A hook must never hold the user up: it uses no network, waits for no lock and loads little.
"""

import json
import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from memwiki.conversations.switches import NEVER, Switches, switch_in
from memwiki.errors import quiet
from memwiki.fronts.hook_input import HookInput, parse_input, session_folders
from memwiki.fronts.told import Told
from memwiki.recall.memory import Memory, with_memory
from memwiki.store import notices
from memwiki.store.layers import stack_around
from memwiki.store.sessions import note_origin
from memwiki.store.workspace import Workspace, workspace_for_agent
from memwiki.text.dates import now_ms
from memwiki.text.likeness import as_told
from memwiki.text.words import setting_key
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


def run_hook(name: str, fields: dict[str, Any]) -> str:
    """Give what to print. `name` is memwiki's for the event, or the agent's own."""
    event, given = _event_called(name), parse_input(fields)
    if _is_switched_off(event, given):
        return ""
    if not event or given.is_subagents_prompt or os.environ.get("MEMWIKI_INTERNAL"):
        return ""
    if not (folders := session_folders(given)):
        return _if_not_installed(given) if event == "session-start" else ""
    workspace, project = workspace_for_agent(start := folders[-1])
    # Notes and personal rules make the user layer, and that is no wish for a global wiki.
    is_installed = not workspace.is_global or workspace.file(TEAM_FILE).exists()
    if not is_installed and event == "session-start" and (notice := _if_not_installed(given)):
        return notice
    is_the_end = event == "session-end"
    if is_the_end or (event == "session-start" and given.source != "compact"):
        transcript = str(start / given.transcript) if given.transcript else ""
        note_origin(given.session, folders[0], transcript, is_its_end=is_the_end)
        try:
            return "" if is_the_end else _tell(event, given, workspace, start, project)
        finally:  # at a start too, since a session that was killed had no end
            from memwiki.fronts.queue import hand_over

            with suppress(OSError):
                if is_installed:
                    hand_over(workspace_for_agent(folders[0])[0])
    return _tell(event, given, workspace, start, project)


def _event_called(name: str) -> str:
    for event, theirs in EVENTS.items():
        if setting_key(name) in (setting_key(event), setting_key(theirs)):
            return event
    return ""


def _if_not_installed(given: HookInput) -> str:
    """A teammate's clone has the hooks, and no wiki yet."""
    from memwiki.git.remote import FETCHED, is_a_wiki

    folder = Path(given.cwd or ".")
    if not folder.is_dir() or not is_a_wiki(folder, FETCHED):
        return ""
    notice = "this project has a wiki. Run `memwiki install` to use it in this clone."
    return _output("session-start", given, f"For the user: {notice}", f"memwiki: {notice}")


def _tell(
    event: str, given: HookInput, workspace: Workspace, start: Path, project: str | None
) -> str:
    told, occasion = Told(given.session), f"{event} {given.fingerprint}"
    goes_on = given.source == "fork" or (given.source == "resume" and told.read())
    if event == "session-start" and goes_on and not given.loses_the_brief_on_resume:
        return ""
    if not told.is_first_at(occasion):
        return ""

    def recall(memory: Memory) -> tuple[str, str, list[str]]:
        """Give a line for the person, the text for the agent, and the claims with no verdict."""
        is_a_start = event == "session-start" and given.source != "compact"
        news, text = _news(memory) if is_a_start else "", text_for_the_agent(memory)
        return news, text, [c.claim for layer in memory.layers for c in layer.verdicts.wanted]

    def text_for_the_agent(memory: Memory) -> str:
        if event == "prompt":
            return _notes(memory, given.prompt, told.read())
        if event == "subagent-start":
            from memwiki.recall.context import brief_for_a_subagent

            return brief_for_a_subagent(memory, quiet)
        told.drop_old()
        told.forget(but=occasion)
        return _brief(memory, given)

    stack = stack_around(workspace, start=start if project else None)
    news, text, unchecked = with_memory(stack, quiet, recall, may_wait=False)
    if unchecked:
        from memwiki.store.shell import detach

        detach(["hook", "check", *unchecked[:_MOST_NAMED]], workspace.root)
    if event != "subagent-start":
        told.add(text)
    return _output(event, given, text, news) if text or news else ""


def _is_switched_off(event: str, given: HookInput) -> bool:
    """It is noted for the sweeps of transcripts and claude-mem's rows that come later."""
    switches, session = Switches(), given.session
    if os.environ.get("MEMWIKI_OFF", "").strip().lower() not in ("", "0", "false"):
        switches.note(session, now_ms(), NEVER)
        return True
    if event == "prompt" and (state := switch_in(given.prompt)):
        switches.note(session, now_ms(), state)
    # What was said before `!/memory-off` is still to be captured.
    return event != "session-end" and switches.is_off(session, now_ms())


def _output(event: str, given: HookInput, text: str, for_the_person: str = "") -> str:
    as_json = partial(json.dumps, ensure_ascii=False)
    if given.is_copilot:  # it takes only this form, on which Codex would fail
        progress = as_json({"type": "progress", "message": for_the_person})
        context = as_json({"additionalContext": text})
        return f"{progress}\n{context}" if for_the_person else context
    fields = {"hookEventName": EVENTS[event], "additionalContext": text}
    shown = {"systemMessage": for_the_person} if for_the_person else {}
    return as_json({"hookSpecificOutput": fields, **shown})


def _news(memory: Memory) -> str:
    from memwiki.recall.news import news_for_the_person

    return news_for_the_person(memory)


def _brief(memory: Memory, given: HookInput) -> str:
    from memwiki.recall.context import DEFAULT_TOKENS, brief

    tokens = DEFAULT_TOKENS
    while True:
        text = brief(memory, quiet, tokens).text
        if len(_output("session-start", given, text)) <= _OUTPUT_CHARS:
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
