"""Settings: the personal ones in config.json and the team's in wiki/memwiki.json."""

import difflib
import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from memwiki.agents import AGENTS
from memwiki.errors import MemwikiError, Notify, UsageError
from memwiki.text.words import setting_key

FIND_THE_WORKER = "http://127.0.0.1:37777"
_RETIRED_MODEL = "openrouter/elephant-alpha"


class Preset(NamedTuple):
    base_url: str = ""
    model: str = ""
    api_key_env: str = ""


PRESETS = {
    "openrouter": Preset("https://openrouter.ai/api/v1", "openrouter/free", "OPENROUTER_API_KEY"),
    "openai": Preset("https://api.openai.com/v1", "gpt-6-luna", "OPENAI_API_KEY"),
    "ollama": Preset("http://localhost:11434/v1", "qwen3:8b"),
    "custom": Preset("http://localhost:1234/v1"),
    "offline": Preset(),
    "command": Preset(),
    "claude": Preset(),
    "codex": Preset(),
}
PROGRAMS = ("command", "claude", "codex")
"""These providers run a program."""
_TRANSCRIPTS = ("claude-code", "codex", "hermes")
"""`transcripts` stands for these alone, or an upgrade would start sending more."""
_EARLIER_DEFAULTS = {("openai", "model"): "gpt-5-mini"}


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) and value else value or []


def _source_names(value: object) -> object:
    """Accept a source's name in any spelling, or a path."""
    known = {setting_key(name): name for name in (*AGENTS, "claude-mem", "git")}
    known |= {setting_key(title): name for name, title in AGENTS.items()}
    if not isinstance(items := _listed(value) or ["claude-mem"], list):
        return items
    names: list[object] = []
    for item in items:
        folded = setting_key(str(item))
        names += _TRANSCRIPTS if folded == "transcripts" else [known.get(folded, item)]
    return names


def _plain_number(value: object) -> object:
    grouped = isinstance(value, str) and re.fullmatch(r"\s*\d{1,3}([,_ \xa0]\d{3})+\s*", value)
    return re.sub(r"\D", "", str(value)) if grouped else value


def _known_provider(name: str) -> str:
    if name not in PRESETS:
        hint = " (LM Studio is `custom`)" if "studio" in name else ""
        raise ValueError(f"`{name}` is not one of {', '.join(PRESETS)}{hint}")
    return name


def web_address(url: str) -> str:
    if not url:
        return url
    if re.match(r"(?:localhost|127\.0\.0\.1):\d", url):
        url = f"http://{url}"
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must be an http:// or https:// address")
    return url.rstrip("/")


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"it is not a regular expression: {error}") from error
    return pattern


def _glob(pattern: str) -> str:
    if not pattern.strip("!/\\ "):
        raise ValueError(f"`{pattern}` matches no path")
    return pattern


def _rule_switches(value: object) -> object:
    """`{"orphan": false}`, `{"orphan": "off"}` and `{"disable": ["orphan"]}` say the same."""
    if not isinstance(value, dict):
        return value
    switches = {name: on for name, on in value.items() if name != "disable"}
    off = _listed(value.get("disable"))
    return switches | dict.fromkeys(map(str, off if isinstance(off, list) else [off]), False)


def _all_if_true(value: object) -> object:
    return list(get_args(_PersonalData)) if value is True else _listed(value)


_PersonalData = Literal["emails", "phones", "cards", "userNames"]
_Text = Annotated[str, AfterValidator(str.strip)]
_Line = Annotated[str, AfterValidator(lambda text: " ".join(text.split())), Field(max_length=50)]
_Texts = Annotated[list[_Text], BeforeValidator(_listed)]
_Count = Annotated[int, BeforeValidator(_plain_number), Field(ge=1)]
_Url = Annotated[_Text, AfterValidator(web_address)]


class _Privacy(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, defer_build=True)

    redaction_patterns: Annotated[
        list[Annotated[str, AfterValidator(_regex)]], BeforeValidator(_listed)
    ] = []
    """Python regular expressions; each match becomes `[redacted]`. Yours add to the team's."""
    exclude_paths: Annotated[
        list[Annotated[_Text, AfterValidator(_glob)]], BeforeValidator(_listed)
    ] = []
    """gitignore patterns; what touches one is withheld. Yours add to the team's."""


