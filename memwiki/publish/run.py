"""The one way in which a wiki changes: index page, log, journal, commit."""

from contextlib import ExitStack
from functools import partial
from typing import Literal

from memwiki.index.database import Index, open_index
from memwiki.publish.changeset import Changeset, by_path
from memwiki.publish.listings import catch_up_lists, is_too_large, update_index_and_lists
from memwiki.publish.writer import Writer
from memwiki.store import journal
from memwiki.store.journal import Change

CommitMode = Literal["now", "whole", "later", "never"]
"""`whole` is now, with all files or none. After `never`, the files are the user's to commit."""


def publish(
    writer: Writer, changeset: Changeset, index: Index | None = None, commit: CommitMode = "now"
) -> None:
    """`index` is the one that is open already, if any is."""
    workspace = writer.workspace
    if not writer.has_lock:
        # Whoever holds it keeps what a person saves meanwhile, and so this too.
        for change in changeset.changes():
            journal.write_change(workspace, change)
        writer.notify("Another memwiki is writing to this wiki, so this is yours to commit.")
        return
    with ExitStack() as opened:
        if changeset.log and not index:
            index = opened.enter_context(open_index(workspace, writer.notify))
        _write(writer, changeset, index, commit)
        if index and changeset.log and commit in ("now", "whole"):
            publish_catching_up(writer, index)


def _write(writer: Writer, changeset: Changeset, index: Index | None, commit: CommitMode) -> None:
    workspace = writer.workspace
    if index and changeset.log:
        redactor = writer.configuration.redactor
        index.attempt(partial(update_index_and_lists, changeset, redactor, writer.repository))
    if changes := _in_write_order(changeset):
        if commit != "never":
            usual = [change for change in changes if not is_too_large(change)]
            writer.owe_commit(usual, changeset.message, commit == "whole")
        journal.write_changes(workspace, changes, writer.branch())
    if commit in ("now", "whole"):
        writer.commit()


def publish_catching_up(writer: Writer, index: Index) -> None:
    """Catch up in a commit of its own, which no `undo` takes back."""

    def filled(index: Index) -> Changeset:
        catch_up_lists(changeset := Changeset(writer.workspace), index)
        return changeset

    if writer.keeps_lists and (changeset := index.attempt(filled)).message:
        _write(writer, changeset, index, "now")


def _in_write_order(changeset: Changeset) -> list[Change]:
    """A write that is cut short, and whose journal is lost, must still lose no observation.

    No claim is on disk without its evidence, and none is in the ledger without being on a page.
    """
    changes = by_path(changeset.changes())
    if changeset.withdraws:
        return changes
    return sorted(changes, key=lambda c: (c.is_ledger, not c.path.startswith("sessions/")))
