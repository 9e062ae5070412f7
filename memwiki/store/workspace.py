"""Where a wiki and its local files are. Finding them starts no process, so that reads stay fast."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from os.path import normcase, normpath, realpath
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memwiki import limits
from memwiki.errors import MemwikiError, Notify
from memwiki.git.code_repository import CodeRepository
from memwiki.git.folders import (
    git_top,
    has_own_branch,
    is_submodule,
    is_tracked,
    main_worktree,
    own_git_dir,
)
from memwiki.git.run import PLAIN_LOG, run_git
from memwiki.store.files import make_private, read_json_object, read_limited, unchecked_setting
from memwiki.wiki.names import OWN_DOT_NAMES, TEAM_FILE, only_grows
from memwiki.wiki.projects import folder_name

if TYPE_CHECKING:
    from memwiki.git.wiki_repository import WikiRepository

CACHES_OF_PAGES = ("index-*", "outlines-*")
"""These files hold copies of pages' text."""
_OF_A_PACKAGE = ("__init__.py", "package.json", "pyproject.toml", "Cargo.toml", "go.mod", "mod.rs")
_ELSEWHERE = "`memwiki install --own-branch` keeps a wiki out of its way."


class Workspace(NamedTuple):
    root: Path
    """This folder holds the wiki."""
    wiki: Path
    local: Path
    """This is `.memwiki/`, which linked worktrees share."""
    cache: Path
    """This part of `local` belongs to this copy of the wiki alone."""
    is_global: bool = False
    on_own_branch: bool = False
    """Then the wiki is a clone of its own, which all worktrees of the code share."""

    @property
    def worktree_cache(self) -> Path:
        """What depends on the code that is checked out goes here."""
        return _worktree_cache(self.root, self.local) if self.on_own_branch else self.cache

    @property
    def forgotten_here(self) -> Path:
        """This has what `forget` wrote in this clone, where no branch or `git clean` reaches it."""
        top = None if self.is_global or self.on_own_branch else git_top(self.wiki)
        if not top:
            return self.local / "forgotten"
        tag = zlib.crc32(os.fsencode(self.wiki.relative_to(top)))
        return own_git_dir(top).with_name(f"memwiki-forgotten-{tag:08x}")

    @property
    def git(self) -> str:
        """Advice starts a git command about the wiki with this."""
        return f"git -C {self.wiki}" if self.on_own_branch else "git"

    def as_if_in_the_code(self, path: str) -> Path:
        """Tell where a page's relative path into the code starts from."""
        return Path(normpath((self.root / "wiki" if self.on_own_branch else self.wiki) / path))

    @property
    def top(self) -> Path:
        """Give the top of the code's repository, or outside git the folder that holds the wiki."""
        return git_top(self.root) or self.root

    @property
    def code(self) -> CodeRepository | None:
        """The wiki is about this repository. The global wiki has none."""
        top = None if self.is_global else git_top(self.root)
        if top and self.on_own_branch:  # the pages from before a move are no code either
            old = top / "wiki"
            is_code = old.exists() and not (old / TEAM_FILE).exists()
            return CodeRepository(top, top / ".memwiki" / "wiki" if is_code else old)
        return CodeRepository(top, self.wiki) if top and top != self.wiki else None

    def wiki_repository(self) -> "WikiRepository | None":
        """The wiki is committed to this repository, which may be the code's."""
        from memwiki.git.wiki_repository import WikiRepository  # no read needs it

        found = WikiRepository.around(self.wiki)
        # A home folder kept in git for its dotfiles is not the global wiki's repository.
        if found and self.is_global and not found.top.is_relative_to(self.root):
            return found if found.top == self.wiki else None
        return found

    @property
    def folder(self) -> str:
        """claude-mem calls a repository by the name of its main worktree's folder."""
        return folder_name(main_worktree(self.top))

    @property
    def project(self) -> str:
        """It is the same in every clone, since `install` records it as the first of `projects`."""
        return self.project_names[0]

    @property
    def project_names(self) -> list[str]:
        """Give those that the team lists, then this clone's. The global wiki lists none."""
        listed = [] if self.is_global else unchecked_setting(self.wiki / TEAM_FILE, "projects")
        names = filter(None, (" ".join(str(name).split()) for name in listed))
        return [*dict.fromkeys([*names, self.folder.removesuffix(".git"), self.folder])]

    def file(self, path: str) -> Path:
        """No path or symlink leads out of the wiki, or into a `.git`."""
        parts = path.split("/")
        target = self.wiki.joinpath(*parts)
        others = parts[1:] if parts[0] in OWN_DOT_NAMES else parts
        hidden = any(part.startswith(".") for part in others)
        if hidden or not all(parts) or normcase(realpath(target)) != normcase(target):
            raise MemwikiError(
                f"{target} is a symlink or leads out of the wiki; it is not followed."
            )
        return target

    def read(self, path: str, *, walked: bool = False, any_size: bool = False) -> bytes | None:
        """A path that `walk` has just given needs no second look for symlinks.

        `any_size` is for a file that is only copied, such as an attachment.
        """
        file = f"{self.wiki}{os.sep}{path}" if walked else self.file(path)
        # The log and the ledger hold nothing costly to parse.
        limit = limits.PAGE_BYTES * (16 if only_grows(path) else 1)
        return read_limited(file, limits.JSON_DUMP_BYTES if any_size else limit)

    def walk(self, folder: str = "") -> dict[str, os.stat_result]:
        """Give the files under a folder, less hidden ones. Symlinks are not followed."""
        files = {}
        folders = [] if os.path.islink(self.wiki / folder) else [f"{folder}/" if folder else ""]
        while folders:
            prefix = folders.pop()
            with (
                suppress(FileNotFoundError, NotADirectoryError),
                entries_of(self.wiki / prefix) as found,
            ):
                for entry in found:
                    if (name := entry.name)[0] == ".":
                        continue
                    try:
                        if entry.is_file(follow_symlinks=False):
                            files[prefix + name] = entry.stat()
                        elif entry.is_dir(follow_symlinks=False):
                            folders.append(f"{prefix}{name}/")
                    except FileNotFoundError:
                        continue
        return files

    def make_local(self) -> None:
        make_private(self.local)
        self.worktree_cache.mkdir(parents=True, exist_ok=True)
        ignore = self.local / ".gitignore"
        if not os.path.lexists(ignore):  # a clone may lack the line in its own .gitignore
            ignore.write_text("/*\n!/wiki/\n" if self.is_global else "*\n", encoding="utf-8")

    def aliases(self, notify: Notify) -> dict[str, list[str]]:
        """Give what `.memwiki/aliases.json` says, by each page's slug or path."""
        by_page: dict[str, list[str]] = {}
        try:
            for alias, slug in read_json_object(self.local / "aliases.json").items():
                if isinstance(slug, str):
                    by_page.setdefault(slug.removesuffix(".md"), []).append(alias)
        except MemwikiError as error:
            notify(f"{error} Its aliases are ignored.")
        return by_page


