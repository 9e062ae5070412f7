"""The index's tables, and the rows that come out of them."""

import os
import zlib
from typing import NamedTuple

from memwiki.index.terms import TOKENIZER


def code_checksum(*folders: str) -> int:
    """Of the code that fills a cache, so that any change to it starts the cache anew."""
    package, checksum = os.path.dirname(os.path.dirname(__file__)), 0
    for folder in folders:
        for name in sorted(os.listdir(f"{package}/{folder}")):
            if name.endswith(".py"):
                with open(f"{package}/{folder}/{name}", "rb", buffering=0) as file:
                    checksum = zlib.crc32(file.readall(), checksum)
    return checksum >> 1 or 1  # SQLite keeps it signed, and a new file has 0


VERSION = code_checksum("index", "wiki", "text", "privacy")

CURRENT, EVIDENCE, SUPERSEDED = 0, 1, 2
"""A chunk's standing: on a knowledge page, on a session page, or struck through."""

FIRST_ON_SESSIONS = 2**40
"""Chunks of session pages have ids from here on, so that a text search can pass them by."""

BY_IDENTIFIER, BY_TITLE, BY_ALIAS, BY_SESSION_ID = range(4)

TABLES = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID",
    """CREATE TABLE files (path TEXT PRIMARY KEY, stamp TEXT, hash TEXT, aliases TEXT,
        problem TEXT, before INTEGER) WITHOUT ROWID""",
    """CREATE TABLE pages (id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT UNIQUE, type TEXT,
        title TEXT, lead TEXT, kind TEXT, status TEXT, confidence REAL, created INTEGER,
        updated INTEGER, project TEXT, claims INTEGER, problem TEXT,
        redirect TEXT, names TEXT, pinned INTEGER, is_human INTEGER, imports TEXT)""",
    "CREATE INDEX pinned_pages ON pages (path) WHERE pinned",
    "CREATE INDEX pages_by_type ON pages (type, updated)",
    "CREATE INDEX archived_pages ON pages (status) WHERE status = 'archived'",
    "CREATE TABLE names (name TEXT, rank INTEGER, page INTEGER)",
    "CREATE INDEX names_by_name ON names (name)",
    "CREATE INDEX names_by_page ON names (page)",
    """CREATE TABLE chunks (id INTEGER PRIMARY KEY, page INTEGER, claim TEXT,
        heading TEXT, meaning TEXT, text TEXT, standing INTEGER, date TEXT, is_human INTEGER,
        entry TEXT, is_legacy INTEGER, goes_on INTEGER)""",
    "CREATE INDEX chunks_by_hand ON chunks (date) WHERE is_human AND claim = ''",
    "CREATE INDEX chunks_by_page ON chunks (page)",
    "CREATE INDEX chunks_by_claim ON chunks (claim) WHERE claim != ''",
    "CREATE INDEX chunks_by_meaning ON chunks (meaning, standing, date) WHERE meaning != ''",
    f"""CREATE VIRTUAL TABLE chunk_text USING fts5(
        title, heading, text, content='', tokenize="{TOKENIZER}")""",
    f"""CREATE VIRTUAL TABLE page_text USING fts5(
        title, names, lead, body, content='', tokenize="{TOKENIZER}")""",
    """CREATE TABLE entries (key TEXT, file TEXT, at INTEGER, state TEXT, editor TEXT, rev INTEGER,
        reading INTEGER, first_reading INTEGER)""",
    "CREATE INDEX entries_by_key ON entries (key)",
    "CREATE TABLE unlisted (key TEXT, file TEXT)",
    "CREATE INDEX unlisted_by_file ON unlisted (file)",
    "CREATE TABLE sayings (key TEXT, prompt TEXT, file TEXT)",
    "CREATE INDEX sayings_by_file ON sayings (file)",
    """CREATE TABLE rule_sayings (rule TEXT, key TEXT, file TEXT, person TEXT, filed INTEGER,
        line TEXT, is_repeat INTEGER)""",
    "CREATE INDEX rule_sayings_by_rule ON rule_sayings (rule)",
    "CREATE INDEX rule_sayings_by_file ON rule_sayings (file)",
    "CREATE TABLE disputes (handle TEXT, claim TEXT, file TEXT)",
    "CREATE INDEX disputes_by_file ON disputes (file)",
    "CREATE TABLE commits (key TEXT, file TEXT)",
    "CREATE INDEX commits_by_file ON commits (file)",
    "CREATE TABLE successions (old TEXT, new TEXT, file TEXT)",
    "CREATE INDEX successions_by_old ON successions (old)",
    "CREATE INDEX successions_by_file ON successions (file)",
    "CREATE INDEX entries_by_file ON entries (file)",
    """CREATE TABLE evidence (claim TEXT, key TEXT, file TEXT, at INTEGER, quoted TEXT,
        is_rule INTEGER)""",
    # What the offline editor of an earlier release took from a conversation, by patterns of words.
    "CREATE TABLE guessed (claim TEXT, key TEXT, file TEXT)",
    "CREATE INDEX guessed_by_file ON guessed (file)",
    # Turns whose page got more than a model's words and quotes.
    "CREATE TABLE copied (key TEXT, editor TEXT, file TEXT)",
    "CREATE INDEX copied_by_file ON copied (file)",
    "CREATE INDEX evidence_of_rules ON evidence (claim) WHERE is_rule",
    "CREATE INDEX evidence_by_claim ON evidence (claim)",
    "CREATE INDEX evidence_by_key ON evidence (key)",
    "CREATE INDEX evidence_by_file ON evidence (file)",
    # Signposts have no chunk, and must not pass for deleted ones.
    "CREATE TABLE signposts (claim TEXT, page INTEGER, PRIMARY KEY (claim, page)) WITHOUT ROWID",
    "CREATE INDEX signposts_by_page ON signposts (page)",
    "CREATE TABLE dismissals (claim TEXT, state TEXT, file TEXT)",
    "CREATE INDEX dismissals_by_file ON dismissals (file)",
    "CREATE TABLE touched (path TEXT, key TEXT, file TEXT)",
    "CREATE INDEX touched_by_path ON touched (path)",
    "CREATE INDEX touched_by_file ON touched (file, key)",
)


class PageRow(NamedTuple):
    id: int
    path: str
    type: str
    title: str
    lead: str
    kind: str
    status: str
    confidence: float | None
    created: int
    updated: int
    project: str
    claims: int
    problem: str
    """Why the page cannot be written, if it cannot."""
    redirect: str
    names: str
    """Aliases, tags and identifiers, for search."""
    pinned: bool
    is_human: bool
    """A person wrote some of it."""
    imports: str
    """Those of a pinned page, as JSON."""


class ChunkRow(NamedTuple):
    id: int
    page: int
    claim: str
    heading: str
    meaning: str
    """`lead`, `rules`, `dropped rules`, `open`, `gotchas`, `steps`, `decision`; of a person's text
    `note` and `import`; on a session page `entry` for an observation's first line, `account` for
    its prose, `status` for goals, commits and the like, and for a passage its speaker."""
    text: str
    standing: int
    date: str
    is_human: bool
    entry: str
    """On a session page: the start of the key of the observation that this is part of."""
    is_legacy: bool
    """The TypeScript tool's model wrote it. It is kept like a person's, but is not their word."""
    goes_on: bool = False
    """It is part of the item before it."""

    @property
    def is_personal_rule(self) -> bool:
        return self.heading in ("Rules › Personal", "Dropped rules › Personal")
