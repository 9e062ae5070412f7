"""Where each claim of a page came from."""

import os
from functools import cache
from typing import NamedTuple

from memwiki.drift.verdict import CHANGED, DRIFTED
from memwiki.drift.verdicts import ChunkVerdicts
from memwiki.git.wiki_history import added_lines
from memwiki.index import evidence, lookup, schema, statements
from memwiki.index.database import Index
from memwiki.index.schema import PageRow
from memwiki.text.dates import timestamp
from memwiki.wiki.ledger import read_ledger
from memwiki.wiki.sessions import AGENT, without_time


class CitedObservation(NamedTuple):
    observation: str
    title: str
    at: str
    session: str
    editor: str
    commit: str
    passages: list[dict[str, str]]
    """Of a conversation: each one's speaker and text."""


class Reason(NamedTuple):
    claim: str
    text: str
    by_hand: bool
    superseded: bool
    drifted: str
    changed: str
    evidence: list[CitedObservation]
    replaced: list[str]


def _sealed_on(index: Index, page: PageRow) -> set[str]:
    """A claim with a person's note under it is theirs to keep, but is still in its own words."""
    from memwiki.wiki.page import Page  # loads YAML

    written = Page.from_bytes(page.path, index.workspace.read(page.path) or b"")
    return {claim.id for block, claim in written.claims() if block.sealed}


def reasons(index: Index, page: PageRow, claim: str = "") -> list[Reason]:
    """For one claim, or for all of the page."""
    chunks = [c for c in statements.on_page(index, page.id) if claim in ("", c.claim)]
    (verdicts := ChunkVerdicts(index, None)).check(chunks)

    @cache
    def commits(ledger: str) -> dict[str, str]:
        """For each key, the latest commit in which an editor took it in."""
        return {
            entry.key: commit
            for commit, lines in added_lines(index.workspace.wiki, ledger)
            for entry in read_ledger(os.fsencode("\n".join(lines))).entries
            if entry.editor
        }

    def source(claim: str, record: evidence.Record) -> CitedObservation:
        entry = statements.of_claim(index, record.key[:12])
        session = lookup.page_of_claim(index, record.key[:12])
        title = "".join(without_time(chunk.heading) for chunk in entry[:1])
        commit, path = commits(record.file).get(record.key, ""), session.path if session else ""
        quoted = evidence.quoted_by(index, claim, record.key)
        chunks = (chunk for passage in quoted for chunk in statements.of_claim(index, passage))
        said = [
            {"speaker": chunk.meaning.replace("status", AGENT).lower(), "text": chunk.text}
            for chunk in chunks
        ]
        return CitedObservation(
            record.key, title, timestamp(record.at), path, record.editor, commit, said
        )

    def text_of(claim: str) -> str:
        return " ".join(c.text for c in statements.of_claim(index, claim))

    found = []
    untouched = _sealed_on(index, page) if any(c.is_human and c.claim for c in chunks) else ()
    for chunk in chunks:
        records = (evidence.record_of(index, key) for key in evidence.keys_of(index, chunk.claim))
        verdict = verdicts.of(chunk)
        found.append(
            Reason(
                chunk.claim,
                chunk.text,
                bool(chunk.is_human) and chunk.claim not in untouched,
                chunk.standing == schema.SUPERSEDED,
                verdict.cause if verdict.level == DRIFTED else "",
                verdict.cause if verdict.level == CHANGED else "",
                [source(chunk.claim, record) for record in records if record],
                [text_of(old) or old for old in evidence.replaced_by(index, chunk.claim)],
            )
        )
    return found
