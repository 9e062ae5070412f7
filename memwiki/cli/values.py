"""What the options stand for: a wiki, its layers, a count or a time."""

import re
import sys
from pathlib import Path

from memwiki import limits
from memwiki.cli.output import notify
from memwiki.errors import MemwikiError, Notify, UsageError
from memwiki.store.files import read_limited
from memwiki.store.layers import SCOPES, Layer, Stack, layer_named, stack_around
from memwiki.store.workspace import Workspace, find_workspace, global_workspace, nearest_workspace
from memwiki.text.dates import parse_moment
from memwiki.text.encoding import text_in

_UNITS_MS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}
_DURATION = re.compile(
    r"(\d+(?:\.\d+)?)\s*(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)"
)


def start_folder(folder: Path | None) -> Path:
    if folder is None:
        return Path.cwd()
    if not folder.expanduser().is_dir():
        raise UsageError(f"-C: no such folder: {folder}")
    return folder.expanduser().resolve()


def workspace_of(folder: Path | None, use_global: bool) -> Workspace:
    return find_workspace(start_folder(folder), use_global)


def stack_of(
    folder: Path | None,
    use_global: bool,
    agent: str | None,
    scope: str | None = None,
    notify: Notify = notify,
) -> Stack:
    """A scope picks that layer alone. Where there is no wiki, the personal layers are read."""
    if scope:
        layer = layer_of(folder, use_global, scope, agent)
        return Stack([layer], layer, None)
    start = start_folder(folder)
    try:
        return stack_around(find_workspace(start, use_global), agent)
    except MemwikiError:
        personal = stack_around(global_workspace(), agent, start)
        has_notes = any(layer.workspace.wiki.is_dir() for layer in personal.layers)
        if use_global or not has_notes or nearest_workspace(start):
            raise
    notify(f"No wiki in {start}, so only your own layers are read. `memwiki install` makes one.")
    return personal


def split_layer(name: str, scope: str | None) -> tuple[str, str | None]:
    """`user:notes` is the page `notes` in the user layer."""
    named, _, rest = name.partition(":")
    if named not in SCOPES or not rest or rest[0].isspace():
        return name, scope
    if scope and scope.strip().lower() != named:
        raise UsageError(f"`{name}` is in the {named} layer, but --scope says {scope}.")
    return rest, named


def layer_of(folder: Path | None, use_global: bool, scope: str | None, agent: str | None) -> Layer:
    if use_global and (scope or "user").strip().lower() != "user":
        raise UsageError("--global is the user layer. Pass it or --scope, not both.")
    return layer_named(start_folder(folder), "user" if use_global else scope, agent)


def read_reply(name: str, folder: Path | None) -> str:
    if name == "-":
        piped = sys.stdin.buffer.read(limits.REPLY_BYTES + 1)
        if len(piped) > limits.REPLY_BYTES:
            raise MemwikiError(
                f"--reply: over the limit of {limits.REPLY_BYTES // limits.MIB} MiB."
            )
        return text_in(piped)
    data = read_limited(start_folder(folder) / Path(name).expanduser(), limits.REPLY_BYTES)
    if data is None:
        raise MemwikiError(f"--reply: no such file: {name}")
    return text_in(data)


def parse_count(flag: str, text: str) -> int:
    """Read 2000, 2,000, 2_000 or 2k."""
    found = re.fullmatch(r"(\d{1,15}|\d{1,3}(?:[,_ ]\d{3}){1,4})(k?)", text.strip().lower())
    number = int(re.sub(r"\D", "", found[1])) * (1000 if found[2] else 1) if found else 0
    if number < 1:
        raise UsageError(f"{flag}: `{text}` is not a whole number above 0.")
    return number


def parse_duration(text: str) -> int | None:
    """Give the milliseconds in 90s, 5m, 2 hours or 7d."""
    found = _DURATION.fullmatch(text.strip().lower())
    return found and round(float(found[1]) * _UNITS_MS["ms" if found[2] == "ms" else found[2][0]])


def parse_since(text: str, now: int) -> int:
    """Read epoch milliseconds, an ISO date or time, or a span back from now."""
    digits = re.sub(r"[,_]", "", text.strip())
    is_compact_date = len(digits) == 8 and parse_moment(digits) is not None
    if digits.isdecimal() and len(digits) < 16 and not is_compact_date:
        # Ten digits of milliseconds would be in 1970: they are seconds.
        return int(digits) * (1000 if len(digits) == 10 else 1)
    if (span := parse_duration(text.removesuffix(" ago"))) is not None:
        return max(0, now - span)
    if (moment := parse_moment(text)) is None:
        raise UsageError(
            f"--since: cannot tell which moment `{text}` is.\n"
            "Give epoch milliseconds, a date as 2026-04-18, or a span such as 7d."
        )
    return moment
