"""Archive what has faded, and drop evidence that nothing rests on."""

from memwiki.consolidate.tidying import Tidying
from memwiki.index import evidence, lookup, statements
from memwiki.index.use import Use
from memwiki.text.dates import DAY_MS, now_ms
from memwiki.text.prose import counted

_FADED = 0.3
_BEHIND_MS = 90 * DAY_MS


def archive_faded(tidying: Tidying) -> None:
    """A project at rest has not faded: a page must also have fallen behind the others."""
    use, behind = Use(tidying.index.workspace), evidence.newest_evidence(tidying.index) - _BEHIND_MS
    for row in lookup.knowledge_pages(tidying.index):
        lasts = row.type == "decision" or row.kind == "repo" or row.is_human or row.pinned
        if (
            not lasts
            and row.status != "archived"
            and row.updated < behind
            and use.confidence(row) < _FADED
        ):
            page = tidying.page(row.path)
            page.head = page.head.with_value("status", "archived")
            tidying.done.append(f"{row.path}: archived, with no new evidence or use for long")


def drop_old_facts(tidying: Tidying, days: int) -> None:
    """The observation's first line stays, and so does its key: it is not ingested again."""
    before = now_ms() - days * DAY_MS
    for row in lookup.sessions_before(tidying.index, before):
        on_page = statements.on_page(tidying.index, row.id)
        chunks = [c for c in on_page if c.entry and c.meaning != "entry" and not c.is_human]
        unused = {
            e
            for e in {c.entry for c in chunks}
            if not evidence.has_standing_claim(tidying.index, e)
        }
        if facts := {chunk.claim for chunk in chunks if chunk.entry in unused}:
            page = tidying.page(row.path)
            for block, claim in list(page.claims()):
                if claim.id in facts and block.machine_claim:
                    page.remove(block)
            tidying.done.append(
                f"{row.path}: dropped {counted(len(facts), 'fact')} that no claim rests on"
            )
