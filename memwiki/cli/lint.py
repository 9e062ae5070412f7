from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from memwiki.cli.options import Folder, Global, Json
from memwiki.cli.output import notify, say, say_json
from memwiki.cli.values import workspace_of
from memwiki.edit.changeset import diff_of
from memwiki.errors import UsageError
from memwiki.git.folders import git_top
from memwiki.lint.findings import Finding
from memwiki.lint.run import Result, lint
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
        Format, Option("--format", case_sensitive=False, help="`github` prints annotations.")
    ] = Format.TEXT,
    as_json: Json = False,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Check links, frontmatter and names. Exits 1 if errors remain."""
    if dry_run and not fix:
        raise UsageError("--dry-run goes with --fix. Without --fix, lint writes nothing anyway.")
    workspace = workspace_of(folder, use_global)
    result = lint(workspace, notify, fix=fix, dry_run=dry_run)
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
            _annotation(f, prefix) if style is Format.GITHUB else f.as_line(here + f.page)
            for f in findings
        ]
        show("\n".join([*lines, *_summary(result, dry_run)]))
    raise Exit(int(any(finding.is_error or strict for finding in findings)))


def _relative(wiki: Path, start: Path) -> str:
    path = wiki.relative_to(start) if wiki.is_relative_to(start) else wiki
    return f"{path.as_posix()}/" if path.parts else ""


def _annotation(finding: Finding, prefix: str) -> str:
    def escaped(text: str, special: str = "%\r\n") -> str:
        return "".join(f"%{ord(char):02X}" if char in special else char for char in text)

    file = escaped(prefix + finding.page, "%\r\n:,")
    place = f"file={file},line={finding.line},title={finding.rule}"
    return f"::{finding.level} {place}::{escaped(finding.detail)}"


def _summary(result: Result, dry_run: bool) -> list[str]:
    errors = sum(finding.is_error for finding in result.findings)
    counts = f"{counted(errors, 'error')}, {counted(len(result.findings) - errors, 'warning')}"
    lines = [f"{'Would fix' if dry_run else 'Fixed'} {path}" for path in result.fixed]
    return [*lines, f"{counted(sum(result.by_type.values()), 'page')}: {counts}."]


def _as_json(result: Result) -> dict[str, object]:
    return {
        "errors": [finding._asdict() for finding in result.findings if finding.is_error],
        "warnings": [finding._asdict() for finding in result.findings if not finding.is_error],
        "stats": {"total": sum(result.by_type.values()), "by_type": result.by_type},
        "fixed": result.fixed,
    }
