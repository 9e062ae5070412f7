"""Session pages: the evidence that claims cite, readable on a clone with no claude-mem."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count

from memwiki.editors.editor import Summarize
from memwiki.index import lookup
from memwiki.index.database import Index
from memwiki.ingest.quotes import Quotes
from memwiki.publish.changeset import Changeset
from memwiki.sources.observation import SUMMARY, Observation, Passage, Row, Turn
from memwiki.text.dates import parse_moment
from memwiki.text.likeness import Wording
from memwiki.text.prose import shorten
from memwiki.wiki.body import OPEN, Section
from memwiki.wiki.claims import Claim, claim_id, sealed_form
from memwiki.wiki.forgotten import retitle
from memwiki.wiki.heads import required_keys
from memwiki.wiki.inert import code_span, inert, inert_fragment
from memwiki.wiki.names import NOTES, ledger_path
from memwiki.wiki.page import Page
from memwiki.wiki.passages import passages_of, wording_of
from memwiki.wiki.sessions import (
    UNNAMED,
    entry_date,
    entry_heading,
    entry_line,
    next_part,
    passage_line,
    session_path,
    session_tag,
    unnamed_session,
)

_FULL_BYTES = 256 * 1024
_FILES_SHOWN, _FILES_IN_HEAD = 12, 50
_SUMMARY_HEADINGS = ("Goals", "Decisions", "Files changed", "Git", "Tests", "Errors", OPEN)
"""Those that any release has put at the top of a session's page."""


def why_unwritable(index: Index, first: Observation) -> str:
    """A session whose evidence has nowhere to go must stay pending."""
    page = lookup.session_page(index, first.session_ids)
    # Broken frontmatter hides a page's session ids, but its name still tells.
    lost = lookup.broken_session_pages(index, session_tag(first.session))
    for path in [row.path for row in ([page] if page else lost)] or [
        session_path(first.date, first.session)
    ]:
        for file in (path, ledger_path(path)):
            if problem := lookup.file_problem(index, file):
                return f"{index.workspace.wiki / file}: {problem}"
    return ""


def open_session(
    changeset: Changeset, index: Index, observations: Sequence[Observation], title: str
) -> Page:
    """The page for one session's observations, which `add_entries` then puts on it."""
    title = shorten(" ".join((title or session_title(observations)).split()), 120)
    page = _page_for(changeset, index, observations[0], title)
    first = next((claim.id for _, claim in page.claims() if entry_date(claim.text)), "")
    is_read_anew = bool(observations[0].source) and first == observations[0].key[:12]
    if is_read_anew:
        remove_summary(page, lambda _: True)
    is_unnamed = page.title.startswith(UNNAMED) and not title.startswith(UNNAMED)
    if (is_read_anew or is_unnamed) and page.head.word("authored_by") == "memwiki":
        retitle(page, title)
    known = page.head.items("files_modified")
    files = [f for o in observations for f in o.files_modified if f not in known]
    page.head = page.head.with_items("files_modified", files[: max(0, _FILES_IN_HEAD - len(known))])
    page.head = page.head.with_items(
        "session_ids", [i for o in observations for i in o.session_ids]
    )
    return page


def session_title(observations: Sequence[Observation]) -> str:
    """For a session that no model has named."""
    first = observations[0]
    return unnamed_session(first.date) if isinstance(first, Turn) else first.title


def add_entries(
    page: Page, observations: Sequence[Observation], quotes: Mapping[str, Quotes]
) -> None:
    """`quotes` are those of each turn and commit among them."""
    for turn in (o for o in observations if o.key in quotes and page.find(o.key[:12])):
        remove_entry(page, turn.key)
    present = {claim.id: block.section for block, claim in page.claims()}
    headings = {block.section for block in page.blocks}
    for observation in observations:
        passages = quotes[observation.key].cited if observation.key in quotes else []
        first, *facts = _entry(observation) + [passage_claim(observation, p) for p in passages]
        heading = entry_heading(observation.at, inert(observation.title))
        names = chain([heading], (f"{heading} ({n})" for n in count(2)))
        unused = next(name for name in names if not observation.source or (name,) not in headings)
        headings.add(section := present.get(first.id, (unused,)))
        if first.id not in present:
            page.add(first, section)
        # Retention may have dropped the facts of an observation that is now taken again.
        if observation.source or not any(fact.id in present for fact in facts):
            for fact in (fact for fact in facts if fact.id not in present):
                page.add(fact, section)


