"""Skill pages as Agent Skills: a folder each, with a SKILL.md."""

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from memwiki import limits
from memwiki.drift.verdicts import ChunkVerdicts
from memwiki.errors import MemwikiError, Notify
from memwiki.index import lookup
from memwiki.index.database import Index, with_index
from memwiki.privacy.redactor import Redactor
from memwiki.store.files import read_limited, replace_file
from memwiki.store.settings import load_configuration
from memwiki.store.workspace import Workspace, is_page
from memwiki.text.encoding import decode, text_in
from memwiki.text.prose import shorten
from memwiki.wiki.body import without_human_marks
from memwiki.wiki.chunks import chunks_of
from memwiki.wiki.claims import digest, without_citations, without_markers
from memwiki.wiki.links import find_links
from memwiki.wiki.names import FOLDERS, slugify, stem_of
from memwiki.wiki.page import Page

_SEAL = re.compile(r'metadata:\n  memwiki-seal: "(\w+)"\n')
_NUMBER = re.compile(r"\d+(?=[.)] )")


def export_skills(workspace: Workspace, folder: Path, notify: Notify) -> list[Path]:
    """Give the files that are now up to date."""
    if folder.resolve().is_relative_to(workspace.wiki) or folder.is_file():
        raise MemwikiError(f"{folder} is a file or inside the wiki. Name a folder outside it.")
    redactor = load_configuration(workspace, notify).redactor
    skills: dict[str, str] = {}
    paths = []
    for page in _skill_pages(workspace, notify):
        if body := _body(page):
            name = _name(page.path, skills)
            skills[name] = _skill(page, name, body, redactor)
            paths.append(page.path)
    for warning in with_index(workspace, notify, partial(_drifted_steps, paths)):
        notify(warning)
    current = []
    for name, text in skills.items():
        file = folder / name / "SKILL.md"
        if file.parent.is_symlink() or file.is_symlink() or (file.exists() and not _is_ours(file)):
            notify(f"Kept {file}, which a person made or changed. Delete it to export it again.")
            continue
        if read_limited(file, limits.PAGE_BYTES) != text.encode():
            replace_file(file, text.encode())
        current.append(file)
    for file in sorted(folder.glob("*/SKILL.md")):
        if file.parent.name not in skills and _is_ours(file):
            notify(f"{file} has no current page in this layer. Delete it if it is out of date.")
    return current


def _drifted_steps(paths: list[str], index: Index) -> list[str]:
    verdicts, pages = ChunkVerdicts(index, None), (lookup.page_at(index, path) for path in paths)
    return [warning for page in pages if page for warning in verdicts.warnings_for(page)]


def _skill_pages(workspace: Workspace, notify: Notify) -> Iterator[Page]:
    for path in sorted(filter(is_page, workspace.walk(FOLDERS["skill"]))):
        page = Page(path, re.sub(r"\r\n?", "\n", text_in(workspace.read(path))))
        if page.conflict_lines():
            notify(f"Left out {path}: it has conflict markers.")
        elif not page.redirect and page.head.word("status") not in ("archived", "superseded"):
            yield page


def _name(path: str, taken: dict[str, str]) -> str:
    """It has up to 64 of a-z, 0-9 and inner hyphens. A hash stands for any part that this loses."""
    slug = slugify(stem_of(path))
    if slug.isascii() and len(slug) <= 64 and slug not in taken:
        return slug
    start = "-".join(re.findall(r"[a-z0-9]+", slug))[:57].rstrip("-")
    return f"{start or 'skill'}-{digest(path)[:6]}"


def _body(page: Page) -> str:
    """It is empty where nothing is left to follow."""
    blocks = [b for b in page.blocks if not b.is_superseded and b is not page.title_block]
    if all(not block.is_filled for block in blocks):
        return ""
    parts, step = [], 0
    for block in blocks:
        text = block.source
        step = 0 if block.kind == "heading" else step
        if block.kind != "code":
            text = without_human_marks(without_citations(without_markers(text)))
            if number := _NUMBER.match(text):  # a superseded step leaves a gap
                step = step + 1 if block.claim else int(number[0])
                text = f"{step}{text[number.end() :]}"
        parts.append(text)
    body = "".join(parts)
    for link in reversed(list(find_links("", body))):  # they would lead nowhere from the skill
        if link.is_wikilink or body[link.span[1] - 1] == ")":
            body = body[: link.span[0]] + (link.label or link.target) + body[link.span[1] :]
    return body.strip()


def _skill(page: Page, name: str, body: str, redactor: Redactor) -> str:
    clean = Page(page.path, redactor.text(body))
    lead = next((chunk.text for chunk in chunks_of(clean.blocks) if chunk.is_lead), "")
    title = redactor.text(page.title)
    said = redactor.text(page.head.text("description"))
    said = said or f"{lead} Use when the task is: {title.rstrip('.')}."
    description = shorten(" ".join(re.sub(r"[<>]", "", said).split()), 1024)
    head = f'---\nname: "{name}"\ndescription: {json.dumps(description, ensure_ascii=False)}\n'
    rest = f"---\n\n# {title}\n\n{clean.render()}\n"
    return f'{head}metadata:\n  memwiki-seal: "{digest(head + rest)[:16]}"\n{rest}'


def _is_ours(file: Path) -> bool:
    """It is as an export left it, but for the line endings that git may change."""
    text = decode(file.read_bytes())[0].replace("\r\n", "\n") if file.is_file() else ""
    seal = _SEAL.search(text)
    return bool(seal and seal[1] == digest(_SEAL.sub("", text, count=1))[:16])
