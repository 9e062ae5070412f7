"""Markdown as HTML in which nothing can run or load. Raw HTML stays text."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from memwiki.fronts.viewer.site import page_url
from memwiki.index.schema import ChunkRow
from memwiki.wiki.links import Link, Targets
from memwiki.wiki.names import slugify

IMAGE = re.compile(r"\.(png|jpe?g|gif|webp|avif)$", re.IGNORECASE)
_WIKILINK = re.compile(r"(!?)\[\[((?:(?!\[\[|\]\])[^\n]){1,500})\]\](?!\((?:https?:|#))")
_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_LONGEST_COLOURED = 10_000


def anchor(heading: str) -> str:
    """With a prefix, so that no heading takes the id of one of the viewer's own elements."""
    return f"h-{slugify(heading)}"


def chunk_url(path: str, chunk: ChunkRow) -> str:
    """It opens at the claim. A person's text has no id, and opens at its heading."""
    heading = chunk.heading.rpartition(" › ")[2]
    place = f"c-{chunk.claim}" if chunk.claim else heading and quote(anchor(heading))
    return page_url(path) + (place and f"#{place}")


def _url(env: dict[str, Any], written: str, *, is_wikilink: bool) -> str:
    """Where in the viewer a link leads; empty if nowhere."""
    target, _, heading = (part if is_wikilink else unquote(part) for part in written.partition("#"))
    targets: Targets = env["targets"]
    link = Link(target.strip(), "", is_wikilink, 0, (0, 0), (0, 0))
    path = "".join(targets.resolve(env["path"], link)[:1])
    if IMAGE.search(path):
        return f"/file/{quote(path, errors='replace')}"
    fragment = f"#{quote(anchor(heading))}" if heading and heading[0] != "^" else ""
    return page_url(path) + fragment if path.lower().endswith(".md") else ""


def _read_wikilink(state: StateInline, silent: bool) -> bool:
    found = _WIKILINK.match(state.src, state.pos, state.posMax)
    if not found or state.linkLevel:
        return False
    if not silent:
        token = state.push("wikilink", "", 0)
        token.markup, token.content = found[1], found[2]
    state.pos = found.end()
    return True


def _read_reference(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A footnote looks like a link's definition, and would vanish as one."""
    is_footnote = state.src.startswith("[^", state.bMarks[line] + state.tShift[line])
    return not is_footnote and reference(state, line, end, silent)


def _wikilink(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    target, _, label = tokens[at].content.replace("\\|", "|").partition("|")
    url, text = _url(env, target, is_wikilink=True), escape(label or target.lstrip("#"))
    if tokens[at].markup and url.startswith("/file/"):
        return f'<img src="{url}" alt="{escape(target)}">'
    return (
        f'<a href="{url}">{text}</a>' if url else f'<a class="dead" title="No such page">{text}</a>'
    )


def _link_open(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    written = str(tokens[at].attrGet("href"))
    if _OUTSIDE.match(written):
        return f'<a class="outside" rel="noreferrer" href="{escape(written)}">'
    url = _url(env, written, is_wikilink=False)
    return f'<a href="{url}">' if url else '<a class="dead" title="Not in the wiki">'


def _image(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    written, text = str(tokens[at].attrGet("src")), escape(tokens[at].content)
    url = "" if _OUTSIDE.match(written) else _url(env, written, is_wikilink=False)
    if url.startswith("/file/"):
        return f'<img src="{url}" alt="{text}">'
    return f'<span class="tag" title="Not loaded: {escape(written)}">image: {text}</span>'


def _cell_open(_: Any, tokens: Sequence[Token], at: int, __: Any, ___: Any) -> str:
    """The content security policy allows no style attribute."""
    side = str(tokens[at].attrGet("style") or "").removeprefix("text-align:")
    return f'<{tokens[at].tag} class="{side}">'


def _coloured(code: str, language: str, _: str) -> str:
    try:
        lexer = get_lexer_by_name(language) if language and len(code) < _LONGEST_COLOURED else None
    except ClassNotFound:
        return ""
    return str(highlight(code, lexer, HtmlFormatter(nowrap=True))) if lexer else ""


PARSER = MarkdownIt("js-default", {"html": False, "highlight": _coloured})
PARSER.block.ruler.at("reference", _read_reference)
PARSER.inline.ruler.before("link", "wikilink", _read_wikilink)
for _name, _rule in {
    "wikilink": _wikilink,
    "link_open": _link_open,
    "image": _image,
    "th_open": _cell_open,
    "td_open": _cell_open,
}.items():
    PARSER.add_render_rule(_name, _rule)
