"""The words in which people said a rule."""

from typing import NamedTuple

from memwiki.index import evidence, lookup, statements
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.rules.listing import Rule

_QUOTED = 5


class Quote(NamedTuple):
    author: str
    at: int
    session: PageRow
    passage: ChunkRow


def quotes_of(index: Index, rule: Rule) -> list[Quote]:
    """Give the latest of each person's different wordings."""
    quotes: dict[tuple[str, str], Quote] = {}
    for saying in rule.sayings if rule.is_at_home else ():
        for quoted in evidence.quoted_by(index, rule.id, saying.key)[:1]:
            for passage in statements.of_claim(index, quoted)[:1]:
                author, session = rule.said_by.get(saying.key, ""), lookup.page_of(index, passage)
                quote = Quote(author, saying.at, session, passage)
                quotes.setdefault((author, passage.text), quote)
        if len(quotes) == _QUOTED:
            break
    return list(quotes.values())
