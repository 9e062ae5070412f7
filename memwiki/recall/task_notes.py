"""The text that tells what bears on a task."""

import re
from collections.abc import Sequence

from memwiki.errors import Notify, quiet
from memwiki.recall.budget import Part, fit
from memwiki.recall.context import DEFAULT_TOKENS, FRAME, MORE, Context
from memwiki.recall.memory import Memory
from memwiki.recall.notes import Notes
from memwiki.recall.ranking import Match
from memwiki.recall.results import why_not_told
from memwiki.recall.said import LAYER, Said
from memwiki.recall.task import asked_about
from memwiki.text.prose import shorten
from memwiki.text.tokens import estimate_tokens
from memwiki.text.words import fold


def context_for(
    memory: Memory, task: str, notify: Notify, max_tokens: int = DEFAULT_TOKENS
) -> Context:
    """What is pinned, in up to half of the budget, then what bears on the task."""
    Notes(memory).pinned(quiet)  # to have them checked together
    memory.check_wanted()
    pinned = (notes := Notes(memory)).pinned(notify)
    found = asked_about(memory, task, notify, max(40, max_tokens // 12))
    found = [
        one for one in found if isinstance(one, Said) or fold(one.chunk.text) not in notes.said
    ]
    fit(FRAME, pinned, lambda: MORE, max_tokens // 2 if found else max_tokens)
    if not (told := task_notes(memory, found, max_tokens, pinned)).text and found:
        notify(f"No match fits in {max_tokens} tokens.")
    return told


def task_notes(
    memory: Memory, found: Sequence[Match | Said], max_tokens: int, pinned: Sequence[Part] = ()
) -> Context:
    """As many as fit, in their order, gathered under their pages or speakers."""
    groups: dict[str, Part] = {}
    opening = "\n".join([FRAME, *(part.render() for part in pinned if part.chosen)])
    room = max_tokens - estimate_tokens(f"{opening}\n{MORE}\n")
    for one in found:
        label, line = (
            (one.label, _as_a_line(one.window.text))
            if isinstance(one, Said)
            else _note(memory, one)
        )
        if (
            estimate_tokens(f"{label}\n- {line}\n") > room
            and isinstance(one, Match)
            and one.chunk.meaning == "steps"
        ):
            # Half of a procedure would do harm.
            line = f"Its steps do not fit here: see `memwiki show {one.page.path[:-3]}`."
        cost = estimate_tokens(f"- {line}\n" if label in groups else f"{label}\n- {line}\n")
        if cost <= room:
            layer = LAYER if isinstance(one, Said) else one.layer.label
            groups.setdefault(label, Part(label, [], 1, layer=layer)).chosen.append(line)
            room -= cost
    if not groups and opening == FRAME:
        return Context()
    told = sum(len(part.chosen) for part in groups.values())
    more = [MORE] if told < len(found) or any(part.left_out for part in pinned) else []
    text = "\n".join([opening, *(part.render() for part in groups.values()), *more])
    return Context(text, [*pinned, *groups.values()])


def _note(memory: Memory, match: Match) -> tuple[str, str]:
    """Its label and its line. A date stands in the label, which keeps the newer first."""
    layer, page, chunk, *_ = match
    name = "Rules" if chunk.meaning == "rules" else shorten(page.title, 60)
    name += " (proposed)" if page.status == "proposed" else ""
    label = f"{name}, {chunk.date}:" if chunk.claim else f"{name}:"
    label = f"Session of {chunk.date}:" if page.type == "session" else label
    text = chunk.text if chunk.meaning == "steps" else _as_a_line(chunk.text.removeprefix("[ ] "))
    line = f"{'Open: ' if chunk.meaning == 'open' else ''}{text}{layer.mark(chunk)}"
    return memory.tag(layer) + (why_not_told(match) or label), line


def _as_a_line(text: str) -> str:
    """Backticks cost tokens and tell a model nothing, but in them an @name imports nothing."""
    return re.sub(r"(?<!\S)@\S+", r"`\g<0>`", text.replace("`", "").removeprefix("- "))
