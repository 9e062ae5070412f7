"""Revert memwiki's last commit as a new one, keeping what people have written since."""

from typing import NamedTuple

from memwiki.curate.last_change import last_change
from memwiki.curate.revert import PageEdit, drop_second_copies, edits_in, left_by_hand, revert
from memwiki.errors import MemwikiError, Notify
from memwiki.git.own_commits import FOLD
from memwiki.git.wiki_repository import WikiRepository
from memwiki.index.database import open_index
from memwiki.index.personal_notes import personal_rules
from memwiki.publish.changeset import Changeset
from memwiki.publish.relink import unlist
from memwiki.publish.run import publish
from memwiki.publish.wiki_map import WikiMap
from memwiki.publish.writer import Writer, writing
from memwiki.store.workspace import Workspace
from memwiki.text.dates import now_ms
from memwiki.wiki.catalog import log_line
from memwiki.wiki.forgotten import has_forgotten_since
from memwiki.wiki.ledger import Entry
from memwiki.wiki.names import LEDGER


class Undone(NamedTuple):
    commit: str
    subject: str
    observations: int
    """So many wait for `ingest --redo`."""
    writer: Writer


def undo(workspace: Workspace, notify: Notify) -> Undone:
    with writing(workspace, "undo", notify) as writer:
        repository = writer.repository
        if repository is None:
            raise MemwikiError("undo works from git's history, and this wiki is not in git.")
        if doing := repository.unfinished():
            raise MemwikiError(f"Finish or abort {doing} first.")
        if writer.has_uncommitted_changes():
            raise MemwikiError(
                "memwiki's last change is not committed.\nCommit it first, or discard it with git."
            )
        commit, original, change, entries = last_change(workspace, repository)
        _refuse_past_forget(workspace, repository, commit)
        if FOLD in change.verbs:
            raise MemwikiError(
                f"`sync` folded your last changes into {commit[:7]}, which undo does not take "
                "apart.\nDelete the claims, or use `memwiki forget`."
            )
        is_ingest = bool(change.verbs & {"ingest", "read"})
        added = {claim for entry in entries for claim in entry.added}
        wiki = WikiMap(changeset := Changeset(workspace), notify)
        if change.verbs & {"remember", "import", "decide"}:
            _refuse_persons_text(wiki, repository, original, change.subject)
        broken, files = _broken_links(wiki), set(wiki.files)
        edits = edits_in(repository, original, moves=bool(change.verbs & {"rename", "merge"}))
        staying = _revert_pages(wiki, edits, added)
        drop_second_copies(wiki, edits)
        unlist(wiki, files - wiki.files)
        changeset.message = f"undo “{change.subject}”\n\nUndoes: {change.name}"
        changeset.withdraws = True
        changeset.log = [log_line(now_ms(), f"undo {change.name}: {change.subject}")]
        with open_index(workspace, notify) as index:
            revisions = index.attempt(lambda _: [changeset.revise(index, e.key) for e in entries])
            for entry, revision in zip(entries, revisions, strict=True):
                _mark_undone(revision, entry, staying)
            publish(writer, changeset, index)
            if is_ingest and personal_rules(index).rules:
                notify("Your personal rules stay. `memwiki forget --scope user` removes one.")
        for path, target in sorted(_broken_links(wiki) - broken):
            notify(f"{path} links to {target}, which is now gone.")
    # A recheck's evidence is lines of code, which no ingest reads.
    waiting = sum(bool(entry.editor) for entry in entries) if is_ingest else 0
    return Undone(commit, change.subject, waiting, writer)


def _refuse_past_forget(workspace: Workspace, repository: WikiRepository, commit: str) -> None:
    """The ledger tells, also of one that a teammate made or that was committed by hand."""
    changed = {*repository.paths_in(f"{commit}^", "HEAD"), *repository.paths_in(commit)}
    for path in (p for p in {*changed, *repository.uncommitted()} if p.startswith(LEDGER)):
        now = workspace.read(path)
        if has_forgotten_since(None, now) and has_forgotten_since(
            repository.file_at(f"{commit}^", path), now
        ):
            raise MemwikiError(
                "undo stops at a `forget`, since going further back could restore what was "
                f"forgotten.\nIf you do want it back, use `{workspace.git} revert`."
            )


def _refuse_persons_text(
    wiki: WikiMap, repository: WikiRepository, commit: str, subject: str
) -> None:
    if paths := list(left_by_hand(wiki, repository, commit)):
        more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
        way = "`memwiki forget` with its words or page"
        way = "`memwiki rules --keep` or `--drop`" if subject.startswith("decide") else way
        raise MemwikiError(
            f"“{subject}” wrote a person's text ({paths[0]}{more}), which undo never removes.\n"
            f"Use {way}, or `{wiki.workspace.git} revert {commit[:7]}`."
        )


def _revert_pages(wiki: WikiMap, edits: list[PageEdit], added: set[str]) -> set[str]:
    """Give the added claims that stay, because a person has made them their own."""
    sessions = [edit for edit in edits if edit.after and edit.after.type == "session"]
    for edit in edits:
        if edit not in sessions:
            revert(wiki, edit)
    knowledge = [outline for outline in wiki.pages() if outline.type != "session"]
    staying = {claim.id for outline in knowledge for claim in outline.claims} & added
    cited, cited_anew = set[str](), set[str]()
    for outline in knowledge:
        lines = {claim.line for claim in outline.claims if claim.id in staying}
        for link in (link for link in outline.links if link.is_citation):
            found = wiki.targets.resolve(outline.path, link)
            cited.update(found)
            cited_anew.update(found if link.line in lines else ())
    for edit in sessions:
        if edit.after and edit.after.path not in (cited_anew if edit.before else cited):
            revert(wiki, edit)
    return staying


def _broken_links(wiki: WikiMap) -> set[tuple[str, str]]:
    return {
        (outline.path, link.target)
        for outline in wiki.pages()
        for link in outline.links
        if not wiki.targets.resolve(outline.path, link)
    }


def _mark_undone(revision: Entry, entry: Entry, staying: set[str]) -> None:
    revision.added += entry.removed
    revision.removed += [c for c in (*entry.added, *entry.confirmed) if c not in staying]
    revision.dismissed |= dict.fromkeys(entry.dismissed, "")
    if entry.editor:  # the other lines only moved evidence about
        revision.state = "undone"
