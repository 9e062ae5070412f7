"""Apply what an editor says of one claim: add, confirm, supersede or retire it."""

from collections.abc import Sequence
from dataclasses import replace

from memwiki.editors.checks import RefusedError
from memwiki.editors.editor import Add, Describe, Retire, Supersede
from memwiki.index import evidence, lookup, rule_records, statements
from memwiki.index.schema import ChunkRow
from memwiki.ingest.batch_pages import BatchPages
from memwiki.ingest.describing import succeed
from memwiki.sources.observation import Observation, Passage
from memwiki.text.likeness import Wording, is_reworded, may_supersede
from memwiki.text.prose import shorten
from memwiki.text.words import fold
from memwiki.wiki import claim_edits
from memwiki.wiki.body import (
    OPEN,
    PERSONAL_RULES,
    RULES,
    SUPERSEDED,
    Block,
    Section,
    is_under,
    without_bullet,
)
from memwiki.wiki.chunks import handle_of, page_of_handle
from memwiki.wiki.claims import Claim, plain, sealed_form
from memwiki.wiki.inert import inert
from memwiki.wiki.page import PAGES, Page

_CONVENTIONS = "Conventions"


def add(batch: BatchPages, op: Add, cited: list[Observation], *, struck: bool = False) -> str:
    """Gives the id of the claim that now says this."""
    section, said = _section(op.section), dict[str, list[Passage]]()
    is_personal = section == PERSONAL_RULES
    if is_under(section, RULES) and not (is_personal or any(one.source for one in cited)):
        section = (_CONVENTIONS,)  # claude-mem's observations are a model's words
    elif is_under(section, RULES):
        said = batch.rules.said_in(cited, op.text, op.quote)
        section, cited = section[: 1 + is_personal], [batch.observations[key] for key in said]
        if batch.rules.was_deleted(op.text, said):
            raise RefusedError("a person has dropped or deleted a rule like it")
    elif cited[0].source and batch.rules.is_dropped_in_these_words(op.text):
        raise RefusedError("a person has dropped it as a rule")
    kind = "repo" if op.page == cited[0].home_project else "unknown"
    page = batch.page(Describe(page=op.page, kind=kind, evidence=op.evidence), cited)
    claim = batch.claim(page, op.text, cited)
    current = batch.current_claims(page)
    twin = current.get(words := sealed_form(claim.text))
    if twin and not struck:
        confirm(batch, page, twin, cited, op.quote)
        return twin.claim.id if twin.claim else ""
    if claim.id in current or batch.was_deleted(claim):
        return claim.id
    if batch.rewords_overruled(page, claim, cited):
        raise RefusedError("a person has deleted or corrected a claim like it")
    claim = batch.cite_earlier(page, claim, op.earlier)
    if struck:
        block = page.add(claim.struck_through(), (SUPERSEDED,))
    else:
        block = current[words] = page.add(claim, section, op.after)
    current[claim.id] = block
    batch.note(cited, "added", claim.id)
    if said:
        batch.note_rule(claim.id, said)
    else:
        batch.quote(claim.id, op.text, cited, op.quote)
    return claim.id


def add_written_rule(batch: BatchPages, op: Add, cited: list[Observation]) -> None:
    """Where the editor gave the line's own words, a rule that the line is known to have."""
    known = rule_records.written_as(batch.index, op.line)
    if known and handle_of(page_of_handle(op.line), op.text) == op.line:
        confirm(batch, *batch.find(rule := known[0].claim), cited, op.quote)
    else:
        rule = add(batch, op, cited)
    for entry in (batch.entries[one.key] for one in cited):
        entry.written |= {rule: op.line} if rule in entry.rules else {}


def confirm(
    batch: BatchPages, page: Page, block: Block, cited: list[Observation], quote: str
) -> None:
    if block.claim and is_under(block.section, RULES):
        said = batch.rules.said_in(cited, plain(block.claim.text), quote)
        cited = [batch.observations[key] for key in said]
        batch.note_rule(block.claim.id, said)
    elif block.claim:
        batch.quote(block.claim.id, plain(block.claim.text), cited, quote)
    elif is_under(block.section, RULES):
        text = plain(without_bullet(block.source))
        batch.note_repeat(text, batch.rules.said_in(cited, text, quote))
    if block.claim:
        batch.note(cited, "confirmed", block.claim.id)
    if (claim := block.machine_claim) and not claim.struck:
        claim_edits.cite_also(page, block, batch.citations(page, cited))
        batch.touched[page.path] += cited


