import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from memwiki import limits
from memwiki.git.merge import PageVersions, merge_versions
from memwiki.store.files import read_limited
from memwiki.wiki.merge.three_way import CONFLICT_EXIT


def run(base: Path, ours: Path, theirs: Path, path: Annotated[str, Argument()] = "page.md") -> None:
    """Git's merge driver: merge two versions of a page into OURS."""
    sides = PageVersions(
        *(read_limited(file, limits.PAGE_BYTES) or b"" for file in (base, ours, theirs))
    )
    # `git merge` names the commits that it merges in this way alone.
    merging = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
    merged = merge_versions(Path(), path, sides, ("HEAD", merging[0]) if merging else None)
    ours.write_bytes(merged.data)
    raise Exit(CONFLICT_EXIT if merged.conflicted else 0)
