"""Load a workspace's settings files. One that came with a clone is not trusted."""

from pathlib import Path
from typing import NamedTuple

from pydantic.alias_generators import to_camel

from memwiki import limits
from memwiki.config import PRESETS, TRUSTED_IN_GIT, Settings, Team, combine, validate
from memwiki.errors import MemwikiError, Notify
from memwiki.git.folders import is_tracked, main_worktree
from memwiki.privacy.redactor import Redactor
from memwiki.store.files import bundled, read_json_object, read_limited
from memwiki.store.privacy_rules import bans_of
from memwiki.store.workspace import Workspace, user_folder
from memwiki.text.encoding import text_in
from memwiki.wiki.names import TEAM_FILE


def load_team(workspace: Workspace, notify: Notify) -> Team:
    path = workspace.file(TEAM_FILE)
    return validate(Team, read_json_object(path), str(path), notify)


class Configuration(NamedTuple):
    settings: Settings
    team: Team
    redactor: Redactor


def load_configuration(
    workspace: Workspace, notify: Notify, provider: str | None = "offline", model: str | None = None
) -> Configuration:
    """A job that calls a model passes the provider that its flags name, or None."""
    settings, team = load_settings(workspace, notify, provider, model), load_team(workspace, notify)
    tops = [] if workspace.is_global else [workspace.top, main_worktree(workspace.top)]
    redactor = Redactor(
        [*team.redaction_patterns, *settings.redaction_patterns],  # a person's add to the team's
        [*team.exclude_paths, *settings.exclude_paths],
        bans_of(workspace),
        [top.as_posix() for top in tops],
        team.allow_personal_data,
    )
    return Configuration(settings, team, redactor)


def load_user_settings(notify: Notify) -> Settings:
    return _read(user_folder() / "config.json", notify)


def load_settings(
    workspace: Workspace, notify: Notify, provider: str | None = None, model: str | None = None
) -> Settings:
    files = [load_user_settings(notify)]
    path = workspace.local / "config.json"
    if workspace.local == user_folder() or not path.exists():
        return combine(files, provider, model)
    project = _read(path, notify)
    if not is_tracked(path):
        return combine([*files, project], provider, model)
    allowed = TRUSTED_IN_GIT | ({"provider"} if project.provider == "offline" else set())
    trusted = Settings.model_construct(
        **{name: getattr(project, name) for name in project.model_fields_set & allowed}
    )
    settings = combine([*files, trusted], provider, model)
    asked = combine([*files, project], provider, model)
    asked.api_key_env = settings.api_key_env if _is_usual_key(asked) else asked.api_key_env
    ignored = [
        to_camel(n) for n in Settings.model_fields if getattr(asked, n) != getattr(settings, n)
    ]
    if ignored:
        message = (
            f"{path} is tracked by git, so it cannot choose {', '.join(ignored)}.\n"
            "If the file is yours, run `git rm --cached .memwiki/config.json`."
        )
        # Going on would send observations somewhere other than where the file says.
        if not provider and "provider" not in files[0].model_fields_set and "baseUrl" in ignored:
            raise MemwikiError(message)
        notify(message)
    return settings


def _is_usual_key(settings: Settings) -> bool:
    return settings.api_key_env == PRESETS[settings.provider].api_key_env


def _read(path: Path, notify: Notify) -> Settings:
    return validate(Settings, read_json_object(path), str(path), notify)


def load_instructions(workspace: Workspace, name: str) -> str:
    """Give a person's own prompt, else the team's, else the one that ships."""
    personal = workspace.local / "prompts" / name
    is_plain_file = personal.resolve() == workspace.local.resolve() / "prompts" / name
    data = read_limited(personal, limits.SETTINGS_BYTES) if is_plain_file else None
    data = data or workspace.read(f".prompts/{name}") or bundled(f"prompts/{name}")
    return text_in(data).strip()
