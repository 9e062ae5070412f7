"""Merge two commits' versions of a page, for the merge driver and for `sync`."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple

from memwiki.git.claim_history import removed_on
from memwiki.text.encoding import decode
from memwiki.wiki.catalog import INDEX, region_of
from memwiki.wiki.merge.three_way import Merged, less_removed, merge_index, merge_page


class Versions(NamedTuple):
    base: bytes
    ours: bytes
    theirs: bytes


def merge_versions(
    top: Path, path: str, sides: Versions, commits: tuple[str, str] | None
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
