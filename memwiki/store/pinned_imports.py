"""Follow a pinned page's imports. A project's page reaches only what its repository tracks."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memwiki import limits
from memwiki.errors import MemwikiError, cause_of
from memwiki.git.run import ask_git, literal
from memwiki.privacy.redactor import Redactor
from memwiki.store.files import read_limited
from memwiki.store.privacy_rules import quick_redactor
from memwiki.store.workspace import Workspace, served_person
from memwiki.text.encoding import text_in
from memwiki.text.lines import split_lines
from memwiki.wiki.imports import Import, imports_in
from memwiki.wiki.markup import HEADING, literal_lines, without_frontmatter
from memwiki.wiki.names import slugify
from memwiki.wiki.rules_block import without_block

DEPTH = 5
_MOST_FILES = 50


class PinnedImport(NamedTuple):
    line: int
    """The page's own import stands here, however deep this one lies."""
    name: str
    text: str = ""
    problem: str = ""


class _Place(NamedTuple):
    file: Path
    is_trusted: bool
    """It is the user's own, and so is free to name any file."""
    chain: tuple[tuple[Path, str], ...]


class _MissingError(MemwikiError):
    pass


class Importer:
    def __init__(self, project: Workspace | None, *, every_condition: bool = False) -> None:
        """`project` is where the reader is. A file is given once, whoever imports it."""
        self._project = project
        self._top = project and project.top
        self._every_condition = every_condition
        self._given: set[tuple[Path, str]] = set()

    def follow(
        self, page: Path, imports: Sequence[Import], *, trusted: bool
    ) -> Iterator[PinnedImport]:
        trusted &= not served_person.get()  # or one person could name another's files
        for wanted in imports:
            yield from self._follow(wanted, _Place(page, trusted, ((page, ""),)), wanted.line)

    def _follow(self, wanted: Import, place: _Place, line: int) -> Iterator[PinnedImport]:
        active = re.split(r"[\s,:;]+", os.environ.get("MEMWIKI_ENV", "").lower())
        is_on = self._every_condition or not wanted.condition or wanted.condition.lower() in active
        if not is_on:
            return
        path, _, heading = wanted.target.partition("#")
        try:
            file, trusted = self._locate(path.replace("\\", "/"), place)
            chain = (*place.chain, (file, heading))
            if (file, heading) in place.chain:
                raise MemwikiError(f"it is a cycle: {' → '.join(f.name for f, _ in chain)}")
            if (file, heading) in self._given:
                return
            if len(place.chain) > DEPTH or len(self._given) >= _MOST_FILES:
                raise MemwikiError(f"imports end at {DEPTH} levels or {_MOST_FILES} files")
            text = self._read(file, heading)
        except (MemwikiError, OSError, ValueError, RuntimeError) as error:
            if wanted.is_surely_a_path or not isinstance(error, _MissingError):
                cause = cause_of(error)
                where = f" in {place.file.name}" if place.chain[1:] else ""
                problem = f"@{wanted.target}{where} is not imported: {cause.rstrip('.')}"
                yield PinnedImport(line, wanted.target, problem=problem)
            return
        self._given.add((file, heading))
        yield PinnedImport(line, wanted.target, text)
        # In a program, `@` starts a decorator or a package's name.
        for inner in imports_in(text) if file.suffix.lower() in (".md", ".txt", "") else ():
            yield from self._follow(inner, _Place(file, trusted, chain), line)

    def _locate(self, path: str, place: _Place) -> tuple[Path, bool]:
        if not place.is_trusted and ("${" in path or path.startswith("~")):
            raise MemwikiError("only the user and agent layers can use `~` and variables")
        path = os.path.expanduser(re.sub(r"\$\{(\w+)\}", _variable, path))
        roots = [self._project.root, self._top] if self._project and self._top else []
        near = [] if path.startswith("project/") else [self._beside(place.file, path)]
        far = [root / path.removeprefix("project/") for root in roots]
        far += [root / path for root in roots]
        is_from_page = not place.chain[1:] and not path.startswith(".") and not place.is_trusted
        found = next((f for f in (far + near if is_from_page else near + far) if f.is_file()), None)
        if found is None:
            raise _MissingError("there is no such file")
        file, top = found.resolve(), self._top
        # What a repository holds is not the user's word, even where the user imports it.
        is_the_projects = bool(top) and (
            not place.is_trusted or (top != Path.home() and found.is_relative_to(str(top)))
        )
        if self._project and self._is_on_own_branch(file):
            self._check_in_project(self._project.wiki, file, must_be_tracked=True)
            return file, False
        if top and is_the_projects:
            self._check_in_project(top, file, must_be_tracked=not place.is_trusted or file != found)
        elif not place.is_trusted:
            raise MemwikiError("there is no repository to take it from")
        return file, not is_the_projects

    def _beside(self, file: Path, path: str) -> Path:
        project, target = self._project, Path(os.path.normpath(file.parent / path))
        if not project or not self._is_on_own_branch(file) or self._is_on_own_branch(target):
            return file.parent / path
        return project.as_if_in_the_code(str(file.parent.relative_to(project.wiki) / path))

    def _is_on_own_branch(self, file: Path) -> bool:
        project = self._project
        return bool(project and project.on_own_branch and file.is_relative_to(project.wiki))

    def _check_in_project(self, top: Path, file: Path, *, must_be_tracked: bool) -> None:
        if not file.is_relative_to(top):
            raise MemwikiError("it lies outside the repository")
        inner = file.relative_to(top).as_posix()
        if must_be_tracked and not ask_git(top, "ls-files", "--", literal(inner)):
            raise MemwikiError("git does not track it")
        if self._redactor.excludes(inner):
            raise MemwikiError("it is in `excludePaths`")

    def _read(self, file: Path, heading: str) -> str:
        text = text_in(read_limited(file, limits.MIB))
        if "\0" in text:
            raise MemwikiError("it is not text")
        text = self._redactor.text(without_block(without_frontmatter(text)))
        return _section(text, heading) if heading else text

    @cached_property
    def _redactor(self) -> Redactor:
        return quick_redactor(self._project)


def _variable(found: re.Match[str]) -> str:
    if found[1] not in os.environ:
        raise MemwikiError(f"the variable {found[1]} is not set")
    return os.environ[found[1]]


def _section(text: str, heading: str) -> str:
    """Give the text from a heading to the next that is as high."""
    lines = split_lines(text)
    code = literal_lines(lines).lines
    headings = [
        (number, len(found[1]), slugify(line[found.end() :]))
        for number, line in enumerate(lines)
        if number not in code and (found := HEADING.match(line))
    ]
    start = next((found for found in headings if found[2] == slugify(heading)), None)
    if start is None:
        raise MemwikiError(f"it has no heading “{heading}”")
    ends = (number for number, level, _ in headings if number > start[0] and level <= start[1])
    return "".join(lines[start[0] : next(ends, None)]).strip()
