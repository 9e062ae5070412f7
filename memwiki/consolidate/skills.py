"""A procedure that worked in three sessions becomes a skill page."""

from collections.abc import Sequence

from memwiki.consolidate.tidying import Tidying, standing_claims
from memwiki.index import evidence, lookup, schema, statements
from memwiki.text.prose import shorten
from memwiki.wiki import heads
from memwiki.wiki.body import STEPS
from memwiki.wiki.claim_edits import strike
from memwiki.wiki.claims import Claim, plain
from memwiki.wiki.heads import required_keys
from memwiki.wiki.inert import inert

SESSIONS = 3


def archive_outdated(tidying: Tidying) -> None:
    """A step falls with the claim that it was taken from, and the rest are no procedure."""
    for row in lookup.knowledge_pages(tidying.index):
        if row.type != "skill" or row.status == "archived":
            continue
        page = tidying.page(row.path)
        outdated = [(b, c) for b, c in standing_claims(page) if _is_outdated(tidying, c, row.id)]
        for block, claim in outdated:
            strike(page, block, claim)
        if outdated and not (row.is_human or row.pinned):
            page.head = page.head.with_value("status", "archived")
        if outdated:
            tidying.done.append(f"{row.path}: a step was superseded on the page that it came from")


def _is_outdated(tidying: Tidying, step: Claim, skill: int) -> bool:
    def saying(chunks: list[schema.ChunkRow]) -> list[schema.ChunkRow]:
        return [chunk for chunk in chunks if plain(step.text).lower() in chunk.text.lower()]

    index = tidying.index
    kin = {claim for key in tidying.keys([step.id]) for claim in evidence.claims_of(index, key)}
    same = (chunk for claim in kin for chunk in saying(statements.of_claim(index, claim)))
    pages = {chunk.page for chunk in same if chunk.standing == schema.SUPERSEDED} - {skill}
    return any(not saying(statements.current_on(index, page)) for page in pages)


def make_skill(tidying: Tidying, title: str, steps: Sequence[tuple[str, str]]) -> None:
    """Each step comes with the claim that it is taken from."""
    sources, title = [claim for _, claim in steps], shorten(" ".join(title.split()), 100)
    sessions = {file for claim in sources for file in evidence.sessions_of(tidying.index, claim)}
    if (
        len(steps) < 2
        or len(sessions) < SESSIONS
        or tidying.changeset.resolve(tidying.index, title)
    ):
        return
    path = tidying.changeset.free_path("skill", title)
    made = [
        (tidying.derived(path, inert(text[:1].upper() + text[1:]), [claim]), claim)
        for text, claim in steps
    ]
    claims = [(step, claim) for step, claim in made if step]
    if not claims or not all(tidying.is_new(step) for step, _ in claims):
        return  # a person deleted the page
    at = max(evidence.evidence_time(tidying.index, claim) or 0 for claim in sources)
    page = tidying.changeset.create(path, required_keys("skill", path, title, at), {"aliases": []})

    for step, claim in dict(claims).items():
        page.add(step, (STEPS,))
        tidying.note(step, [claim])
    page.head = page.head.with_value("confidence", heads.confidence(page))
    tidying.link_from_project(page, sources)
    tidying.done.append(f"{path}: a skill from {len(sessions)} sessions")
