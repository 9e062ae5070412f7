"""The LLM editor: a model reads a batch beside the relevant pages and proposes operations."""

from collections.abc import Sequence, Set

from memwiki.editors.answer import Reply, operations_of, parse_reply, portable_schema
from memwiki.editors.editor import Edit
from memwiki.editors.prompt import MOST_OBSERVATIONS, Prompt, Prompter
from memwiki.index.database import Index
from memwiki.llm.models import Models
from memwiki.llm.provider import Request, reply_budget
from memwiki.privacy.redactor import Redactor
from memwiki.sources.observation import Observation
from memwiki.store.settings import Configuration
from memwiki.text.prose import shorten


class LlmEditor:
    batch_limit = MOST_OBSERVATIONS

    def __init__(
        self, index: Index, models: Models, configuration: Configuration, hidden: Set[str]
    ) -> None:
        self._index, (settings, _, redactor) = index, configuration
        self._prompter, self._schema = Prompter(index, redactor, hidden), portable_schema()
        self._models, self._settings, self._redactor = models, settings, redactor

    def fitting(self, observations: Sequence[Observation]) -> int:
        return self._prompter.fitting(observations, *self._sizes())

    def edit(self, batch: Sequence[Observation]) -> Edit:
        prompt = self._index.attempt(lambda _: self._prompter.prompt(batch, *self._sizes()))
        request = Request(self._prompter.instructions, prompt.text, self._schema)
        reply, model = self._models.ask(request, parse_reply)
        return edit_from(reply, prompt, model or self._settings.provider, self._redactor)

    def _sizes(self) -> tuple[int, int]:
        window = self._models.window()
        return window, reply_budget(self._settings, window)


def edit_from(reply: Reply, prompt: Prompt, editor: str, redactor: Redactor) -> Edit:
    operations = operations_of(reply.answer, prompt.ids, lambda text: redactor.text(text[:5000]))
    dropped = [shorten(" ".join(redactor.text(line).split()), 300) for line in reply.dropped]
    seen = prompt.shown, prompt.titles, prompt.pages, prompt.so_far
    return Edit(list(operations), editor, *seen, dropped=dropped)
