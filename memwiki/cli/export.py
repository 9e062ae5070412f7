from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from memwiki.cli.options import Agent, Folder, Global, Scope
from memwiki.cli.output import notify, say
from memwiki.cli.values import layer_of, start_folder
from memwiki.errors import MemwikiError, UsageError
from memwiki.text.prose import counted
from memwiki.transfer.archive import archive_of, save, to_json
from memwiki.transfer.skills import export_skills


def run(
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="Standard output without one.")
    ] = None,
    skills: Annotated[
        Path | None, Option(metavar="DIR", help="Write the skill pages as Agent Skills instead.")
    ] = None,
    scope: Scope = None,
    agent: Agent = None,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Write a layer to one JSON file, or its skills to Agent Skills folders."""
    if file and skills:
        raise UsageError("Pass FILE or --skills, not both.")
    layer, start = layer_of(folder, use_global, scope, agent), start_folder(folder)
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
