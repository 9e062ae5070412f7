"""What a project's own tools would do with a wiki among its code: lint, ignore or publish it."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from memwiki import limits
from memwiki.errors import MemwikiError
from memwiki.git.wiki_repository import WikiRepository
from memwiki.privacy.redactor import path_matcher
from memwiki.store.files import read_json_object, read_limited
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import text_in
from memwiki.wiki.names import FOLDERS, LEDGER, TEAM_FILE

_SITES = (
    ("_config.yml", "_config.yml", "list `{}` under `exclude:` in _config.yml"),
    ("_quarto.yml", "_quarto.yml", "list `!{}/` under `project: render:` in _quarto.yml"),
    (".eleventy.*js", ".eleventyignore", "add `{}` to .eleventyignore"),
    ("eleventy.config.*", ".eleventyignore", "add `{}` to .eleventyignore"),
    (".vitepress", ".vitepress/config.*", "add `{}/**` to `srcExclude` in its config"),
    (".nojekyll", "", ""),
    ("CNAME", "_config.yml", "list `{}` under `exclude:` in _config.yml"),
)
"""Each has a file at the top of a site, the file that could leave the wiki out, and how."""


def _text(folder: Path, *patterns: str) -> str:
    files = (file for pattern in patterns if pattern for file in folder.glob(pattern))
    with suppress(MemwikiError, OSError):
        return "\n".join(text_in(read_limited(file, limits.SETTINGS_BYTES)) for file in files)
    return ""


def has_linters(top: Path) -> bool:
    names = " ".join(file.name for file in top.iterdir())
    listed = _text(top, "package.json", ".pre-commit-config.yaml")
    return bool(re.search("prettier|markdownlint", f"{names} {listed}"))


def warnings_about(workspace: Workspace) -> Iterator[str]:
    repository = workspace.wiki_repository()
    if repository and not workspace.is_global:
        yield from _ignored_parts(repository)
    wiki, top = workspace.wiki, workspace.top
    if workspace.is_global or workspace.on_own_branch or wiki == top:
        return
    for folder in (folder for folder in wiki.parents if folder.is_relative_to(top)):
        path = wiki.relative_to(folder).as_posix()
        for what, advice in (*_packages(folder, path), *_sites(folder, path)[:1]):
            ways = ", or ".join(filter(None, [advice, "use `memwiki install --own-branch`"]))
            yield f"{what} would publish the wiki. To prevent that, {ways}."


def _ignored_parts(repository: WikiRepository) -> Iterator[str]:
    samples = [TEAM_FILE, f"{LEDGER}/a.jsonl", *(f"{folder}/a.md" for folder in FOLDERS.values())]
    rules = repository.ignoring(samples)
    for path, rule in rules.items() if len(rules) < len(samples) else ():
        part = "".join(path.partition("/")[:2])
        yield f"Git ignores {part} in the wiki ({rule}), so that part will not be committed."


def _packages(folder: Path, wiki: str) -> Iterator[tuple[str, str]]:
    page = f"{wiki}/sessions/a.md"

    def covers(patterns: Any) -> bool:
        lines = [str(p).strip().removeprefix("./") for p in patterns or ()]
        verdicts = [
            p[0] != "!" for p in lines if p.strip("!") and path_matcher(p.lstrip("!"))(page)
        ]
        return any(verdicts[-1:])

    # A manifest that cannot be read publishes nothing.
    with suppress(MemwikiError, OSError, TypeError):
        npm = read_json_object(folder / "package.json")
        ignore = ".npmignore" if (folder / ".npmignore").exists() else ".gitignore"
        is_shut = "*" in _text(folder, f"{wiki}/.npmignore").split()
        if npm.get("name") and not npm.get("private") and not is_shut:
            if "files" in npm and covers(npm["files"]):
                yield "`npm publish`", f"add `!{wiki}` to `files` in package.json"
            elif "files" not in npm and not covers(_text(folder, ignore).splitlines()):
                yield "`npm publish`", f"put the line `*` in {wiki}/.npmignore"
    with suppress(ValueError, TypeError, AttributeError):
        crate = tomllib.loads(_text(folder, "Cargo.toml")).get("package", {})
        is_in = covers(crate["include"]) if "include" in crate else not covers(crate.get("exclude"))
        if crate and crate.get("publish", True) and is_in:
            yield "`cargo publish`", f"add `/{wiki}` to `exclude` in Cargo.toml"
    python = _text(folder, "pyproject.toml", "MANIFEST.in")
    # These two put every tracked file into a source distribution.
    if re.search("hatchling|setuptools[-_]scm", python) and not _names(python, wiki):
        yield "The Python source package", f"exclude `{wiki}` from the sdist"


def _sites(folder: Path, wiki: str) -> list[tuple[str, str]]:
    found = [
        (f"The site that {sign.name} belongs to", advice.format(wiki))
        for pattern, settings, advice in _SITES
        for sign in folder.glob(pattern)
        if not _names(_text(folder, settings), wiki)
    ]
    mkdocs = _text(folder, "mkdocs.y*ml")
    if mkdocs and wiki.startswith("docs/") and not _names(mkdocs, "wiki"):
        found.append(("MkDocs", "list `wiki/` under `exclude_docs` in mkdocs.yml"))
    return found


def _names(settings: str, wiki: str) -> bool:
    return bool(re.search(rf"(?<![\w-])(?<!\w/){re.escape(wiki)}(?![\w-])", settings))
