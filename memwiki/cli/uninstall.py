from memwiki.cli.options import Folder, Global
from memwiki.cli.output import notify, say
from memwiki.cli.values import start_folder
from memwiki.conversations.store import folder_of
from memwiki.setup.hooks import set_hooks
from memwiki.setup.install import workspace_for_install


def run(folder: Folder = None, use_global: Global = False) -> None:
    """Take out the hooks and MCP entry that `install --hooks` added. The wiki stays."""
    workspace = workspace_for_install(start_folder(folder), use_global, exactly_here=False)
    changed = set_hooks(workspace, notify, wanted=False)
    say("\n".join(f"Took memwiki out of {path}" for path in changed) or "No hooks were installed.")
    if (conversations := folder_of(workspace)).is_dir():
        say(f"This machine still has the conversations. To delete them, remove {conversations}")
