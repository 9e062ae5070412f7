"""Which parts of markdown are literal: code and comments hold no links, claims or headings.

This is a line scanner because a full parser is too slow for lint. Tests compare the two.
"""

import re
from typing import NamedTuple

from memwiki.text.lines import split_lines

BULLET = re.compile(r"[ \t]*(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$)")
HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+|$)")
_QUOTE = re.compile(r"(?: *> ?)+")
_FENCE = re.compile(r"(`{3,})[^`]*$|(~{3,})")
_IN_PARAGRAPH = r"(?:[^\r\n]|(?:\r\n|\r(?!\n)|\n)(?![ \t>]*(?:[\r\n|]|[-*+] |#+ |\d+[.)] )))"
# Every repeat is bounded, so that a page of unmatched openers still scans in linear time.
CODE_SPAN = (
    rf"`(?<!``)(?P<ticks>`{{0,19}})(?!`)"
    rf"(?:[^`\r\n]{{1,1000}}+|{_IN_PARAGRAPH}{{1,1000}}?)(?<!`)`(?P=ticks)(?!`)"
)
_ESCAPE_OR_CODE = re.compile(rf"\\[\\`]|{CODE_SPAN}")
_HIDDEN = re.compile(
    rf"\\[\\`\[<]|<!--(?:(?!<!--).)*?-->|%%.*?%%|\$\${_IN_PARAGRAPH}{{1,2000}}?\$\$|{CODE_SPAN}"
    r"|<(?P<tag>code|pre)\b[^<>]{0,200}>(?:(?!<(?P=tag)\b).)*?</(?P=tag)>",
    re.DOTALL,
)
_LONG_COMMENT = re.compile(r"<!--(?![^\r\n]{0,40}?-->)")
_NOT_NEWLINE = re.compile(r"[^\r\n]")
_HEAD = re.compile(r"\A---[ \t]*\n(?:[\w\"'-][^\n]*:.*?\n)?---[ \t]*\n", re.DOTALL)


class Literals(NamedTuple):
    lines: set[int]
    unclosed: int | None
    """The line that opens a fence or comment which runs to the end."""


class _Fence(NamedTuple):
    start: int
    closer: str
    floor: int
    quotes: int


def has_code_blocks(text: str) -> bool:
    """Whether it may have any. Most texts have none."""
    return "```" in text or "~~~" in text or "    " in text or "\t" in text


def _may_have_literals(text: str) -> bool:
    return has_code_blocks(text) or bool(_LONG_COMMENT.search(text))


def literal_lines(lines: list[str]) -> Literals:
    """Fenced code, indented code and comments that start a line and run over several."""
    literal: set[int] = set()
    if not _may_have_literals("".join(lines)):
        return Literals(literal, None)
    fence: _Fence | None = None
    items: list[int] = []  # where the content of each open list item starts
    in_paragraph = False
    for number, line in enumerate(lines):
        if not fence and line[0].isalpha():
            items = items if in_paragraph else []
            in_paragraph = True
            continue
        text = line.expandtabs(4).rstrip()
        quote = _QUOTE.match(text) if not fence or fence.quotes else None
        quotes = quote[0].count(">") if quote else 0
        text = text[quote.end() :] if quote else text
        content = text.lstrip(" ")
        indent = len(text) - len(content)
        if fence and quotes >= fence.quotes and (not content or indent >= fence.floor):
            literal.add(number)
            if _closes(fence, content, indent):
                fence = None
            continue
        fence = None
        if not content:
            in_paragraph = False
            continue
        open_items = [start for start in items if start <= indent]
        if indent - (open_items[-1] if open_items else 0) >= 4:
            if not in_paragraph:
                literal.add(number)
            continue
        if bullet := BULLET.match(text):
            content = text[bullet.end() :]
            open_items.append(bullet.end())
        closer = _opened_by(content)
        is_prose = not closer and not HEADING.match(content) and not content.startswith("<!--")
        if bullet or not (in_paragraph and is_prose):
            items = open_items
        in_paragraph = is_prose and bool(content)
        if closer:
            literal.add(number)
            fence = _Fence(number, closer, items[-1] if items else 0, quotes)
    return Literals(literal, fence.start if fence else None)


def _opened_by(content: str) -> str:
    if fence := _FENCE.match(content):
        return fence[1] or fence[2]
    return "-->" if content.startswith("<!--") and "-->" not in content else ""


def _closes(fence: _Fence, content: str, indent: int) -> bool:
    if fence.closer == "-->":
        return "-->" in content
    is_run = content.startswith(fence.closer) and not content.strip(fence.closer[0])
    return is_run and indent - fence.floor < 4


def _blank(text: str) -> str:
    return _NOT_NEWLINE.sub("\0", text) if "\n" in text or "\r" in text else "\0" * len(text)


def without_code_spans(line: str) -> str:
    return _ESCAPE_OR_CODE.sub(lambda m: _blank(m[0]), line) if "`" in line else line


def mask_inline(text: str) -> str:
    return _HIDDEN.sub(lambda m: _blank(m[0]), text)


def mask(text: str) -> str:
    """The text with code and comments overwritten by NULs, so that offsets still hold."""
    if not _may_have_literals(text):
        return mask_inline(text)
    lines = split_lines(text)
    for number in literal_lines(lines).lines:
        lines[number] = _blank(lines[number])
    return mask_inline("".join(lines))


def without_frontmatter(text: str) -> str:
    """Of a file that is no page, and with its line ends levelled. This needs no YAML."""
    return _HEAD.sub("", re.sub(r"\r\n?", "\n", text))
