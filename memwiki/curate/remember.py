"""File a person's fact at once, without a model, as their own text."""

import re
from typing import NamedTuple

from memwiki.curate.note_page import Note, page_for
from memwiki.errors import Notify, UsageError
from memwiki.index.database import Index, with_index
from memwiki.privacy.secrets import REDACTED
from memwiki.publish.changeset import Changeset
from memwiki.publish.run import publish
from memwiki.publish.writer import Writer, writing
from memwiki.store.layers import Layer, make_layer
from memwiki.store.settings import load_configuration
from memwiki.text.dates import now_ms, timestamp
from memwiki.text.encoding import legible
from memwiki.wiki.claims import sealed_form
from memwiki.wiki.frontmatter import Head, new_head
from memwiki.wiki.heads import required_keys
from memwiki.wiki.inert import guard_number, map_prose
from memwiki.wiki.names import NOTES, PINNED, stem_of
from memwiki.wiki.page import Page

_LONGEST = 10_000
_DASH = re.compile(r"\A[-*+]\s+")
"""A number, unlike a dash, is part of what was said."""


class Remembered(NamedTuple):
    path: str
    is_new: bool
    """False where the page said so already."""
    writer: Writer


def remember(layer: Layer, text: str, name: str | None, pin: bool, notify: Notify) -> Remembered:
    workspace = layer.workspace
    configuration = load_configuration(workspace, notify)
    redactor = configuration.redactor
    safe, name = redactor.text(legible(text)), name and redactor.text(legible(name))
    if not any(map(str.isalnum, safe.replace(REDACTED, ""))) or len(safe) > _LONGEST:
        raise UsageError(
            f"A note has 1 to {_LONGEST:,} characters after redaction. For a file, use `import`."
        )
    if safe.count(REDACTED) > text.count(REDACTED):
        notify("Part of the note looks secret or private, and was redacted.")
    make_layer(layer)

    def noted(index: Index) -> tuple[Changeset, str]:
        changeset, now = Changeset(workspace), now_ms()
        page = page_for(Note(safe, name, pin, now), changeset, index, layer, notify)
        _add_note(changeset.writable_page(page.path), safe, pin, now)
        return changeset, page.path

    # An ingest may hold the lock for an hour.
    with writing(workspace, "remember", notify, configuration, is_urgent=True) as writer:
        changeset, path = with_index(workspace, notify, noted)
        if is_new := bool(changeset.changes()):
            changeset.describe(f"remember a note on {stem_of(path)}")
            publish(writer, changeset)
    return Remembered(path, is_new, writer)


def _add_note(page: Page, text: str, pin: bool, now: int) -> None:
    before, source = page.to_bytes(), _as_item(text, page)
    said = (b.claim.text if b.claim else b.source for b in page.blocks if b.is_human)
    words = sealed_form(_DASH.sub("", text))
    if words not in {sealed_form(line.lstrip("-*+ ")) for line in said}:
        page.add_item(source, () if page.title in (NOTES, PINNED) else (NOTES,))
    if pin and not page.is_pinned:
        head = page.head if page.head.raw else _head_for(page, now)
        page.head = head.with_value("pinned", True)
    if page.to_bytes() != before and page.head.raw:
        page.head = page.head.with_value("updated_at", timestamp(now))
        if page.head.word("authored_by") == "memwiki":
            page.head = page.head.with_value("authored_by", "mixed")


def _head_for(page: Page, now: int) -> Head:
    return new_head(required_keys(page.type or "topic", page.path, page.title, now), page.newline)


def _as_item(text: str, page: Page) -> str:
    """One list item, which opens no comment, marker or fence that would swallow the page."""
    text = map_prose(text, lambda prose: prose.replace("<!--", "&lt;!--"))
    first, *rest = _DASH.sub("", text).splitlines()
    lines = [f"- {guard_number(first)}", *(f"  {line}".rstrip() for line in rest)]
    if page.is_legacy:  # only a human block tells a person's words from the old tool's
        lines = ["<!-- human:start -->", *lines, "<!-- human:end -->"]
    source = page.newline.join([*lines, ""])
    if not Page(page.path, source).is_closed:
        raise UsageError("The note opens a code fence and does not close it.")
    return source
