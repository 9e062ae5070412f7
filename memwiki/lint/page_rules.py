"""Rules that need only the page itself."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence, Set
from functools import partial

from memwiki.index.outlines import Outline
from memwiki.lint.findings import Finding
from memwiki.privacy.banned import Banned
from memwiki.privacy.redactor import Redactor, private_lines
from memwiki.privacy.secrets import find_secrets
from memwiki.privacy.shapes import Secret, shaped_secrets
from memwiki.store.workspace import is_page
from memwiki.text.dates import parse_moment
from memwiki.text.encoding import NOT_TEXT, STRAY_BYTE
from memwiki.text.lines import count_newlines
from memwiki.text.prose import shorten
from memwiki.wiki import catalog, names
from memwiki.wiki.claims import CITED, MARKER, plain
from memwiki.wiki.forgotten import line_mark
from memwiki.wiki.frontmatter import Head
from memwiki.wiki.page import Page
from memwiki.wiki.passages import passages_of
from memwiki.wiki.sessions import ENTRY_TIMES

REQUIRED = ("id", "type", "title", "slug", "created_at", "updated_at")
OVERSIZED_CHARS = 60_000
PRIVATE = "private"
"""This is no rule: it marks a line that no other finding may quote."""
_OWN_KEYS = re.compile(
    r"(?m)^(?:id|slug|sources|created_at|updated_at|memory_session_id|session_ids|confidence"
    r"|forgotten):[^\r\n]*"
)
_OWN_MARKS = re.compile(rf"{_OWN_KEYS.pattern}|{CITED}|{ENTRY_TIMES}|(?<=\[\[)[^|\]\n]*\|")
_ID = re.compile(r"[0-9A-Za-z]{26}|[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}")


def inspect(
    redactor: Redactor, marks: Set[str], page: Page, text: str
) -> tuple[list[Finding], bool]:
    """Give a file's findings, and whether it has text that must not be kept anywhere."""
    found = list(text_findings(page, text, redactor.patterns))
    found += _page_findings(page, text) if is_page(page.path) else ()
    found += forgotten_findings(page, text, redactor.banned, marks)
    found += (Finding(page.path, line, PRIVATE, "") for line in private_lines(text))
    return found, any(finding.rule in (PRIVATE, "secret", "forgotten") for finding in found)


def findings_on(outline: Outline) -> list[Finding]:
    return [Finding(*remark) for remark in outline.remarks]


def text_findings(page: Page, text: str, patterns: Sequence[re.Pattern[str]]) -> Iterator[Finding]:
    """These hold for every markdown file, the index and the log too."""
    if conflicts := page.conflict_lines():
        detail = "a merge conflict is unresolved; try `lint --fix`, and `install` to prevent most"
        yield Finding(page.path, conflicts[0], "conflict_markers", detail)
    if stray := STRAY_BYTE.search(text):
        yield Finding(page.path, count_newlines(text[: stray.start()]) + 1, "not_text", NOT_TEXT)
    for line, mark in page.unbalanced:
        other = "end" if mark == "start" else "start"
        detail = f"human:{mark} has no human:{other}"
        line += count_newlines(page.head.raw) + 1
        yield Finding(page.path, line, "unbalanced_human_block", detail)
    for line, kind in _secrets(page, text, patterns).items():
        detail = f"{kind}; remove it, and revoke it if it was pushed"
        yield Finding(page.path, line, "secret", detail)


def forgotten_findings(page: Page, text: str, banned: Banned, marks: Set[str]) -> Iterator[Finding]:
    """A person may have typed a line again on purpose, so none is taken out unasked."""
    for passage in passages_of(page) if marks and any(b.is_human for b in page.blocks) else ():
        if passage.is_human and (passage.id in marks or line_mark(passage) in marks):
            detail = f"this is back; run `memwiki forget {passage.id}`"
            yield Finding(page.path, page.line_of(passage.blocks[0]), "forgotten", detail)
    detail = "this has forgotten text; run `memwiki forget --matching` with it again"
    words = MARKER.sub(" ", _OWN_MARKS.sub(" ", text)) if banned else ""
    for line in {count_newlines(words[:start]) + 1 for start, _ in banned.spans(words)}:
        yield Finding(page.path, line, "forgotten", detail)


