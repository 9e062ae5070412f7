"""Have the configured model answer a question from the search's hits, with citations."""

import re
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from memwiki.errors import MemwikiError, Notify
from memwiki.index import schema
from memwiki.index.search import NO_ANSWERS
from memwiki.llm.models import Models, destination
from memwiki.llm.provider import BatchError, Request, reply_budget
from memwiki.recall.query import Hit
from memwiki.recall.task import trust_in
from memwiki.store.settings import load_configuration, load_instructions
from memwiki.store.workspace import Workspace
from memwiki.text.tokens import estimate_tokens

NOT_KNOWN = "The wiki does not say."
_NOTES_TOKENS = 3000
_CITATION = re.compile(r"\[(\d{1,4}(?:\s*,\s*\d{1,4})*)\]")
_THINKING = re.compile(r"^.*</think>", re.DOTALL)


class Answer(NamedTuple):
    text: str
    cited: dict[int, Hit]


def answer(workspace: Workspace, question: str, hits: Sequence[Hit], notify: Notify) -> Answer:
    settings, _, redactor = load_configuration(workspace, notify, None)
    if settings.provider == "offline":
        raise MemwikiError("--answer needs a model, and the provider is `offline`. Set another.")
    hits = _in_order_of_trust(hits)
    if not hits:
        return Answer(NOT_KNOWN, {})

    instructions = load_instructions(workspace, "answer.md")
    with closing(Models(workspace, settings, notify, "answer")) as models:
        window = models.window()
        room = window - reply_budget(settings, window) - estimate_tokens(instructions + question)
        notes = _notes(hits, min(_NOTES_TOKENS, room))
        prompt = redactor.text("\n\n".join([*notes.values(), f"Question: {question}"]))
        notify(f"Asking {destination(settings)}.")
        numbered = {number: hits[number - 1] for number in notes}
        try:
            return models.ask(Request(instructions, prompt), lambda text: _parse(text, numbered))[0]
        except BatchError as error:
            raise MemwikiError(f"No usable answer: {error}. Search without --answer.") from None


def _in_order_of_trust(hits: Sequence[Hit]) -> list[Hit]:
    told = (
        hit._replace(chunks=[c for c in hit.chunks if c.meaning not in NO_ANSWERS]) for hit in hits
    )
    return sorted((hit for hit in told if hit.chunks), key=lambda hit: trust_in(hit.chunks[0]))


def _notes(hits: Sequence[Hit], room: int) -> dict[int, str]:
    notes = {}
    for number, hit in enumerate(hits, 1):
        lines = [f"[{number}] {hit.page.title}"]
        for chunk in hit.chunks[:5]:
            mark = "superseded, " if chunk.standing == schema.SUPERSEDED else ""
            mark += ("by a person, ", "", "said in a session, ", "")[trust_in(chunk)]
            lines.append(f"- {chunk.text} ({mark}{chunk.date or 'undated'})")
        note = "\n".join(lines)
        if (cost := estimate_tokens(note)) <= room:
            notes[number], room = note, room - cost
    return notes


def _parse(reply: str, numbered: dict[int, Hit]) -> Answer:
    """An answer stands only on notes that the model was given."""
    cited: dict[int, Hit] = {}

    def check(found: re.Match[str]) -> str:
        known = [n for n in map(int, found[1].split(",")) if n in numbered]
        cited.update({number: numbered[number] for number in known})
        return "".join(f"[{number}]" for number in known)

    # Code spans are left alone: `rows[0]` cites nothing.
    parts = _THINKING.sub("", reply).strip().split("`")
    parts[::2] = [_CITATION.sub(check, part) for part in parts[::2]]
    text = "`".join(parts)
    if not cited and NOT_KNOWN.lower().rstrip(".") not in text.lower():
        raise BatchError("the answer cited no note")
    return Answer(text if cited else NOT_KNOWN, dict(sorted(cited.items())))
