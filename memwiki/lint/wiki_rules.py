"""Rules that look across pages, or need the ledger or git's history."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from os.path import relpath
from pathlib import Path

from memwiki.errors import MemwikiError
from memwiki.git.wiki_repository import WikiRepository
from memwiki.index.outlines import OF_ALL, CurrentClaim, Outline
from memwiki.index.side_cache import outline_cache
from memwiki.lint.findings import Finding
from memwiki.publish.missing_claims import missing_claims
from memwiki.publish.wiki_map import WikiMap
from memwiki.rules.instruction_files import InstructionFiles, Line
from memwiki.store.pinned_imports import Importer
from memwiki.store.workspace import Workspace, is_page
from memwiki.text.dates import DAY_MS, minute_of
from memwiki.text.encoding import decode
from memwiki.text.likeness import similar_titles
from memwiki.text.lines import split_lines
from memwiki.text.prose import shorten
from memwiki.text.words import fold
from memwiki.wiki.body import DROPPED_RULES, is_under
from memwiki.wiki.catalog import LOG
from memwiki.wiki.chunks import IN_A_FILE, chunks_of, handle_of, page_of_handle
from memwiki.wiki.claims import digest, plain
from memwiki.wiki.forgotten import titles_back_in
from memwiki.wiki.ledger import (
    FORGOTTEN,
    LISTED,
    Entry,
    Missing,
    in_order,
    listed_in,
    read_ledger,
    rests_in,
)
from memwiki.wiki.links import should_resolve
from memwiki.wiki.names import LEDGER, NOTES, session_page_of, stem_of

_STALE_DAYS = 90


def link_findings(
    wiki: WikiMap, projects: Collection[str], unlisted: set[str]
) -> Iterator[Finding]:
    """A page with one of the `unlisted` claims gets its link on the default branch."""
    linked: set[str] = set()
    known: dict[tuple[str, str, bool], tuple[list[str], list[str]]] = {}
    for outline in wiki.outlines.values():
        saves_orphans = is_page(outline.path) and outline.type != "session" and not outline.redirect
        folder = outline.path.rpartition("/")[0]
        for link in wiki.checked_links(outline):
            if (asked := (folder, link.target, link.is_wikilink)) not in known:
                found = wiki.targets.resolve(outline.path, link)
                known[asked] = found, wiki.targets.namesakes(link) or found
            leads_to, found = known[asked]
            if saves_orphans and link.target:
                linked.update(path for path in leads_to if path != outline.path)
            if len(found) == 1:
                continue
            shown = shorten(f"[[{link.target}]]" if link.is_wikilink else link.target, 120)
            if found:
                detail = f"{shown} may mean {' or '.join(found[:4])}"
                yield Finding(outline.path, link.line, "ambiguous_link", detail)
            elif link.is_citation:
                yield Finding(outline.path, link.line, "dead_citation", f"{shown} does not exist")
            elif should_resolve(outline.path, link):
                detail = f"{shown} leads to no page or file"
                yield Finding(outline.path, link.line, "broken_link", detail)
    homes = {fold(project) for project in (*projects, NOTES)}
    for outline in wiki.knowledge():
        # The project's own page is where reading starts, as do notes and files at the wiki's top.
        is_start = "/" not in outline.path or fold(outline.title) in homes or outline.is_pinned
        if outline.path not in linked and not is_start and unlisted.isdisjoint(outline.ids):
            yield Finding(outline.path, 1, "orphan", "no other page links here")


def name_findings(wiki: WikiMap) -> Iterator[Finding]:
    first_with_id: dict[str, str] = {}
    for outline in wiki.pages():
        first = first_with_id.setdefault(outline.id.upper(), outline.path)
        if outline.id and first != outline.path:
            yield Finding(outline.path, outline.id_line, "duplicate_id", f"{first} has the same id")
    first_with_name: dict[str, Outline] = {}
    by_type: dict[str, dict[str, str]] = defaultdict(dict)
    for outline in wiki.knowledge():
        by_type[outline.type or outline.path.rpartition("/")[0]][outline.path] = outline.title
        names = dict.fromkeys(map(fold, [outline.title, stem_of(outline.path), *outline.names]))
        others = [(n, first_with_name.setdefault(n, outline)) for n in names if outline.type]
        if clash := next(((n, other) for n, other in others if other.type != outline.type), None):
            detail = f"“{clash[0]}” also names the {clash[1].type} {clash[1].path}"
            yield Finding(outline.path, outline.title_line, "duplicate_name", detail)
    for pair in _similar(wiki, list(by_type.values())):
        outline, other = (wiki.outlines[path] for path in pair)
        detail = f"“{outline.title}” is like “{other.title}” in {other.path}"
        yield Finding(outline.path, outline.title_line, "fuzzy_duplicate", detail)


def _similar(wiki: WikiMap, titles: list[dict[str, str]]) -> list[list[str]]:
    """Comparing all titles is slow, and an edit seldom changes one."""
    cache, basis = outline_cache(wiki.workspace), digest(ascii(titles))
    with suppress(KeyError, ValueError):
        kept = json.loads(cache.get([OF_ALL])[OF_ALL])
        return list(kept[basis])
    pairs = [list(pair) for of_a_type in titles for pair in similar_titles(of_a_type)]
    if wiki.may_cache:
        cache.put({OF_ALL: json.dumps({basis: pairs}).encode()})
    return pairs


def stale_findings(wiki: WikiMap, now: int) -> Iterator[Finding]:
    for page in wiki.pages():
        if page.updated is None or page.confidence is None or page.redirect:
            continue
        if page.confidence < 0.5 and (days := (now - page.updated) // DAY_MS) >= _STALE_DAYS:
            detail = f"{days} days old, with confidence {page.confidence:g}"
            yield Finding(page.path, page.updated_line, "stale", detail)


def import_findings(wiki: WikiMap) -> Iterator[Finding]:
    workspace, is_personal = wiki.workspace, wiki.workspace.is_global
    for outline in wiki.pages():
        if not outline.imports:
            continue
        # A personal page is read in many projects, and its `@project/…` need not be in each.
        wanted = [i for i in outline.imports if not (is_personal and "project/" in i.target)]
        importer = Importer(None if is_personal else workspace, every_condition=True)
        for found in importer.follow(workspace.wiki / outline.path, wanted, trusted=is_personal):
            if found.problem:
                yield Finding(outline.path, found.line, "broken_import", found.problem)


def ledgers_of(workspace: Workspace) -> dict[str, list[Entry]]:
    found = {}
    for path in workspace.walk(LEDGER):
        with suppress(MemwikiError, OSError):
            found[path] = read_ledger(workspace.read(path, walked=True) or b"").entries
    return found


def unlisted_claims(workspace: Workspace, ledgers: Mapping[str, list[Entry]]) -> set[str] | None:
    """Give those that other branches brought, or None if the shared lists lack no observation."""
    waiting = [entry for entries in ledgers.values() for entry in entries if entry.unlisted]
    listed = listed_in(workspace.read(LISTED)) if waiting else ()
    waiting = [entry for entry in waiting if entry.key not in listed]
    return {claim for entry in waiting for claim in entry.added} if waiting else None


def ledger_findings(
    wiki: WikiMap, ledgers: Mapping[str, list[Entry]], off: Collection[str]
) -> Iterator[Finding]:
    disputes: dict[tuple[str, str], tuple[str, Entry]] = {}
    marks: set[str] = set()
    behind: dict[str, set[str]] = defaultdict(set)
    for ledger, entries in ledgers.items():
        for entry in entries:
            disputes |= dict.fromkeys(entry.disputed.items(), (ledger, entry))
            marks.update(entry.forgotten)
            for claim_id in (*entry.added, *entry.confirmed):
                behind[claim_id].add(entry.key[:12])
    current = {c.id: (page.path, c) for page in wiki.pages() if disputes for c in page.claims}
    if marks and "forgotten" not in off:
        yield from _forgotten_that_is_back(wiki, marks, behind, ledgers_with_forgotten(ledgers))
    files = InstructionFiles(wiki.workspace)
    for (old, new), evidence in disputes.items():
        if new in current and old.startswith(IN_A_FILE) and (line := files.by_handle.get(old)):
            yield _disputed_instruction(wiki, line, *evidence, current[new][1])
        elif new in current and (place := _disputed_place(wiki, old, current)):
            path, claim = current[new]
            detail = f"later evidence says, in {path}: {shorten(plain(claim.text), 160)}"
            yield Finding(*place, "disputed", detail)


def _disputed_instruction(
    wiki: WikiMap, line: Line, ledger: str, entry: Entry, claim: CurrentClaim
) -> Finding:
    file = Path(relpath(wiki.workspace.root / line.file, wiki.workspace.wiki)).as_posix()
    session = wiki.page(session_page_of(ledger))
    passages = entry.quoted.get(claim.id, "").split()
    said = " ".join(
        plain(one.text).replace("**", "", 2) for _, one in session.claims() if one.id in passages
    )
    quote = f": “{shorten(said, 200)}”" if said else "."
    wording = shorten(plain(claim.text), 300)
    wording = wording.replace("`", "") if line.is_code else wording
    detail = f"{session.path} speaks against this line{quote} Proposed wording: {wording}"
    return Finding(file, line.number, "disputed", detail)


def ledgers_with_forgotten(ledgers: Mapping[str, list[Entry]]) -> list[str]:
    return [path for path, lines in ledgers.items() if any(e.state == FORGOTTEN for e in lines)]


def _forgotten_that_is_back(
    wiki: WikiMap, marks: set[str], behind: Mapping[str, set[str]], ledgers: list[str]
) -> Iterator[Finding]:
    """Git merges some files without asking memwiki. The finding must not repeat the text."""

    def finding(path: str, line: int, mark: str) -> Finding:
        return Finding(path, line, "forgotten", f"this is back; run `memwiki forget {mark}`")

    def mark_of(claim_id: str) -> str:
        keys = behind.get(claim_id, set())
        return claim_id if claim_id in marks else min(keys) if keys and keys <= marks else ""

    sessions = {session_page_of(path) for path in ledgers}
    for outline in wiki.pages():
        if outline.path in sessions or any(mark_of(claim.id) for claim in outline.claims):
            page = wiki.page(outline.path)
            for block, claim in page.claims():
                is_back = claim.id in marks or not claim.text.startswith("[[")
                if block.machine_claim and is_back and (mark := mark_of(claim.id)):
                    yield finding(outline.path, page.line_of(block), mark)
    log = decode(wiki.read(LOG) or b"")[0]
    back = titles_back_in(log, ledgers, wiki.read)
    for number, line in enumerate(split_lines(log) if back else (), 1):
        yield from (finding(LOG, number, mark) for link, mark in back.items() if link in line)


def _disputed_place(
    wiki: WikiMap, handle: str, current: Mapping[str, tuple[str, CurrentClaim]]
) -> tuple[str, int] | None:
    """Find where a person's disputed text stands, if they have not changed it."""
    if held := current.get(page_of_handle(handle)):
        path, claim = held
        return (path, claim.line) if handle_of(claim.id, claim.text) == handle else None
    if (path := page_of_handle(handle)) not in wiki.outlines:
        return None
    page = wiki.page(path)
    standing = (
        chunk
        for chunk in chunks_of(page.blocks)
        if not chunk.is_superseded and not is_under(chunk.section, DROPPED_RULES)
    )
    lines = (page.line_of(c) for c in standing if handle_of(path, c.text) == handle)
    return next(((path, line) for line in lines), None)


