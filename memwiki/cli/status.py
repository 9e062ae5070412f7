from typing import Any

from memwiki.cli.options import Folder, Global, Json
from memwiki.cli.output import notify, say, say_json
from memwiki.cli.progress import progress_bar
from memwiki.cli.values import workspace_of
from memwiki.setup.status import Status, status
from memwiki.store.workspace import is_page
from memwiki.sync.run import Unshared
from memwiki.text.prose import counted


def run(as_json: Json = False, folder: Folder = None, use_global: Global = False) -> None:
    """Show what is pending, what was spent, and what is wrong."""
    with progress_bar("Reading transcripts") as progress:
        found = status(workspace_of(folder, use_global), notify, progress)
    if as_json:
        problems = [problem._asdict() for problem in found.problems]
        unshared = found.unshared and found.unshared._asdict()
        tuples = {"spent": found.spent._asdict(), "unshared": unshared, "problems": problems}
        say_json(vars(found) | tuples)
        return
    say("\n".join(f"{label:<14}{text}" for label, text in _rows(found).items() if text))
    say("\nTokens")
    for label, number in _tokens(found).items():
        say("" if number is None else f"  {number:>11,}  {label}")
    say("\nModels" if found.records else "")
    for record in found.records:
        say(f"  {_record_line(record)}")
    say("".join(f"\n{what}\n  {mend}" for what, mend in found.problems) or "\nNo problems.")


def _rows(found: Status) -> dict[str, str]:
    spent = found.spent
    cost = f", ${spent.cost:.4f}" if spent.cost else ""
    today = f"{spent.today:,} of {found.daily_token_limit:,} tokens today"
    pending = "unknown" if found.pending is None else str(found.pending)
    if found.set_aside:
        pending += f", of which {len(found.set_aside)} set aside"
    if found.waiting_for_a_model:
        pending += f", of which {found.waiting_for_a_model} wait for a model"
    source = found.source if found.source_answers else f"{found.source}, which does not answer"
    conversations = f"{found.conversations:,}, in {found.conversations_folder}"
    undone = f"{found.undone}, which `memwiki ingest --redo` takes again"
    driver = {True: "registered", False: "not registered", None: "not in git"}
    return {
        "Wiki": f"{found.wiki}, {counted(found.pages, 'page')}",
        "Source": source if found.source else "",
        "Pending": pending,
        "Backlog": _backlog(found) if found.backlog_tokens else "",
        "Not merged": ", ".join(
            f"{counted(count, 'observation')} {place}"
            for place, count in found.on_other_branches.items()
        ),
        "Conversations": conversations if found.conversations else "",
        "Undone": undone if found.undone else "",
        "Last ingest": _moment(found.last_ingest),
        "Provider": found.provider,
        "Key": found.key_from and f"from {found.key_from}",
        "Spent": f"{today}; {spent.total:,} in all{cost}",
        "Daemon": f"running, process {found.daemon_pid}" if found.daemon_pid else "not running",
        "Hooks": f"in {counted(len(found.hooks), 'file')}" if found.hooks else "not installed",
        "Merge driver": driver[found.merge_driver],
        **(_sharing(found.unshared) if found.unshared else {}),
    }


def _backlog(found: Status) -> str:
    old = counted(found.backlog or found.waiting_for_a_model, "observation")
    cost = f"{found.backlog_tokens:,} tokens or more"
    return f"{old}, which only `memwiki ingest` sends a model: {cost}"


def _record_line(record: dict[str, Any]) -> str:
    seconds = record["milliseconds"] / 1000 / max(record["calls"], 1)
    unanswered = max(0, record["calls"] - record["successes"] - record["unusable"])
    return (
        f"{record['model']}, {record['task']}: {counted(record['calls'], 'call')}, "
        f"{record['unusable']:,} unusable, {unanswered:,} unanswered, "
        f"{counted(record['refused'], 'operation')} refused, "
        f"{seconds:.1f} s a call, ${record['microdollars'] / 1e6:.4f}"
    )


def _moment(timestamp: str) -> str:
    return f"{timestamp[:16].replace('T', ' ')} UTC" if timestamp else "none here"


def _sharing(unshared: Unshared) -> dict[str, str]:
    pages = sorted(unshared.files, key=lambda path: (not is_page(path), path))
    amounts = f"{counted(unshared.commits, 'commit')}; {counted(len(pages), 'file')}"
    named = ", ".join(pages[:3]) + (", …" if pages[3:] else "")
    return {
        "Remote": unshared.remote or "none",
        "Last sync": _moment(unshared.last_sync),
        "Not shared": f"{amounts}: {named}" if pages else "nothing",
    }


def _tokens(found: Status) -> dict[str, int | None]:
    return {
        "spent by claude-mem on the observations (discovery_tokens)": found.discovery_tokens,
        "to read all the observations (estimated from their text)": found.observation_tokens,
        "to read `context`, once a session (estimated from its text)": found.context_tokens,
        "spent by memwiki on this machine": found.spent.total,
    }
