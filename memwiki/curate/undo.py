"""Revert memwiki's last commit as a new one, keeping what people have written since."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memwiki.curate.last_change import last_change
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
from memwiki.store.workspace import Workspace, is_page
from memwiki.text.dates import now_ms
from memwiki.wiki.body import Block
from memwiki.wiki.catalog import log_line
from memwiki.wiki.forgotten import has_forgotten_since
from memwiki.wiki.heads import BY_MACHINE, MACHINE_KEYS
from memwiki.wiki.ledger import Entry
from memwiki.wiki.merge.three_way import merge_page
from memwiki.wiki.names import LEDGER
from memwiki.wiki.page import Page

_LINK = re.compile(r"\[\[.*?\]\]|\]\(.*?\)|\]:.*|(?:href|src)=\S+")
_WRITTEN_KEYS = MACHINE_KEYS | {"tags", "redirect"}


class Undone(NamedTuple):
    commit: str
    subject: str
    observations: int
    """So many wait for `ingest --redo`."""
    writer: Writer


class PageEdit(NamedTuple):
    """A side is None where the page was not there, before or after the commit."""

    before: Page | None
    after: Page | None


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
        edits = _edits_in(repository, original, moves=bool(change.verbs & {"rename", "merge"}))
        # The ledger goes on naming what a person deleted, which keeps it out of a redo.
        deleted = added.difference(*(page.sealed for page in wiki.pages()))
        staying = _revert_pages(wiki, edits, added) | deleted
        _drop_second_copies(wiki, edits)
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
    if paths := list(_left_by_hand(wiki, repository, commit)):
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
            _revert(wiki, edit)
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
            _revert(wiki, edit)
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


def _edits_in(repository: WikiRepository, commit: str, *, moves: bool) -> list[PageEdit]:
    """List what memwiki did in a commit, less what can be told to be a person's."""
    old, new = _versions(repository, commit)
    edits = list(_paired(old, new))
    if moves:
        edits = [edit for edit in edits if edit.before and edit.after]
        _drop_new_text(list(old.values()), list(new.values()))
    else:
        edits = [edit for edit in edits if _is_the_machines(edit)]
        for before, after in edits:
            if after:
                _drop_persons_changes(before or Page(after.path, ""), after)
    return edits


def _left_by_hand(wiki: WikiMap, repository: WikiRepository, commit: str) -> Iterator[str]:
    """List the pages on which a commit's changes to a person's text still stand."""

    def text(page: Page | None) -> set[str]:
        if page is None:
            return set()
        is_persons = page.head.word("authored_by") not in BY_MACHINE
        blocks = (b for b in page.blocks if b.is_human or (is_persons and b.kind == "heading"))
        return {block.source.strip() for block in blocks}

    for before, after in _paired(*_versions(repository, commit)):
        if after and (data := wiki.read(path := _path_now(wiki, after))) is not None:
            old, new, now = text(before), text(after), text(Page.from_bytes(path, data))
            if (new - old) & now or old - new - now:
                yield path


def _revert(wiki: WikiMap, edit: PageEdit) -> None:
    """Take a commit's changes out of a page, wherever that stands now."""
    before, after = edit
    if after is None:
        if before and wiki.read(before.path) is None:
            wiki.put(before.path, before.to_bytes())
        return
    path = _path_now(wiki, after)
    if (now := wiki.read(path)) is None:
        return
    made = after.to_bytes()
    if now != made and (problem := Page.from_bytes(path, now).why_read_only()):
        raise wiki.unwritable(path, problem)
    if before is None and now == made:
        wiki.put(path, None)
        return
    if before is None:  # of a page that the commit made, only what a person added is left
        before = Page.from_bytes(after.path, made)
        for block in [block for block in before.blocks if block.machine_claim]:
            before.remove_with_headings(block)
    data = merge_page(path, made, now, before.to_bytes(), prefer_ours=True).data
    if before.path != after.path == path:
        if before.path in wiki.files:
            raise MemwikiError(f"{path} cannot move back to {before.path}. Rename that page first.")
        wiki.put(path, None)
        path = before.path
    wiki.put(path, data)


