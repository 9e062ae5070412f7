"""Ollama's own API. Its /v1 ignores the window that is asked for, and cuts a prompt unsaid."""

from typing import Any

from memwiki.config import Settings
from memwiki.errors import Notify, quiet
from memwiki.llm.chat import Chat
from memwiki.llm.provider import Request, assumed_window, dig, positive
from memwiki.llm.refusals import safe_to_show


class Ollama(Chat):
    _ROUTE = "/api/chat"

    def __init__(self, settings: Settings, model: str, key: str, notify: Notify = quiet) -> None:
        super().__init__(settings, model, key)
        self._url, self._notify = self._url.removesuffix("/v1"), notify

    def is_only_compatible(self) -> bool:
        """A gateway in front of Ollama may have only /v1."""
        return not dig(self._look_up("/api/version"), "version")

    def _ask_server(self) -> None:
        shown = self._look_up("/api/show", {"model": self.model})
        if host := dig(shown, "remote_host"):
            where = safe_to_show(str(host), self._key)
            self._notify(f"Ollama runs {self.model} at {where}, so the text leaves this machine.")
        self._family, about = str(dig(shown, "details", "family")), dig(shown, "model_info")
        facts = about.items() if isinstance(about, dict) else ()
        sizes = [value for name, value in facts if name.endswith(".context_length")]
        self._window = min([assumed_window(self._settings), *filter(None, map(positive, sizes))])

    def _body(self, request: Request) -> dict[str, Any]:
        usual = super()._body(request)
        options = {"num_ctx": self.window(), "num_predict": self._reply_limit(request)}
        think = "low" if usual.get("reasoning_effort") == "low" else False
        switches = {"stream": False, "think": think, "truncate": False, "shift": False}
        return {
            "model": self.model,
            "messages": usual["messages"],
            "options": options | {"temperature": usual.get("temperature")},
            **{name: value for name, value in switches.items() if name not in self._refused},
            **({"format": request.schema} if request.schema else {}),
        }

    def _as_completion(self, answer: Any) -> Any:
        if not dig(answer, "message"):
            return answer
        choice = {"message": answer["message"], "finish_reason": answer.get("done_reason")}
        usage = {
            "prompt_tokens": answer.get("prompt_eval_count"),
            "completion_tokens": answer.get("eval_count"),
        }
        return {"model": answer.get("model"), "choices": [choice], "usage": usage}

    def _was_truncated(self, request: Request, read: int) -> bool:
        """It refuses instead, and leaves out of the count what it had cached."""
        return False
