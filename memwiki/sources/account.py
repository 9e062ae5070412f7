"""What was said in one turn, cut down to an account of it. The rest is not kept."""

import re
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from memwiki.sources.events import EDIT
from memwiki.sources.statements import (
    DECISION,
    OPEN_TASK,
    REASON,
    RULE,
    distinct,
    is_chatter,
    says_something,
    statements,
)
from memwiki.text.prose import shorten

_MOST_FACTS = 10
_REPORTS_WORK = re.compile(
    r"(?:I(?:['’]ve| have)? )?((?:[A-Za-z]+[^e]ed|[Mm]ade|[Bb]uilt|[Ww]rote) .*)"
)


@dataclass
class Turn:
    prompt: str = ""
    asides: list[str] = field(default_factory=list)
    replies: deque[str] = field(default_factory=lambda: deque(maxlen=8))
    commits: list[str] = field(default_factory=list)
    lines: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    files: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    asked_memory: bool = False
    events: int = 0
    at: int = 0
    key: str = ""


class Account(NamedTuple):
    title: str
    goal: str
    outcome: tuple[str, ...]
    facts: tuple[str, ...]
    decisions: tuple[str, ...]
    tasks: list[str]
    commit_body: str
    has_rules: bool


def account_of(turn: Turn, is_news: Callable[[str], bool]) -> Account:
    """`is_news` is false of a sentence that only repeats what memory told the agent."""
    asked = [said for said in statements(turn.prompt[:4000]) if not is_chatter(said)]
    told = [*asked, *(s for aside in turn.asides for s in statements(aside[:4000]))]
    rules = [s for s in told if (RULE.search(s) or DECISION.search(s)) and "?" not in s]
    why = [s for s in told if REASON.search(s) and says_something(s) and is_news(s)][:2]
    replies = [list(filter(is_news, statements(text))) for text in reversed(turn.replies)]
    final = replies[0] if replies else []
    said = [s for reply in replies for s in reply if says_something(s) and s[:3] != "[ ]"]
    closing = [s.rstrip(":") for s in final if says_something(s.rstrip(":")) and s[:3] != "[ ]"]
    goal = shorten(" ".join(asked[: 1 + (len("".join(asked[:1])) < 40)]), 200)
    bodies = (s for message in turn.commits for s in statements(message.partition("\n")[2]))
    body = distinct([s if s[-1] in ".!" else f"{s}." for s in bodies if says_something(s)], 8)
    work = (found[1] for s in closing[:2] if turn.files[EDIT] and (found := _REPORTS_WORK.match(s)))
    facts = [*body, *rules, *why, *sorted(said, key=lambda s: not REASON.search(s))]
    return Account(
        title=_title("".join(turn.commits[-1:]).partition("\n")[0] or next(work, goal)),
        goal=goal,
        outcome=tuple(shorten(s, 300) for s in closing[:1]),
        facts=distinct(facts, _MOST_FACTS + len(body))[len(body) :],
        decisions=distinct([*rules, *filter(DECISION.search, said)], 4),
        tasks=[s.removeprefix("[ ] ") for s in final if OPEN_TASK.search(s) and s[-1] != ":"],
        commit_body=" ".join(body),
        has_rules=bool(rules),
    )


def _title(text: str) -> str:
    text = re.sub(r"^[a-z]+(?:\([^()]*\))?!?: ", "", text).rstrip(".")  # as in `fix(api): …`
    first = text.partition(" ")[0]
    return shorten(text[0].upper() + text[1:] if first.isalpha() and first.islower() else text, 90)
