"""Claims that were deleted or forgotten, and that a merge or a rebase has brought back.

Git does that to a branch which goes on after its squash merge, since it sees no common ancestor.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from memwiki.git.claim_history import (
    ClaimCommit,
    claims_lacking_at,
    claims_lately_removed,
    commits_naming,
    whole_commit,
)
from memwiki.git.wiki_repository import WikiRepository
from memwiki.index import evidence, statements
from memwiki.index.database import Index
from memwiki.privacy.banned import Banned
from memwiki.publish.changeset import Changeset
from memwiki.publish.relink import knowledge_pages_called, mend_broken_links, unlist
from memwiki.publish.run import publish
from memwiki.publish.wiki_map import WikiMap
from memwiki.publish.writer import Writer
from memwiki.store.privacy_rules import bans_of
from memwiki.text.encoding import decode
from memwiki.text.lines import split_lines
from memwiki.text.prose import counted
from memwiki.wiki.catalog import LOG, is_generated
from memwiki.wiki.claims import plain
from memwiki.wiki.forgotten import less_forgotten, marks_in, session_title, titles_back_in
from memwiki.wiki.names import LEDGER, MARKS_FILE, stem_of
from memwiki.wiki.sessions import LOGGED_SESSION


def returned_claims(
    repository: WikiRepository | None, stands: Callable[[str], bool], forgotten: set[str]
) -> set[str]:
    """`stands` says whether a claim is on a page, as the machine wrote it."""
    if not repository:
        return set()
    wiki, by_removal = repository.wiki, defaultdict[str, list[str]](list)
    candidates = set(filter(stands, claims_lately_removed(wiki) | forgotten))
    commits, back = commits_naming(wiki, candidates), set[str]()
    for claim in candidates:
        removal = next((commit for commit in commits if claim in commit.lost), None)
        gains = (commit for commit in commits if claim in commit.gained)
        if removal and not any(_is_deliberate(repository, gain, removal) for gain in gains):
            by_removal[removal.commit].append(claim)
        elif not removal and claim in forgotten:  # a squash merge has hidden its removal
            back.add(claim)
    back |= {c for commit, ids in by_removal.items() for c in claims_lacking_at(wiki, commit, ids)}
    # What is not committed, a person has just put back.
    return back - claims_lacking_at(wiki, "HEAD", back)


def _is_deliberate(repository: WikiRepository, gain: ClaimCommit, removal: ClaimCommit) -> bool:
    """Say if it was on purpose. A rebase replays an ingest whose ledger lines are there already."""
    if gain.seconds < removal.seconds or not repository.is_ancestor(removal.commit, gain.commit):
        return False
    is_ingest = gain.change and gain.change.observations
    return not is_ingest or bool(whole_commit(repository.wiki, gain.commit).entries)


def take_out_claims(wiki: WikiMap, paths: Iterable[str], claims: Collection[str]) -> None:
    """Take the claims off these pages, with whatever else was forgotten on them."""
    ledgers = (wiki.workspace.read(path) or b"" for path in wiki.workspace.walk(LEDGER))
    marks, files = {*claims, *marks_in(ledgers)}, set(wiki.files)
    for path in sorted(set(paths)):
        if not wiki.outlines[path].read_only:
            wiki.put(path, less_forgotten(path, wiki.read(path) or b"", marks))
    unlist(wiki, files - wiki.files)
    mend_broken_links(wiki, files - wiki.files)


def log_without_forgotten(changeset: Changeset, ledgers: Collection[str]) -> bytes | None:
    """Give the log less the forgotten titles and texts that it has again, if it has any."""
    banned = Banned(bans_of(changeset.workspace))
    if not ledgers and not banned:
        return None
    log, encoding = decode(changeset.read(LOG) or b"")
    back = titles_back_in(log, ledgers, changeset.read)
    mended = LOGGED_SESSION.sub(lambda m: session_title(m[2]) if m[0] in back else m[0], log)
    lines = (n for n in split_lines(mended) if not (is_generated(n) and banned.is_in(plain(n))))
    return encoding.encode(mended) if (mended := "".join(lines)) != log else None


def remove_returned(writer: Writer, index: Index, deleted: Collection[str] = ()) -> None:
    """Take them out again, in a commit of its own. A merge has just `deleted` these pages."""

    def pages_with(claim: str) -> list[str]:
        return index.attempt(lambda _: statements.pages_with_machine_claim(index, claim))

    changeset = Changeset(writer.workspace)
    ledgers = index.attempt(evidence.files_with_forgotten)
    marks = marks_in(changeset.read(path) or b"" for path in (*ledgers, MARKS_FILE))
    claims = returned_claims(writer.repository, lambda claim: bool(pages_with(claim)), marks)
    if claims or deleted:
        wiki = WikiMap(changeset, writer.notify)
        unlist(wiki, [path for path in deleted if not knowledge_pages_called(wiki, stem_of(path))])
        take_out_claims(wiki, (path for claim in claims for path in pages_with(claim)), claims)
    if writer.keeps_lists and (log := log_without_forgotten(changeset, ledgers)):
        changeset.put(LOG, log)
    if changeset.changes():
        amount = counted(len(claims), "claim") if claims else "a title or a link"
        writer.notify(f"Taking out {amount} that had been deleted, and that git brought back.")
        changeset.withdraws = True
        changeset.describe(f"mend: take out {amount} that git brought back")
        publish(writer, changeset, index)


def forget_again(writer: Writer, index: Index, lines: Mapping[str, list[str]]) -> None:
    """`lines` are those of a forget whose commit is gone, by their files in the ledger."""
    wiki = WikiMap(changeset := Changeset(writer.workspace), writer.notify)
    for path, added in lines.items():
        changeset.append(path, added)
    marks = marks_in("\n".join(added).encode() for added in lines.values())
    take_out_claims(wiki, [outline.path for outline in wiki.pages()], marks)
    if log := log_without_forgotten(changeset, lines):
        changeset.put(LOG, log)
    writer.notify("A `forget` has gone with its branch. It is made again here.")
    changeset.withdraws = True
    changeset.describe("forget again what a deleted branch had forgotten")
    publish(writer, changeset, index)
