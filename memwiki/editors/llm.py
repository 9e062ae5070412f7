"""The LLM editor: a model reads a batch beside the relevant pages and proposes operations."""

from collections.abc import Iterable, Sequence, Set

from memwiki.editors.answer import ParsedAnswer, operations_of, parse_reply
from memwiki.editors.editor import Edit
from memwiki.editors.prompt import Prompt, Prompter
from memwiki.index.database import Index
from memwiki.llm.models import Models
from memwiki.privacy.redactor import Redactor
from memwiki.sources.observation import Observation
from memwiki.store.settings import Configuration
from memwiki.text.prose import shorten


class LlmEditor:
    def __init__(
        self, index: Index, models: Models, configuration: Configuration, hidden: Set[str]
    ) -> None:
        self._index, self._models, self._configuration = index, models, configuration
        self._prompter = Prompter(index, configuration, hidden, models.window)

    def fitting(self, observations: Iterable[Observation]) -> int:
        return self._prompter.fitting(observations)

    def edit(self, batch: Sequence[Observation]) -> Edit:
        settings, _, redactor = self._configuration
        prompt = self._index.attempt(lambda _: self._prompter.prompt(batch))
        reply, model = self._models.ask(prompt.request, parse_reply)
        return edit_from(reply, prompt, model or settings.provider, redactor)


def edit_from(reply: ParsedAnswer, prompt: Prompt, editor: str, redactor: Redactor) -> Edit:
    operations = operations_of(reply.answer, prompt.ids, lambda text: redactor.text(text[:5000]))
    dropped = [shorten(" ".join(redactor.text(line).split()), 300) for line in reply.dropped]
    seen = prompt.shown, prompt.titles, prompt.pages, prompt.so_far, prompt.personal
    return Edit(list(operations), editor, *seen, prompt.kept_out, dropped=dropped)
