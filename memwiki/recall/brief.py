"""The brief for the start of a session: what a developer who returns needs first."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from memwiki.drift.verdict import unmarked
from memwiki.index import evidence, lookup, schema, statements
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.index.search import CURRENT_CLAIMS, matching_chunks
from memwiki.recall.budget import FIRST, Part
from memwiki.recall.memory import OpenLayer
from memwiki.recall.notes import claim_line
from memwiki.store.privacy_rules import quick_redactor
from memwiki.text.dates import DAY_MS, day_of, now_ms
from memwiki.text.words import PLACEHOLDER_LEADS, fold
from memwiki.wiki.names import FOLDERS, MANIFEST, REASONS

_ACTIVE_MS = 7 * DAY_MS
_SESSIONS, _ITEMS, _TITLES, _MOST_FILES = 5, 8, 20, 200
_FINDINGS, _LOOKED_AT = 3, 20
"""Of the last session's claims."""
_REASONS, _FEW = 6, 3
_TELLS_WHY = re.compile(
    r"\b(?:fix\w*|because|cause\w*|must|requires?|now|instead|fail\w*|error)\b", re.I
)


class Branch(NamedTuple):
    changed: list[str]
    """The files that differ from the trunk."""
    unmerged: list[PageRow]
    """The last session, unless its work is merged."""


