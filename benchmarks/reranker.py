"""A cross-encoder over `query`'s first hits, to show what one would gain and what it would cost.

It needs `torch` and `transformers`, which memwiki itself does not.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from memwiki.recall.query import Hit

MODEL, DEPTH = "cross-encoder/ms-marco-MiniLM-L6-v2", 30


@cache
def _scorer() -> Callable[[str, list[str]], list[float]]:
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(MODEL)

    def scores(question: str, texts: list[str]) -> Any:
        pairs = tokenizer(
            [question] * len(texts), texts, padding=True, truncation=True, return_tensors="pt"
        )
        with torch.inference_mode():
            return model(**pairs).logits[:, 0].tolist()

    return scores


def reranked(question: str, hits: Sequence[Hit]) -> list[Hit]:
    """By each page's title and best text."""
    texts = [" ".join([hit.page.title, *(c.text for c in hit.chunks[:1])]) for hit in hits]
    scores = _scorer()(question, texts) if hits else []
    return [hits[n] for n in sorted(range(len(hits)), key=lambda n: -scores[n])]
