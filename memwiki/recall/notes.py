"""The parts of a brief that come from people and from other layers: pins, imports and notes."""

import json
from collections.abc import Iterator

from memwiki.errors import Notify
from memwiki.index import evidence, lookup, schema, statements
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.recall.budget import FIRST, Part
from memwiki.recall.memory import Memory, OpenLayer
from memwiki.text.tokens import estimate_tokens
from memwiki.text.words import PLACEHOLDER_LEADS, fold
from memwiki.wiki.names import PINNED

_HEADINGS = {
    "session": ("**For today, in this worktree**", 10),
    "agent": ("**For this agent**", 8),
    "project": ("**From the wiki above this one**", 3),
    "user": ("**The user's own notes**", 4),
}
_RULES, _HABITS = "**What people here asked for**", "**What this user asked for**"
_MOST_NOTES, _MOST_CLAIMS = 30, 10


def claim_line(page: PageRow, chunk: ChunkRow, mark: str) -> str:
    """A claim with its subject, where its own words do not name it, and its date."""
    subject = lookup.subject_for(page, chunk.text)
    date = f" ({chunk.date})" if chunk.date and chunk.claim else ""
    return f"{subject}{chunk.text.removeprefix('[ ] ')}{date}{mark}"


class Notes:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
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
                lines = self._lines(layer, chunks, bare=True)
                for chunk in chunks:
                    if fold(chunk.text) not in self.said and (won := layer.overruled_by(chunk)):
                        notify(f"The {won[0].label} layer overrules the pinned “{chunk.text}”.")
                label = "**Pinned**" if page.title == PINNED else f"**Pinned: {page.title}**"
                parts.append(Part(label, lines, FIRST, "pinned line", layer=layer.label))
                parts += self._imported(layer, page, notify) if page.imports else []
        return parts

    def rules(self, tokens: int) -> list[Part]:
        """The home layer's and the person's own habits. As many of the strongest as fit."""
        home, found = self._memory.home, list[tuple[int, OpenLayer, ChunkRow]]()
        for layer in self._memory.layers:
            for chunk in statements.rules(layer.index):
                if (layer is home or chunk.is_personal_rule) and layer.holds(chunk):
                    sessions = len(evidence.sessions_of(layer.index, chunk.claim))
                    found.append((sessions, layer, chunk))
        found.sort(key=lambda rule: (not rule[2].is_human, -rule[0]))
        parts = {
            layer: Part(_RULES if layer is home else _HABITS, [], FIRST, "rule", layer=layer.label)
            for layer in dict.fromkeys([home, *(layer for _, layer, _ in found)])
        }
        tokens -= sum(estimate_tokens(part.label) for part in parts.values())
        for sessions, layer, chunk in found:
            if fold(chunk.text) in self.said:
                continue
            said = f"{sessions} sessions, last {chunk.date}" if sessions > 1 else chunk.date
            page = lookup.page_of(layer.index, chunk)
            line = claim_line(page, chunk._replace(date=said), layer.mark(chunk))
            parts[layer].total += 1
            if (cost := estimate_tokens(f"\n- {line}")) <= tokens:
                self.said.add(fold(chunk.text))
                parts[layer].items.append(line)
                tokens -= cost
        return list(parts.values())

    def of_layer(self, layer: OpenLayer, *, only_by_hand: bool = False) -> Part:
        """At home, what `remember` filed. Elsewhere all that people wrote, then the main claims."""
        at_home = layer is self._memory.home
        wanted = [("note" if at_home and layer.scope == "project" else "by hand", _MOST_NOTES)]
        if not at_home and not only_by_hand:
            kinds = [
                "rules",
                "gotchas",
                "decision",
                "open",
                "lead",
                *["claim"] * (layer.scope != "project"),
            ]
            wanted += [(kind, _MOST_CLAIMS) for kind in kinds]
        lines: list[str] = []
        for kind, most in wanted:
            if len(lines) < _MOST_NOTES:
                lines += self._lines(layer, statements.newest_unpinned(layer.index, kind, most))
        label, share = ("**Notes**", 4) if at_home else _HEADINGS[layer.scope]
        return Part(label, lines, share, "note", layer=layer.label)

    def _lines(self, layer: OpenLayer, chunks: list[ChunkRow], *, bare: bool = False) -> list[str]:
        pages = lookup.pages_by_id(layer.index, [chunk.page for chunk in chunks])
        lines = []
        for chunk in chunks:
            page, words = pages[chunk.page], fold(chunk.text)
            is_new = words not in self.said and not chunk.text.startswith(PLACEHOLDER_LEADS)
            if is_new and layer.holds(chunk):
                self.said.add(words)
                mark = layer.mark(chunk)
                line = chunk.text + mark if bare else claim_line(page, chunk, mark)
                lines.append(self._memory.tag(layer) + line)
        return lines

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
