"""What a project says of itself in its README."""

import re
from contextlib import suppress
from pathlib import Path

from memwiki import limits
from memwiki.errors import MemwikiError
from memwiki.git.folders import git_top
from memwiki.privacy.redactor import Redactor
from memwiki.store.files import read_limited
from memwiki.text.encoding import text_in
from memwiki.text.prose import sentences
from memwiki.wiki.body import scan
from memwiki.wiki.chunks import chunks_of
from memwiki.wiki.markup import without_frontmatter
from memwiki.wiki.rules_block import without_block

_README = re.compile(r"readme(?:\.(?:md|markdown|rst|txt))?", re.IGNORECASE)
_PICTURE = re.compile(r"\[?!\[[^\]]*\](?:[(\[][^)\]]*[)\]])(?:\][(\[][^)\]]*[)\]])?")
_TAG = re.compile(r"</?(?:p|div|a|img|b|i|em|strong|br|span|picture|source|center)\b[^<>]*>")
_ABOUT = re.compile(r"about|overview|introduction|description|what is|简介", re.IGNORECASE)


def project_file(root: Path, name: str, redactor: Redactor) -> str:
    """A symlink may lead to a file of the same kind in the repository, and nowhere else."""
    with suppress(MemwikiError, OSError, RuntimeError):
        file, top = (root / name).resolve(), git_top(root) or root
        if file.is_relative_to(top) and file.suffix == Path(name).suffix:
            inside = file.relative_to(top)
            if ".git" not in inside.parts and not redactor.excludes(inside.as_posix()):
                return without_block(text_in(read_limited(file, limits.SETTINGS_BYTES)))
    return ""


def readme_lead(root: Path, redactor: Redactor) -> tuple[str, str]:
    """Give the first paragraph of prose and the file's name, or two empty texts."""
    for name in sorted(path.name for path in root.iterdir() if _README.fullmatch(path.name)):
        # Redacted as a whole, since a private span may run over several paragraphs.
        text = redactor.text(without_frontmatter(project_file(root, name, redactor)))[:8000]
        for chunk in chunks_of(scan(_TAG.sub("", _PICTURE.sub("", text)) + "\n").blocks):
            words = re.sub(r"^([*_]{1,2})(.+?)\1", r"\2", chunk.text)
            # Of a paragraph that leads into a list, the sentences before that will do.
            words = " ".join(sentences(words)[:-1]) if words.endswith(":") else words
            is_about = not chunk.section or _ABOUT.search(chunk.section[0])
            if chunk.is_paragraph and is_about and _is_prose(words):
                return words, name
    return "", ""


def _is_prose(words: str) -> bool:
    is_long = len(words.split()) > 3 or (len(words) > 9 and not words.isascii())
    is_menu = re.search(r" [|·•] ", words)
    return is_long and words.lstrip("`")[:1].isalnum() and not is_menu
