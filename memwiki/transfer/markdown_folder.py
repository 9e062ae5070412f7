"""Read the markdown that is to be imported, and tell the team's notes from one person's."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memwiki import limits
from memwiki.errors import MemwikiError, Notify
from memwiki.git.folders import git_top, ignored_files
from memwiki.privacy.redactor import Redactor
from memwiki.privacy.secrets import REDACTED
from memwiki.store.files import read_limited
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import NOT_TEXT, STRAY_BYTE, decode, text_in
from memwiki.text.lines import split_lines
from memwiki.wiki.body import HUMAN_MARK
from memwiki.wiki.claims import digest, without_markers
from memwiki.wiki.frontmatter import Head, new_head, split_head
from memwiki.wiki.links import Link, find_links
from memwiki.wiki.page import Page
from memwiki.wiki.rules_block import without_block

_MARKDOWN = (".md", ".markdown", ".mdx", ".mdc")
_KEY_LINE = re.compile(r"([\w -]+:[ \t]+|\s*- )([^\n]+?)\s*")
_MOST_REPAIRS = 30
_PERSONAL_NAME = re.compile(r"(?:CLAUDE|AGENTS|GEMINI)\.local\.md|USER\.md")
_OWN_INSTRUCTIONS = {".claude": "CLAUDE.md", ".codex": "AGENTS.md", ".gemini": "GEMINI.md"}


class MarkdownFile(NamedTuple):
    file: Path
    content: str
    """This is a hash of its name and bytes."""
    page: Page
    """It is redacted, and has its path in the folder."""
    redacted: bool


class MarkdownFolder(NamedTuple):
    root: Path
    files: list[str]
    notes: list[MarkdownFile]


def read_folder(
    path: Path, workspace: Workspace, redactor: Redactor, notify: Notify
) -> MarkdownFolder:
    """A single file counts as a folder that holds nothing else."""
    if path.is_relative_to(workspace.wiki):
        raise MemwikiError(f"{path} is in the wiki already. `memwiki lint --fix` mends its pages.")
    root = path if path.is_dir() else path.parent
    files = _files(root, workspace) if path.is_dir() else [path.name]
    top = git_top(root) or root
    files = [f for f in files if not redactor.excludes((root / f).relative_to(top).as_posix())]
    notes = []
    for name in files:
        if root == path and not name.lower().endswith(_MARKDOWN):
            continue
        try:
            notes.append(_note(root, name, redactor))
        except (MemwikiError, OSError) as error:
            if root != path:
                raise
            notify(f"Left out: {error}")
    notes = [note for note in notes if note.page.render().strip()]
    if not notes:
        raise MemwikiError(f"{path} has no markdown to import: it is empty, ignored or excluded.")
    return MarkdownFolder(root, files, notes)


def split_personal(folder: MarkdownFolder) -> tuple[MarkdownFolder, MarkdownFolder]:
    """Part the team's notes from an agent's notes about the person."""
    personal = [note for note in folder.notes if _is_personal(note.file, note.page)]
    shared = (_less_personal_lines(note) for note in folder.notes if note not in personal)
    return folder._replace(notes=list(filter(None, shared))), folder._replace(notes=personal)


def _is_personal(file: Path, page: Page) -> bool:
    kinds = page.head.text("type"), page.head.pairs("metadata").get("type", "")
    home = Path.home().resolve()
    return (
        "user" in (kind.strip().lower() for kind in kinds)
        or bool(_PERSONAL_NAME.fullmatch(file.name))
        # What an agent loads in every project of this person's.
        or (file.parent.parent, _OWN_INSTRUCTIONS.get(file.parent.name)) == (home, file.name)
    )


def _less_personal_lines(note: MarkdownFile) -> MarkdownFile | None:
    """Claude Code's index sums each note up on the line that links to it."""
    if note.file.name != "MEMORY.md":
        return note

    def is_personal(link: Link) -> bool:
        file = note.file.parent / f"{link.target.removesuffix('.md')}.md"
        with suppress(MemwikiError, OSError, ValueError):
            text = text_in(read_limited(file, limits.PAGE_BYTES))
            return _is_personal(file, _readable(file.name, text))
        return False

    lines = split_lines(note.page.render())
    text = "".join(line for line in lines if not any(map(is_personal, find_links("", line))))
    page = Page(note.page.path, text)
    return note._replace(page=page) if any(block.is_filled for block in page.blocks) else None


def _files(root: Path, workspace: Workspace) -> list[str]:
    """Leave out hidden files, symlinks, the wiki itself, and what git ignores."""
    found = [
        name
        for name in sorted(workspace._replace(wiki=root).walk(), key=lambda n: (n.count("/"), n))
        if "node_modules/" not in name and not (root / name).is_relative_to(workspace.wiki)
    ]
    ignored = ignored_files(root)
    # A folder that is ignored as a whole was named on purpose.
    return [name for name in found if name not in ignored] or found


def _note(root: Path, name: str, redactor: Redactor) -> MarkdownFile:
    data = read_limited(root / name, limits.PAGE_BYTES // 2) or b""
    text = without_block(decode(data)[0])
    if "\0" in text:
        raise MemwikiError(f"{root / name} is neither markdown nor a memwiki export.")
    if STRAY_BYTE.search(text):
        raise MemwikiError(f"{root / name}: {NOT_TEXT}.")
    clean = redactor.text(text)
    redacted = clean.count(REDACTED) > text.count(REDACTED)
    content = digest((root / name).name, text.replace("\r", ""))[:16]
    return MarkdownFile(root / name, content, _readable(name, clean), redacted)


def _readable(path: str, text: str) -> Page:
    """Make a page with no seal, and with frontmatter that can be read or none."""
    text = re.sub(r"\r\n?", "\n", text) + "\n"
    while (bare := without_markers(text)) != text or Page(path, text).unbalanced:
        text = bare if bare != text else HUMAN_MARK.sub("", text)
    head, body = split_head(text)
    if head.problem and head.raw:
        # What cannot be mended is kept for people to read.
        quoted = f"\n````yaml\n{head.raw[slice(*head.span)]}````\n"
        text = (_repaired(head) or new_head({}).raw + quoted) + body
    elif head.problem:
        text = new_head({}).raw + text
    return Page(path, text)


def _repaired(head: Head) -> str:
    """Most faults are a value that needed quotes."""
    lines = head.raw.split("\n")
    for _ in range(_MOST_REPAIRS):
        if not head.problem:
            return head.raw
        number = min(head.problem.line, len(lines)) - 1
        if "twice" in head.problem.cause or not (found := _KEY_LINE.fullmatch(lines[number])):
            break
        if split_head(f"---\nkey: {found[2]}\n---\n")[0].problem is None:
            break  # the fault is on another line
        lines[number] = found[1] + json.dumps(found[2], ensure_ascii=False)
        head = split_head("\n".join(lines))[0]
    return ""