class Team(_Privacy):
    """These are committed, so none is an endpoint, a key or a command."""

    version: int = 1
    """The format of this file."""
    retention_days: Annotated[int, Field(ge=0)] | None = None
    """How long session pages keep claude-mem's facts that no claim rests on; for ever if unset. 0
    suits a [public repository](teams.md#a-public-repository)."""
    allow_personal_data: Annotated[list[_PersonalData], BeforeValidator(_all_if_true)] = []
    """Which of `emails`, `phones`, `cards` and `userNames` are not redacted; `true` for all."""
    projects: _Texts = []
    """The [project's names](sources.md#projects), whose sessions are taken beside the folder's own.
    All are filed under the first."""
    lint: Annotated[dict[str, bool], BeforeValidator(_rule_switches)] = {}
    """[Rules](lint.md) to switch off, as `{"orphan": false}`."""
    commit_prefix: _Line | None = None
    """What the subject of memwiki's commits starts with; `memwiki:` if unset."""

    @property
    def rules_off(self) -> set[str]:
        return {name for name, is_on in self.rule_switches.items() if not is_on}

    @property
    def rule_switches(self) -> dict[str, bool]:
        return {name.strip().lower().replace("-", "_"): on for name, on in self.lint.items()}


class Embeddings(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", defer_build=True)

    provider: Annotated[
        Literal["", "local", "openai", "openrouter", "ollama", "custom"], BeforeValidator(_lowered)
    ] = ""
    model: _Text = ""
    base_url: _Url = ""
    api_key_env: _Text | None = None


def _embeddings(value: object) -> object:
    """`true` and a provider's name are short for an object."""
    if isinstance(value, str) and value:
        return {"provider": value}
    return {} if value is True else value or None


class Settings(_Privacy):
    provider: Annotated[str, BeforeValidator(_lowered), AfterValidator(_known_provider)] = (
        "openrouter"
    )
    """Also `openai`, `ollama`, `custom`, `claude`, `codex`, `command` and `offline`: see
    [Models](models.md)."""
    model: _Text = ""
    """The provider's usual one if unset. For `command`, the program to run."""
    base_url: _Url = ""
    """The provider's usual address if unset."""
    api_key_env: _Text | None = None
    """The variable that holds the key. If unset, a vendor's key goes to that vendor alone."""
    claude_mem_url: _Url = FIND_THE_WORKER
    """The worker. Exactly the default means "find it"."""
    sources: Annotated[list[_Text], BeforeValidator(_source_names)] = ["claude-mem"]
    """Also agents' names, `git` and paths: see [Sources](sources.md)."""
    conversation_days: _Count = 365
    """How long this machine keeps a [conversation](conversations.md) after it last captured any of
    it."""
    max_tokens: _Count = 4096
    """The longest reply. At most a third of the window is used."""
    fallback_models: _Texts = []
    """Tried in order, at the same provider."""
    route_by_record: bool = False
    """Try first whichever of those models has [the best record](models.md#the-record)."""
    context_window: _Count | None = None
    """The model's window, in tokens. If unset, it is asked for or assumed."""
    timeout_seconds: Annotated[float, Field(gt=0, le=86_400)] = 300
    """The longest that one call or command may take."""
    daily_token_limit: Annotated[int, BeforeValidator(_plain_number), Field(ge=0)] = 1_000_000
    """Tokens in a UTC day; 0 allows no call."""
    allow_data_collection: bool = False
    """Let OpenRouter use hosts that store prompts."""
    auto_commit: bool = True
    """Commit what memwiki writes: see [Git](git.md)."""
    commit_hooks: bool = True
    """Run git's hooks for those commits."""
    commit_prefix: _Line | None = None
    """What their subject starts with, in place of the team's."""
    auto_sync: bool = False
    """Have the daemon and the hooks [sync](teams.md) a wiki on its own branch, which pushes."""
    ingest_branches: _Texts = []
    """Patterns, such as `docs/*`, for the branches of [unattended runs](git.md#unattended-runs)."""
    consolidate_daily: bool = False
    """Have the daemon [consolidate](upkeep.md#consolidate) once a day."""
    auto_recheck: bool = False
    """Have unattended runs [recheck claims](drift.md#by-itself) once a day, which sends code."""
    proxy_deny_clients: _Texts = []
    """Clients that the [proxy](proxy.md) passes through without memory."""
    embeddings: Annotated[Embeddings | None, BeforeValidator(_embeddings)] = None
    """Switches [semantic search](recall.md#semantic-search) on."""


Model = TypeVar("Model", bound=BaseModel)
TRUSTED_IN_GIT = frozenset({"redaction_patterns", "exclude_paths", "auto_commit", "max_tokens"})
"""A config file which came with a clone may set only these."""


def validate(model: type[Model], values: Mapping[str, Any], origin: str, notify: Notify) -> Model:
    """Keys match in any case and with any separators; null means the default."""
    names = {name.replace("_", ""): name for name in model.model_fields}
    known = {}
    for key, value in values.items():
        folded = setting_key(key)
        if folded in names and value is not None:
            known[names[folded]] = value
        elif folded not in names and not key.startswith(("$", "//")):
            close = difflib.get_close_matches(folded, names, 1, 0.75)
            hint = f"; did you mean `{to_camel(names[close[0]])}`?" if close else "."
            notify(f"{origin}: unknown setting `{key}` is ignored{hint}")
    try:
        return model.model_validate(known)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ").replace("Input", "it")
        raise MemwikiError(f"{origin}: bad `{to_camel(str(first['loc'][0]))}`: {cause}.") from None


def combine(
    files: list[Settings],
    provider: str | None = None,
    model: str | None = None,
    environment: Mapping[str, str] = os.environ,
) -> Settings:
    """Flags beat the environment, which beats each file; later files beat earlier ones."""
    values: dict[str, Any] = {}
    for layer in files:
        given = {name: getattr(layer, name) for name in layer.model_fields_set}
        for name in _Privacy.model_fields:
            given[name] = [*values.get(name, []), *given.get(name, [])]
        values = _switched(values, given.get("provider")) | _without_leftovers(given)
    if provider is not None:
        try:
            values = _switched(values, _known_provider(provider.strip().lower()))
        except ValueError as error:
            raise UsageError(f"--provider: {error}.") from None
    settings = Settings.model_construct(**values)
    preset = PRESETS[settings.provider]
    from_environment = "" if settings.provider in PROGRAMS else environment.get("LLM_MODEL")
    settings.model = model or from_environment or settings.model or preset.model
    try:
        url = web_address(environment.get("LLM_BASE_URL", "").strip())
    except ValueError as error:
        raise MemwikiError(f"LLM_BASE_URL: {error}.") from None
    settings.base_url = url or settings.base_url or preset.base_url
    return settings


def _switched(values: dict[str, Any], provider: str | None) -> dict[str, Any]:
    """Another provider brings its own address, models and key variable."""
    if provider in (None, values.get("provider")):
        return values
    own = (*Preset._fields, "fallback_models", "context_window")
    # Settings that name no provider are for whichever is chosen.
    kept = {n: v for n, v in values.items() if n not in own or "provider" not in values}
    return _without_leftovers(kept | {"provider": provider})


def _without_leftovers(given: dict[str, Any]) -> dict[str, Any]:
    """Drop what `install` wrote for one provider after a person changed only `provider`."""
    kept, provider = dict(given), given.get("provider")
    # A `custom` server may well be at OpenAI's or Ollama's address.
    others = ["openrouter"] if provider == "custom" else ["openrouter", "openai", "ollama"]
    for name in others if provider else ():
        preset = PRESETS[name]
        has_own_address = given.get("base_url") not in (None, "", preset.base_url)
        for field, value in preset._asdict().items():
            is_leftover = given.get(field) in (value, _EARLIER_DEFAULTS.get((name, field), value))
            if (
                name != provider
                and is_leftover
                and not (field == "api_key_env" and has_own_address)
            ):
                del kept[field]
    return kept


def check_model(settings: Settings) -> None:
    if settings.model == _RETIRED_MODEL:
        raise MemwikiError(
            f"The model {_RETIRED_MODEL} is gone from OpenRouter.\n"
            'Set "model" to "openrouter/free" in .memwiki/config.json, or pass --model.'
        )
