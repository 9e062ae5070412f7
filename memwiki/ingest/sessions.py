"""Session pages: the evidence that claims cite, readable on a clone with no claude-mem."""

from collections.abc import Sequence
from dataclasses import replace

from memwiki.edit.changeset import Changeset
from memwiki.editors.editor import Summarize
from memwiki.index import lookup
from memwiki.index.database import Index
from memwiki.sources.observation import DECISIONS, ERRORS, GIT, GOALS, OUTCOME, TESTS, Observation
from memwiki.text.dates import parse_moment
from memwiki.text.prose import shorten
from memwiki.wiki.body import OPEN, Section
from memwiki.wiki.claims import Claim, claim_id, sealed_form
from memwiki.wiki.heads import required_keys
from memwiki.wiki.inert import code_span, inert
from memwiki.wiki.ledger import ledger_path
from memwiki.wiki.page import Page
from memwiki.wiki.sessions import entry_heading, entry_line, next_part, session_path, session_tag

_FULL_BYTES = 256 * 1024
_FILES_SHOWN, _FILES_IN_HEAD = 12, 50
_FILES = "Files changed"
_HEADINGS = (OUTCOME, GOALS, DECISIONS, _FILES, GIT, TESTS, ERRORS, OPEN)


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


def record_session(
    changeset: Changeset, index: Index, observations: Sequence[Observation], title: str
) -> Page:
    """Add one session's observations to its page."""
    page = _page_for(changeset, index, observations[0], title or observations[0].title)
    present = {claim.id: block.section for block, claim in page.claims()}
    for observation in observations:
        first, *facts = _entry(observation)
        heading = entry_heading(observation.at, inert(observation.title))
        section = present.get(first.id, (heading,))
        if first.id not in present:
            page.add(first, section)
        # Retention may have dropped the facts of an observation that is now taken again.
        if not any(fact.id in present for fact in facts):
            for fact in facts:
                page.add(fact, section)
    known = page.head.items("files_modified")
    files = [f for o in observations for f in o.files_modified if f not in known]
    page.head = page.head.with_items("files_modified", files[: max(0, _FILES_IN_HEAD - len(known))])
    page.head = page.head.with_items(
        "session_ids", [i for o in observations for i in o.session_ids]
    )
    return page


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
    keys = required_keys("session", path, shorten(" ".join(title.split()), 120), first.at)
    return changeset.create(path, keys, {**own, "session_ids": [], "files_modified": []})


def _entry(observation: Observation) -> list[Claim]:
    """The first claim's id is the start of the observation's key; the others derive from it."""
    about = [inert(observation.type)]
    if observation.is_recall:
        about.append("recalled memory, not stored again")
    read = [path for path in observation.files_read if path not in observation.files_modified]
    for verb, files in (("changed", observation.files_modified), ("read", read)):
        if files:
            more = f" and {len(files) - _FILES_SHOWN} more" if files[_FILES_SHOWN:] else ""
            about.append(f"{verb} {', '.join(map(code_span, files[:_FILES_SHOWN]))}{more}")
    texts = [(observation.subtitle, ""), *((fact, "- ") for fact in observation.facts)]
    claims = {"": Claim(observation.key[:12], entry_line(observation.at, about), bullet="")}
    for text, bullet in [*texts, (observation.narrative, "")]:
        if (line := inert(text)) and (bullet or text != observation.title):
            claims.setdefault(
                line, Claim(claim_id(observation.key, f"fact {line}"), line, (), bullet)
            )
    return list(claims.values())


def with_digests(summary: Summarize | None, turns: Sequence[Observation]) -> Summarize | None:
    """What code read from a conversation's turns, with an editor's words where it has any."""
    if not any(turn.digest for turn in turns):
        return summary
    sections: dict[str, tuple[str, ...]] = dict.fromkeys(_HEADINGS, ())
    for turn in turns:
        sections[_FILES] += tuple(map(code_span, turn.files_modified[:_FILES_IN_HEAD]))
        for heading, lines in turn.digest:
            sections[heading] = lines if heading == OPEN else sections.get(heading, ()) + lines
    summary = summary or Summarize(evidence=())
    outcome = summary.outcome or "".join(sections[OUTCOME][-1:])
    del sections[OUTCOME]
    worded = {h: lines for h, lines in summary.sections.items() if lines}
    sections |= {h: lines for h, lines in worded.items() if h not in (TESTS, ERRORS)}
    return replace(summary, outcome=outcome, sections=sections)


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
                tasks += [claim.id] * (section == (OPEN,))
        for words, block in standing.items():
            if replaces and words not in lines and block.machine_claim:
                page.remove(block)
                page.remove_heading_if_empty(section)
    return tasks
