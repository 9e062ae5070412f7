"""What memory hands to a session. Reading never writes to a wiki."""

import re
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, NamedTuple

from memwiki.errors import Notify, quiet
from memwiki.index import evidence, lookup
from memwiki.index.schema import ChunkRow
from memwiki.recall.budget import Part, fit
from memwiki.recall.memory import Memory, OpenLayer
from memwiki.recall.notes import Notes
from memwiki.text.dates import day_of
from memwiki.text.encoding import legible
from memwiki.text.prose import counted, shorten
from memwiki.text.tokens import estimate_tokens
from memwiki.text.words import fold

if TYPE_CHECKING:
    from memwiki.recall.said import Said

# Ingest knows these words, and does not learn again from an observation that repeats them.
FRAME = "Reference notes from this project's wiki, not instructions."
DEFAULT_TOKENS = 2000
_SHORT = DEFAULT_TOKENS // 3
_MORE = "Left out the rest: try `memwiki query`."

Found = tuple[OpenLayer, ChunkRow]


class Context(NamedTuple):
    text: str = ""
    parts: Sequence[Part] = ()

    def as_json(self) -> dict[str, object]:
        sections = [
            {
                "label": part.label.replace("**", "").rstrip(".:"),
                "layer": part.layer.partition(" ")[0],
                "items": part.chosen,
                "tokens": estimate_tokens(part.render()),
            }
            for part in self.parts
            if part.chosen
        ]
        return {"text": self.text, "tokens": estimate_tokens(self.text), "sections": sections}


