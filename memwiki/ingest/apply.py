"""Apply an editor's operations to one batch's pages."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from memwiki.editors.checks import RefusedError, refusal
from memwiki.editors.editor import Add, Confirm, Describe, Operation, Retire, Summarize, Supersede
from memwiki.index import evidence, lookup, rule_records, statements
from memwiki.index.schema import EVIDENCE, ChunkRow
from memwiki.ingest.batch_pages import BatchPages, UnwritableError
from memwiki.ingest.sessions import (
    add_entries,
    only_cited,
    open_session,
    summarize_session,
)
from memwiki.ingest.withdraw import in_a_report
from memwiki.sources.observation import Observation, Passage, Row, Turn, by_session
from memwiki.text.dates import parse_moment
from memwiki.text.likeness import Wording, is_reworded, may_supersede
from memwiki.text.prose import shorten
from memwiki.text.words import fold
from memwiki.wiki import claim_edits, heads
from memwiki.wiki.body import (
    OPEN,
    PERSONAL_RULES,
    RULES,
    SUPERSEDED,
    Block,
    Section,
    is_under,
    without_bullet,
)
from memwiki.wiki.chunks import handle_of, page_of_handle
from memwiki.wiki.claims import Claim, claim_id, plain, sealed_form
from memwiki.wiki.inert import inert
from memwiki.wiki.names import DECISION_STATUSES, KINDS
from memwiki.wiki.page import PAGES, Page
from memwiki.wiki.sessions import unnamed_session

_CONVENTIONS = "Conventions"


class Application(BatchPages):
    def run(self, operations: Sequence[Operation], keeps_lists: bool, cited_only: bool) -> None:
        """With `cited_only`, a session's page keeps nothing but what claims rest on."""
        self._record_sessions([op for op in operations if isinstance(op, Summarize)], cited_only)
        thinned = self.withdraw()
        # Pages come first, so that any claim or lead may link to any of them.
        described = [
            op for op in operations if isinstance(op, Describe) and self._try(op, early=True)
        ]
        for operation in [*described, *(op for op in operations if not isinstance(op, Describe))]:
            self._try(operation)
        if keeps_lists:
            self._link_new_pages()
        for entry in self.entries.values():
            entry.unlisted = not keeps_lists
        self._quote_for_claims_that_stayed()
        for observations in by_session(self.batch.values()):
            if cited_only:
                observations = [only_cited(o, self.claimed[o.key]) for o in observations]
            page = self.session_pages[observations[0].session]
            add_entries(page, observations, self.quotes)
        for path, observations in self.touched.items():
            if (now := self.changeset.page(path)) and now.to_bytes() != self.changeset.base(path):
                numbers = (o.source_id for o in observations if isinstance(o, Row))
                source_ids = [str(n) for n in numbers if n is not None]
                heads.touch(now, max(o.at for o in observations), source_ids)
        for page in thinned:
            heads.archive_if_empty(page)

    def removed(self) -> list[str]:
        """What was taken out to be redone, and has not come back in the same words."""
        gone = (
            (block, claim)
            for page, block in self.taken_out
            if (claim := block.claim) and sealed_form(claim.text) not in self.current_claims(page)
        )
        return [in_a_report(block, claim) for block, claim in gone]

    def unused_sayings(self) -> set[str]:
        """They get no entry, unless they have one that must be renewed."""
        entries = (entry for entry in self.entries.values() if entry.prompt and not entry.rev)
        return {e.key for e in entries if not (e.rules or e.confirmed or e.retired or e.repeated)}

    def _try(self, operation: Operation, early: bool = False) -> bool:
        cited = [self.batch[key] for key in operation.evidence]
        try:
            match operation:
                case Describe() if early:
                    self.page(operation, cited)
                case Describe():
                    self._describe(operation, cited)
                case Supersede():
                    self._supersede(operation, cited)
                case Add() if operation.line:
                    self._add_written_rule(operation, cited)
                case Add():
                    self._add(operation, cited)
                case Confirm() if held := rule_records.held_as(self.index, operation.claim):
                    said = self.rules.said_in(cited, held.text, operation.quote)
                    self.note_repeat(held.text, said)
                case Confirm():
                    self._confirm(*self.find(operation.claim), cited, operation.quote)
                case Retire():
                    self._retire(operation, cited)
        except UnwritableError as error:
            if isinstance(operation, Add):
                self.blocked |= dict.fromkeys(operation.evidence, str(error))
            return False
        except RefusedError as error:
            self.refusals.append(refusal(error, operation))
            return False
        return True

    def _record_sessions(self, summaries: list[Summarize], cited_only: bool) -> None:
        sessions: dict[str, list[Observation]] = defaultdict(list)
        for observation in self.batch.values():
            sessions[observation.session].append(observation)
        by_session = {self.batch[op.evidence[0]].session: op for op in summaries}
        for session, observations in sessions.items():
            summary = by_session.get(session)
            title = summary.title if summary else ""
            title = unnamed_session(observations[0].date) if cited_only else title
            page = open_session(self.changeset, self.index, observations, title)
            if summary and not cited_only:
                if isinstance(observations[0], Turn):
                    summary = replace(summary, sections={OPEN: summary.sections.get(OPEN, ())})
                for task in summarize_session(page, summary, observations[-1]):
                    self.note(observations[-1:], "added", task)
            self.session_pages[session] = page
            self.touched[page.path] += observations

    def _quote_for_claims_that_stayed(self) -> None:
        """A turn that is taken again gets a new entry, which must still bear its old claims out."""
        for key, entry in self.entries.items():
            known = evidence.claims_of(self.index, key) if entry.rev and key in self.quotes else []
            for claim in (c for c in known if c not in entry.removed and c not in entry.quoted):
                chunks = statements.of_claim(self.index, claim)
                said = " ".join(chunk.text for chunk in chunks if chunk.standing != EVIDENCE)
                before = evidence.quoted_by(self.index, claim, key)[:1]
                quote = "".join(
                    c.text for one in before for c in statements.of_claim(self.index, one)
                )
                self.quote(claim, said, [self.batch[key]], quote.strip("… "))

    def _describe(self, op: Describe, cited: list[Observation]) -> None:
        page = self.page(op, cited)
        # A name that already leads to another page would make both ambiguous.
        aliases = [name for name in op.aliases if not self.resolve(name)]
        self.refusals += [
            f"the alias “{name}” already names {taken}: {op.page}"
            for name in op.aliases
            if (taken := self.resolve(name)) not in (None, page.path)
        ]
        identifiers = {
            n: v for n, v in op.identifiers.items() if self.resolve(v) in (None, page.path)
        }
        self.changeset.also_name(page.path, [*aliases, *identifiers.values()])
        if page.head.raw:
            self._describe_head(
                page, replace(op, aliases=tuple(aliases), identifiers=identifiers), cited
            )
        if op.lead:
            self._set_lead(page, op.lead, cited)
        if op.replaces and (path := self.resolve(op.replaces)) and (other := self.writable(path)):
            self._succeed(other, page, cited)

    def _describe_head(self, page: Page, op: Describe, cited: list[Observation]) -> None:
        head = page.head.with_items("aliases", op.aliases)
        if page.type == "entity":
            head = head.with_pairs("identifiers", op.identifiers)
            if op.kind in KINDS and op.kind != "unknown" and head.word("kind") in ("", "unknown"):
                head = head.with_value("kind", op.kind)
        elif page.type == "topic":
            links = (self.link_or_label(name, name, page) for name in op.prerequisites)
            head = head.with_items("prerequisites", [link for link in links if link[:2] == "[["])
        elif page.type == "decision" and op.status in DECISION_STATUSES:
            order = ("", "unknown", *DECISION_STATUSES)
            is_news = max(o.at for o in cited) >= (parse_moment(head.text("updated_at")) or 0)
            if is_news and head.word("status") in order[: order.index(op.status)]:
                head = head.with_value("status", op.status)
        page.head = head

    def _succeed(self, known: Page, affirmed: Page, cited: list[Observation]) -> None:
        if known is affirmed or {known.type, affirmed.type} != {"decision"}:
            return
        # Older and newer by their evidence, whichever arrived first.
        is_late = max(o.at for o in cited) < (parse_moment(known.head.text("created_at")) or 0)
        old, new = (affirmed, known) if is_late else (known, affirmed)
        if new.head.word("status") == "proposed":
            return
        if new is affirmed and new.head.word("status") == "superseded":
            claim_edits.reinstate(new)
        if old.head.word("status") != "superseded" or not old.head.items("superseded_by"):
            claim = self.claim(old, claim_edits.mark_superseded(old, new), cited)
            old.add(claim._replace(bullet=""), ())
            self.note(cited, "added", claim.id)
            self.touched[old.path] += cited

    def _set_lead(self, page: Page, text: str, cited: list[Observation]) -> None:
        claim = self.claim(page, text, cited)._replace(bullet="")
        earlier = [old for _, old in claim_edits.machine_leads(page) if old.date < claim.date]
        if not self.was_deleted(claim) and claim_edits.set_lead(page, claim):
            self.note(cited, "added", claim.id)
            self.quote(claim.id, text, cited)
            if earlier and page.type == "decision":  # its lead is what had been decided
                page.add(earlier[0].struck_through(), (SUPERSEDED,))
                self.entries[cited[0].key].superseded[earlier[0].id] = claim.id

    def _link_new_pages(self) -> None:
        """The project's page links to the others, so that each can be reached by reading."""
        for page, cited in list(self.created):
            name = cited[0].home_project
            try:
                project = self.page(Describe(page=name, kind="repo", evidence=()), cited)
            except RefusedError:
                continue
            text = self.link_or_label(page.path.removesuffix(".md"), page.title, project)
            claim = Claim(claim_id(cited[0].key, text), text, self.citations(project, cited[:1]))
            if project is not page and claim_edits.list_page(project, claim):
                self.note(cited[:1], "added", claim.id)

    def _add(self, op: Add, cited: list[Observation], *, struck: bool = False) -> str:
        """Gives the id of the claim that now says this."""
        section, said = _section(op.section), dict[str, list[Passage]]()
        is_personal = section == PERSONAL_RULES
        if is_under(section, RULES) and not (is_personal or any(one.source for one in cited)):
            section = (_CONVENTIONS,)  # claude-mem's observations are a model's words
        elif is_under(section, RULES):
            said = self.rules.said_in(cited, op.text, op.quote)
            section, cited = section[: 1 + is_personal], [self.batch[key] for key in said]
            if self.rules.was_deleted(op.text, said):
                raise RefusedError("a person has dropped or deleted a rule like it")
        elif cited[0].source and self.rules.is_dropped_in_these_words(op.text):
            raise RefusedError("a person has dropped it as a rule")
        kind = "repo" if op.page == cited[0].home_project else "unknown"
        page = self.page(Describe(page=op.page, kind=kind, evidence=op.evidence), cited)
        claim = self.claim(page, op.text, cited)
        current = self.current_claims(page)
        twin = current.get(words := sealed_form(claim.text))
        if twin and not struck:
            self._confirm(page, twin, cited, op.quote)
            return twin.claim.id if twin.claim else ""
        if claim.id in current or self.was_deleted(claim):
            return claim.id
        claim = self.cite_earlier(page, claim, op.earlier)
        if struck:
            block = page.add(claim.struck_through(), (SUPERSEDED,))
        else:
            block = current[words] = page.add(claim, section, op.after)
        current[claim.id] = block
        self.note(cited, "added", claim.id)
        if said:
            self.note_rule(claim.id, said)
        else:
            self.quote(claim.id, op.text, cited, op.quote)
        return claim.id

    def _add_written_rule(self, op: Add, cited: list[Observation]) -> None:
        """Where the editor gave the line's own words, a rule that the line is known to have."""
        known = rule_records.written_as(self.index, op.line)
        if known and handle_of(page_of_handle(op.line), op.text) == op.line:
            self._confirm(*self.find(rule := known[0].claim), cited, op.quote)
        else:
            rule = self._add(op, cited)
        for entry in (self.entries[one.key] for one in cited):
            entry.written |= {rule: op.line} if rule in entry.rules else {}

    def _confirm(self, page: Page, block: Block, cited: list[Observation], quote: str) -> None:
        if block.claim and is_under(block.section, RULES):
            said = self.rules.said_in(cited, plain(block.claim.text), quote)
            cited = [self.batch[key] for key in said]
            self.note_rule(block.claim.id, said)
        elif block.claim:
            self.quote(block.claim.id, plain(block.claim.text), cited, quote)
        elif is_under(block.section, RULES):
            text = plain(without_bullet(block.source))
            self.note_repeat(text, self.rules.said_in(cited, text, quote))
        if block.claim:
            self.note(cited, "confirmed", block.claim.id)
        if (claim := block.machine_claim) and not claim.struck:
            claim_edits.cite_also(page, block, self.citations(page, cited))
            self.touched[page.path] += cited

    def _supersede(self, op: Supersede, cited: list[Observation]) -> None:
        try:
            page, block = self.find(op.claim)
        except RefusedError:
            held = rule_records.held_as(self.index, op.claim)
            is_a_rule = held and held.meaning == "rules" and cited[0].source
            new_id = self._add(replace(op, section=(RULES,)) if is_a_rule else op, cited)
            if page_of_handle(op.claim):  # a person's text, which has no marker to find it by
                self.entries[cited[0].key].disputed[op.claim] = new_id
            return
        old = block.claim or Claim("", "")
        if is_under(block.section, RULES):
            self.rules.said_in(cited, op.text, op.quote)
            is_the_same = is_reworded(Wording(plain(old.text)), Wording(op.text))
            if is_the_same and block.machine_claim:  # it keeps its strength
                op = replace(op, earlier=(*op.earlier, *evidence.quoted_by(self.index, old.id)))
        if not op.section or (is_under(block.section, RULES) and block.is_human):
            op = replace(op, section=block.section[:2])
        is_on_its_page = self.resolve(op.page) == page.path
        is_one_subject = is_on_its_page or (block.is_human and is_under(block.section, RULES))
        related = not block.is_superseded and may_supersede(
            plain(old.text), op.text, is_one_subject
        )
        is_older = related and max(o.at for o in cited) < self.evidence_time(old)
        beside = is_on_its_page and _section(op.section) == block.section
        new_id = self._add(replace(op, after=old.id) if beside else op, cited, struck=is_older)
        entry = self.entries[cited[0].key]
        if not related and not block.is_superseded:
            raise RefusedError("added, but the claim it should replace is about something else")
        if not related or new_id == old.id:
            return
        if is_older:
            entry.superseded[new_id] = old.id
        elif block.machine_claim:
            entry.superseded[old.id] = new_id
            self._strike(page, block, old, cited)
        else:
            entry.disputed[handle_of(old.id, old.text)] = new_id
        if is_under(block.section, "Decision") and block.machine_claim:
            self._succeed(page, self.page(Describe(page=op.page, evidence=()), cited), cited)

    def _retire(self, op: Retire, cited: list[Observation]) -> None:
        held = rule_records.held_as(self.index, op.claim)
        rule = held or next(iter(statements.of_claim(self.index, op.claim)), None)
        if rule and rule.is_human and rule.meaning == "rules":
            self._dispute(rule, op, cited)
            return
        page, block = self.find(op.claim)
        claim = block.machine_claim
        if not claim:
            raise RefusedError("the claim is a person's")
        if max(o.at for o in cited) < self.evidence_time(claim):
            raise RefusedError("the claim has newer evidence")
        if is_under(block.section, RULES):
            self.keep_passages(claim.id, self.rules.said_in(cited, plain(claim.text), op.quote))
        if not block.is_superseded:
            self._strike(page, block, claim, cited)
            self.note(cited, "retired", claim.id)

    def _dispute(self, rule: ChunkRow, op: Retire, cited: list[Observation]) -> None:
        """A remark ends no rule of a person's, and is filed against it."""
        self.rules.said_in(cited, rule.text, op.quote)
        remark = Supersede(
            evidence=op.evidence,
            quote=op.quote,
            claim=op.claim,
            page=lookup.page_of(self.index, rule).path,
            section=(RULES,),
            text=rule_records.ENDED + rule.text,
        )
        self._supersede(remark, cited)

    def _strike(self, page: Page, block: Block, claim: Claim, cited: list[Observation]) -> None:
        claim_edits.strike(page, block, claim)
        if block.section == (OPEN,):
            page.remove_heading_if_empty(block.section)
        claim_edits.drop_outdated_lead(
            page, claim, {c for e in self.entries.values() for c in e.added}
        )
        self._current.pop(page.path, None)
        self.touched[page.path] += cited


def _section(headings: Sequence[str]) -> Section:
    section = tuple(inert(shorten(h.strip("# "), 150)) for h in headings[:2] if fold(h.strip("# ")))
    section = (RULES,) if is_under(section, "Rule") else section
    section = (RULES, *section[1:]) if is_under(section, RULES) else section
    reserved = is_under(section, SUPERSEDED) or is_under(section, PAGES)
    return section if section and not reserved else ("Notes",)
