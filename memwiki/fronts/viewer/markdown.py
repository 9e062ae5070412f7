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
    """The prefix keeps a heading from taking the id of one of the viewer's own elements."""
    return f"h-{slugify(heading)}"


def chunk_url(path: str, chunk: ChunkRow) -> str:
    """It opens at the claim. A person's text has no id, and opens at its heading."""
    if chunk.claim:
        return f"{page_url(path)}#c-{chunk.claim}"
    return page_url(path) + _fragment(chunk.heading.rpartition(" › ")[2])


def _fragment(heading: str) -> str:
    return f"#{quote(anchor(heading))}" if heading and heading[0] != "^" else ""


def _url(env: dict[str, Any], written: str, *, is_wikilink: bool) -> str:
    """Give the address that a link leads to, or nothing."""
    target, _, heading = (part if is_wikilink else unquote(part) for part in written.partition("#"))
    targets: Targets = env["targets"]
    link = Link(target.strip(), "", is_wikilink, 0, (0, 0), (0, 0))
    path = "".join(targets.resolve(env["path"], link)[:1])
    if IMAGE.search(path):
        return f"/file/{quote(path, errors='replace')}"
    return page_url(path) + _fragment(heading) if path.lower().endswith(".md") else ""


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
    return f"{_opening_tag(url)}{text}</a>"


def _opening_tag(url: str) -> str:
    return f'<a href="{url}">' if url else '<a class="dead" title="Not in the wiki">'


def _link_open(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    written = str(tokens[at].attrGet("href"))
    if _OUTSIDE.match(written):
        return f'<a class="outside" rel="noreferrer" href="{escape(written)}">'
    return _opening_tag(_url(env, written, is_wikilink=False))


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
PARSER.add_render_rule("wikilink", _wikilink)
PARSER.add_render_rule("link_open", _link_open)
PARSER.add_render_rule("image", _image)
PARSER.add_render_rule("th_open", _cell_open)
PARSER.add_render_rule("td_open", _cell_open)