def _drop_second_copies(wiki: WikiMap, edits: list[PageEdit]) -> None:
    """A claim that a person has built on stays where it is, and so does not also move back."""
    paths = {page.path for edit in edits for page in edit if page and page.path in wiki.files}
    pages = [wiki.page(path) for path in sorted(paths)]
    held = {c.id: page for page in pages for b, c in page.claims() if not b.machine_claim}
    for page in pages:
        twins = [
            b for b, c in page.claims() if b.machine_claim and held.get(c.id, page) is not page
        ]
        for block in twins:
            page.remove_with_headings(block)
        if twins:
            wiki.put(page.path, page.to_bytes())


def _versions(repository: WikiRepository, commit: str) -> tuple[dict[str, Page], dict[str, Page]]:
    paths = [path for path in repository.paths_in(commit) if is_page(path) and path[0] != "."]
    old, new = (
        {
            path: Page.from_bytes(path, data)
            for path in paths
            if (data := repository.file_at(revision, path)) is not None
        }
        for revision in (f"{commit}^", commit)
    )
    return old, new


def _paired(old: dict[str, Page], new: dict[str, Page]) -> Iterator[PageEdit]:
    """Pair them by path, or by id where the commit moved a page."""
    gone = [page for path, page in old.items() if path not in new]
    for path, page in new.items():
        moved = [p for p in gone if path not in old and p.head.text("id") == page.head.text("id")]
        gone = [p for p in gone if p not in moved[:1]]
        yield PageEdit(moved[0] if moved else old.get(path), page)
    yield from (PageEdit(page, None) for page in gone)


def _path_now(wiki: WikiMap, page: Page) -> str:
    """A person may have renamed the file since."""
    if page.path in wiki.files or not (page_id := page.head.text("id")):
        return page.path
    return next((outline.path for outline in wiki.pages() if outline.id == page_id), page.path)


def _is_the_machines(edit: PageEdit) -> bool:
    """Only `mv` renames pages, or makes or deletes a person's."""
    before, after = edit
    if before and after:
        return before.path == after.path
    if before and any(block.is_human for block in before.blocks):
        return False
    return any(page.head.word("authored_by") in BY_MACHINE for page in edit if page)


def _drop_persons_changes(before: Page, after: Page) -> None:
    """Left out of both versions, a change is no part of the difference that gets reverted."""
    changed = [(before, _by_hand(before, after)), (after, _by_hand(after, before))]
    for page, blocks in changed:
        for block in blocks:
            page.remove(block)
    for key in {*before.head.values, *after.head.values}:
        is_persons = key not in _WRITTEN_KEYS or (key == "title" and before.head.text(key))
        if is_persons and before.head.entry(key) != after.head.entry(key):
            for page in (before, after):
                if key in page.head.values:
                    page.head = page.head.with_entry(key, "")


def _by_hand(page: Page, other: Page) -> list[Block]:
    """List blocks that the other version lacks, and that the machine would not have written."""
    shared = {block.source.rstrip() for block in other.blocks}
    claims = {(claim.id, claim.struck) for _, claim in other.claims()}

    def is_persons(block: Block) -> bool:
        if block.kind != "heading":
            return block.is_human
        if not block.section:
            return bool(other.title_block)
        depth = len(block.section)
        under = {(c.id, c.struck) for b, c in page.claims() if b.section[:depth] == block.section}
        return not under or bool(under & claims)

    return [b for b in page.blocks if b.source.rstrip() not in shared and is_persons(b)]


def _drop_new_text(old: list[Page], new: list[Page]) -> None:
    """`mv` carries text between pages and mends its links. It writes no new words or keys."""

    def words(block: Block) -> str:
        return _LINK.sub("", block.source).strip()

    known = {words(block) for page in old for block in page.blocks}
    keys = _WRITTEN_KEYS.union(*(page.head.values for page in old))
    for page in (page for page in new if not page.redirect):
        for block in [b for b in page.blocks if b.is_human and words(b) not in known]:
            page.remove(block)
        for key in page.head.values.keys() - keys:
            page.head = page.head.with_entry(key, "")
