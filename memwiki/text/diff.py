"""Show a change to a file as a unified diff."""

from difflib import unified_diff

from memwiki.text.encoding import text_in
from memwiki.text.lines import split_lines


def file_diff(path: str, old: bytes | None, new: bytes | None) -> str:
    before, after = [split_lines(text_in(data)) for data in (old, new)]
    names = (
        "/dev/null" if old is None else f"a/{path}",
        "/dev/null" if new is None else f"b/{path}",
    )
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in unified_diff(before, after, *names)
    )
