"""The Typer application. Only the module of the command that is run gets imported."""

import os
import re
from importlib import import_module
from keyword import iskeyword
from typing import Any

from typer import Typer
from typer.core import TyperCommand

COMMANDS = (
    "demo", "install", "ingest", "context", "query", "list", "show", "edit", "remember", "rules",
    "lint", "forget", "mv", "undo", "consolidate", "export", "import", "sync", "status", "serve",
    "daemon", "mcp", "proxy", "register", "projects", "ingest-all", "uninstall", "merge-driver",
)  # fmt: skip
_HIDDEN = ("merge-driver",)


class _PlainHelp(TyperCommand):
    """Typer has no switch for its `{TEXT}` and `TEXT <list[str]>`. These print `TEXT`."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [re.sub("[{}]", "", piece) for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for kind in ("argument", "option"):
            params = [param for param in self.get_params(ctx) if param.param_type_name == kind]
            records = filter(None, (param.get_help_record(ctx) for param in params))
            if rows := [(name.partition(" <")[0], _plain(text)) for name, text in records]:
                with formatter.section(f"{kind.capitalize()}s"):
                    formatter.write_dl(rows)


def _plain(help_text: str) -> str:
    """Drop `[required]`, which the usage line shows, and a range such as `0<=x<=65535`."""
    return re.sub(r"  \[required\]|; \d+<=x<=\d+", "", help_text)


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
        file = f"{name}_" if iskeyword(name) else name.replace("-", "_")
        # A search may well be for `--force` or `-x`.
        lenient = {"ignore_unknown_options": name == "query"}
        add = app.command(name, cls=_PlainHelp, hidden=name in _HIDDEN, context_settings=lenient)
        add(import_module(f"memwiki.cli.{file}").run)
    return app
