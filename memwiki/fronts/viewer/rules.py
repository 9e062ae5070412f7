"""The rules, each with who said it, how often, and in which words."""

from collections import Counter
from typing import NamedTuple

from memwiki.git.wiki_history import first_authors
from memwiki.index import browsing, evidence, lookup, statements
from memwiki.index.browsing import Saying
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.wiki.names import LEDGER

_QUOTED = 5


class Quote(NamedTuple):
    author: str
    at: int
    session: PageRow
    passage: ChunkRow


class Rule(NamedTuple):
    page: PageRow
    chunk: ChunkRow
    sayings: list[Saying]
    """The latest first. A rule that was written by hand has none."""
    sessions: int
    authors: list[tuple[str, int]]
    """Each with how often they said it. The name is empty where git does not tell."""
    quotes: list[Quote]
    """The latest of each person's different wordings."""


def described(index: Index, rules: list[ChunkRow]) -> list[Rule]:
    """A transcript names nobody, so a session counts as that of whoever committed it."""
    has_evidence = any(rule.claim for rule in rules)
    authors = first_authors(index.workspace.wiki, LEDGER) if has_evidence else {}
    return [_rule(index, rule, authors) for rule in rules]


def _rule(index: Index, rule: ChunkRow, authors: dict[str, str]) -> Rule:
    sayings = browsing.sayings_of(index, rule.claim)
    quotes: dict[tuple[str, str], Quote] = {}
    for key, ledger, at in sayings:
        for quoted in evidence.quoted_by(index, rule.claim, key)[:1]:
            for passage in statements.of_claim(index, quoted)[:1]:
                quote = Quote(authors.get(ledger, ""), at, lookup.page_of(index, passage), passage)
                quotes.setdefault((quote.author, passage.text), quote)
        if len(quotes) == _QUOTED:
            break
    times = Counter(authors.get(saying.ledger, "") for saying in sayings)
    sessions = len({saying.ledger for saying in sayings})
    return Rule(
        lookup.page_of(index, rule),
        rule,
        sayings,
        sessions,
        times.most_common(),
        [*quotes.values()],
    )