def _secrets(page: Page, text: str, patterns: Sequence[re.Pattern[str]]) -> dict[int, str]:
    is_listing = page.path in (catalog.INDEX, catalog.LOG)
    by_people = _OWN_KEYS.sub("", page.head.raw) + "".join(
        "\n" * count_newlines(block.source)
        if block.sealed or (is_listing and catalog.is_generated(block.source))
        else block.source
        for block in page.blocks
    )
    searches: list[tuple[str, Callable[[str], Iterator[Secret]]]] = [(by_people, find_secrets)]
    searches += [(text, shaped_secrets)] if is_listing else []
    if patterns:  # ids, dates and citations are memwiki's own, whatever they look like
        words = _OWN_MARKS.sub(" ", text if not is_listing else by_people)
        searches += [(words, partial(_matches, pattern)) for pattern in patterns]
    found: dict[int, str] = {}
    for source, search in searches:
        source, line, position = MARKER.sub(" ", source), 1, 0
        for secret in sorted(search(source)):
            line += count_newlines(source[position : secret.start])
            position = secret.start
            found.setdefault(line, secret.kind)
    # Each claim was redacted on its own, and before it had escapes and a citation.
    for block, claim in page.claims():
        if block.sealed and (first := next(find_secrets(plain(claim.text)), None)):
            found.setdefault(page.line_of(block), first.kind)
    return found


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[Secret]:
    spans = (found.span() for found in pattern.finditer(text) if found[0])
    return (Secret(*span, "a match of `redactionPatterns`") for span in spans)


def _page_findings(page: Page, text: str) -> Iterator[Finding]:
    head, path = page.head, page.path
    if page.is_newer:
        detail = "written by a newer memwiki, so it is read but never changed; upgrade"
        yield Finding(path, head.line_of("schema_version"), "newer_format", detail)
        return
    if head.problem:
        if not page.conflict_lines():
            yield Finding(path, head.problem.line, "invalid_frontmatter", head.problem.cause)
    elif names.type_of_folder(path):
        for key, detail in _head_faults(head, page.type):
            yield Finding(path, head.line_of(key), "invalid_frontmatter", detail)
    elif page.type and path.partition("/")[0] not in names.TYPES:
        detail = f"a page of type {page.type} belongs in {names.FOLDERS[page.type]}/"
        yield Finding(path, head.line_of("type"), "invalid_frontmatter", detail)
    if names.type_of_folder(path) and (detail := _slug_fault(page)):
        yield Finding(path, head.line_of("slug"), "invalid_slug", detail)
    if page.redirect:
        if left := [b for b in page.blocks if b.is_filled][1:]:
            detail = (
                f"text arrived after the merge; run `memwiki mv {path} {page.redirect} --merge`"
            )
            yield Finding(path, page.line_of(left[0]), "unmerged_redirect", detail)
        return
    if page.type != "session" and len(text) > OVERSIZED_CHARS:
        detail = f"{len(text):,} characters, over {OVERSIZED_CHARS:,}; split it"
        yield Finding(path, 1, "oversized", detail)


def has_value(head: Head, key: str) -> bool:
    return bool(head.text(key) or head.items(key) or head.pairs(key))


def _head_faults(head: Head, page_type: str) -> Iterator[tuple[str, str]]:
    if not head.raw:
        yield "", "the page has no frontmatter"
        return
    if missing := [key for key in REQUIRED if not has_value(head, key)]:
        yield "", f"missing {', '.join(missing)}"
    allowed = {"type": (page_type,), "authored_by": names.AUTHORS}
    if page_type == "entity":
        allowed |= names.ENTITY_WORDS
    for key in dict.fromkeys([*REQUIRED, *allowed, "confidence", "schema_version"]):
        value = head.text(key)
        if not value:
            if has_value(head, key):
                yield key, f"`{key}` must be one value; put it in quotes"
        elif expected := _expected(head, key, allowed.get(key, ())):
            yield key, f"`{key}` is “{shorten(value, 40)}” but must be {expected}"


def _expected(head: Head, key: str, choices: tuple[str, ...]) -> str:
    """Say what the key's value should be, where it is not."""
    if choices and head.word(key) not in choices:
        listed = ", ".join(choices)
        return f"{listed}, as its folder says" if key == "type" else f"one of {listed}"
    if key == "id" and not _ID.fullmatch(head.text(key)):
        return "a ULID or a UUID"
    if key.endswith("_at") and parse_moment(head.text(key)) is None:
        return "a date such as 2026-04-18"
    if key == "confidence" and ((number := head.number(key)) is None or not 0 <= number <= 1):
        return "a number from 0 to 1"
    return "1" if key == "schema_version" and head.number(key) != 1 else ""


def _slug_fault(page: Page) -> str:
    stem, slug = names.stem_of(page.path), page.head.text("slug")
    if not names.is_slug(stem) or not page.path.endswith(".md"):
        return f"the file name must be kebab-case, as in {names.slugify(stem)}.md"
    # macOS may store a file name decomposed.
    if slug and unicodedata.normalize("NFC", slug) != unicodedata.normalize("NFC", stem):
        return f"the slug “{shorten(slug, 60)}” is not the file name “{stem}”"
    return ""
