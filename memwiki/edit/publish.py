"""The one way in which a wiki changes: index page, log, journal, commit."""

from functools import partial
from typing import Literal

from memwiki import limits
from memwiki.edit.changeset import Changeset, by_path
from memwiki.edit.writer import Writer
from memwiki.git.wiki_repository import WikiRepository
from memwiki.index import lookup
from memwiki.index.database import Index, with_index
from memwiki.privacy.redactor import Redactor
from memwiki.store import journal
from memwiki.store.files import scaffold
from memwiki.store.journal import Change
from memwiki.text.encoding import decode
from memwiki.text.prose import sentences
from memwiki.wiki import catalog
from memwiki.wiki.names import FOLDERS, only_grows

Commit = Literal["now", "whole", "later", "never"]
"""`whole` is now, with all files or none. After `never`, the files are the user's to commit."""


def publish(
    writer: Writer, changeset: Changeset, index: Index | None = None, commit: Commit = "now"
) -> None:
    """`index` is the one that is open already, if any is."""
    workspace = writer.workspace
    if not writer.has_lock:
        # Whoever holds it keeps what a person saves meanwhile, and so this too.
        for change in changeset.changes():
            journal.write_change(workspace, change)
        writer.notify("Another memwiki is writing to this wiki, so this is yours to commit.")
        return
    if changeset.log:
        listing = partial(add_listings, changeset, writer.configuration.redactor, writer.repository)
        if index:
            index.attempt(listing)
        else:
            with_index(workspace, writer.notify, listing)
    if changes := _in_write_order(changeset):
        if commit != "never":
            usual = [change for change in changes if not is_too_large(change)]
            writer.owe_commit(usual, changeset.message, commit == "whole")
        journal.write_changes(workspace, changes, writer.branch())
    if commit in ("now", "whole"):
        writer.commit()


def add_listings(
    changeset: Changeset, redactor: Redactor, repository: WikiRepository | None, index: Index
) -> None:
    """Bring the index, index.md and log.md in step with the changeset's pages."""
    index.put(change for change in changeset.changes() if not is_too_large(change))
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

    def current(path: str) -> bytes:
        return scaffold()[path] if (data := changeset.read(path)) is None else data

    text, encoding = decode(current(catalog.INDEX))
    listed = catalog.with_listing(text, catalog.Listing(lines, frozenset(cut)))
    changeset.put(catalog.INDEX, encoding.encode(listed))
    changeset.put(catalog.LOG, catalog.with_log_lines(current(catalog.LOG), changeset.log))


def is_too_large(change: Change) -> bool:
    """To be indexed or committed. Only an import brings such a file."""
    return not only_grows(change.path) and len(change.new or b"") > limits.PAGE_BYTES


def _in_write_order(changeset: Changeset) -> list[Change]:
    """So that a write which is cut short, and whose journal is lost, still loses no observation.

    No claim is on disk without its evidence, and none is in the ledger without being on a page.
    """
    changes = by_path(changeset.changes())
    if changeset.withdraws:
        return changes
    return sorted(changes, key=lambda c: (c.is_ledger, not c.path.startswith("sessions/")))
