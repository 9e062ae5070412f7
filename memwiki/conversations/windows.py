"""A turn cut into the pieces that search finds."""

import textwrap
from collections.abc import Iterator
from itertools import groupby

from memwiki.sources.observation import Passage, Turn
from memwiki.text.prose import sentences
from memwiki.wiki.sessions import AGENT

_CHARS = 450


def with_tasks(turn: Turn) -> list[Passage]:
    left = [Passage(AGENT, f"Left on the list: {'; '.join(turn.tasks)}")] if turn.tasks else []
    return [*turn.passages, *left]


def windows_of(turn: Turn) -> Iterator[Passage]:
    """Each has one speaker, and whole sentences where they fit."""
    for speaker, run in groupby(with_tasks(turn), lambda passage: passage.speaker):
        window = ""
        for line in (line for _, text in run for line in text.splitlines()):
            for piece in (piece for sentence in sentences(line) for piece in _pieces(sentence)):
                if window and len(window) + len(piece) > _CHARS:
                    yield Passage(speaker, window)
                    window = ""
                window = f"{window} {piece}".strip()
        if window:
            yield Passage(speaker, window)


def _pieces(sentence: str) -> list[str]:
    is_long = len(sentence) > _CHARS
    return textwrap.wrap(sentence, _CHARS, break_on_hyphens=False) if is_long else [sentence]
