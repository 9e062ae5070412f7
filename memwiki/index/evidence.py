"""What the ledger says, asked of the index."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from memwiki.index.database import Index
from memwiki.index.schema import EVIDENCE, SUPERSEDED
from memwiki.wiki.names import ledger_path
from memwiki.wiki.sessions import session_tag, tag_in

if TYPE_CHECKING:
    from memwiki.wiki.ledger import Missing


class Record(NamedTuple):
    """Where an observation stands now."""

    key: str
    file: str
    at: int
    state: str
    editor: str
    rev: int
    reading: int
    """Of a turn, how it was last read; 0 for any other observation."""
    first_reading: int


def record_of(index: Index, key: str) -> Record | None:
    row = index.db.execute(
        "SELECT * FROM entries WHERE key = ? ORDER BY rev DESC", (key,)
    ).fetchone()
    return Record(*row) if row else None


def stands_in_its_session(index: Index, key: str, session: str) -> bool:
    """A fork has the same turn, and its own to rewind."""
    record = record_of(index, key)
    return bool(
        record and record.state == "ingested" and tag_in(record.file) == session_tag(session)
    )


def keys_to_redo(index: Index, by_a_model: bool, reading: int) -> set[str]:
    """The offline editor never redoes a model's work, not even of an older reading."""
    query = """SELECT key FROM entries WHERE state = 'undone' OR state = 'ingested' AND (
            :model AND editor = 'offline'
            OR reading BETWEEN 1 AND :reading - 1 AND (:model OR editor = 'offline'))
        EXCEPT SELECT key FROM entries WHERE state = 'forgotten'"""
    return {key for (key,) in index.db.execute(query, {"model": by_a_model, "reading": reading})}


def forgotten_keys(index: Index) -> set[str]:
    rows = index.db.execute("SELECT key FROM entries WHERE state = 'forgotten'")
    return {key for (key,) in rows} | forgotten_prompts(index)


def forgotten_prompts(index: Index) -> set[str]:
    query = "SELECT prompt FROM sayings JOIN entries USING (key) WHERE state = 'forgotten'"
    return {prompt for (prompt,) in index.db.execute(query)}


def with_their_prompts(index: Index, keys: set[str]) -> set[str]:
    """A conversation knows a saying only by the key of its prompt."""
    rows = index.db.execute("SELECT key, prompt FROM sayings") if keys else ()
    return keys | {prompt for key, prompt in rows if key in keys}


def unjudged_claims(index: Index) -> set[str]:
    """Those that rest on nothing but the offline editor's reading of a conversation."""
    query = """SELECT claim FROM guessed GROUP BY claim
        HAVING count(*) >= (SELECT count(*) FROM evidence WHERE claim = guessed.claim)"""
    return {claim for (claim,) in index.db.execute(query)}


def judged_rules(index: Index) -> set[str]:
    """Those that a model filed or confirmed."""
    query = "SELECT claim FROM chunks WHERE meaning = 'rules' AND meaning != '' AND claim != ''"
    return {claim for (claim,) in index.db.execute(query)} - unjudged_claims(index)


def editors_that_copied(index: Index, page: str) -> set[str]:
    """Of the turns from which an earlier release put unjudged words on this session's page."""
    rows = index.db.execute("SELECT editor FROM copied WHERE file = ?", (ledger_path(page),))
    return {editor for (editor,) in rows}


def words_quoted_by(index: Index, claim: str, key: str) -> list[str]:
    return _words_of(index, ((one,) for one in quoted_by(index, claim, key)))


def is_of_turns(index: Index, page: str) -> bool:
    """Whether a session's page is made from a conversation or from commits."""
    query = "SELECT 1 FROM entries WHERE file = ? AND reading"
    return index.db.execute(query, (ledger_path(page),)).fetchone() is not None


def words_of_overruled_claims(index: Index, *, by_hand_only: bool) -> list[str]:
    """What had been said, for each claim that was since reworded, deleted or superseded."""
    query = f"""SELECT quoted FROM evidence
        LEFT JOIN chunks ON chunks.claim = evidence.claim AND chunks.claim != ''
        WHERE quoted != '' AND (id IS NULL OR is_human OR standing = {SUPERSEDED} AND NOT ?)"""
    return _words_of(index, index.db.execute(query, (by_hand_only,)))


def files_with_forgotten(index: Index) -> list[str]:
    rows = index.db.execute("SELECT DISTINCT file FROM entries WHERE state = 'forgotten'")
    return [file for (file,) in rows]


def commits_of_turns(index: Index) -> set[str]:
    return {key for (key,) in index.db.execute("SELECT key FROM commits")}


def withdrawn_keys(index: Index) -> set[str]:
    return {key for (key,) in index.db.execute("SELECT key FROM entries WHERE state = 'withdrawn'")}


def quoted_in(index: Index, file: str) -> set[str]:
    """The ids of one session's passages that any claim rests on."""
    rows = index.db.execute("SELECT quoted FROM evidence WHERE file = ?", (file,))
    return {passage for (quoted,) in rows for passage in quoted.split()}


