"""Keys, tokens and passwords, known by their shape or by the words near them."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from memwiki.privacy.bound import after_flags, bound_to
from memwiki.privacy.nearby import in_table_with, keys_near, passwords_near
from memwiki.privacy.shapes import Secret, has_a_token, shaped_secrets
from memwiki.privacy.telling_words import LOGIN, PASSWORD, may_tell, telling_words

REDACTED = "[redacted]"
_KINDS = {PASSWORD: "a password", LOGIN: "a credential"}
_MOST_REMEMBERED = 100_000
_plain_runs: set[str] = set()


def find_secrets(text: str) -> Iterator[Secret]:
    runs = _not_plain(text)
    yield from shaped_secrets(text, runs)
    for span in after_flags(text) if " -" in text else ():
        yield Secret(*span, "a password on a command line")
    for word in telling_words(text, runs) if runs else ():
        spans = [*bound_to(word, text), *in_table_with(word, text)]
        for span in spans or (*keys_near(word, text), *passwords_near(word, text)):
            yield Secret(*span, _KINDS.get(word.kind, "a key or token"))


def _not_plain(text: str) -> set[str]:
    """The runs between its spaces that may be a token or tell of one. Most have been seen."""
    if runs := set(text.split()).difference(_plain_runs):
        plain = {run for run in runs if len(run) < 200 and not (may_tell(run) or has_a_token(run))}
        if len(_plain_runs) > _MOST_REMEMBERED:
            _plain_runs.clear()
        _plain_runs.update(plain)
        runs -= plain
    return runs


@lru_cache(maxsize=5000)
def _secrets_in_short(text: str) -> tuple[Secret, ...]:
    """An ingest indexes a page's claims again after each batch."""
    return tuple(find_secrets(text))


def redact_secrets(text: str, patterns: Iterable[re.Pattern[str]] = ()) -> str:
    secrets = _secrets_in_short(text) if len(text) < 1000 else find_secrets(text)
    spans = [(secret.start, secret.end) for secret in secrets]
    spans += [found.span() for pattern in patterns for found in pattern.finditer(text) if found[0]]
    return without_spans(text, spans) if spans else text


def without_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    kept, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            kept += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join([*kept, text[position:]])
