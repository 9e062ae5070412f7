from typer import Exit

from memwiki.capture.run import capture
from memwiki.cli import ingest_report
from memwiki.cli.options import Model, Provider, Verbose
from memwiki.cli.output import notify, say
from memwiki.cli.projects import NONE_YET
from memwiki.errors import MemwikiError, UsageError, cause_of
from memwiki.ingest.options import Options
from memwiki.ingest.report import Report
from memwiki.ingest.run import ingest
from memwiki.sources.scope import Wanted
from memwiki.store.registry import registered
from memwiki.store.workspace import find_workspace


def run(
    verbose: Verbose = False,
    provider: Provider = None,
    model: Model = None,
) -> None:
    """Ingest in every registered repository. One that fails does not stop the others."""
    projects, failed = registered(), []
    if not projects:
        notify(NONE_YET)
    for name, root in projects.items():
        say(f"{name}:")
        try:
            captured = capture(workspace := find_workspace(root), Wanted())
            options = Options(captured=captured, provider=provider, model=model)
            report = ingest(workspace, options, notify)
        except UsageError:
            raise
        except (MemwikiError, OSError) as error:
            report = Report(stopped=f"{name}: {cause_of(error)}")
        ingest_report.show(report, dry_run=False, verbose=verbose, as_json=False)
        if report.interrupted:
            raise Exit(130)
        if report.failed:
            failed.append(name)
    if failed:
        raise MemwikiError(f"{len(failed)} of {len(projects)} failed: {', '.join(failed)}.")