@contextmanager
def entries_of(folder: Path) -> Iterator[Iterator[os.DirEntry[str]]]:
    """Use a descriptor where the system allows it: each stat then looks up one name only."""
    descriptor = (
        os.open(folder, os.O_RDONLY | os.O_DIRECTORY) if os.scandir in os.supports_fd else None
    )
    try:
        with os.scandir(folder if descriptor is None else descriptor) as entries:
            yield entries
    finally:
        if descriptor is not None:
            os.close(descriptor)


def is_page(path: str) -> bool:
    return path[-3:].lower() == ".md" and path not in ("index.md", "log.md")


class Person(NamedTuple):
    name: str
    home: Path


served_person: ContextVar[Person | None] = ContextVar("served_person", default=None)
"""A team's proxy is at work for this person, whose home then stands for that of the process."""


def user_folder() -> Path:
    person = served_person.get()
    return (person.home if person else Path.home()).resolve() / ".memwiki"


def global_workspace() -> Workspace:
    home = user_folder()
    return Workspace(home, (home / "wiki").resolve(), home, home, is_global=True)


def workspace_at(root: Path, wiki: Path | None = None) -> Workspace:
    if root == user_folder():
        return global_workspace()
    top = git_top(root)
    local = (main_worktree(top) / root.relative_to(top) if top else root) / ".memwiki"
    on_own_branch = not wiki and has_own_branch(root)
    wiki = wiki or (local if on_own_branch else root) / "wiki"
    for link in (wiki, local):
        _refuse_cloned_symlink(link, root)
    cache = local if on_own_branch else _worktree_cache(root, local)
    return Workspace(root, wiki.resolve(), local, cache, on_own_branch=on_own_branch)


def _worktree_cache(root: Path, local: Path) -> Path:
    if local.parent != root and (top := git_top(root)):
        return local / "worktrees" / f"{top.name}-{zlib.crc32(os.fsencode(top)):08x}"
    # A project in the home folder must not share the global cache.
    return local / "home" if local == user_folder() else local


def _refuse_cloned_symlink(link: Path, root: Path) -> None:
    """A symlink that the user made is theirs to follow. One that came with a clone is not."""
    if not link.is_symlink():
        return

    target = link.resolve()
    inside = target.is_relative_to(root) and target != root and ".git" not in target.parts
    if not inside and is_tracked(link):
        raise MemwikiError(
            f"{link} is a symlink that git tracks and that leads to {target}. Remove it."
        )


