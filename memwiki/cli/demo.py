from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from memwiki.cli import ingest_report
from memwiki.cli.options import Folder
from memwiki.cli.output import notify, say
from memwiki.cli.values import start_folder
from memwiki.ingest.options import Options
from memwiki.ingest.run import ingest
from memwiki.recall.context import brief
from memwiki.recall.memory import with_memory
from memwiki.setup.demo import PROJECT, prepare_demo
from memwiki.store.layers import stack_around


def run(
    target: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")] = Path(
        "memwiki-demo"
    ),
    folder: Folder = None,
) -> None:
    """Build a wiki from bundled observations. Needs no key and no claude-mem."""
    workspace, observations = prepare_demo(start_folder(folder) / target.expanduser(), notify)
    say(f"Three weeks of invented work on {PROJECT}, a service that books berths for a marina.\n")
    report = ingest(
        workspace, Options(source=observations, project=PROJECT, provider="offline"), notify
    )
    ingest_report.show(report, dry_run=False, verbose=False, as_json=False)
    say("\nThis is what `memwiki context` hands to the next session:\n")
    say(with_memory(stack_around(workspace), notify, lambda memory: brief(memory, notify)).text)
    say(f"\nRead the wiki from {workspace.wiki / 'index.md'}")
    raise Exit(int(report.failed))
