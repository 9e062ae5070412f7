"""Apply what an editor says of a page as a whole: its names, its lead and its successor."""

from dataclasses import replace

from memwiki.editors.checks import RefusedError
from memwiki.editors.editor import Describe
from memwiki.ingest.batch_pages import BatchPages
from memwiki.sources.observation import Observation
from memwiki.text.dates import parse_moment
from memwiki.wiki import claim_edits
from memwiki.wiki.body import SUPERSEDED
from memwiki.wiki.claims import Claim, claim_id
from memwiki.wiki.names import DECISION_STATUSES, KINDS
from memwiki.wiki.page import Page


def describe(batch: BatchPages, op: Describe, cited: list[Observation]) -> None:
    page = batch.page(op, cited)
    # A name that already leads to another page would make both ambiguous.
    aliases = [name for name in op.aliases if not batch.resolve(name)]
    batch.refusals += [
        f"the alias “{name}” already names {taken}: {op.page}"
        for name in op.aliases
        if (taken := batch.resolve(name)) not in (None, page.path)
    ]
    identifiers = {n: v for n, v in op.identifiers.items() if batch.resolve(v) in (None, page.path)}
    batch.changeset.also_name(page.path, [*aliases, *identifiers.values()])
    if page.head.raw:
        _describe_head(
            batch, page, replace(op, aliases=tuple(aliases), identifiers=identifiers), cited
        )
    if op.lead:
        _set_lead(batch, page, op.lead, cited)
    if op.replaces and (path := batch.resolve(op.replaces)) and (other := batch.writable(path)):
        succeed(batch, other, page, cited)


def _describe_head(batch: BatchPages, page: Page, op: Describe, cited: list[Observation]) -> None:
    head = page.head.with_items("aliases", op.aliases)
    if page.type == "entity":
        head = head.with_pairs("identifiers", op.identifiers)
        if op.kind in KINDS and op.kind != "unknown" and head.word("kind") in ("", "unknown"):
            head = head.with_value("kind", op.kind)
    elif page.type == "topic":
        links = (batch.link_or_label(name, name, page) for name in op.prerequisites)
        head = head.with_items("prerequisites", [link for link in links if link[:2] == "[["])
    elif page.type == "decision" and op.status in DECISION_STATUSES:
        order = ("", "unknown", *DECISION_STATUSES)
        is_news = max(o.at for o in cited) >= (parse_moment(head.text("updated_at")) or 0)
        if is_news and head.word("status") in order[: order.index(op.status)]:
            head = head.with_value("status", op.status)
    page.head = head


def succeed(batch: BatchPages, known: Page, affirmed: Page, cited: list[Observation]) -> None:
    if known is affirmed or {known.type, affirmed.type} != {"decision"}:
        return
    # Older and newer by their evidence, whichever arrived first.
    is_late = max(o.at for o in cited) < (parse_moment(known.head.text("created_at")) or 0)
    old, new = (affirmed, known) if is_late else (known, affirmed)
    if new.head.word("status") == "proposed":
        return
    if new is affirmed and new.head.word("status") == "superseded":
        claim_edits.reinstate(new)
    if old.head.word("status") != "superseded" or not old.head.items("superseded_by"):
        claim = batch.claim(old, claim_edits.mark_superseded(old, new), cited)
        old.add(claim._replace(bullet=""), ())
        batch.note(cited, "added", claim.id)
        batch.touched[old.path] += cited


def _set_lead(batch: BatchPages, page: Page, text: str, cited: list[Observation]) -> None:
    claim = batch.claim(page, text, cited)._replace(bullet="")
    earlier = [old for _, old in claim_edits.machine_leads(page) if old.date < claim.date]
    is_overruled = batch.was_deleted(claim) or batch.rewords_overruled(page, claim, cited)
    if not is_overruled and claim_edits.set_lead(page, claim):
        batch.note(cited, "added", claim.id)
        batch.quote(claim.id, text, cited)
        for old in earlier if page.type == "decision" else ():  # that is what had been decided
            page.add(old.struck_through(), (SUPERSEDED,))
            batch.entries[cited[0].key].superseded[old.id] = claim.id


def link_new_pages(batch: BatchPages) -> None:
    """The project's page links to the others, so that each can be reached by reading."""
    for page, cited in list(batch.created):
        name = cited[0].home_project
        try:
            project = batch.page(Describe(page=name, kind="repo", evidence=()), cited)
        except RefusedError:
            continue
        text = batch.link_or_label(page.path.removesuffix(".md"), page.title, project)
        claim = Claim(claim_id(cited[0].key, text), text, batch.citations(project, cited[:1]))
        if project is not page and claim_edits.list_page(project, claim):
            batch.note(cited[:1], "added", claim.id)
