"""Find the links on a page, and the files that they lead to."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote

from memwiki.text.encoding import legible
from memwiki.text.lines import count_newlines
from memwiki.text.words import fold
from memwiki.wiki.markup import mask
from memwiki.wiki.names import stem_of

_LINK = re.compile(
    r"\[\[(?P<wiki>[^\[\]\r\n]{1,500}+|(?:(?!\[\[|\]\])[^\r\n]){1,500})\]\](?!\((?:https?:|#))"
    r"|\[(?P<label>[^\[\]]{0,500}+|(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,500})\]\([ \t]*"
    r"(?:<(?P<angled>[^<>\r\n]{1,500})>|(?P<bare>[^()\s]{1,500}+|(?:[^()\s]|\([^()\s]{0,200}\)){1,500}))"
    r"""(?:[ \t]+(?:"[^"\r\n]{0,500}"|'[^'\r\n]{0,500}'))?[ \t]*\)"""
    r"|\[(?<![^\r\n]\[)[^\^\[\]\r\n][^\[\]\r\n]{0,200}\]:[ \t]*<?(?P<defined>[^\s<>]{1,500})"
    r"""|<(?:a|img)\s[^<>]{0,300}?(?:href|src)=["'](?P<quoted>[^"'<>]{1,500})"""
)
_EXTERNAL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//|#")
_YAML_LINK = re.compile(r"""["']!?\[\[|^\s*(?:-|[\w -]+:)\s*\[*\[\[[^\[\],]+\]\]""")
_FILE = re.compile(r"\.(?:md|png|jpe?g|gif|svg|webp|pdf)$", re.IGNORECASE)


class Link(NamedTuple):
    target: str
    """The file's name or path, without a heading or block. Empty for the page itself."""
    label: str
    is_wikilink: bool
    line: int
    span: tuple[int, int]
    target_span: tuple[int, int]

    @property
    def is_citation(self) -> bool:
        is_dated = re.fullmatch(r"\d{4}-\d\d-\d\d", self.label)
        return not self.is_wikilink and bool(is_dated) and "sessions/" in self.target

    def path_from(self, source: str) -> str:
        """Where a relative link leads from that page, which may be outside the wiki."""
        return posixpath.normpath(posixpath.join(posixpath.dirname(source), self.target))


def find_links(head: str, body: str) -> Iterator[Link]:
    """Wikilinks, and markdown links to local files. Offsets are into `head + body`."""
    text = head + body
    if "[[" not in head and "[" not in body and "<" not in body:
        return
    # Nested YAML lists and comments look like links; a quoted or lone [[name]] is one.
    lines = head.splitlines(keepends=True) if "[[" in head else [head]
    masked = "".join(
        line
        if "[[" in line and _YAML_LINK.search(line) and not line.lstrip().startswith("#")
        else "\0" * len(line)
        for line in lines
    ) + mask(body)
    line, position = 1, 0
    for found in _LINK.finditer(masked):
        group = found.lastgroup or "wiki"
        start = found.start(group)
        written = text[start : found.end(group)]
        if group == "wiki":
            start += len(written) - len(written := written.lstrip("["))
            reference, _, label = written.partition("|")
            raw = target = (
                reference.partition("#")[0] if "#" in reference else reference.removesuffix("\\")
            )
        elif _EXTERNAL.match(written) or found.start() < len(head):
            continue
        else:
            raw = written.partition("#")[0].partition("?")[0]
            label = text[slice(*found.span("label"))]
            target = unquote(raw)
        line += count_newlines(text[position : found.start()])
        position = found.start()
        is_embed = group in ("wiki", "angled", "bare") and masked[position - 1 : position] == "!"
        spans = (position - is_embed, found.end()), (start, start + len(raw))
        yield Link(legible(target).strip(), label, group == "wiki", line, *spans)


def wikilink(path: str, label: str) -> str:
    return f"[[{path.removesuffix('.md')}|{re.sub(r'[][|]', ' ', label).strip()}]]"


def should_resolve(source: str, link: Link) -> bool:
    """A markdown link may lead to the project's code or to a website's route; neither is ours."""
    if link.is_wikilink:
        return True
    return not link.path_from(source).startswith(("../", "/")) and bool(_FILE.search(link.target))


def href(source: str, target: str) -> str:
    """A markdown link's destination, from one page of the wiki to another."""
    top = "/w" * 32  # deep enough for a target above the wiki
    relative = posixpath.relpath(f"{top}/{target}", posixpath.dirname(f"{top}/{source}"))
    return re.sub(r"[\s()<>#?%\udc80-\udcff]", lambda m: quote(m[0], errors="replace"), relative)


def path_key(path: str) -> str:
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path).casefold()


class Targets:
    """Resolves links as Obsidian does, and by title or alias as well."""

    def __init__(self, files: Iterable[str]) -> None:
        self._by_path: dict[str, list[str]] = defaultdict(list)
        self._by_file_name: dict[str, list[str]] = defaultdict(list)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._found: dict[tuple[str, str, bool], list[str]] = {}
        for path in sorted(files):
            self._by_path[path_key(path)].append(path)
            self._by_file_name[path_key(posixpath.basename(path))].append(path)

    def add_names(self, path: str, names: Iterable[str]) -> None:
        for name in {fold(name) for name in (*names, stem_of(path))}:
            self._by_name[name].append(path)

    def resolve(self, source: str, link: Link) -> list[str]:
        """The files that a link may mean: none when it is broken, several when it is ambiguous."""
        if not link.target:
            return [source]
        return self.by_file(source, link.target, near_first=not link.is_wikilink) or (
            self.by_name(link.target) if link.is_wikilink else []
        )

    def namesakes(self, link: Link) -> list[str]:
        """All files with a bare link's name. Obsidian takes the nearest; other tools may not."""
        name = path_key(link.target.removesuffix(".md") + ".md")
        is_exact = not link.is_wikilink or name in self._by_path
        return [] if is_exact else self._by_file_name.get(name, [])

    def by_name(self, name: str) -> list[str]:
        return self._by_name.get(fold(name.removesuffix(".md")), [])

    def by_file(self, source: str, target: str, *, near_first: bool = False) -> list[str]:
        asked = source.rpartition("/")[0], target.replace("\\", "/"), near_first
        if asked not in self._found:  # many claims cite one session, and many pages one page
            self._found[asked] = self._search(*asked)
        return self._found[asked]

    def _search(self, folder: str, target: str, near_first: bool) -> list[str]:
        for name in (f"{target}.md", target):
            near = posixpath.normpath(posixpath.join(folder, name))
            rooted = posixpath.normpath(name.lstrip("/"))
            # A vault opened at the repository's root starts its paths with the wiki's folder.
            outer = rooted[5:] if rooted.lower().startswith("wiki/") else rooted
            places = (near, rooted) if near_first or name.startswith(".") else (rooted, near)
            for place in (*places, outer):
                if found := self._by_path.get(path_key(place)):
                    return [place] if place in found else found
            ending = "/" + path_key(rooted)
            named = self._by_file_name.get(ending.rpartition("/")[2], [])
            if found := [path for path in named if path_key(path).endswith(ending)]:
                return found
        return []
