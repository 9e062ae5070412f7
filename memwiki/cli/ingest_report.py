"""Print what an ingest did, or would do."""

from collections import Counter

from memwiki.cli.output import fail, notify, say, say_json
from memwiki.cli.rules import listed
from memwiki.ingest.report import Report
from memwiki.rules.listing import Rule
from memwiki.text.prose import counted, shorten

_SHOWN = 12


def show(report: Report, *, dry_run: bool, verbose: bool, as_json: bool) -> None:
    most = None if verbose else _SHOWN
    if as_json:
        found = None if report.rules is None else [rule.as_json() for rule in report.rules]
        lists = {"sessions": [vars(session) for session in report.sessions], "rules": found}
        say_json({"dry_run": dry_run, **vars(report), **lists})
    else:
        _show_in_words(report, dry_run, most)
    _show_warnings(report, most)


def _show_in_words(report: Report, dry_run: bool, most: int | None) -> None:
    if dry_run and report.pending:
        _show_plan(report, most)
    elif report.pending or report.commits:
        _show_result(report, most)
    elif not (report.failed or report.waiting or report.withdrawn or report.waiting_for_a_model):
        say(f"Nothing new in {report.source}.")
    if report.waiting_for_a_model:
        say(report.why_turns_wait)
    if report.withdrawn:
        turns = counted(report.withdrawn, "turn")
        verb = "Would withdraw" if dry_run else "Withdrew"
        say(f"{verb} {turns}: rewound, reverted, empty or a subagent's.")
    if report.removed:
        rules = [line for line in report.removed if line.startswith("Rule: ")]
        say(f"Removed {counted(len(report.removed), 'claim')}, which nothing bears out any more:")
        say(_listed(rules, None))
        say(_listed([line for line in report.removed if line not in rules], most))
    if report.rules is not None and (report.ingested or not report.stopped):
        _show_rules(report.rules)


def _show_rules(rules: list[Rule]) -> None:
    if rules:
        say(f"\n{listed(rules)}")
        say("\nEach session now starts with these. `memwiki rules` keeps or drops them.")
    else:
        say("No rule was found. With a larger model, `--redo` reads the same prompts again.")
    say("The turns stay pending. `memwiki ingest --dry-run` shows what a full reading would cost.")


def _show_plan(report: Report, most: int | None) -> None:
    types = sum((session.types for session in report.sessions), Counter[str]())
    say(f"{_amount(report)} pending in {report.source}: {_types(types)}")
    _show_sessions(report, most)
    exact = report.editor == "offline"
    _show_pages("Would create" if exact else "Likely to create", report.created, most)
    _show_pages("Would update" if exact else "Likely to update", report.updated, most)
    if exact:
        say(f"Editor: offline, with no model calls and no tokens.\n\n{report.diff}")
    else:
        tokens = f"{report.prompt_tokens:,} tokens in and {report.completion_tokens:,} out"
        say(f"Would send them, redacted, to {report.editor}.")
        price = ", free" if report.price == 0 else ""
        if report.price:
            price = f", about ${report.price:,.4f}"
        say(f"Estimate: {counted(report.calls, 'call')}, {tokens}{price}.")
        if report.days:
            say(f"Under the daily token limit, that takes {counted(report.days, 'day')}.")
        say(f"It would get {report.sends}." if report.sends else "")
    say("Dry run: nothing was sent or written.")


def _show_result(report: Report, most: int | None) -> None:
    if report.rules is not None:
        say(f"Read {report.ingested:,} of {counted(report.pending, 'prompt')}.")
    elif report.ingested == report.pending > 0:
        say(f"Ingested {_amount(report)}.")
    elif report.pending:
        say(f"Ingested {report.ingested:,} of {counted(report.pending, 'observation')}.")
    if most is None:
        _show_sessions(report, most)
    _show_pages("Created", report.created, most)
    _show_pages("Updated", report.updated, most)
    if report.refusals or (report.editor != "offline" and report.ingested):
        refused = counted(len(report.refusals), "operation")
        say(f"Refused {refused}:" if report.refusals else f"Refused {refused}.")
        say(_listed(report.refusals, most and 3))
    if report.calls:
        cost = f", ${report.cost:.4f}" if report.cost else ""
        tokens = f"{report.prompt_tokens:,} tokens in, {report.completion_tokens:,} out"
        say(f"Model: {counted(report.calls, 'call')}, {tokens}{cost}.")
    elif report.ingested and report.editor == "offline":
        say("Editor: offline, with no model calls and no tokens.")
    if report.commits:
        earlier = f", the last of {len(report.commits)} commits" if report.commits[1:] else ""
        say(f"Committed {report.commits[-1]}{earlier}.")


def _show_warnings(report: Report, most: int | None) -> None:
    for line in report.left_out:
        notify(line)
    if report.withheld:
        notify(
            f"Withheld {counted(report.withheld, 'observation')}: sensitive, or excluded by path."
        )
    if report.waiting:
        notify(
            f"Not writing now: {report.waiting}. The observations stay pending for the next ingest."
        )
    if report.not_committed:
        notify(
            f"Not committed: {report.not_committed}. "
            "The pages are kept, and a later ingest commits them."
        )
    if report.left_for_you:
        notify(
            f"Left for you to commit, with your own edits: {', '.join(report.left_for_you[:most])}"
        )
    if report.interrupted:
        notify("Interrupted. Finished batches are kept, and the rest stays pending.")
    if report.set_aside:
        count = counted(len(report.set_aside), "observation")
        fail(
            f"Set aside {count}, which the next `memwiki ingest` tries again:\n"
            + _listed(report.set_aside, most)
        )
    for problem in [*report.problems[:most], *filter(None, [report.stopped])]:
        fail(problem)
    if most and report.problems[most:]:
        notify(f"… and {len(report.problems) - most} more; --verbose lists them.")


def _amount(report: Report) -> str:
    sessions = counted(len(report.sessions), "session")
    return f"{counted(report.pending, 'observation')} from {sessions}"


def _types(types: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in types.most_common())


def _show_sessions(report: Report, most: int | None) -> None:
    lines = [f"{s.date}  {shorten(s.title, 60)}  ({_types(s.types)})" for s in report.sessions]
    say(_listed(lines, most))


def _show_pages(verb: str, paths: list[str], most: int | None) -> None:
    if not paths:
        return
    sessions = {path for path in paths if most and path.startswith("sessions/")}
    say(f"{verb} {counted(len(paths), 'page')}:")
    say(_listed([path for path in paths if path not in sessions], most and 2 * most))
    say(f"  {counted(len(sessions), 'session page')}" if sessions else "")


def _listed(items: list[str], most: int | None) -> str:
    if most and items[most:]:
        items = [*items[:most], f"… and {len(items) - most} more; --verbose lists them"]
    return "\n".join(f"  {item}" for item in items)
