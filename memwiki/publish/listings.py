"""The lists that all pages share: index.md, log.md, and `Pages` on the project's page.

Two pull requests that both changed one would conflict. So they change on the default branch only,
and catch up there with what other branches have brought.
"""

from collections import defaultdict

from memwiki import limits
from memwiki.git.wiki_repository import WikiRepository
from memwiki.index import evidence, lookup
from memwiki.index.database import Index
from memwiki.index.evidence import Record
from memwiki.index.schema import PageRow
from memwiki.privacy.redactor import Redactor
from memwiki.publish.changeset import Changeset
from memwiki.publish.writer import keeps_lists
from memwiki.store.files import scaffold
from memwiki.store.journal import Change
from memwiki.text.dates import day_of
from memwiki.text.encoding import decode
from memwiki.text.prose import sentences
from memwiki.wiki import catalog, heads, ledger
from memwiki.wiki.claim_edits import list_page
from memwiki.wiki.claims import Claim, cite, claim_id
from memwiki.wiki.inert import inert_fragment
from memwiki.wiki.links import href, wikilink
from memwiki.wiki.names import FOLDERS, only_grows
from memwiki.wiki.page import Page


def is_too_large(change: Change) -> bool:
    """Such a file is neither indexed nor committed. Only an import brings one."""
    return not only_grows(change.path) and len(change.new or b"") > limits.PAGE_BYTES


def update_index_and_lists(
    changeset: Changeset, redactor: Redactor, repository: WikiRepository | None, index: Index
) -> None:
    """Bring the index, index.md and log.md in step with the changeset's pages."""
    index.put(change for change in changeset.changes() if not is_too_large(change))
    if keeps_lists(changeset.workspace, repository):
        _put_listing(changeset, _listing(index, redactor, repository))
        log = _current(changeset, catalog.LOG)
        changeset.put(catalog.LOG, catalog.with_log_lines(log, changeset.log))
    elif changeset.withdraws:  # a line must not go on showing what was forgotten
        _renew_lines(changeset, _listing(index, redactor, repository))


def _current(changeset: Changeset, path: str) -> bytes:
    return scaffold()[path] if (data := changeset.read(path)) is None else data


def _listing(
    index: Index, redactor: Redactor, repository: WikiRepository | None
) -> catalog.Listing:
    # The index page is committed, and must not list a page that is not.
    ignored = repository.ignored if repository and catalog.INDEX not in repository.ignored else ()
    lines, cut = {}, set()
    for page_type, folder in FOLDERS.items():
        pages = lookup.for_the_index_page(index, page_type, catalog.PAGES_LISTED + 1)
        if pages[catalog.PAGES_LISTED :]:
            cut.add(folder)
        for page in pages[: catalog.PAGES_LISTED]:
            if page.path not in ignored:
                title, lead = map(redactor.text, (page.title, page.lead))
                lead = "" if page_type == "session" else "".join(sentences(lead)[:1])
                target, lines[target] = catalog.entry(page.path, title, lead)
    return catalog.Listing(lines, frozenset(cut))


def _put_listing(changeset: Changeset, listing: catalog.Listing) -> None:
    text, encoding = decode(_current(changeset, catalog.INDEX))
    changeset.put(catalog.INDEX, encoding.encode(catalog.with_listing(text, listing)))


def _renew_lines(changeset: Changeset, fresh: catalog.Listing) -> None:
    """Renew only the lines of the changeset's pages that are listed already."""
    old = catalog.read_listing(decode(_current(changeset, catalog.INDEX))[0])[0]
    changed = {href(catalog.INDEX, change.path) for change in changeset.changes()}
    lines = {t: fresh.lines.get(t, "") if t in changed else line for t, line in old.lines.items()}
    if lines != old.lines:
        _put_listing(changeset, old._replace(lines={t: line for t, line in lines.items() if line}))


def catch_up_lists(changeset: Changeset, index: Index) -> None:
    """Fill in the log lines and links of what was ingested on other branches, if anything was."""
    if not (waiting := evidence.unlisted(index)):
        return
    by_session: dict[PageRow, list[Record]] = defaultdict(list)
    for record in (record for record in waiting if record.state == "ingested"):
        if session := lookup.page_of_claim(index, record.key[:12]):
            by_session[session].append(record)
    for session, records in by_session.items():
        claims = {claim for record in records for claim in evidence.claims_of(index, record.key)}
        counts, last = (len(records), len(claims)), records[-1]
        line = catalog.session_line(last.at, session.path, session.title, counts, last.editor)
        changeset.log.append(line)
        for record in records:
            for page in lookup.made_by_machine_at(index, record.at):
                _link(changeset, index, page, session, record)
    changeset.append(ledger.LISTED, [ledger.listed_line(record.key for record in waiting)])
    changeset.message = "record in the lists what other branches brought"


def _link(
    changeset: Changeset, index: Index, page: PageRow, session: PageRow, record: Record
) -> None:
    home = _project_page(changeset, index, session.project or index.workspace.project, record)
    if home.path != page.path and not home.why_read_only():
        text = wikilink(page.path, inert_fragment(page.title).replace("`", ""))
        cited = (cite(home.path, session.path, day_of(record.at)),)
        if list_page(home, Claim(claim_id(record.key, text), text, cited)):
            heads.touch(home, record.at, [])


def _project_page(changeset: Changeset, index: Index, name: str, record: Record) -> Page:
    if (path := changeset.resolve(index, name)) and (page := changeset.page(path)):
        return page
    path = changeset.free_path("entity", name)
    keys = heads.required_keys("entity", path, name, record.at, record.key)
    return changeset.create(path, keys, heads.own_keys("entity", "repo"))
