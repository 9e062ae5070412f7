from enum import StrEnum
from pathlib import Path
from posixpath import normpath
from typing import Annotated

from typer import Exit, Option

from memwiki.cli.options import Folder, Global, Json
from memwiki.cli.output import notify, say, say_json, show_commit
from memwiki.cli.values import workspace_of
from memwiki.errors import UsageError
from memwiki.git.folders import git_top
from memwiki.lint.findings import LEVELS, Finding
from memwiki.lint.run import LintReport, lint
from memwiki.publish.changeset import diff_of
from memwiki.store.workspace import Workspace
from memwiki.text.prose import counted


class Format(StrEnum):
    TEXT = "text"
    GITHUB = "github"


def run(
    fix: Annotated[
        bool, Option("--fix", help="Make the fixes that are safe. Never commits.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="With --fix: print the diff, write nothing.")
    ] = False,
    strict: Annotated[bool, Option("--strict", help="Fail on warnings too.")] = False,
    style: Annotated[
        Format,
        Option("--format", metavar="F", case_sensitive=False, help="text, or github annotations."),
    ] = Format.TEXT,
    against: Annotated[
        str | None,
        Option(
            "--against", metavar="REF", help="Only the claims that the changes since REF touch."
        ),
    ] = None,
    dismissed: Annotated[
        list[str] | None,
        Option(
            "--dismiss", metavar="FILE:LINE", help="This claim holds, until its code changes again."
        ),
    ] = None,
    as_json: Json = False,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Check links, frontmatter, names, and claims against the code. Exits 1 if errors remain."""
    if dry_run and not fix:
        raise UsageError("--dry-run goes with --fix. Without --fix, lint writes nothing anyway.")
    if sum([against is not None, bool(dismissed), fix]) > 1:
        raise UsageError("Give only one of --fix, --against and --dismiss.")
    workspace = workspace_of(folder, use_global)
    if dismissed:
        _dismiss(workspace, dismissed, as_json)
        return
    result = lint(workspace, notify, fix=fix, dry_run=dry_run, against=against)
    findings = result.findings
    prefix = _relative(workspace.wiki, git_top(workspace.wiki) or workspace.root)
    diff = diff_of(result.changes, prefix) if dry_run else ""
    if as_json:
        say_json(_as_json(result) | ({"diff": diff} if dry_run else {}))
    else:
        say(diff.removesuffix("\n"))
        # With a diff on stdout, the rest goes to stderr so that the diff can be applied.
        show = notify if dry_run else say
        here = _relative(workspace.wiki, Path.cwd())
        lines = [
            _annotation(f, prefix, on_code=against is not None)
            if style is Format.GITHUB
            else f.as_line(normpath(here + f.page))
            for f in findings
        ]
        show("\n".join([*lines, *_summary(result, dry_run)]))
    raise Exit(int(any(f.is_error or (strict and f.level == "warning") for f in findings)))


def _dismiss(workspace: Workspace, places: list[str], as_json: bool) -> None:
    from memwiki.lint.code_rules import dismiss

    doubts, writer = dismiss(workspace, places, notify)
    if as_json:
        say_json({"dismissed": [d.finding().as_json() for d in doubts], "commits": writer.commits})
    else:
        say("\n".join(f"Dismissed: {doubt.finding().detail}" for doubt in doubts))
        show_commit(writer)


def _relative(wiki: Path, start: Path) -> str:
    path = wiki.relative_to(start) if wiki.is_relative_to(start) else wiki
    return f"{path.as_posix()}/" if path.parts else ""


def _annotation(finding: Finding, prefix: str, on_code: bool) -> str:
    def escaped(text: str, special: str = "%\r\n") -> str:
        return "".join(f"%{ord(char):02X}" if char in special else char for char in text)

    file, line, detail = normpath(prefix + finding.page), finding.line, finding.detail
    if on_code:
        file, line, detail = finding.code_file, finding.code_line, f"{detail} ({file}:{line})"
    file, level = escaped(file, "%\r\n:,"), finding.level.replace("hint", "notice")
    return f"::{level} file={file},line={line},title={finding.rule}::{escaped(detail)}"


def _summary(result: LintReport, dry_run: bool) -> list[str]:
    lines = [f"{'Would fix' if dry_run else 'Fixed'} {path}" for path in result.fixed]
    if any(finding.claim for finding in result.findings):
        lines.append("Where a claim still holds: memwiki lint --dismiss FILE:LINE")
    return [*lines, f"{counted(sum(result.by_type.values()), 'page')}: {result.counts}."]


def _as_json(result: LintReport) -> dict[str, object]:
    return {
        **{
            f"{level}s": [f.as_json() for f in result.findings if f.level == level]
            for level in LEVELS
        },
        "stats": {"total": sum(result.by_type.values()), "by_type": result.by_type},
        "fixed": result.fixed,
        "unchecked": result.unchecked,
    }
