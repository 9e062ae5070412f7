from memwiki.cli.options import Folder, Global
from memwiki.cli.output import notify, say, show_commit
from memwiki.cli.values import workspace_of
from memwiki.curate.undo import undo
from memwiki.text.prose import counted


def run(folder: Folder = None, use_global: Global = False) -> None:
    """Revert memwiki's last commit. What people wrote since is kept."""
    undone = undo(workspace_of(folder, use_global), notify)
    say(f"Undid {undone.commit[:7]}: {undone.subject}.")
    if undone.observations:
        say(f"{counted(undone.observations, 'observation')} will wait for `memwiki ingest --redo`.")
    show_commit(undone.writer)
