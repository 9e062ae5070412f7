"""Put memwiki's hooks, MCP entry and skill into the agents' files, and take them out again."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from memwiki import limits
from memwiki.errors import MemwikiError, Notify
from memwiki.setup.agents import claude_code, codex, gemini, opencode
from memwiki.setup.agents.edits import AgentSetup, Editor
from memwiki.store.files import State, read_limited, replace_file
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import decode
from memwiki.wiki.claims import digest

_AGENTS = (claude_code.SETUP, codex.SETUP, gemini.SETUP, opencode.SETUP)
_MADE_FOR_OURS = (
    "memwiki-ingest", "skills", "plugins", ".claude", ".codex", ".agents", ".gemini", ".opencode",
)  # fmt: skip


def agents_here(workspace: Workspace) -> list[AgentSetup]:
    return [agent for agent in _AGENTS if not agent.is_present or agent.is_present(workspace.root)]


def _files(workspace: Workspace, wanted: bool) -> Iterator[tuple[AgentSetup, Path, Editor]]:
    for agent in agents_here(workspace) if wanted else _AGENTS:
        for path, edit in agent.files(None if workspace.is_global else workspace.root).items():
            yield agent, path, edit


def _edited(
    workspace: Workspace, path: Path, edit: Editor, wanted: bool
) -> tuple[bytes | None, str]:
    """What the file holds, and its new text."""
    if not workspace.is_global and not path.resolve().is_relative_to(workspace.root):
        raise MemwikiError(f"{path} is a symlink out of the repository; it is not followed.")
    old = read_limited(path, 64 * limits.MIB)
    try:
        return old, edit(decode(old or b"")[0], wanted)
    except (ValueError, TypeError, AttributeError) as error:
        raise MemwikiError(f"{path} cannot be read as settings: {error}.\nMend it first.") from None


def set_hooks(workspace: Workspace, notify: Notify, *, wanted: bool) -> list[Path]:
    """Gives the files that changed.

    If one cannot be read, none is changed; but an agent that was merely found is passed over,
    unless there is something to take out.
    """
    saved = State(workspace.worktree_cache / "before-hooks.json", notify)
    before, after = saved.mapping("before"), saved.mapping("after")
    plan: dict[Path, bytes | None] = {}
    for agent, path, edit in _files(workspace, wanted):
        try:
            old, new = _edited(workspace, path, edit, wanted)
        except MemwikiError as error:
            has_ours = not wanted and b"memwiki" in (read_limited(path, 64 * limits.MIB) or b"")
            if not agent.is_present or has_ours:
                raise
            notify(f"Left out {agent.source}: {error}")
            continue
        (text, encoding), key = decode(old or b""), str(path)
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
        if not wanted:  # what stays is of another config folder
            before.pop(key, None)
            del after[key]
    if after:
        # Agents' settings may hold keys, so their copy is for the user's eyes only.
        saved.path.touch(0o600)
        saved.save(before=before, after=after)
    for path, data in plan.items():
        _write(path, data)
    if not after:
        saved.path.unlink(missing_ok=True)
    return list(plan)


def _write(path: Path, data: bytes | None) -> None:
    if data is not None:
        replace_file(path.resolve(), data)
        return
    path.unlink()
    for folder in takewhile(lambda folder: folder.name in _MADE_FOR_OURS, path.parents):
        with suppress(OSError):  # only if it is empty
            folder.rmdir()


def installed_in(workspace: Workspace) -> list[Path]:
    found = []
    for _, path, edit in _files(workspace, wanted=False):
        with suppress(OSError, MemwikiError):
            old, new = _edited(workspace, path, edit, wanted=False)
            found += [path] if new != decode(old or b"")[0] else []
    return found
