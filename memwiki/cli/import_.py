from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from memwiki.cli.options import Agent, Folder, Global, Scope
from memwiki.cli.output import notify, say, show_commit
from memwiki.cli.values import layer_of, start_folder
from memwiki.text.prose import counted
from memwiki.transfer.run import Imported, import_into
from memwiki.wiki.names import LEDGER

_FILES_NAMED = 20


def run(
    path: Annotated[
        Path, Argument(metavar="PATH", help="An export, a markdown file, or a folder of markdown.")
    ],
    dry_run: Annotated[bool, Option("--dry-run", help="List the changes, and make none.")] = False,
    scope: Scope = None,
    agent: Agent = None,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Bring in an export, a folder of markdown or a CLAUDE.md. Safe to repeat."""
    layer = layer_of(folder, use_global, scope, agent)
    source = start_folder(folder) / path.expanduser()
    done = import_into(layer, source, notify, scope_given=bool(scope), dry_run=dry_run)
    done = [imported for imported in done if imported.changes]
    if not done:
        say(f"Nothing new in {path}.")
    for imported in done:
        _report(imported, dry_run)
        if imported.scope != layer.scope:
            say("Those are about you, so the team's wiki does not get them.")


def _report(imported: Imported, dry_run: bool) -> None:
    shown = [change for change in imported.changes if not change.path.startswith(LEDGER)]
    for change in shown if dry_run or len(shown) <= _FILES_NAMED else ():
        say(f"{'new    ' if change.base is None else 'updated'} {change.path}")
    new = sum(change.base is None for change in shown)
    say(
        f"{'Would import' if dry_run else 'Imported'} into the {imported.scope} layer: "
        f"{counted(new, 'new file')}, {len(shown) - new:,} updated."
    )
    for page in imported.agent_files:
        say(
            f"{page} is not pinned, as your agent loads that file itself. "
            "To have it in every `context`, add `pinned: true` to its frontmatter."
        )
    if imported.writer:
        show_commit(imported.writer)
