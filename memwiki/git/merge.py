"""Merge a page for git's merge driver, and two whole commits for `sync`.

`sync` merges away from the files that people read. Git's own merge would leave a conflict on disk.
"""

import os
import re
from contextlib import closing
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from memwiki import limits
from memwiki.git.claim_history import pages_deleted_on, removed_on
from memwiki.git.folding import commits_folded_on
from memwiki.git.run import Blobs
from memwiki.git.wiki_repository import WikiRepository
from memwiki.text.encoding import decode
from memwiki.text.lines import split_lines
from memwiki.wiki.catalog import INDEX, region_of
from memwiki.wiki.forgotten import marks_in
from memwiki.wiki.merge.files import left_of_deleted, merge_growing, merge_settings
from memwiki.wiki.merge.three_way import Merged, less_removed, merge_index, merge_page, merge_text
from memwiki.wiki.names import LEDGER, TEAM_FILE, only_grows
from memwiki.wiki.page import Page

_MOST_BASES = 100
_MARKED = re.compile(r"(?ms)^<{7} ours\r?\n(.*?)^={7}\r?\n(.*?)^>{7} theirs")


class PageVersions(NamedTuple):
    base: bytes
    ours: bytes
    theirs: bytes


def merge_versions(
    top: Path, path: str, sides: PageVersions, commits: tuple[str, str] | None
) -> Merged:
    """`path` is from the repository's top. `commits` are ours and theirs, where they are known."""
    if PurePosixPath(path).name == INDEX and any(region_of(decode(side)[0]) for side in sides):
        return merge_index(*sides)
    page, (base, ours, theirs) = "/".join(path.split("/")[-2:]), sides
    if commits:
        by_us, by_them = removed_on(top, *commits, path), removed_on(top, *commits[::-1], path)
        ours = less_removed(page, sides.ours, base, sides.theirs, by_them)
        theirs = less_removed(page, sides.theirs, base, sides.ours, by_us)
    return merge_page(page, base, ours, theirs)


class Clash(NamedTuple):
    """Two people both changed this line. Where the file has no lines, the texts are empty."""

    path: str
    line: int = 1
    """It counts in our version."""
    ours: str = ""
    theirs: str = ""


class _File(NamedTuple):
    mode: str
    blob: str


_Tree = dict[str, _File]


def merge_commits(
    repository: WikiRepository, ours: str, theirs: str, message: str
) -> tuple[str, list[Clash]]:
    """Give a commit that has both, or else the clashes. No branch and no file is changed."""
    base = repository.git("merge-base", ours, theirs).text if ours else ours
    if base in (ours, theirs):
        return (theirs if base == ours else ours), []
    for side, other in ((ours, theirs), (theirs, ours)):
        if folded := commits_folded_on(repository, side, other):
            base = repository.git("merge-base", other, side, *folded[:_MOST_BASES]).text
    if base == theirs:
        return ours, []
    with closing(Blobs(repository.wiki)) as blobs:
        merge = _Merge(repository, blobs, base, ours, theirs)
        files = merge.files()
    if merge.clashes:
        return "", merge.clashes
    listing = b"".join(os.fsencode(f"{f.mode} {f.blob}\t{path}\0") for path, f in files.items())
    with repository.spare_index() as index:
        repository.write("update-index", "-z", "--index-info", stdin=listing, index=index)
        tree = repository.write("write-tree", index=index)
    return repository.commit_tree(tree, [ours, theirs], message), []


def settle_whole_files(repository: WikiRepository) -> None:
    """In a merge that git began, a page that one side deleted or renamed has no markers."""
    status = repository.uncommitted()
    left = [path for path, code in status.items() if code in ("DU", "UD", "AU", "UA", "DD")]
    base = repository.git("merge-base", "HEAD", "MERGE_HEAD").text
    with closing(Blobs(repository.wiki)) as blobs:
        files = _Merge(repository, blobs, base, "HEAD", "MERGE_HEAD").files() if left else {}
        for path, file in ((path, repository.wiki / path) for path in left):
            versions = [repository.file_at(side, path) for side in ("HEAD", "MERGE_HEAD")]
            if not file.is_file() or file.is_symlink() or file.read_bytes() not in versions:
                continue  # the person has settled it
            if path in files:
                file.write_bytes(blobs.read(files[path].blob, limits.JSON_DUMP_BYTES) or b"")
            else:
                file.unlink()


