"""What needs a model: leads, duplicates in other words, and procedures. Code checks each answer."""

import re

from pydantic import BaseModel, ValidationError

from memwiki.consolidate.pruning import merge_claims
from memwiki.consolidate.skills import make_skill
from memwiki.consolidate.tidying import Tidying
from memwiki.editors.answer import first_object, portable_schema
from memwiki.index import statements
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.llm.models import Models
from memwiki.llm.provider import NotJsonError, Request
from memwiki.privacy.redactor import Redactor
from memwiki.store.settings import load_instructions
from memwiki.text.grounding import Evidence
from memwiki.text.likeness import is_covered
from memwiki.text.tokens import estimate_tokens
from memwiki.text.words import TO_A_MODEL
from memwiki.wiki.claim_edits import opening, replace_lead
from memwiki.wiki.claims import digest, sealed_form
from memwiki.wiki.inert import inert

FEWEST_CLAIMS = 4


class _Procedure(BaseModel):
    title: str
    steps: list[str]


class _Advice(BaseModel):
    lead: str | None = ""
    duplicates: list[list[str]] = []
    procedures: list[_Procedure] = []


def claims_to_show(tidying: Tidying, page: PageRow) -> list[ChunkRow]:
    chunks = statements.current_on(tidying.index, page.id)
    return [c for c in chunks if c.claim and not c.is_human and c.meaning != "lead"]


def fingerprint(chunks: list[ChunkRow]) -> str:
    return digest(*sorted(chunk.claim for chunk in chunks))[:16]


def advise_on(tidying: Tidying, row: PageRow, models: Models, redactor: Redactor) -> None:
    instructions = load_instructions(tidying.index.workspace, "consolidate.md")
    room = min(6000, models.window() // 2) - estimate_tokens(instructions)
    shown: dict[str, ChunkRow] = {}
    lines = [f"# {row.title}", f"Lead: {row.lead or '(none)'}"]
    for number, chunk in enumerate(claims_to_show(tidying, row), 1):
        if (room := room - estimate_tokens(line := f"[c{number}] {chunk.text}\n")) >= 0:
            shown[f"c{number}"] = chunk
            lines.append(line.rstrip())
    request = Request(instructions, redactor.text("\n".join(lines)), portable_schema(_Advice))
    advice = models.ask(request, _parse)[0]
    known = Evidence([row.title, row.lead, *(chunk.text for chunk in shown.values())])
    if advice.lead and len(advice.lead) < 400 and _is_grounded(advice.lead, known):
        _set_lead(
            tidying, row, redactor.text(advice.lead), [chunk.claim for chunk in shown.values()]
        )
    for procedure in advice.procedures[:3]:
        if known.mentions(procedure.title) and _is_grounded(procedure.title.lower(), known):
            steps = [
                (shown[short].text, shown[short].claim)
                for short in procedure.steps
                if short in shown
            ]
            make_skill(tidying, redactor.text(procedure.title), steps)
    for group in advice.duplicates:
        chunks = [shown[short] for short in group if short in shown]
        alike = [c.claim for c in chunks if c is chunks[0] or is_covered(c.text, chunks[0].text)]
        merge_claims(tidying, tidying.page(row.path), alike)


def _is_grounded(text: str, known: Evidence) -> bool:
    return not known.unsupported(text) and not re.search(TO_A_MODEL, text)


def _set_lead(tidying: Tidying, row: PageRow, text: str, sources: list[str]) -> None:
    page = tidying.page(row.path)

    lead = tidying.derived(row.path, inert(text, code_spans=True), sources, bullet="")
    if not lead or not tidying.is_new(lead) or any(block.is_human for block in opening(page)):
        return
    if sealed_form(lead.text) != sealed_form(row.lead):
        replace_lead(page, lead)
        tidying.note(lead, sources)
        tidying.done.append(f"{row.path}: refreshed the lead")


def _parse(reply: str) -> _Advice:
    try:
        return _Advice.model_validate(first_object(reply, _Advice))
    except ValidationError:
        raise NotJsonError from None
