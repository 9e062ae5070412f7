"""The notes of the session, agent and user layers, which must not reach a team's wiki."""

from memwiki.errors import quiet
from memwiki.index import statements
from memwiki.index.database import Index, with_index
from memwiki.privacy.redactor import Echoes
from memwiki.store.layers import personal_layers
from memwiki.store.workspace import Workspace
from memwiki.text.prose import sentences


def echoes_of_personal_notes(workspace: Workspace) -> Echoes:
    def notes(index: Index) -> list[str]:
        chunks = statements.by_hand(index)
        return [sentence for chunk in chunks for sentence in sentences(chunk.text)]

    layers = [] if workspace.is_global else personal_layers(workspace)
    found = (with_index(layer.workspace, quiet, notes, write=False) for layer in layers)
    return Echoes(sentence for said in found for sentence in said)
