"""The Typer application. Only the module of the command that is run gets imported."""

import os
from importlib import import_module
from keyword import iskeyword

from typer import Typer

COMMANDS = (
    "demo", "install", "ingest", "context", "query", "list", "show", "edit", "remember", "lint",
    "forget", "mv", "undo", "consolidate", "export", "import", "sync", "status", "serve", "daemon",
    "mcp", "proxy", "register", "projects", "ingest-all", "uninstall", "merge-driver",
)  # fmt: skip
_HIDDEN = ("merge-driver",)


def build_app(command: str = "") -> Typer:
    app = Typer(
        help="Turn what coding agents observed into a cited markdown wiki in your git repository.",
        epilog="Try it with `memwiki demo`. Print the version with --version.",
        no_args_is_help=True,
        add_completion=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(lambda: None)
    # While the shell completes, the command is in the environment.
    typed = (os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS", "")).split()
    command = command or ("".join(typed[1:2]) if "_MEMWIKI_COMPLETE" in os.environ else "")
    for name in [command] if command in COMMANDS else COMMANDS:
        module = import_module(f"memwiki.cli.{name.replace('-', '_')}{'_' * iskeyword(name)}")
        # A search may well be for `--force` or `-x`.
        lenient = {"ignore_unknown_options": name == "query"}
        app.command(name, hidden=name in _HIDDEN, context_settings=lenient)(module.run)
    return app
