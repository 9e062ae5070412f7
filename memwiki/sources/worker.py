"""The claude-mem worker, over HTTP.

Rows are fetched by id. The list routes drift while rows come and go, and timestamps do not
follow the order of writing, so neither can say what is new.
"""

import json
import time
from collections.abc import Iterator, Set
from contextlib import closing
from typing import Any, NamedTuple

import httpx

from memwiki import limits
from memwiki.errors import MemwikiError
from memwiki.sources.observation import RawRow
from memwiki.sources.rows import BadRowError, parse_row, session_ids
from memwiki.sources.source import Selection, Source
from memwiki.store.http import BodyTooLargeError, client_for, fetch, shown_address
from memwiki.wiki.claims import digest

READY_SECONDS = 10.0
ANSWER_SECONDS = 20.0
_HEALTH_SECONDS = 3.0
_WINDOW, _WIDEST_WINDOW, _WIDEST_GAP = 1000, 32_000, 2_000_000
_ALL_SUMMARIES = "/api/search?format=json&type=sessions&dateStart=1970-01-02&limit=999999"
_RESCAN_SECONDS = 24 * 3600
"""Only a full scan sees rows that were changed in place."""


class _Cursor(NamedTuple):
    """Where a scan ended. It only saves a rescan."""

    last_id: int = 0
    last_key: str = ""
    rows: int = 0


