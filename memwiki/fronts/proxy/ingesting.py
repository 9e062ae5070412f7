"""Ingest the proxy's conversations, in a process of its own, so that no request is delayed."""

import signal
import time
from collections.abc import Set
from contextlib import suppress
from dataclasses import replace

from memwiki.capture.run import capture
from memwiki.conversations.store import Store, store_of
from memwiki.errors import MemwikiError, Notify, cause_of
from memwiki.fronts.proxy.conversations import IDLE_SECONDS
from memwiki.ingest.options import Options
from memwiki.ingest.reading import NothingMatchesError
from memwiki.ingest.run import ingest
from memwiki.sources.source import Given
from memwiki.store.workspace import Person, Workspace, served_person
from memwiki.text.prose import counted


def ingest_idle(
    workspace: Workspace, person: Person | None, asked: Set[str], notify: Notify
) -> None:
    """Also ingest those that were `asked` for, by their names."""
    served_person.set(person)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options = Options(source=Given("the proxy", []), unattended=not asked)
    with suppress(KeyboardInterrupt):
        try:
            captured = capture(workspace, options)
            captured.only = {*asked, *_idle(store_of(workspace))}
            if captured.only:
                _ingest(workspace, replace(options, captured=captured), notify)
        except NothingMatchesError:
            pass  # nothing was said in them
        except (MemwikiError, OSError) as error:
            notify(f"Not ingested yet: {cause_of(error)}")


def _idle(store: Store) -> list[str]:
    oldest = time.time() - IDLE_SECONDS
    idle = (store.read(name) for name, info in store.files().items() if info.st_mtime <= oldest)
    return [found.name for found in idle if found and any(e.is_proxied for e in found.events)]


def _ingest(workspace: Workspace, options: Options, notify: Notify) -> None:
    report = ingest(workspace, options, notify)
    if report.ingested:
        notify(f"Ingested {counted(report.ingested, 'turn')}.")
    if report.waiting_for_a_model:
        notify(report.why_turns_wait)
    causes = [report.waiting, report.stopped, *report.problems, *report.set_aside]
    for cause in filter(None, causes):
        notify(f"Not ingested yet: {cause}")