class _Merge:
    def __init__(
        self, repository: WikiRepository, blobs: Blobs, base: str, ours: str, theirs: str
    ) -> None:
        self._repository, self._blobs, self._commits = repository, blobs, (ours, theirs)
        self._base, self._ours, self._theirs = map(self._tree, (base, ours, theirs))
        self._our_names: dict[str, str] = {}
        self.clashes: list[Clash] = []

    def _tree(self, commit: str) -> _Tree:
        fields = self._repository.git("ls-tree", "-r", "-z", commit).fields if commit else []
        rows = (field.partition("\t") for field in fields)
        return {path: _File(*about.split()[::2]) for about, _, path in rows}

    def _read(self, file: _File | None) -> bytes:
        data = self._blobs.read(file.blob, limits.JSON_DUMP_BYTES) if file else b""
        return b"\0" if data is None else data

    def files(self) -> _Tree:
        self._recall_deleted_pages()
        self._follow_renames()
        paths = sorted(self._base.keys() | self._ours.keys() | self._theirs.keys())
        files = {path: file for path in paths if (file := self._merged(path))}
        folders = {str(folder) for path in files for folder in PurePosixPath(path).parents}
        self.clashes += map(Clash, sorted(folders & files.keys()))
        return files

    def _recall_deleted_pages(self) -> None:
        """After a squash merge, both sides have had a page that their base lacks."""
        for (side, other), commits in (
            ((self._ours, self._theirs), self._commits),
            ((self._theirs, self._ours), self._commits[::-1]),
        ):
            for path, blob in pages_deleted_on(self._repository.top, *commits).items():
                if path in other and path not in side:
                    self._base.setdefault(path, other[path]._replace(blob=blob))

    def _follow_renames(self) -> None:
        """Give a page one name in all three trees. Where both renamed it, theirs is shared."""
        by_us, by_them = self._renamed_in(self._ours), self._renamed_in(self._theirs)
        for old, new in (by_us | by_them).items():
            names = old, by_us.get(old, old), by_them.get(old, old)
            sides = list(zip((self._base, self._ours, self._theirs), names, strict=True))
            if all(name == new or new not in tree for tree, name in sides):
                self._our_names[new] = names[1]
                for tree, name in (side for side in sides if side[1] in side[0]):
                    tree[new] = tree.pop(name)

    def _renamed_in(self, side: _Tree) -> dict[str, str]:
        gone = self._by_id(self._base, self._base.keys() - side.keys())
        made = self._by_id(side, side.keys() - self._base.keys()) if gone else {}
        return {gone[page]: made[page] for page in gone.keys() & made.keys()}

    def _by_id(self, tree: _Tree, paths: set[str]) -> dict[str, str]:
        """A page with no id is known by its content."""
        return {
            Page.from_bytes(path, self._read(tree[path])).head.text("id") or tree[path].blob: path
            for path in sorted(paths)
            if path.lower().endswith(".md")
        }

    def _merged(self, path: str) -> _File | None:
        base, ours, theirs = (tree.get(path) for tree in (self._base, self._ours, self._theirs))
        if ours in (base, theirs):
            return theirs
        if theirs == base or not (kept := ours or theirs):
            return ours
        sides = PageVersions(*map(self._read, (base, ours, theirs)))
        if ours and theirs:
            merged = self._both_changed(path, sides)
            if merged.conflicted:
                self.clashes += _clashes(self._our_names.get(path, path), sides.ours, merged.data)
            data: bytes | None = merged.data
        elif path.lower().endswith(".md") and not only_grows(path):
            data = left_of_deleted(path, sides.base, self._read(kept), self._marks)
        else:
            return kept
        if data is None:
            return None
        return _File(kept.mode, self._repository.write("hash-object", "-w", "--stdin", stdin=data))

    def _both_changed(self, path: str, sides: PageVersions) -> Merged:
        if only_grows(path) or path == ".gitattributes":
            return Merged(merge_growing(*sides), False)
        if path == TEAM_FILE:
            return merge_settings(*sides)
        if path.lower().endswith(".md"):
            return merge_versions(self._repository.top, path, sides, self._commits)
        return Merged(b"", True) if any(b"\0" in side for side in sides) else merge_text(*sides)

    @cached_property
    def _marks(self) -> set[str]:
        files = (*self._ours.items(), *self._theirs.items())
        changed = (f for path, f in files if path.startswith(LEDGER) and f != self._base.get(path))
        return marks_in(map(self._read, changed))


def _clashes(path: str, ours: bytes, marked: bytes) -> list[Clash]:
    lines = [line.strip() for line in split_lines(decode(ours)[0])]
    found = []
    for sides in _MARKED.findall(decode(marked)[0]):
        mine, others = ([line.strip() for line in split_lines(side)] for side in sides)
        our = next((line for line in mine if line and line not in others), "")
        their = next((line for line in others if line and line not in mine), "")
        found.append(Clash(path, lines.index(our) + 1 if our and our in lines else 1, our, their))
    return found or [Clash(path)]
