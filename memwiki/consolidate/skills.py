"""A procedure that worked in three sessions becomes a skill page."""

import re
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
_NEXT_STEP = re.compile(r"[,;.]? (?:and )?(?:then|finally),? |; | (?:→|->) ", re.IGNORECASE)
_GOAL = re.compile(r"To ([^,:]{3,80})[,:] (.*)")
_COMMAND = re.compile(r"^(?:step \d|\d[.)] |first|then|next|finally|run|to \w+)\b", re.IGNORECASE)
_FAILED = re.compile(r"\b(?:fail\w*|did not|does not|broke|never)\b", re.IGNORECASE)


def promote_plain_procedures(tidying: Tidying) -> None:
    """Without a model: instructions that separate sessions gave in the same words."""

    sections: dict[tuple[int, str], list[schema.ChunkRow]] = {}
    for chunk in statements.said_in_sessions(tidying.index, SESSIONS):
        if _COMMAND.match(chunk.text) and not _FAILED.search(chunk.text):
            sections.setdefault((chunk.page, chunk.heading), []).append(chunk)
    for (_, heading), chunks in sections.items():
        for chunk in chunks:
            if (goal := _GOAL.fullmatch(chunk.text)) and len(
                steps := _NEXT_STEP.split(goal[2])
            ) > 1:
                make_skill(tidying, f"How to {goal[1]}", [(step, chunk.claim) for step in steps])
        rest = [chunk for chunk in chunks if not _GOAL.fullmatch(chunk.text)]
        steps_of = [(step, c.claim) for c in rest for step in _NEXT_STEP.split(c.text)]
        make_skill(tidying, f"Steps: {heading.rpartition(' › ')[2]}", steps_of)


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
