"""Put memwiki's hooks, MCP entry and skill into the agents' settings, and take them out again."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit

from memwiki import limits
from memwiki.errors import MemwikiError, Notify
from memwiki.store.files import State, bundled, read_limited, replace_file
from memwiki.store.shell import THIS_PROGRAM, join_command
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import decode
from memwiki.text.lines import newline_of
from memwiki.wiki.claims import digest

Editor = Callable[[str, bool], str]
"""Given a file's text and whether memwiki is wanted in it, gives the new text."""
_HOOKS = {
    "SessionStart": "session-start",
    "UserPromptSubmit": "prompt",
    "SessionEnd": "session-end",
}
_FOR_SUBAGENTS = {"SubagentStart": "subagent-start"}
_SKILL = "skills/memwiki-ingest/SKILL.md"
_OUR_HOOK = re.compile(r"""memwiki(?:\.exe)?['"]? hook [\w-]+$""")


def _program() -> list[str]:
    """By name where that is sure to find this installation, so that teammates can share it."""
    found = shutil.which("memwiki")
    is_ours = found and Path(found).resolve().parent == Path(sys.executable).parent.resolve()
    return (
        ["memwiki"]
        if is_ours and "VIRTUAL_ENV" not in os.environ
        else [Path(w).as_posix() for w in THIS_PROGRAM]
    )


def _files(workspace: Workspace) -> dict[Path, Editor]:
    top = Path.home() if workspace.is_global else workspace.root
    return {
        # Codex's subagents inherit the brief, and Claude Code's do not.
        top / ".claude/settings.json": _in_json(partial(_hooks, _HOOKS | _FOR_SUBAGENTS)),
        top / (".claude.json" if workspace.is_global else ".mcp.json"): _in_json(
            partial(_mcp_entry, "mcpServers")
        ),
        top / ".codex/hooks.json": _in_json(partial(_hooks, _HOOKS)),
        top / ".codex/config.toml": _mcp_table,
        **{top / folder / _SKILL: _skill for folder in (".claude", ".agents")},
    }


def set_hooks(workspace: Workspace, notify: Notify, *, wanted: bool) -> list[Path]:
    """Gives the files that changed. If one cannot be read, none is changed."""
    saved = State(workspace.worktree_cache / "before-hooks.json", notify)
    before, after = saved.mapping("before"), saved.mapping("after")
    plan: dict[Path, bytes | None] = {}
    for path, edit in _files(workspace).items():
        if not workspace.is_global and not path.resolve().is_relative_to(workspace.root):
            raise MemwikiError(f"{path} is a symlink out of the repository; it is not followed.")
        old, key = read_limited(path, 64 * limits.MIB), str(path)
        text, encoding = decode(old or b"")
        try:
            new = edit(text, wanted)
        except (ValueError, TypeError, AttributeError) as error:
            raise MemwikiError(
                f"{path} cannot be read as settings: {error}.\nMend it first."
            ) from None
        is_untouched = after.get(key) == digest(text)
        if wanted and not is_untouched:
            before.pop(key, None)
            # With earlier hooks of ours in it, this is not how the user had it.
            before |= {key: text} if old is not None and key not in after else {}
        if not wanted and is_untouched:
            new = before.get(key, new)  # the very bytes that were there
        after[key] = digest(new)
        if new != text:
            is_ours_alone = not new and key not in before and not path.is_symlink()
            plan[path] = None if is_ours_alone else encoding.encode(new)
    if wanted:
        # Agents' settings may hold keys, so their copy is for the user's eyes only.
        saved.path.touch(0o600)
        saved.save(before=before, after=after)
    for path, data in plan.items():
        _write(path, data)
    if not wanted:
        saved.path.unlink(missing_ok=True)
    return list(plan)


def _write(path: Path, data: bytes | None) -> None:
    if data is not None:
        replace_file(path.resolve(), data)
        return
    path.unlink()
    ours = path.parents[:3] if path.match(_SKILL) else path.parents[:1]
    for folder in ours if ours[-1].name in (".claude", ".codex", ".agents") else ():
        with suppress(OSError):  # only if it is empty
            folder.rmdir()


def installed_in(workspace: Workspace) -> list[Path]:
    found = []
    for path, edit in _files(workspace).items():
        with suppress(ValueError, TypeError, AttributeError, OSError, MemwikiError):
            text = decode(read_limited(path, 64 * limits.MIB) or b"")[0]
            found += [path] if edit(text, False) != text else []
    return found


def _skill(text: str, wanted: bool) -> str:
    """One that a person has changed is theirs."""
    template = bundled("prompts/skill.md").decode()
    any_program = re.escape(template).replace(re.escape("{memwiki}"), "[^`]+")
    if text and not re.fullmatch(any_program, text.replace("\r\n", "\n")):
        return text
    return template.replace("{memwiki}", join_command(_program())) * wanted


def _in_json(change: Callable[[dict[str, Any], bool], None]) -> Editor:
    def edit(text: str, wanted: bool) -> str:
        old, new = (json.loads(text.strip() or "{}") for _ in range(2))
        change(new, wanted)
        if new == old or not new:
            return text if new == old else ""
        indent = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
        dumped = json.dumps(new, indent=indent[0] if indent else 2, ensure_ascii=False)
        return f"{dumped}\n".replace("\n", newline_of(text))

    return edit


def _hooks(events: dict[str, str], settings: dict[str, Any], wanted: bool) -> None:
    for event, name in events.items():
        groups = settings.get("hooks", {}).get(event, [])
        command = join_command([*_program(), "hook", name])
        present = [(group, hook) for group in groups for hook in group.get("hooks", [])]
        ours = [(group, h) for group, h in present if _OUR_HOOK.search(h.get("command", ""))]
        if wanted and not ours:
            seconds = 3 if name == "session-end" else 30
            hook = {"type": "command", "command": command, "timeout": seconds}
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


def _mcp_entry(servers: str, settings: dict[str, Any], wanted: bool) -> None:
    """An entry of the user's own under this name is left as it is."""
    present, (command, *arguments) = settings.get(servers, {}).get("memwiki"), _program()
    entry = {"command": command, "args": [*arguments, "mcp"]}
    is_ours = present == {"command": "memwiki", "args": ["mcp"]} or (
        present and present.keys() == entry.keys() and present["args"] == [*THIS_PROGRAM[1:], "mcp"]
    )
    if wanted and (is_ours or not present) and present != entry:
        (present or settings.setdefault(servers, {})).update(
            entry if present else {"memwiki": entry}
        )
    elif is_ours and not wanted:
        del settings[servers]["memwiki"]
        _drop_if_empty(settings, servers)


def _mcp_table(text: str, wanted: bool) -> str:
    document = tomlkit.parse(text)
    table = document.get("mcp_servers", {}).get("memwiki")
    _mcp_entry("mcp_servers", document, wanted)
    if (new := document.as_string()) == text:
        return text
    # To tomlkit, a person's comment above the next table is the end of ours, and goes with it.
    if not wanted and (comments := re.search(r"(?ms)^[ \t]*#.*", old := table.as_string())):
        new = text.replace(f"[mcp_servers.memwiki]{newline_of(text)}{old}", comments[0])
    return re.sub(r"\r?\n", newline_of(text), new)


def _drop_if_empty(settings: dict[str, Any], key: str) -> None:
    if not settings[key]:
        del settings[key]
