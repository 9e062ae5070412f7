"""The fixes that are safe, made with the smallest change to each page."""

import posixpath
import time
from collections.abc import Collection

from memwiki.errors import Notify
from memwiki.git.wiki_repository import WikiRepository
from memwiki.index.database import open_index
from memwiki.index.outlines import Outline
from memwiki.lint.page_rules import findings_on, has_value
from memwiki.publish.listings import catch_up_lists, update_index_and_lists
from memwiki.publish.relink import linkers, mend_broken_links, move_pages
from memwiki.publish.returned import take_out_claims
from memwiki.publish.wiki_map import WikiMap
from memwiki.publish.writer import keeps_lists
from memwiki.store.privacy_rules import quick_redactor
from memwiki.text.dates import parse_moment, timestamp
from memwiki.wiki import catalog
from memwiki.wiki.heads import required_keys
from memwiki.wiki.links import href, path_key
from memwiki.wiki.merge.conflict_markers import without_conflict_markers, without_doubles
from memwiki.wiki.names import DATE_KEYS, is_slug, slugify, stem_of, type_of_folder
from memwiki.wiki.page import Page


def fix(wiki: WikiMap, off: Collection[str], back: set[str]) -> None:
    """Each step sees what the steps before it did. `back` has the claims that git brought back."""

    def breaking(rule: str) -> list[Outline]:
        outlines = () if rule in off else wiki.outlines.values()
        return [o for o in outlines if any(finding.rule == rule for finding in findings_on(o))]

    for outline in breaking("conflict_markers"):
        if data := without_conflict_markers(wiki.page(outline.path)):
            wiki.put(outline.path, data)
    for outline in breaking("invalid_frontmatter"):
        if outline.read_only and (data := without_doubles(wiki.page(outline.path))):
            wiki.put(outline.path, data)
    for outline in breaking("invalid_frontmatter"):
        if not outline.read_only and type_of_folder(outline.path):
            wiki.put(outline.path, _with_required_keys(wiki.page(outline.path)))
    _correct_slugs(wiki, [outline for outline in breaking("invalid_slug") if not outline.read_only])
    if back:
        take_out_claims(wiki, [o.path for o in wiki.pages() if back.intersection(o.sealed)], back)
    if "broken_link" not in off:
        mend_broken_links(wiki)
        _drop_dead_index_entries(wiki)


def fix_lists(
    wiki: WikiMap, repository: WikiRepository | None, is_behind: bool, notify: Notify
) -> None:
    """On the default branch, have the shared lists catch up with what was merged."""
    workspace, changeset = wiki.workspace, wiki.changeset
    if not repository or not keeps_lists(workspace, repository):
        return
    if is_behind or _lacks_a_page(wiki):
        with open_index(workspace, notify, write=False) as index:
            index.put(changeset.changes())
            catch_up_lists(changeset, index)
            update_index_and_lists(changeset, quick_redactor(workspace), repository, index)
        changeset.log = []
        for change in (c for c in changeset.changes() if c.new and not c.is_ledger):
            wiki.put(change.path, change.new)


def _lacks_a_page(wiki: WikiMap) -> bool:
    """`remember`, `mv` or `import` may have made one on a branch."""
    outline = wiki.outlines.get(catalog.INDEX)
    text = wiki.page(catalog.INDEX).render() if outline and not outline.read_only else ""
    lines, cut = catalog.read_listing(text)[0]
    return bool(lines) and any(
        href(catalog.INDEX, page.path) not in lines and page.path.partition("/")[0] not in cut
        for page in wiki.knowledge()
        if type_of_folder(page.path)
    )


def _with_required_keys(page: Page) -> bytes:
    head = page.editable_head
    moments = (parse_moment(head.text(key)) for keys in DATE_KEYS.values() for key in keys)
    dates = [at for at in moments if at and at > 0] or [int(time.time()) * 1000]
    keys = required_keys(page.type, page.path, page.title, min(dates))
    keys["updated_at"] = timestamp(max(dates))
    if not page.head.raw:
        keys["authored_by"] = "human"
    for key, value in keys.items():
        if not has_value(head, key):
            head = head.with_value(key, value)
    page.head = head
    return page.to_bytes()


def _correct_slugs(wiki: WikiMap, outlines: list[Outline]) -> None:
    """A good file name corrects the slug; a bad one is renamed, unless that name is taken."""
    if not outlines:
        return
    linking, taken = linkers(wiki), {path_key(path): path for path in wiki.files}
    moves: dict[str, str] = {}
    edited: dict[str, bytes] = {}
    for outline in outlines:
        page = wiki.page(outline.path)
        stem, slug = stem_of(outline.path), page.head.text("slug")
        stem = stem if is_slug(stem) else slug if is_slug(slug) else slugify(stem)
        path = posixpath.join(posixpath.dirname(outline.path), f"{stem}.md")
        # A page that cannot be written would be left with a broken link.
        pinned = any(wiki.outlines[source].read_only for source in linking.get(outline.path, ()))
        is_case_only = path_key(path) == path_key(outline.path) and path not in wiki.files
        if (pinned and not is_case_only) or (path != outline.path and path in wiki.files):
            continue
        if taken.setdefault(path_key(path), outline.path) != outline.path or path in moves.values():
            continue
        if slug and slug != stem:
            page.head = page.head.with_value("slug", stem)
        moves[outline.path], edited[outline.path] = path, page.to_bytes()
    move_pages(wiki, moves, edited)


def _drop_dead_index_entries(wiki: WikiMap) -> None:
    outline = wiki.outlines.get(catalog.INDEX)
    if not outline or outline.read_only:
        return
    page = wiki.page(catalog.INDEX)
    existing = {href(catalog.INDEX, path) for path in wiki.files}
    if dead := catalog.read_listing(page.render())[0].lines.keys() - existing:
        wiki.put(catalog.INDEX, page.encoding.encode(catalog.without_entries(page.render(), dead)))