def returned_findings(wiki: WikiMap, claims: set[str]) -> Iterator[Finding]:
    detail = "this was deleted, and a merge or a rebase brought it back; try `lint --fix`"
    for outline in wiki.pages() if claims else ():
        for claim in claims.intersection(outline.sealed):
            yield Finding(outline.path, outline.sealed[claim], "returned", detail)


def parted_findings(
    wiki: WikiMap, repository: WikiRepository | None, ledgers: Mapping[str, list[Entry]]
) -> Iterator[Finding]:
    present = {claim for outline in wiki.pages() for claim in outline.ids}
    suspects: dict[str, Missing] = {}
    places: dict[str, tuple[str, int]] = {}
    for path, entries in ledgers.items() if repository else ():
        page = session_page_of(path)
        for entry, missing in _missing(entries, present, page in wiki.files):
            suspects[entry.key] = missing
            places[entry.key] = page if page in wiki.files else path, entry.at
    found = missing_claims(repository, suspects)
    for key in found.lost_by_git | found.cause_unknown:
        page, at = places[key]
        lacking = "its evidence" if suspects[key].entry else "its claims"
        command = "memwiki ingest --redo" if key in found.cause_unknown else "memwiki ingest"
        detail = (
            f"the ledger has the observation of {minute_of(at)} UTC, but {lacking} never reached "
            f"this branch; `{command}` takes it again"
        )
        yield Finding(page, 1, "parted", detail)


def _missing(
    entries: list[Entry], present: Collection[str], has_page: bool
) -> Iterator[tuple[Entry, Missing]]:
    """Find what `evidence.missing_from_pages` finds in the index, which lint does without."""
    claims: dict[str, list[str]] = {}
    for claim, key in rests_in(entries):
        claims.setdefault(key, []).append(claim)
    may_be_knowledge = {e.key for e in entries if (e.quoted if e.source else e.files)}
    for key, entry in {entry.key: entry for entry in in_order(entries)}.items():
        own = claims.get(key, []) if key in may_be_knowledge else []
        gone = [] if any(claim in present for claim in own) else own
        missing = Missing(has_page and key[:12] not in present, gone)
        if entry.state == "ingested" and any(missing):
            yield entry, missing