def supersede(batch: BatchPages, op: Supersede, cited: list[Observation]) -> None:
    try:
        page, block = batch.find(op.claim)
    except RefusedError:
        held = rule_records.held_as(batch.index, op.claim)
        is_a_rule = held and held.meaning == "rules" and cited[0].source
        new_id = add(batch, replace(op, section=(RULES,)) if is_a_rule else op, cited)
        if page_of_handle(op.claim):  # a person's text, which has no marker to find it by
            batch.entries[cited[0].key].disputed[op.claim] = new_id
        return
    old = block.claim or Claim("", "")
    if is_under(block.section, RULES):
        batch.rules.said_in(cited, op.text, op.quote)
        is_the_same = is_reworded(Wording(plain(old.text)), Wording(op.text))
        if is_the_same and block.machine_claim:  # it keeps its strength
            op = replace(op, earlier=(*op.earlier, *evidence.quoted_by(batch.index, old.id)))
    if not op.section or (is_under(block.section, RULES) and block.is_human):
        op = replace(op, section=block.section[:2])
    is_on_its_page = batch.resolve(op.page) == page.path
    is_one_subject = is_on_its_page or (block.is_human and is_under(block.section, RULES))
    related = not block.is_superseded and may_supersede(plain(old.text), op.text, is_one_subject)
    is_older = related and max(o.at for o in cited) < batch.evidence_time(old)
    beside = is_on_its_page and _section(op.section) == block.section
    new_id = add(batch, replace(op, after=old.id) if beside else op, cited, struck=is_older)
    entry = batch.entries[cited[0].key]
    if not related and not block.is_superseded:
        raise RefusedError("added, but the claim it should replace is about something else")
    if not related or new_id == old.id:
        return
    if is_older:
        entry.superseded[new_id] = old.id
    elif block.machine_claim:
        entry.superseded[old.id] = new_id
        _strike(batch, page, block, old, cited)
    else:
        entry.disputed[handle_of(old.id, old.text)] = new_id
    if is_under(block.section, "Decision") and block.machine_claim:
        succeed(batch, page, batch.page(Describe(page=op.page, evidence=()), cited), cited)


def retire(batch: BatchPages, op: Retire, cited: list[Observation]) -> None:
    held = rule_records.held_as(batch.index, op.claim)
    rule = held or next(iter(statements.of_claim(batch.index, op.claim)), None)
    if rule and rule.is_human and rule.meaning == "rules":
        _dispute(batch, rule, op, cited)
        return
    page, block = batch.find(op.claim)
    claim = block.machine_claim
    if not claim:
        raise RefusedError("the claim is a person's")
    if max(o.at for o in cited) < batch.evidence_time(claim):
        raise RefusedError("the claim has newer evidence")
    if is_under(block.section, RULES):
        batch.keep_passages(claim.id, batch.rules.said_in(cited, plain(claim.text), op.quote))
    if not block.is_superseded:
        _strike(batch, page, block, claim, cited)
        batch.note(cited, "retired", claim.id)


def _dispute(batch: BatchPages, rule: ChunkRow, op: Retire, cited: list[Observation]) -> None:
    """A remark ends no rule of a person's, and is filed against it."""
    batch.rules.said_in(cited, rule.text, op.quote)
    remark = Supersede(
        evidence=op.evidence,
        quote=op.quote,
        claim=op.claim,
        page=lookup.page_of(batch.index, rule).path,
        section=(RULES,),
        text=rule_records.ENDED + rule.text,
    )
    supersede(batch, remark, cited)


def _strike(
    batch: BatchPages, page: Page, block: Block, claim: Claim, cited: list[Observation]
) -> None:
    claim_edits.strike(page, block, claim)
    if block.section == (OPEN,):
        page.remove_heading_if_empty(block.section)
    claim_edits.drop_outdated_lead(
        page, claim, {c for e in batch.entries.values() for c in e.added}
    )
    batch.forget_claims_of(page)
    batch.touched[page.path] += cited


def _section(headings: Sequence[str]) -> Section:
    section = tuple(inert(shorten(h.strip("# "), 150)) for h in headings[:2] if fold(h.strip("# ")))
    section = (RULES,) if is_under(section, "Rule") else section
    section = (RULES, *section[1:]) if is_under(section, RULES) else section
    reserved = is_under(section, SUPERSEDED) or is_under(section, PAGES)
    return section if section and not reserved else ("Notes",)
