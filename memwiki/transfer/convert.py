"""A markdown file from anywhere, made into a valid page of a person's text."""

import json
import re
from collections.abc import Mapping

from memwiki.text.dates import parse_moment, timestamp
from memwiki.wiki.body import HUMAN_MARK
from memwiki.wiki.claims import without_markers
from memwiki.wiki.frontmatter import Head, new_head, split_head
from memwiki.wiki.names import ENTITY_WORDS
from memwiki.wiki.page import FORMAT_VERSION, Page

_KEY_LINE = re.compile(r"([\w -]+:[ \t]+|\s*- )([^\n]+?)\s*")
_DATES = {
    "created_at": ("created_at", "created", "date"),
    "updated_at": ("updated_at", "updated", "last_updated"),
}
_MOST_REPAIRS = 30


def readable(path: str, text: str) -> Page:
    """With no seal, and with frontmatter that can be read or none."""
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


def as_page(source: Page, path: str, keys: Mapping[str, object]) -> Page:
    """`keys` are the required ones. A source's value that cannot stay moves to `source_KEY`."""
    wanted = {**keys, "authored_by": "human", "schema_version": FORMAT_VERSION}
    for key, names in _DATES.items():
        moments = [at for name in names if (at := parse_moment(source.head.text(name))) and at > 0]
        wanted |= {key: timestamp(moments[0])} if moments else {}
    wanted["created_at"] = min(str(wanted["created_at"]), str(wanted["updated_at"]))
    body = "".join(block.source for block in source.blocks).lstrip("\n")
    head = source.editable_head
    for key, value in wanted.items():
        is_words = key in ("id", "type", "title", "slug") and head.values.get(key) != value
        head = (_set_aside(head, key) if is_words else head).with_value(key, value)
    for key in ("redirect", "confidence"):  # these would hide the page, or call it stale
        head = _set_aside(head, key)
    for key, allowed in ENTITY_WORDS.items() if wanted["type"] == "entity" else ():
        if head.items(key) or head.pairs(key):
            head = head if head.word(key) in allowed else _set_aside(head, key)
    if any(head.text(key) != str(value) for key, value in wanted.items()):
        # YAML in a style that cannot be edited by key.
        quoted = f"````yaml\n{source.head.raw[slice(*source.head.span)]}````\n\n"
        head, body = new_head(wanted), quoted + body
    return Page(path, f"{head.raw.lstrip()}\n{body}")


def _set_aside(head: Head, key: str) -> Head:
    if not head.values.get(key):
        return head
    return head.with_entry(key, re.sub(r"\w+", f"source_{key}", head.entry(key), count=1))
