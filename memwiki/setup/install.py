"""Set a wiki up. Nothing that exists is overwritten, so it is safe to repeat."""

import os
import shlex
from pathlib import Path
from typing import NamedTuple

from memwiki import limits
from memwiki.config import PRESETS, combine
from memwiki.errors import MemwikiError, Notify
from memwiki.git.folders import git_top, is_tracked
from memwiki.publish.writer import writing
from memwiki.setup.project_page import start_project_page
from memwiki.setup.surroundings import has_linters
from memwiki.store.files import read_limited, replace_file, scaffold, write_json
from memwiki.store.settings import load_user_settings
from memwiki.store.shell import THIS_PROGRAM
from memwiki.store.workspace import (
    Workspace,
    check_place,
    global_workspace,
    is_page,
    nearest_workspace,
    workspace_at,
)
from memwiki.sync.hand_edits import commit_hand_edits
from memwiki.text.encoding import decode
from memwiki.text.lines import appended
from memwiki.wiki.catalog import LOG
from memwiki.wiki.merge.three_way import CONFLICT_EXIT
from memwiki.wiki.names import FOLDERS, LINTER_SETTINGS, TEAM_FILE


class Installed(NamedTuple):
    workspace: Workspace
    created: list[Path]
    in_git: bool
    page: str
    """This is the project's own page, if this install started it."""
    notes: int
    """A first install found so many pages in the folder."""


def workspace_for_install(start: Path, use_global: bool, exactly_here: bool) -> Workspace:
    """A subfolder leads to the repository's wiki, but `-C DIR` puts one in that very folder."""
    start = start.resolve()
    if use_global:
        return global_workspace()
    nearest = nearest_workspace(start)
    if nearest and (not exactly_here or start.is_relative_to(nearest.wiki)):
        return nearest
    return workspace_at(start if exactly_here else git_top(start) or start)


def install(workspace: Workspace, notify: Notify) -> Installed:
    check_place(workspace)
    projects = [] if workspace.is_global else [workspace.project]
    documents = {
        workspace.file(TEAM_FILE): {"version": 1, "projects": projects},
        workspace.local / "config.json": _first_config(notify),
        workspace.local / "state.json": {"last_ingested_epoch": 0, "content_hashes": {}},
        workspace.local / "aliases.json": {},
    }
    templates = {workspace.file(path): data for path, data in scaffold().items()}
    if not _wants_linter_settings(workspace):
        templates = {f: data for f, data in templates.items() if f.name not in LINTER_SETTINGS}
    notes = 0 if workspace.file(TEAM_FILE).exists() else sum(map(is_page, workspace.walk()))
    folders = [workspace.wiki / folder for folder in FOLDERS.values()]
    created = [path for path in (*folders, *templates, *documents) if not os.path.lexists(path)]
    workspace.make_local()
    for path in created:
        if path in documents:
            write_json(path, documents[path])
        elif path in templates:
            replace_file(path, templates[path])
        else:
            path.mkdir(parents=True)
    attributes = workspace.file(".gitattributes")
    _add_lines(attributes, templates[attributes].decode().splitlines())
    if not workspace.is_global and not workspace.on_own_branch:
        _ignore_local_files(workspace.root / ".gitignore")
    repository = workspace.wiki_repository()
    if repository:
        repository.set_merge_driver(merge_driver())
    is_first = workspace.file(TEAM_FILE) in created or _is_unused(workspace)
    page = start_project_page(workspace, notify) if is_first and not workspace.is_global else ""
    if workspace.on_own_branch and repository and not repository.head():
        with writing(workspace, "install", notify) as writer:
            writer.commit()
            try:
                commit_hand_edits(writer, repository)
            except MemwikiError as error:
                notify(f"{error} `memwiki sync` tries again.")
    return Installed(workspace, created, repository is not None, page, notes)


def _wants_linter_settings(workspace: Workspace) -> bool:
    """A teammate's install adds no file to the team's wiki without a need."""
    if workspace.is_global:
        return False
    is_new = not workspace.file(TEAM_FILE).exists()
    return is_new or (not workspace.on_own_branch and has_linters(workspace.top))


def _is_unused(workspace: Workspace) -> bool:
    """It was never written to or shared, so nobody can have deleted a page from it."""
    is_blank = workspace.read(LOG) == scaffold()[LOG]
    return is_blank and not is_tracked(workspace.file(TEAM_FILE))


def merge_driver() -> str:
    """A driver that cannot start would leave one side and no markers, hence the plain merge."""
    program = shlex.join(Path(word).as_posix() for word in THIS_PROGRAM).replace("%", "%%")
    return (
        f"{program} merge-driver %O %A %B %P"
        f" || {{ test $? -eq {CONFLICT_EXIT} && exit 1; }} || git merge-file %A %O %B"
    )


def _first_config(notify: Notify) -> dict[str, object]:
    user = load_user_settings(notify)
    settings = combine([user], environment={})
    preset = PRESETS[settings.provider]
    # Naming a vendor's variable would send its key to whatever address is set.
    is_safe = settings.base_url == preset.base_url or not preset.api_key_env
    usual = preset.api_key_env if is_safe else "MEMWIKI_API_KEY"
    return {
        "provider": settings.provider,
        "model": settings.model,
        "baseUrl": settings.base_url,
        "apiKeyEnv": usual if settings.api_key_env is None else settings.api_key_env,
        "claudeMemUrl": settings.claude_mem_url,
        "maxTokens": settings.max_tokens,
    }


def _ignore_local_files(gitignore: Path) -> None:
    if gitignore.is_symlink():  # git does not follow it either; .memwiki/ also ignores itself
        return
    lines = decode(read_limited(gitignore, limits.PAGE_BYTES) or b"")[0].splitlines()
    if not any(line.strip().strip("/") == ".memwiki" for line in lines):
        _add_lines(gitignore, [".memwiki/"])


def _add_lines(path: Path, lines: list[str]) -> None:
    old = read_limited(path, limits.PAGE_BYTES) or b""
    if (new := appended(old, lines)) != old:
        replace_file(path, new)
