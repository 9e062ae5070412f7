"""Real Ollama, with a model whose own window is 8,192 tokens."""

from contextlib import closing

import pytest

from memwiki.config import Settings, combine
from memwiki.llm.ollama import Ollama
from memwiki.llm.provider import Request, TooLargeError
from tests.live.llama import MODEL, running_ollama
from tests.live.servers import request_json
from tests.project import observation

pytestmark = pytest.mark.live


def test_memwiki_sets_the_window_and_no_prompt_is_cut_in_silence(project, tmp_path):
    with running_ollama(tmp_path / "ollama") as url:
        project.configure(provider="ollama", model=MODEL, baseUrl=f"{url}/v1", maxTokens=200)
        report = project.ingest(observation(1), flags=["--json"], code=None).json()
        assert not report["stopped"] and report["prompt_tokens"] > 500
        assert [m["context_length"] for m in request_json(f"{url}/api/ps")["models"]] == [8192]

        settings = combine([Settings(base_url=url, context_window=512)], "ollama", MODEL)
        with closing(Ollama(settings, MODEL, "")) as narrow:
            reply = narrow.complete(Request("Summarise.", "Billing rounds each line. " * 200))
        assert isinstance(reply.failure, TooLargeError)

        project.configure(model="absent")
        assert "`ollama pull absent`" in project.ingest(observation(2), code=1).err
    assert project.errors() == []