def quoted_by(index: Index, claim: str, key: str = "") -> list[str]:
    """The ids of the passages that a claim rests on, in one observation or in all."""
    query = "SELECT quoted FROM evidence WHERE claim = ? AND ? IN ('', key) ORDER BY at"
    return [one for (ids,) in index.db.execute(query, (claim, key)) for one in ids.split()]


def words_of_deleted_rules(index: Index) -> list[str]:
    """What people had said, for each rule that was dropped or is now on no page."""
    query = """SELECT quoted FROM evidence WHERE is_rule AND NOT EXISTS (SELECT 1 FROM chunks
        WHERE chunks.claim = evidence.claim AND chunks.claim != ''
        AND meaning != 'dropped rules')"""
    return _words_of(index, index.db.execute(query))


def _words_of(index: Index, quoted: Iterable[tuple[str]]) -> list[str]:
    passages = [one for (ids,) in quoted for one in ids.split()]
    texts = "SELECT text FROM chunks WHERE claim = ? AND claim != ''"
    return list(dict.fromkeys(t for one in passages for (t,) in index.db.execute(texts, (one,))))


def key_starting(index: Index, start: str) -> str:
    """Of an observation that stands, by the id of its entry on a session page."""
    query = "SELECT key FROM entries WHERE key BETWEEN :s AND :s || 'g' AND state = 'ingested'"
    return "".join(index.db.execute(query, {"s": start}).fetchone() or ())


def forgotten_marks(index: Index) -> set[str]:
    from memwiki.wiki.ledger import read_ledger  # slow to import, and no read needs it

    ledgers = (read_ledger(index.workspace.read(f) or b"") for f in files_with_forgotten(index))
    return {mark for ledger in ledgers for entry in ledger.entries for mark in entry.forgotten}


def unlisted(index: Index) -> list[Record]:
    """What other branches ingested and the shared lists do not have yet, the oldest first."""
    from memwiki.wiki.ledger import LISTED, listed_in

    query = "SELECT entries.* FROM unlisted JOIN entries USING (key, file) ORDER BY at, key"
    records = [Record(*row) for row in index.db.execute(query)]
    listed = listed_in(index.workspace.read(LISTED)) if records else ()
    return [record for record in records if record.key not in listed]


def missing_from_pages(index: Index) -> dict[str, "Missing"]:
    """Of each observation whose entry, or whose every claim, is on no page.

    A summary has no files, and a turn's task quotes nothing. Those are replaced all the time.
    """
    from memwiki.wiki.ledger import Missing

    without_entry = """SELECT key FROM entries WHERE state = 'ingested'
        AND NOT EXISTS (SELECT 1 FROM chunks WHERE claim = substr(key, 1, 12) AND claim != '')
        AND EXISTS (SELECT 1 FROM pages
            WHERE path = 'sessions/' || substr(file, 9, length(file) - 14) || '.md')"""
    without_claims = """SELECT key, group_concat(claim, ' ') FROM evidence
        JOIN entries USING (key, file) WHERE state = 'ingested' GROUP BY key, file
        HAVING NOT max(claim IN (SELECT claim FROM signposts) OR EXISTS
            (SELECT 1 FROM chunks WHERE chunks.claim = evidence.claim AND chunks.claim != ''))
        AND CASE WHEN reading THEN max(quoted) != '' ELSE EXISTS (SELECT 1 FROM touched
            WHERE touched.file = entries.file AND touched.key = entries.key) END"""
    entries = {key for (key,) in index.db.execute(without_entry)}
    claims = {key: ids.split() for key, ids in index.db.execute(without_claims)}
    return {key: Missing(key in entries, claims.get(key, [])) for key in entries | claims.keys()}


def keys_in(index: Index, file: str = "") -> set[str]:
    """Of one ledger file, or of all."""
    rows = index.db.execute("SELECT key FROM entries WHERE ? IN ('', file)", (file,))
    return {key for (key,) in rows}


def keys_by_claim(index: Index) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for claim, key in index.db.execute("SELECT claim, key FROM evidence"):
        found.setdefault(claim, set()).add(key)
    return found


def keys_of(index: Index, claim: str) -> list[str]:
    """A claim's evidence, the oldest first."""
    rows = index.db.execute("SELECT key FROM evidence WHERE claim = ? ORDER BY at, key", (claim,))
    return list(dict.fromkeys(key for (key,) in rows))


def claims_of(index: Index, key: str) -> list[str]:
    return [
        claim for (claim,) in index.db.execute("SELECT claim FROM evidence WHERE key = ?", (key,))
    ]


def resting_on(index: Index, keys: Collection[str]) -> set[str]:
    """The claims that have no other evidence than these."""
    claims = {claim for key in keys for claim in claims_of(index, key)}
    return {claim for claim in claims if all(key in keys for key in keys_of(index, claim))}


