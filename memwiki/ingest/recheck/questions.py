"""The queue of claims for a model to reread, and the prompts that are made of it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memwiki.drift.check import ClaimCheck
from memwiki.drift.suspicion import Hunk, Suspicion, excerpt, why_withheld
from memwiki.drift.verdict import DRIFTED
from memwiki.drift.verdicts import ChunkVerdicts, Verdicts
from memwiki.errors import Notify
from memwiki.git.code_history import CodeHistory, NoAnswerError
from memwiki.index import evidence, lookup, statements
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.privacy.redactor import Redactor
from memwiki.sources.observation import Row
from memwiki.text.prose import counted, shorten
from memwiki.text.tokens import estimate_tokens
from memwiki.wiki.claims import digest

_RECHECK = "recheck"
_CUT = "(More lines changed than are shown.)"
_MOST_CLAIMS, _MOST_TOKENS = 10, 16_000
_LATEST_SESSIONS, _MOST_TASKS = 10, 100


class RecheckQuestion(NamedTuple):
    page: PageRow
    claim: ChunkRow
    shown: str
    """What the program noticed, and the code."""
    evidence: Row
    """Today's lines, as the observation that a verdict rests on."""
    state: str
    level: str
    """Empty where nothing marks the claim."""
    gone: list[str]
    """The claim's words for what the code surely no longer has."""


def seen_as(claim: str) -> str:
    """Under this name the ledger has the state of the code in which a model confirmed a claim."""
    return f"{claim} {_RECHECK}"


def queue(index: Index, redactor: Redactor, notify: Notify, ref: str = "") -> list[RecheckQuestion]:
    """The drifted first. With `ref`, against that commit and not the working tree.

    Only a person ends a rule or their own words.
    """
    known, workspace = ChunkVerdicts(index, None), index.workspace
    chunks = statements.current_claims(index)
    chunks += statements.open_tasks(index, _LATEST_SESSIONS, _MOST_TASKS)
    claims = {c.claim: c for c in reversed(chunks) if not c.is_human and c.meaning != "rules"}
    asked = {c: statement for c in reversed(claims.values()) if (statement := known.statement(c))}
    if not (asked and workspace.code):
        return []
    found, unread = [], 0
    with Verdicts(workspace, workspace.code, None, False).code_for([*asked.values()], ref) as code:
        history = code.versions.history
        for claim, statement in asked.items() if history.head else ():
            try:
                check = ClaimCheck(code, statement)
                suspicion = Suspicion(check, code.versions, claim.meaning == "open")
                if not suspicion or _was_judged(index, claim.claim, suspicion):
                    continue
                page = lookup.page_of(index, claim)
                if reason := why_withheld(check, code.versions):
                    notify(f"{page.path}: “{shorten(claim.text, 70)}” is not sent, since {reason}.")
                    continue
                found.append(
                    _question(page, claim, suspicion, history, workspace.project, redactor)
                )
            except NoAnswerError:
                unread += 1
    if unread:
        notify(f"Git could not read the code of {counted(unread, 'claim')}, so they are not sent.")
    found = [one for one in found if not evidence.record_of(index, one.evidence.key)]
    return sorted(found, key=lambda one: (one.level != DRIFTED, not one.level))


def _was_judged(index: Index, claim: str, suspicion: Suspicion) -> bool:
    by_a_person = evidence.is_dismissed(index, claim, suspicion.verdict.state)
    return by_a_person or evidence.is_dismissed(index, seen_as(claim), suspicion.state)


def _question(
    page: PageRow,
    claim: ChunkRow,
    suspicion: Suspicion,
    history: CodeHistory,
    project: str,
    redactor: Redactor,
) -> RecheckQuestion:
    hunks, cause = excerpt(suspicion), redactor.from_a_source(suspicion.cause)
    facts = tuple(_as_a_fact(hunk) for hunk in hunks if hunk.today)
    commit, head = history.head, history.commits.get(history.head)
    row = Row(
        # Dated by the commit, so that what a later pull brings counts as a change.
        at=(max(head.landed if head else 0, suspicion.check.seconds) + 1) * 1000,
        type=_RECHECK,
        project=project,
        key=digest(_RECHECK, claim.claim, cause, *facts)[:16],
        title=f"The code at {commit[:7]} for claim {claim.claim}",
        session_ids=(f"{_RECHECK}-{commit}",),
        subtitle=cause,
        facts=facts,
        files_read=tuple(dict.fromkeys(hunk.path for hunk in hunks if hunk.today)),
    )
    is_cut = not {row.line for hunk in hunks for row in hunk.rows}.issuperset(suspicion.lines)
    parts = [f"What the program noticed: {cause}", *map(str, hunks), *([_CUT] if is_cut else [])]
    shown = redactor.text("\n\n".join(parts))
    gone = [one.subject for one in suspicion.check.changes if one.is_sure and one.subject]
    return RecheckQuestion(page, claim, shown, row, suspicion.state, suspicion.verdict.level, gone)


def _as_a_fact(hunk: Hunk) -> str:
    code = " ⏎ ".join(filter(None, (row.text.strip() for row in hunk.today))).replace("`", "'")
    return f"`{hunk.path}:{hunk.today[0].line.number + 1}`: `{code}`"


def batches(questions: Sequence[RecheckQuestion], window: int) -> Iterator[list[RecheckQuestion]]:
    batch, room = list[RecheckQuestion](), min(window // 2, _MOST_TOKENS)
    tokens = 0
    for question in questions:
        size = estimate_tokens(question.shown)
        if batch and (tokens + size > room or len(batch) == _MOST_CLAIMS):
            yield batch
            batch, tokens = [], 0
        batch.append(question)
        tokens += size
    if batch:
        yield batch


def prompt_for(batch: Sequence[RecheckQuestion]) -> str:
    return "\n\n".join(
        f"# The claim, on the page {page.title}, under {claim.heading or 'its title'}\n"
        f"[c{number}] {claim.text} ({claim.date})\n\n{shown}"
        for number, (page, claim, shown, *_) in enumerate(batch, 1)
    )
