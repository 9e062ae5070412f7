"""Make an observation safe to store and to send, or withhold it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from posixpath import normpath
from typing import Any

from memwiki.privacy.escapes import strip_terminal_escapes
from memwiki.privacy.redactor import Echoes, Redactor, without_private_spans
from memwiki.privacy.secrets import REDACTED
from memwiki.sources.observation import (
    SUMMARY,
    Commit,
    FromASource,
    Observation,
    Passage,
    RawCommit,
    RawRow,
    Row,
    Turn,
)
from memwiki.sources.passages import arranged, fitted
from memwiki.text.prose import shorten
from memwiki.text.words import STOP_WORDS
from memwiki.wiki.names import WIKI_FOLDERS
from memwiki.wiki.sessions import COMMIT

_MOST_FACTS, _MOST_FILES_OF_A_COMMIT, _TURN_CHARS = 100, 50, 60_000
_PRIVATE_KEY_LINE = re.compile(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY")
# Where another noun follows, as in "persistent memory allocator", that noun is the subject.
_MEMORY = (
    r"(?:(?:historical|past|project|agent|persistent|long-term) memor(?:y|ies)|past sessions)"
    rf"\b(?![ -](?!(?:{'|'.join(sorted(STOP_WORDS))}|regarding|entries|records)\b)\w)"
)
# These say so outright. "Memory" alone may be RAM, and counts only with a sign in the facts.
_RECALL_TITLE = re.compile(
    rf"\b(?:recalled|retrieved|searched|queried|found|identified)\b.{{0,60}}\b{_MEMORY}"
    r"|\b(?:recalled|retrieved)\b.{0,60}\bfrom memory\W*$"
    r"|\b(?:searched|queried) (?:the )?memory for\b"
    r"|^(?:\w+ )?memory search(?:es)? (?:for|returned|found|targeting)\b|\bmem-search\b"
    r"|\b(?:recalled|retrieved|loaded|read|reviewed|searched|queried)\b.{0,40}\b(?:memwiki|claude-mem)"
    r" (?:context|brief|memory|wiki|pages?|notes)",
    re.IGNORECASE | re.MULTILINE,
)
_RETRIEVED = re.compile(r"\b(?:retrieved|recalled)\b", re.IGNORECASE)
# The first line of what `context` prints, and the marks of a page or of claude-mem's own context.
_RECALL_TEXT = re.compile(r"notes from this project's wiki|<claude-mem-context>", re.IGNORECASE)
_QUOTED_OBSERVATION = re.compile(r"Observation #\d+", re.IGNORECASE)


def is_withheld(found: FromASource, redactor: Redactor) -> bool:
    """What was learnt from an excluded file may be anywhere in the text, so all of it stays out."""
    if isinstance(found, Turn):
        return found.is_withheld
    if isinstance(found, RawCommit):
        return any_excluded(found.files, redactor, found.project)
    paths = (redactor.relative_path(path, found.project) for path in found.files)
    is_about_one = redactor.names_excluded(found.title, found.project)
    return found.type == "sensitive" or is_about_one or any(map(redactor.excludes, paths))


def any_excluded(paths: Iterable[str], redactor: Redactor, project: str) -> bool:
    """Each may be a file, or a folder whose whole content is excluded."""
    folders = (
        redactor.relative_path(f"{normpath(path)}/", project) for path in paths if redactor.rules
    )
    return any(redactor.excludes(f[:-1]) or redactor.excludes(f"{f}?") for f in folders if f)


def redacted_paths(files: Iterable[str], redactor: Redactor, project: str) -> tuple[str, ...]:
    cleaned = (redactor.observed(redactor.relative_path(f, project), project)[:300] for f in files)
    return tuple(dict.fromkeys(path for path in cleaned if path not in ("", REDACTED)))


def redacted_passages(passages: Iterable[Passage], clean: Callable[[str], str]) -> list[Passage]:
    """Less any that holds a brief, which would be learnt again."""
    said = arranged(Passage(speaker, clean(text)) for speaker, text in passages)
    return [passage for passage in said if not _RECALL_TEXT.search(passage.text)]


def as_a_name(text: str) -> str:
    return " ".join(strip_terminal_escapes(text).split())[:200]


def redacted(found: FromASource, redactor: Redactor, echoes: Echoes) -> Observation:
    def clean(text: str) -> str:
        return echoes.cut(redactor.observed(text, found.project))

    if isinstance(found, Turn):  # a personal note may be newer than the turn that has its words
        passages = [Passage(speaker, echoes.cut(text)) for speaker, text in found.passages]
        return replace(found, passages=tuple(fitted(passages, _TURN_CHARS)))
    is_commit = isinstance(found, RawCommit)
    changed = found.files_modified[: _MOST_FILES_OF_A_COMMIT if is_commit else None]
    fields: dict[str, Any] = vars(found) | {
        "session_ids": tuple(map(as_a_name, found.session_ids)),
        "project": as_a_name(clean(found.project)),
        "merged_into": as_a_name(clean(found.merged_into)),
        "files_read": redacted_paths(found.files_read, redactor, found.project),
        "files_modified": redacted_paths(changed, redactor, found.project),
    }
    if isinstance(found, RawRow):
        return _redacted_row(Row(**fields), clean)
    passages = fitted(redacted_passages([Passage(COMMIT, found.message)], clean), _TURN_CHARS)
    fields["message"] = "".join(passage.text for passage in passages) or REDACTED
    return Commit(**fields)


def _redacted_row(row: Row, clean: Callable[[str], str]) -> Row:
    cleaned = map(clean, _without_spanning_secrets(row.facts))
    facts = [fact for fact in cleaned if fact.replace(REDACTED, "").strip()]
    if len(facts) > _MOST_FACTS:
        facts[_MOST_FACTS - 1 :] = ["; ".join(facts[_MOST_FACTS - 1 :])]
    subtitle, narrative = clean(row.subtitle), clean(row.narrative)
    title = clean(row.title) or subtitle or narrative or "".join(facts[:1]) or "Untitled"
    safe = replace(
        row,
        type=re.sub(r"[^\w-]+", " ", clean(row.type)).strip()[:40] or "note",
        title=shorten(" ".join(title.split()), 300),
        subtitle=subtitle,
        narrative=narrative,
        facts=tuple(facts),
        concepts=tuple(clean(concept)[:40] for concept in row.concepts[:20]),
    )
    if not _only_recalls(safe):
        return safe
    empty = {"facts": (), "concepts": (), "files_read": (), "files_modified": ()}
    return replace(safe, is_recall=True, subtitle="", narrative="", **empty)  # type: ignore[arg-type]


def _without_spanning_secrets(facts: tuple[str, ...]) -> list[str]:
    """A private span or a key may open in one fact and close in a later one."""
    kept, depth, in_key = [], 0, False
    for fact in facts:
        text, depth = without_private_spans(strip_terminal_escapes(fact), depth)
        if in_key and re.fullmatch(r"[A-Za-z0-9+/=\s]{16,}|.*-----END .*", text, re.DOTALL):
            continue
        in_key = bool(_PRIVATE_KEY_LINE.search(text)) and "-----END " not in text
        kept.append(text)
    return kept


def _only_recalls(observation: Row) -> bool:
    # Work on the code may mention the brief, but only the brief opens with its first line.
    if any(not path.startswith(WIKI_FOLDERS) for path in observation.files_modified):
        return any(_RECALL_TEXT.search(text, 0, 60) for text in observation.texts)
    if any(_RECALL_TEXT.search(text) for text in observation.texts):
        return True
    if observation.type == SUMMARY:
        return False
    files = observation.files
    is_about_code = any(not path.startswith(WIKI_FOLDERS) for path in files)
    quoted = sum(bool(_QUOTED_OBSERVATION.match(fact)) for fact in observation.facts)
    return (
        (
            not is_about_code
            and bool(_RECALL_TITLE.search(f"{observation.title}\n{observation.subtitle[:300]}"))
        )
        or (bool(files) and all(f.startswith(WIKI_FOLDERS) and f.endswith(".md") for f in files))
        or quoted * 2 > len(observation.facts)
        or (quoted > 0 and bool(_RETRIEVED.search(f"{observation.title} {observation.subtitle}")))
    )
