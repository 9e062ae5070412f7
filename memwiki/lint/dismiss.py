"""A person finds that a claim still holds. That lasts until the code at issue changes again."""

from collections.abc import Sequence

from memwiki.errors import MemwikiError, Notify
from memwiki.index import evidence
from memwiki.index.database import Index, open_index
from memwiki.lint.code_rules import Doubt, doubts_in
from memwiki.lint.wiki_rules import ledgers_of
from memwiki.publish.changeset import Changeset
from memwiki.publish.run import publish
from memwiki.publish.wiki_map import WikiMap
from memwiki.publish.writer import Writer, writing
from memwiki.store.workspace import Workspace


def dismiss(
    workspace: Workspace, places: Sequence[str], notify: Notify
) -> tuple[list[Doubt], Writer]:
    """A place is `FILE:LINE` as lint prints it, or a claim's id."""
    with writing(workspace, "lint --dismiss", notify) as writer:
        changeset = Changeset(workspace)
        doubts, _ = doubts_in(WikiMap(changeset, notify), ledgers_of(workspace), notify)
        chosen = list(dict.fromkeys(_doubt_at(place, doubts) for place in places))

        def note(index: Index) -> None:
            for _, claim, verdict in chosen:
                key = evidence.keys_of(index, claim.id)[-1]
                changeset.revise(index, key).dismissed[claim.id] = verdict.state

        with open_index(workspace, notify) as index:
            index.attempt(note)
            named = ", ".join(f"{doubt.claim.id} ({doubt.verdict.state})" for doubt in chosen)
            changeset.describe(f"dismiss the finding on {named}")
            publish(writer, changeset, index)
    return chosen, writer


def _doubt_at(place: str, doubts: Sequence[Doubt]) -> Doubt:
    given = "/" + place.strip().rstrip(":").replace("\\", "/")
    for doubt in doubts:
        if given == f"/{doubt.claim.id}" or given.endswith(f"/{doubt.page}:{doubt.claim.line}"):
            return doubt
    raise MemwikiError(
        f"Lint has no `drifted` or `changed` finding at “{place}”, so nothing was dismissed.\n"
        "Give FILE:LINE as `memwiki lint` prints it, or the claim's id."
    )
