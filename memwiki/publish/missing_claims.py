"""Observations that the ledger counts as done, though their text never reached this branch's pages.

A rebase that drops a commit, a cherry-pick, or a conflict settled for one side does that. What a
person deleted looks the same on disk, but some commit had it.
"""

from collections.abc import Container, Mapping
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from memwiki.git.claim_history import ClaimCommit, claims_lacking_at, commits_naming, whole_commit
from memwiki.git.wiki_repository import WikiRepository
from memwiki.wiki.ledger import Missing


class MissingClaims(NamedTuple):
    lost_by_git: set[str]
    """Git brought their lines into a commit that did not write them."""
    cause_unknown: set[str]
    """A person may instead have deleted the text in an amend, a squash or a merge."""
    deleted: set[str]


def missing_claims(
    repository: WikiRepository | None,
    suspects: Mapping[str, Missing],
    discarded: Container[str] = (),
) -> MissingClaims:
    found = MissingClaims(set(), set(), set())
    if not repository or repository.is_shallow or not suspects:
        return found
    ids = {name for key, missing in suspects.items() for name in (key[:12], *missing.claims)}
    commits = commits_naming(repository.wiki, ids)
    seen = {claim for commit in commits for claim in commit.gained}
    bringing = {e.key: commit for commit in reversed(commits) for e in commit.entries if e.editor}
    dropped = _dropped_by_a_merge(repository.wiki, commits, ids)
    whole = cache(partial(whole_commit, repository.wiki))
    for key in suspects.keys() & bringing.keys():
        missing, commit = suspects[key], bringing[key]
        lacks_entry = missing.entry and key[:12] not in seen
        if not lacks_entry and (not missing.claims or seen.intersection(missing.claims)):
            is_dropped = missing.claims and dropped.issuperset(missing.claims)
            (found.cause_unknown if is_dropped else found.deleted).add(key)
            continue
        if key in discarded or _has_foreign_lines(whole(commit.commit)):
            found.lost_by_git.add(key)
        elif lacks_entry or _should_have_claims(whole(commit.commit)):
            found.cause_unknown.add(key)
        else:
            found.deleted.add(key)
    return found


def _dropped_by_a_merge(wiki: Path, commits: list[ClaimCommit], ids: set[str]) -> set[str]:
    """No other commit took these claims out, or folded them into one of the same words."""
    removed = {claim for commit in commits for claim in commit.lost}
    seals = {c: seal for commit in commits for c, seal in commit.gained.items() if c in ids}
    gone = claims_lacking_at(wiki, "HEAD", seals.keys() - removed)
    for commit in commits_naming(wiki, {seals[claim] for claim in gone}):
        gone -= {c for c in gone if c not in commit.gained and seals[c] in commit.gained.values()}
    return gone


def _has_foreign_lines(commit: ClaimCommit) -> bool:
    own = commit.change and commit.change.lines
    return own is not None and sum(bool(entry.editor) for entry in commit.entries) > own


def _should_have_claims(commit: ClaimCommit) -> bool:
    """Of several writes, a later one may replace a lead. A rebase folds a claim into its twin."""
    change = commit.change
    is_one_ingest = bool(change and change.is_one_write and change.observations)
    return is_one_ingest and not commit.changes_a_claim
