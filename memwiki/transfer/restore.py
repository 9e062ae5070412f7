"""Bring an export into a wiki. Nothing is deleted, and nothing that a person wrote is replaced."""

import hashlib
import json
import posixpath
from collections.abc import Iterator
from typing import Any

from memwiki import limits
from memwiki.config import Team, validate
from memwiki.errors import MemwikiError, Notify
from memwiki.privacy.banned import Banned
from memwiki.publish.changeset import Changeset
from memwiki.store.files import parse_json, scaffold
from memwiki.store.privacy_rules import bans_of
from memwiki.store.workspace import Workspace, is_page
from memwiki.text.encoding import STRAY_BYTE, text_in
from memwiki.transfer.archive import ATTRIBUTES, Archive
from memwiki.wiki import catalog
from memwiki.wiki.catalog import PROJECT_PAGE_STARTED
from memwiki.wiki.forgotten import less_forgotten, marks_in
from memwiki.wiki.heads import is_as_started
from memwiki.wiki.merge.union import unite
from memwiki.wiki.names import LEDGER, TEAM_FILE
from memwiki.wiki.page import Page

_PRIVACY_KEYS = ("redactionPatterns", "excludePaths")


def restore(changeset: Changeset, archive: Archive, notify: Notify) -> bool:
    """Say whether the wiki was empty, and so is now the export exactly, index and log included."""
    workspace = changeset.workspace
    banned = Banned(bans_of(workspace))
    for path in archive.files:
        if any(up.exists() and not up.is_dir() for up in workspace.file(path).parents):
            raise MemwikiError(f"{path} cannot be imported: a file stands where its folder goes.")
    pages = {
        p: Page.from_bytes(p, changeset.read(p) or b"") for p in workspace.walk() if is_page(p)
    }
    is_empty = all(map(is_as_started, pages.values())) and not workspace.walk(LEDGER)
    is_exact = is_empty and pages.keys() <= archive.files.keys()
    by_id = {page.head.text("id"): path for path, page in pages.items() if page.head.text("id")}
    known = {claim.id for page in pages.values() for _, claim in page.claims()}
    for path, theirs in _less_forgotten(workspace, archive, notify):
        if is_page(path) and changeset.read(path) is None:  # it may have been renamed here
            renamed = by_id.get(Page.from_bytes(path, theirs).head.text("id"), path)
            path = path if renamed in archive.files else renamed
        ours = changeset.read(path)
        if ours == theirs:
            continue
        is_stock = path in scaffold() and is_exact and not _own_lines(path, ours or b"")
        if path == TEAM_FILE:
            changeset.put(path, _settings(workspace, ours, theirs, is_empty, notify))
        elif ours is None or is_stock or (is_empty and path in pages):
            changeset.put(path, theirs)
        elif path == catalog.INDEX:
            changeset.append(path, _own_lines(path, theirs))
            is_exact = False
        elif path in (catalog.LOG, ATTRIBUTES) or path.startswith(LEDGER):
            changeset.append(path, (n for n in _lines(theirs) if n and not banned.is_in(n)))
        elif path not in pages or not _unite(changeset, pages, path, theirs, known):
            _keep_both(changeset, path, theirs, notify)
    return is_exact


def _less_forgotten(
    workspace: Workspace, archive: Archive, notify: Notify
) -> Iterator[tuple[str, bytes]]:
    """Give the files, less what this wiki was told to forget."""
    marks = marks_in(workspace.read(path) or b"" for path in workspace.walk(LEDGER))
    for path, data in archive.files.items():
        is_checked = marks and is_page(path) and data != workspace.read(path)
        kept = less_forgotten(path, data, marks) if is_checked else data
        if kept != data:
            notify(f"{path}: what `forget` removed is left out.")
        if kept is not None:
            yield path, kept


def _lines(data: bytes) -> list[str]:
    return text_in(data).splitlines()


def _own_lines(path: str, data: bytes) -> list[str]:
    """Keep those that `install` did not write, and that are not the index's generated list."""
    text = text_in(data)
    if path == catalog.INDEX:
        text = catalog.with_listing(text, catalog.Listing({}))
    stock = ["", *_lines(scaffold()[path])]
    return [n for n in text.splitlines() if n not in stock and not n.endswith(PROJECT_PAGE_STARTED)]


def _unite(
    changeset: Changeset, pages: dict[str, Page], path: str, data: bytes, known: set[str]
) -> bool:
    theirs = Page.from_bytes(path, data)
    if theirs.redirect and len([b for b in theirs.blocks if b.is_human]) < 2:
        return True  # its text is on the page that it leads to
    if (merged_into := f"{pages[path].redirect}.md") in pages:
        path = merged_into
    ours = Page.from_bytes(path, changeset.read(path) or b"")
    is_whole = theirs.is_closed and not STRAY_BYTE.search(theirs.render())
    if ours.why_read_only() or theirs.why_read_only() or not is_whole:
        return False
    unite(ours, theirs, known)
    if len(united := ours.to_bytes()) > limits.PAGE_BYTES:
        return False
    changeset.put(path, united)
    return True


def _keep_both(changeset: Changeset, path: str, theirs: bytes, notify: Notify) -> None:
    stem, extension = posixpath.splitext(path)
    beside = f"{stem}-imported-{hashlib.sha256(theirs).hexdigest()[:6]}{extension}"
    if changeset.read(beside) is None:
        changeset.put(beside, theirs)
        notify(f"{path} differs and cannot be merged; the imported one goes to {beside}.")


def _settings(
    workspace: Workspace, ours: bytes | None, theirs: bytes, is_empty: bool, notify: Notify
) -> bytes:
    """A wiki in use keeps its settings, and takes over only what protects privacy."""
    mine, other = _parsed(ours or b""), _parsed(theirs)
    validate(Team, other, f"{TEAM_FILE} in the export", notify)
    merged = other | mine if is_empty else dict(mine)
    for key in (*_PRIVACY_KEYS, "projects") if is_empty else _PRIVACY_KEYS:
        if listed := _listed(other.get(key)):
            kept = _listed(mine.get(key))
            merged[key] = listed if set(kept) <= set(listed) else [*dict.fromkeys(kept + listed)]
    if workspace.is_global and not mine.get("projects") and merged.get("projects"):
        merged["projects"] = []  # which stands for all of them
    if merged == other and (is_empty or ours is None):
        return theirs
    if merged == mine and ours is not None:
        return ours
    return f"{json.dumps(merged, indent=2, ensure_ascii=False)}\n".encode("utf-8", "replace")


def _parsed(data: bytes) -> dict[str, Any]:
    try:
        return dict(parse_json(text_in(data).strip() or "{}"))
    except (ValueError, TypeError, RecursionError):
        raise MemwikiError(f"{TEAM_FILE}, here or in the export, is not a JSON object.") from None


def _listed(value: object) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item]
