"""The markdown files that an import reads, and the attachments beside them."""

from pathlib import Path
from typing import NamedTuple

from memwiki import limits
from memwiki.errors import MemwikiError, Notify
from memwiki.git.folders import git_top, ignored_files
from memwiki.privacy.redactor import Redactor
from memwiki.privacy.secrets import REDACTED
from memwiki.store.files import read_limited
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import text_in
from memwiki.transfer.convert import readable
from memwiki.wiki.claims import digest
from memwiki.wiki.page import Page

_MARKDOWN = (".md", ".markdown", ".mdx", ".mdc")


class Note(NamedTuple):
    file: Path
    content: str
    """A hash of its name and bytes."""
    page: Page
    """Redacted, under its path in the folder."""
    redacted: bool


class Folder(NamedTuple):
    root: Path
    files: list[str]
    notes: list[Note]


def source_key(file: Path, workspace: Workspace) -> str:
    """The same in every clone, for a file of the project. A hash, as a path may be private."""
    top = workspace.top
    inside = not workspace.is_global and file.is_relative_to(top)
    return digest((file.relative_to(top) if inside else file).as_posix())[:16]


def read_folder(path: Path, workspace: Workspace, redactor: Redactor, notify: Notify) -> Folder:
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
    return Folder(root, files, notes)


def _files(root: Path, workspace: Workspace) -> list[str]:
    """Less hidden files, symlinks, the wiki itself, and what git ignores."""
    found = [
        name
        for name in sorted(workspace._replace(wiki=root).walk(), key=lambda n: (n.count("/"), n))
        if "node_modules/" not in name and not (root / name).is_relative_to(workspace.wiki)
    ]
    ignored = ignored_files(root)
    # A folder that is ignored as a whole was named on purpose.
    return [name for name in found if name not in ignored] or found


def _note(root: Path, name: str, redactor: Redactor) -> Note:
    data = read_limited(root / name, limits.PAGE_BYTES // 2) or b""
    text = text_in(data)
    if "\0" in text:
        raise MemwikiError(f"{root / name} is neither markdown nor a memwiki export.")
    clean = redactor.text(text)
    redacted = clean.count(REDACTED) > text.count(REDACTED)
    content = digest((root / name).name, text.replace("\r", ""))[:16]
    return Note(root / name, content, readable(name, clean), redacted)
