"""What needs a model: leads, repeats, contradictions, subjects and procedures. Code checks each."""

import re
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from memwiki.consolidate.clutter import merge_claims
from memwiki.consolidate.long_pages import split_off
from memwiki.consolidate.skills import make_skill
from memwiki.consolidate.tidying import Tidying
from memwiki.editors.answer import first_object, portable_schema
from memwiki.index import evidence, statements
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.llm.models import Models
from memwiki.llm.provider import NotJsonError, Request
from memwiki.privacy.redactor import Redactor
from memwiki.store.settings import load_instructions
from memwiki.text.grounding import Evidence
from memwiki.text.likeness import is_covered, may_supersede
from memwiki.text.prose import shorten
from memwiki.text.tokens import estimate_tokens
from memwiki.text.words import TO_A_MODEL
from memwiki.wiki.claim_edits import drop_outdated_lead, opening, replace_lead, strike
from memwiki.wiki.claims import digest, sealed_form
from memwiki.wiki.inert import inert
from memwiki.wiki.page import Page

_FEWEST_CLAIMS, _LONG_PAGE = 4, 30


class _Procedure(BaseModel):
    title: str
    steps: list[str]


class _Subject(BaseModel):
    title: str
    claims: list[str]


class _Advice(BaseModel):
    lead: str | None = ""
    duplicates: list[list[str]] = []
    procedures: list[_Procedure] = []
    contradictions: list[list[str]] = []
    subjects: list[_Subject] = []


def claims_to_show(tidying: Tidying, page: PageRow) -> list[ChunkRow]:
    chunks = statements.current_on(tidying.index, page.id)
    return [c for c in chunks if c.claim and not c.is_human and c.meaning != "lead"]


def is_worth_asking(chunks: list[ChunkRow]) -> bool:
    """Two claims of different days may contradict each other."""
    return len(chunks) >= _FEWEST_CLAIMS or len({chunk.date for chunk in chunks}) > 1


def fingerprint(chunks: list[ChunkRow]) -> str:
    return digest(*sorted(chunk.claim for chunk in chunks))[:16]


class PageAdvice(NamedTuple):
    fingerprint: str
    """It stands for the claims that the page had."""
    claims: dict[str, str]
    """The names under which they were shown lead to their ids."""
    advice: _Advice = _Advice()


def ask_about(tidying: Tidying, row: PageRow, models: Models, redactor: Redactor) -> PageAdvice:
    instructions = load_instructions(tidying.index.workspace, "consolidate.md")
    room = models.window() // 2 - estimate_tokens(instructions)
    chunks, shown = claims_to_show(tidying, row), dict[str, str]()
    lines = [f"# {row.title}", f"Lead: {row.lead or '(none)'}"]
    for number, chunk in enumerate(chunks, 1):
        where = ", ".join(filter(None, [chunk.date, chunk.heading]))
        line = f"[c{number}] {chunk.text} ({where})\n"
        if (room := room - estimate_tokens(line)) >= 0:
            shown[f"c{number}"] = chunk.claim
            lines.append(line.rstrip())
    request = Request(instructions, redactor.text("\n".join(lines)), portable_schema(_Advice))
    return PageAdvice(fingerprint(chunks), shown, models.ask(request, _parse)[0])


def follow_advice(tidying: Tidying, row: PageRow, answer: PageAdvice, redactor: Redactor) -> None:
    by_id = {chunk.claim: chunk for chunk in claims_to_show(tidying, row)}
    advice = answer.advice
    shown = {short: by_id[claim] for short, claim in answer.claims.items() if claim in by_id}
    known = Evidence([row.title, row.lead, *(chunk.text for chunk in shown.values())])

    def named(names: list[str]) -> list[ChunkRow]:
        return [shown[short] for short in names if short in shown]

    if advice.lead and len(advice.lead) < 400 and _is_grounded(advice.lead, known):
        _set_lead(tidying, row, redactor.text(advice.lead), [c.claim for c in shown.values()])
    for procedure in advice.procedures[:3]:
        if known.mentions(procedure.title) and _is_grounded(procedure.title.lower(), known):
            steps = [(chunk.text, chunk.claim) for chunk in named(procedure.steps)]
            make_skill(tidying, redactor.text(procedure.title), steps)
    for chunks in map(named, advice.contradictions):
        _settle_contradiction(tidying, tidying.page(row.path), chunks)
    for chunks in map(named, advice.duplicates):
        alike = [c.claim for c in chunks if c is chunks[0] or is_covered(c.text, chunks[0].text)]
        merge_claims(tidying, tidying.page(row.path), alike)
    for subject in advice.subjects if len(shown) > _LONG_PAGE and row.type != "decision" else ():
        title = shorten(" ".join(redactor.text(subject.title).split()), 100)
        if title and known.mentions(title) and _is_grounded(title.lower(), known):
            split_off(tidying, row.path, title, {c.claim for c in named(subject.claims)})


def _settle_contradiction(tidying: Tidying, page: Page, chunks: list[ChunkRow]) -> None:
    """The model says which claims cannot all hold. Their evidence's dates say which does."""
    times = {chunk: evidence.evidence_time(tidying.index, chunk.claim) or 0 for chunk in chunks}
    for chunk in times:
        block, newest = page.find(chunk.claim), max(times, key=times.__getitem__)
        if not (block and (claim := block.machine_claim)) or block.is_superseded:
            continue
        ends_a_rule = chunk.meaning == "rules" and newest.meaning != "rules"
        is_older = times[chunk] < times[newest]
        if is_older and not ends_a_rule and may_supersede(chunk.text, newest.text, True):
            strike(page, block, claim)
            page.remove_heading_if_empty(block.section)
            drop_outdated_lead(page, claim, ())
            tidying.revise(tidying.keys([newest.claim])[-1]).superseded[claim.id] = newest.claim
            tidying.done.append(
                f"{page.path}: a later claim supersedes “{shorten(chunk.text, 70)}”"
            )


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
