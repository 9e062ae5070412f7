from typing import Annotated

from typer import Argument, Option

from memwiki.cli.options import Folder, Global, PageName
from memwiki.cli.output import notify, say, show_commit
from memwiki.cli.values import workspace_of
from memwiki.curate.move import move
from memwiki.text.prose import counted


def run(
    old: PageName,
    new: Annotated[
        str, Argument(metavar="NEW", help="A title, a slug, or a path such as topics/caching.")
    ],
    merge: Annotated[bool, Option("--merge", help="Fold PAGE into the existing page NEW.")] = False,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Rename a page, or merge it into another, with every link to it."""
    moved = move(workspace_of(folder, use_global), old, new, notify, merge=merge)
    say(
        f"Merged {moved.old} into {moved.new}, leaving a redirect."
        if merge
        else f"Renamed {moved.old} to {moved.new}."
    )
    if moved.relinked:
        say(f"Mended the links on {counted(len(moved.relinked), 'page')}.")
    show_commit(moved.writer)
