"""Which words of a message were said, and by whom. Clients add much in the person's place."""

import re

from memwiki.sources.fields import as_object
from memwiki.wiki.rules_block import without_block
from memwiki.wiki.sessions import PASTED, PLAN, SKILL

NOBODY = "nobody"
"""As a speaker: a client's own text. It is kept only because a turn's key may stand for it."""
_ONLY_A_TAG = re.compile(
    r"<(?!paste)([a-z]+[_-][\w-]+|channel|heartbeat|tick)(?: [^<>]*)?>.*</\1>", re.DOTALL
)
# How clients open what they send in the person's place, for where no field of a record tells.
_OPENINGS = {
    PLAN: r"Implement the (?:following plan:|plan\.\Z)|PLEASE IMPLEMENT THIS PLAN:"
    r"|A previous agent produced the plan below",
    SKILL: r"Please analyze this codebase and create an? \w+\.md|Base directory for this skill:"
    r"|Generate a file named AGENTS\.md that serves|Create or update `AGENTS\.md` for this \w+\.\n"
    r"|You are (?:an AI agent that brings the power|an? (?:expert )?code reviewer\. (?:Fo|Your j))"
    r"|Review the (?:current )?code changes (?:\(staged|against the base branch '|introduced by c)"
    r"|\[IMPORTANT: The (?:user has invoked|user launched|\S+ skill)",
    NOBODY: r"Operation stopped by hook|[A-Z][\w:]+ (?:hook feedback|operation blocked by hook):"
    r"|Unknown (?:skill|(?:slash )?command): \S+(?:\Z|\. Did you)|Args from unknown skill:"
    r"|(?:Tool loaded\.|Warmup)\Z|Continue from where you left off\.(?:\Z| Note: | This session)"
    r"|Continue (?:from the compressed conversation|if you have next steps)"
    r"|Your response (?:above )?was cut off (?:because it ex|mid-)|Output token limit hit\."
    r"|Warning: (?:apply_patch was requested|The maximum number of unified|Your account was flag)"
    r"|Another language model started to solve|System: (?:Potential loop|Please continue)"
    r"|You've reached the maximum number of tool-calling|You just executed tool calls but"
    r"|\[(?:(?:IMPORTANT: )?Background process|ASYNC DELEGATION|Continuing toward|Cron delivery"
    r"|Your (?:active task list|previous response))",
}
_TAGS = (
    r"system[-_]reminder|(?:memwiki|claude-mem|memory)-context|think(?:ing)?|environment_\w+|"
    r"user_instructions|instructions|local-command-\w+|command-(?:name|message)|ide_\w+|"
    r"bash-\w+|task-notification|turn_aborted|skill|[\w-]+-hook|tool_(?:call|response|result)|"
    r"(?:file|folder)_content|(?:read|write_to|replace_in)_file|execute_command"
)
# Past the start, a tag that is in backticks or never closes is only being talked about.
_NOT_SAID = re.compile(
    rf"\A\s*<({_TAGS})>.*?(?:</\1>|\Z)"
    rf"|(?!(?<=`)<[\w-]+>`)<({_TAGS})(?: path=[^<>]*)?>(?:(?!<\2[ >][^`]|</\2>).)*+</\2>",
    re.DOTALL | re.IGNORECASE,
)
_BRIEF = re.compile(r"Reference notes from this project's wiki.*?(?:\n\n|\Z)", re.DOTALL)
_NOT_A_PROMPT = re.compile(
    r"\[Request interrupted|\[CONTEXT (?:COMPACTION|SUMMARY)|\[(?i:System(?: note)?)[:\]]"
    r"|\[ERROR\] You did not use a tool|# AGENTS\.md instructions"
    r"|This session is being continued from|Caveat: The messages below"
)


def is_a_clients_own(prompt: str) -> bool:
    """Such as a background task's notice, which runs the prompt hook as a person's words do."""
    words = spoken(prompt)
    return not words or writer_of(prompt, words) == NOBODY


def writer_of(text: str, words: str) -> str:
    """Who wrote a message that stands in the person's place. Empty for the person."""
    if _ONLY_A_TAG.fullmatch(words) or text.lstrip().startswith("<task-notification>"):
        return NOBODY
    if words.startswith("{") and as_object(words):
        return PASTED
    return next((writer for writer, opening in _OPENINGS.items() if re.match(opening, words)), "")


def spoken(text: str) -> str:
    text = _NOT_SAID.sub("", without_block(text)) if "<" in text else text
    text = re.sub(r"(?<!`)</?(?:command-args|task)>", "", _BRIEF.sub("", text))
    text = text.rpartition("## My request for Codex:")[2].strip()
    return "" if _NOT_A_PROMPT.match(text) else text
