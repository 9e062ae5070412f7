"""The providers `claude` and `codex`: the user's own program, with no tools, hooks or session."""

import json
import os
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from memwiki.config import Settings
from memwiki.llm.command import Command
from memwiki.llm.provider import (
    CLAUDE_MODEL,
    MODERATED,
    OVERFLOW,
    BatchError,
    CallError,
    Reply,
    Request,
    TooLargeError,
    dig,
    narrowed_window,
)

_CLAUDE_FLAGS = (
    *("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"),
    *("--output-format", "json", "--effort", "low"),
)
_CODEX_FEATURES = (
    *("hooks", "shell_tool", "multi_agent", "plugins", "apps", "view_image", "goals", "sleep_tool"),
    *("code_mode_host", "image_generation", "browser_use", "computer_use", "memories"),
    "unbounded_connection_retries",
)
_CODEX_FLAGS = (
    *("exec", "--json", "--skip-git-repo-check", "--ephemeral", "--sandbox", "read-only"),
    # Unlike --disable, this form is no error in a version that lacks the feature.
    *(f"-cfeatures.{feature}=false" for feature in _CODEX_FEATURES),
    *("-cweb_search=disabled", "-cproject_doc_max_bytes=0", "-cagents.enabled=false"),
    *("-cskills.include_instructions=false", "-cmodel_reasoning_effort=low"),
    *("-cnotify=[]", '-cdeveloper_instructions=""'),
    # It names the folder, which is new each time, ahead of the text that could be cached.
    "-cinclude_environment_context=false",
)


class _Agent(Command):
    _ADVICE = "Install it, or choose another provider."

    def __init__(self, settings: Settings, model: str, *flags: str) -> None:
        super().__init__(settings, settings.provider)
        self.model = f"{self._name} {model}".strip()
        self._arguments = [*flags, f"--model={model}"] if model else [*flags]

    def _failed(self, cause: str, request: Request, spent: Reply) -> Reply:
        if spent.completion_tokens or MODERATED.search(cause):
            return spent._replace(defect=BatchError(cause))
        if OVERFLOW.search(cause):
            self._window = narrowed_window(self._settings, self._window, request)
            return spent._replace(prompt_tokens=0, failure=TooLargeError(cause))
        # The program has tried again already. Claude Code's usage has told that no model answered.
        failure = CallError(cause, wait=float("inf"), blames_batch=self._name != "claude")
        return spent._replace(failure=failure)


class Claude(_Agent):
    _ENVIRONMENT: ClassVar[dict[str, str]] = {
        "MAX_STRUCTURED_OUTPUT_RETRIES": "2",  # attempts in all; 5 if unset
        "CLAUDE_CODE_MAX_RETRIES": "4",  # so that an outage does not look like a slow batch
        "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or `@path` in a prompt sends that file
    }

    def __init__(self, settings: Settings, model: str) -> None:
        super().__init__(settings, model or CLAUDE_MODEL, *_CLAUDE_FLAGS)

    def _prepare(self, request: Request, folder: Path) -> tuple[list[str], str]:
        # An argument could not hold it: cmd.exe takes 8,191 characters, and no line break.
        system = _written(folder / "system.md", request.system)
        schema = ["--json-schema", json.dumps(_lenient(request.schema))] if request.schema else []
        return [*self._arguments, "--system-prompt-file", system, *schema], request.user

    def complete(self, request: Request) -> Reply:
        try:
            return super().complete(request)
        except CallError as timeout:  # a smaller batch may finish in time
            raise TooLargeError(str(timeout)) from None


def _lenient(schema: dict[str, Any]) -> dict[str, Any]:
    """`claude` pays for a second request where a reply lacks a field, even one with a default."""
    fields = (pair for pair in schema.items() if pair[0] != "required")
    return {name: _lenient(value) if isinstance(value, dict) else value for name, value in fields}


class Codex(_Agent):
    def __init__(self, settings: Settings, model: str) -> None:
        super().__init__(settings, model, *_CODEX_FLAGS, *_without_mcp_servers())

    def _prepare(self, request: Request, folder: Path) -> tuple[list[str], str]:
        # Not `model_instructions_file`, which has been refused to those who log in with ChatGPT.
        arguments, prompt = super()._prepare(request, folder)
        if request.schema:
            schema = _written(folder / "schema.json", json.dumps(request.schema))
            arguments = [*arguments, "--output-schema", schema]
        return arguments, prompt

    def _result_in(self, output: str) -> dict[str, Any]:
        """Join its events, as the result object that Claude Code would give."""
        result: dict[str, Any] = {}
        for event in map(super()._result_in, output.split("\n")):
            if dig(event, "item", "type") == "agent_message":
                result["result"] = dig(event, "item", "text")
            elif event.get("type") == "turn.failed":
                result |= {"is_error": True, "result": dig(event, "error", "message")}
            result["usage"] = event.get("usage") or result.get("usage")
        return result


def _written(file: Path, text: str) -> str:
    file.write_bytes(text.encode())
    return str(file)


def _without_mcp_servers() -> list[str]:
    """Codex has no switch for all of them."""
    config = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    with suppress(OSError, ValueError, TypeError):
        servers = tomllib.loads(config.read_text("utf-8")).get("mcp_servers", {})
        # As one table, since a key before the `=` is split at every dot, quoted or not.
        names = (json.dumps(name, ensure_ascii=False) for name in servers)
        tables = ",".join(f"{name}={{enabled=false}}" for name in names)
        return [f"-cmcp_servers={{{tables}}}"]
    return []
