"""Every rule with its state and counts, for the command, the viewer and the export alike."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from memwiki.git.wiki_history import Author, blame, first_authors
from memwiki.index import lookup, rule_records, statements
from memwiki.index.database import Index
from memwiki.index.personal_notes import in_user_layer
from memwiki.index.rule_records import SayingRecord
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.rules.instruction_files import InstructionFiles, Line
from memwiki.text.likeness import Wording
from memwiki.text.prose import counted
from memwiki.wiki.chunks import rule_id
from memwiki.wiki.claims import plain, seal, sealed_form
from memwiki.wiki.names import LEDGER
from memwiki.wiki.sessions import tag_in

PROPOSED, FILED, KEPT, DROPPED = "proposed", "filed", "kept", "dropped"
TEAM, PERSONAL = "team", "personal"
_ID_SHOWN, _ALL = 7, slice(None)
_GROUPS = _TEAMS, _OWN, _PINNED, _WAITING = (
    "The team's rules",
    "Your own, which stay on this machine",
    "Pinned",
    "Proposed, and not told until you keep them",
)
_ENFORCE = "Telling is not enough. Enforce it with a linter, a git hook or the agent's permissions."
_TOO_OFTEN, _ENOUGH_PEOPLE = 3, 2


class Rule(NamedTuple):
    id: str
    text: str
    scope: str
    state: str
    page: PageRow
    chunk: ChunkRow
    is_at_home: bool
    """Otherwise its page is in the user layer."""
    sayings: Sequence[SayingRecord] = ()
    """The latest comes first."""
    people: int = 0
    said_by: Mapping[str, str] = {}
    """Each saying's key leads to a name, as far as git tells."""
    said_again: int = 0
    written_in: str | None = None
    against: Sequence[tuple[str, str]] = ()
    """These are the id and text of each later remark that disputes it."""

    @property
    def short_id(self) -> str:
        return self.id[:_ID_SHOWN]

    @property
    def sessions(self) -> int:
        return len(_starts(self.sayings))

    @property
    def group(self) -> str:
        if self.state == PROPOSED:
            return _WAITING
        is_pinned = self.page.pinned and self.chunk.meaning != "rules"
        return _PINNED if is_pinned else _TEAMS if self.scope == TEAM else _OWN

    @property
    def facts(self) -> str:
        people = f" by {self.people} people" if self.people > 1 else ""
        again = f"said again in {self.said_again} since it was told or written down"
        facts = {
            "kept" if self.chunk.claim else "written by hand": self.state == KEPT,
            "personal": self.scope == PERSONAL and self.group != _OWN,
            f"said in {counted(self.sessions, 'session')}{people}": self.sessions,
            f"in {self.written_in}": self.written_in,
            again: self.said_again,
        }
        return " · ".join(fact for fact, holds in facts.items() if holds)

    @property
    def warnings(self) -> list[str]:
        disputes = [f"Disputed by {name[:_ID_SHOWN]}: {text}" for name, text in self.against]
        return [*disputes, _ENFORCE] if self.said_again >= _TOO_OFTEN else disputes

    @property
    def is_agreed(self) -> bool:
        """One person's word, as a model understood it, does not bind a team."""
        return self.state == KEPT or (self.state == FILED and self.people >= _ENOUGH_PEOPLE)

    def as_json(self) -> dict[str, object]:
        names = ("id", "text", "scope", "state", "sessions", "people", "said_again", "written_in")
        return {name: getattr(self, name) for name in names}


def rules_of(index: Index) -> list[Rule]:
    """List this wiki's alone, the strongest first, with no look at the instruction files."""
    listing = _Listing(index, index, None)
    return [listing.counted(rule) for rule in listing.rules()]


def all_rules(index: Index, *, dropped_too: bool = False, part: slice = _ALL) -> list[Rule]:
    """List the team's, then the person's own for this project. The most often said go first."""
    files = InstructionFiles(index.workspace)

    def listed(*indexes: Index) -> list[Rule]:
        listings = (_Listing(one, index, files, indexes) for one in indexes)
        found = [(rule, listing) for listing in listings for rule in listing.rules(dropped_too)]
        found.sort(key=lambda pair: (_GROUPS.index(pair[0].group), -pair[0].sessions))
        return [listing.counted(rule) for rule, listing in found[part]]

    return in_user_layer(index, lambda user: listed(index, user)) or listed(index)


