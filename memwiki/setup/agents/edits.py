"""Put memwiki into the text of an agent's file, or take it out. All else in it stays."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from memwiki.store.files import bundled
from memwiki.store.shell import THIS_PROGRAM, join_command
from memwiki.text.lines import newline_of

Editor = Callable[[str, bool], str]
"""It takes a file's text and whether memwiki is wanted in it, and gives the new text."""
HOOKS = {
    "SessionStart": "session-start",
    "UserPromptSubmit": "prompt",
    "SessionEnd": "session-end",
}
WITH_SUBAGENTS = HOOKS | {"SubagentStart": "subagent-start"}
"""These are for an agent whose subagents do not inherit the brief."""
SKILL = "skills/memwiki-ingest/SKILL.md"
_OUR_HOOK = re.compile(r"""memwiki(?:\.exe)?['"]? hook [\w-]+$""")


class AgentSetup(NamedTuple):
    """An agent's module defines one as `SETUP`."""

    files: Callable[[Path | None], dict[Path, Editor]]
    """It takes a project's folder, or None for the user's own settings."""
    folders: tuple[str, ...]
    """`uninstall` removes the folders of these names that it leaves empty."""
    next_step: str = ""
    is_present: Callable[[Path], bool] | None = None
    """It takes the project's folder. Without it, the agent is set up on every machine."""


def program() -> list[str]:
    """Use the bare name, which teammates can share, where that is sure to find this memwiki."""
    found = shutil.which("memwiki")
    is_ours = found and Path(found).resolve().parent == Path(sys.executable).parent.resolve()
    if is_ours and "VIRTUAL_ENV" not in os.environ:
        return ["memwiki"]
    return [Path(word).as_posix() for word in THIS_PROGRAM]


def skill(text: str, wanted: bool) -> str:
    """One that a person has changed is theirs."""
    template = bundled("prompts/skill.md").decode()
    any_name = re.escape(template).replace(re.escape("{memwiki}"), "[^`]+")
    if text and not re.fullmatch(any_name, text.replace("\r\n", "\n")):
        return text
    return template.replace("{memwiki}", join_command(program())) if wanted else ""


def in_json(change: Callable[[dict[str, Any], bool], None]) -> Editor:
    def edit(text: str, wanted: bool) -> str:
        old, new = (json.loads(text.strip() or "{}") for _ in range(2))
        change(new, wanted)
        if new == old or not new:
            return text if new == old else ""
        indent = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
        dumped = json.dumps(new, indent=indent[0] if indent else 2, ensure_ascii=False)
        return f"{dumped}\n".replace("\n", newline_of(text))

    return edit


def hooks(
    events: dict[str, str], settings: dict[str, Any], wanted: bool, per_second: int = 1
) -> None:
    """`per_second` is 1000 for an agent whose timeouts are in milliseconds."""
    for event, name in events.items():
        groups = settings.get("hooks", {}).get(event, [])
        command = join_command([*program(), "hook", name])
        present = [(group, hook) for group in groups for hook in group.get("hooks", [])]
        ours = [(group, h) for group, h in present if _OUR_HOOK.search(h.get("command", ""))]
        if wanted and not ours:
            seconds = 3 if name == "session-end" else 30
            hook = {"type": "command", "command": command, "timeout": seconds * per_second}
            settings.setdefault("hooks", {}).setdefault(event, []).append({"hooks": [hook]})
        for group, hook in ours:
            if wanted:
                hook["command"] = command
                continue
            group["hooks"].remove(hook)
            if not group["hooks"]:
                groups.remove(group)
            _drop_if_empty(settings["hooks"], event)
            _drop_if_empty(settings, "hooks")


def mcp_entry(servers: str, settings: dict[str, Any], wanted: bool) -> None:
    """An entry of the user's own under this name is left as it is."""
    present, (command, *arguments) = settings.get(servers, {}).get("memwiki"), program()
    entry = {"command": command, "args": [*arguments, "mcp"]}
    is_ours = present == {"command": "memwiki", "args": ["mcp"]} or (
        present and present.keys() == entry.keys() and present["args"] == [*THIS_PROGRAM[1:], "mcp"]
    )
    if wanted and not present:
        settings.setdefault(servers, {})["memwiki"] = entry
    elif wanted and is_ours and present != entry:
        present.update(entry)
    elif is_ours and not wanted:
        del settings[servers]["memwiki"]
        _drop_if_empty(settings, servers)


def _drop_if_empty(settings: dict[str, Any], key: str) -> None:
    if not settings[key]:
        del settings[key]