class Worker(Source):
    def __init__(self, addresses: list[str]) -> None:
        self._client = client_for(addresses[0])
        self.url = self._find(addresses)
        super().__init__(f"claude-mem at {shown_address(self.url)}")
        self._sessions: dict[str, str] = {}
        self._cursor, self._signature, self._scanned = _Cursor(), "", 0
        self._old_keys, self._keys = list[str](), list[str]()

    def read(self, selection: Selection) -> Iterator[RawRow]:
        self._signature = digest(self.url, selection.rules)
        if (saved := selection.cursors) and saved.text("signature") == self._signature:
            self._old_keys, self._scanned = saved.texts("keys"), saved.number("scanned")
            is_fresh = 0 <= time.time() - self._scanned < _RESCAN_SECONDS
            if is_fresh and all(map(selection.is_done, self._old_keys)):
                self._cursor = _Cursor(
                    saved.number("last_id"), saved.text("last_key"), saved.number("rows")
                )
        with closing(self._client):
            for observation in self._observations():
                self._keys.append(observation.key)
                yield observation

    def add_cursor(self, cursors: dict[str, Any], kept: Set[str]) -> None:
        keys = {key for key in self._keys if key in kept}.union(
            self._old_keys if self.resumed else ()
        )
        scanned = self._scanned if self.resumed else int(time.time())
        cursors.update(
            self._cursor._asdict(), signature=self._signature, scanned=scanned, keys=sorted(keys)
        )

    def _observations(self) -> Iterator[RawRow]:
        """Those after the cursor, or all where it no longer holds; then all summaries."""
        self.resumed = self._cursor_holds()
        if self.resumed:
            new = list(self._scan())
            # Fewer rows than were counted means deletions, behind which a new row could hide.
            self.resumed = self._cursor.rows == self._total()
            yield from new if self.resumed else ()
        if not self.resumed:
            self._cursor = _Cursor()
            yield from self._scan()
        yield from self._parsed(self._rows(_ALL_SUMMARIES, member="sessions"))

    def _find(self, addresses: list[str]) -> str:
        causes = []
        for url in addresses:
            try:
                answer = fetch(self._client, f"{url}/api/health", None, _HEALTH_SECONDS, limits.MIB)
                if json.loads(answer.body)["version"]:
                    return url
            except httpx.TimeoutException:
                causes.append(f"{shown_address(url)} (no answer in time)")
            except httpx.HTTPError:
                causes.append(shown_address(url))
            except (ValueError, LookupError, TypeError, BodyTooLargeError):
                causes.append(f"{shown_address(url)} (something else answers there)")
        self._client.close()
        raise MemwikiError(
            f"Cannot reach a claude-mem worker at {', '.join(causes or addresses)}.\n"
            "Start it, set `claudeMemUrl` in .memwiki/config.json, or read its database with "
            "`--from ~/.claude-mem/claude-mem.db`."
        )

    def _cursor_holds(self) -> bool:
        """A reset or restored database gives the same id to another row."""
        rows = self._batch(self._cursor.last_id - 1, 1) if self._cursor.last_id else []
        return [found.key for found in self._parsed(rows)] == [self._cursor.last_key]

    def _scan(self) -> Iterator[RawRow]:
        position, window = self._cursor.last_id, _WINDOW
        while True:
            if rows := self._batch(position, window):
                position, window = rows[-1]["id"], _WINDOW
                found = list(self._parsed(rows))
                self._cursor = _Cursor(
                    position, found[-1].key if found else "", self._cursor.rows + len(rows)
                )
                yield from found
                continue
            missing = self._total() - self._cursor.rows
            if missing <= 0 and self._newest_id() <= self._cursor.last_id:
                return
            if position - self._cursor.last_id > _WIDEST_GAP:
                self.problems.append(f"{self.label} counts {missing} rows that it does not serve.")
                return
            # Ids have gaps. A row written just now may lie in the window that was empty, so the
            # search starts from the same place until the window is at its widest.
            position += window if window == _WIDEST_WINDOW else 0
            window = min(window * 2, _WIDEST_WINDOW)

    def _batch(self, after: int, count: int) -> list[dict[str, Any]]:
        ids = range(after + 1, after + count + 1)
        rows = self._rows("/api/observations/batch", {"ids": list(ids)})
        if not all(isinstance(row.get("id"), int) and row["id"] in ids for row in rows):
            raise self._failure("/api/observations/batch", "rows that were not asked for")
        return sorted(rows, key=lambda row: row["id"])

    def _total(self) -> int:
        try:
            return int(self._json("/api/stats")["database"]["observations"])
        except (LookupError, TypeError, ValueError):
            raise self._failure("/api/stats", "no count of observations") from None

    def _newest_id(self) -> int:
        rows = self._rows("/api/observations?limit=1", member="items")
        return max((row["id"] for row in rows if isinstance(row.get("id"), int)), default=0)

    def _parsed(self, rows: list[dict[str, Any]]) -> Iterator[RawRow]:
        unknown = sorted(
            {str(row.get("memory_session_id")) for row in rows} - self._sessions.keys()
        )
        for start in range(0, len(unknown), _WINDOW):
            asked = unknown[start : start + _WINDOW]
            found = self._json(
                "/api/sdk-sessions/batch", {"memorySessionIds": asked}, optional=True
            )
            self._sessions |= dict.fromkeys(asked, "") | session_ids(found)
        for row in rows:
            try:
                yield parse_row(row, self._sessions)
            except BadRowError as error:
                self.problems.append(f"{self.label}, row {row.get('id')}: {error}.")

    def _rows(self, route: str, body: object = None, member: str = "") -> list[dict[str, Any]]:
        answer = self._json(route, body)
        rows = answer.get(member) if member and isinstance(answer, dict) else answer
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise self._failure(route, "something other than rows")
        return rows

    def _json(self, route: str, body: object = None, optional: bool = False) -> Any:
        deadline = time.monotonic() + READY_SECONDS
        while True:
            try:
                answer = fetch(
                    self._client, self.url + route, body, ANSWER_SECONDS, limits.JSON_DUMP_BYTES
                )
            except (httpx.HTTPError, BodyTooLargeError) as error:
                raise self._failure(route, f"nothing usable ({error or 'too large'})") from None
            if answer.status not in (429, 503):
                break
            if time.monotonic() > deadline:
                raise self._failure(route, f"HTTP {answer.status}: it is still starting, or busy")
            time.sleep(0.25)
        if answer.status == 404 and optional:
            return None
        if answer.status != 200:
            raise self._failure(route, f"HTTP {answer.status}")
        try:
            return json.loads(answer.body)
        except (ValueError, RecursionError):
            raise self._failure(route, "something that is not JSON") from None

    def _failure(self, route: str, what: str) -> MemwikiError:
        return MemwikiError(
            f"{self.label} answered {route.partition('?')[0]} with {what}.\n"
            "Nothing was changed. Try again, or restart the worker."
        )
