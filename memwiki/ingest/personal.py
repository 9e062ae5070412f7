"""One person's habits go to their user layer, with their evidence, and never to the team's wiki."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from memwiki.editors.checks import Check, RefusedError, refusal
from memwiki.editors.editor import Add, Confirm, Edit, Operation, Retire, Summarize, Supersede
from memwiki.errors import quiet
from memwiki.index import evidence
from memwiki.index.database import Index, open_index, with_index
from memwiki.ingest.batch import edit_batch
from memwiki.ingest.options import Options
from memwiki.ingest.rules import not_yet_counted
from memwiki.ingest.withdraw import withdrawal
from memwiki.publish.run import publish
from memwiki.publish.writer import Writer, writing
from memwiki.sources.observation import Observation, Turn
from memwiki.sources.passages import typed
from memwiki.store.layers import Layer, make_layer
from memwiki.store.project_names import name_in_the_user_layer
from memwiki.store.workspace import global_workspace
from memwiki.text.likeness import Wording
from memwiki.text.words import fold
from memwiki.wiki.body import PERSONAL_RULES


def file_personal_rules(
    team: Writer, edit: Edit, batch: Sequence[Observation], options: Options
) -> Edit:
    """Gives what is left for the team's wiki.

    They are written first, as sayings. If the team's write then fails, the next reading of the
    same turns finds them counted.
    """
    if team.workspace.is_global or not any(isinstance(one, Turn) for one in batch):
        return edit
    operations = [_in_its_layer(operation, edit) for operation in edit.operations]
    own = [op for op in operations if _is_personal(op, edit)]
    rest, refusals = [op for op in operations if op not in own], [*edit.dropped]
    if (user := global_workspace()).wiki.is_dir():  # a habit must not come back as the team's
        rest = with_index(user, quiet, lambda index: not_yet_counted(index, rest, batch))
    habits = [text for op in own for text in (op.quote, getattr(op, "text", ""))]
    habits += [edit.shown[claim] for claim in edit.personal]
    wordings = [wording for wording in map(Wording, habits) if wording.words[1:]]
    shared = []
    for operation in rest:
        try:
            shared.append(_without_habits(operation, wordings))
        except RefusedError as error:
            refusals.append(refusal(error, operation))
    if own := Check({one.key: one for one in batch}, edit, refusals.append).passed(own):
        refusals += _file(team, edit._replace(operations=own), batch, options)
    return edit._replace(operations=shared, dropped=refusals)


def _without_habits(operation: Operation, habits: Sequence[Wording]) -> Operation:
    """With no quote, a claim is published with only its own words."""

    def kept(text: str) -> str:
        return "" if any(map(Wording(text).has, habits)) else text

    if isinstance(operation, Summarize):
        lists = {name: tuple(filter(kept, texts)) for name, texts in operation.sections.items()}
        title, outcome = kept(operation.title), kept(operation.outcome)
        return replace(operation, title=title, outcome=outcome, sections=lists)
    if isinstance(operation, Retire) and operation.is_personal:
        raise RefusedError("one person's habit ends no claim of the team's")
    texts = (getattr(operation, name, "") for name in ("text", "page", "lead"))
    if any(kept(text) != text for text in texts):
        raise RefusedError("it repeats a personal rule")
    return replace(operation, quote=kept(operation.quote))


def _in_its_layer(operation: Operation, edit: Edit) -> Operation:
    """A rule stays in the layer that has it, and a habit strikes out nothing of the team's."""
    if not isinstance(operation, Add):
        return operation
    if isinstance(operation, Supersede) and operation.claim in edit.personal:
        return replace(operation, page="", section=PERSONAL_RULES)
    if twins := [c for c in edit.personal if fold(edit.shown[c]) == fold(operation.text)]:
        return Confirm(evidence=operation.evidence, quote=operation.quote, claim=min(twins))
    if isinstance(operation, Supersede) and operation.section == PERSONAL_RULES:
        return Add(**{name: value for name, value in vars(operation).items() if name != "claim"})
    return operation


def _is_personal(operation: Operation, edit: Edit) -> bool:
    is_new = isinstance(operation, Add) and operation.section == PERSONAL_RULES
    return is_new or getattr(operation, "claim", "") in edit.personal


def _file(team: Writer, edit: Edit, batch: Sequence[Observation], options: Options) -> list[str]:
    """Gives what was refused."""
    project = name_in_the_user_layer(team.workspace)
    with _user_layer(team) as (writer, index):
        sayings = {
            turn.key: replace(turn.saying(typed(turn.passages)), project=project, merged_into="")
            for turn in batch
            if isinstance(turn, Turn)
        }
        operations, refusals = list[Operation](), list[str]()
        for operation in edit.operations:
            keys = tuple(sayings[key].key for key in operation.evidence if key in sayings)
            moved = replace(operation, evidence=keys)
            if keys:
                operations.append(replace(moved, page=project) if isinstance(moved, Add) else moved)
            else:
                refusals.append(
                    refusal(RefusedError("a habit needs the person's words"), operation)
                )
        if not operations:
            return refusals
        edit = edit._replace(operations=operations, is_verbatim=True, dropped=refusals)
        cited, settings = list(sayings.values()), writer.configuration.team
        outcome = index.attempt(
            lambda _: edit_batch(index, edit, cited, True, settings, options.review)
        )
        outcome.raise_if_blocked()
        if outcome.pages:
            outcome.changeset.log = []
            outcome.changeset.describe(f"file personal rules of {project}")
            publish(writer, outcome.changeset, index)
    return outcome.refusals


def withdraw_personal_rules(team: Writer, rewound: Sequence[Observation]) -> None:
    def standing(index: Index) -> list[Observation]:
        return [
            one for one in rewound if evidence.stands_in_its_session(index, one.key, one.session)
        ]

    user = global_workspace()
    if not team.workspace.is_global and user.wiki.is_dir() and with_index(user, quiet, standing):
        with _user_layer(team) as (writer, index):
            publish(writer, index.attempt(lambda _: withdrawal(index, standing(index))[0]), index)


@contextmanager
def _user_layer(team: Writer) -> Iterator[tuple[Writer, Index]]:
    make_layer(Layer("user", user := global_workspace()))
    with writing(user, "ingest", team.notify) as writer, open_index(user, team.notify) as index:
        writer.configuration.settings.auto_commit &= team.configuration.settings.auto_commit
        yield writer, index
