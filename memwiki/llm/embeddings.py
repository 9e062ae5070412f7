"""Turn texts into vectors: at an OpenAI-compatible endpoint, or with a local ONNX model."""

import json
import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from memwiki import limits
from memwiki.config import PRESETS, Embeddings, Settings
from memwiki.errors import MemwikiError
from memwiki.llm.provider import api_key, authorization

Embed = Callable[[Sequence[str]], Sequence[Sequence[float]]]

LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
_MODELS = {
    "openai": "text-embedding-3-small",
    "openrouter": "openai/text-embedding-3-small",
    "ollama": "nomic-embed-text",
}
_SECONDS = 30
_MOST_TOKENS = 256


def embedder_for(embeddings: Embeddings, settings: Settings) -> tuple[str, Embed]:
    """Give a name for the cache, and a function that loads or connects only when it is called."""
    provider = embeddings.provider or ("custom" if embeddings.base_url else "local")
    if provider == "local":
        model = embeddings.model or LOCAL_MODEL
        return model, partial(_embed_locally, model)
    endpoint = Settings.model_construct(
        provider=provider,
        model=embeddings.model or _MODELS.get(provider, ""),
        base_url=embeddings.base_url.removesuffix("/embeddings") or PRESETS[provider].base_url,
        api_key_env=embeddings.api_key_env,
        allow_data_collection=settings.allow_data_collection,
    )
    return f"{endpoint.base_url} {endpoint.model}", partial(_embed_remotely, endpoint)


def _embed_remotely(endpoint: Settings, texts: Sequence[str]) -> list[list[float]]:
    import httpx

    from memwiki.store import http

    url, key = f"{endpoint.base_url}/embeddings", api_key(endpoint)
    body: dict[str, object] = {"model": endpoint.model, "input": list(texts)}
    if "//openrouter.ai/" in url and not endpoint.allow_data_collection:
        body["provider"] = {"data_collection": "deny"}
    where = http.shown_address(url)
    try:
        with http.client_for(url, authorization(key)) as client:
            answer = http.fetch(client, url, body, _SECONDS, 8 * limits.REPLY_BYTES)
    except (httpx.HTTPError, http.BodyTooLargeError) as error:
        raise MemwikiError(f"cannot reach {where}: {error}") from None
    if answer.status != 200:
        raise MemwikiError(f"{where} answered HTTP {answer.status}.")
    try:
        items = sorted(json.loads(answer.body)["data"], key=lambda item: item.get("index", 0))
        vectors = [[float(value) for value in item["embedding"]] for item in items]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        vectors = []
    if len(vectors) != len(texts) or not all(vectors):
        raise MemwikiError(f"{where} did not answer with one vector for each text.")
    return vectors


def _embed_locally(model: str, texts: Sequence[str]) -> list[list[float]]:
    tokenizer, session = _load(model)
    import numpy

    encoded = tokenizer.encode_batch(list(texts))
    mask = numpy.array([item.attention_mask for item in encoded], numpy.int64)
    inputs = {
        "input_ids": numpy.array([item.ids for item in encoded], numpy.int64),
        "attention_mask": mask,
        "token_type_ids": numpy.zeros_like(mask),
    }
    states = session.run(None, {i.name: inputs[i.name] for i in session.get_inputs()})[0]
    return list((states * mask[:, :, None]).sum(axis=1).tolist())  # the mean, but for its length


@cache
def _load(model: str) -> tuple[Any, Any]:
    # Both libraries report usage unless told not to before they are imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
        from tokenizers import Padding, Tokenizer, Truncation
    except ImportError:
        raise MemwikiError("a local model needs the extra `memwiki[semantic]`.") from None
    try:
        tokenizer = Tokenizer.from_file(_model_file(model, "tokenizer.json"))
        session = onnxruntime.InferenceSession(
            _model_file(model, "onnx/model.onnx"), providers=["CPUExecutionProvider"]
        )
    except Exception as error:  # none of the three libraries has a base class for its errors
        raise MemwikiError(f"cannot load the model {model}: {str(error).splitlines()[0]}") from None
    # The shipped settings pad every text to 128 tokens, and cut it there.
    tokenizer.truncation, tokenizer.padding = Truncation(max_length=_MOST_TOKENS), Padding()
    return tokenizer.compile(), session


def _model_file(model: str, name: str) -> str:
    """Find it in a folder, or on the Hugging Face hub, which is asked only the first time."""
    if (folder := Path(model).expanduser()).is_dir():
        return str(folder / name if (folder / name).exists() else folder / Path(name).name)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(model, name)
    return cached if isinstance(cached, str) else hf_hub_download(model, name)
