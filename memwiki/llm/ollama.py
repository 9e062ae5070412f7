"""Ollama's own API. Its /v1 ignores the window that is asked for, and cuts a prompt unsaid."""

from typing import Any

from memwiki.config import Settings
from memwiki.llm.chat import Chat, at, positive
from memwiki.llm.provider import Request, assumed_window


class Ollama(Chat):
    _ROUTE = "/api/chat"

    def __init__(self, settings: Settings, model: str, key: str) -> None:
        super().__init__(settings, model, key)
        self._url = self._url.removesuffix("/v1")

    def is_only_compatible(self) -> bool:
        """Such as a gateway in front of Ollama, which has only /v1."""
        return not at(self._look_up("/api/version"), "version")

    def window(self) -> int:
        if not self._asked_server:
            self._asked_server, wanted = True, assumed_window(self._settings)
            about = at(self._look_up("/api/show", {"model": self.model}), "model_info")
            sizes = (
                [v for k, v in about.items() if k.endswith(".context_length")]
                if isinstance(about, dict)
                else []
            )
            self._window = min([wanted, *filter(None, map(positive, sizes))])
        return self._window or assumed_window(self._settings)

    def _body(self, request: Request) -> dict[str, Any]:
        usual = super()._body(request)
        options = {"num_ctx": self.window(), "num_predict": self._reply_limit(request)}
        return {
            "model": self.model,
            "messages": usual["messages"],
            "options": options | {"temperature": usual.get("temperature")},
            **dict.fromkeys({"stream", "think", "truncate", "shift"} - self._refused, False),
            **({"format": request.schema} if request.schema else {}),
        }

    def _as_completion(self, answer: Any) -> Any:
        if not at(answer, "message"):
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
