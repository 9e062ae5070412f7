"""The providers `claude` and `codex`: the user's own program, with no tools, hooks or session."""

import json
import os
import tomllib
from contextlib import suppress
from pathlib import Path

from memwiki.config import Settings
from memwiki.llm.command import Command
from memwiki.llm.provider import Request

_CODEX_FEATURES = (
    *("hooks", "shell_tool", "multi_agent", "plugins", "apps", "view_image", "goals", "sleep_tool"),
    *("code_mode_host", "image_generation", "browser_use", "computer_use"),
    "unbounded_connection_retries",
)
_FLAGS = {
    "claude": (
        *("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"),
        *("--output-format", "json", "--system-prompt", "Do as the message says, and no more."),
    ),
    "codex": (
        *("exec", "--skip-git-repo-check", "--ephemeral", "--sandbox", "read-only"),
        # Unlike --disable, this form is no error in a version that lacks the feature.
        *(f"-cfeatures.{feature}=false" for feature in _CODEX_FEATURES),
        *("-cweb_search=disabled", "-cproject_doc_max_bytes=0", "-cagents.enabled=false"),
        *("-cskills.include_instructions=false", "-cmodel_reasoning_effort=low"),
    ),
}


class Agent(Command):
    _ADVICE = "Install it, or choose another provider."

    def __init__(self, settings: Settings, model: str) -> None:
        """With no model, the program uses its own."""
        super().__init__(settings, settings.provider)
        self.model = f"{self._name} {model}".strip()
        self._arguments = [*_FLAGS[self._name], *[f"--model={model}"] * bool(model)]
        self._arguments += _without_mcp_servers() if self._name == "codex" else []

    def _arguments_for(self, request: Request, folder: Path) -> list[str]:
        if not request.schema:
            return self._arguments
        if self._name == "claude":
            return [*self._arguments, "--json-schema", json.dumps(request.schema)]
        (file := folder / "schema.json").write_text(json.dumps(request.schema), "utf-8")
        return [*self._arguments, "--output-schema", str(file)]


def _without_mcp_servers() -> list[str]:
    """Codex has no switch for all of them."""
    config = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    with suppress(OSError, ValueError, TypeError):
        servers = tomllib.loads(config.read_text("utf-8")).get("mcp_servers", {})
        return [f"-cmcp_servers.{name}.enabled=false" for name in servers]
    return []
