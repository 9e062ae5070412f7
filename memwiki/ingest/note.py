"""An agent's note, taken in as an observation like any other."""

from collections.abc import Sequence

from memwiki.errors import MemwikiError, Notify
from memwiki.ingest.options import Options
from memwiki.ingest.run import ingest
from memwiki.privacy.redactor import Redactor
from memwiki.privacy.secrets import REDACTED
from memwiki.publish.writer import keeps_lists
from memwiki.sources.observation import AGENT_NOTE
from memwiki.sources.rows import parse_row
from memwiki.sources.source import Given
from memwiki.store.project_names import name_in_the_user_layer
from memwiki.store.workspace import Workspace
from memwiki.text.dates import day_of, now_ms
from memwiki.text.prose import sentences
from memwiki.wiki.claims import digest

LONGEST = 1500


def remember(
    workspace: Workspace, text: str, files: Sequence[str], guest: Workspace | None, notify: Notify
) -> str:
    """File it at once with the offline editor, and say where it went.

    `guest` is the agent's project, where the global wiki stands in for one of its own.
    """
    text, now = " ".join(text.split()), now_ms()
    if not text or len(text) > LONGEST:
        raise MemwikiError(f"A note has 1 to {LONGEST} characters. Record one fact at a time.")
    if not any(map(str.isalnum, Redactor().text(text).replace(REDACTED, ""))):
        raise MemwikiError("Not recorded: nothing of it is left after redaction.")
    project = name_in_the_user_layer(guest) if guest else None
    row: dict[str, object] = {
        "type": AGENT_NOTE,
        "project": guest and f"{project}/{guest.folder}",  # paths are cut at the folder's name
        # A title is redacted on its own, so it must not end inside a secret or a private span.
        "title": text if "<" in text else sentences(text)[0],
        "facts": [text],
        "files_read": list(files[:20]),
        "memory_session_id": _session(workspace, project, now),
        "created_at_epoch": now,
    }
    source = Given("the note", [parse_row(row, {})])
    report = ingest(workspace, Options(source=source, provider="offline"), notify)
    if not report.ingested:
        causes = [report.waiting, report.stopped, *report.set_aside, *report.problems]
        raise MemwikiError(
            f"Not recorded: {next(filter(None, causes), 'it is about an excluded path')}."
        )
    pages = [
        path for path in (*report.created, *report.updated) if not path.startswith("sessions/")
    ]
    if not pages:
        return (
            "Kept on today's session page only: the wiki says it already, or it addresses a model."
        )
    return f"Recorded in {', '.join(pages)}."


def _session(workspace: Workspace, project: str | None, now: int) -> str:
    """One a day, and for each branch, since two pull requests must not both add the same page."""
    repository = workspace.wiki_repository()
    branch = repository.branch() if repository and not keeps_lists(workspace, repository) else ""
    tag = f"-{digest(branch)[:6]}" if branch else ""
    return f"notes-{project or workspace.project}-{day_of(now)}{tag}"