class _Listing:
    def __init__(
        self, index: Index, home: Index, files: InstructionFiles | None, both: Sequence[Index] = ()
    ) -> None:
        """A rule whose scope was changed has sayings in `both` layers."""
        self._index, self._home, self._files, self._both = index, home, files, both or [index]

    def rules(self, dropped_too: bool = False) -> Iterator[Rule]:
        index = self._index
        chunks = [*statements.notes(index), *statements.rules(index, -1)]
        chunks.sort(key=lambda chunk: chunk.meaning == "note")
        chunks += statements.dropped_rules(index) if dropped_too else []
        pages = lookup.pages_by_id(index, [chunk.page for chunk in chunks])
        proposed = rule_records.proposed(index)
        against = rule_records.disputes(index)
        for name, (chunk, *rest) in self._items(chunks).items():
            page, is_at_home = pages[chunk.page], index is self._home
            words = " ".join(one.text for one in (chunk, *rest))
            is_own = chunk.is_personal_rule or (index.workspace.is_global and not chunk.claim)
            state = KEPT if chunk.is_human else PROPOSED if chunk.claim in proposed else FILED
            said = (s for one in self._both for s in rule_records.sayings_of(one, name))
            yield Rule(
                name,
                self._subject(page, words) + words,
                TEAM if is_at_home and not is_own else PERSONAL,
                DROPPED if chunk.meaning == "dropped rules" else state,
                page,
                chunk,
                is_at_home,
                sorted(said, key=lambda saying: -saying.at),
                against=[(one.claim, one.text) for one in against.get(seal(chunk.text), ())],
            )

    def _items(self, chunks: Sequence[ChunkRow]) -> dict[str, list[ChunkRow]]:
        """Join the chunks of each rule under its id, in their order."""
        by_number, items = {chunk.id: chunk for chunk in chunks}, dict[str, list[ChunkRow]]()
        before = statements.ids_before(self._index, (c.id for c in chunks if c.goes_on))
        following = {earlier: by_number[later] for later, earlier in before.items()}
        for chunk in chunks:
            is_part = before.get(chunk.id) in by_number
            if not is_part:
                parts = [chunk]
                while part := following.get(parts[-1].id):
                    parts.append(part)
                is_global = self._index.workspace.is_global
                items.setdefault(chunk.claim or rule_id(chunk.text, is_global=is_global), parts)
        return items

    def _subject(self, page: PageRow, words: str) -> str:
        """The global wiki has the rules of many projects."""
        is_one_of_many = self._home.workspace.is_global and page.kind == "repo"
        return f"{page.title}: " if is_one_of_many else lookup.subject_for(page, words)

    def counted(self, rule: Rule) -> Rule:
        """Add who said it and where it is written, which is the slow part."""
        sayings = rule.sayings
        people = {saying.key: who for saying in sayings if (who := self._who(saying))}
        # A second address or spelling makes no second person.
        distinct = min(
            len({p.name for p in people.values()}), len({p.address for p in people.values()})
        )
        rule = rule._replace(
            people=max(distinct, 1) if sayings else 0,
            said_by={key: who.shown for key, who in people.items() if who.shown},
        )
        if not self._files:
            return rule
        line = _line_with(rule, self._files)
        written = self._files.written_at(line) if line and sayings else None
        since = min(filter(None, (written, *self._told_from(rule))), default=None)
        again = sum(start > since for start in _starts(sayings)) if since else 0
        return rule._replace(said_again=again, written_in=line.place if line else None)

    def _who(self, saying: SayingRecord) -> Author | None:
        """Where the ledger does not tell, a session is that of whoever committed it."""
        if not saying.by:
            return self._authors.get(saying.ledger, (None,))[0]
        return self._by_mark.get(saying.by) or Author.known_only_as(saying.by)

    @cached_property
    def _authors(self) -> dict[str, tuple[Author, int]]:
        return first_authors(self._index.workspace.wiki, LEDGER)

    @cached_property
    def _by_mark(self) -> dict[str, Author]:
        return {author.mark: author for author, _ in self._authors.values()}

    def _told_from(self, rule: Rule) -> Iterator[int]:
        if rule.chunk.claim and rule.state != PROPOSED:
            for saying in rule.sayings:
                yield saying.filed or self._authors.get(saying.ledger, (None, 0))[1]
        elif rule.state == KEPT and rule.sayings:
            start = sealed_form(rule.chunk.text)[:30]
            lines = blame(self._index.workspace.wiki, rule.page.path)
            times = [at for text, at in lines if start in sealed_form(plain(text))]
            yield from times or [rule.page.updated]


def _starts(sayings: Sequence[SayingRecord]) -> list[int]:
    """Say when it was first said in each session. The sayings have the latest first."""
    return [*{tag_in(one.ledger) or one.ledger: one.at for one in sayings}.values()]


def _line_with(rule: Rule, files: InstructionFiles) -> Line | None:
    """Find the one that an editor named, or else one with the same words."""
    for saying in rule.sayings:
        if line := files.by_handle.get(saying.line):
            return line
    wordings = [Wording(rule.chunk.text).words, Wording(rule.text).words]
    return next((line for line in files.lines if any(map(line.says, wordings))), None)
