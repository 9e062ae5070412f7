"""From the spool to the wiki. It runs in a process of its own, so that it delays no request."""

import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from memwiki.errors import MemwikiError, Notify
from memwiki.ingest.options import Options
from memwiki.ingest.run import ingest
from memwiki.sources.source import Given
from memwiki.sources.spool import spooled_turns
from memwiki.store.files import State
from memwiki.store.workspace import Person, Workspace, served_person
from memwiki.text.prose import counted


def file_all(
    workspace: Workspace,
    person: Person | None,
    files: Sequence[Path],
    was_asked: bool,
    notify: Notify,
) -> None:
    served_person.set(person)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        for file in files:
            try:
                _file(workspace, file, was_asked, notify)
            except (MemwikiError, OSError) as error:
                if file.exists():  # else another proxy of this project was first
                    notify(f"Not ingested yet, and kept in {file}: {error}")


def _file(workspace: Workspace, file: Path, was_asked: bool, notify: Notify) -> None:
    if turns := spooled_turns(file, workspace.project):
        source = Given("the proxy's spool", turns)
        report = ingest(workspace, Options(source=source, unattended=not was_asked), notify)
        if report.interrupted:
            raise KeyboardInterrupt
        # An unattended run is silent about what an earlier one set aside.
        aside = State(workspace.local / "state.json", notify).mapping("set_aside")
        causes = [report.waiting, report.stopped, *report.problems]
        causes += [aside.get(observation.key, "") for observation in turns]
        if any(causes):
            raise MemwikiError(next(filter(None, causes)))
        notify(f"Ingested {counted(report.ingested, 'turn')} of a conversation.")
    file.unlink(missing_ok=True)
