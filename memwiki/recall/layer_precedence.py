"""Find what a stronger layer surely says in place of a statement. In any doubt, both stand."""

import re

from memwiki.index import lookup, schema, statements
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.text.likeness import Wording
from memwiki.text.words import fold
from memwiki.wiki.names import NOTES, PINNED

_FEW, _CANDIDATES = 200, 20
_VALUE = re.compile(
    r"(?<=^use )\S+(?= for )|(?<=^prefer )\S+(?= for )|^(?:always|never)\b|\b\d[\d ]*(?= ?\w*$)"
)
"""What two statements that are otherwise the same may differ in: a choice, or a closing number."""


class StrongerLayer:
    """One layer, asked what it says in place of a weaker layer's statements."""

    def __init__(self, index: Index) -> None:
        self._index = index
        # A layer of a few notes is quicker to hold than to search.
        few = statements.some(index, _FEW)
        self._is_small = len(few) < _FEW
        self._notes = [(chunk, _frame(chunk.text)) for chunk in few if self._is_small]
        self._names = set(lookup.all_names(index) if self._is_small else ())

    def page_against(self, page: PageRow, chunk: ChunkRow) -> PageRow | None:
        if chunk.standing != schema.CURRENT or chunk.text.startswith("@"):
            return None
        if (namesake := self._namesake_of(page)) and self._says_what_it_is(namesake, page, chunk):
            return namesake
        frame = _frame(chunk.text)
        for other, theirs in self._notes if self._is_small else self._candidates(frame):
            # A word such as "today" may follow the value.
            is_same = frame == theirs or (
                frame.endswith("?") and theirs.rpartition(" ")[0] == frame
            )
            if is_same and other.standing == schema.CURRENT:
                return lookup.page_of(self._index, other)
        return None

    def _namesake_of(self, page: PageRow) -> PageRow | None:
        """The pages that gather loose notes have no subject."""
        is_absent = self._is_small and fold(page.title) not in self._names
        if is_absent or page.type == "session" or page.title in (NOTES, PINNED):
            return None
        return lookup.page_named(self._index, page.title)

    def _says_what_it_is(self, namesake: PageRow, page: PageRow, chunk: ChunkRow) -> bool:
        """Both are leads, or all that the pages say is a word, as "vim" and "emacs" on Editor."""
        if chunk.meaning == "lead":
            return bool(namesake.lead)
        others = statements.current_on(self._index, namesake.id, 2) if page.claims == 1 else []
        return len(others) == 1 and all(" " not in one.text for one in (chunk, *others))

    def _candidates(self, frame: str) -> list[tuple[ChunkRow, str]]:
        match = " AND ".join(f'"{word}"' for word in frame.replace("?", "").split()[:6])
        found = statements.latest_matching(self._index, match, _CANDIDATES) if match else []
        return [(chunk, _frame(chunk.text)) for chunk in found]


def _frame(text: str) -> str:
    return " ".join(_VALUE.sub("? ", " ".join(Wording(text).words), count=1).split()).replace(
        '"', ""
    )
