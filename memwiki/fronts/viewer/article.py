"""A page's body as HTML, with each piece marked by who wrote it and whether it still holds."""

import re
from collections import Counter
from collections.abc import Iterator
from html import escape
from itertools import groupby, pairwise
from typing import NamedTuple

from markdown_it.token import Token
from markupsafe import Markup

from memwiki.drift.verdict import CHANGED, DRIFTED, HOLDS, Verdict
from memwiki.fronts.viewer.markdown import PARSER, anchor
from memwiki.fronts.viewer.site import Site
from memwiki.index import lookup, statements
from memwiki.privacy.redactor import Redactor, without_private_spans
from memwiki.text.encoding import legible
from memwiki.wiki.body import Block
from memwiki.wiki.claims import COMMENT, plain, with_ending
from memwiki.wiki.markup import mask
from memwiki.wiki.page import PAGES, Page
from memwiki.wiki.sessions import entry_date

# A claim's number goes through the markdown parser between two private-use characters.
_NUMBER = re.compile("\ue000(\\d+)\ue001")
_TASK = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


class Article(NamedTuple):
    html: Markup
    headings: list[tuple[str, str]]
    """The second-level ones, each with its anchor."""
    marks: set[str]
    """The kinds of text that it has: human, machine, superseded, drifted."""


def article(site: Site, page: Page) -> Article:
    claims = [block for block in page.blocks if block.claim]
    env = {"targets": site.targets, "path": page.path}
    tokens = PARSER.parse(
        without_private_spans("".join(_source(page, site.index.redactor)))[0], env
    )
    verdicts = _verdicts(site, page)
    headings, marks, seen = [], set(), Counter[str]()
    for opener, inline in pairwise(tokens):
        if opener.type == "heading_open":
            text = plain(inline.content).replace("`", "")
            name = anchor(f"{text} {seen[anchor(text)] or ''}")  # repeats count up, as on GitHub
            seen[anchor(text)] += 1
            opener.attrSet("id", name)
            headings += [(text, name)] * (opener.tag == "h2")
        elif claims and opener.type == "table_open":
            opener.attrSet("class", "by-hand")
        elif opener.type == "paragraph_open" and (children := inline.children):
            found = _NUMBER.search(inline.content)
            block = claims[int(found[1])] if found else None
            children[0].content = (
                _TASK.get(start := children[0].content[:4], start) + children[0].content[4:]
            )
            if claims:  # on a page that is all a person's, a mark would tell nothing
                goes_on = bool(found and inline.content[found.end() :].strip())
                kinds, before, after = _marked(page, block, verdicts, goes_on)
                marks.update(kinds)
                inline.children = [_html(before), *children, _html(after)]
    html = _NUMBER.sub("", PARSER.renderer.render(tokens, PARSER.options, env))
    html = html.replace("<pre>", '<pre class="by-hand">') if claims else html
    return Article(Markup(html), headings, marks)


def _html(text: str) -> Token:
    return Token("html_inline", "", 0, content=text)


def _source(page: Page, redactor: Redactor) -> Iterator[str]:
    """Without the title, comments, citations and a secret that somebody pasted."""
    first = next((block for block in page.blocks if block.kind != "blank"), None)
    title, number = first if first is page.title_block else None, 0
    for is_claim, run in groupby(page.blocks, key=lambda block: bool(block.claim)):
        blocks = [block for block in run if block is not title]
        if not is_claim:
            yield redactor.without_secrets(
                _without_comments(_legible("".join(b.source for b in blocks)))
            )
            continue
        for block in blocks:
            if claim := block.claim:
                mark = f" \ue000{number}\ue001"
                if block.sealed:  # one with no bullet is a paragraph of its own
                    text = redactor.without_secrets(_legible(claim.text))
                    yield f"{claim.bullet or chr(10)}{text}{mark}\n"
                else:  # it may have taken in a table, or other lines of a person's
                    text = with_ending(_legible(block.source), mark)
                    yield redactor.without_secrets(_without_comments(text))
                number += 1


def _legible(text: str) -> str:
    return legible(text).replace("\ue000", "\ufffd")


def _without_comments(text: str) -> str:
    """One in code is an example, and stays."""
    prose = mask(text.replace("<!--", "<?--")) if "<!--" in text else ""
    return COMMENT.sub(lambda m: "" if prose[m.start()] == "<" else m[0], text)


def _verdicts(site: Site, page: Page) -> dict[str, Verdict]:
    row = lookup.page_at(site.index, page.path)
    chunks = statements.current_on(site.index, row.id) if row else []
    (verdicts := site.verdicts()).check(chunks)
    return {chunk.claim: verdict for chunk in chunks if (verdict := verdicts.of(chunk)).cause}


def _marked(
    page: Page, block: Block | None, verdicts: dict[str, Verdict], goes_on: bool
) -> tuple[list[str], str, str]:
    """The kinds that a paragraph is, and the HTML for before and after it.

    A claim in its own words is the machine's, unless a person's line `goes_on` in its paragraph.
    """
    if not block or not block.claim:
        return ["human"], '<span class="said human">', "</span>"
    claim, after = block.claim, ""
    kinds = [
        "machine" if block.sealed and not goes_on else "human",
        *["superseded"] * block.is_superseded,
    ]
    if page.type == "session":
        kinds += ["entry"] * bool(entry_date(claim.text))
    elif block.section != (PAGES,):
        level, cause, *_ = verdicts.get(claim.id, HOLDS)
        kinds += [DRIFTED] * (level == DRIFTED)
        if cause:
            said = escape(f"{level.capitalize()}: {cause}".replace("`", ""))
            after = f'<span class="tag{" warn" * (level != CHANGED)}">{said}</span> '
        after += (
            f'<a class="cite" href="/evidence/{claim.id}" aria-expanded="false" '
            f'title="Show the evidence">{claim.date or "evidence"}</a>'
        )
    return kinds, f'<span class="said {" ".join(kinds)}" id="c-{claim.id}">', f"{after}</span>"
