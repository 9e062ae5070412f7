"""Ingest at intervals, with nobody watching."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from logging.handlers import RotatingFileHandler
from pathlib import Path

from memwiki.capture.run import capture
from memwiki.consolidate.run import consolidate
from memwiki.drift.ahead import check_ahead
from memwiki.errors import MemwikiError, Notify, cause_of, quiet
from memwiki.ingest.options import Options
from memwiki.ingest.reading import NothingMatchesError
from memwiki.ingest.recheck.run import Recheck
from memwiki.ingest.report import Report
from memwiki.ingest.run import ingest
from memwiki.ingest.unattended import may_write
from memwiki.privacy.escapes import strip_terminal_escapes
from memwiki.store import notices
from memwiki.store.daemon_process import heed_requests_to_stop, sole_daemon
from memwiki.store.files import State
from memwiki.store.journal import LockedError
from memwiki.store.privacy_rules import misspelt_privacy_setting
from memwiki.store.settings import load_settings
from memwiki.store.workspace import Workspace, find_workspace
from memwiki.text.prose import counted

DEFAULT_INTERVAL_MS, SHORTEST_INTERVAL_MS = 600_000, 30_000
LONGEST_QUIET_MS = 300_000
_LONGEST_BACKOFF_SECONDS = 3600
_LOOK_SECONDS = 5
_LOG_BYTES = 1024 * 1024


class _SharedLog(RotatingFileHandler):
    """It closes between lines: hooks write to it too, and Windows cannot rotate an open file."""

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        self.close()


def open_log(folder: Path, *, to_stderr: bool = False) -> logging.Logger:
    log, path = logging.Logger("memwiki"), folder / "daemon.log"
    if path.is_symlink():
        raise MemwikiError(f"{path} is a symlink; it is not followed.")
    handlers: list[logging.Handler] = [logging.StreamHandler()] if to_stderr else []
    handlers.append(_SharedLog(path, "a", _LOG_BYTES, 2, "utf-8", errors="replace"))
    for handler in handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        log.addHandler(handler)
    return log


@dataclass
class Watch:
    """It polls one wiki, and knows how its last polls went."""

    root: Path
    options: Options
    log: logging.Logger
    failures: int = 0
    due: float = 0.0
    said: set[str] = field(default_factory=set)
    was_held_up: bool = False
    """Another memwiki held the lock, or the worktree was removed."""

    def poll(self, interval: float) -> None:
        """Only KeyboardInterrupt is raised. A failure puts the next poll off longer each time."""
        lines: list[str] = []
        report, is_empty, self.was_held_up = Report(), False, False
        try:
            workspace = find_workspace(self.root)
            options = replace(self.options, captured=capture(workspace, self.options))
            try:
                report = ingest(workspace, options, lines.append)
            except NothingMatchesError as error:
                report.stopped, is_empty = str(error), True
            # The code changes also while the sources are empty.
            if is_empty or not (report.stopped or report.waiting or report.interrupted):
                self._do_daily_jobs(workspace, lines.append)
            if report.ingested and not report.interrupted:
                check_ahead(workspace)
        except (MemwikiError, OSError) as error:
            report.stopped, is_empty = cause_of(error), False
            self.was_held_up = isinstance(error, LockedError) or not self.root.is_dir()
        except Exception as error:  # a fault of memwiki's own must not end the daemon
            report.stopped, is_empty = f"Unexpected {type(error).__name__}: {error}", False
        with suppress(MemwikiError, OSError):
            if not self.was_held_up and not report.interrupted:
                cause = "" if is_empty else strip_terminal_escapes(report.obstacle)
                notices.note_run(find_workspace(self.root), notices.UPDATE, cause)
        if not report.interrupted:
            self._sync(lines.append)
        if self.failures and not report.stopped:
            lines.append("Working again.")
        self.failures = self.failures + 1 if report.stopped else 0
        self._write([*lines, *_outcome(report)], is_news=bool(report.ingested))
        backoff = min(interval * 2 ** min(self.failures - 1, 12), _LONGEST_BACKOFF_SECONDS)
        self.due = time.monotonic() + max(interval, backoff)
        if report.interrupted:
            raise KeyboardInterrupt

    def _do_daily_jobs(self, workspace: Workspace, notify: Notify) -> None:
        options, settings = self.options, load_settings(workspace, quiet, "offline")
        if not may_write(workspace, workspace.wiki_repository(), settings, options):
            return
        if settings.auto_recheck and workspace.code:
            recheck = Recheck(workspace, options, notify)
            if recheck.may_run_unattended() and _take_todays_turn(workspace, "rechecked", notify):
                rechecked = recheck.run()
                for line in filter(None, [*rechecked.done, rechecked.stopped]):
                    notify(line)
                if rechecked.stopped:
                    notices.leave(workspace, f"The daily recheck stopped: {rechecked.stopped}")
        if settings.consolidate_daily and _take_todays_turn(workspace, "consolidated", notify):
            consolidated = consolidate(
                workspace, notify, options.provider, options.model, unattended=options.unattended
            )
            for line in consolidated.done:
                notify(line)

    def _sync(self, notify: Notify) -> None:
        """It also runs where the ingest failed, so that the team's pages still arrive."""
        try:
            workspace = find_workspace(self.root)
            # The mend of a team's setting has to arrive, so that one stops no sync.
            is_safe = not misspelt_privacy_setting(workspace, of_the_team_too=False)
            may_sync = is_safe and workspace.on_own_branch
            if may_sync and load_settings(workspace, quiet, "offline").auto_sync:
                _sync_unattended(workspace, notify)
            else:
                notices.note_run(workspace, notices.SYNC, "")
        except Exception as error:
            notify(f"Not synced: {cause_of(error)}")

    def _write(self, lines: list[str], *, is_news: bool) -> None:
        """What the last poll said is not said again."""
        for line in lines:
            if is_news or line not in self.said:
                words = strip_terminal_escapes(line).split()
                self.log.info("%s: %s", self.root.name, " ".join(words))
        self.said = set(lines)


