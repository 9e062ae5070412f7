"""The layers, open together. On one subject, the stronger layer wins."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from memwiki.errors import Notify
from memwiki.index import lookup, views
from memwiki.index.database import Index, with_index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.recall.layer_precedence import StrongerLayer
from memwiki.store.layers import Layer, Stack
from memwiki.store.workspace import Workspace

Result = TypeVar("Result")


class OpenLayer:
    def __init__(self, layer: Layer, index: Index, stronger: Sequence["OpenLayer"]) -> None:
        self.scope, self.label = layer.scope, layer.label
        self.index, self._stronger = index, stronger

    def holds(self, chunk: ChunkRow) -> bool:
        """Whether a session should be told it: neither the code nor a layer has overtaken it."""
        return not self._drift(chunk) and not self.overruled_by(chunk)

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
    def _drift(self) -> Callable[[ChunkRow], str]:
        from memwiki.code.drift import chunk_drift

        return chunk_drift(self.index)


class Memory(NamedTuple):
    layers: list[OpenLayer]
    """The strongest first."""
    home: OpenLayer
    here: Workspace | None
    project: str | None
    """The one that was asked for, or that the user layer is kept to."""

    def tag(self, layer: OpenLayer) -> str:
        """What goes before an item. The home layer's need none."""
        return "" if layer is self.home else f"[{layer.label}] "


def with_memory(
    stack: Stack,
    notify: Notify,
    use: Callable[[Memory], Result],
    project: str | None = None,
    wait: float = 1,
) -> Result:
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
            return opening([*opened, OpenLayer(layer, index, opened)])

        return with_index(layer.workspace, notify, narrowed, wait=wait)

    return opening([])
