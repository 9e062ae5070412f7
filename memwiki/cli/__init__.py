"""The command line."""

import gc
import os
import sys

from memwiki import __version__
from memwiki.cli import output
from memwiki.errors import MemwikiError, cause_of


def main() -> None:
    output.use_utf8()
    gc.set_threshold(50_000)  # pages make many objects and no cycles
    # httpx would load its own command line, and click and rich with it.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    try:
        _run(sys.argv[1:])
    except MemwikiError as error:
        output.fail(str(error))
        sys.exit(error.exit_code)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # the reader has left
    except OSError as error:
        output.fail(f"{cause_of(error)}.")
        sys.exit(1)
    except MemoryError:
        output.fail("Out of memory. Allow memwiki more, or give it a smaller source.")
        sys.exit(1)
    finally:
        gc.freeze()  # spares the collections at exit, a twentieth of a short run


def _run(arguments: list[str]) -> None:
    leading, rest = _split_leading(arguments)
    if rest[:1] == ["--version"]:
        print(f"memwiki {__version__}")
        return
    # -C and --global may stand before the command, as with git, or after it.
    command, arguments = "".join(rest[:1]), [*leading, *rest[1:]]
    if command == "hook":
        from memwiki.cli import hook

        hook.run(rest[1:])
        return
    if command in ("query", "context"):
        from memwiki.cli.reading import run_without_typer

        if run_without_typer(command, arguments):
            return
    from memwiki.cli.app import build_app

    build_app(command)([command, *arguments] if command else [], prog_name="memwiki")


def _split_leading(arguments: list[str]) -> tuple[list[str], list[str]]:
    count = 0
    while count < len(arguments) and arguments[count].startswith(("-C", "--global")):
        count += 2 if arguments[count] == "-C" else 1
    return arguments[:count], arguments[count:]
