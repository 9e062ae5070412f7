import signal
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from memwiki.capture.run import capture
from memwiki.cli import ingest_report
from memwiki.cli.options import Folder, Global, Json, Model, Provider, Verbose
from memwiki.cli.output import notify, say, say_json
from memwiki.cli.progress import progress_bar
from memwiki.cli.values import parse_count, parse_since, read_reply, start_folder, workspace_of
from memwiki.errors import UsageError, unseen
from memwiki.ingest.options import Options
from memwiki.ingest.run import ingest
from memwiki.text.dates import now_ms

_A_BACKFILL = 100


def run(
    project: Annotated[
        str | None,
        Option(metavar="NAME", help="Take this claude-mem project, not this repository's."),
    ] = None,
    all_projects: Annotated[bool, Option("--all-projects", help="Take every project.")] = False,
    source: Annotated[
        Path | None,
        Option(
            "--from",
            metavar="PATH",
            help="Read transcripts, or a claude-mem database, export or dump.",
        ),
    ] = None,
    since: Annotated[
        str | None,
        Option(metavar="WHEN", help="Skip what is older: epoch milliseconds, 2026-04-18 or 7d."),
    ] = None,
    limit: Annotated[str | None, Option(metavar="N", help="Take at most N observations.")] = None,
    provider: Provider = None,
    model: Model = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what would be sent. Calls no model, writes nothing.")
    ] = False,
    no_commit: Annotated[
        bool, Option("--no-commit", help="Write pages but do not commit.")
    ] = False,
    review: Annotated[bool, Option("--review", help="Accept or reject each page's diff.")] = False,
    redo: Annotated[
        bool,
        Option("--redo", help="Also take what was undone, and have a model redo offline filing."),
    ] = False,
    rules_first: Annotated[
        bool,
        Option("--rules-first", help="Read only what people typed, and file its rules. Cheap."),
    ] = False,
    prompt: Annotated[
        bool, Option("--prompt", help="Print the next batch's prompt, for any model to answer.")
    ] = False,
    reply: Annotated[
        str | None,
        Option(metavar="FILE", help="Apply an answer to the last --prompt; - is stdin."),
    ] = None,
    verbose: Verbose = False,
    as_json: Json = False,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Turn new observations into pages, and commit them."""
    if project and all_projects:
        raise UsageError("Pass --project or --all-projects, not both.")
    if sum([dry_run, prompt, reply is not None]) > 1 or (review and reply == "-"):
        raise UsageError("Pass one of --dry-run, --prompt and --reply; and with --review, a file.")
    options = Options(
        source=start_folder(folder) / source.expanduser() if source else None,
        project=project,
        all_projects=all_projects,
        since=None if since is None else parse_since(since, now_ms()),
        limit=None if limit is None else parse_count("--limit", limit),
        provider=provider,
        model=model,
        commit=not no_commit,
        redo=redo,
        rules_first=rules_first,
        review=_ask if review else None,
        is_asked=prompt or reply is not None,
        reply=None if reply is None else read_reply(reply, folder),
    )
    workspace = workspace_of(folder, use_global)
    if reply is not None:
        from memwiki.ingest.replies import as_asked

        options = as_asked(workspace, options)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with progress_bar("Reading transcripts") as progress:
        captured = capture(workspace, options, progress, may_write=not dry_run)
    options = replace(options, captured=captured)
    if prompt:
        from memwiki.ingest.replies import next_prompt

        text = next_prompt(workspace, options, notify)
        return say_json({"prompt": text}) if as_json else say(text)
    if dry_run:
        from memwiki.ingest.preview import preview

        report = preview(workspace, options, notify)
    else:
        with progress_bar("Ingesting", after_seconds=0) as progress:
            if review or progress is unseen:
                progress = _in_lines if rules_first else unseen
            report = ingest(workspace, options, notify, progress)
    ingest_report.show(report, dry_run=dry_run, verbose=verbose, as_json=as_json)
    if report.ingested >= _A_BACKFILL and not report.interrupted:
        from memwiki.drift.ahead import check_ahead

        notify("Checking the new claims against the code, so that no read has to.")
        check_ahead(workspace)
    raise Exit(130 if report.interrupted else int(report.failed))


def _in_lines(done: int, total: int) -> None:
    notify(f"Read {done:,} of {total:,}.")


def _ask(path: str, diff: str) -> bool:
    """Quitting, or the end of input, leaves this batch and the rest pending."""
    notify(diff)
    while True:
        notify(f"Accept {path}? [y]es, [n]o, [q]uit")
        answer = sys.stdin.readline() or "q"
        if (choice := answer.strip().lower()[:1]) == "q":
            raise KeyboardInterrupt
        if choice in ("y", "n"):
            return choice == "y"
