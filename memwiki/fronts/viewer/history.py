"""A page's changes in git, as diffs."""

from difflib import unified_diff
from pathlib import Path

from memwiki.git.wiki_history import page_commits
from memwiki.privacy.redactor import Redactor
from memwiki.text.encoding import legible
from memwiki.wiki.claims import with_bare_dates, without_markers

MOST_COMMITS = 25
_MOST_LINES = 400
_KINDS = {"+": "added", "-": "removed", "@": "gap"}


def revisions(wiki: Path, path: str, redactor: Redactor) -> list[dict[str, object]] | None:
    """The newest first, with each changed line and its kind. None where git was too slow."""
    if (found := page_commits(wiki, path, MOST_COMMITS)) is None:
        return None
    return [
        c._asdict()
        | {"subject": redactor.for_reading(c.subject), "lines": _lines(c.diff, redactor)}
        for c in found
    ]


def _lines(diff: str, redactor: Redactor) -> list[tuple[str, str]]:
    """Git gives both versions whole, since a private span may open far from the change."""
    text = without_markers(legible(diff).partition("\n@@")[2].partition("\n")[2])
    text = with_bare_dates(text)
    old, new = (
        redactor.for_reading(
            "\n".join(line[1:] for line in text.split("\n") if line[:1] in signs)
        ).splitlines()
        for signs in ((" ", "-"), (" ", "+"))
    )
    lines = list(unified_diff(old, new, n=2, lineterm=""))[3:]
    shown = [(_KINDS.get(line[:1], ""), "⋯" if line[:1] == "@" else line[1:]) for line in lines]
    more = [("gap", f"{len(lines) - _MOST_LINES:,} more lines")] * bool(lines[_MOST_LINES:])
    return [*shown[:_MOST_LINES], *more]
