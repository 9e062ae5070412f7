"""All that must go with a target: its copies, the facts behind it, and what rests on it alone."""

import re
from collections.abc import Iterable, Set
from functools import cached_property, partial

from memwiki.forget.target import Target, WikiContents
from memwiki.index import evidence
from memwiki.publish.relink import is_linked_by_hand
from memwiki.text.likeness import Wording
from memwiki.wiki.forgotten import heading_words, title_mark
from memwiki.wiki.heads import MACHINE_KEYS
from memwiki.wiki.names import ledger_path
from memwiki.wiki.page import Page
from memwiki.wiki.passages import PagePassage, wording_of
from memwiki.wiki.sessions import is_plain, without_time


class ForgetScope:
    def __init__(
        self, contents: WikiContents, target: Target, forgotten: Set[str], machine_only: bool
    ) -> None:
        self.contents, self._typed, self._machine_only = contents, target.typed, machine_only
        self.pages = set(target.pages)
        self.gone = {*target.passages, *(p for path in self.pages for p in contents.by_page[path])}
        self.spent = {contents.keys[p.id] for p in self.gone if p.id in contents.keys}
        """Nothing stays of these observations."""
        self.titles: dict[str, str] = {}
        """These headings and titles go. The keys are their marks."""
        self.renamed: set[str] = set()
        self.returned = forgotten if target.is_back else set()
        """These mark what was forgotten before, where that is to go again."""
        seeds = [p for p in self.gone if p.says_something]
        if target.pages:  # what these repeat stands on its own evidence
            seeds = [p for p in seeds if p.page.type != "session" and not p.is_digest]
        self.seeds = [passage.wording for passage in seeds]
        for path in self.pages:
            if contents.pages[path].type == "session":
                self.spent |= evidence.keys_in(contents.index, ledger_path(path))
        if target.is_back:
            self.spent |= {key for start, key in contents.keys.items() if start in forgotten}
            self._take(p for p in contents.passages if p.id in forgotten)
        self._take_copies(seeds)
        self.keys = self._keys_of(p for p in self.gone if p.says_something and not p.is_digest)
        """It came from these observations."""
        self.keys = (self.keys if self.seeds else set()) | self.spent
        self._sessions = {p.page.path for key in self.keys for p in contents.facts[key][:1]}
        self._sessions |= {p.page.path for p in self.gone if p.is_evidence}
        self._own_names = self._names_only_in_seeds()
        self._take_facts(is_page=bool(target.pages))
        self._take_spent_observations(is_page=bool(target.pages))
        self._take_emptied_pages()
        self._take_titles(self.returned)
        self.keys |= self._keys_of(p for p in self.gone if p.is_evidence)

    def staying(self, passages: Iterable[PagePassage]) -> list[PagePassage]:
        return [passage for passage in passages if passage not in self.gone]

    def is_repeated_in(self, wording: Wording) -> bool:
        has_typed = bool(self._typed and wording.has(self._typed))
        return has_typed or any(map(wording.repeats, self.seeds))

    def is_given_away_by(self, text: str) -> bool:
        """The text is from outside the wiki, and may be a line of a brief or a page's path."""
        wording = Wording(text)
        names = (path.removesuffix(".md") for path in self.pages | self.renamed)
        is_named = any(re.search(rf"{re.escape(name)}(?![\w-])", text) for name in names)
        return is_named or any(map(wording.repeats, self._wordings_gone))

    @cached_property
    def _wordings_gone(self) -> list[Wording]:
        said = (passage.wording for passage in self.gone if passage.says_something)
        return [*said, *map(Wording, self.titles.values())]

    def _take(self, passages: Iterable[PagePassage]) -> None:
        self.gone.update([passage for passage in passages if not passage.is_human])

    def _keys_of(self, passages: Iterable[PagePassage]) -> set[str]:
        return {key for passage in passages for key in self.contents.keys_of(passage)}

    def standing_claims(self) -> list[PagePassage]:
        """List what still stands on knowledge pages."""
        standing = self.staying(self.contents.passages)
        return [p for p in standing if p.says_something and not p.is_evidence and not p.is_digest]

    def _take_copies(self, seeds: list[PagePassage]) -> None:
        keys = self._keys_of(seeds)
        for passage in self.contents.passages if seeds else ():
            wording = passage.wording
            if passage.is_human:
                is_copy = any(wording.words == seed.words for seed in self.seeds)
                if is_copy and not self._machine_only and not self.pages:
                    self.gone.add(passage)
            elif passage.says_something and any(map(wording.repeats, self.seeds)):
                self.gone.add(passage)
            elif passage.says_something and keys & self.contents.keys_of(passage):
                # `consolidate` cuts claims into steps, and shortens them for the overview.
                part = wording_of(wording.text.partition(": ")[2]) if passage.is_digest else wording
                is_lead = not passage.blocks[0].section and not passage.is_evidence
                if any(part.is_part_of(s) or (is_lead and part.retells(s)) for s in self.seeds):
                    self.gone.add(passage)

    def _names_only_in_seeds(self) -> set[str]:
        """Whatever has such a name, as of a port or a host, is about the same thing."""
        terms = {term for seed in self.seeds for term in seed.terms}
        names = {term for term in terms if len(term) > 3 and not term.isalpha()}
        return names.difference(*(claim.wording.terms for claim in self.standing_claims()))

    def _tells(self, wording: Wording) -> bool:
        return (
            self.is_repeated_in(wording)
            or bool(wording.terms & self._own_names)
            or any(map(wording.retells, self.seeds))
        )

    def _take_facts(self, is_page: bool) -> None:
        """A fact that is nearer to a claim which stays is that claim's, unless it has the words."""
        if not self.seeds:
            return
        claims = [(claim.wording, self.contents.keys_of(claim)) for claim in self.standing_claims()]

        def nearness(fact: PagePassage) -> float:
            return max(map(fact.wording.closeness, self.seeds))

        def is_anothers(fact: PagePassage) -> bool:
            keys = self.contents.keys_of(fact)
            if is_page and fact.entry and not keys & self.keys:
                return True  # a page has so many words that any neighbour shares some
            rivals = (fact.wording.closeness(said) for said, behind in claims if keys & behind)
            return max(rivals, default=0) > max(nearness(fact), 0.5 * fact.is_prose)

        quoted = partial(evidence.quoted_by, self.contents.index)
        own = {passage for claim in self.gone for passage in quoted(claim.id)}
        own -= {passage for claim in self.standing_claims() if own for passage in quoted(claim.id)}
        self._take(passage for passage in self.contents.passages if passage.id in own)
        for key in self.keys:
            facts = self.contents.facts[key][1:]
            free = [fact for fact in facts if not is_anothers(fact)]
            # A subtitle or narrative tells the facts again, in words that no rule can follow.
            self._take(fact for fact in free if fact.is_prose)
            if listed := [fact for fact in free if not fact.is_prose and nearness(fact)]:
                self._take([max(listed, key=nearness)])
        self._take(
            fact
            for path in self._sessions
            for fact in self.staying(self.contents.by_page[path])
            if fact.says_something and self._tells(fact.wording)
            if self.is_repeated_in(fact.wording) or not is_anothers(fact)
        )

    def _take_spent_observations(self, is_page: bool) -> None:
        contents, needed = self.contents, self._keys_of(self.standing_claims())
        for key in self.keys - needed:
            if is_page or not self.staying(contents.facts[key][1:]):
                self.spent.add(key)
        self._take(
            passage
            for passage in contents.passages
            if (keys := contents.keys_of(passage)) and keys <= self.spent
            if not passage.link
        )

    def _take_emptied_pages(self) -> None:
        contents = self.contents
        thinned = {passage.page.path for passage in self.gone}
        thinned |= {
            p.link for p in contents.passages if p.link and contents.keys_of(p) & self.spent
        }
        for path in thinned & contents.pages.keys() - self.pages:
            left = self.staying(contents.by_page[path])
            is_empty = not any(p.says_something or p.entry or p.link for p in left)
            if is_empty and self._may_go(contents.pages[path]):
                self.pages.add(path)
        for path, page in contents.pages.items():
            leads_to_gone = f"{page.redirect}.md" in self.pages
            if leads_to_gone and not any(p.is_human for p in contents.by_page[path]):
                self.pages.add(path)
        self._take(
            p for p in contents.passages if p.page.path in self.pages or p.link in self.pages
        )

    def _may_go(self, page: Page) -> bool:
        return (
            page.head.word("kind") != "repo"
            and page.head.values.keys() <= MACHINE_KEYS | {"pinned"}
            and not (self._machine_only and page.head.word("authored_by") != "memwiki")
            and not is_linked_by_hand(self.contents.wiki, page.path)
        )

    def _take_titles(self, forgotten: Set[str]) -> None:
        contents = self.contents
        firsts = [first for key in self.spent for first in contents.facts[key][:1]]
        marks = {
            title_mark(without_time(name)) for p in firsts for name in p.blocks[0].section[-1:]
        }

        def goes(title: str) -> bool:
            mark = title_mark(title)
            return mark in marks or mark in forgotten or self._tells(wording_of(title))

        for path, page in contents.pages.items():
            kin = [
                p.blocks[0].section
                for p in contents.by_page[path]
                if not p.is_human and (p in self.gone or contents.keys_of(p) & self.keys)
            ]
            if not kin and not forgotten:
                continue
            titles = [page.title] if page.type == "session" else []
            titles += [
                heading_words(block)
                for block in page.blocks
                if block.kind == "heading" and block.section
                if forgotten or any(s[: len(block.section)] == block.section for s in kin)
            ]
            self.titles |= {title_mark(t): t for t in titles if not is_plain(t) and goes(t)}
            if kin and path not in self.pages and self._title_tells(page):
                self.renamed.add(path)

    def _title_tells(self, page: Page) -> bool:
        """A decision's title states it. That of an entity or topic only names a subject."""
        if page.type == "session" or page.head.word("authored_by") != "memwiki":
            return False
        title = wording_of(page.title)
        is_retold = page.type == "decision" and any(
            title.retells(seed) and len(title.terms - seed.terms) * 4 <= len(title.terms)
            for seed in self.seeds
        )
        return is_retold or any(map(title.repeats, self.seeds))
