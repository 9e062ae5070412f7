"""What the ledger says of rules, asked of the index: who said them, and what disputes them."""

from collections import defaultdict
from typing import NamedTuple

from memwiki.index import evidence, lookup, statements
from memwiki.index.database import Index
from memwiki.index.schema import CURRENT, ChunkRow

ENDED = "No longer holds: "
"""Opens a remark that would end a person's rule."""


class SayingRecord(NamedTuple):
    key: str
    ledger: str
    at: int
    by: str
    filed: int
    line: str
    """These three are as the ledger has them, and empty where it does not tell."""


def sayings_of(index: Index, rule: str) -> list[SayingRecord]:
    query = """SELECT key, file, at, ifnull(max(person), ''), ifnull(min(filed), 0),
            ifnull(max(line), '')
        FROM (SELECT key, file, at FROM evidence WHERE claim = :rule
            UNION SELECT key, file, at FROM rule_sayings JOIN entries USING (key, file)
            WHERE rule = :rule AND is_repeat AND state = 'ingested')
        LEFT JOIN (SELECT * FROM rule_sayings WHERE rule = :rule) USING (key, file) GROUP BY key"""
    return [SayingRecord(*row) for row in index.db.execute(query, {"rule": rule})]


def written_as(index: Index, line: str) -> list[ChunkRow]:
    """The rules that this line of an instruction file is known to have."""
    rows = index.db.execute("SELECT DISTINCT rule FROM rule_sayings WHERE line = ?", (line,))
    return [chunk for (rule,) in rows.fetchall() for chunk in _current(index, rule)]


def disputes(index: Index) -> dict[str, list[ChunkRow]]:
    """By the seal of a person's words in the wiki, the claims that stand against them.

    One may have replaced a rule on one branch while a person kept that on another.
    """
    query = f"""SELECT substr(handle, -6), '', claim FROM disputes WHERE handle NOT GLOB '@*'
        UNION SELECT '', text, new FROM chunks CROSS JOIN successions ON old = claim
        WHERE meaning = 'rules' AND meaning != '' AND is_human AND standing = {CURRENT}"""
    found: dict[str, list[ChunkRow]] = defaultdict(list)
    for sealed, text, claim in index.db.execute(query).fetchall():
        found[sealed or _seal(text)] += _current(index, claim)
    return found


def contested(index: Index) -> set[str]:
    """A model's rules that speak against a person's text. They wait until that is dropped."""
    found = disputes(index)
    dropped = {_seal(rule.text) for rule in statements.dropped_rules(index)} if found else ()
    return {
        chunk.claim
        for sealed, chunks in found.items()
        for chunk in chunks
        if chunk.meaning == "rules" and not chunk.is_human
        if chunk.text.startswith(ENDED) or sealed not in dropped
    }


def proposed(index: Index) -> set[str]:
    """The claims that are not told until a person or a model has judged them."""
    return evidence.unjudged_claims(index) | contested(index)


def _seal(text: str) -> str:
    from memwiki.wiki.claims import seal  # slow to import, and seldom needed

    return seal(text)


def held_as(index: Index, handle: str) -> ChunkRow | None:
    """A person's text, if it stands in the same words."""
    from memwiki.wiki.chunks import handle_of, page_of_handle  # slow to import, and seldom needed

    place = page_of_handle(handle)
    page = lookup.page_at(index, place)
    chunks = statements.current_on(index, page.id) if page else _current(index, place)
    return next((c for c in chunks if c.is_human and handle_of(place, c.text) == handle), None)


def _current(index: Index, claim: str) -> list[ChunkRow]:
    return [chunk for chunk in statements.of_claim(index, claim)[:1] if chunk.standing == CURRENT]
