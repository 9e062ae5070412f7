"""A page's body as HTML, with each piece marked by who wrote it and whether it still holds."""

import re
from collections import Counter
from collections.abc import Iterator
from html import escape
from itertools import count, groupby, pairwise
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
    """These are the second-level ones, each with its anchor."""
    marks: set[str]
    """These are the kinds of text that it has: human, machine, superseded, drifted."""


def article(site: Site, page: Page) -> Article:
    claims = [block for block in page.blocks if block.claim]
    env = {"targets": site.targets, "path": page.path}
    source, _ = without_private_spans("".join(_source(page, site.index.redactor)))
    tokens, verdicts = PARSER.parse(source, env), _verdicts(site, page)
    headings, marks, seen = [], set(), Counter[str]()
    for opener, inline in pairwise(tokens):
        if opener.type == "heading_open":
            text = plain(inline.content).replace("`", "")
            name = anchor(f"{text} {seen[anchor(text)] or ''}")  # repeats count up, as on GitHub
            seen[anchor(text)] += 1
            opener.attrSet("id", name)
            if opener.tag == "h2":
                headings.append((text, name))
        elif claims and opener.type == "table_open":
            opener.attrSet("class", "by-hand")
        elif opener.type == "paragraph_open" and (children := inline.children):
            children[0].content = _with_checkbox(children[0].content)
            if claims:  # on a page that is all a person's, a mark would tell nothing
                found = _NUMBER.search(inline.content)
                block = claims[int(found[1])] if found else None
                goes_on = bool(found and inline.content[found.end() :].strip())
                kinds, before, after = _marked(page, block, verdicts, goes_on)
                marks.update(kinds)
                inline.children = [_html(before), *children, _html(after)]
    html = _NUMBER.sub("", PARSER.renderer.render(tokens, PARSER.options, env))
    html = html.replace("<pre>", '<pre class="by-hand">') if claims else html
    return Article(Markup(html), headings, marks)


def _with_checkbox(text: str) -> str:
    return _TASK.get(text[:4], text[:4]) + text[4:]


def _html(text: str) -> Token:
    return Token("html_inline", "", 0, content=text)


def _source(page: Page, redactor: Redactor) -> Iterator[str]:
    """Leave out the title, comments, citations and a secret that somebody pasted."""
    first = next((block for block in page.blocks if block.kind != "blank"), None)
    title = first if first is page.title_block else None
    numbers = count()
    for is_claim, run in groupby(page.blocks, key=lambda block: bool(block.claim)):
        blocks = [block for block in run if block is not title]
        if not is_claim:
            text = _legible("".join(block.source for block in blocks))
            yield redactor.without_secrets(_without_comments(text))
        for block, claim in ((block, block.claim) for block in blocks if block.claim):
            mark = f" \ue000{next(numbers)}\ue001"
            if block.sealed:  # one with no bullet is a paragraph of its own
                opening = claim.bullet or "\n"
                yield f"{opening}{redactor.without_secrets(_legible(claim.text))}{mark}\n"
            else:  # it may have taken in a table, or other lines of a person's
                text = with_ending(_legible(block.source), mark)
                yield redactor.without_secrets(_without_comments(text))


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
    """Give the kinds that a paragraph is, and the HTML for before and after it.

    A claim in its own words is the machine's, unless a person's line `goes_on` in its paragraph.
    """
    if not block or not block.claim:
        return ["human"], '<span class="said human">', "</span>"
    claim, after = block.claim, ""
    kinds = ["machine" if block.sealed and not goes_on else "human"]
    if block.is_superseded:
        kinds.append("superseded")
    if page.type == "session" and entry_date(claim.text):
        kinds.append("entry")
    if page.type != "session" and block.section != (PAGES,):
        level, cause, *_ = verdicts.get(claim.id, HOLDS)
        if level == DRIFTED:
            kinds.append(DRIFTED)
        if cause:
            said = escape(f"{level.capitalize()}: {cause}".replace("`", ""))
            after = f'<span class="{"tag" if level == CHANGED else "tag warning"}">{said}</span> '
        after += (
            f'<a class="cite" href="/evidence/{claim.id}" aria-expanded="false" '
            f'title="Show the evidence">{claim.date or "evidence"}</a>'
        )
    return kinds, f'<span class="said {" ".join(kinds)}" id="c-{claim.id}">', f"{after}</span>"
