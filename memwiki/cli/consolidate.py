from typing import Annotated

from typer import Option

from memwiki.cli.options import Folder, Global, Json, Model, Provider
from memwiki.cli.output import notify, say, say_json, show_commit
from memwiki.cli.values import workspace_of
from memwiki.consolidate.run import consolidate
from memwiki.text.prose import counted


def run(
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the diff. Calls no model, writes nothing.")
    ] = False,
    provider: Provider = None,
    model: Model = None,
    as_json: Json = False,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Merge repeats, refresh leads, archive what has faded, and keep the overview."""

    result = consolidate(workspace_of(folder, use_global), notify, provider, model, dry_run=dry_run)
    if as_json:
        commits = result.writer.commits if result.writer else []
        say_json(
            {name: v for name, v in vars(result).items() if name != "writer"} | {"commits": commits}
        )
        return
    say(result.diff)
    say("\n".join(result.done) or "Nothing to change.")
    if result.proposals:
        say("\n  ".join(["These pages may be about one subject. If so:", *result.proposals]))
    if result.waiting_for_a_model:
        say(f"A model could also tidy {counted(result.waiting_for_a_model, 'page')}.")
    if result.writer:
        show_commit(result.writer)
