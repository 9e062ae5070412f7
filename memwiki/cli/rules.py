import shutil
import sys
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from typing import Annotated

import typer
from typer import Option

from memwiki.cli.options import Folder, Global, Json
from memwiki.cli.output import notify, say, say_json, show_commit
from memwiki.cli.values import workspace_of
from memwiki.errors import UsageError
from memwiki.git.run import at_a_terminal
from memwiki.index.database import with_index
from memwiki.rules.listing import DROPPED, KEPT, TEAM, Rule, all_rules
from memwiki.store.workspace import Workspace


def run(
    keep: Annotated[
        list[str] | None, Option(metavar="ID", help="Make this rule yours. Repeatable.")
    ] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="ID", help="Keep this rule out for good. Repeatable.")
    ] = None,
    as_json: Json = False,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """List the rules with how often each was said, and keep or drop them."""
    workspace = workspace_of(folder, use_global)
    if keep or drop:
        _keep_and_drop(workspace, keep or [], drop or [], as_json)
        if not as_json:
            return
    rules = with_index(workspace, notify, all_rules)
    if as_json:
        say_json([rule.as_json() for rule in rules])
        return
    say(listed(rules) or "No rules yet. `memwiki ingest --rules-first` finds them.")
    if not (undecided := [rule for rule in rules if rule.state != KEPT]):
        return
    say("\nTo make one yours: `memwiki rules --keep ID`. To keep one out for good: `--drop ID`.")
    with suppress(typer.Abort):
        question = f"Go through the {len(undecided)} that nobody has kept?"
        if at_a_terminal() and sys.stdout.isatty() and typer.confirm(question):
            _go_through(workspace, undecided, rules)


def listed(rules: Sequence[Rule]) -> str:
    groups = groupby(rules, lambda rule: rule.group)
    return "\n\n".join("\n".join([f"{title}:", *map(_described, some)]) for title, some in groups)


def _described(rule: Rule) -> str:
    indent = " " * (len(rule.short_id) + 2)
    below = [rule.facts, *rule.warnings]
    # Only a terminal gets wrapped lines, so that a pipe can find a rule by its words.
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    wrapper = textwrap.TextWrapper(
        width, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False
    )
    lines = [f"{rule.short_id}  {rule.text}", *(indent + line for line in below if line)]
    return "\n".join(map(wrapper.fill, lines))


def _keep_and_drop(workspace: Workspace, keep: list[str], drop: list[str], is_quiet: bool) -> None:
    from memwiki.curate.verdicts_on_rules import RuleVerdict, as_meant, record, rule_named

    rules = with_index(workspace, notify, lambda index: all_rules(index, dropped_too=True))
    verdicts: dict[str, RuleVerdict] = {}
    for state, given in ((KEPT, keep), (DROPPED, drop)):
        for name in (name for names in given for name in names.split(",")):
            verdict = as_meant(RuleVerdict(rule_named(name, rules), state), rules)
            if verdicts.setdefault(verdict.rule.id, verdict).state != verdict.state:
                raise UsageError(f"{name} cannot be both kept and dropped. Nothing was changed.")
    writers = record(workspace, list(verdicts.values()), notify)
    for rule, state, *_ in verdicts.values():
        if not is_quiet:
            done = f"Already {state}" if rule.state == state else state.capitalize()
            say(f"{done}: {rule.text}")
        if state == DROPPED and rule.written_in:
            notify(f"{rule.written_in} still says it. Edit that, or export the rules again.")
    for writer in writers if not is_quiet else ():
        show_commit(writer)


def _go_through(workspace: Workspace, undecided: Sequence[Rule], rules: Sequence[Rule]) -> None:
    """What was decided before Ctrl-C counts."""
    from memwiki.curate.verdicts_on_rules import RuleVerdict, as_meant, record

    verdicts = []
    with suppress(KeyboardInterrupt, EOFError, typer.Abort):
        for number, rule in enumerate(undecided, 1):
            other = "make it yours alone" if rule.scope == TEAM else "share it with the team"
            scope = f", [s] {other}" if not workspace.is_global else ""
            say(f"\n{number} of {len(undecided)}\n{_described(rule)}")
            say(f"[k] keep, [d] drop, [r] reword{scope}, [Enter] skip, [q] stop")
            keys = set("kdrqs\r\n" if scope else "kdrq\r\n")
            while (key := typer.getchar().lower()) not in keys:
                pass
            if key == "q":
                break
            if key in "kds":
                verdicts.append(RuleVerdict(rule, DROPPED if key == "d" else KEPT, "", key == "s"))
            elif key == "r" and (text := typer.prompt("New words", "", show_default=False).strip()):
                verdicts.append(RuleVerdict(rule, KEPT, text))
    meant = (as_meant(verdict, rules) for verdict in verdicts)
    verdicts = list({verdict.rule.id: verdict for verdict in meant}.values())
    writers = record(workspace, verdicts, notify)
    dropped = sum(verdict.state == DROPPED for verdict in verdicts)
    say(f"\nKept {len(verdicts) - dropped} and dropped {dropped}.")
    for writer in writers:
        show_commit(writer)
