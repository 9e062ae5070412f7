"""What the project's tracked instruction files, such as AGENTS.md, tell agents."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from os.path import realpath
from pathlib import Path
from typing import NamedTuple

from memwiki import limits
from memwiki.errors import MemwikiError
from memwiki.git.run import ask_git, literal
from memwiki.git.wiki_history import blame
from memwiki.store.files import read_limited
from memwiki.store.workspace import Workspace
from memwiki.text.encoding import text_in
from memwiki.text.likeness import Wording, same_sense
from memwiki.text.prose import sentences
from memwiki.wiki.body import Block, paragraphs, without_bullet
from memwiki.wiki.chunks import IN_A_FILE, handle_of
from memwiki.wiki.claims import plain
from memwiki.wiki.markup import BULLET
from memwiki.wiki.page import Page
from memwiki.wiki.rules_block import without_block

_NAMES = (
    "AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/CLAUDE.md", ".claude/rules/**/*.md",
    ".cursorrules", ".cursor/rules/**/*.mdc", ".clinerules", ".clinerules/*.md", ".windsurfrules",
    ".github/copilot-instructions.md", ".github/instructions/**/*.md",
)  # fmt: skip
_MOST_FILES = 50


class Line(NamedTuple):
    """It includes the lines that it is wrapped over."""

    file: str
    """The path is from the project's folder."""
    number: int
    source: str
    wording: Wording
    is_exported: bool
    """It is in the block that `export --rules` keeps."""
    is_code: bool
    is_negated: bool
    """It is struck through, or stands under a heading such as "Never do this"."""

    def says(self, words: list[str]) -> bool:
        """It has the words exactly, as the whole of it or of one of its sentences."""
        if self.is_negated or " ".join(words) not in self.wording.phrase:
            return False
        return any(
            Wording(s).words == words for s in (self.wording.text, *sentences(self.wording.text))
        )

    @property
    def handle(self) -> str:
        return handle_of(IN_A_FILE + self.file, self.wording.text)

    @property
    def place(self) -> str:
        return f"{self.file}:{self.number}"


class InstructionFiles:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._times: dict[str, list[tuple[str, int]]] = {}

    @cached_property
    def texts(self) -> dict[str, str]:
        """In a monorepo, those at the top count too. A symlink counts if git tracks its target."""
        root, found = self._workspace.root, {}
        wanted = [magic + name for name in _NAMES for magic in (":(glob)**/", ":(top,glob)")]
        tracked = self._tracked(wanted) if self._workspace.code else set()
        linked = (realpath(root / name) for name in tracked if (root / name).is_symlink())
        inside = [
            literal(path) for path in linked if Path(path).is_relative_to(self._workspace.top)
        ]
        names = sorted(tracked | self._tracked(inside), key=lambda name: (name.count("/"), name))
        for name in names[:_MOST_FILES]:
            file = root / name
            with suppress(OSError, MemwikiError):
                if not file.is_symlink() and not file.is_relative_to(self._workspace.wiki):
                    found[name] = text_in(read_limited(file, limits.PAGE_BYTES))
        return found

    def _tracked(self, paths: list[str]) -> set[str]:
        listed = ask_git(self._workspace.root, "ls-files", "-z", "--", *paths) if paths else ""
        return set(filter(None, (listed or "").split("\0")))

    @cached_property
    def lines(self) -> list[Line]:
        return [line for name, text in self.texts.items() for line in _lines_of(name, text)]

    @cached_property
    def by_handle(self) -> dict[str, Line]:
        """A handle follows its line for as long as the words stay."""
        return {line.handle: line for line in reversed(self.lines)}

    def written_at(self, line: Line) -> int | None:
        if line.file not in self._times:
            self._times[line.file] = blame(self._workspace.root, line.file)
        return next((at for _, at in self._times[line.file][line.number - 1 :]), None)


def _lines_of(name: str, text: str) -> Iterator[Line]:
    page, own = Page(name, text), without_block(text)
    for run in paragraphs(page.blocks, lambda block: block.is_filled, _is_wrapped):
        source = "".join(block.source for block in run).strip()
        words = plain(without_bullet(source))
        if any(map(str.isalnum, words)) and not re.fullmatch(r"(?:```|~~~)\S*", words):
            is_denied = not same_sense(" ".join(run[0].section), "") and same_sense(words, "")
            marks = source not in own, run[0].kind == "code", is_denied or words.startswith("~~")
            yield Line(name, page.line_of(run[0]), source, Wording(words), *marks)


def _is_wrapped(first: Block, block: Block) -> bool:
    """People also write one rule a line, with no bullets."""
    is_prose = first.kind == block.kind == "text" and not BULLET.match(block.source)
    return is_prose and (block.source[0].islower() or block.source[0].isspace())
