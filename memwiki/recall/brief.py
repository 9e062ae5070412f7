"""The brief for the start of a session: what a developer who returns needs first."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from memwiki.drift.verdict import unmarked
from memwiki.index import evidence, lookup, schema, statements
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.index.search import CURRENT_CLAIMS, matching_chunks
from memwiki.recall.budget import FIRST, Part
from memwiki.recall.memory import OpenLayer
from memwiki.recall.notes import claim_line
from memwiki.recall.work_under_way import Branch, files_in_words
from memwiki.store.privacy_rules import quick_redactor
from memwiki.text.dates import DAY_MS, day_of, now_ms
from memwiki.text.likeness import newer_first
from memwiki.text.words import fold
from memwiki.wiki.names import FOLDERS, MANIFEST, REASONS
from memwiki.wiki.sessions import UNNAMED

_ACTIVE_MS = 7 * DAY_MS
_SESSIONS, _FEW = 5, 3
_TELLS_WHY = re.compile(
    r"\b(?:fix\w*|because|cause\w*|must|requires?|now|instead|fail\w*|error)\b", re.I
)


class Brief:
    def __init__(self, layer: OpenLayer, project: str | None, said: set[str], most: int) -> None:
        """`said` has, folded, what other parts say. No text appears in two.

        `most` is more items than the budget could hold.
        """
        self._layer, self._index, self._mark = layer, layer.index, layer.mark
        self._project, self._said, self._most = project, said, most
        self._sessions = lookup.latest_sessions(self._index, _SESSIONS)

    def about(self) -> Part:
        workspace = self._index.workspace
        page = lookup.project_page(self._index, self._project or workspace.project)
        leads = self._leads(page) if page else []
        is_own = not self._project and not workspace.is_global
        if not leads and is_own and any(workspace.root.glob("[Rr][Ee][Aa][Dd][Mm][Ee]*")):
            from memwiki.store.readme import readme_lead  # it loads the redactor, which is slow

            leads = list(filter(None, readme_lead(workspace.root, quick_redactor(workspace))[:1]))
        return Part("**What this is.**", self._new(leads), FIRST, separator=" ")

    def body(self, branch: Branch) -> list[Part]:
        index = self._index
        gotchas = statements.strongest_with_meaning(index, "gotchas", self._most)
        decisions = lookup.count_current(index, "decision")
        # A wiki that was made from commits, with no model, has only their reasons.
        known = sum(map(self._layer.is_judged, [*gotchas, *statements.rules(index)])) + decisions
        reasons = statements.newest_under(index, REASONS, self._most) if known < _FEW else []
        return [
            self._branch(branch.changed),
            Part("**Where work stopped.**", self._stopped(branch), share=3, separator=" "),
            *map(self._found_in, branch.unmerged),
            self._open(is_merged=not branch.unmerged),
            self._claims("**Gotchas**", gotchas, 3, "gotcha"),
            Part("**Standing decisions**", self._decisions(), 2.5, "decision", decisions),
            self._claims("**Why recent changes were made**", reasons, 3),
            Part("**Active entities**", self._active(), 2),
            self._last_sessions(),
        ]

    def _stopped(self, branch: Branch) -> list[str]:
        """A model's words for the last session, or else the facts."""
        told = [
            f"{_day(page)}: {said}" for page in branch.unmerged if (said := self._outcome(page))
        ]
        return told or branch.facts(self._index)

    def _found_in(self, session: PageRow) -> Part:
        """Those of its claims that have no section of their own."""
        chunks = [
            chunk
            for claim in evidence.latest_claims_of_session(self._index, session.path, self._most)
            for chunk in statements.of_claim(self._index, claim)
            if chunk.standing == schema.CURRENT and not chunk.meaning
        ]
        return self._claims("**What that session found**", chunks, 1.5)

    def _outcome(self, session: PageRow) -> str:
        leads = statements.with_meaning_on(self._index, session.id, "lead")[:1]
        told = (session.lead + self._mark(lead) for lead in leads if self._layer.may_tell(lead))
        return "".join(told) or self._title(session)

    def _title(self, session: PageRow) -> str:
        is_told = not session.title.startswith(UNNAMED) and self._layer.has_judged_summary(session)
        return session.title if is_told else ""

    def _leads(self, page: PageRow) -> list[str]:
        chunks = statements.with_meaning_on(self._index, page.id, "lead")
        return [chunk.text + self._mark(chunk) for chunk in chunks if self._is_news(chunk)]

    def _new(self, texts: Iterable[str]) -> list[str]:
        fresh = [text for text in dict.fromkeys(texts) if fold(unmarked(text)) not in self._said]
        self._said.update(fold(unmarked(text)) for text in fresh)
        return fresh

    def _is_news(self, chunk: ChunkRow) -> bool:
        return fold(chunk.text) not in self._said and self._layer.may_tell(chunk)

    def _open(self, is_merged: bool) -> Part:
        """What an older session left open, or an agent listed for merged work, is likely done."""
        recent = [
            chunk
            for page in self._sessions[:1]
            if not (is_merged and evidence.is_of_turns(self._index, page.path))
            for chunk in statements.with_meaning_on(self._index, page.id, "open")
            if chunk.standing != schema.SUPERSEDED
        ]
        lasting = statements.strongest_with_meaning(self._index, "open", self._most)
        return self._claims("**Open**", [*recent, *lasting], 3, "open task")

    def _branch(self, files: list[str]) -> Part:
        chunks = statements.resting_on_files(self._index, files, self._most)
        # A page written by hand has no evidence, but it may name the file.
        phrases = ['"' + path.replace('"', " ") + '"' for path in files[:30] if "/" in path]
        naming = matching_chunks(self._index, phrases, self._most, CURRENT_CLAIMS)
        chunks += [chunk for chunk, _ in naming if chunk.heading != MANIFEST]
        return self._claims("**About the files changed on this branch**", chunks, 3)

    def _decisions(self) -> Iterator[str]:
        for page in lookup.latest_pages(self._index, ["decision"], self._most):
            chunks = statements.current_on(self._index, page.id)
            chunks.sort(key=lambda chunk: (chunk.meaning != "lead", chunk.meaning != "decision"))
            best = [chunk for chunk in chunks[:1] if self._layer.may_tell(chunk)]
            said = self._new(chunk.text + self._mark(chunk) for chunk in best)
            status = " (proposed)" if page.status == "proposed" else ""
            date = f" ({chunks[0].date})" if chunks and chunks[0].claim else ""
            line = ": ".join([f"{page.title}{status}", *said]) + date
            yield line if self._layer.has_judged_title(page) else ""

    def _active(self) -> Iterator[str]:
        for page in lookup.confident_entities(self._index, now_ms() - _ACTIVE_MS, self._most):
            said = "".join(self._new(self._leads(page)[:1]))
            # The brief has opened with the project's own page.
            if said or (page.kind != "repo" and self._layer.has_judged_title(page)):
                named = fold(said).startswith(fold(page.title))
                yield said if named else ": ".join(filter(None, [page.title, said]))

    def _last_sessions(self) -> Part:
        def about(page: PageRow) -> str:
            if self._layer.has_judged_summary(page):
                return self._title(page)
            return files_in_words(evidence.files_of_session(self._index, page.path), self._index)

        lines = [f"{_day(page)} {said}" for page in self._sessions if (said := about(page))]
        total = lookup.count_pages(self._index, "session")
        return Part("**Last sessions**", lines, 2, "older session", total)

    def catalog(self) -> Iterator[Part]:
        for page_type, folder in {**FOLDERS, "": "other"}.items():
            if page_type != "session":
                pages = lookup.latest_pages(
                    self._index, [page_type], self._most, superseded_too=True
                )
                total = lookup.count_current(self._index, page_type, superseded_too=True)
                titles = (p.title if self._layer.has_judged_title(p) else "" for p in pages)
                yield Part(f"**Index of {folder}:**", titles, 0.4, "page title", total, " · ")

    def _claims(self, label: str, chunks: list[ChunkRow], share: float, noun: str = "") -> Part:
        """One line a claim; but facts filed under one observation's title share a line."""
        if any(one.date < later.date for one, later in pairwise(chunks)):
            chunks = newer_first(chunks, lambda chunk: (chunk.is_human, chunk.date, chunk.text))
        runs = groupby(chunks, lambda c: (c.page, c.heading) if " › " in c.heading else c.id)
        groups = [list(run) for _, run in runs]
        return Part(label, map(self._line, groups), share, noun, len(groups))

    def _line(self, group: list[ChunkRow]) -> str:
        if not (fresh := list(filter(self._is_news, group))):
            return ""
        self._said.update(fold(chunk.text) for chunk in fresh)
        page, first = lookup.page_of(self._index, fresh[0]), fresh[0]
        if " › " not in first.heading:
            return claim_line(page, first, self._mark(first))
        best = sorted(sorted(fresh, key=lambda c: not _TELLS_WHY.search(c.text))[:2])
        facts = "; ".join(chunk.text.rstrip(".") for chunk in best)
        joined = best[0]._replace(text=f"{first.heading.rpartition(' › ')[2]}: {facts}.")
        return claim_line(page, joined, min(filter(None, map(self._mark, best)), default=""))


def _day(page: PageRow) -> str:
    return day_of(page.updated) if page.updated else "undated"
