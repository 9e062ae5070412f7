"""A page's changes in git, as diffs."""

from difflib import unified_diff
from pathlib import Path

from memwiki.git.wiki_history import PageCommit, page_commits
from memwiki.privacy.redactor import Redactor
from memwiki.text.encoding import legible
from memwiki.wiki.claims import with_bare_dates, without_markers

Lines = list[tuple[str, str]]
"""Each line of a diff comes after its kind: added, removed, gap or none."""
MOST_COMMITS, _MOST_LINES = 25, 400
_KINDS = {"+": "added", "-": "removed", "@": "gap"}


def revisions(wiki: Path, path: str, redactor: Redactor) -> list[tuple[PageCommit, Lines]] | None:
    """List the newest first, or give None if git was too slow."""
    found = page_commits(wiki, path, MOST_COMMITS)
    return None if found is None else [(one, _lines(one.diff, redactor)) for one in found]


def _lines(diff: str, redactor: Redactor) -> Lines:
    """Git gives both versions whole, since a private span may open far from the change."""
    body = legible(diff).partition("\n@@")[2].partition("\n")[2]
    signed = with_bare_dates(without_markers(body)).split("\n")

    def version(sign: str) -> list[str]:
        text = "\n".join(line[1:] for line in signed if line[:1] in (" ", sign))
        return redactor.for_reading(text).splitlines()

    lines = list(unified_diff(version("-"), version("+"), n=2, lineterm=""))[3:]
    shown = [(_KINDS.get(line[:1], ""), "⋯" if line[:1] == "@" else line[1:]) for line in lines]
    if len(shown) > _MOST_LINES:
        shown[_MOST_LINES:] = [("gap", f"{len(shown) - _MOST_LINES:,} more lines")]
    return shown
