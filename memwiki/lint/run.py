"""Lint a wiki. It needs no index, key or worker, and without a fix it changes no page."""

from collections import Counter
from functools import partial
from typing import NamedTuple

from memwiki.drift.verdict import CHANGED, DRIFTED
from memwiki.errors import Notify
from memwiki.index.outlines import Inspection
from memwiki.index.schema import code_checksum
from memwiki.lint.code_rules import doubts_in, exported_findings
from memwiki.lint.findings import ERRORS, HINTS, WARNINGS, Finding
from memwiki.lint.page_rules import PRIVATE, findings_on, inspect
from memwiki.lint.wiki_rules import (
    import_findings,
    ledger_findings,
    ledgers_of,
    ledgers_with_forgotten,
    link_findings,
    name_findings,
    parted_findings,
    returned_findings,
    stale_findings,
    unlisted_claims,
)
from memwiki.privacy.redactor import Redactor
from memwiki.publish.changeset import Changeset, by_path
from memwiki.publish.returned import log_without_forgotten, returned_claims
from memwiki.publish.run import publish
from memwiki.publish.wiki_map import WikiMap
from memwiki.publish.writer import writing
from memwiki.store.journal import Change
from memwiki.store.privacy_rules import bans_of
from memwiki.store.settings import load_team
from memwiki.store.workspace import Workspace
from memwiki.text.dates import now_ms
from memwiki.text.prose import counted
from memwiki.wiki.catalog import LOG
from memwiki.wiki.claims import digest
from memwiki.wiki.forgotten import marks_in
from memwiki.wiki.names import FOLDERS, MARKS_FILE, TEAM_FILE


class LintReport(NamedTuple):
    findings: list[Finding]
    """These remain after any fixes."""
    by_type: dict[str, int]
    changes: list[Change]
    unchecked: int
    """Git could not read the code for so many claims."""

    @property
    def fixed(self) -> list[str]:
        return [change.path for change in self.changes if change.new is not None]

    @property
    def counts(self) -> str:
        levels = Counter(finding.level for finding in self.findings)
        parts = [counted(levels["error"], "error"), counted(levels["warning"], "warning")]
        if levels["hint"]:
            parts.append(counted(levels["hint"], "hint"))
        if self.unchecked:
            parts.append(f"{counted(self.unchecked, 'claim')} unchecked")
        return ", ".join(parts)


def lint(
    workspace: Workspace,
    notify: Notify,
    *,
    fix: bool = False,
    dry_run: bool = False,
    against: str | None = None,
) -> LintReport:
    """With `against`, check only the claims that the changes since that commit touch."""
    changeset = Changeset(workspace)
    if not fix or dry_run:
        return _examine(changeset, notify, fix, against, may_cache=not dry_run)

    with writing(workspace, "lint --fix", notify) as writer:
        result = _examine(changeset, notify, fix, against, may_cache=True)
        publish(writer, changeset, commit="never")
    return result


def _examine(
    changeset: Changeset, notify: Notify, with_fixes: bool, against: str | None, *, may_cache: bool
) -> LintReport:
    workspace = changeset.workspace
    team = load_team(workspace, notify)
    for name in team.rule_switches.keys() - {*ERRORS, *WARNINGS, *HINTS}:
        notify(
            f"{workspace.wiki / TEAM_FILE}: `{name}` is not a lint rule. "
            f"The rules: {', '.join(ERRORS + WARNINGS + HINTS)}."
        )
    off = team.rules_off
    redactor = Redactor(team.redaction_patterns, bans=bans_of(workspace))
    line_marks = marks_in([workspace.read(MARKS_FILE) or b""])
    basis = f"{code_checksum('lint')} {digest(*sorted(line_marks))}"
    wiki = WikiMap(
        changeset,
        notify,
        Inspection(partial(inspect, redactor, line_marks), basis),
        may_cache=may_cache,
    )
    repository = workspace.wiki_repository() if against is None else None
    ledgers = ledgers_of(workspace)
    sealed = {claim for outline in wiki.pages() for claim in outline.sealed}
    marks = line_marks.union(*(entry.forgotten for lines in ledgers.values() for entry in lines))
    back = set() if "returned" in off else returned_claims(repository, sealed.__contains__, marks)
    waiting = unlisted_claims(workspace, ledgers)
    if with_fixes:
        from memwiki.lint.fixes import fix, fix_lists

        fix(wiki, off, back)
        forgetting = ledgers_with_forgotten(ledgers)
        if "forgotten" not in off and (log := log_without_forgotten(changeset, forgetting)):
            wiki.put(LOG, log)
        fix_lists(wiki, repository, waiting is not None, notify)
    findings = [finding for outline in wiki.outlines.values() for finding in findings_on(outline)]
    private = {(finding.page, finding.line) for finding in findings if finding.rule == PRIVATE}
    if against is None:
        unreadable = (outline for outline in wiki.outlines.values() if outline.is_unreadable)
        findings += (Finding(one.path, 1, "unreadable", one.read_only) for one in unreadable)
        findings += stale_findings(wiki, now_ms())
        findings += link_findings(wiki, [workspace.project, *team.projects], waiting or set())
        findings += name_findings(wiki)
        findings += import_findings(wiki)
        findings += ledger_findings(wiki, ledgers, off)
        findings += returned_findings(wiki, back)
        findings += () if "parted" in off else parted_findings(wiki, repository, ledgers)
        findings += () if "exported_rules" in off else exported_findings(workspace)
    else:
        findings = []
    is_off = off >= {DRIFTED, CHANGED}
    doubts, unchecked = ([], 0) if is_off else doubts_in(wiki, ledgers, notify, against)
    findings += (doubt.finding() for doubt in doubts)
    types = Counter(outline.type or "other" for outline in wiki.pages())
    kept = sorted({finding for finding in findings if finding.rule not in (*off, PRIVATE)})
    safe = [_redacted(finding, private, redactor) for finding in kept]
    return LintReport(
        safe, dict.fromkeys(FOLDERS, 0) | types, by_path(changeset.changes()), unchecked
    )


def _redacted(finding: Finding, private: set[tuple[str, int]], redactor: Redactor) -> Finding:
    """A message may quote any part of its line, with no tag around it."""
    if (finding.page, finding.line) in private and finding.rule not in ("secret", "forgotten"):
        return finding._replace(detail="this line has private text, so it is not quoted")
    return finding._replace(detail=redactor.for_reading(finding.detail))
