"""Revert memwiki's last commit as a new one, keeping what people have written since."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memwiki.curate.revert import PageEdit, edits_in, left_by_hand, revert
from memwiki.edit.changeset import Changeset
from memwiki.edit.publish import publish
from memwiki.edit.wiki_map import WikiMap
from memwiki.edit.writer import Writer, writing
from memwiki.errors import MemwikiError, Notify
from memwiki.git.wiki_repository import WikiRepository
from memwiki.index.database import open_index
from memwiki.store.workspace import Workspace
from memwiki.text.dates import now_ms
from memwiki.text.encoding import text_in
from memwiki.wiki.catalog import LOG, log_line
from memwiki.wiki.ledger import Entry, read_ledger
from memwiki.wiki.names import LEDGER


class Undone(NamedTuple):
    commit: str
    subject: str
    observations: int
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
        commit, message = _last_change(workspace, repository)
        _refuse_past_forget(workspace, repository, commit)
        subject = message.partition("\n")[0].removeprefix("memwiki: ")
        original = repository.before_amending(commit)
        moves = bool(re.search(r"(?m)^(?:- )?memwiki: (?:rename|merge) ", message))
        entries = list(_entries_in(repository, original))
        added = {claim for entry in entries for claim in entry.added}
        wiki = WikiMap(changeset := Changeset(workspace), notify)
        if re.search(r"(?m)^(?:- )?memwiki: (?:remember|import) ", message):
            _refuse_persons_text(wiki, repository, original, subject)
        broken = _broken_links(wiki)
        staying = _revert_pages(wiki, edits_in(repository, original, moves=moves), added)
        changeset.message = f"memwiki: undo “{subject}”\n\nUndoes: {commit}"
        changeset.withdraws = True
        changeset.log = [log_line(now_ms(), f"undo {commit[:7]}: {subject}")]
        with open_index(workspace, notify) as index:
            revisions = index.attempt(lambda _: [changeset.revise(index, e.key) for e in entries])
            for entry, revision in zip(entries, revisions, strict=True):
                _mark_undone(revision, entry, staying)
            publish(writer, changeset, index)
        for path, target in sorted(_broken_links(wiki) - broken):
            notify(f"{path} links to {target}, which is now gone.")
    return Undone(commit, subject, sum(bool(entry.editor) for entry in entries), writer)


def _last_change(workspace: Workspace, repository: WikiRepository) -> tuple[str, str]:
    """The latest of memwiki's commits that is no undo and has not been undone."""
    # The log also knows of an undo that was committed by hand.
    undone = set(re.findall(r"(?m)^[-*] [\d-]+ [\d:]+ undo (\w{7}):", text_in(workspace.read(LOG))))
    for commit, message in repository.own_commits():
        undone.update(earlier := re.findall(r"(?m)^Undoes: (\w{7})", message))
        if not earlier and commit[:7] not in undone and not message.startswith("memwiki: record "):
            return commit, message
    raise MemwikiError("There is no change of memwiki's to undo on this branch.")


def _refuse_past_forget(workspace: Workspace, repository: WikiRepository, commit: str) -> None:
    """The log tells, also of one that a teammate made or that was committed by hand."""
    now, before = (
        set(re.findall(r"(?m)^[-*] [\d-]+ [\d:]+ forget .*\)", text_in(log)))
        for log in (workspace.read(LOG), repository.file_at(f"{commit}^", LOG))
    )
    if now - before:
        raise MemwikiError(
            "undo stops at a `forget`, since going further back could restore what was forgotten."
            "\nIf you do want it back, use `git revert`."
        )


def _refuse_persons_text(
    wiki: WikiMap, repository: WikiRepository, commit: str, subject: str
) -> None:
    if paths := list(left_by_hand(wiki, repository, commit)):
        more = f" and {len(paths) - 1:,} more" * (len(paths) > 1)
        raise MemwikiError(
            f"“{subject}” wrote a person's text ({paths[0]}{more}), which undo never removes.\n"
            f"Use `memwiki forget` with its words or page, or `git revert {commit[:7]}`."
        )


def _revert_pages(wiki: WikiMap, edits: list[PageEdit], added: set[str]) -> set[str]:
    """Gives the added claims that stay, because a person has made them their own."""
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


def _entries_in(repository: WikiRepository, commit: str) -> Iterator[Entry]:
    for path in repository.paths_in(commit):
        if path.startswith(LEDGER):
            before, after = (
                read_ledger(repository.file_at(revision, path) or b"").entries
                for revision in (f"{commit}^", commit)
            )
            yield from (entry for entry in after if entry not in before)


def _mark_undone(revision: Entry, entry: Entry, staying: set[str]) -> None:
    revision.added += entry.removed
    revision.removed += [c for c in (*entry.added, *entry.confirmed) if c not in staying]
    revision.dismissed |= dict.fromkeys(entry.dismissed, "")
    if entry.editor:  # the other lines only moved evidence about
        revision.state = "undone"
