"""Each file of a wiki cut down to its names, links and claims, and kept until the file changes.

Lint, the commands that move or remove pages, and the viewer all get their links from here.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from msgspec import DecodeError, Struct, msgpack

from memwiki.cores import spread_pages
from memwiki.errors import MemwikiError, Notify, cause_of
from memwiki.index.database import UNSETTLED, stamps_of
from memwiki.index.side_cache import outline_cache
from memwiki.privacy.redactor import Redactor
from memwiki.store.privacy_rules import quick_redactor
from memwiki.store.workspace import Workspace
from memwiki.text.dates import parse_moment
from memwiki.text.encoding import decode
from memwiki.text.lines import count_newlines
from memwiki.wiki.body import Section
from memwiki.wiki.imports import Import
from memwiki.wiki.links import Link, find_links
from memwiki.wiki.names import OVERVIEW
from memwiki.wiki.page import Page

OF_ALL = "/"
"""The cache's key for a result that is about all pages."""
WORTH_KEEPING = 200
"""Fewer files are read anew in a moment."""


class CurrentClaim(NamedTuple):
    id: str
    line: int
    text: str
    section: Section


class Outline(Struct, array_like=True, gc=False):
    path: str
    links: Sequence[Link] = []
    type: str = ""
    title: str = ""
    names: Sequence[str] = []
    """Aliases and the slug."""
    id: str = ""
    redirect: str = ""
    read_only: str = ""
    id_line: int = 1
    title_line: int = 1
    updated_line: int = 1
    updated: int | None = None
    confidence: float | None = None
    claims: Sequence[CurrentClaim] = []
    """The current ones of a knowledge page."""
    imports: Sequence[Import] = []
    is_pinned: bool = False
    ids: Sequence[str] = []
    """Of all its claims."""
    sealed: Mapping[str, int] = {}
    """The line of each that is the machine's."""
    is_unreadable: bool = False
    remarks: Sequence[Sequence[Any]] = []
    """What an `Inspection` found."""


class Inspection(NamedTuple):
    """A closer look at each page, for which it need not be parsed again."""

    look: Callable[[Page, str], tuple[Sequence[Sequence[Any]], bool]]
    """Given a page and its text, gives its remarks, and whether it has anything private."""
    basis: str
    """It changes whenever the same page may get other remarks."""


class _Kept(Struct, array_like=True, gc=False):
    stamp: str
    basis: str
    outline: Outline


def outlines_of(
    workspace: Workspace,
    files: Mapping[str, os.stat_result],
    notify: Notify,
    inspection: Inspection | None = None,
    wanted: Iterable[str] | None = None,
    may_write: bool = False,
) -> dict[str, Outline]:
    """Of the `wanted`, or all markdown files. One that has private text is read anew each time."""
    paths = sorted(p for p in (files if wanted is None else wanted) if p.lower().endswith(".md"))
    cache, keeps = outline_cache(workspace), may_write and len(files) >= WORTH_KEEPING
    stamps, basis = stamps_of(files), inspection.basis if inspection else ""
    found, decoder = dict[str, Outline](), msgpack.Decoder(_Kept)
    for path, data in cache.get(paths).items():
        with suppress(DecodeError, TypeError):
            kept = decoder.decode(data)
            if kept.stamp == stamps.get(path) and basis in ("", kept.basis):
                found[path] = kept.outline
    redactor = quick_redactor(workspace) if keeps else None
    read, new = partial(_read, workspace, inspection, redactor), dict[str, bytes]()
    unread = [(path, stamps.get(path, UNSETTLED)) for path in paths if path not in found]
    for (path, _), outline in zip(unread, spread_pages(read, unread, notify), strict=True):
        if isinstance(outline, bytes):
            new[path], outline = outline, decoder.decode(outline).outline
        found[path] = outline
    if keeps:
        cache.put(new, only=[OF_ALL, *files.keys() - dict(unread).keys()])
    return {path: found[path] for path in paths}


def _read(
    workspace: Workspace,
    inspection: Inspection | None,
    redactor: Redactor | None,
    file: tuple[str, str],
) -> Outline | bytes:
    """One that may be kept comes as bytes, which also pass faster between processes."""
    path, stamp = file
    try:
        text, encoding = decode(workspace.read(path, walked=True) or b"")
    except (MemwikiError, OSError) as error:
        return unreadable(path, error)
    outline, is_private = outline_of(page := Page(path, text, encoding), text, inspection)
    if not redactor or is_private or stamp == UNSETTLED:
        return outline
    # An inspection passes over some keys, and knows only the team's patterns.
    unseen = page.head.raw if inspection and not redactor.patterns else text
    with suppress(UnicodeEncodeError):  # it has bytes that are no text
        if redactor.for_reading(unseen) == unseen:
            return msgpack.encode(_Kept(stamp, inspection.basis if inspection else "", outline))
    return outline


def unreadable(path: str, error: Exception) -> Outline:
    return Outline(path, read_only=cause_of(error), is_unreadable=True)


def outline_of(page: Page, text: str, inspection: Inspection | None) -> tuple[Outline, bool]:
    """With whether the inspection found anything private."""
    head, claims = page.head, list(page.claims())
    remarks, is_private = inspection.look(page, text) if inspection else ([], False)
    first_line = count_newlines(head.raw) + 1
    is_over = head.word("status") in ("archived", "superseded")
    is_knowledge = not (page.type == "session" or page.path == OVERVIEW or is_over)
    current = [(b, c) for b, c in claims if is_knowledge and not b.is_superseded]
    outline = Outline(
        path=page.path,
        links=list(find_links(head.raw, text[len(head.raw) :])),
        type=page.type,
        title=page.title,
        names=[*page.aliases, *head.items("slug")],
        id=head.text("id"),
        redirect=page.redirect,
        read_only=page.why_read_only(),
        id_line=head.line_of("id"),
        title_line=head.line_of("title"),
        updated_line=head.line_of("updated_at"),
        updated=None if page.is_newer else parse_moment(head.text("updated_at")),
        confidence=head.number("confidence"),
        claims=[CurrentClaim(c.id, first_line + b.line, c.text, b.section) for b, c in current],
        imports=page.imports(),
        is_pinned=page.is_pinned,
        ids=[claim.id for _, claim in claims],
        sealed={c.id: first_line + b.line for b, c in claims if b.machine_claim},
        remarks=[list(remark) for remark in remarks],
    )
    return outline, is_private
