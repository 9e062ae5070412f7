"""What a person corrected or deleted must not come back from a session page."""

from collections.abc import Sequence

from memwiki.index import evidence, schema
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow
from memwiki.text.likeness import Wording


def overruled_among(
    index: Index, found: Sequence[ChunkRow], *, by_hand_only: bool
) -> set[ChunkRow]:
    """The evidence of such claims, and what says the same in a summary or another session.

    Both match the same search, so it is enough to compare what was found.
    """
    passages = [c for c in found if c.standing == schema.EVIDENCE and not c.is_human]
    entries, quoted = evidence.overruled(
        index, {c.entry for c in passages}, by_hand_only=by_hand_only
    )
    gone = {chunk for chunk in passages if chunk.entry in entries or chunk.claim in quoted}
    wrong = [Wording(chunk.text) for chunk in gone if chunk.claim in quoted]
    facts = [(chunk.page, Wording(chunk.text)) for chunk in gone]

    def says_it_too(chunk: ChunkRow) -> bool:
        summed_up = [said for page, said in facts if page == chunk.page and not chunk.entry]
        return any(map(Wording(chunk.text).retells, [*wrong, *summed_up]))

    return gone | set(filter(says_it_too, passages)) if gone else gone
