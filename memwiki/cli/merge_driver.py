from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from memwiki import limits
from memwiki.store.files import read_limited
from memwiki.text.encoding import decode
from memwiki.wiki.catalog import region_of
from memwiki.wiki.merge.three_way import CONFLICT_EXIT, merge_index, merge_page


def run(base: Path, ours: Path, theirs: Path, path: Annotated[str, Argument()] = "page.md") -> None:
    """Git's merge driver: merge two versions of a page into OURS."""
    sides = [read_limited(file, limits.PAGE_BYTES) or b"" for file in (base, ours, theirs)]
    if any(region_of(decode(side)[0]) for side in sides) and Path(path).name == "index.md":
        merged = merge_index(*sides)
    else:
        merged = merge_page("/".join(path.split("/")[-2:]), *sides)
    ours.write_bytes(merged.data)
    raise Exit(CONFLICT_EXIT if merged.conflicted else 0)
