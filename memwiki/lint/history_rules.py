"""Rules that compare the pages and the ledger with git's history."""

from collections.abc import Collection, Iterator, Mapping

from memwiki.git.wiki_repository import WikiRepository
from memwiki.lint.findings import Finding
from memwiki.publish.parted import parted
from memwiki.publish.wiki_map import WikiMap
from memwiki.text.dates import minute_of
from memwiki.wiki.ledger import Entry, Missing, in_order, rests_in
from memwiki.wiki.names import session_page_of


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
    found = parted(repository, suspects)
    for key in found.surely | found.perhaps:
        page, at = places[key]
        lacking = "its evidence" if suspects[key].entry else "its claims"
        command = "memwiki ingest --redo" if key in found.perhaps else "memwiki ingest"
        detail = (
            f"the ledger has the observation of {minute_of(at)} UTC, but {lacking} never reached "
            f"this branch; `{command}` takes it again"
        )
        yield Finding(page, 1, "parted", detail)


def _missing(
    entries: list[Entry], present: Collection[str], has_page: bool
) -> Iterator[tuple[Entry, Missing]]:
    """As `evidence.missing_from_pages` finds them in the index, which lint does without."""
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
