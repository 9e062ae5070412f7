"""Find the claims that the code speaks against, and dismiss those that a person says still hold.

The claims are read from the wiki's files, since lint needs no index.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from os.path import relpath
from pathlib import Path
from typing import NamedTuple

from memwiki.drift.exported_rules import out_of_date
from memwiki.drift.verdict import CHANGED, Statement, Verdict, statement_of
from memwiki.drift.verdicts import Verdicts
from memwiki.errors import MemwikiError, Notify
from memwiki.index import evidence
from memwiki.index.database import Index, open_index
from memwiki.index.outlines import CurrentClaim
from memwiki.lint.findings import Finding
from memwiki.lint.wiki_rules import ledgers_of
from memwiki.publish.changeset import Changeset
from memwiki.publish.run import publish
from memwiki.publish.wiki_map import WikiMap
from memwiki.publish.writer import Writer, writing
from memwiki.store.shell import join_command
from memwiki.store.workspace import Workspace
from memwiki.text.prose import counted, shorten
from memwiki.wiki.claims import Claim, plain
from memwiki.wiki.ledger import Entry, dismissals_in, rests_in


class Doubt(NamedTuple):
    page: str
    claim: CurrentClaim
    verdict: Verdict

    def finding(self) -> Finding:
        claim, (level, cause, file, line, *_) = self.claim, self.verdict
        detail = f"{cause}: {shorten(plain(claim.text), 100)}"
        return Finding(self.page, claim.line, level, detail, claim.id, file, line)


def doubts_in(
    wiki: WikiMap, ledgers: Mapping[str, list[Entry]], notify: Notify, against: str | None = None
) -> tuple[list[Doubt], int]:
    """Give the doubts, and the number of claims that could not be checked.

    With `against`, only those that the changes since that commit have a part in.
    """
    workspace = wiki.workspace
    if not (code := workspace.code):
        if against is not None:
            raise MemwikiError("--against needs the code's git repository, and this wiki has none.")
        return [], 0
    claims, verdicts = list(_statements(wiki, ledgers)), Verdicts(workspace, code, None, True)
    base = "" if against is None else verdicts.history.merge_base(against)
    statements = list(dict.fromkeys(statement for _, _, statement in claims))
    found = verdicts.fresh(statements)
    if unchecked := sum(statement not in found for _, _, statement in claims):
        notify(
            f"Could not check {counted(unchecked, 'claim')} against the code: {verdicts.failure}"
        )
    elif statements and verdicts.history.is_shallow:
        notify(
            "This clone is shallow, so what changed in the code before its first commit is not "
            "known. Run `git fetch --unshallow`, or check out with `fetch-depth: 0`."
        )
    dismissed = dismissals_in(entry for entries in ledgers.values() for entry in entries)
    doubtful = [
        (page, claim, statement)
        for page, claim, statement in claims
        if statement in found and found[statement].level
        if (claim.id, found[statement].state) not in dismissed
    ]
    if base and doubtful:
        since = verdicts.since_commit(base, [statement for _, _, statement in doubtful])
        own = verdicts.history.commits_since(base)
        touched = {s: v for s, v in found.items() if v.commit in own or v.is_uncommitted}
        found = touched | {s: _milder(v, found[s]) for s, v in since.items() if v.level}
    return [Doubt(page, claim, found[s]) for page, claim, s in doubtful if s in found], unchecked


def _milder(verdict: Verdict, other: Verdict) -> Verdict:
    return verdict._replace(level=CHANGED) if other.level == CHANGED else verdict


def _statements(
    wiki: WikiMap, ledgers: Mapping[str, list[Entry]]
) -> Iterator[tuple[str, CurrentClaim, Statement]]:
    """Give them as the index has them, so that a verdict found here serves the next hook."""
    footings: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for entries in ledgers.values():
        files: dict[str, set[str]] = defaultdict(set)
        for entry in entries:
            files[entry.key].update(entry.files)
        for (claim_id, key), at in rests_in(entries).items():
            footings[claim_id] += [(-at, file) for file in files[key] or [""]]
    for outline in wiki.pages():
        for claim in (claim for claim in outline.claims if claim.id in footings):
            footing, text = sorted(footings[claim.id]), plain(claim.text)
            is_link = Claim(claim.id, claim.text).is_signpost
            if footing and footing[0][0] and not is_link:
                heading, paths = "".join(claim.section[:1]), (file for _, file in footing if file)
                yield outline.path, claim, statement_of(text, heading, paths, -footing[0][0])


def exported_findings(workspace: Workspace) -> Iterator[Finding]:
    for file, line in out_of_date(workspace):
        command = join_command(["memwiki", "export", "--rules", relpath(file, workspace.root)])
        page = Path(relpath(file, workspace.wiki)).as_posix()
        yield Finding(page, line, "exported_rules", f"its rules are out of date: run `{command}`")


def dismiss(
    workspace: Workspace, places: Sequence[str], notify: Notify
) -> tuple[list[Doubt], Writer]:
    """Hide each finding until its code changes again. A place is `FILE:LINE` or a claim's id."""
    with writing(workspace, "lint --dismiss", notify) as writer:
        changeset = Changeset(workspace)
        doubts, _ = doubts_in(WikiMap(changeset, notify), ledgers_of(workspace), notify)
        chosen = list(dict.fromkeys(_doubt_at(place, doubts) for place in places))

        def note(index: Index) -> None:
            for _, claim, verdict in chosen:
                key = evidence.keys_of(index, claim.id)[-1]
                changeset.revise(index, key).dismissed[claim.id] = verdict.state

        with open_index(workspace, notify) as index:
            index.attempt(note)
            named = ", ".join(f"{doubt.claim.id} ({doubt.verdict.state})" for doubt in chosen)
            changeset.describe(f"dismiss the finding on {named}")
            publish(writer, changeset, index)
    return chosen, writer


def _doubt_at(place: str, doubts: Sequence[Doubt]) -> Doubt:
    given = "/" + place.strip().rstrip(":").replace("\\", "/")
    for doubt in doubts:
        if given == f"/{doubt.claim.id}" or given.endswith(f"/{doubt.page}:{doubt.claim.line}"):
            return doubt
    raise MemwikiError(
        f"Lint has no `drifted` or `changed` finding at “{place}”, so nothing was dismissed.\n"
        "Give FILE:LINE as `memwiki lint` prints it, or the claim's id."
    )
