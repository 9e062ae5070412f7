"""What a request says of who sends it: the client's session, and the part that it plays there."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from memwiki.fronts.proxy.history import History, Message
from memwiki.sources.fields import as_object, text_of

PERSON, PROGRAM, SUBAGENT, CHORE = "person", "program", "subagent", "chore"
"""A chore is a call that a client makes for itself, as for a title or a compaction."""
_CLAUDE_CODES_CHORE = re.compile(
    r"\[SUGGESTION MODE|(?:CRITICAL: Respond with TEXT ONLY.{0,2000}?)?"
    r"Your task is to create a detailed summary of",
    re.DOTALL,
)


class Caller(NamedTuple):
    session: str = ""
    part: str = PERSON
    marks_subagents: bool = False
    flags_failures: bool = False
    """Then a tool's result with no flag is a success."""
    previous: str = ""
    """It names the response that this one follows, where the server keeps the history."""
    is_kept_upstream: bool = False


def caller_of(headers: Mapping[str, str], chat: Message, history: History) -> Caller:
    caller = _claude_code(headers, chat, history) or _codex(headers, chat) or Caller()
    kept = chat.get("conversation") if "input" in chat else None
    name = str(as_object(kept).get("id") or kept or "")
    previous = str(chat.get("previous_response_id") or "")
    return caller._replace(
        session=caller.session or name, previous=previous, is_kept_upstream=bool(previous or name)
    )


def _claude_code(headers: Mapping[str, str], chat: Message, history: History) -> Caller | None:
    user = str(as_object(chat.get("metadata")).get("user_id") or "")
    named = headers.get("x-claude-code-session-id", "")
    session = named or as_object(user).get("session_id") or user.partition("_session_")[2]
    if not session:
        return None
    program, part = headers.get("user-agent", ""), PERSON
    is_claude_code, system = program.startswith("claude-cli/"), text_of(chat.get("system"))
    lacks_tools = is_claude_code and not chat.get("tools") and not history.command
    if lacks_tools or _CLAUDE_CODES_CHORE.match(history.last_words):
        part = CHORE
    elif "x-claude-code-agent-id" in headers or "cc_is_subagent=true" in system:
        part = SUBAGENT
    elif "sdk-cli" in program:
        part = PROGRAM
    return Caller(str(session), part, marks_subagents=bool(named), flags_failures=True)


def _codex(headers: Mapping[str, str], chat: Message) -> Caller | None:
    sent = as_object(chat.get("client_metadata"))
    turn = as_object(sent.get("x-codex-turn-metadata") or headers.get("x-codex-turn-metadata"))
    session = headers.get("session-id") or headers.get("session_id") or sent.get("session_id")
    if not session or "input" not in chat:  # Codex speaks only the Responses API
        return None
    source, part = turn.get("thread_source", "user"), PERSON
    if turn.get("request_kind", "turn") != "turn" or source not in ("user", "subagent"):
        part = CHORE
    elif source == "subagent" or "x-openai-subagent" in headers:
        part = SUBAGENT
    elif headers.get("originator") == "codex_exec":
        part = PROGRAM
    return Caller(str(session), part, marks_subagents=True)
