"""The layers, open together. On one subject, the stronger layer wins."""

from collections.abc import Callable, Sequence, Set
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from memwiki.errors import Notify
from memwiki.index import lookup, views
from memwiki.index.database import Index, with_index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.recall.layer_precedence import StrongerLayer
from memwiki.store.layers import Layer, Stack
from memwiki.store.workspace import Workspace
from memwiki.text.likeness import as_told

if TYPE_CHECKING:
    from memwiki.drift.verdicts import ChunkVerdicts

Result = TypeVar("Result")


class OpenLayer:
    def __init__(
        self,
        layer: Layer,
        index: Index,
        stronger: Sequence["OpenLayer"],
        may_wait: bool,
        known: Set[str],
    ) -> None:
        self.scope, self.label = layer.scope, layer.label
        self.index, self._stronger, self._may_wait = index, stronger, may_wait
        self._known = known

    def holds(self, chunk: ChunkRow) -> bool:
        """Whether a session should be told it: it is news, and nothing has overtaken it."""
        if as_told(chunk.text) in self._known:
            return False
        return not self.verdicts.has_drifted(chunk) and not self.overruled_by(chunk)

    def mark(self, chunk: ChunkRow) -> str:
        """What follows a claim that is told in spite of some doubt."""
        return self.verdicts.of(chunk).mark

    def overruled_by(self, chunk: ChunkRow) -> tuple["OpenLayer", PageRow] | None:
        if not self._stronger:
            return None
        own = lookup.page_of(self.index, chunk)
        found = ((other, other.as_stronger.page_against(own, chunk)) for other in self._stronger)
        return next(((other, page) for other, page in found if page), None)

    @cached_property
    def as_stronger(self) -> StrongerLayer:
        return StrongerLayer(self.index)

    @cached_property
    def verdicts(self) -> "ChunkVerdicts":
        from memwiki.drift.verdicts import READ_SECONDS, ChunkVerdicts

        return ChunkVerdicts(self.index, READ_SECONDS * self._may_wait)


class Memory(NamedTuple):
    layers: list[OpenLayer]
    """The strongest first."""
    home: OpenLayer
    here: Workspace | None
    project: str | None
    """The one that was asked for, or that the user layer is kept to."""

    def check_wanted(self) -> bool:
        """Check the claims that were met with no verdict. Says whether there were any."""
        return sum(layer.verdicts.check() for layer in self.layers) > 0

    @property
    def projects(self) -> list[str]:
        """Those whose conversations may be read; empty for all that the home layer has."""
        is_guest = self.here and self.home.scope == "user" and self.project == self.here.project
        return (
            self.here.project_names if self.here and is_guest else [*filter(None, [self.project])]
        )

    def tag(self, layer: OpenLayer) -> str:
        """What goes before an item. The home layer's need none."""
        return "" if layer is self.home else f"[{layer.label}] "


def with_memory(
    stack: Stack,
    notify: Notify,
    use: Callable[[Memory], Result],
    project: str | None = None,
    may_wait: bool = True,
    known: Set[str] = frozenset(),
) -> Result:
    """Without `may_wait`, neither for a writer of the index nor for git's word on a claim.

    `known` has the rules that the reader has from an exported block.
    """

    def opening(opened: list[OpenLayer]) -> Result:
        if len(opened) == len(stack.layers):
            home = opened[stack.layers.index(stack.home)]
            layers = [o for o in opened if o is home or not lookup.is_empty(o.index)]
            return use(Memory(layers, home, stack.here, project or stack.guest_project))
        layer = stack.layers[len(opened)]

        def narrowed(index: Index) -> Result:
            if layer.scope == "user" and stack.here:
                views.only_personal_and(index, stack.here.project_names)
            elif project:
                views.without_other_projects(index, project)
            return opening([*opened, OpenLayer(layer, index, opened, may_wait, known)])

        return with_index(layer.workspace, notify, narrowed, wait=1 if may_wait else 0.02)

    return opening([])
