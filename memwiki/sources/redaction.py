"""Make an observation safe to store and to send, or withhold it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from posixpath import normpath

from memwiki.privacy.escapes import strip_terminal_escapes
from memwiki.privacy.redactor import Echoes, Redactor, without_private_spans
from memwiki.privacy.secrets import REDACTED, redact_secrets
from memwiki.sources.observation import DISCUSSION, SUMMARY, Observation, Passage
from memwiki.sources.passages import arranged, fitted
from memwiki.text.prose import commit_subject, sentences, shorten
from memwiki.text.words import STOP_WORDS
from memwiki.wiki.names import WIKI_FOLDERS
from memwiki.wiki.sessions import COMMIT

_MOST_FACTS, _TURN_CHARS = 100, 60_000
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


def is_withheld(observation: Observation, redactor: Redactor) -> bool:
    """What was learnt from an excluded file may be anywhere in the text, so all of it stays out."""
    paths = (redactor.relative_path(path, observation.project) for path in observation.files)
    is_about_one = redactor.names_excluded(observation.title, observation.project)
    if observation.type == "sensitive" or is_about_one or any(map(redactor.excludes, paths)):
        return True
    return any_excluded(observation.paths_named, redactor, observation.project)


def any_excluded(paths: Iterable[str], redactor: Redactor, project: str) -> bool:
    """Each may be a file, or a folder whose whole content is excluded."""
    folders = (
        redactor.relative_path(f"{normpath(path)}/", project) for path in paths if redactor.rules
    )
    return any(redactor.excludes(f[:-1]) or redactor.excludes(f"{f}?") for f in folders if f)


def redacted(observation: Observation, redactor: Redactor, echoes: Echoes) -> Observation:
    def gives_away(text: str) -> bool:
        """A sentence that names an excluded file, or forgotten text, most likely tells of it."""
        return redactor.names_excluded(text, observation.project) or redactor.banned.is_in(text)

    def clean(text: str) -> str:
        if gives_away(text):
            # Secrets first: a sentence that goes may have the word that tells of one.
            parts = sentences(redact_secrets(without_private_spans(text)[0]))
            text = " ".join(REDACTED if gives_away(part) else part for part in parts)
        return echoes.cut(redactor.from_a_source(text, observation.project))

    def paths(files: tuple[str, ...]) -> tuple[str, ...]:
        cleaned = (clean(redactor.relative_path(f, observation.project))[:300] for f in files)
        return tuple(dict.fromkeys(path for path in cleaned if path not in ("", REDACTED)))

    def name(text: str) -> str:
        return " ".join(strip_terminal_escapes(text).split())[:200]

    cleaned = map(clean, _without_spanning_secrets(observation.facts))
    facts = [fact for fact in cleaned if fact.replace(REDACTED, "").strip()]
    if len(facts) > _MOST_FACTS:
        facts[_MOST_FACTS - 1 :] = ["; ".join(facts[_MOST_FACTS - 1 :])]
    subtitle, narrative = clean(observation.subtitle), clean(observation.narrative)
    files_modified = paths(observation.files_modified)
    said = (Passage(speaker, clean(text)) for speaker, text in observation.passages)
    passages = fitted([p for p in arranged(said) if not _RECALL_TEXT.search(p.text)], _TURN_CHARS)
    title = _title_of(passages, files_modified) if observation.digest else clean(observation.title)
    title = title or subtitle or narrative or "".join(facts[:1]) or "Untitled"
    safe = replace(
        observation,
        type=re.sub(r"[^\w-]+", " ", clean(observation.type)).strip()[:40] or "note",
        title=shorten(" ".join(title.split()), 300),
        session_ids=tuple(map(name, observation.session_ids)),
        project=name(clean(observation.project)),
        merged_into=name(clean(observation.merged_into)),
        subtitle=subtitle,
        narrative=narrative,
        facts=tuple(facts),
        concepts=tuple(clean(concept)[:40] for concept in observation.concepts[:20]),
        files_read=paths(observation.files_read),
        files_modified=files_modified,
        paths_named=(),
        passages=tuple(passages),
        folder="",
        digest=tuple(
            (h, tuple(filter(None, map(clean, lines)))) for h, lines in observation.digest
        ),
    )
    if safe.digest or not _only_recalls(safe):
        return safe
    empty = {"facts": (), "concepts": (), "files_read": (), "files_modified": ()}
    return replace(safe, is_recall=True, subtitle="", narrative="", **empty)  # type: ignore[arg-type]


def _title_of(passages: Sequence[Passage], changed: Sequence[str]) -> str:
    """What the turn did. A prompt is never a title, since it may be "y" or a page of text."""
    if messages := [text for speaker, text in passages if speaker == COMMIT]:
        return shorten(commit_subject(messages[-1]), 90)
    names = list(dict.fromkeys(path.rpartition("/")[2] for path in changed))
    more = f" and {len(names) - 2} more" * (len(names) > 2)
    return f"Changes to {', '.join(names[:2])}{more}" if names else DISCUSSION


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


def _only_recalls(observation: Observation) -> bool:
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
