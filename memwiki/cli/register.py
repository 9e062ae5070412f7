from pathlib import Path
from typing import Annotated

from typer import Argument

from memwiki.cli.options import Folder
from memwiki.cli.output import notify, say
from memwiki.cli.values import start_folder
from memwiki.errors import MemwikiError
from memwiki.setup.install import workspace_for_install
from memwiki.store.registry import register


def run(
    path: Annotated[Path, Argument(metavar="PATH", help="The repository.")] = Path(),
    folder: Folder = None,
) -> None:
    """Add a repository to those that ingest-all and `daemon --all` serve."""
    start = start_folder(folder) / path.expanduser()
    if not start.is_dir():
        raise MemwikiError(f"No such folder: {start}")
    workspace = workspace_for_install(start, use_global=False, exactly_here=False)
    name = register(workspace.root, workspace.folder)
    say(f"Registered {name}: {workspace.root}")
    if name != workspace.folder:
        notify(
            f"Another repository is also called {workspace.folder}, so claude-mem mixes their "
            "observations. Ingest tells them apart by file paths, and warns where it cannot."
        )
    if not workspace.wiki.is_dir():
        notify("It has no wiki yet. Run `memwiki install` there.")
