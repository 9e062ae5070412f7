"""Leave an install ready: the sources that there are, an editor, and the command to run next."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memwiki import limits
from memwiki.agents import AGENTS
from memwiki.config import PRESETS, Settings, combine
from memwiki.errors import MemwikiError, quiet
from memwiki.git.folders import is_tracked
from memwiki.ingest.backlog import chosen_at
from memwiki.ingest.options import Options
from memwiki.llm.models import destination
from memwiki.llm.provider import key_variable
from memwiki.setup.hooks import agents_here
from memwiki.sources.commits import Commits
from memwiki.sources.observation import GIT_HISTORY
from memwiki.sources.opening import CLAUDE_MEM, has_claude_mem, has_worker_file
from memwiki.sources.transcripts import claude_code
from memwiki.sources.transcripts.places import (
    in_words,
    transcripts_here,
    transcripts_hint,
)
from memwiki.store.files import State, read_json_object, read_limited, write_json
from memwiki.store.settings import load_settings, load_user_settings
from memwiki.store.workspace import Workspace
from memwiki.text.prose import counted

_FOLDERS_OF_DECISIONS = (
    "docs/adr",
    "docs/decisions",
    "doc/adr",
    "docs/architecture/decisions",
    "adr",
)
_AGENTS_KNOWN_EARLIER = ["claude-code", "codex", "gemini", "opencode"]
"""An install that left no `known_agents` in state.json knew these."""


def _save(workspace: Workspace, *dropped: str, **values: object) -> None:
    path = workspace.local / "config.json"
    old, problem = read_json_object(path), "git tracks it" if is_tracked(path) else ""
    try:
        json.loads(read_limited(path, limits.SETTINGS_BYTES) or b"{}")
    except ValueError:
        problem = "it has comments or the like, which would be lost"
    if problem:
        raise MemwikiError(
            f"{path} was not changed, since {problem}.\nSet this there: {json.dumps(values)}"
        )
    write_json(path, {key: old[key] for key in old if key not in dropped} | values)


def save_editor(workspace: Workspace, provider: str | None, model: str | None) -> str:
    """Save it, and give the sentence that says so."""
    before = load_settings(workspace, quiet)
    chosen = combine([before], provider, model, environment={})
    if is_another := chosen.provider != before.provider:
        chosen = combine([load_user_settings(quiet)], provider, model, environment={})
    if chosen.provider == "command" and not chosen.model:
        raise MemwikiError('The `command` provider needs a program: pass --model "PROGRAM ARGS".')
    values: dict[str, object] = {"provider": chosen.provider, "model": chosen.model}
    if is_another:
        is_named = "api_key_env" in chosen.model_fields_set
        variable = chosen.api_key_env if is_named else PRESETS[chosen.provider].api_key_env
        values |= {"baseUrl": chosen.base_url, "apiKeyEnv": variable}
    outdated = ("fallbackModels", "contextWindow") if is_another else ()
    _save(workspace, *outdated, **values)
    _state(workspace).save(chosen_editor=chosen.provider)
    chosen_at(workspace, saved := load_settings(workspace, quiet), Options())
    return f"Saved the editor: {destination(saved)}."


def save_auto_recheck(workspace: Workspace, is_wanted: bool) -> None:
    _save(workspace, autoRecheck=is_wanted)


def _state(workspace: Workspace) -> State:
    return State(workspace.local / "state.json", quiet)


def _lacks_a_key(settings: Settings) -> bool:
    with suppress(MemwikiError):
        key_variable(settings)
        return False
    return True


def _a_person_chose_the_sources(workspace: Workspace, settings: Settings) -> bool:
    found = _state(workspace).texts("found_sources")
    return "sources" in settings.model_fields_set and settings.sources != found


def save_sources(workspace: Workspace, is_new: bool, with_hooks: bool) -> Iterator[str]:
    """Add sources only in a new clone or for hooks: an upgrade must not start sending more."""
    settings = load_settings(workspace, quiet)
    if _a_person_chose_the_sources(workspace, settings):
        return
    if not (is_new or with_hooks):
        if "sources" not in settings.model_fields_set and not has_worker_file():
            yield transcripts_hint(workspace)
        return
    agents = transcripts_here(workspace) if is_new and not workspace.is_global else {}
    commits = sum(1 for _ in Commits(workspace).observations()) if is_new and workspace.code else 0
    found, names = in_words(agents), list(agents)
    if commits:
        found.append(f"{counted(commits, 'commit')} with an explanation")
        names.append(GIT_HISTORY)
    if has_claude_mem(settings.claude_mem_url):
        yield f"Source: claude-mem. {_also_found(found, names)}".strip()
        return
    earlier = settings.sources if "sources" in settings.model_fields_set else []
    # People renew the hooks after an upgrade, which is no wish for an agent that is new to memwiki.
    known_then = _state(workspace).texts("known_agents") or _AGENTS_KNOWN_EARLIER
    known = known_then if earlier else list(AGENTS)
    hooked = list(agents_here(workspace)) if with_hooks else []
    names = list(dict.fromkeys([*earlier, *names, *(agent for agent in hooked if agent in known)]))
    if names and names != earlier:
        _save(workspace, sources=names)
        _state(workspace).save(found_sources=names, known_agents=known)
        yield f"Found {' and '.join(found)}." if found else ""
        yield f"There is no claude-mem here, so `sources` is now {json.dumps(names)}."
    left_out = [agent for agent in hooked if agent not in names]
    yield _also_found([f"{AGENTS[agent]}, whose sessions stay out" for agent in left_out], left_out)


def _also_found(found: list[str], names: list[str]) -> str:
    advice = f"add {json.dumps(names)} to `sources` to take them"
    return f"Also found {' and '.join(found)}: {advice}." if names else ""


def has_chosen_an_editor(workspace: Workspace) -> bool:
    """The usual one counts once it has been used."""
    settings, usual = load_settings(workspace, quiet), PRESETS["openrouter"]
    values = settings.provider, settings.model, settings.base_url, settings.fallback_models
    return (
        values != ("openrouter", usual.model, usual.base_url, [])
        or settings.api_key_env not in (None, usual.api_key_env)
        or bool(_state(workspace).text("chosen_editor"))
        or "provider" in load_user_settings(quiet).model_fields_set
        or (workspace.local / "usage.json").exists()
    )


def has_a_model(workspace: Workspace) -> bool:
    settings = load_settings(workspace, quiet)
    return settings.provider != "offline" and not _lacks_a_key(settings)


def editor_for_hooks(workspace: Workspace) -> Iterator[str]:
    """Hooks send transcripts unasked, so a key that happens to be set is no choice."""
    settings = load_settings(workspace, quiet)
    if settings.sources == [CLAUDE_MEM]:
        return
    if not has_chosen_an_editor(workspace):
        save_editor(workspace, "offline", None)
        yield "No editor was chosen, so it is `offline`, which sends nothing."
    elif has_a_model(workspace):
        yield f"From now on, each session's transcript goes to {destination(settings)}, redacted."


def _to_import(workspace: Workspace) -> list[Path]:
    name = "".join(c if c.isascii() and c.isalnum() else "-" for c in str(workspace.root))
    folders = [
        *(workspace.root / f for f in _FOLDERS_OF_DECISIONS),
        claude_code.home() / "projects" / name / "memory",
    ]
    return [folder for folder in folders if any(folder.glob("*.md")) and not workspace.is_global]


def what_next(workspace: Workspace, has_history: bool) -> Iterator[str]:
    settings, flag = load_settings(workspace, quiet), " --global" if workspace.is_global else ""
    for folder in _to_import(workspace):
        yield f"`memwiki import {folder} --dry-run` shows which of those notes it would add."
    if "sources" not in settings.model_fields_set and not has_claude_mem(settings.claude_mem_url):
        yield f"Next: `memwiki install{flag} --hooks` has the wiki start with your next session."
    elif settings.provider == "offline":
        yield f"Next: `memwiki ingest{flag}` takes in what needs no model."
    elif _lacks_a_key(settings):
        yield f"Next: `memwiki ingest{flag} --provider offline` takes in what needs no model."
    elif has_history:
        yield f"Next: `memwiki ingest{flag} --rules-first`. Add `--dry-run` to send nothing."
    else:
        yield f"Next: `memwiki ingest{flag} --dry-run` shows what would be sent, and sends nothing."
