import os
import sys
from threading import Thread

from memwiki.cli.options import Folder, Global, Port
from memwiki.cli.output import notify, say
from memwiki.cli.values import workspace_of

DEFAULT_PORT = 37801


def run(
    port: Port = DEFAULT_PORT,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Show the wiki and a dashboard in a browser, read-only."""
    from memwiki.fronts.loopback import address_of, listen, require_web_extra, serve

    require_web_extra("serve")
    from memwiki.fronts.viewer.app import build_app

    workspace = workspace_of(folder, use_global)
    with listen(port) as listener:
        app = build_app(workspace, notify)
        say(address_of(listener))
        notify(f"Serving {workspace.wiki} at that address. Ctrl-C stops it.")
        _open_browser(address_of(listener))
        serve(app, listener, has_pages=True)


def _open_browser(address: str) -> None:
    """Only for a person at a desktop: elsewhere a text browser would take the terminal."""
    has_screen = (
        sys.platform in ("darwin", "win32") or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    )
    if sys.stdout.isatty() and has_screen:
        import webbrowser

        Thread(target=webbrowser.open, args=[address], daemon=True).start()