def only_cited(observation: Observation, claims: Sequence[str]) -> Observation:
    """For each claim, the text that is nearest to it. A summary's title is the person's request."""
    if not isinstance(observation, Row):
        return observation
    texts = [Wording(t) for t in (*observation.facts, observation.subtitle, observation.narrative)]
    kept = {max(texts, key=wording_of(claim).closeness).text for claim in claims}
    is_titled = claims and observation.type != SUMMARY
    return replace(
        observation,
        title=observation.title if is_titled else NOTES,
        subtitle=observation.subtitle if observation.subtitle in kept else "",
        narrative=observation.narrative if observation.narrative in kept else "",
        facts=tuple(fact for fact in observation.facts if fact in kept),
    )


def passage_claim(turn: Observation, passage: Passage) -> Claim:
    line = passage_line(passage.speaker, inert_fragment(passage.text))
    return Claim(claim_id(turn.key, f"fact {line}"), line)


def remove_entry(page: Page, key: str) -> None:
    """What a person wrote under it stays, and then so does its first line."""
    own = [passage for passage in passages_of(page) if passage.entry == key[:12]]
    section = [b for b in page.blocks if own and b.section == own[0].blocks[0].section]
    for passage in own[any(block.is_human for block in section) :]:
        if not passage.is_human:
            page.remove_with_headings(passage.blocks[0])


def remove_summary(page: Page, goes: Callable[[Claim], bool]) -> None:
    for block, claim in list(page.claims()):
        is_summary = not block.section or block.section[0] in _SUMMARY_HEADINGS
        if block.machine_claim and is_summary and goes(claim):
            page.remove_with_headings(block)


def _page_for(changeset: Changeset, index: Index, first: Observation, title: str) -> Page:
    found = lookup.session_page(index, first.session_ids)
    path = found.path if found else session_path(first.date, first.session)
    page = changeset.page(path)
    # A page is read and written whole, so a very long session goes on in a new one.
    while page and (len(changeset.base(path) or b"") > _FULL_BYTES or page.why_read_only()):
        path = next_part(path)
        page = changeset.page(path)
    if page:
        return page
    own = {"project": first.home_project, "memory_session_id": first.session_ids[-1]}
    keys = required_keys("session", path, title, first.at)
    return changeset.create(path, keys, {**own, "session_ids": [], "files_modified": []})


def _entry(observation: Observation) -> list[Claim]:
    """The first claim's id is the start of the observation's key; the others derive from it."""
    about = [inert(observation.type)]
    if isinstance(observation, Row) and observation.is_recall:
        about.append("recalled memory, not stored again")
    read = [path for path in observation.files_read if path not in observation.files_modified]
    for verb, files in (("changed", observation.files_modified), ("read", read)):
        if files:
            more = f" and {len(files) - _FILES_SHOWN} more" if files[_FILES_SHOWN:] else ""
            about.append(f"{verb} {', '.join(map(code_span, files[:_FILES_SHOWN]))}{more}")
    claims = {"": Claim(observation.key[:12], entry_line(observation.at, about), bullet="")}
    if not isinstance(observation, Row):
        return list(claims.values())
    texts = [(observation.subtitle, ""), *((fact, "- ") for fact in observation.facts)]
    for text, bullet in [*texts, (observation.narrative, "")]:
        if (line := inert(text)) and (bullet or text != observation.title):
            claims.setdefault(
                line, Claim(claim_id(observation.key, f"fact {line}"), line, (), bullet)
            )
    return list(claims.values())


def summarize_session(page: Page, summary: Summarize, last: Observation) -> list[str]:
    """The outcome and open tasks are those of the latest summary; other sections add up.

    Gives the ids of the open tasks that it added.
    """
    tasks = []
    has_outcome = any(not block.section for block, _ in page.claims())
    arrived_late = has_outcome and last.at < (parse_moment(page.head.text("updated_at")) or 0)
    sections: dict[Section, Sequence[str]] = {(): [summary.outcome]} if summary.outcome else {}
    sections |= {(heading,): texts for heading, texts in summary.sections.items()}
    for section, texts in sections.items():
        replaces = section in ((), (OPEN,))
        if replaces and arrived_late:
            continue
        lines = {
            sealed_form(line): line for text in texts if (line := inert(text, code_spans=True))
        }
        standing = {sealed_form(c.text): b for b, c in page.claims() if b.section == section}
        for words, line in lines.items():
            claim = Claim(claim_id(last.key, f"{section}{line}"), line, (), "- " if section else "")
            if words not in standing and not page.find(claim.id):
                page.add(claim, section)
                if section == (OPEN,):
                    tasks.append(claim.id)
        for words, block in standing.items():
            if replaces and words not in lines and block.machine_claim:
                page.remove(block)
                page.remove_heading_if_empty(section)
    return tasks
