"""Put memwiki's hooks, MCP entry and skill into the agents' files, and take them out again."""

from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path

from memwiki import limits
from memwiki.agents import AGENTS, module_of
from memwiki.errors import MemwikiError, Notify
from memwiki.setup.agents.edits import SKILL, AgentSetup, Editor
from memwiki.store.files import State, read_limited, replace_file
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import decode
from memwiki.wiki.claims import digest

_SETUPS: dict[str, AgentSetup] = {
    agent: import_module(module).SETUP
    for agent in AGENTS
    if find_spec(module := module_of(agent, "setup.agents"))
}
_LARGEST_SETTINGS = 64 * limits.MIB


def agents_here(workspace: Workspace) -> dict[str, AgentSetup]:
    return {
        agent: setup
        for agent, setup in _SETUPS.items()
        if not setup.is_present or setup.is_present(workspace.root)
    }


def _files(workspace: Workspace, wanted: bool) -> Iterator[tuple[str, Path, Editor]]:
    for agent, setup in (agents_here(workspace) if wanted else _SETUPS).items():
        for path, edit in setup.files(None if workspace.is_global else workspace.root).items():
            yield agent, path, edit


def _edited(
    workspace: Workspace, path: Path, edit: Editor, wanted: bool
) -> tuple[bytes | None, str]:
    """Give what the file holds, and its new text."""
    if not workspace.is_global and not path.resolve().is_relative_to(workspace.root):
        raise MemwikiError(f"{path} is a symlink out of the repository; it is not followed.")
    old = read_limited(path, _LARGEST_SETTINGS)
    try:
        return old, edit(decode(old or b"")[0], wanted)
    except (ValueError, TypeError, AttributeError) as error:
        raise MemwikiError(f"{path} cannot be read as settings: {error}.\nMend it first.") from None


def set_hooks(workspace: Workspace, notify: Notify, *, wanted: bool) -> list[Path]:
    """Give the files that changed.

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
            has_ours = not wanted and b"memwiki" in (read_limited(path, _LARGEST_SETTINGS) or b"")
            if not _SETUPS[agent].is_present or has_ours:
                raise
            notify(f"Left out {agent}: {error}")
            continue
        (text, encoding), key = decode(old or b""), str(path)
        is_untouched = after.get(key) == digest(text)
        if wanted and not is_untouched:
            before.pop(key, None)
            # With earlier hooks of ours in it, this is not how the user had it.
            if old is not None and key not in after:
                before[key] = text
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
    ours = {*Path(SKILL).parent.parts}.union(*(setup.folders for setup in _SETUPS.values()))
    for folder in takewhile(lambda folder: folder.name in ours, path.parents):
        with suppress(OSError):  # only if it is empty
            folder.rmdir()


def installed_in(workspace: Workspace) -> list[Path]:
    found = []
    for _, path, edit in _files(workspace, wanted=False):
        with suppress(OSError, MemwikiError):
            old, new = _edited(workspace, path, edit, wanted=False)
            if new != decode(old or b"")[0]:
                found.append(path)
    return found
