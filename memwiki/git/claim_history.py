"""When claims and ledger lines came and went, by the wiki's commits."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from memwiki.git.own_commits import OwnChange, own_change
from memwiki.git.run import PLAIN_LOG, literal, run_git
from memwiki.wiki.claims import MARKER
from memwiki.wiki.ledger import Entry, read_ledger
from memwiki.wiki.names import TEAM_FILE

_PATCHES = (
    *("-p", "-U0", "--text", "--no-renames", "--no-merges", "--full-history", "--date-order"),
    "--format=%x01%H %at %B%x02",
)
_LATEST_BY_PEOPLE, _IDS_A_CALL = 200, 1000


class ClaimCommit(NamedTuple):
    commit: str
    seconds: int
    """A rebase keeps this, the author's time."""
    change: OwnChange | None
    gained: dict[str, str]
    """This has the id of each claim, with its seal."""
    lost: set[str]
    """A claim that only moved or changed is neither gained nor lost."""
    changes_a_claim: bool
    removed_lines: set[str]
    entries: list[Entry]
    removed_entries: list[Entry]
    """The commit added the ledger's `entries`, and took these out."""


def _commits(folder: Path, *arguments: str, path: str = ".") -> list[ClaimCommit]:
    """Children come before their parents."""
    return _in_log(run_git(folder, *PLAIN_LOG, *_PATCHES, *arguments, "--", path).out)


def _in_log(log: bytes) -> list[ClaimCommit]:
    found = re.findall(rb"(?s)\x01(\w+) (\d+) (.*?)\x02(.*?)(?=\n\x01\w{40}|\Z)", log)
    return [_parsed(*(part.decode(errors="replace") for part in parts)) for parts in found]


def _parsed(commit: str, seconds: str, message: str, patch: str) -> ClaimCommit:
    sides = [re.findall(rf"(?m)^[{sign}](.*)", patch) for sign in "+-"]
    markers = [MARKER.findall("\n".join(side)) for side in sides]
    added, removed = (Counter(name for name, _ in side) for side in markers)
    new, old = ({line.strip() for line in side if line.startswith('{"v"')} for side in sides)
    entries = (read_ledger("\n".join(lines).encode()).entries for lines in (new - old, old - new))
    change = own_change(commit, message)
    gained = {name: seal for name, seal in markers[0] if added[name] > removed[name]}
    lost = set(removed - added)
    gone = {line.strip() for line in sides[1]} - {line.strip() for line in sides[0]}
    is_changing = bool(added & removed)
    return ClaimCommit(commit, int(seconds), change, gained, lost, is_changing, gone, *entries)


def commits_naming(wiki: Path, ids: Collection[str]) -> list[ClaimCommit]:
    """Each commit has only the files whose changes hold one of these claims, seals or keys."""
    names = sorted(filter(str.isalnum, ids))
    return [
        commit
        for start in range(0, len(names), _IDS_A_CALL)
        for commit in _commits(wiki, "-G" + "|".join(names[start : start + _IDS_A_CALL]))
    ]


def whole_commit(wiki: Path, commit: str) -> ClaimCommit:
    return _commits(wiki, "-n1", commit)[0]


def claims_lately_removed(wiki: Path) -> set[str]:
    """Ingests do not count. Some of the claims may only have moved to a new file."""
    not_ingests = ("--invert-grep", "--grep=^memwiki: ingest ", "--grep=^Memwiki-Change:.* ingest:")
    commits = _commits(wiki, f"-n{_LATEST_BY_PEOPLE}", "--diff-filter=MD", *not_ingests)
    return {claim for commit in commits for claim in commit.lost}


def claims_made_and_deleted(wiki: Path, commits: Sequence[str]) -> set[str]:
    """Give the claims that these commits gained and a person deleted, other than by a revert."""
    asked = (*PLAIN_LOG, *_PATCHES, "--no-walk", "--stdin")
    found = _in_log(run_git(wiki, *asked, stdin="\n".join([*commits, ""]).encode()).out)
    deleted = {claim for c in found if not c.change and not c.removed_entries for claim in c.lost}
    deleted &= {claim for commit in found for claim in commit.gained}
    return claims_lacking_at(wiki, "HEAD", deleted)


def claims_lacking_at(wiki: Path, commit: str, ids: Collection[str]) -> set[str]:
    """A commit that has no wiki at all lacks none."""
    if not ids or run_git(wiki, "cat-file", "-e", f"{commit}:./{TEAM_FILE}").code:
        return set()
    markers = "".join(f"<!--mw:{claim}:\n" for claim in ids).encode()
    asked = ("grep", "--no-color", "--text", "-h", "-o", "-F", "-f", "-", commit, "--", ".")
    found = run_git(wiki, *asked, stdin=markers)
    return {claim for claim in ids if found.code < 2 and claim not in found.text}


def removed_on(top: Path, side: str, other: str, path: str) -> set[str]:
    """Give the claims and lines that left a page in the commits of one side of a merge alone."""
    commits = _commits(top, f"{other}..{side}", path=literal(path))
    return {gone for commit in commits for gone in (*commit.lost, *commit.removed_lines)}


def pages_deleted_on(top: Path, side: str, other: str) -> dict[str, str]:
    """Give those that one side of a merge alone deleted, each with its last blob."""
    asked = ("--raw", "-z", "--no-abbrev", "--no-renames", "--diff-filter=D", "--format=")
    found = run_git(top, *PLAIN_LOG, *asked, "--reverse", f"{other}..{side}", "--", "*.md")
    return {path: about.split()[2] for about, path in found.rows(2)}


def _reverts(wiki: Path, seconds: int = 0) -> list[ClaimCommit]:
    since = f"--max-age={max(seconds, 1)}"
    # After a squash merge, only the reflog has the revert.
    commits = _commits(wiki, "--regexp-ignore-case", "--grep=revert", since, "--reflog", "HEAD")
    return [commit for commit in commits if not commit.change]


def lines_reverted(wiki: Path) -> set[str]:
    return {line for commit in _reverts(wiki) for line in commit.removed_lines}


def reverted_since(wiki: Path, seconds: int) -> set[str]:
    """Give the observations that `git revert` took out, each by the id of its entry."""
    reverted: set[str] = set()
    for commit in _reverts(wiki, seconds):
        keys = {entry.key[:12] for entry in commit.removed_entries if entry.editor}
        # Git's union merge may have left a line in the ledger, or have brought another along.
        reverted |= commit.lost if keys & commit.lost else commit.lost | keys
    return reverted
