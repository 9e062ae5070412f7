"""Choose the page for a person's note, or make one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memwiki.errors import Notify, UsageError
from memwiki.index import lookup, search
from memwiki.index.database import Index
from memwiki.index.schema import PageRow
from memwiki.index.terms import query_terms
from memwiki.publish.changeset import Changeset
from memwiki.store.layers import Layer
from memwiki.text.words import STOP_WORDS, fold
from memwiki.wiki.claims import plain
from memwiki.wiki.heads import own_keys, required_keys
from memwiki.wiki.names import NOTES, OVERVIEW, PINNED, TYPES, bare_name, is_slug
from memwiki.wiki.page import Page


class Note(NamedTuple):
    text: str
    page: str | None
    """This one was asked for."""
    is_pinned: bool
    at: int


def page_for(note: Note, changeset: Changeset, index: Index, layer: Layer, notify: Notify) -> Page:
    text, name, pin, now = note
    page_type, title = _named(name) if name is not None else ("topic", PINNED if pin else NOTES)
    if layer.scope == "session":
        return _session_page(changeset, index, text, page_type, title, now)
    path = changeset.resolve(index, name) if name is not None else None
    if name is None and not pin:
        path = next(_best_pages(index, text, layer.scope == "project"), None)
    if page := (known := path or changeset.resolve(index, title)) and changeset.page(known):
        return page
    if name is not None:
        notify(f"No page is called “{title}”, so one is made.{_near(index, title)}")
    return _new_page(changeset, page_type, title, now)


def _session_page(
    changeset: Changeset, index: Index, text: str, page_type: str, title: str, now: int
) -> Page:
    """A note has a file to itself there, since it is the file that expires."""
    same = lookup.page_saying(index, plain(text))
    known = changeset.page(same.path) if same else None
    return known or _new_page(changeset, page_type, title, now)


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

    close = process.extractOne(fold(title), lookup.all_names(index), scorer=fuzz.ratio)
    return (
        f" Did you mean “{close[0]}”? `mv --merge` joins them." * (close[1] >= 80) if close else ""
    )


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
            if name not in STOP_WORDS:
                for page in filter(
                    _is_usable,
                    lookup.with_any_name(index, name, f"{name}s", name.removesuffix("s")),
                ):
                    if page.kind != "repo" and page.title != NOTES and page.path != OVERVIEW:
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
