"""The LLM editor: a model reads a batch beside the relevant pages and proposes operations."""

from collections.abc import Sequence, Set

from memwiki.editors.answer import operations_of, parse_answer, portable_schema
from memwiki.editors.editor import Edit
from memwiki.editors.prompt import MOST_OBSERVATIONS, Prompter
from memwiki.index.database import Index
from memwiki.llm.models import Models
from memwiki.llm.provider import Request, reply_budget
from memwiki.sources.observation import Observation
from memwiki.store.settings import Configuration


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
        answer, model = self._models.ask(request, parse_answer)
        operations = operations_of(
            answer, prompt.ids, lambda text: self._redactor.text(text[:5000])
        )
        return Edit(list(operations), model or self._settings.provider, prompt.shown, prompt.titles)

    def _sizes(self) -> tuple[int, int]:
        window = self._models.window()
        return window, reply_budget(self._settings, window)
