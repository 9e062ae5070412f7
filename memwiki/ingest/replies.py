"""Let any model or agent be the editor: print a batch's prompt, and later apply the reply to it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from memwiki.editors.answer import parse_reply
from memwiki.editors.editor import Edit
from memwiki.editors.llm import edit_from
from memwiki.editors.prompt import DRIFT_MARK, Prompt, Prompter
from memwiki.errors import MemwikiError, Notify, quiet
from memwiki.index import evidence
from memwiki.index.database import Index, with_index
from memwiki.ingest.batch import batches
from memwiki.ingest.options import Options
from memwiki.ingest.pending import find_pending
from memwiki.llm.provider import BatchError
from memwiki.sources.observation import Observation
from memwiki.store.files import State
from memwiki.store.settings import Configuration, load_configuration
from memwiki.store.workspace import Workspace
from memwiki.wiki.claims import digest

_FLAGS = ("all_projects", "redo", "rules_first")
_AGAIN = "Run `memwiki ingest --prompt`, and answer that."


def _asked(workspace: Workspace) -> State:
    """Which prompt was printed last. It holds keys and hashes, and none of the text."""
    return State(workspace.cache / "prompt.json", quiet)


def _prompt_for(
    index: Index, configuration: Configuration, batch: Sequence[Observation]
) -> tuple[Prompt, str]:
    """With an id that changes with anything that it shows."""
    hidden = evidence.to_be_redone(index, {o.key for o in batch})
    prompt = Prompter(index, configuration, hidden).prompt(batch)
    shown = prompt.request.user.replace(DRIFT_MARK, "")  # an agent may go on coding meanwhile
    return prompt, digest(shown, *prompt.ids.values())[:8]


def next_prompt(workspace: Workspace, options: Options, notify: Notify) -> str:
    """Empty where nothing is pending."""
    configuration = load_configuration(workspace, notify, options.provider, options.model)

    def look(index: Index) -> str:
        pending = find_pending(index, configuration, options, workspace.wiki_repository(), notify)
        for line in (*pending.left_out, *pending.problems):
            notify(line)
        fitting = Prompter(index, configuration).fitting
        if not (batch := next(batches(pending.observations, fitting), [])):
            notify(f"Nothing new in {pending.source}.")
            return ""
        prompt, name = _prompt_for(index, configuration, batch)
        _asked(workspace).save(
            id=name,
            keys=[observation.key for observation in batch],
            source=str(options.source.resolve()) if isinstance(options.source, Path) else "",
            project=options.project or "",
            flags=[flag for flag in _FLAGS if getattr(options, flag)],
            since="" if options.since is None else options.since,
        )
        notify(f"This is {len(batch)} of {len(pending.observations):,} pending observations.")
        instructions, text = prompt.request[:2]
        return f'{instructions}\nBegin the object with "prompt": "{name}".\n\n{text}'

    return with_index(workspace, notify, look)


def as_asked(workspace: Workspace, options: Options) -> Options:
    """A reply needs none of the flags that chose its prompt's batch."""
    asked = _asked(workspace)
    if not (keys := asked.texts("keys")):
        raise MemwikiError(f"No prompt is waiting for a reply.\n{_AGAIN}")
    return replace(
        options,
        source=options.source or (Path(asked.text("source")) if asked.text("source") else None),
        project=asked.text("project") or None,
        all_projects="all_projects" in asked.texts("flags"),
        redo="redo" in asked.texts("flags"),
        rules_first="rules_first" in asked.texts("flags"),
        since=asked.number("since") if asked.text("since") else None,
        limit=None,
        only=frozenset(keys),
    )


class GivenReply:
    """An editor whose one answer is at hand."""

    def __init__(self, index: Index, configuration: Configuration, options: Options) -> None:
        self._index, self._configuration, self._options = index, configuration, options
        self._asked, self._hash = _asked(index.workspace), digest(str(options.reply).strip())[:16]

    def fitting(self, observations: Iterable[Observation]) -> int:
        return len(list(observations))

    def edit(self, batch: Sequence[Observation]) -> Edit:
        try:
            reply = parse_reply(self._options.reply or "")
        except BatchError as error:
            raise MemwikiError(f"Nothing was written: {error}.\nThe prompt still waits.") from None
        prompt, name = self._index.attempt(lambda i: _prompt_for(i, self._configuration, batch))
        edit = edit_from(
            reply, prompt, self._options.model or "reply", self._configuration.redactor
        )
        is_used = (
            bool(edit.operations) and not reply.prompt and self._hash == self._asked.text("used")
        )
        if name != self._asked.text("id") or reply.prompt not in ("", name) or is_used:
            raise out_of_date()
        return edit

    def mark_used(self) -> None:
        self._asked.save(keys=[], used=self._hash)


def out_of_date() -> MemwikiError:
    return MemwikiError(
        "The reply is to a prompt that is out of date: the wiki or the observations have changed "
        f"since. Nothing was written.\n{_AGAIN}"
    )