def branch_of(index: Index) -> Branch:
    """Work is merged once none of its files differs from the trunk, which has changed one since."""
    code, last = index.workspace.code, lookup.latest_sessions(index, 1)
    if not code:
        return Branch([], last)
    trunk = code.trunk()
    changed = code.changed_files(trunk, lambda: evidence.latest_files(index, _MOST_FILES))[
        :_MOST_FILES
    ]
    files = evidence.files_of_session(index, last[0].path) if last else []
    if not last or not last[0].created or {*files} & {*changed}:
        return Branch(changed, last)
    return Branch(
        changed, [] if code.has_landed_since(trunk, last[0].created // 1000, files) else last
    )


class Brief:
    def __init__(self, layer: OpenLayer, project: str | None, said: set[str]) -> None:
        """`said` has, folded, what other parts say. No text appears in two."""
        self._index, self._holds, self._mark = layer.index, layer.holds, layer.mark
        self._project, self._said = project, said
        self._sessions = lookup.latest_sessions(self._index, _SESSIONS)

    def about(self) -> Part:
        workspace = self._index.workspace
        page = lookup.project_page(self._index, self._project or workspace.project)
        leads = self._leads(page) if page else []
        is_own = not self._project and not workspace.is_global
        if not leads and is_own and any(workspace.root.glob("[Rr][Ee][Aa][Dd][Mm][Ee]*")):
            from memwiki.drift.readme import readme_lead  # it loads the redactor, which is slow

            leads = list(filter(None, readme_lead(workspace.root, quick_redactor(workspace))[:1]))
        return Part("**What this is.**", self._new(leads), FIRST, separator=" ")

    def body(self, branch: "Branch") -> list[Part]:
        changed, unmerged = branch
        stopped = [f"{_day(page)}: {self._outcome(page) or page.title}" for page in unmerged]
        parts = [
            self._branch(changed),
            Part("**Where work stopped.**", stopped, share=3, separator=" "),
            *map(self._found_in, unmerged),
            self._open(is_merged=not unmerged),
        ]
        lasting = [self._gotchas(), self._decisions()]
        # A wiki that was made from commits, with no model, has only their reasons.
        known = sum(len(part.items) for part in lasting) + len(statements.rules(self._index, _FEW))
        reasons = [self._reasons()] if known < _FEW else []
        return [*parts, *lasting, *reasons, self._active(), self._last_sessions()]

    def _reasons(self) -> Part:
        chunks = statements.newest_under(self._index, REASONS, _LOOKED_AT)
        return Part("**Why recent changes were made**", self._lines(chunks, _REASONS), 3)

    def _found_in(self, session: PageRow) -> Part:
        """Those of its claims that have no section of their own."""
        chunks = [
            chunk
            for claim in evidence.latest_claims_of_session(self._index, session.path, _LOOKED_AT)
            for chunk in statements.of_claim(self._index, claim)
            if chunk.standing == schema.CURRENT and not chunk.meaning
        ]
        return Part("**What that session found**", self._lines(chunks, _FINDINGS), 2)

    def _outcome(self, session: PageRow) -> str:
        leads = statements.with_meaning_on(self._index, session.id, "lead")[:1]
        return "".join(session.lead + self._mark(lead) for lead in leads if self._holds(lead))

    def _leads(self, page: PageRow) -> list[str]:
        chunks = statements.with_meaning_on(self._index, page.id, "lead")
        return [chunk.text + self._mark(chunk) for chunk in chunks if self._is_news(chunk)]

    def _meaning(self, meaning: str, limit: int) -> list[ChunkRow]:
        found = statements.newest_with_meaning(self._index, meaning, limit)
        return sorted(sorted(found), key=lambda chunk: chunk.date, reverse=True)

    def _new(self, texts: Iterable[str]) -> list[str]:
        fresh = [text for text in dict.fromkeys(texts) if fold(unmarked(text)) not in self._said]
        self._said.update(fold(unmarked(text)) for text in fresh)
        return fresh

    def _is_news(self, chunk: ChunkRow) -> bool:
        is_new = fold(chunk.text) not in self._said and not chunk.text.startswith(PLACEHOLDER_LEADS)
        return is_new and self._holds(chunk)

    def _open(self, is_merged: bool) -> Part:
        """What an older session left open, or an agent listed for merged work, is likely done."""
        recent = [
            chunk
            for page in self._sessions[:1]
            if not (is_merged and evidence.is_of_turns(self._index, page.path))
            for chunk in statements.with_meaning_on(self._index, page.id, "open")
            if chunk.standing != schema.SUPERSEDED and self._holds(chunk)
        ]
        lasting = self._meaning("open", 50)
        lines = self._lines([*recent[:6], *lasting], _ITEMS + len(recent[:6]))
        return Part("**Open**", lines, 3, "open task", len(lasting) * (len(lines) >= _ITEMS))

    def _gotchas(self) -> Part:
        chunks = self._meaning("gotchas", 200)
        # A trap that has bitten in several sessions goes before a newer one.
        again = {
            c.claim for c in chunks[:60] if len(evidence.sessions_of(self._index, c.claim)) > 1
        }
        chunks.sort(key=lambda chunk: not chunk.is_human and chunk.claim not in again)
        lines = self._lines(chunks, _ITEMS)
        known = {(c.page, c.heading) if " › " in c.heading else c.id for c in chunks}
        return Part("**Gotchas**", lines, 3, "gotcha", len(known) if len(lines) == _ITEMS else 0)

    def _branch(self, files: list[str]) -> Part:
        chunks = statements.resting_on_files(self._index, files, 60)
        # A page written by hand has no evidence, but it may name the file.
        phrases = ['"' + path.replace('"', " ") + '"' for path in files[:30] if "/" in path]
        naming = matching_chunks(self._index, phrases, 10, CURRENT_CLAIMS)
        chunks += [
            chunk for chunk, _ in naming if chunk not in chunks and chunk.heading != MANIFEST
        ]
        return Part(
            "**About the files changed on this branch**", self._lines(chunks, _ITEMS * 2 // 3), 3
        )

    def _decisions(self) -> Part:
        lines = []
        for page in lookup.latest_pages(self._index, ["decision"], _ITEMS):
            chunks = statements.current_on(self._index, page.id)
            chunks.sort(key=lambda chunk: (chunk.meaning != "lead", chunk.meaning != "decision"))
            said = self._new(c.text + self._mark(c) for c in chunks[:1] if self._holds(c))
            status = " (proposed)" if page.status == "proposed" else ""
            lines.append(": ".join([f"{page.title}{status}", *said]))
        total = lookup.count_current(self._index, "decision")
        return Part("**Standing decisions**", lines, 2.5, "decision", total)

    def _active(self) -> Part:
        lines = []
        for page in lookup.confident_entities(self._index, now_ms() - _ACTIVE_MS, _SESSIONS + 1):
            said = "".join(self._new(self._leads(page)[:1]))
            if said or page.kind != "repo":  # else the brief has opened with it
                named = fold(said).startswith(fold(page.title))
                lines.append(said if named else ": ".join(filter(None, [page.title, said])))
        return Part("**Active entities**", lines, 2)

    def _last_sessions(self) -> Part:
        lines = [f"{_day(page)} {page.title}" for page in self._sessions]
        total = lookup.count_pages(self._index, "session")
        return Part("**Last sessions**", lines, 2, "older session", total)

    def catalog(self) -> list[Part]:
        parts = []
        for page_type, folder in {**FOLDERS, "": "other"}.items():
            if page_type != "session":
                pages = lookup.latest_pages(self._index, [page_type], _TITLES, superseded_too=True)
                total = lookup.count_current(self._index, page_type, superseded_too=True)
                titles = [page.title for page in pages]
                parts.append(
                    Part(f"**Index of {folder}:**", titles, 0.4, "page title", total, " · ")
                )
        return parts

    def _lines(self, chunks: list[ChunkRow], most: int) -> list[str]:
        """One line a claim; but facts filed under one observation's title share a line."""
        pages = lookup.pages_by_id(self._index, [chunk.page for chunk in chunks])
        lines: list[str] = []
        for (page_id, heading), group in groupby(chunks, key=lambda c: (c.page, c.heading)):
            if len(lines) == most:
                break
            page = pages[page_id]
            fresh = list(filter(self._is_news, group))
            fresh = fresh if " › " in heading else fresh[: most - len(lines)]
            self._said.update(fold(chunk.text) for chunk in fresh)
            if " › " in heading and fresh:
                best = sorted(sorted(fresh, key=lambda c: not _TELLS_WHY.search(c.text))[:2])
                facts = "; ".join(chunk.text.rstrip(".") for chunk in best)
                joined = best[0]._replace(text=f"{heading.rpartition(' › ')[2]}: {facts}.")
                lines.append(
                    claim_line(page, joined, min(filter(None, map(self._mark, best)), default=""))
                )
            else:
                lines += [claim_line(page, chunk, self._mark(chunk)) for chunk in fresh]
        return lines


def _day(page: PageRow) -> str:
    return day_of(page.updated) if page.updated else "undated"
