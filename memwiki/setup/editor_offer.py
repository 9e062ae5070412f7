"""What `install` says of models: which this machine has, what each would get, and the cost."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from memwiki.capture.run import capture
from memwiki.config import PRESETS, combine
from memwiki.editors.prompt import Prompter
from memwiki.errors import MemwikiError, quiet
from memwiki.index.database import Index, with_index
from memwiki.ingest.options import Options
from memwiki.ingest.pending import find_pending
from memwiki.llm.models import destination
from memwiki.sources.observation import by_session
from memwiki.sources.scope import Wanted
from memwiki.sources.source import Given
from memwiki.store.settings import load_configuration, load_settings, load_user_settings
from memwiki.store.workspace import Workspace
from memwiki.text.prose import counted

WHAT_IS_SENT = (
    "It is sent, redacted, what you typed, approved plans, commit messages, failed commands with "
    "their error, and the agent's closing messages. It gets no other tool output and "
    "none of the agent's code."
)
_TERMS = "It counts against your plan, so check that the plan's terms allow this."
_NOTES = {
    "claude": f"Text goes to Anthropic. {_TERMS}",
    "codex": f"Text goes to OpenAI. {_TERMS}",
    "ollama": "It costs nothing, but a small model files poor rules. `--model` names another.",
}
SKILL = (
    'With `--hooks`, you can ask your own agent in a session to "find the rules" or "update the '
    "wiki\". Text goes to that agent's provider, and only when you ask."
)
RECHECK = (
    "Once a day, the model can also mend claims whose code has changed. For that it is sent "
    "redacted parts of your default branch's code."
)


class Offer(NamedTuple):
    provider: str
    about: str


def offers() -> list[Offer]:
    """Go by this machine's programs and keys. Nothing is asked of any server."""
    notes = {name: note for name, note in _NOTES.items() if shutil.which(name)}
    for name, (_, _, variable) in PRESETS.items():
        if variable and os.environ.get(variable):
            notes[name] = f"Text goes there, with the key in {variable}."
    user = load_user_settings(quiet)
    return [
        Offer(name, f"{destination(combine([user], name))}. {note}") for name, note in notes.items()
    ]


def history_costs(workspace: Workspace, *, may_capture: bool) -> Iterator[str]:
    """Price the conversations that no model has read. claude-mem is not asked."""
    configuration, flag = load_configuration(workspace, quiet, None), _flag(workspace)
    captured = capture(workspace, Wanted(), may_write=may_capture)
    options = Options(source=Given("", []), captured=captured, is_asked=True)

    def cost(index: Index, options: Options) -> tuple[int, int]:
        repository = workspace.wiki_repository()
        waiting = find_pending(index, configuration, options, repository, quiet).observations
        return len(by_session(waiting)), Prompter(index, configuration).least_tokens(waiting)

    def both(index: Index) -> tuple[int, int, int]:
        return *cost(index, options), cost(index, replace(options, rules_first=True))[1]

    sessions = 0
    with suppress(MemwikiError):  # there are none, or `ingest` will name what is wrong
        sessions, full, first = with_index(workspace, quiet, both, write=may_capture)
    if sessions:
        unread, command = counted(sessions, "earlier session"), f"  memwiki ingest{flag}"
        yield f"No model has read {unread}. None is sent unless you ask:"
        if first:
            yield f"{command} --rules-first    finds your rules, for about {first:,} tokens"
        yield f"{command}                  reads them in full, for {full:,} or more"


def _flag(workspace: Workspace) -> str:
    return " --global" if workspace.is_global else ""


def way_to_recheck(workspace: Workspace) -> str:
    is_decided = "auto_recheck" in load_settings(workspace, quiet).model_fields_set
    way = 'To allow that, set `"autoRecheck": true` in your settings.'
    return "" if is_decided or not workspace.code else f"{RECHECK} {way}"


def ways_to_choose(workspace: Workspace) -> Iterator[str]:
    """This is said where nobody can be asked."""
    command = f"memwiki install{_flag(workspace)} --provider"
    yield f"Only a model makes rules and pages of conversations. {WHAT_IS_SENT}"
    for provider, about in (found := offers()):
        yield f"  {command} {provider}\n      {about}"
    if not found:
        yield f"  {command} NAME\n      claude, codex, ollama, openrouter or openai"
    yield SKILL
