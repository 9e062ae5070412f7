"""Find what another layer says in place of a statement. When in doubt, both stand."""

import re

from memwiki.index import lookup, schema, statements
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.text.likeness import same_subject, stems_of, telling_words
from memwiki.text.words import PLACEHOLDER_LEADS, fold, stem
from memwiki.wiki.names import NOTES, PINNED

_CANDIDATES = 20
_FEW = 200
_GIVES_A_VALUE = re.compile(
    r"(?i)[:=\d]|\b(?:is|are|be|uses?|prefers?|defaults?|with|lives?|runs? on|goes|go)\b"
)


class StrongerLayer:
    """One layer, asked what it says in place of a weaker layer's statements."""

    def __init__(self, index: Index) -> None:
        self._index = index
        # A layer of a few notes is quicker to hold than to search.
        few = statements.some(index, _FEW)
        self._is_small = len(few) < _FEW
        self._notes = [(chunk, stems_of(chunk.text)) for chunk in few if self._is_small]
        self._names = set(lookup.all_names(index) if self._is_small else ())

    def page_against(self, page: PageRow, chunk: ChunkRow) -> PageRow | None:
        if chunk.standing != schema.CURRENT or chunk.text.startswith("@"):
            return None
        if namesake := self.namesake_of(page):
            others = statements.current_on(self._index, namesake.id, _FEW)
            is_all = page.claims == len(others) == 1
            if any(_on_one_page(chunk, other, page.title, is_all) for other in others):
                return namesake
        words = stems_of(chunk.text)
        for other, theirs in self._notes if self._is_small else self._candidates(chunk.text):
            shares_most = 2 * len(words & theirs) > max(len(words), len(theirs), 2)
            if shares_most and other.standing == schema.CURRENT and _same_subject(chunk, other):
                return lookup.page_of(self._index, other)
        return None

    def namesake_of(self, page: PageRow) -> PageRow | None:
        """The pages that gather loose notes have no subject."""
        if page.type == "session":
            return lookup.page_at(self._index, page.path)
        is_absent = self._is_small and fold(page.title) not in self._names
        if is_absent or page.title in (NOTES, PINNED):
            return None
        return lookup.page_named(self._index, page.title)

    def _candidates(self, text: str) -> list[tuple[ChunkRow, set[str]]]:
        """The subject comes first, and a rival shares most other words."""
        first, *rest = [f'"{word}"' for word in telling_words(text)[:4]] or [""]

        match = f"{first} AND ({' OR '.join(rest)})"
        found = statements.latest_matching(self._index, match, _CANDIDATES) if rest else []
        return [(chunk, stems_of(chunk.text)) for chunk in found]


def _on_one_page(one: ChunkRow, other: ChunkRow, title: str, is_all_they_say: bool) -> bool:
    if one.meaning == other.meaning == "lead":
        return not other.text.startswith(PLACEHOLDER_LEADS)
    ours, theirs = (stems_of(chunk.text) - stems_of(title) for chunk in (one, other))
    shared, most = len(ours & theirs), max(len(ours), len(theirs), 1)
    if is_all_they_say and most <= 2:  # "vim" and "emacs", on pages called Editor
        return True
    is_close = 2 * shared >= most or (is_all_they_say and shared > 0)
    return is_close and _cannot_both_hold(one.text, other.text)


def _cannot_both_hold(one: str, other: str) -> bool:
    """Two values for one thing. "Never commit keys" and "Never commit logs" are two rules."""
    differing = stems_of(one) ^ stems_of(other)
    is_the_same_rule = not any(map(str.isalpha, differing - {"never", stem("always")}))
    return is_the_same_rule or all(_GIVES_A_VALUE.search(text) for text in (one, other))


def _same_subject(one: ChunkRow, other: ChunkRow) -> bool:
    texts = [re.sub(r"(?i)^(?:always|never) ", "", chunk.text) for chunk in (one, other)]
    return _cannot_both_hold(*texts) and same_subject(*texts)
