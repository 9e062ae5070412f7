"""Git's objects, read through GitPython. It is slow to import, so no read uses this."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from memwiki.git.run import INHERITED, run_git

os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # no git is the same as no repository
from git import Git


class _Objects(Git):
    def _parse_object_header(self, header_line: str) -> tuple[str, str, int]:
        """GitPython takes only SHA-1's 40 digits. Git takes as many of SHA-256 for a short name."""
        line = os.fsdecode(header_line)
        return super()._parse_object_header(re.sub(r"^(\w{40})\w{24} ", r"\1 ", line))


def new_versions(top: Path, folder: str, branches: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Give each version of a folder's files that HEAD lacks, with the first branch that has it."""
    objects, trees = _Objects(top), dict[str, str]()
    inherited = {name: os.environ.pop(name) for name in INHERITED if name in os.environ}
    try:
        for ref in ["HEAD", *branches]:
            with suppress(ValueError):  # the branch has no such folder
                trees.setdefault(os.fsdecode(objects.get_object_header(f"{ref}:{folder}")[0]), ref)
        # Git lists each tree, then those of its files that it has not listed yet.
        asked = "".join(f"^{t}\n" if ref == "HEAD" else f"{t}\n" for t, ref in trees.items())
        listed = run_git(top, "rev-list", "--objects", "--stdin", stdin=asked.encode()).text
        for name in (line[:40] for line in listed.splitlines()):
            if name in trees:
                ref = trees[name]
            else:
                yield ref, objects.get_object_data(name)[3]
    finally:
        objects.clear_cache()
        os.environ.update(inherited)
