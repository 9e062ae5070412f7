"""What the session, agent and user layers hold, which must not reach a team's wiki."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from memwiki.errors import quiet
from memwiki.index import evidence, statements, views
from memwiki.index.database import Index, with_index
from memwiki.index.schema import ChunkRow
from memwiki.privacy.redactor import Echoes
from memwiki.store.layers import personal_layers
from memwiki.store.project_names import ProjectNames
from memwiki.store.workspace import Workspace, global_workspace
from memwiki.text.prose import sentences
from memwiki.wiki.names import LEDGER

Result = TypeVar("Result")


class PersonalRules(NamedTuple):
    rules: Sequence[ChunkRow] = ()
    dropped: Sequence[ChunkRow] = ()
    deleted: Sequence[str] = ()
    """What had been said, for those that the person dropped or deleted."""


def in_user_layer(of: Index, look: Callable[[Index], Result]) -> Result | None:
    """At what it has for this wiki's project. The global wiki has that among its own."""

    def narrowed(index: Index) -> Result:
        views.only_personal_and(index, ProjectNames().names_here(of.workspace))
        return look(index)

    if of.workspace.is_global or not (user := global_workspace()).wiki.is_dir():
        return None
    return with_index(user, quiet, narrowed, write=of.may_write)


def personal_rules(of: Index) -> PersonalRules:
    """Those that came from this wiki's project."""

    def look(index: Index) -> PersonalRules:
        rules, dropped = (
            [rule for rule in found if rule.claim and rule.is_personal_rule]
            for found in (statements.rules(index), statements.dropped_rules(index))
        )
        return PersonalRules(rules, dropped, evidence.words_of_deleted_rules(index))

    return in_user_layer(of, look) or PersonalRules()


def forgotten_habits(workspace: Workspace, *, may_write: bool) -> set[str]:
    """The keys of the prompts behind the personal rules that were forgotten in the user layer."""
    if workspace.is_global or not (user := global_workspace()).wiki.joinpath(LEDGER).is_dir():
        return set()
    return with_index(user, quiet, evidence.forgotten_prompts, write=may_write)


def echoes_of_personal_notes(workspace: Workspace) -> Echoes:
    def notes(index: Index) -> list[str]:
        chunks = statements.by_hand(index)
        return [sentence for chunk in chunks for sentence in sentences(chunk.text)]

    layers = [] if workspace.is_global else personal_layers(workspace)
    found = (with_index(layer.workspace, quiet, notes, write=False) for layer in layers)
    return Echoes(sentence for said in found for sentence in said)
