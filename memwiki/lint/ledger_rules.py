"""Rules that need the ledger: claims that the code or later evidence speaks against."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from memwiki.code.drift import drift_in
from memwiki.edit.wiki_map import CurrentClaim, WikiMap
from memwiki.errors import MemwikiError
from memwiki.lint.findings import Finding
from memwiki.text.encoding import decode
from memwiki.text.lines import split_lines
from memwiki.text.prose import shorten
from memwiki.wiki.catalog import LOG
from memwiki.wiki.chunks import chunks_of, handle_of, page_of_handle
from memwiki.wiki.claims import plain
from memwiki.wiki.forgotten import title_mark
from memwiki.wiki.ledger import FORGOTTEN, read_ledger
from memwiki.wiki.names import LEDGER
from memwiki.wiki.sessions import LOGGED_SESSION


def ledger_findings(wiki: WikiMap, off: Collection[str]) -> Iterator[Finding]:
    files: dict[str, list[str]] = defaultdict(list)
    disputes: dict[str, str] = {}
    marks: set[str] = set()
    behind: dict[str, set[str]] = defaultdict(set)
    sessions: set[str] = set()
    for path in wiki.workspace.walk(LEDGER):
        with suppress(MemwikiError, OSError):
            for entry in read_ledger(wiki.workspace.read(path, walked=True) or b"").entries:
                disputes |= entry.disputed
                marks.update(entry.forgotten)
                if entry.state == FORGOTTEN:
                    sessions.add(f"sessions/{PurePosixPath(path).stem}.md")
                for claim_id in (*entry.added, *entry.confirmed):
                    files[claim_id] += entry.files
                    behind[claim_id].add(entry.key[:12])
    current = {claim.id: (s.path, claim) for s in wiki.pages() for claim in s.claims}
    if marks and "forgotten" not in off:
        yield from _returned(wiki, marks, behind, sessions)
    drift = drift_in(wiki.workspace)
    for claim_id in () if "drifted" in off else files.keys() & current.keys():
        path, claim = current[claim_id]
        if not claim.text.startswith("[[") and (cause := drift(claim.text, files[claim_id])):
            yield Finding(
                path, claim.line, "drifted", f"{cause}: {shorten(plain(claim.text), 100)}"
            )
    for old, new in disputes.items():
        if new in current and (place := _place(wiki, old, current)):
            path, claim = current[new]
            detail = f"later evidence says, in {path}: {shorten(plain(claim.text), 160)}"
            yield Finding(*place, "disputed", detail)


def _returned(
    wiki: WikiMap, marks: set[str], behind: Mapping[str, set[str]], sessions: set[str]
) -> Iterator[Finding]:
    """Git merges some files without asking memwiki. The finding must not repeat the text."""

    def finding(path: str, line: int, mark: str) -> Finding:
        return Finding(path, line, "forgotten", f"this is back; run `memwiki forget {mark}`")

    def mark_of(claim_id: str) -> str:
        keys = behind.get(claim_id, set())
        return claim_id if claim_id in marks else min(keys) if keys and keys <= marks else ""

    for outline in wiki.pages():
        if outline.path in sessions or any(mark_of(claim.id) for claim in outline.claims):
            page = wiki.page(outline.path)
            for block, claim in page.claims():
                is_back = claim.id in marks or not claim.text.startswith("[[")
                if block.machine_claim and is_back and (mark := mark_of(claim.id)):
                    yield finding(outline.path, page.line_of(block), mark)
    for number, line in enumerate(split_lines(decode(wiki.read(LOG) or b"")[0]), 1):
        link = LOGGED_SESSION.search(line)
        if link and link[2] in sessions and (mark := title_mark(link[1])) in marks:
            yield finding(LOG, number, mark)


def _place(
    wiki: WikiMap, handle: str, current: Mapping[str, tuple[str, CurrentClaim]]
) -> tuple[str, int] | None:
    """Where a person's disputed text stands, if they have not changed it."""
    if held := current.get(page_of_handle(handle)):
        path, claim = held
        return (path, claim.line) if handle_of(claim.id, claim.text) == handle else None
    if (path := page_of_handle(handle)) not in wiki.outlines:
        return None
    page = wiki.page(path)
    lines = (page.line_of(c) for c in chunks_of(page.blocks) if handle_of(path, c.text) == handle)
    return next(((path, line) for line in lines), None)
