"""The layers, open together. On one subject, the stronger layer wins."""

from collections.abc import Callable, Sequence, Set
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from memwiki.errors import Notify
from memwiki.index import evidence, lookup, rule_records, schema, statements, views
from memwiki.index.database import Index, with_index
from memwiki.index.schema import ChunkRow, PageRow
from memwiki.recall.layer_precedence import StrongerLayer
from memwiki.store.layers import Layer, Stack
from memwiki.store.project_names import ProjectNames
from memwiki.store.workspace import Workspace
from memwiki.text.likeness import as_told
from memwiki.wiki.sessions import SPEAKERS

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

    def may_tell(self, chunk: ChunkRow) -> bool:
        """Unasked."""
        return self.is_judged(chunk) and self.holds(chunk)

    def is_judged(self, chunk: ChunkRow) -> bool:
        """By a person or a model, and not by a pattern of words. What was only said is not."""
        if chunk.is_human:
            return True
        if chunk.id < schema.FIRST_ON_SESSIONS:
            return chunk.claim not in self._unjudged
        page = lookup.page_of(self.index, chunk)
        if not chunk.entry:
            return self.has_judged_summary(page)
        return chunk.meaning not in SPEAKERS and not evidence.is_of_turns(self.index, page.path)

    def has_judged_summary(self, session: PageRow) -> bool:
        """Where an earlier release's model gave none, a sentence of the agent's stood in for it."""
        if not (editors := evidence.editors_that_copied(self.index, session.path)):
            return True
        if "offline" in editors or not session.lead:
            return False
        said = (chunk.text for chunk in statements.on_page(self.index, session.id) if chunk.entry)
        return not any(session.lead.rstrip("…") in text for text in said)

    def has_judged_title(self, page: PageRow) -> bool:
        """The offline editor took a decision's title from what was said."""
        chunks = statements.on_page(self.index, page.id) if self._unjudged else []
        return not chunks or any(map(self.is_judged, chunks))

    @cached_property
    def _unjudged(self) -> set[str]:
        return rule_records.proposed(self.index)

    def holds(self, chunk: ChunkRow) -> bool:
        """Whether it is news to the reader, and nothing has overtaken it."""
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

        return ChunkVerdicts(self.index, READ_SECONDS if self._may_wait else 0)


class Memory(NamedTuple):
    layers: list[OpenLayer]
    """The strongest first."""
    home: OpenLayer
    here: Workspace | None
    projects: list[str]
    """The names of the project that the home layer is kept to, if it is; today's first."""

    def check_wanted(self) -> bool:
        """Check the claims that were met with no verdict. Says whether there were any."""
        return sum(layer.verdicts.check() for layer in self.layers) > 0

    @property
    def project(self) -> str | None:
        return next(iter(self.projects), None)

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

    `known` has the rules that the reader is seen to have already.
    """
    has_user_layer = any(layer.scope == "user" for layer in stack.layers)
    at_home = ProjectNames().names_here(stack.here) if stack.here and has_user_layer else []
    asked = _names_of(project, stack) if project else []
    projects = asked or (at_home if stack.guest else [])

    def opening(opened: list[OpenLayer]) -> Result:
        if len(opened) == len(stack.layers):
            home = opened[stack.layers.index(stack.home)]
            layers = [o for o in opened if o is home or not lookup.is_empty(o.index)]
            return use(Memory(layers, home, stack.here, projects))
        layer = stack.layers[len(opened)]

        def narrowed(index: Index) -> Result:
            if layer.scope == "user" and stack.here:
                views.only_personal_and(index, at_home)
            elif project:
                views.without_other_projects(index, asked)
            return opening([*opened, OpenLayer(layer, index, opened, may_wait, known)])

        return with_index(layer.workspace, notify, narrowed, wait=1 if may_wait else 0.02)

    return opening([])


def _names_of(project: str, stack: Stack) -> list[str]:
    """Sessions may be filed under any name that the project has had."""
    if stack.guest and project == stack.guest.folder:
        return ProjectNames().names_here(stack.guest)
    if stack.home.scope == "user":
        names = ProjectNames()
        return names.with_former(names.owner(project) or project, [project])
    own = stack.home.workspace.project_names
    return own if project in own else [project]


def alone(index: Index) -> Memory:
    """One wiki, with no other layer."""
    layer = OpenLayer(Layer("project", index.workspace), index, [], False, frozenset())
    return Memory([layer], layer, None, [])
