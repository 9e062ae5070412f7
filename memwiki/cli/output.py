"""Results go to stdout; progress, warnings and errors to stderr."""

import io
import json
import re
import sys
from typing import TYPE_CHECKING

from memwiki.privacy.escapes import strip_terminal_escapes

if TYPE_CHECKING:
    from memwiki.publish.writer import Writer


def use_utf8() -> None:
    """Pages are Unicode whatever the locale or the Windows code page says.

    Line ends are left as they are, so that a printed diff applies.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")


def say(text: str) -> None:
    if text:
        print(strip_terminal_escapes(text), flush=True)


def say_json(value: object) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    # JSON lets the second range of control characters stand, and a terminal acts on them.
    print(re.sub("[\x7f-\x9f]", lambda found: json.dumps(found[0])[1:-1], text), flush=True)


def notify(text: str) -> None:
    print(strip_terminal_escapes(text), file=sys.stderr, flush=True)


def fail(text: str) -> None:
    notify(f"error: {text}")


def show_commit(writer: "Writer") -> None:
    if writer.commits:
        say(f"Committed {writer.commits[-1]}.")
    if writer.deferred:
        notify(f"Not committed: {writer.deferred}.")
    if writer.left:
        notify(
            f"Left for you to commit, with your own edits: {', '.join(sorted(writer.left)[:12])}"
        )
