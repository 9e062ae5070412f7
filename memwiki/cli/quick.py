"""Run an ordinary `query` or `context` without Typer, which takes longer to load than they do.

Anything else, such as --help or a mistake, is left to Typer.
"""

from pathlib import Path
from typing import Any

_SHARED = {"-C": "folder", "--global": "use_global", "--agent": "agent", "--json": "as_json"}
OPTIONS = {
    "query": {"--type": "page_type", "--limit": "limit", "--answer": "answer", **_SHARED},
    "context": {"--max-tokens": "max_tokens", "--project": "project", "--for": "task", **_SHARED},
}
_SWITCHES = ("--global", "--answer", "--json")


def run(command: str, arguments: list[str]) -> bool:
    """Say whether the command was run."""
    if command not in OPTIONS:
        return False
    values: dict[str, Any] = {}
    words, rest = [], arguments[::-1]
    while rest:
        argument = rest.pop()
        if not argument.startswith("-"):
            words.append(argument)
        elif argument in OPTIONS[command] and (argument in _SWITCHES or rest):
            value = argument in _SWITCHES or rest.pop()
            values[OPTIONS[command][argument]] = Path(str(value)) if argument == "-C" else value
        else:
            return False
    if bool(words) != (command == "query"):
        return False
    from memwiki.cli import reading

    if words:
        reading.show_query(words, **values)
    else:
        reading.show_context(**values)
    return True
