"""The JSON that a model answers with, and the operations that it stands for."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ValidationError

from memwiki.editors.editor import Add, Confirm, Describe, Operation, Retire, Summarize, Supersede
from memwiki.llm.provider import BatchError, NotJsonError
from memwiki.wiki.body import OPEN

_THINKING = re.compile(r"^.*</(?:think|thinking|reasoning)>", re.DOTALL | re.IGNORECASE)
_MOST_ITEMS = 300


def _as_list(value: object) -> object:
    return (
        [str(item) for item in value] if isinstance(value, list) else [str(value)] if value else []
    )


def _one_of(*choices: str) -> BeforeValidator:
    """Any case will do, and a value that is not listed means the first."""
    return BeforeValidator(lambda v: str(v).lower() if str(v).lower() in choices else choices[0])


_Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]
_Texts = Annotated[list[str], BeforeValidator(_as_list)]


_Type = Literal["entity", "decision", "topic", "skill"]
_Kind = Literal["unknown", "repo", "service", "api", "tool", "person"]
_Status = Literal["", "proposed", "accepted", "superseded"]


def _as_identifiers(value: object) -> object:
    pairs = [{"name": n, "value": v} for n, v in value.items()] if isinstance(value, dict) else None
    return pairs if pairs is not None else value or []


class _Identifier(BaseModel):
    name: _Text = ""
    value: _Text = ""


class _Page(BaseModel):
    evidence: _Texts
    title: str
    type: Annotated[_Type, _one_of(*get_args(_Type))] = "entity"
    kind: Annotated[_Kind, _one_of(*get_args(_Kind))] = "unknown"
    status: Annotated[_Status, _one_of(*get_args(_Status))] = ""
    lead: _Text = ""
    aliases: _Texts = []
    identifiers: Annotated[list[_Identifier], BeforeValidator(_as_identifiers)] = []
    prerequisites: _Texts = []
    replaces: _Text = ""


class _Claim(BaseModel):
    evidence: _Texts
    op: Literal["add", "confirm", "supersede", "retire"]
    claim: _Text = ""
    page: _Text = ""
    heading: _Text = ""
    text: _Text = ""


class _Session(BaseModel):
    session: str
    title: _Text = ""
    outcome: _Text = ""
    goals: _Texts = []
    decisions: _Texts = []
    tests: _Texts = []
    errors: _Texts = []
    open: _Texts = []


class Answer(BaseModel):
    pages: list[_Page] = []
    claims: list[_Claim] = []
    sessions: list[_Session] = []


def portable_schema(model: type[BaseModel] = Answer) -> dict[str, Any]:
    """The subset that every provider enforces: inlined, all required, no bounds or patterns."""
    schema = model.model_json_schema()

    def strict(node: dict[str, Any]) -> dict[str, Any]:
        node = schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        node = node["anyOf"][0] if "anyOf" in node else node
        if node["type"] == "array":
            return {"type": "array", "items": strict(node["items"])}
        if node["type"] != "object":
            return {key: node[key] for key in ("type", "enum") if key in node}
        properties = {name: strict(child) for name, child in node["properties"].items()}
        closed = {"required": list(properties), "additionalProperties": False}
        return {"type": "object", "properties": properties, **closed}

    return strict(schema)


def parse_answer(text: str) -> Answer:
    if not text.strip():
        raise BatchError("the reply was empty")
    found = first_object(text, Answer)
    if found is None:
        raise NotJsonError
    try:
        answer = Answer.model_validate(found)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise BatchError(f"the reply does not fit the schema at {place}: {first['msg']}") from None
    if len(answer.pages) + len(answer.claims) + len(answer.sessions) > _MOST_ITEMS:
        raise BatchError(f"the reply has over {_MOST_ITEMS} operations")
    return answer


def first_object(text: str, model: type[BaseModel]) -> dict[str, Any] | None:
    return _first_object(text, model, True) or _first_object(_THINKING.sub("", text), model, False)


def _first_object(text: str, model: type[BaseModel], only_at_start: bool) -> dict[str, Any] | None:
    """Models put fences and prose around their JSON."""
    if re.match(r"\s*<think", text):  # never closed: a draft, not the answer
        return None
    decoder = json.JSONDecoder(strict=False)
    for attempt, opening in enumerate(re.finditer(r'\{\s*"', text)):
        if attempt == 5 or (only_at_start and text[: opening.start()].strip()):
            break
        try:
            found = dict(decoder.raw_decode(text, opening.start())[0])
        except (ValueError, RecursionError):
            continue
        if found.keys() & model.model_fields.keys():
            return found
    return None


def operations_of(
    answer: Answer, ids: Mapping[str, str], clean: Callable[[str], str]
) -> Iterator[Operation]:
    """`ids` maps short ids to keys and claim ids. An unknown one is refused later."""

    def real(short: str) -> str:
        short = short.strip("[] ").lower()
        return ids.get(f"o{short}" if short.isdigit() else short, "")

    def texts(items: list[str]) -> tuple[str, ...]:
        return tuple(filter(None, map(clean, items)))

    for page in answer.pages:
        yield Describe(
            evidence=tuple(map(real, page.evidence)),
            page=clean(page.title).strip("[]"),
            type=page.type,
            kind=page.kind,
            status=page.status,
            lead=clean(page.lead),
            replaces=clean(page.replaces).strip("[]"),
            aliases=texts(page.aliases),
            identifiers={clean(i.name)[:60]: clean(i.value) for i in page.identifiers},
            prerequisites=tuple(name.strip("[]") for name in texts(page.prerequisites)),
        )
    for claim in answer.claims:
        evidence, named = tuple(map(real, claim.evidence)), real(claim.claim)
        if claim.op in ("confirm", "retire"):
            yield (Confirm if claim.op == "confirm" else Retire)(evidence=evidence, claim=named)
            continue
        title, text = clean(claim.page).strip("[]"), clean(claim.text)
        section = (clean(claim.heading),)
        if claim.op == "supersede" and named:
            yield Supersede(evidence=evidence, page=title, section=section, text=text, claim=named)
        else:
            yield Add(evidence=evidence, page=title, section=section, text=text, after=named)
    for session in answer.sessions:
        lists = {"Goals": session.goals, "Decisions": session.decisions, "Tests": session.tests}
        lists |= {"Errors": session.errors, OPEN: session.open}
        yield Summarize(
            evidence=(real(session.session),),
            title=clean(session.title),
            outcome=clean(session.outcome),
            sections={heading: texts(items) for heading, items in lists.items()},
        )
