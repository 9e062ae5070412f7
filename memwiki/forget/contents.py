"""Every passage of a wiki, with the observations behind it."""

from collections import defaultdict

from memwiki.edit.wiki_map import WikiMap
from memwiki.index import evidence
from memwiki.index.database import Index
from memwiki.wiki.passages import Passage, passages_of


class Contents:
    def __init__(self, wiki: WikiMap, index: Index) -> None:
        self.wiki, self.index = wiki, index
        self.pages = {o.path: wiki.page(o.path) for o in wiki.pages() if not o.is_unreadable}
        self.on = {path: list(passages_of(page)) for path, page in self.pages.items()}
        self.passages = [passage for found in self.on.values() for passage in found]
        self.keys = {key[:12]: key for key in evidence.keys_in(index)}
        self._behind = evidence.keys_by_claim(index)
        self.facts: dict[str, list[Passage]] = defaultdict(list)
        """By observation, its first line first."""
        for passage in self.passages:
            if passage.entry in self.keys:
                self.facts[self.keys[passage.entry]].append(passage)

    def behind(self, passage: Passage) -> set[str]:
        own = {self.keys[passage.entry]} if passage.entry in self.keys else set()
        return own or self._behind.get(passage.id, set())