def _take_todays_turn(workspace: Workspace, job: str, notify: Notify) -> bool:
    """It is noted at once, so that a run that fails is not paid for on each poll."""
    state, now = State(workspace.cache / "daily.json", notify), int(time.time())
    if is_due := not 0 <= now - state.number(job) < 86_400:
        state.save(**{job: now})
    return is_due


def _sync_unattended(workspace: Workspace, notify: Notify) -> None:
    from memwiki.sync.run import sync

    def tell(notice: str) -> bool:
        notify(notice)
        notices.leave(workspace, notice)
        return True

    try:
        synced = sync(workspace, notify, tell, unattended=True)
    except MemwikiError as error:
        notices.note_run(workspace, notices.SYNC, strip_terminal_escapes(str(error)))
        raise
    if synced.received or synced.sent:
        notify(str(synced))
        check_ahead(workspace)
    for finding in synced.held_back:
        notify(f"Not shared: {finding.as_line(finding.page)}")


def _outcome(report: Report) -> Iterator[str]:
    pages = counted(len(report.created) + len(report.updated), "page")
    tokens = counted(report.prompt_tokens + report.completion_tokens, "token")
    if report.ingested:
        yield f"Ingested {counted(report.ingested, 'observation')} into {pages}, with {tokens}."
    if report.commits:
        yield f"Committed {report.commits[-1]}."
    if report.waiting_for_a_model:
        yield report.why_turns_wait
    if report.backlog:
        backlog = counted(report.backlog, "observation")
        yield f"Leaving {backlog} from before the model was chosen for `memwiki ingest`."
    if report.waiting:
        yield f"Waiting: {report.waiting}."
    if report.not_committed:
        yield f"Not committed: {report.not_committed}."
    yield from (f"Set aside {cause}" for cause in report.set_aside)
    yield from filter(None, [*report.problems[:10], report.stopped])


def run_daemon(
    folder: Path, roots: Callable[[], Iterable[Path]], options: Options, interval_ms: int
) -> None:
    """Poll until asked to stop. `roots` is asked again and again, so new projects are picked up."""
    heed_requests_to_stop(folder)
    interval = interval_ms / 1000
    with sole_daemon(folder) as is_known:
        log = open_log(folder, to_stderr=True)
        watches: dict[Path, Watch] = {}
        complaint = ""
        try:
            log.info("Started; polling every %g s.", interval)
            while is_known():
                try:
                    watches = {r: watches.get(r) or Watch(r, options, log) for r in roots()}
                except MemwikiError as error:
                    if str(error) != complaint:
                        log.info("%s", complaint := str(error))
                for watch in watches.values():
                    if watch.due <= time.monotonic():
                        watch.poll(interval)
                waits = [watch.due - time.monotonic() for watch in watches.values()]
                time.sleep(max(0, min([_LOOK_SECONDS, *waits])))
        except KeyboardInterrupt:
            log.info("Stopped.")
