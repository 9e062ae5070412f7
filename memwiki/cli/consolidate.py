from typing import Annotated

from typer import Option

from memwiki.cli.options import Folder, Global, Json, Model, Provider
from memwiki.cli.output import notify, say, say_json, show_commit
from memwiki.cli.values import workspace_of
from memwiki.consolidate.run import consolidate
from memwiki.errors import MemwikiError
from memwiki.ingest.recheck import Rechecked, recheck
from memwiki.text.prose import counted


def run(
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the diff. Calls no model, writes nothing.")
    ] = False,
    with_recheck: Annotated[
        bool, Option("--recheck", help="First show a model each doubtful claim beside its code.")
    ] = False,
    provider: Provider = None,
    model: Model = None,
    as_json: Json = False,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Merge repeats, refresh leads, archive what has faded, and keep the overview."""
    workspace, rechecked = workspace_of(folder, use_global), Rechecked()
    if with_recheck:
        rechecked = recheck(workspace, notify, provider, model, dry_run)
    if with_recheck and not as_json:
        _show(rechecked)
    if rechecked.stopped:
        raise MemwikiError(rechecked.stopped)
    result = consolidate(workspace, notify, provider, model, dry_run=dry_run)
    if as_json:
        commits = [c for w in (rechecked.writer, result.writer) if w for c in w.commits]
        more = {"commits": commits, "rechecked": rechecked.done, "prompts": rechecked.prompts}
        say_json({name: v for name, v in vars(result).items() if name != "writer"} | more)
        return
    say(result.diff)
    say("\n".join(result.done) or "Nothing to change.")
    if result.proposals:
        say("\n  ".join(["These pages may be about one subject. If so:", *result.proposals]))
    if result.waiting_for_a_model:
        say(f"A model could also tidy {counted(result.waiting_for_a_model, 'page')}.")
    if result.writer:
        show_commit(result.writer)


def _show(rechecked: Rechecked) -> None:
    if rechecked.prompts:
        say(
            "\n\n".join(
                [*rechecked.prompts, f"Would send {counted(len(rechecked.prompts), 'claim')}."]
            )
        )
    elif rechecked.done or not rechecked.stopped:
        say("\n".join(rechecked.done) or "No claim waits for a recheck.")
    if rechecked.writer:
        show_commit(rechecked.writer)
