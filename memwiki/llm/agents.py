"""The providers `claude` and `codex`: the user's own program, with no tools, hooks or session."""

import json
from pathlib import Path

from memwiki.config import Settings
from memwiki.llm.command import Command
from memwiki.llm.provider import Request

_FLAGS = {
    "claude": (
        *("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"),
        *("--output-format", "json", "--system-prompt", "Do as the message says, and no more."),
    ),
    "codex": (
        *("exec", "--skip-git-repo-check", "--ephemeral", "--sandbox", "read-only"),
        *("--disable=hooks", "--disable=shell_tool", "--disable=multi_agent", "--disable=plugins"),
        *("--disable=apps", "--disable=view_image", "--disable=goals"),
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

    def _arguments_for(self, request: Request, folder: Path) -> list[str]:
        if not request.schema:
            return self._arguments
        if self._name == "claude":
            return [*self._arguments, "--json-schema", json.dumps(request.schema)]
        (file := folder / "schema.json").write_text(json.dumps(request.schema), "utf-8")
        return [*self._arguments, "--output-schema", str(file)]