def to_be_redone(index: Index, keys: Collection[str]) -> set[str]:
    """The claims that go when these observations are taken again."""
    return (sole := resting_on(index, keys)) and sole - judged_rules(index)


def sessions_of(index: Index, claim: str) -> set[str]:
    return {
        file for (file,) in index.db.execute("SELECT file FROM evidence WHERE claim = ?", (claim,))
    }


def files_and_time_of(index: Index, claim: str, entry: str = "") -> tuple[list[str], int]:
    """The files of a claim's evidence, the newest first, and the time of the newest.

    With `entry`, those of the observation that it names.
    """
    rests = (
        "entries WHERE key BETWEEN :entry AND :entry || 'g'"
        if entry
        else "evidence WHERE claim = :claim"
    )
    query = f"""SELECT path, at FROM (SELECT key, file, at FROM {rests})
        LEFT JOIN touched USING (key, file) ORDER BY at DESC, path"""
    rows = index.db.execute(query, {"claim": claim, "entry": entry}).fetchall()
    return list(dict.fromkeys(path for path, _ in rows if path)), rows[0][1] if rows else 0


def files_of(index: Index, claim: str) -> list[str]:
    return files_and_time_of(index, claim)[0]


def is_dismissed(index: Index, claim: str, state: str) -> bool:
    query = "SELECT 1 FROM dismissals WHERE claim = ? AND state = ?"
    return index.db.execute(query, (claim, state)).fetchone() is not None


def replaced_by(index: Index, claim: str) -> list[str]:
    return [
        old for (old,) in index.db.execute("SELECT old FROM successions WHERE new = ?", (claim,))
    ]


def has_standing_claim(index: Index, entry: str) -> bool:
    """Whether a claim on a knowledge page rests on the observation whose key starts so."""
    query = f"""SELECT 1 FROM evidence CROSS JOIN chunks ON chunks.claim = evidence.claim
        WHERE key BETWEEN :entry AND :entry || 'g' AND chunks.claim != ''
        AND standing != {EVIDENCE}"""
    return index.db.execute(query, {"entry": entry}).fetchone() is not None


def evidence_time(index: Index, claim: str) -> int | None:
    """When the claim's newest evidence was observed; None if the ledger does not know the claim."""
    newest = index.db.execute("SELECT max(at) FROM evidence WHERE claim = ?", (claim,)).fetchone()
    return None if newest[0] is None else int(newest[0])


class Overruled(NamedTuple):
    entries: set[str]
    """Observations, by the start of their keys. A rule's are left out, as it is only a clause."""
    passages: set[str]


def overruled(index: Index, entries: Collection[str], *, by_hand_only: bool) -> Overruled:
    """Of these observations, what gave a claim that was since reworded, deleted or superseded.

    A turn's claim that quotes nothing was a task on its session's page, which is no knowledge.
    """
    query = f"""SELECT quoted, is_rule FROM evidence JOIN entries USING (key)
        LEFT JOIN chunks ON chunks.claim = evidence.claim AND chunks.claim != ''
        WHERE key BETWEEN :entry AND :entry || 'g' AND state != 'forgotten'
        AND (is_human OR standing = {SUPERSEDED} AND NOT :by_hand_only
            OR id IS NULL AND (quoted != '' OR reading < 2)
            AND evidence.claim NOT IN (SELECT claim FROM signposts))"""
    found = Overruled(set(), set())
    for entry in filter(None, entries):
        for quoted, is_rule in index.db.execute(
            query, {"entry": entry, "by_hand_only": by_hand_only}
        ):
            found.passages.update(quoted.split())
            if not is_rule:
                found.entries.add(entry)
    return found


def files_of_session(index: Index, page: str) -> list[str]:
    query = "SELECT DISTINCT path FROM touched WHERE file = ? LIMIT 100"
    return [path for (path,) in index.db.execute(query, (ledger_path(page),))]


def latest_files(index: Index, limit: int) -> list[str]:
    """Those of the latest sessions, whose ledgers are named by date."""
    query = "SELECT DISTINCT path FROM touched ORDER BY file DESC LIMIT ?"
    return [path for (path,) in index.db.execute(query, (limit,))]


def latest_claims_of_session(index: Index, page: str, limit: int) -> list[str]:
    query = "SELECT claim FROM evidence WHERE file = ? GROUP BY claim ORDER BY max(at) DESC, claim"
    return [claim for (claim,) in index.db.execute(f"{query} LIMIT ?", (ledger_path(page), limit))]


def newest_evidence(index: Index) -> int:
    return int(
        index.db.execute("SELECT max(at) FROM entries WHERE state != 'undone'").fetchone()[0] or 0
    )


def baseline(index: Index) -> int:
    found = index.db.execute("SELECT max(before) FROM files WHERE path GLOB '.ledger/*'")
    return int(found.fetchone()[0] or 0)


def ledger_files(index: Index) -> list[str]:
    return [
        path for (path,) in index.db.execute("SELECT path FROM files WHERE path GLOB '.ledger/*'")
    ]
