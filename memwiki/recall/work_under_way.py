"""What git knows of the work in this worktree. It is told where no model has summed that up."""

from collections.abc import Sequence
from typing import NamedTuple

from memwiki.index import evidence, lookup
from memwiki.index.database import Index
from memwiki.index.schema import PageRow
from memwiki.text.prose import counted, shorten

_MOST_FILES, _FILES_NAMED, _COMMITS_NAMED = 200, 5, 3


class Branch(NamedTuple):
    changed: list[str]
    """The files that differ from the trunk."""
    unmerged: list[PageRow]
    """The last session, unless its work is merged."""
    trunk: str = ""

    def facts(self, index: Index) -> list[str]:
        code = index.workspace.code
        if not code or not (files := files_in_words(self.changed, index)):
            return []
        safe, name = index.redactor.for_reading, code.branch()
        facts = [f"{f'The branch `{safe(name)}`' if name else 'This worktree'} has {files}."]
        count, own = code.commits_since(self.trunk)
        named = ", ".join(f"“{shorten(safe(subject), 90)}”" for subject in own[:_COMMITS_NAMED])
        ahead = f"It is {counted(count, 'commit')} ahead{f', with {named}' if named else ''}."
        return [*facts, ahead] if count else facts


def files_in_words(files: Sequence[str], index: Index) -> str:
    shown = [path for path in files if not index.redactor.excludes(path)]
    named = ", ".join(f"`{index.redactor.for_reading(path)}`" for path in shown[:_FILES_NAMED])
    more = f" and {len(shown) - _FILES_NAMED} more" if shown[_FILES_NAMED:] else ""
    return f"work on {named}{more}" if shown else ""


def branch_of(index: Index) -> Branch:
    """Work is merged once none of its files differs from the trunk, which has changed one since."""
    code, last = index.workspace.code, lookup.latest_sessions(index, 1)
    if not code:
        return Branch([], last)
    trunk = code.trunk()
    changed = code.changed_files(trunk, lambda: evidence.latest_files(index, _MOST_FILES))
    files = evidence.files_of_session(index, last[0].path) if last else []
    is_merged = (
        last
        and last[0].created
        and not {*files} & {*changed}
        and code.has_landed_since(trunk, last[0].created // 1000, files)
    )
    return Branch(changed[:_MOST_FILES], [] if is_merged else last, trunk)
