from typing import Annotated

from typer import Option

from memwiki.cli.options import Folder, Global, Json, Model, Provider
from memwiki.cli.output import notify, say, say_json, show_commit
from memwiki.cli.values import read_reply, workspace_of
from memwiki.consolidate.run import consolidate
from memwiki.errors import MemwikiError, UsageError
from memwiki.ingest.options import Options
from memwiki.ingest.recheck.run import Recheck, Rechecked
from memwiki.text.prose import counted

_NONE_WAITS = "No claim waits for a recheck."


def run(
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the diff. Calls no model, writes nothing.")
    ] = False,
    with_recheck: Annotated[
        bool, Option("--recheck", help="First show a model each doubtful claim beside its diff.")
    ] = False,
    prompt: Annotated[
        bool, Option("--prompt", help="With --recheck: print the next prompt, for any agent.")
    ] = False,
    reply: Annotated[
        str | None, Option(metavar="FILE", help="Apply an answer to that prompt; - is stdin.")
    ] = None,
    provider: Provider = None,
    model: Model = None,
    as_json: Json = False,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Merge repeats, refresh leads, archive what has faded, and keep the overview."""
    is_asked = prompt or reply is not None
    if sum([dry_run, prompt, reply is not None]) > 1 or (is_asked and not with_recheck):
        raise UsageError(
            "Pass one of --dry-run, --prompt and --reply. The last two need --recheck."
        )
    workspace, rechecked = workspace_of(folder, use_global), Rechecked()
    if with_recheck:
        options = Options(provider=provider, model=model, is_asked=is_asked)
        recheck = Recheck(workspace, options, notify)
        if prompt:
            say(text) if (text := recheck.next_prompt()) else notify(_NONE_WAITS)
            return
        if reply is not None:
            rechecked = recheck.take_reply(read_reply(reply, folder))
        else:
            rechecked = recheck.dry_run() if dry_run else recheck.run()
        if not as_json:
            _show(rechecked)
    if rechecked.stopped:
        raise MemwikiError(rechecked.stopped)
    if is_asked:  # tidying would call the chosen model
        if as_json:
            say_json({"rechecked": rechecked.done})
        return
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
        say("\n\n".join([*rechecked.prompts, f"Would send {counted(rechecked.claims, 'claim')}."]))
    elif rechecked.done or not rechecked.stopped:
        say("\n".join(rechecked.done) or _NONE_WAITS)
    if rechecked.writer:
        show_commit(rechecked.writer)
