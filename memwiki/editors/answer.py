"""The JSON that a model answers with, and the operations that it stands for."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_args

from pydantic import BaseModel, BeforeValidator, ValidationError

from memwiki.editors.editor import Add, Confirm, Describe, Operation, Retire, Summarize, Supersede
from memwiki.llm.provider import BatchError, NotJsonError
from memwiki.store.files import without_extras
from memwiki.wiki.body import OPEN, PERSONAL_RULES, RULES
from memwiki.wiki.chunks import IN_A_FILE

_THINKING = re.compile(r"^.*</(?:think|thinking|reasoning)>", re.DOTALL | re.IGNORECASE)
_MOST_ITEMS = 300


def _as_list(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [str(item) for item in items if item not in (None, "")]


def _as_ids(value: object) -> list[str]:
    return re.findall(r"[A-Za-z]?\d+|[A-Za-z]+", " ".join(_as_list(value)))


def _as_text(value: object) -> object:
    """A list of one, or a number, will do."""
    value = value[0] if isinstance(value, list) and len(value) == 1 else value or ""
    return str(value) if isinstance(value, int | float) else value


def _one_of(*choices: str) -> BeforeValidator:
    """Any case will do, and a value that is not listed means the first."""
    return BeforeValidator(lambda v: str(v).lower() if str(v).lower() in choices else choices[0])


Text = Annotated[str, BeforeValidator(_as_text)]
_Ids = Annotated[list[str], BeforeValidator(_as_ids)]
_Texts = Annotated[list[str], BeforeValidator(_as_list)]


_Type = Literal["entity", "decision", "topic", "skill"]
_Op = Literal["add", "confirm", "supersede", "retire"]
_Kind = Literal["unknown", "repo", "service", "api", "tool", "person"]
_Status = Literal["", "proposed", "accepted", "superseded"]
_Scope = Literal["team", "personal"]


def _as_scope(value: object) -> str:
    """In doubt, a rule is not shared."""
    return "team" if str(value or "").strip().lower() in ("", "team", "project") else "personal"


def _as_identifiers(value: object) -> object:
    pairs = [{"name": n, "value": v} for n, v in value.items()] if isinstance(value, dict) else None
    return pairs if pairs is not None else value or []


class _Identifier(BaseModel):
    name: Text = ""
    value: Text = ""


class _Page(BaseModel):
    evidence: _Ids
    title: str
    type: Annotated[_Type, _one_of(*get_args(_Type))] = "entity"
    kind: Annotated[_Kind, _one_of(*get_args(_Kind))] = "unknown"
    status: Annotated[_Status, _one_of(*get_args(_Status))] = ""
    lead: Text = ""
    aliases: _Texts = []
    identifiers: Annotated[list[_Identifier], BeforeValidator(_as_identifiers)] = []
    prerequisites: _Texts = []
    replaces: Text = ""


class _Claim(BaseModel):
    evidence: _Ids
    op: Annotated[_Op, BeforeValidator(lambda value: str(value).strip().lower())]
    claim: Text = ""
    page: Text = ""
    heading: Text = ""
    text: Text = ""
    quote: Text = ""
    # It comes last, since some models end a list early after an item that ends in free text.
    scope: Annotated[_Scope, BeforeValidator(_as_scope)] = "team"


class _Session(BaseModel):
    session: Text
    title: Text = ""
    outcome: Text = ""
    goals: _Texts = []
    decisions: _Texts = []
    tests: _Texts = []
    errors: _Texts = []
    open: _Texts = []


class Answer(BaseModel):
    pages: list[_Page] = []
    claims: list[_Claim] = []
    sessions: list[_Session] = []


class ParsedAnswer(NamedTuple):
    answer: Answer
    dropped: list[str]
    """What could not be read, each with the reason."""
    prompt: str
    """The id of the prompt that it says it answers, if it says."""


@cache
def _schema_of(model: type[BaseModel]) -> dict[str, Any]:
    return model.model_json_schema()


def portable_schema(model: type[BaseModel] = Answer) -> dict[str, Any]:
    """The subset that every provider enforces: inlined, all required, no bounds or patterns."""
    schema = _schema_of(model)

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


def schema_of_rules() -> dict[str, Any]:
    """The first pass answers with claims alone, and they need no page or heading."""
    schema = portable_schema()
    for node, unused in (
        (schema, ("pages", "sessions")),
        (schema["properties"]["claims"]["items"], ("page", "heading")),
    ):
        node["required"] = [name for name in node["required"] if name not in unused]
        node["properties"] = {name: node["properties"][name] for name in node["required"]}
    return schema


def parse_reply(text: str) -> ParsedAnswer:
    """A flaw in one item loses that item alone."""
    if not text.strip():
        raise BatchError("the reply was empty")
    found = first_object(text, Answer)
    if found is None:  # a short one may be the provider's own notice, as of a quota
        raise NotJsonError(" ".join(text.split()) if len(text) < 200 else "")
    answer, flaws, dropped, room = Answer(), [], [], _MOST_ITEMS
    for name in Answer.model_fields:
        items = given if isinstance(given := found.get(name) or [], list) else [given]
        for number, item in enumerate(items[:room]):
            try:
                getattr(answer, name).extend(getattr(Answer.model_validate({name: [item]}), name))
            except ValidationError as error:
                first = error.errors()[0]
                place = ".".join(map(str, [name, number, *first["loc"][2:]]))
                flaws.append(f"the reply does not fit the schema at {place}: {first['msg']}")
                dropped.append(f"{flaws[-1]}: {_about(item)}")
        if items[room:]:
            dropped.append(
                f"{len(items) - room} items of `{name}` are past the limit of {_MOST_ITEMS}"
            )
        room = max(0, room - len(getattr(answer, name)))
    if flaws and room == _MOST_ITEMS:  # nothing of it can be used, so it is worth asking again
        raise BatchError(flaws[0])
    return ParsedAnswer(answer, dropped, str(found.get("prompt") or ""))


def _about(item: object) -> str:
    fields = item if isinstance(item, dict) else {}
    return str(fields.get("text") or fields.get("title") or item)[:5000]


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
            found = dict(decoder.raw_decode(without_extras(text[opening.start() :]))[0])
        except (ValueError, RecursionError):
            continue
        if found.keys() & model.model_fields.keys():
            return found
    return None


def operations_of(
    answer: Answer, ids: Mapping[str, str], clean: Callable[[str], str]
) -> Iterator[Operation]:
    """`ids` maps short ids to keys and claim ids. An unknown one is refused later."""

    def real(short: str, letter: str = "o") -> str:
        short = short.strip("[]# ").lower()
        return ids.get(f"{letter}{short}" if short.isdigit() else short, "")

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
        evidence, named = tuple(map(real, claim.evidence)), real(claim.claim, "c")
        quote = clean(claim.quote)
        is_personal = claim.scope == "personal"
        line = named if named.startswith(IN_A_FILE) and claim.op in ("add", "confirm") else ""
        if claim.op == "confirm" and not line:
            yield Confirm(evidence=evidence, claim=named, quote=quote)
            continue
        if claim.op == "retire":
            yield Retire(evidence=evidence, claim=named, quote=quote, is_personal=is_personal)
            continue
        title, text, section = (
            clean(claim.page).strip("[]"),
            clean(claim.text),
            texts([claim.heading]),
        )
        if is_personal or (line and claim.op == "confirm"):
            title, section = "", PERSONAL_RULES if is_personal else (RULES,)
        add = Add(evidence=evidence, page=title, section=section, text=text, quote=quote)
        yield (
            Supersede(**vars(add), claim=named)
            if claim.op == "supersede" and named
            else replace(add, line=line)
            if line
            else replace(add, after=named)
        )
    for session in answer.sessions:
        lists = {"Goals": session.goals, "Decisions": session.decisions, "Tests": session.tests}
        lists |= {"Errors": session.errors, OPEN: session.open}
        yield Summarize(
            evidence=(real(session.session, "s"),),
            title=clean(session.title),
            outcome=clean(session.outcome),
            sections={heading: texts(items) for heading, items in lists.items()},
        )
