"""One batch's changeset: the pages that it may write, and what each observation gave."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import partial

from memwiki import limits
from memwiki.editors.checks import RefusedError
from memwiki.editors.editor import Describe, Edit
from memwiki.index import evidence, lookup, statements
from memwiki.index.database import Index
from memwiki.ingest.quotes import Quotes
from memwiki.ingest.rules import RuleEvidence
from memwiki.ingest.sessions import passage_claim
from memwiki.publish.changeset import Changeset
from memwiki.sources.observation import PARSER_VERSION, Observation, Passage, Row, Saying, Turn
from memwiki.text.dates import parse_moment
from memwiki.text.grounding import Evidence
from memwiki.text.likeness import Wording
from memwiki.wiki.body import Block
from memwiki.wiki.chunks import rule_id
from memwiki.wiki.claims import Citation, Claim, cite, claim_id, plain, sealed_form
from memwiki.wiki.heads import own_keys, required_keys
from memwiki.wiki.inert import guard_line, inert_fragment, map_prose
from memwiki.wiki.ledger import Entry
from memwiki.wiki.links import wikilink
from memwiki.wiki.page import PAGES, Page

_FILES_IN_LEDGER = 20
_NAMED_LINK = re.compile(r"\[\[(?! )([^\[\]|]{1,200})(?:\|([^\[\]]{1,200}))?(?<! )\]\]")


class UnwritableError(RefusedError):
    pass


class BatchPages:
    def __init__(
        self,
        changeset: Changeset,
        index: Index,
        batch: Sequence[Observation],
        edit: Edit,
        rejected: Set[str],
    ) -> None:
        """`rejected` has the pages that a reviewer turned down, and their observations' keys."""
        self.changeset, self.index, self.rejected = changeset, index, rejected
        self.resolve = partial(changeset.resolve, index)
        self.observations = {observation.key: observation for observation in batch}
        self.session_pages: dict[str, Page] = {}
        self.entries = {
            o.key: Entry(o.key, at=o.at, editor=edit.editor, source=o.source) for o in batch
        }
        for observation in batch:
            entry = self.entries[observation.key]
            entry.files = list(observation.files[:_FILES_IN_LEDGER])
            entry.reading = PARSER_VERSION if observation.source else 0
            entry.judged = isinstance(observation, Turn)
            entry.prompt = observation.prompt_key if isinstance(observation, Saying) else ""
            entry.commits = list(observation.commits) if isinstance(observation, Turn) else []
        self.claimed: dict[str, list[str]] = defaultdict(list)
        """The words of the claims that rest on each observation."""
        self.quotes = {o.key: Quotes(o) for o in batch if not isinstance(o, Row)}
        self.rules = RuleEvidence(index, self.quotes, edit.kept_out)
        self.touched: dict[str, list[Observation]] = defaultdict(list)
        self.created: list[tuple[Page, list[Observation]]] = []
        self.taken_out: list[tuple[Page, Block]] = []
        self.refusals: list[str] = []
        self.blocked: dict[str, str] = {}
        """Observations with a claim for a page that cannot be written, and why."""
        self._withdrawn: set[str] = set()
        self._current: dict[str, dict[str, Block]] = {}

    def page(self, op: Describe, cited: list[Observation]) -> Page:
        """The page that a description names, made if there is none."""
        path = self.resolve(op.page, list(op.identifiers.values()))
        page = self.writable(path) if path else None
        if page is None:
            title = " ".join(_NAMED_LINK.sub(r"\1", op.page).replace("`", "").split())
            path = self.changeset.free_path(op.type, title)
            self._check_accepted(path)
            keys = required_keys(op.type, path, title, min(o.at for o in cited), cited[0].key)
            page = self.changeset.create(path, keys, own_keys(op.type, op.kind, op.status))
            self.created.append((page, cited))
            self.changeset.also_name(path, [path.removesuffix(".md")])
        self.changeset.also_name(page.path, [op.page])
        self.touched[page.path] += cited
        return page

    def _check_accepted(self, path: str) -> None:
        if path in self.rejected:
            raise RefusedError(f"{path} was rejected in review")

    def writable(self, path: str) -> Page | None:
        self._check_accepted(path)
        is_new = not self.changeset.has_read(path)
        if problem := lookup.file_problem(self.index, path) if is_new else "":
            raise UnwritableError(f"{path} cannot be written ({problem})")
        page = self.changeset.page(path)
        if page and path not in self.touched and (problem := page.why_read_only()):
            raise UnwritableError(f"{path} cannot be written ({problem})")
        if len(self.changeset.base(path) or b"") > limits.PAGE_BYTES // 2:
            raise UnwritableError(f"{path} is too large; split it")
        return page

    def claim(self, page: Page, text: str, cited: list[Observation]) -> Claim:
        line = self._markdown(text, page)
        # Links stay out of the id: whether one resolves depends on the clone.
        claim = Claim(claim_id(cited[0].key, sealed_form(line)), line)
        return claim.citing(self.citations(page, cited))

    def citations(self, page: Page, cited: list[Observation]) -> tuple[Citation, ...]:
        newest = {
            self.session_pages[o.session].path: o.date for o in sorted(cited, key=lambda o: o.at)
        }
        return tuple(cite(page.path, path, date) for path, date in newest.items())

    def note(self, cited: list[Observation], field: str, claim: str) -> None:
        for observation in cited:
            entry = self.entries[observation.key]
            if claim not in entry.added:
                _add_once(getattr(entry, field), claim)

    def quote(self, claim: str, text: str, cited: list[Observation], quote: str = "") -> None:
        """Keep, of each cited turn, the words that the editor quoted, or else the claim's own."""
        for observation in cited:
            self.claimed[observation.key].append(text)
        turns = {o.key: self.quotes[o.key] for o in cited if o.key in self.quotes}
        quoted = {key: [found] for key in turns if (found := turns[key].quoted(quote))}
        nearest = (
            (key, one.fit_to_publish(one.behind(text)[1], text)) for key, one in turns.items()
        )
        self.keep_passages(claim, quoted or dict(nearest))

    def keep_passages(self, claim: str, chosen: Mapping[str, list[Passage]]) -> None:
        for key, passages in chosen.items():
            self.quotes[key].cite(passages)
            if ids := [passage_claim(self.observations[key], passage).id for passage in passages]:
                self.entries[key].quoted[claim] = " ".join(ids)

    def note_rule(self, claim: str, said: Mapping[str, list[Passage]]) -> None:
        self.keep_passages(claim, said)
        for key in said:
            _add_once(self.entries[key].rules, claim)

    def note_repeat(self, text: str, said: Iterable[str]) -> None:
        """A person's own text was said again. That is counted, and nothing is published."""
        rule = rule_id(text, is_global=self.index.workspace.is_global)
        for key in said:
            _add_once(self.entries[key].repeated, rule)

    def cite_earlier(self, page: Page, claim: Claim, passages: Sequence[str]) -> Claim:
        """A rule rests also on the sessions in which it was said before it counted as one."""
        for chunk in (c for one in passages for c in statements.of_claim(self.index, one)[:1]):
            if (
                key := evidence.key_starting(self.index, chunk.entry)
            ) and key not in self.observations:
                entry = self.changeset.revise(self.index, key)
                _add_once(entry.confirmed, claim.id)
                entry.quoted[claim.id] = chunk.claim
                claim = claim.citing(
                    [cite(page.path, lookup.page_of(self.index, chunk).path, chunk.date)]
                )
        return claim

    def was_deleted(self, claim: Claim) -> bool:
        is_known = evidence.evidence_time(self.index, claim.id) is not None
        return is_known and claim.id not in self._withdrawn

    def rewords_overruled(self, page: Page, claim: Claim, cited: list[Observation]) -> bool:
        """Whether a redo gives again, in other words, what a person deleted or corrected."""
        redone = (one for one in cited if self.entries[one.key].rev)
        if not (earlier := [pair for one in redone for pair in self._earlier_claims(page, one)]):
            return False
        new = Wording(plain(claim.text))
        nearest, old = max(
            earlier, key=lambda pair: (len(new.terms & pair[1].terms), new.closeness(pair[1]))
        )
        is_untouched = any(not c.is_human for c in statements.of_claim(self.index, nearest))
        if is_untouched or nearest in self._withdrawn:
            return False
        has_news = Evidence([old.text, page.title]).unsupported(new.text)
        return not has_news and (new.is_like(old) or new.retells(old))

    def _earlier_claims(self, page: Page, source: Observation) -> Iterator[tuple[str, Wording]]:
        """Each id with the words behind it. The ledger has no claim's text."""
        given = evidence.claims_of(self.index, source.key)
        for claim in given:
            for words in evidence.words_quoted_by(self.index, claim, source.key):
                yield claim, Wording(words)
        for fact in source.texts if isinstance(source, Row) else ():
            if (copied := self.claim(page, fact, [source]).id) in given:
                yield copied, Wording(fact)

    def evidence_time(self, claim: Claim) -> int:
        fresh = [e.at for e in self.entries.values() if claim.id in e.confirmed]
        known = evidence.evidence_time(self.index, claim.id) or parse_moment(claim.date) or 0
        return max([known, *fresh])

    def find(self, claim: str) -> tuple[Page, Block]:
        row = lookup.page_of_claim(self.index, claim)
        page = self.writable(row.path) if row else None
        block = page.find(claim) if page else None
        if not page or not block:
            raise RefusedError("the claim is no longer on its page")
        return page, block

    def current_claims(self, page: Page) -> dict[str, Block]:
        """By id, and what is not struck through also by its words."""
        if page.path not in self._current:
            blocks = [b for b in page.blocks if b.kind in ("text", "claim") and not b.is_superseded]
            self._current[page.path] = {
                sealed_form(b.claim.text if b.claim else b.source.lstrip("-*+ ")): b for b in blocks
            } | {claim.id: block for block, claim in page.claims()}
        return self._current[page.path]

    def forget_claims_of(self, page: Page) -> None:
        """So that `current_claims` looks at the page anew."""
        self._current.pop(page.path, None)

    def _markdown(self, text: str, page: Page) -> str:
        """Inert text, in which `[[Name]]` has become a link or, with no such page, plain words."""
        links: list[str] = []

        def set_aside(found: re.Match[str]) -> str:
            links.append(self.link_or_label(found[1], found[2] or found[1], page))
            return "\0"

        text = map_prose(" ".join(text.split()), lambda prose: _NAMED_LINK.sub(set_aside, prose))
        parts = [inert_fragment(part, code_spans=True) for part in text.split("\0")]
        # What touches a link must not make it an embed or part of another link.
        parts[:-1] = [re.sub(r"(?<!\\)[!\[]$", r"\\\g<0>", part) for part in parts[:-1]]
        parts[1:] = [re.sub(r"^[(\[]", r"\\\g<0>", part) for part in parts[1:]]
        return guard_line("".join(p + link for p, link in zip(parts, [*links, ""], strict=True)))

    def link_or_label(self, name: str, label: str, source: Page) -> str:
        path = self.resolve(name.partition("#")[0])
        label = inert_fragment(label)
        is_linkable = path and path != source.path and not re.search(r"[][|#^]", path)
        return wikilink(path, label.replace("`", "")) if path and is_linkable else label

    def withdraw(self) -> list[Page]:
        """Take out what these observations gave before, and give the pages that lost a claim.

        Leads, links to pages, a person's text and rules that a model judged stay. So does all that
        was rejected in review.
        """
        index, entries, spared, emptied = self.index, self.entries, self.rejected, {}
        for key, entry in entries.items():
            record = evidence.record_of(index, key)
            entry.rev = record.rev + 1 if record else 0
        keys = {key for key, entry in entries.items() if entry.rev and key not in spared}
        sole = evidence.resting_on(index, keys)
        judged = evidence.judged_rules(index) if keys else set()
        for key in keys:
            for claim in evidence.claims_of(index, key):
                row = lookup.page_of_claim(index, claim)
                if not row and self.observations[key].is_lost:
                    entries[key].removed.append(claim)
                is_kept = claim in judged or (row and (row.problem or row.path in spared))
                if not row or row.type == "session" or is_kept:
                    continue
                block = (page := self.changeset.page(row.path)) and page.find(claim)
                if page and (claim in emptied or (block and _may_go(block))):
                    entries[key].removed.append(claim)
                    if block and claim in sole:
                        page.remove_with_headings(block)
                        emptied[claim] = page
                        self.taken_out.append((page, block))
        self._withdrawn = {claim for key in keys for claim in entries[key].removed}
        return list(dict.fromkeys(emptied.values()))


def _add_once(listed: list[str], name: str) -> None:
    if name not in listed:
        listed.append(name)


def _may_go(block: Block) -> bool:
    return bool(block.machine_claim and block.section and block.section != (PAGES,))
