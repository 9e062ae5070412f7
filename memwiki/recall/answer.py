"""Have the configured model answer a question from the search's hits, with citations."""

import re
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from memwiki.errors import MemwikiError, Notify
from memwiki.index.personal_notes import echoes_of_personal_notes
from memwiki.llm.models import Models, destination
from memwiki.llm.provider import BatchError, Request, reply_budget
from memwiki.recall.memory import Memory
from memwiki.recall.results import Result, result_of
from memwiki.recall.said import Said
from memwiki.recall.task import asked_about
from memwiki.store.settings import load_configuration, load_instructions
from memwiki.store.workspace import Workspace
from memwiki.text.tokens import estimate_tokens

NOT_KNOWN = "The wiki does not say."
_NOTES_TOKENS = 3000
_CITATION = re.compile(r"\[(\d{1,4}(?:\s*,\s*\d{1,4})*)\]")
_THINKING = re.compile(r"^.*</think>", re.DOTALL)


class CitedAnswer(NamedTuple):
    text: str
    cited: dict[int, Result | Said]


def notes_for(
    memory: Memory, question: str, notify: Notify, page_type: str, most: int
) -> list[Result | Said]:
    found = asked_about(memory, question, notify, most, page_type)
    return [one if isinstance(one, Said) else result_of(memory, one) for one in found]


def answer(
    workspace: Workspace, question: str, found: Sequence[Result | Said], notify: Notify
) -> CitedAnswer:
    settings, _, redactor = load_configuration(workspace, notify, None)
    if settings.provider == "offline":
        raise MemwikiError("--answer needs a model, and the provider is `offline`. Set another.")
    if not found:
        return CitedAnswer(NOT_KNOWN, {})

    instructions = load_instructions(workspace, "answer.md")
    echoes = echoes_of_personal_notes(workspace)
    with closing(Models(workspace, settings, notify, "answer")) as models:
        window = models.window()
        room = window - reply_budget(settings, window) - estimate_tokens(instructions + question)
        room, notes = min(_NOTES_TOKENS, room), dict[int, str]()
        for number, one in enumerate(found, 1):
            text = echoes.cut(one.snippet) if isinstance(one, Said) else _dated(one)
            if (cost := estimate_tokens(note := f"[{number}] {one.title}\n- {text}")) <= room:
                notes[number], room = note, room - cost
        prompt = redactor.text("\n\n".join([*notes.values(), f"Question: {question}"]))
        notify(f"Asking {destination(settings)}.")
        numbered = {number: found[number - 1] for number in notes}
        try:
            return models.ask(Request(instructions, prompt), lambda text: _parse(text, numbered))[0]
        except BatchError as error:
            raise MemwikiError(f"No usable answer: {error}. Search without --answer.") from None


def _dated(result: Result) -> str:
    chunk = result.match.chunk
    by = "by a person, " if chunk.is_human and not chunk.is_legacy else ""
    return f"{result.snippet} ({by}{chunk.date or 'undated'})"


def _parse(reply: str, numbered: dict[int, Result | Said]) -> CitedAnswer:
    """An answer stands only on notes that the model was given."""
    cited: dict[int, Result | Said] = {}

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
    return CitedAnswer(text if cited else NOT_KNOWN, dict(sorted(cited.items())))
