"""Turn what must go into changes to the pages, the log and the ledger."""

import re
from functools import partial

from memwiki.forget.scope import ForgetScope
from memwiki.forget.thinning import (
    delete_and_move,
    neutral_name,
    rewrite_lines,
    take_neutral_name,
    thinned,
    titles_of,
)
from memwiki.index import evidence, lookup
from memwiki.wiki import catalog, forgotten, heads
from memwiki.wiki.claims import Citation, cite, with_citations
from memwiki.wiki.ledger import FORGOTTEN
from memwiki.wiki.links import wikilink
from memwiki.wiki.names import MARKS_FILE, stem_of
from memwiki.wiki.page import Page
from memwiki.wiki.passages import PagePassage, wording_of
from memwiki.wiki.sessions import LOGGED_SESSION, entry_date


def erase(scope: ForgetScope) -> None:
    """Fill the changeset of the scope's wiki."""
    contents, wiki = scope.contents, scope.contents.wiki
    wiki.changeset.withdraws = True
    _mark_forgotten(scope)
    names = {path: neutral_name(contents.pages[path]) for path in scope.renamed}
    for path in (path for path in contents.pages if path not in scope.pages):
        if (data := _thinned(scope, path, names).to_bytes()) != wiki.read(path):
            wiki.put(wiki.writable(path), data)
    delete_and_move(wiki, scope.pages, {old: new for old, (new, _) in names.items()})
    rewrite_lines(wiki, catalog.LOG, partial(_log_line, scope))
    for path in (change.path for change in wiki.changeset.changes() if change.is_ledger):
        if problem := lookup.file_problem(contents.index, path):
            raise wiki.unwritable(path, problem)


def _mark_forgotten(scope: ForgetScope) -> None:
    """What goes keeps its evidence, which tells `consolidate` not to make it again."""
    contents, changeset = scope.contents, scope.contents.wiki.changeset
    marks = {p.id for p in scope.gone if p.blocks[0].claim} | scope.titles.keys()
    marks |= {key[:12] for key in scope.spent}
    for number, key in enumerate(sorted(scope.keys)):
        entry = changeset.revise(contents.index, key)
        entry.state, entry.forgotten = FORGOTTEN, [] if number else sorted(marks)
        if key in scope.spent:
            entry.removed = sorted(set(evidence.claims_of(contents.index, key)) - marks)
    changeset.settle()
    # A person's line is marked by its words, as its copies go too. A page's lines count only on it.
    unobserved = {
        forgotten.line_mark(p) if p.is_human and p.page.path not in scope.pages else p.id
        for p in scope.gone
        if p.is_human or not scope.keys
    }
    if unobserved := unobserved | set(map(forgotten.page_mark, scope.pages)):
        changeset.append(MARKS_FILE, forgotten.mark_lines(unobserved))


def _thinned(scope: ForgetScope, path: str, names: dict[str, tuple[str, str]]) -> Page:
    page, passages = scope.contents.pages[path], scope.contents.by_page[path]
    marks = {p.id for p in passages if p in scope.gone and not p.is_human}
    if scope.titles:
        marks |= scope.titles.keys() & map(forgotten.title_mark, titles_of(page))
    for passage in passages:
        if passage not in scope.gone:
            _mend_citations(scope, passage)
            if names:
                _relabel(passage, names)
        elif passage.is_human:
            passage.remove_by_hand()
    _mend_head(page, scope, names)
    if marks:
        page = thinned(page, marks)
        if page.head.word("authored_by") == "memwiki":
            lower = min(heads.confidence(page), page.head.number("confidence") or 1)
            page.head = page.head.with_value("confidence", lower)
    return page


def _mend_citations(scope: ForgetScope, passage: PagePassage) -> None:
    contents, page, block = scope.contents, passage.page, passage.blocks[0]
    if not block.claim or not block.claim.citations:
        return

    def cited(keys: set[str]) -> set[Citation]:
        firsts = (first for key in keys for first in contents.facts[key][:1])
        return {cite(page.path, p.page.path, entry_date(p.wording.text)) for p in firsts}

    keys = contents.keys_of(passage)
    living = cited(keys - scope.spent)
    dead = {cite(page.path, path, "").target for path in scope.pages}
    dead |= {c.target for c in cited(keys & scope.spent)} - {c.target for c in living}
    kept = tuple(c for c in block.claim.citations if c.target not in dead)
    if kept == block.claim.citations:
        return
    if passage.link and not living:  # the link stands for as long as its page does
        others = scope.staying(contents.by_page.get(passage.link, []))
        keys = {key for other in others for key in contents.keys_of(other)}
        living = set(sorted(cited(keys - scope.spent))[:1])
    claim = block.claim._replace(citations=kept).citing(() if kept else living)
    if block.machine_claim:
        page.rewrite(block, claim)
    else:
        block.source = with_citations(block.source, claim.citations)


def _relabel(passage: PagePassage, names: dict[str, tuple[str, str]]) -> None:
    block = passage.blocks[0]
    if (claim := block.machine_claim) and (text := _relabelled(claim.text, names)) != claim.text:
        passage.page.rewrite(block, claim._replace(text=text))


def _relabelled(text: str, names: dict[str, tuple[str, str]]) -> str:
    for old, new in names.items():
        text = re.sub(rf"\[\[{re.escape(old[:-3])}(?:\|[^\]]*)?\]\]", wikilink(*new), text)
    return text


def _mend_head(page: Page, scope: ForgetScope, names: dict[str, tuple[str, str]]) -> None:
    for key in ("related", "prerequisites", "superseded_by"):
        items = page.head.items(key)
        kept = [i for i in items if f"{i.strip('[]').partition('|')[0]}.md" not in scope.pages]
        if (kept := [_relabelled(item, names) for item in kept]) != items:
            page.head = page.head.with_value(key, kept)
    if page.path in names:
        take_neutral_name(page, with_title=True)
        page.head = page.head.with_value("aliases", [])


def _log_line(scope: ForgetScope, line: str) -> str:
    def relabelled(link: re.Match[str]) -> str:
        title = forgotten.session_title(link[2])
        page = scope.contents.pages.get(link[2])
        if link[2] in scope.pages or (not page and forgotten.title_mark(link[1]) in scope.returned):
            return title
        is_retitled = page is not None and page.title == title
        return f"[{title}]({link[2]})" if is_retitled else link[0]

    line = LOGGED_SESSION.sub(relabelled, line)
    for path in scope.pages | scope.renamed:
        line = re.sub(rf"`?(?<![\w/-]){re.escape(path)}`?", "a forgotten page", line)
        name = re.escape(stem_of(path))
        line = re.sub(rf"(?<= remember a note on ){name}(?!\S)", "a forgotten page", line)
    is_own = re.match(r"[-*] \d{4}-\d\d-\d\d \d\d:\d\d ", line)
    return "" if is_own and any(map(wording_of(line).repeats, scope.seeds)) else line
