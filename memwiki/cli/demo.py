from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from memwiki.cli import ingest_report
from memwiki.cli.options import Folder
from memwiki.cli.output import notify, say
from memwiki.cli.values import start_folder
from memwiki.recall.context import brief
from memwiki.recall.memory import with_memory
from memwiki.setup.demo import apart_from_the_user, prepare_demo, replay_sessions
from memwiki.store.layers import stack_around
from memwiki.store.shell import join_command

_ABOUT = """\
Harbor is an invented project: a little code, its git history, and five sessions with an agent.
No model is called. The editor's replies are recorded and model-written, as is the project.
Capturing the sessions, checking the replies and writing the wiki all happen now.
"""
_TO_TRY = """\
  memwiki rules                 # what had to be said again and again
  memwiki query "why cents?"    # searches the wiki and the conversations
  memwiki show payments --why   # the words that each claim rests on
  memwiki lint                  # a claim that a later commit made false, which the brief omits
  memwiki serve                 # all of it in a browser"""


def run(
    target: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")] = Path(
        "memwiki-demo"
    ),
    folder: Folder = None,
) -> None:
    """Build an example repository and its wiki. Needs no model or network."""
    root = (start_folder(folder) / target.expanduser()).resolve()
    with apart_from_the_user(root):
        workspace = prepare_demo(root, notify)
        say(_ABOUT)
        for report in replay_sessions(workspace, notify):
            if report.obstacle or report.refusals or report.interrupted:
                ingest_report.show(report, dry_run=False, verbose=True, as_json=False)
                raise Exit(130 if report.interrupted else 1)
            pages = [p for p in report.created + report.updated if not p.startswith("sessions/")]
            say(f"Session of {report.sessions[0].date}: {', '.join(Path(p).stem for p in pages)}")
        say("\nThis is what `memwiki context` hands to the next session:\n")
        say(with_memory(stack_around(workspace), notify, lambda m: brief(m, notify)).text)
    say(f"\nThe wiki starts at {workspace.wiki / 'index.md'}. Try:\n")
    say(f"  {join_command(['cd', str(root)])}\n{_TO_TRY}")
