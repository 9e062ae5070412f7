"""A vector for each chunk, cached by its text, so that only changed text is embedded again."""

import hashlib
import math
import operator
import sqlite3
from array import array
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from memwiki.errors import MemwikiError, Notify
from memwiki.index.database import Index
from memwiki.index.search import Among

Embed = Callable[[Sequence[str]], Sequence[Sequence[float]]]

_AT_ONCE = 64
_UNUSED_KEPT = 500


def nearest(
    index: Index, model: str, embed: Embed, text: str, limit: int, among: Among, notify: Notify
) -> dict[int, float]:
    """Chunk ids, best first, with each one's similarity less the median."""
    rows = index.db.execute(
        f"""SELECT c.id, type, title, text, c.id IN (SELECT id FROM chunks WHERE {among})
        FROM main.chunks AS c JOIN main.pages ON pages.id = page
        WHERE meaning != 'entry' AND redirect = ''"""
    ).fetchall()
    # With its heading in it, each claim of a section would get much the same vector.
    texts = [said if kind == "session" else f"{title}. {said}" for _, kind, title, said, _ in rows]
    if not texts:
        return {}
    with closing(_open(index)) as db:
        wanted = {_key(model, passage): passage for passage in texts}
        vectors = _vectors(db, "passages", wanted, embed, notify)
        key = _key(model, text[:2000])
        question = _vectors(db, "queries", {key: text[:2000]}, embed, notify)[key]
        if any(len(vector) != len(question) for vector in vectors.values()):
            with db:
                db.execute("DELETE FROM passages")
                db.execute("DELETE FROM queries")
            raise MemwikiError("the model's vectors changed in length; they will be made anew.")
    scores = _similarities([vectors[_key(model, passage)] for passage in texts], question)
    median = sorted(scores)[len(scores) // 2] if len(scores) >= 20 else 0.0
    ranked = sorted(
        ((s, row[0]) for s, row in zip(scores, rows, strict=True) if row[4]), reverse=True
    )
    return {chunk: score - median for score, chunk in ranked[:limit]}


def _key(model: str, text: str) -> bytes:
    return hashlib.sha256(f"{model}\0{text}".encode(errors="replace")).digest()[:16]


def _open(index: Index) -> sqlite3.Connection:
    path = index.workspace.cache / "vectors.sqlite"
    if not path.is_symlink():
        with suppress(OSError):
            path.touch(0o600, exist_ok=False)
        try:
            return _with_tables(db := sqlite3.connect(path, timeout=2))
        except sqlite3.OperationalError:
            pass  # read-only or busy
        except sqlite3.DatabaseError:
            db.close()
            path.unlink()  # damaged
            return _with_tables(sqlite3.connect(path, timeout=2))
    return _with_tables(sqlite3.connect(":memory:"))


def _with_tables(db: sqlite3.Connection) -> sqlite3.Connection:
    db.execute("PRAGMA synchronous = OFF")
    for table in ("passages", "queries"):
        db.execute(f"CREATE TABLE IF NOT EXISTS {table} (key BLOB UNIQUE, vector BLOB)")
    return db


def _vectors(
    db: sqlite3.Connection, table: str, wanted: dict[bytes, str], embed: Embed, notify: Notify
) -> dict[bytes, bytes]:
    stored: dict[bytes, bytes] = dict(db.execute(f"SELECT key, vector FROM {table} ORDER BY rowid"))
    # Texts of like length go together, so that little padding is computed.
    missing = sorted(wanted.keys() - stored.keys(), key=lambda key: len(wanted[key]))
    if len(missing) > 4 * _AT_ONCE:
        notify(f"Embedding {len(missing):,} passages. This is done once.")
    for start in range(0, len(missing), _AT_ONCE):
        keys = missing[start : start + _AT_ONCE]
        made = dict(zip(keys, map(_packed, embed([wanted[key] for key in keys])), strict=True))
        stored |= made
        with suppress(sqlite3.OperationalError), db:
            db.executemany(f"REPLACE INTO {table} VALUES (?, ?)", made.items())
    unused = [key for key in stored if key not in wanted]
    with suppress(sqlite3.OperationalError), db:
        gone = unused[:-_UNUSED_KEPT]  # a few stay, for a switch of branch and for repeats
        db.executemany(f"DELETE FROM {table} WHERE key = ?", [(key,) for key in gone])
    return {key: stored[key] for key in wanted}


def _packed(vector: Sequence[float]) -> bytes:
    length = math.hypot(*vector) or 1.0
    return array("f", [value / length for value in vector]).tobytes()


def _similarities(vectors: list[bytes], question: bytes) -> list[float]:
    try:
        import numpy
    except ImportError:  # an endpoint needs no extra, but is slower without it
        asked = array("f", question)
        return [sum(map(operator.mul, array("f", vector), asked)) for vector in vectors]
    matrix = numpy.frombuffer(b"".join(vectors), numpy.float32).reshape(len(vectors), -1)
    return list((matrix @ numpy.frombuffer(question, numpy.float32)).tolist())
