"""Keep the wiki's rules in a marked block of a file that agents load, such as AGENTS.md."""

from pathlib import Path

from memwiki import limits
from memwiki.drift.exported_rules import block_for, is_this_wikis, says_the_same
from memwiki.errors import MemwikiError, Notify
from memwiki.store.files import read_limited, replace_file
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import decode
from memwiki.text.lines import newline_of
from memwiki.wiki.rules_block import BLOCK, END, START, block_of, seal_of


def export_rules(workspace: Workspace, file: Path, notify: Notify) -> tuple[bool, int]:
    """Say whether the block changed, and how many rules it leaves out. No other byte changes."""
    target = file.resolve()
    if target.is_relative_to(workspace.wiki) or target.is_dir():
        raise MemwikiError(f"{file} is a folder or inside the wiki. Name a file such as AGENTS.md.")
    if file.is_relative_to(workspace.top) and not target.is_relative_to(workspace.top):
        raise MemwikiError(f"{file} is a symlink out of the repository; it is not followed.")
    old = read_limited(target, limits.PAGE_BYTES)
    text, encoding = decode(old or b"")
    if "\0" in text or encoding.encode(text) != (old or b""):
        raise MemwikiError(f"{file} is not text that can be written back as it is.")
    found, marks = BLOCK.search(text), [f"\n{text}".count(f"\n{mark}") for mark in (START, END)]
    if marks != ([1, 1] if found else [0, 0]):
        raise MemwikiError(
            f"{file} has a mark of the block that is missing, changed or there twice.\n"
            "Delete the block with its marks, and run this again."
        )
    if found and found["seal"] != seal_of(found["body"]):
        raise MemwikiError(
            f"Someone has edited the block in {file}, so it was left as it is.\n"
            "Move those lines out of it or into the wiki, delete the block, and run this again."
        )
    body, left_out = block_for(workspace, notify)
    newline = newline_of(text)
    if found and not is_this_wikis(found["body"], body):
        raise MemwikiError(
            f"{file} has the block of another wiki. Name another file, or delete it."
        )
    block = block_of(body).replace("\n", newline)
    if not found:
        ends = text[len(text.rstrip("\r\n")) :].count("\n")
        new = text + newline * (2 - ends if text else 0) + block + newline
    elif says_the_same(found["body"], body):
        return False, left_out
    else:
        new = text[: found.start()] + block + text[found.end() :]
    try:
        data = encoding.encode(new)
    except UnicodeError:
        raise MemwikiError(f"{file} is in an encoding that lacks a letter. Use UTF-8.") from None
    if not replace_file(target, data, lambda: read_limited(target, limits.PAGE_BYTES) == old):
        raise MemwikiError(f"{file} was saved meanwhile. Run this again.")
    return True, left_out
