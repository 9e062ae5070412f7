from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from memwiki.cli.options import Agent, Folder, Global, Scope
from memwiki.cli.output import notify, say
from memwiki.cli.values import layer_of, start_folder
from memwiki.errors import MemwikiError, UsageError
from memwiki.text.prose import counted
from memwiki.transfer.archive import archive_of, save, to_json
from memwiki.transfer.rules import export_rules
from memwiki.transfer.skills import export_skills


def run(
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="Standard output without one.")
    ] = None,
    skills: Annotated[
        Path | None, Option(metavar="DIR", help="Write the skill pages as Agent Skills instead.")
    ] = None,
    rules: Annotated[
        Path | None,
        Option(metavar="FILE", help="Instead, keep the rules in a block of this file."),
    ] = None,
    scope: Scope = None,
    agent: Agent = None,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Write a layer to one JSON file, its skills to folders, or the rules into AGENTS.md."""
    if sum(map(bool, (file, skills, rules))) > 1:
        raise UsageError("Pass only one of FILE, --skills and --rules.")
    layer, start = layer_of(folder, use_global, scope, agent), start_folder(folder)
    if rules and layer.scope != "project":
        raise UsageError(f"--rules exports a project's wiki. The {layer.scope} layer is private.")
    if rules:
        has_changed, left_out = export_rules(layer.workspace, start / rules.expanduser(), notify)
        say(f"Wrote the rules into {rules}." if has_changed else f"{rules} is up to date.")
        if left_out:
            say(
                f"Left out {counted(left_out, 'rule')} that nobody has kept, and fewer than two "
                "people said. List them with `memwiki rules`, and keep one with `--keep ID`."
            )
        return
    if skills:
        written = export_skills(layer.workspace, start / skills.expanduser(), notify)
        say(f"Exported {counted(len(written), 'skill')} to {skills}.")
        return
    archive = archive_of(layer)
    if not archive.files:
        raise MemwikiError(f"The {layer.scope} layer is empty, so there is nothing to export.")
    if file is None or str(file) == "-":
        print(to_json(archive), end="", flush=True)
    else:
        save(archive, start / file.expanduser(), layer.workspace)
        say(f"Exported {counted(len(archive.files), 'file')} of the {layer.scope} layer to {file}.")
