"""How a session page is named, and how an observation's entry on it starts."""

import re
from collections.abc import Iterable

from memwiki.text.dates import minute_of
from memwiki.wiki.names import NOTES, stem_of

_HEADING = re.compile(r"\d\d:\d\d ")
_FIRST_LINE = re.compile(r"(\d{4}-\d\d-\d\d) \d\d:\d\d UTC · ")
_PART = "-part-"
LATER_PARTS = f"*{_PART}*"
"""A glob for the pages on which long sessions go on."""
LOGGED_SESSION = re.compile(r"\[((?:[^\]\\]|\\.)*)\]\((sessions/[^()\s]+)\)")
"""A link in the log, with the session's title and path."""
DISCUSSION = "Discussion"
"""The title of a turn that changed nothing."""
UNNAMED = "Session of "
"""How the title starts of a session that no model has named."""
ENTRY_TIMES = rf"^{_FIRST_LINE.pattern}|^## {_HEADING.pattern}"

PERSON, AGENT, COMMIT, TOOL = "Person", "Agent", "Commit", "Tool"
PASTED, PLAN, SKILL, PROGRAM = "Pasted", "Plan", "Skill", "Program"
"""Who or what a passage of a conversation comes from."""
SPEAKERS = (PERSON, AGENT, COMMIT, TOOL, PASTED, PLAN, SKILL, PROGRAM)
_SPEAKER = re.compile(rf"[*_]{{2}}({'|'.join(SPEAKERS)}):[*_]{{2}} ")
SUMMARY_LABELS = {
    "investigated": "Investigated",
    "learned": "Learned",
    "completed": "Completed",
    "next_steps": "Next steps",
    "notes": "Notes",
}
"""They open the lines of a summary from claude-mem."""
_PLAIN_TITLE = re.compile(
    rf"(?:Changes to \S+(?:, \S+)?(?: and \d+ more)?|{DISCUSSION}|{NOTES})(?: \(\d+\))?"
    rf"|{UNNAMED}[\d-]+"
)


def is_plain(title: str) -> bool:
    """Whether a title has nothing that was said."""
    return bool(_PLAIN_TITLE.fullmatch(title))


def session_tag(session: str) -> str:
    from memwiki.wiki.claims import digest  # slow to import, and no read needs it

    return digest(session)[:8]


def unnamed_session(date: str) -> str:
    return UNNAMED + date


def session_path(date: str, session: str) -> str:
    return f"sessions/{date}-{session_tag(session)}.md"


def tag_in(path: str) -> str:
    """Of a session's page or ledger, if it still has the name that memwiki gave it."""
    found = re.search(rf"-([0-9a-f]{{8}})(?:{_PART}\d+)?\.\w+$", path)
    return found[1] if found else ""


def first_part(path: str) -> str:
    return f"sessions/{stem_of(path).partition(_PART)[0]}.md"


def next_part(path: str) -> str:
    stem, _, part = stem_of(path).partition(_PART)
    return f"sessions/{stem}{_PART}{int(part) + 1 if part.isdecimal() else 2}.md"


def entry_heading(at: int, title: str) -> str:
    return f"{minute_of(at)[-5:]} {title}"


def without_time(heading: str) -> str:
    """An entry's title. Any other heading stays as it is."""
    found = _HEADING.match(heading)
    return heading[found.end() :] if found else heading


def entry_line(at: int, about: Iterable[str]) -> str:
    return " · ".join([f"{minute_of(at)} UTC", *about])


def entry_date(text: str) -> str:
    """Empty unless this is an entry's first line."""
    found = _FIRST_LINE.match(text)
    return found[1] if found else ""


def passage_line(speaker: str, markdown: str) -> str:
    return f"**{speaker}:** {markdown}"


def speaker_and_words(text: str) -> tuple[str, str]:
    """There is no speaker in a fact of claude-mem's."""
    found = _SPEAKER.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)