def nearest_workspace(start: Path) -> Workspace | None:
    """Find the nearest wiki at or above a folder, within its repository."""
    folders = []
    for folder in (start, *start.parents):
        folders.append(folder)
        if folder.name != "wiki" and (folder / ".git").exists():
            break
    if has_own_branch(top := folders[-1]):  # a package may still have a wiki of its own
        nearer = (f for f in folders[:-1] if f.name != ".memwiki")
        return workspace_at(next((f for f in nearer if (f / "wiki" / TEAM_FILE).is_file()), top))
    for folder in folders:
        wiki, local = folder / "wiki", folder / ".memwiki"
        was_set_up = wiki.is_dir() and local != user_folder() and local.is_dir()
        if was_set_up or (wiki / TEAM_FILE).is_file():
            return workspace_at(folder)
        if folder.name != "wiki" and (folder / TEAM_FILE).is_file():
            return workspace_at(folder, wiki=folder)
    # A wiki that memwiki has never seen, or one from before there was a marker file.
    in_git = (folders[-1] / ".git").exists()
    for folder in reversed(folders) if in_git else folders:
        wiki = folder / "wiki"
        near = in_git or folder == start or start.is_relative_to(wiki)
        if wiki.is_dir() and (near or (wiki / "index.md").is_file()):
            return workspace_at(folder)
    return None


def workspace_for_agent(start: Path) -> tuple[Workspace, str | None]:
    """Give the wiki that was set up here, else the global one with the project to keep to.

    Nobody asked for this wiki by name, and a folder that is merely called wiki may be code.
    """
    nearest = nearest_workspace(start)
    if nearest and not nearest.is_global:
        signs = (nearest.wiki / TEAM_FILE, nearest.local / "config.json")
        if any(file.is_file() for file in signs):
            return nearest, None
    return global_workspace(), workspace_at(start).folder


def find_workspace(start: Path, use_global: bool = False) -> Workspace:
    if not use_global and not start.is_dir():
        raise MemwikiError(f"No such folder: {start}")
    use_global |= start == user_folder()
    workspace = global_workspace() if use_global else nearest_workspace(start.resolve())
    if workspace is None or not workspace.wiki.is_dir():
        if workspace and workspace.on_own_branch:
            raise MemwikiError(f"{workspace.wiki} is gone. `memwiki install` brings it back.")
        where, flag = (user_folder(), " --global") if use_global else (start, "")
        raise MemwikiError(f"No wiki in {where}. Run `memwiki install{flag}` first.")
    return workspace


def check_place(workspace: Workspace) -> None:
    """A folder named wiki may be something else, which memwiki must not write into."""
    wiki = workspace.wiki
    if wiki.exists() and not wiki.is_dir():
        raise MemwikiError(f"{wiki} is a file. Move it, so that the wiki can go there.")
    if workspace.on_own_branch and not (wiki / ".git").exists():
        raise MemwikiError(f"{wiki} has lost its `.git`. `memwiki install` mends that.")
    if workspace.is_global or workspace.on_own_branch or (wiki / TEAM_FILE).exists():
        return
    if not (wiki / ".git").exists() and is_submodule(wiki):
        raise MemwikiError(
            f"{wiki} is a submodule that has not been fetched, so nothing was written.\n"
            f"If it is the wiki, run `git submodule update --init` first. If not, {_ELSEWHERE}"
        )
    if (found := _sign_of_code(workspace)) and not (wiki / "log.md").exists():
        raise MemwikiError(f"{wiki} holds code ({found}), so nothing was written.\n{_ELSEWHERE}")


def check_not_moved(workspace: Workspace) -> None:
    """A pull has taken the wiki away. Its empty folders stay, and all would be ingested again."""
    wiki = workspace.wiki
    if workspace.is_global or (wiki / TEAM_FILE).exists() or (wiki / "log.md").exists():
        return
    asked = ("-n1", "--format=%h", "--diff-filter=D", "--", TEAM_FILE)
    if wiki.is_dir() and (commit := run_git(wiki, *PLAIN_LOG, *asked).text):
        raise MemwikiError(
            f"Commit {commit} removed {wiki}, so nothing was written.\n"
            "`memwiki install` joins the team's wiki if that has moved, or else starts a new one."
        )


def _sign_of_code(workspace: Workspace) -> str:
    files = workspace.walk()
    if named := [name for name in _OF_A_PACKAGE if name in files]:
        return named[0]
    return "" if any(path.lower().endswith(".md") for path in files) else min(files, default="")
