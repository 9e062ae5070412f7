"""Real models from the Hugging Face hub: an embedding model, and a tokenizer to check against."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest

from memwiki.llm.embeddings import LOCAL_MODEL
from memwiki.text import tokens
from memwiki.wiki import merge
from tests.live.servers import INSTALL_ENV

pytestmark = pytest.mark.live


def downloaded(model, *names):
    script = "import sys, huggingface_hub as h\n"
    script += "for n in sys.argv[2:]: print(h.hf_hub_download(sys.argv[1], n))"
    command = [sys.executable, "-c", script, model, *names]
    paths = subprocess.run(command, env=INSTALL_ENV, capture_output=True, text=True, check=True)
    return Path(paths.stdout.splitlines()[0])


def test_the_local_model_finds_a_page_by_meaning(harbor):
    question = ("query", "ocean level forecasts", "--json")
    assert harbor.run(*question).json() == []
    folder = downloaded(LOCAL_MODEL, "tokenizer.json", "onnx/model.onnx").parent
    harbor.configure(embeddings={"model": str(folder)})
    assert harbor.run(*question).json()[0]["slug"] == "entities/tides.md"


def test_the_token_estimate_errs_high(harbor):
    from tokenizers import Tokenizer

    file = downloaded("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    tokenizer = Tokenizer.from_file(file).compile()
    samples = [
        harbor.run("context").out,
        harbor.text(),
        inspect.getsource(merge),
        inspect.getsource(tokens),
        "系统使用缓存来加速查询，并在失败时重试。",
        "ジョブは失敗すると五回まで再試行されます。",
        "작업은 실패하면 다시 시도됩니다.",
        "Сообщения хранятся в очереди до подтверждения.",
        "Die Warteschlange wiederholt fehlgeschlagene Aufträge höchstens fünfmal.",
        "9fceb02d0ae598e95dc970b74767f19372d61af8 55fc34e2-fef3-46e7-85c0-8fe718bcfe88 🎉",
    ]
    ratios = [tokens.estimate_tokens(text) / len(tokenizer.encode(text).ids) for text in samples]
    assert min(ratios) >= 1
    assert ratios[0] < 1.5
