"""The parts of a brief that come from people and from other layers: pins, imports and notes."""

import json
from collections.abc import Iterator
from itertools import chain

from memwiki.errors import Notify
from memwiki.index import evidence, lookup, schema, statements
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.recall.budget import FIRST, Part
from memwiki.recall.memory import Memory, OpenLayer
from memwiki.text.tokens import estimate_tokens
from memwiki.text.words import fold
from memwiki.wiki.names import PINNED

_HEADINGS = {
    "session": ("**For today, in this worktree**", 10),
    "agent": ("**For this agent**", 8),
    "project": ("**From the wiki above this one**", 3),
    "user": ("**The user's own notes**", 4),
}
_RULES, _HABITS = "**What people here asked for**", "**What this user asked for**"


def claim_line(page: PageRow, chunk: ChunkRow, mark: str) -> str:
    """A claim with its subject, where its own words do not name it, and its date."""
    subject = lookup.subject_for(page, chunk.text)
    date = f" ({chunk.date})" if chunk.date and chunk.claim else ""
    return f"{subject}{chunk.text.removeprefix('[ ] ')}{date}{mark}"


class Notes:
    def __init__(self, memory: Memory, most: int = 0) -> None:
        """`most` is more notes than the budget could hold."""
        self._memory, self._most = memory, most
        self.said: set[str] = set()

    def pinned(self, notify: Notify) -> list[Part]:
        parts = []
        for layer in self._memory.layers:
            for page in lookup.pinned_pages(layer.index):
                on_page = statements.on_page(layer.index, page.id)
                told = (
                    c for c in on_page if c.standing != schema.SUPERSEDED and c.meaning != "import"
                )
                chunks = sorted(told, key=lambda chunk: not chunk.is_human)
                lines = list(filter(None, self._lines(layer, chunks, bare=True)))
                for chunk in chunks:
                    if fold(chunk.text) not in self.said and (won := layer.overruled_by(chunk)):
                        notify(f"The {won[0].label} layer overrules the pinned “{chunk.text}”.")
                label = "**Pinned**" if page.title == PINNED else f"**Pinned: {page.title}**"
                parts.append(Part(label, lines, FIRST, "pinned line", layer=layer.label))
                parts += self._imported(layer, page, notify) if page.imports else []
        return parts

    def rules(self, tokens: int) -> list[Part]:
        """The home layer's and the person's own habits, of which so many tokens go first.

        Where they would not fit, they lose their dates before any is left out.
        """
        home, found = self._memory.home, dict[OpenLayer, list[tuple[str, str]]]()
        for layer in self._memory.layers:
            for chunk in statements.rules(layer.index):
                is_new = fold(chunk.text) not in self.said
                if is_new and (layer is home or chunk.is_personal_rule) and layer.may_tell(chunk):
                    self.said.add(fold(chunk.text))
                    found.setdefault(layer, []).append(_long_and_short_line(layer, chunk))
        sizes = {
            layer: sum(estimate_tokens(f"\n- {long}") for long, _ in lines)
            for layer, lines in found.items()
        }
        whole, parts = sum(sizes.values()), []
        for layer, lines in found.items():
            items = [long if whole <= tokens else short for long, short in lines]
            parts.append(
                Part(_RULES if layer is home else _HABITS, items, 3, "rule", layer=layer.label)
            )
            parts[-1].first_tokens = tokens * sizes[layer] // whole
        return parts

    def of_layer(self, layer: OpenLayer, *, only_by_hand: bool = False) -> Part:
        """At home, what `remember` filed. Elsewhere all that people wrote, then the main claims."""
        at_home = layer is self._memory.home
        kinds = ["note" if at_home and layer.scope == "project" else "by hand"]
        if not at_home and not only_by_hand:
            kinds += ["rules", "gotchas", "decision", "open", "lead"]
            kinds += [] if layer.scope == "project" else ["claim"]
        found = (statements.newest_unpinned(layer.index, kind, self._most) for kind in kinds)
        chunks = list(dict.fromkeys(chain.from_iterable(found)))
        label, share = ("**Notes**", 4) if at_home else _HEADINGS[layer.scope]
        return Part(
            label, self._lines(layer, chunks), share, "note", len(chunks), layer=layer.label
        )

    def _lines(
        self, layer: OpenLayer, chunks: list[ChunkRow], *, bare: bool = False
    ) -> Iterator[str]:
        """An empty one for each that is not to be told."""
        for chunk in chunks:
            is_new = fold(chunk.text) not in self.said
            if not is_new or not layer.may_tell(chunk):
                yield ""
                continue
            self.said.add(fold(chunk.text))
            page, mark = lookup.page_of(layer.index, chunk), layer.mark(chunk)
            yield self._memory.tag(layer) + (
                chunk.text + mark if bare else claim_line(page, chunk, mark)
            )

    def _imported(self, layer: OpenLayer, page: PageRow, notify: Notify) -> Iterator[Part]:
        from memwiki.store.pinned_imports import Importer
        from memwiki.wiki.imports import Import

        workspace = layer.index.workspace
        importer = Importer(workspace if layer.scope == "project" else self._memory.here)
        wanted = [Import(*fields) for fields in json.loads(page.imports)]
        file, trusted = workspace.wiki / page.path, layer.scope in ("user", "agent")
        for found in importer.follow(file, wanted, trusted=trusted):
            if found.problem:
                notify(f"{file}:{found.line}: {found.problem}.")
            elif found.text not in self.said:
                self.said.add(found.text)
                label = f"{self._memory.tag(layer)}**From `{found.name}`**"
                yield Part(label, _pieces(found.text), 15, "imported line", 0, "\n", layer.label)


def _long_and_short_line(layer: OpenLayer, rule: ChunkRow) -> tuple[str, str]:
    page, mark = lookup.page_of(layer.index, rule), layer.mark(rule)
    sessions = len(evidence.sessions_of(layer.index, rule.claim))
    often = f"{sessions} sessions" if sessions > 1 else ""
    dated = rule._replace(date=f"{often}, last {rule.date}" if often else rule.date)
    return claim_line(page, dated, mark), claim_line(page, rule._replace(date=often), mark)


def _pieces(text: str) -> list[str]:
    """Lines, so that a long file can be cut; but a block of code stays whole."""
    from memwiki.wiki.claims import COMMENT
    from memwiki.wiki.imports import is_only_imports
    from memwiki.wiki.markup import literal_lines

    lines = COMMENT.sub("", text[:200_000]).splitlines(keepends=True)
    code, pieces = literal_lines(lines).lines, list[str]()
    for number, line in enumerate(lines):
        if {number - 1, number} <= code:
            pieces[-1] += line
        elif number in code or (line.strip() and not is_only_imports(line)):
            pieces.append(line)
    return [piece.rstrip() for piece in pieces]