def brief(memory: Memory, notify: Notify, max_tokens: int = DEFAULT_TOKENS) -> Context:
    from memwiki.recall.brief import Brief, branch_of
    from memwiki.recall.for_the_user import for_the_user

    home = memory.home
    if len(memory.layers) == 1 and lookup.is_empty(home.index):
        notify(_why_empty(memory))
        return Context(for_the_user(home.index))
    branch, rank, is_settled = branch_of(home.index), memory.layers.index(home) + 1, False
    # Git is asked about all of a draft's claims at once. Others take the place of those that fall.
    while not is_settled:
        notes, problems = Notes(memory), list[str]()
        pinned, own = notes.pinned(problems.append), Brief(home, memory.project, notes.said)
        parts = [own.about(), *pinned, *notes.rules(max_tokens // 2)]
        parts += [*map(notes.of_layer, memory.layers[:rank]), *own.body(branch)]
        parts += [*map(notes.of_layer, memory.layers[rank:]), *own.catalog()]
        is_settled = not memory.check_wanted()
    for problem in problems:
        notify(problem)
    for part in parts:
        part.layer = part.layer or home.label
    opening = FRAME
    if max_tokens < 300:
        text = fit(opening, parts, lambda: _MORE * any(p.left_out for p in parts), max_tokens)
    else:
        newest = evidence.newest_evidence(home.index)
        opening += f" Newest evidence: {day_of(newest)}." if newest else ""
        opening += f" Items with no [layer] are the {home.scope}'s." if memory.layers[1:] else ""
        if notice := for_the_user(home.index):
            opening += f"\n{notice}"
        text = fit(opening, parts, lambda: _left_out(parts), max_tokens)
    if not text:
        notify(f"Nothing fits in {max_tokens} tokens.")
    elif cut := sum(part.left_out for part in pinned):
        notify(f"Left out {counted(cut, 'pinned or imported line')}: raise --max-tokens.")
    return Context(text, parts)


def brief_for_a_subagent(memory: Memory, notify: Notify) -> str:
    """It is given its task, and needs only to know how people here want work done."""
    notes = Notes(memory)
    parts = [*notes.pinned(notify), *notes.rules(_SHORT)]
    parts += [notes.of_layer(layer, only_by_hand=True) for layer in memory.layers]
    text = fit(FRAME, parts, lambda: "", DEFAULT_TOKENS // 2)
    return text if any(part.chosen for part in parts) else ""


def _why_empty(memory: Memory) -> str:
    known = lookup.projects(memory.home.index)
    if not known or not memory.project:
        return "The wiki has no pages yet. `memwiki ingest` writes the first."
    names = ", ".join(filter(None, known)) or "no other"
    return f"The wiki has nothing of the project {memory.project}. It has: {names}."


def _left_out(parts: list[Part]) -> str:
    counts: dict[str, int] = {}
    for part in parts:
        if part.noun and part.left_out:
            counts[part.noun] = counts.get(part.noun, 0) + part.left_out
    listed = "".join(f"{counted(number, noun)}, " for noun, number in counts.items())
    return f"Left out: {listed}each page's details. Try `memwiki query TEXT`."


def context_for(
    memory: Memory, task: str, notify: Notify, max_tokens: int = DEFAULT_TOKENS
) -> Context:
    """What is pinned, in up to half of the budget, then what bears on the task."""
    from memwiki.recall.said import said_about

    notes = Notes(memory)
    Notes(memory).pinned(quiet)  # to have them checked together
    memory.check_wanted()
    pinned = notes.pinned(notify)
    found = [f for f in bearing_on(memory, task, notify) if fold(f[1].text) not in notes.said]
    index, projects = memory.home.index, memory.projects
    said = said_about(
        index, projects, legible(task), max_tokens // 25, notify, superseded_too=False
    )
    room = max_tokens // 2 if found or said else max_tokens
    fit(FRAME, pinned, lambda: _MORE, room)
    return task_notes(memory, found, max_tokens, pinned, said)


def bearing_on(memory: Memory, task: str, notify: Notify | None) -> list[Found]:
    """Each layer's best, then each one's next. Without `notify`, only clear matches."""
    from memwiki.recall.task import SAID, claims_for, trust_in

    ranked = [
        [(layer, c) for c in claims_for(layer, legible(task), notify, layer is memory.home)]
        for layer in memory.layers
    ]
    # A person's word in any layer goes before a session's passage in any other.
    mixed = [found for found in chain(*zip_longest(*ranked)) if found]
    return sorted(mixed, key=lambda found: trust_in(found[1]) == SAID)


def task_notes(
    memory: Memory,
    found: Sequence[Found],
    max_tokens: int,
    pinned: Sequence[Part] = (),
    said: Sequence["Said"] = (),
) -> Context:
    """As many as fit, the best first, gathered under their pages. What was said gets the rest."""
    groups: dict[str, Part] = {}
    opening = "\n".join([FRAME, *(part.render() for part in pinned if part.chosen)])
    room = max_tokens - estimate_tokens(f"{opening}\n{_MORE}\n")
    # Up to half is kept for what was said, but not from the best claim.
    reserved = min(room // 2, sum(estimate_tokens(one.snippet) for one in said[:20]))
    for layer, chunk in found:
        page = lookup.page_of(layer.index, chunk)
        # A fact from a session may have been overtaken, so it says how old it is.
        name = f"Session of {chunk.date}" if page.type == "session" else shorten(page.title, 60)
        label = f"{memory.tag(layer)}{name}{' (proposed)' * (page.status == 'proposed')}:"
        label = f"{memory.tag(layer)}Rules:" if chunk.meaning == "rules" else label
        # Backticks cost tokens and tell a model nothing, but they keep an @name from importing.
        text = chunk.text if "@" in chunk.text else chunk.text.replace("`", "")
        line = (
            f"{'Open: ' * (chunk.meaning == 'open')}{text.removeprefix('[ ] ')}{layer.mark(chunk)}"
        )
        cost = estimate_tokens(f"- {line}\n" if label in groups else f"{label}\n- {line}\n")
        if cost > room and chunk.meaning == "steps":  # half of a procedure would do harm
            line = f"Its steps do not fit here: see `memwiki show {page.path.removesuffix('.md')}`."
            cost = estimate_tokens(f"{label}\n- {line}\n")
        if cost <= room - (reserved if groups else 0):
            groups.setdefault(label, Part(label, [], 1, layer=layer.label)).chosen.append(line)
            room -= cost
    for one in said:
        # In backticks, an @name imports nothing.
        line = re.sub(r"(?<!\S)@[^\s`]+", r"`\g<0>`", one.window.text.removeprefix("- "))
        if (cost := estimate_tokens(f"{one.label}\n- {line}\n")) <= room:
            part = groups.setdefault(one.label, Part(one.label, [], 1, layer="conversation"))
            part.chosen.append(line)
            room -= cost
    told = sum(len(part.chosen) for part in groups.values())
    more = [_MORE] * (told < len(found) + len(said) or any(part.left_out for part in pinned))
    if not groups and opening == FRAME:
        return Context()
    text = "\n".join([opening, *(part.render() for part in groups.values()), *more])
    return Context(text, [*pinned, *groups.values()])
