"""The frontmatter of a new page, and the little that the machine may change in it later."""

from collections.abc import Mapping

from ulid import ULID

from memwiki.text.dates import parse_moment, timestamp
from memwiki.wiki.claims import digest
from memwiki.wiki.frontmatter import Head, new_head
from memwiki.wiki.inert import inert
from memwiki.wiki.names import KINDS, stem_of
from memwiki.wiki.page import FORMAT_VERSION, Page

LIST_KEYS = frozenset({
    "aliases", "related", "prerequisites", "tags", "files_modified", "session_ids", "superseded_by",
    "forgotten",
})  # fmt: skip
MACHINE_KEYS = LIST_KEYS - {"tags"} | {
    "id", "type", "kind", "title", "slug", "status", "identifiers", "sources", "confidence",
    "authored_by", "schema_version", "created_at", "updated_at", "project", "memory_session_id",
}  # fmt: skip
BY_MACHINE = ("memwiki", "mixed")

SOURCES_KEPT = 10


def _page_id(path: str, at: int, seed: str = "") -> str:
    """A ULID that two clones arrive at alike when they make a page from the same evidence."""
    moment = min(max(at, 0), 2**48 - 1).to_bytes(6, "big")
    return str(ULID.from_bytes(moment + bytes.fromhex(digest(path, seed))[:10]))


def required_keys(
    page_type: str, path: str, title: str, at: int, seed: str = ""
) -> dict[str, object]:
    moments = dict.fromkeys(("created_at", "updated_at"), timestamp(at))
    named = {"type": page_type, "title": title, "slug": stem_of(path)}
    return {"id": _page_id(path, at, seed), **named, **moments}


def new_page(path: str, keys: Mapping[str, object], own: Mapping[str, object]) -> Page:
    """A page with its required `keys`, and those that are its type's `own`."""
    values = {name: keys[name] for name in ("id", "type", "title", "slug")} | dict(own)
    values |= {"sources": [], "confidence": 0.3, "authored_by": "memwiki"}
    values |= {"schema_version": FORMAT_VERSION, **keys, "related": []}
    return Page(path, f"{new_head(values).raw}\n# {inert(str(keys['title']))}\n")


def own_keys(page_type: str, kind: str = "unknown", status: str = "") -> dict[str, object]:
    """The keys that a new knowledge page of this type starts with."""
    if page_type == "entity":
        kind = kind if kind in KINDS else "unknown"
        return {"aliases": [], "kind": kind, "status": "active", "identifiers": {}}
    if page_type == "decision":
        return {"aliases": [], "status": "proposed" if status == "proposed" else "accepted"}
    return {"aliases": [], **({"prerequisites": []} if page_type == "topic" else {})}


def touch(page: Page, newest: int, source_ids: list[str]) -> None:
    """Bring the keys up to date on a page that has just changed.

    Dates are the evidence's, not the clock's, so the same evidence gives the same bytes.
    """
    head = page.editable_head
    by_hand = (
        any(block.is_human for block in page.blocks)
        or head.word("authored_by") != "memwiki"
        or not head.values.keys() <= MACHINE_KEYS
    )
    for key, value in required_keys(page.type or "topic", page.path, page.title, newest).items():
        if not head.values.get(key):
            head = head.with_value(key, value)
    if newest > (parse_moment(head.text("updated_at")) or 0):
        head = head.with_value("updated_at", timestamp(newest))
    head = with_sources(head, source_ids)
    if (computed := confidence(page)) > (head.number("confidence") or 0):
        head = head.with_value("confidence", computed)
    if head.word("status") == "archived" and not by_hand:  # it had faded, and is wanted again
        head = head.with_value("status", "active")
    if by_hand and head.word("authored_by") != "mixed":
        head = head.with_value("authored_by", "mixed")
    page.head = head


def archive_if_empty(page: Page) -> None:
    """`consolidate` deletes it later, when it can mend the links to it."""
    has_content = any(b.is_human or (b.claim and b.section) for b in page.blocks)
    if not has_content and page.head.word("kind") != "repo":
        page.head = page.head.with_value("status", "archived")


def confidence(page: Page) -> float:
    """0.3 for a stub, 0.75 from one session, and nearer to 0.95 with each further one."""
    if page.type == "session":
        return 1.0
    claims = (claim for _, claim in page.claims() if not claim.struck)
    sessions = len({citation.target for claim in claims for citation in claim.sessions})
    return round(0.95 - 0.2 * 0.7 ** (sessions - 1), 2) if sessions else 0.3


def with_sources(head: Head, ids: list[str]) -> Head:
    """Keep the latest few claude-mem ids, and whatever else a person listed there."""
    items = list(dict.fromkeys([*head.items("sources"), *ids]))
    numbers = sorted(int(item) for item in items if item.isdecimal() and len(item) < 20)
    kept = [*(item for item in items if not item.isdecimal()), *numbers[-SOURCES_KEPT:]]
    if [str(item) for item in kept] == head.items("sources"):
        return head
    value = head.values.get("sources") or []
    if not isinstance(value, str) and not all(isinstance(item, str) for item in value):
        return head
    return head if isinstance(value, dict) else head.with_value("sources", kept)


def note_persons_text(page: Page) -> None:
    if page.head.word("authored_by") == "memwiki" and any(b.is_human for b in page.blocks):
        page.head = page.head.with_value("authored_by", "mixed")


def is_as_started(page: Page) -> bool:
    """Whether this is the project's page as `install` made it."""
    return (
        (page.head.word("kind"), page.head.word("authored_by")) == ("repo", "memwiki")
        and page.head.values.keys() <= MACHINE_KEYS
        and not page.head.items("aliases")
        and not any(block.is_human for block in page.blocks)
        and not any(claim.sessions for _, claim in page.claims())
    )
