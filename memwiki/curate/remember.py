"""File a person's fact at once, without a model, as their own text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memwiki.errors import Notify, UsageError
from memwiki.index import lookup, search
from memwiki.index.database import Index, with_index
from memwiki.index.schema import PageRow
from memwiki.index.terms import query_terms
from memwiki.privacy.secrets import REDACTED
from memwiki.publish.changeset import Changeset
from memwiki.publish.run import publish
from memwiki.publish.writer import Writer, writing
from memwiki.store.layers import Layer, make_layer
from memwiki.store.settings import load_configuration
from memwiki.text.dates import now_ms, timestamp
from memwiki.text.encoding import legible
from memwiki.text.words import STOP_WORDS, fold
from memwiki.wiki.claims import plain, sealed_form
from memwiki.wiki.frontmatter import Head, new_head
from memwiki.wiki.heads import own_keys, required_keys
from memwiki.wiki.inert import guard_number, map_prose
from memwiki.wiki.names import NOTES, OVERVIEW, PINNED, TYPES, bare_name, is_slug, stem_of
from memwiki.wiki.page import Page

_LONGEST = 10_000
_DASH = re.compile(r"\A[-*+]\s+")
"""A number, unlike a dash, is part of what was said."""


class Remembered(NamedTuple):
    path: str
    is_new: bool
    """It is false where the page said so already."""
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
        page = _page_for(_Note(safe, name, pin, now), changeset, index, layer, notify)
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
    """Make one list item, which opens no comment, marker or fence that would swallow the page."""
    text = map_prose(text, lambda prose: prose.replace("<!--", "&lt;!--"))
    first, *rest = _DASH.sub("", text).splitlines()
    lines = [f"- {guard_number(first)}", *(f"  {line}".rstrip() for line in rest)]
    if page.is_legacy:  # only a human block tells a person's words from the old tool's
        lines = ["<!-- human:start -->", *lines, "<!-- human:end -->"]
    source = page.newline.join([*lines, ""])
    if not Page(page.path, source).is_closed:
        raise UsageError("The note opens a code fence and does not close it.")
    return source


class _Note(NamedTuple):
    text: str
    page: str | None
    """This one was asked for."""
    is_pinned: bool
    at: int


def _page_for(
    note: _Note, changeset: Changeset, index: Index, layer: Layer, notify: Notify
) -> Page:
    text, name, pin, now = note
    page_type, title = _named(name) if name is not None else ("topic", PINNED if pin else NOTES)
    if layer.scope == "session":
        # A note has a file to itself there, since it is the file that expires.
        same = lookup.page_saying(index, plain(text))
        known_page = changeset.page(same.path) if same else None
        return known_page or _new_page(changeset, page_type, title, now)
    path = changeset.resolve(index, name) if name is not None else None
    if name is None and not pin:
        path = next(_best_pages(index, text, layer.scope == "project"), None)
    if page := (known := path or changeset.resolve(index, title)) and changeset.page(known):
        return page
    if name is not None:
        notify(f"No page is called “{title}”, so one is made.{_near(index, title)}")
    return _new_page(changeset, page_type, title, now)


def _named(name: str) -> tuple[str, str]:
    """Give the type and title for a page that `--page` names, if it has to be made."""
    name = bare_name(" ".join(name.split()))
    folder, _, rest = name.partition("/")
    page_type, title = (TYPES[folder], rest) if folder in TYPES and rest else ("topic", name)
    if page_type == "session" or not fold(title) or len(title) > 150 or ".." in name.split("/"):
        raise UsageError(f"--page: “{name[:150]}” cannot name a knowledge page.")
    return page_type, title.replace("-", " ").capitalize() if is_slug(title) else title


def _near(index: Index, title: str) -> str:
    from rapidfuzz import fuzz, process

    names = lookup.all_names(index)
    close = process.extractOne(fold(title), names, scorer=fuzz.ratio, score_cutoff=80)
    return f" Did you mean “{close[0]}”? `mv --merge` joins them." if close else ""


def _new_page(changeset: Changeset, page_type: str, title: str, now: int) -> Page:
    path = changeset.free_path(page_type, title)
    page = changeset.create(path, required_keys(page_type, path, title, now), own_keys(page_type))
    page.head = page.head.with_value("authored_by", "human").with_value("confidence", 1.0)
    return page


def _best_pages(index: Index, text: str, is_project: bool) -> Iterator[str]:
    """Try a page that the note names, then one that says much the same, then the project's own."""
    words = re.sub(r"[?!*\[\]|]", " ", fold(text)).split()[:60]

    for length in range(6, 0, -1):
        for start in range(len(words) - length + 1):
            name = " ".join(words[start : start + length])
            forms = name, f"{name}s", name.removesuffix("s")
            for page in lookup.with_any_name(index, *forms) if name not in STOP_WORDS else ():
                is_general = page.kind == "repo" or page.title == NOTES or page.path == OVERVIEW
                if _is_usable(page) and not is_general:
                    yield page.path
    if not is_project:  # a personal layer holds many projects, which share words
        return
    terms = [term for term in query_terms(text, keep_stop_words=False) if " " not in term]
    chunks = [c for c, _ in search.matching_chunks(index, terms, 5, search.CURRENT_CLAIMS)]
    for chunk, held in zip(chunks, search.terms_in([c.text for c in chunks], terms), strict=True):
        page = lookup.page_of(index, chunk)
        if len(held) > 1 and 2 * len(held) >= len(terms) and _is_usable(page):
            yield page.path
    # A clone's folder may have another name than the team has for the project.
    homes = (lookup.page_named(index, name) for name in index.workspace.project_names)
    yield from (home.path for home in homes if home and not home.problem)


def _is_usable(page: PageRow) -> bool:
    return not (
        page.redirect or page.problem or page.pinned or page.status in ("archived", "superseded")
    )
