"""The plainest search there is: SQLite's FTS5 over all prose, in windows of 600 characters."""

import re
import sqlite3
import textwrap
from collections.abc import Iterable

from memwiki.text.tokens import estimate_tokens


class PlainSearch:
    def __init__(self, texts: Iterable[str]) -> None:
        self._db = sqlite3.connect(":memory:")
        self._db.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize=porter)")
        windows = dict.fromkeys(window for text in texts for window in textwrap.wrap(text, 600))
        self._db.executemany("INSERT INTO t VALUES (?)", ((window,) for window in windows))

    def told(self, question: str, tokens: int) -> str:
        """The best windows that fit, with no label to pay for."""
        query, chosen = "SELECT text FROM t WHERE t MATCH ? ORDER BY rank LIMIT 40", []
        for (window,) in self._db.execute(query, (any_word_of(question),)):
            if (cost := estimate_tokens(f"{window}\n")) <= tokens:
                chosen.append(window)
                tokens -= cost
        return "\n".join(chosen)


def any_word_of(text: str) -> str:
    return " OR ".join(f'"{word}"' for word in re.findall(r"\w+", text))
