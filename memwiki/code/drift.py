"""Claims against the code, without a model. A false alarm is worse than a miss.

So something counts as gone only when git shows that it was once there.
"""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from memwiki import limits
from memwiki.errors import MemwikiError
from memwiki.git.code_repository import CodeRepository
from memwiki.index import evidence
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow
from memwiki.store.files import read_limited
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import text_in
from memwiki.text.words import PLACEHOLDER_LEADS

_SPAN = re.compile(r"`([^`\s]+)`")
_SYMBOL = re.compile(
    r"(?:\w+\.)*([A-Za-z_]\w*\(\)|[A-Za-z]+[A-Za-z\d]*_\w+|_\w+|[A-Za-z][a-z]+[A-Z]\w+)"
)
_EXPECTS_ABSENCE = re.compile(
    r"\b(?:remov\w+|delet\w+|dropped|replac\w+|renam\w+|moved|gone|no longer|instead of|used to|"
    r"formerly|deprecated|planned|lacks|missing|never|avoid|(?:must|should|do)(?: not|n't))\b",
    re.IGNORECASE,
)
Drift = Callable[[str, Sequence[str]], str]
"""Given a claim and the files of its evidence, says why it no longer fits the code, if so."""


def drift_in(workspace: Workspace) -> Drift:
    return _WorkingTree(code).drift if (code := workspace.code) else lambda *_: ""


def chunk_drift(index: Index) -> Callable[[ChunkRow], str]:
    """What a person wrote, reworded or asked for is theirs to judge; lint tells them."""
    drift = drift_in(index.workspace)

    def of_chunk(chunk: ChunkRow) -> str:
        if chunk.is_human or chunk.meaning == "rules":
            return ""
        return drift(chunk.text, evidence.files_of(index, chunk.claim, chunk.entry))

    return of_chunk


class _WorkingTree:
    """A repository's working tree. Git is asked only once something looks amiss."""

    def __init__(self, repository: CodeRepository) -> None:
        self._top = repository.top
        self._text, self._was_in = cache(self._read), cache(repository.removed_lines)
        self._is_anywhere = cache(repository.may_have_word)
        self._moves, self._files = cache(repository.moves), cache(repository.present_files)

    def drift(self, text: str, files: Sequence[str]) -> str:
        files = [f for f in files if not re.match(r"[/~:]|\w:", f) and ".." not in f.split("/")]
        is_exempt = _EXPECTS_ABSENCE.search(text) or text.startswith(PLACEHOLDER_LEADS)
        if not files or is_exempt:
            return ""
        now = {path: self._followed(path) for path in files}
        gone = [path for path, place in now.items() if place is None]
        spans = _SPAN.findall(text)
        named = [p for p in gone if p in text or p.rpartition("/")[2] in spans]
        symbols = [found[1].removesuffix("()") for s in spans if (found := _SYMBOL.fullmatch(s))]
        # Where its symbols live on in another file, so does the claim.
        if named or (len(gone) == len(now) and not any(map(self._is_anywhere, symbols))):
            return f"its file {(named or gone)[0]} is gone"
        places = tuple(dict.fromkeys([*files, *filter(None, now.values())]))
        for symbol in symbols:
            word = re.compile(rf"\b{symbol}\b")
            if any(word.search(self._text(path)) for path in places):
                continue
            if word.search(self._was_in(places)) and not self._is_anywhere(symbol):
                return f"`{symbol}` has left the code"
        return ""

    def _followed(self, path: str) -> str | None:
        """Where a file is now; None if it was deleted. One that git never knew stays as it is."""
        for _ in range(20):
            if os.path.exists(self._top / path) or path not in self._moves():
                break
            if not (path := self._moves()[path] or self._same_name(path)):
                return None
        return path

    def _same_name(self, path: str) -> str:
        """Git does not see a move that came with a rewrite."""
        name = f"/{path.rpartition('/')[2]}"
        found = [other for other in self._files() if f"/{other}".endswith(name) and other != path]
        is_everywhere = re.match(r"/(?:__init__|index|main|mod|README)\.", name)
        return found[0] if len(found) == 1 and not is_everywhere else ""

    def _read(self, path: str) -> str:
        with suppress(MemwikiError, OSError, ValueError):
            if (file := self._top / path).resolve() == file:
                return text_in(read_limited(file, limits.PAGE_BYTES))
        return ""
