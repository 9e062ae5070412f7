"""A forget is a commit, which goes with its branch. So the clone keeps a copy of its marks."""

from collections import defaultdict
from collections.abc import Iterable

from memwiki import limits
from memwiki.publish.writer import Writer
from memwiki.store.files import read_limited, replace_file
from memwiki.store.journal import Change
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import text_in
from memwiki.wiki.names import LEDGER

LedgerLine = tuple[str, str]
"""This is a file of the ledger, and a line of it."""


def _kept(workspace: Workspace) -> list[LedgerLine]:
    text = text_in(read_limited(workspace.forgotten_here, limits.JSON_DUMP_BYTES))
    return [(path, line) for path, _, line in (row.partition("\t") for row in text.splitlines())]


def _save(workspace: Workspace, lines: Iterable[LedgerLine]) -> None:
    text = "".join(f"{path}\t{line}\n" for path, line in dict.fromkeys(lines))
    replace_file(workspace.forgotten_here, text.encode())


def save_forgotten_lines(workspace: Workspace, changes: Iterable[Change]) -> None:
    new = [
        (change.path, line)
        for change in changes
        if change.is_ledger
        for old in [set(text_in(change.base).splitlines())]
        for line in text_in(change.new).splitlines()
        if line not in old and ('"forgotten"' in line or '"mark"' in line)
    ]
    _save(workspace, [*_kept(workspace), *new])


def lost_forgotten_lines(writer: Writer) -> dict[str, list[str]]:
    """Give those that no branch has any more, by file. What `git revert` took out is let go."""
    workspace, repository, kept = writer.workspace, writer.repository, _kept(writer.workspace)
    texts = {path: text_in(workspace.read(path)) for path in dict(kept)}
    lost = [(path, line) for path, line in kept if line not in texts[path]]
    if not lost or not repository:
        return {}
    from memwiki.git.claim_history import lines_reverted

    if reverted := lines_reverted(repository.wiki).intersection(line for _, line in lost):
        _save(workspace, (pair for pair in kept if pair[1] not in reverted))
    elsewhere = "".join(text_in(data) for _, data in repository.files_on_other_branches(LEDGER))
    by_file = defaultdict(list)
    for path, line in lost:
        if line not in reverted and line not in elsewhere:
            by_file[path].append(line)
    return by_file
